package store

import (
	"context"
	"crypto/x509"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	"gocloud.dev/blob/s3blob"

	"github.com/orlop-storage/orlop/core/provider"
)

const (
	// An upload holds about partsInFlight + 1 parts in memory.
	smallestPart = 8 << 20
	// S3 takes 10,000 parts. The rest is for a file that outgrows its hint.
	plannedParts  = 8000
	largestPart   = 1 << 30
	partsInFlight = 2
	s3PageSize    = 1000
)

type s3Store struct {
	bucket      *blob.Bucket
	place       s3Place
	credentials provider.Credentials
	caBundle    string
}

// openS3 builds the client by hand. The SDK's and gocloud's loaders would look
// for credentials in files and at the instance metadata address.
func openS3(
	ctx context.Context, location *url.URL, cfg config, backend provider.Backend, settings map[string]string,
) (Store, error) {
	place, err := parseS3(location, settings[settingRegion])
	if err != nil {
		return nil, err
	}
	client, err := httpClient(cfg.CABundle)
	if err != nil {
		return nil, err
	}
	login, err := s3Login(cfg, backend, settings, place.region, client)
	if err != nil {
		return nil, err
	}
	opts := s3.Options{Region: place.region, Credentials: login, HTTPClient: client, UsePathStyle: place.pathStyle}
	opts.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenSupported
	opts.APIOptions = append(opts.APIOptions, abortDespiteCancel)
	if place.endpoint != "" {
		opts.APIOptions = append(opts.APIOptions, sendContentMD5, leaveEncodingUnsigned)
		// Many other servers refuse the trailing checksums that AWS takes.
		opts.BaseEndpoint, opts.RequestChecksumCalculation = &place.endpoint, aws.RequestChecksumCalculationWhenRequired
	}
	bucket, err := s3blob.OpenBucket(ctx, s3.New(opts), place.bucket,
		&s3blob.Options{RequestChecksumCalculation: opts.RequestChecksumCalculation})
	if err != nil {
		return nil, err
	}
	return &s3Store{
		bucket: blob.PrefixedBucket(bucket, place.prefix), place: place,
		credentials: backend.Credentials, caBundle: cfg.CABundle,
	}, nil
}

func httpClient(caBundle string) (aws.HTTPClient, error) {
	var roots *x509.CertPool
	if caBundle != "" {
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM([]byte(caBundle)) {
			return nil, provider.Invalidf("config.caBundle", "holds no PEM certificate; give the text, not its base64")
		}
	}
	return awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.TLSClientConfig.RootCAs = roots
		t.ResponseHeaderTimeout = time.Minute
	}), nil
}

func (s *s3Store) ID() string { return s.place.String() }

func (s *s3Store) Check(ctx context.Context) error {
	if _, _, err := s.bucket.ListPage(ctx, blob.FirstPageToken, 1, nil); err != nil {
		return s.explain(err)
	}
	return nil
}

func (s *s3Store) Put(ctx context.Context, key string, body io.Reader, sizeHint int64) error {
	partSize := int(min(max(smallestPart, sizeHint/plannedParts), largestPart))
	opts := blob.WriterOptions{BufferSize: partSize, MaxConcurrency: partsInFlight}
	return put(ctx, s.bucket, key, body, opts, ctx.Err, s.explain)
}

func (s *s3Store) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	return get(ctx, s.bucket, key, func(err error) error {
		if apiCode(err) == "NoSuchKey" {
			return provider.Errorf(provider.CodeNotFound, "%s has no file %q", s.ID(), key)
		}
		return s.explain(err)
	})
}

func (s *s3Store) List(ctx context.Context, prefix string) ([]provider.File, error) {
	return list(ctx, s.bucket, prefix, s3PageSize, s.explain)
}

func (s *s3Store) Delete(ctx context.Context, key string) error {
	err := s.bucket.Delete(ctx, key)
	if httpStatus(err) == http.StatusNotFound {
		return s.Check(ctx) // The answer is the same for an absent bucket.
	}
	if err != nil {
		return s.explain(err)
	}
	return nil
}
