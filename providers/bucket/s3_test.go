package bucket_test

import (
	"bytes"
	"context"
	"crypto/md5"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/bucket"
)

// These tests use stubs for what a real server cannot be made to do.
// tools/e2e/bucket uses a real one.

const emptyListing = `<ListBucketResult></ListBucketResult>`

var keys = provider.Credentials{"AWS_ACCESS_KEY_ID": "the-key-id\n", "AWS_SECRET_ACCESS_KEY": "the-secret-key\n"}

func check(t *testing.T, p *bucket.Provider, backend provider.Backend) (string, error) {
	response, err := p.CheckBackend(t.Context(), provider.CheckBackendRequest{Backend: backend})
	return response.ID, err
}

func stub(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func withKeys(backend provider.Backend) provider.Backend {
	backend.Credentials = keys
	return backend
}

func TestBadConfigurationNamesItsCause(t *testing.T) {
	const stubbed = "s3://b?endpoint=http://127.0.0.1:1"
	for config, want := range map[string]string{
		`{}`:                               "config.url: is required",
		`{"uri": "file:///a"}`:             `unknown field "uri"`,
		`{"url": "/var/backups"}`:          "must start with file:// or s3://",
		`{"url": "file://var/backups"}`:    "three slashes",
		`{"url": "file:backups"}`:          "three slashes",
		`{"url": "file:///"}`:              "below the root",
		`{"url": "file:///a?create_dir"}`:  "takes no parameters",
		`{"url": "file:///a#b"}`:           "%23",
		`{"url": "s3://id:hunter2@b"}`:     "must hold no credentials",
		`{"url": "s3://id:hunter2/x@b"}`:   "is not a URL",
		`{"url": "s3://b"}`:                "needs the bucket's region",
		`{"url": "s3://127.0.0.1:9000/b"}`: "goes in ?endpoint=",
		`{"url": "s3://b?endpoint=host"}`:  "an endpoint like",
		`{"url": "s3://b/../c"}`:           "not a clean path",
		`{"url": "s3://b?profile=x"}`:      `parameter "profile"`,

		`{"url": "` + stubbed + `"}`:                      "must name a Secret",
		`{"url": "` + stubbed + `&use_path_style=maybe"}`: "true or false",
		`{"url": "` + stubbed + `", "caBundle": "LS0t"}`:  "no PEM certificate",
		`{"url": "` + stubbed + `", "webIdentity": true}`: "needs AWS_ROLE_ARN",
	} {
		t.Run(config, func(t *testing.T) {
			_, err := check(t, bucket.New(), provider.Backend{Config: provider.Config(config)})
			require.ErrorContains(t, err, want)
			assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err))
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestSpellingsOfOnePlaceShareAnID(t *testing.T) {
	endpoint := stub(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "team/a/", r.FormValue("prefix"))
		assert.Contains(t, r.Header.Get("Authorization"), "Credential=the-key-id/")
		fmt.Fprint(w, emptyListing)
	})
	ids := map[string]bool{}
	for _, form := range []string{
		"s3://b/team/a?endpoint=%s", "s3://b/team/a/?endpoint=%s/&region=x", "s3://b?prefix=team/a/&endpoint=%s",
	} {
		id, err := check(t, bucket.New(), withKeys(at(fmt.Sprintf(form, endpoint))))
		require.NoError(t, err)
		ids[id] = true
	}
	assert.Len(t, ids, 1)
}

func TestAnswersGetCodesAndSteadyText(t *testing.T) {
	for _, tc := range []struct {
		status int
		answer string
		want   provider.Code
	}{
		{http.StatusForbidden, "SignatureDoesNotMatch", provider.CodeDenied},
		{http.StatusBadRequest, "ExpiredToken", provider.CodeDenied},
		{http.StatusBadRequest, "AuthorizationHeaderMalformed", provider.CodeInvalid},
		{http.StatusServiceUnavailable, "SlowDown", provider.CodeThrottled},
		{http.StatusForbidden, "InvalidObjectState", provider.CodeConflict},
		{http.StatusInsufficientStorage, "StorageFull", provider.CodeUnavailable},
	} {
		t.Run(tc.answer, func(t *testing.T) {
			t.Parallel() // The SDK tries some again, after a pause.
			endpoint := stub(t, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("X-Amz-Request-Id", "request-1")
				w.WriteHeader(tc.status)
				fmt.Fprintf(w, "<Error><Code>%s</Code><Message>the-key-id</Message></Error>", tc.answer)
			})
			_, err := check(t, bucket.New(), withKeys(at("s3://b?endpoint="+endpoint)))
			require.ErrorContains(t, err, tc.answer)
			assert.Equal(t, tc.want, provider.CodeOf(err))
			failure, _ := errors.AsType[*provider.Error](err)
			assert.Equal(t, tc.answer == "StorageFull", failure.Full)
			assert.NotRegexp(t, "request-1|the-key-id", err.Error())
		})
	}
}

