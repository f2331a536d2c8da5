// Package bucket_test runs the bucket provider against a real S3 server.
package bucket_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/providertest"
	"github.com/orlop-storage/orlop/providers/bucket"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/s3server"
)

func TestMain(m *testing.M) { e2e.Main(m, e2e.Options{}) }

var server = e2e.Once(func(t testbed.T) *s3server.Server {
	s := s3server.Start(t)
	s.CreateBucket(t, "backups")
	return s
})

func at(t *testing.T, place string) provider.Backend {
	s3server.Need(t)
	return provider.Backend{
		Name: place, Config: fmt.Appendf(nil, `{"url": %q}`, server(t).URL(place)), Credentials: server(t).Credentials,
	}
}

func TestConformance(t *testing.T) {
	backend := at(t, "backups/conformance")
	wrong := maps.Clone(backend.Credentials)
	wrong["AWS_SECRET_ACCESS_KEY"] = "a-wrong-secret-key"
	providertest.Run(t, bucket.New(), "github.com/orlop-storage/orlop/providers/bucket/cmd/orlop-provider-bucket",
		providertest.Fixture{ArchiveBackend: backend, WrongCredentials: wrong})
}

func TestFileOfSeveralPartsIsWholeOrUnchanged(t *testing.T) {
	p, backend := bucket.New(), at(t, "backups/large")
	content := make([]byte, 20<<20)
	_, _ = rand.Read(content)
	_, err := p.PutFile(t.Context(), provider.PutFileRequest{
		Backend: backend, Key: "a", Body: bytes.NewReader(content),
	})
	require.NoError(t, err)

	// An uploader that reads whole parts could take this error for the end.
	cut := io.MultiReader(bytes.NewReader(content[3<<20:]), iotest.ErrReader(io.ErrUnexpectedEOF))
	_, err = p.PutFile(t.Context(), provider.PutFileRequest{Backend: backend, Key: "a", Body: cut})
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)

	file, err := p.GetFile(t.Context(), provider.GetFileRequest{Backend: backend, Key: "a"})
	require.NoError(t, err)
	defer file.Body.Close()
	stored, err := io.ReadAll(file.Body)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(content, stored), "the stored file differs")
}

func TestListingHasEveryPageAndOnlyItsFolder(t *testing.T) {
	p, backend := bucket.New(), at(t, "backups/many")
	var puts errgroup.Group
	puts.SetLimit(8)
	put := func(backend provider.Backend, key string) {
		puts.Go(func() error {
			_, err := p.PutFile(t.Context(), provider.PutFileRequest{
				Backend: backend, Key: key, Body: strings.NewReader(""),
			})
			return err
		})
	}
	var want []provider.File
	for i := range 1010 {
		want = append(want, provider.File{Key: fmt.Sprintf("%04d", i)})
		put(backend, want[i].Key)
	}
	put(at(t, "backups/many-more"), "stranger")
	require.NoError(t, puts.Wait())

	listing, err := p.ListFiles(t.Context(), provider.ListFilesRequest{Backend: backend})
	require.NoError(t, err)
	assert.Equal(t, want, listing.Files)
}

func TestAbsentBucketIsNotAnAbsentFile(t *testing.T) {
	p, backend := bucket.New(), at(t, "no-such-bucket")
	_, checkErr := p.CheckBackend(t.Context(), provider.CheckBackendRequest{Backend: backend})
	_, listErr := p.ListFiles(t.Context(), provider.ListFilesRequest{Backend: backend})
	_, getErr := p.GetFile(t.Context(), provider.GetFileRequest{Backend: backend, Key: "a"})
	_, deleteErr := p.DeleteFile(t.Context(), provider.DeleteFileRequest{Backend: backend, Key: "a"})
	for _, err := range []error{checkErr, listErr, getErr, deleteErr} {
		assert.Equal(t, provider.CodeUnavailable, provider.CodeOf(err))
		assert.ErrorContains(t, err, "NoSuchBucket")
	}
}