func TestCertificateIsVerified(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, emptyListing)
	}))
	defer server.Close()
	p, backend := bucket.New(), withKeys(at("s3://b?endpoint="+server.URL))
	_, err := check(t, p, backend)
	require.ErrorContains(t, err, "config.caBundle")

	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	backend.Config = fmt.Appendf(nil, `{"url": %q, "caBundle": %q}`, "s3://b?endpoint="+server.URL, bundle)
	_, err = check(t, p, backend)
	require.NoError(t, err)
}

func TestKeysAreReadAsEditorsSaveThem(t *testing.T) {
	backend := at("s3://b?endpoint=" + stub(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Contains(t, r.Header.Get("Authorization"), "Credential=id/")
		assert.Equal(t, "id", r.Header.Get("X-Amz-Security-Token"))
		fmt.Fprint(w, emptyListing)
	}))
	checkWith := func(saved string) error {
		backend.Credentials = provider.Credentials{
			"AWS_ACCESS_KEY_ID": saved, "AWS_SECRET_ACCESS_KEY": saved, "AWS_SESSION_TOKEN": saved,
		}
		_, err := check(t, bucket.New(), backend)
		return err
	}
	for _, saved := range []string{"id\r\n", "\uFEFFid\n", "\xff\xfei\x00d\x00\r\x00\n\x00"} {
		assert.NoError(t, checkWith(saved), "%q", saved)
	}
	assert.ErrorContains(t, checkWith("i\x00d\x00"), "AWS_ACCESS_KEY_ID: it has zero bytes")
}

func TestWebIdentityLogsInOnce(t *testing.T) {
	var logins atomic.Int32
	sts := stub(t, func(w http.ResponseWriter, r *http.Request) {
		logins.Add(1)
		assert.Equal(t, "the-pod", r.FormValue("WebIdentityToken"))
		assert.Equal(t, "the-role", r.FormValue("RoleArn"))
		fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>id</AccessKeyId><SecretAccessKey>key</SecretAccessKey>
			<SessionToken>session</SessionToken><Expiration>%s</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`,
			time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	})
	endpoint := stub(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "session", r.Header.Get("X-Amz-Security-Token"))
		fmt.Fprint(w, emptyListing)
	})
	token := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(token, []byte("the-pod"), 0o600))
	p := bucket.New()
	_, err := p.Configure(t.Context(), provider.ConfigureRequest{Settings: map[string]string{
		"AWS_ROLE_ARN": "the-role", "AWS_WEB_IDENTITY_TOKEN_FILE": token, "AWS_ENDPOINT_URL_STS": sts,
	}})
	require.NoError(t, err)

	for range 2 {
		_, err := check(t, p, provider.Backend{
			Config: fmt.Appendf(nil, `{"url": %q, "webIdentity": true}`, "s3://b?endpoint="+endpoint),
		})
		require.NoError(t, err)
	}
	assert.EqualValues(t, 1, logins.Load())
}

// multipartStub takes uploads as Google's store and a bucket with Object Lock would.
func multipartStub(t *testing.T, onPart func(size int), aborted *atomic.Bool) provider.Backend {
	return withKeys(at("s3://b?endpoint=" + stub(t, func(w http.ResponseWriter, r *http.Request) {
		assert.NotContains(t, r.Header.Get("Authorization"), "accept-encoding")
		assert.Equal(t, "identity", r.Header.Get("Accept-Encoding"))
		body, err := io.ReadAll(r.Body)
		switch {
		case err != nil:
		case r.Method == http.MethodPut:
			sum := md5.Sum(body)
			assert.Equal(t, base64.StdEncoding.EncodeToString(sum[:]), r.Header.Get("Content-MD5"))
			onPart(len(body))
		case r.Method == http.MethodDelete:
			aborted.Store(true)
		case r.URL.Query().Has("uploads"):
			fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
		default:
			fmt.Fprint(w, "<CompleteMultipartUploadResult></CompleteMultipartUploadResult>")
		}
	})))
}

func TestUploadsSuitOtherServersAndTheirSize(t *testing.T) {
	for _, c := range []struct{ size, hint, want int64 }{
		{5, 0, 5}, {20 << 20, 0, 8 << 20}, {20 << 20, 8000 * 12 << 20, 12 << 20},
	} {
		parts := make(chan int, 3)
		_, err := bucket.New().PutFile(t.Context(), provider.PutFileRequest{
			Backend: multipartStub(t, func(size int) { parts <- size }, nil),
			Key:     "a", Body: bytes.NewReader(make([]byte, c.size)), SizeHint: c.hint,
		})
		require.NoError(t, err)
		close(parts)
		largest := 0
		for size := range parts {
			largest = max(largest, size)
		}
		assert.EqualValues(t, c.want, largest)
	}
}

func TestCancelledUploadGivesItsPartsUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var aborted atomic.Bool
	_, err := bucket.New().PutFile(ctx, provider.PutFileRequest{
		Backend: multipartStub(t, func(int) { cancel() }, &aborted),
		Key:     "a", Body: bytes.NewReader(make([]byte, 40<<20)),
	})
	require.Error(t, err)
	assert.True(t, aborted.Load())
}
