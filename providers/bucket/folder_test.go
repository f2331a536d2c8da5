package bucket_test

import (
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/providertest"
	"github.com/orlop-storage/orlop/providers/bucket"
)

func at(location string) provider.Backend {
	return provider.Backend{Name: "vault", Config: fmt.Appendf(nil, `{"url": %q}`, location)}
}

func inFolder(dir string) provider.Backend { return at((&url.URL{Scheme: "file", Path: dir}).String()) }

func put(t *testing.T, backend provider.Backend, key string, body io.Reader) error {
	_, err := bucket.New().PutFile(t.Context(), provider.PutFileRequest{Backend: backend, Key: key, Body: body})
	return err
}

func list(t *testing.T, backend provider.Backend) ([]provider.File, error) {
	listing, err := bucket.New().ListFiles(t.Context(), provider.ListFilesRequest{Backend: backend})
	return listing.Files, err
}

// modes describes everything in and below dir.
func modes(t *testing.T, dir string) map[string]string {
	found := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := entry.Info()
		require.NoError(t, err)
		found[name] = info.Mode().String()
		return nil
	}))
	return found
}

func TestFilesArePrivateAndLeaveNothingBehind(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new #1 folder")
	require.NoError(t, put(t, inFolder(dir), "backups/shop/shop.tar.gz", strings.NewReader("secret")))
	assert.Equal(t, map[string]string{
		".": "drwx------", "backups": "drwx------", "backups/shop": "drwx------",
		"backups/shop/shop.tar.gz": "-rw-------",
	}, modes(t, dir))

	_, err := bucket.New().DeleteFile(t.Context(), provider.DeleteFileRequest{
		Backend: inFolder(dir), Key: "backups/shop/shop.tar.gz",
	})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{".": "drwx------"}, modes(t, dir))
}

func TestUnfinishedFileIsUnseenAndHarmless(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, put(t, inFolder(dir), "a", strings.NewReader("old")))
	before := modes(t, dir)

	body, feed := io.Pipe()
	done := make(chan error)
	go func() { done <- put(t, inFolder(dir), "a", body) }()
	_, err := io.WriteString(feed, "much newer")
	require.NoError(t, err)
	files, err := list(t, inFolder(dir))
	require.NoError(t, err)
	assert.Equal(t, []provider.File{{Key: "a", Size: 3}}, files)

	feed.CloseWithError(iotest.ErrTimeout)
	require.ErrorIs(t, <-done, iotest.ErrTimeout)
	assert.Equal(t, before, modes(t, dir))
	content, err := os.ReadFile(filepath.Join(dir, "a"))
	require.NoError(t, err)
	assert.Equal(t, "old", string(content))
}

func TestWhatAKilledWriterLeftGoesAfterADay(t *testing.T) {
	dir := t.TempDir()
	young, old := filepath.Join(dir, "a.18c0000000000001.tmp"), filepath.Join(dir, "a.18c0000000000002.tmp")
	require.NoError(t, os.WriteFile(young, nil, 0o600))
	require.NoError(t, os.WriteFile(old, nil, 0o600))
	require.NoError(t, os.Chtimes(old, time.Time{}, time.Now().Add(-25*time.Hour)))

	files, err := list(t, inFolder(dir))
	require.NoError(t, err)
	assert.Empty(t, files)
	assert.FileExists(t, young)
	assert.NoFileExists(t, old)
}

func TestLostFolderIsNotEmpty(t *testing.T) {
	lost := inFolder(filepath.Join(t.TempDir(), "lost"))
	_, err := list(t, lost)
	assert.Equal(t, provider.CodeUnavailable, provider.CodeOf(err))
	_, err = bucket.New().GetFile(t.Context(), provider.GetFileRequest{Backend: lost, Key: "a"})
	assert.Equal(t, provider.CodeUnavailable, provider.CodeOf(err))
}

func TestUnreadableFolderIsNotEmpty(t *testing.T) {
	dir := t.TempDir()
	// Unlike a mode, a loop of links also stops root.
	require.NoError(t, os.Symlink("backups", filepath.Join(dir, "backups")))
	_, err := bucket.New().ListFiles(t.Context(), provider.ListFilesRequest{Backend: inFolder(dir), Prefix: "backups/"})
	assert.Equal(t, provider.CodeUnavailable, provider.CodeOf(err))
}

func TestFolderMayBeALink(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(t.TempDir(), link))
	require.NoError(t, put(t, inFolder(link), "a/b", strings.NewReader("1")))
	files, err := list(t, inFolder(link))
	require.NoError(t, err)
	assert.Equal(t, []provider.File{{Key: "a/b", Size: 1}}, files)
}

func TestConformance(t *testing.T) {
	providertest.Run(t, bucket.New(), "./cmd/orlop-provider-bucket", providertest.Fixture{
		ArchiveBackend: inFolder(t.TempDir()),
	})
}

func TestWhatAKilledWriterLeftGoesWithItsFoldersLastFile(t *testing.T) {
	dir := t.TempDir()
	remove := func(key string) {
		_, err := bucket.New().DeleteFile(t.Context(), provider.DeleteFileRequest{Backend: inFolder(dir), Key: key})
		require.NoError(t, err)
	}
	left := filepath.Join(dir, "b/deep/c.18c0000000000001.tmp")
	require.NoError(t, put(t, inFolder(dir), "b/first", strings.NewReader("")))
	require.NoError(t, os.MkdirAll(filepath.Dir(left), 0o700))
	require.NoError(t, os.WriteFile(left, nil, 0o600))

	body, feed := io.Pipe()
	done := make(chan error)
	go func() { done <- put(t, inFolder(dir), "b/last", body) }()
	_, err := io.WriteString(feed, "under way")
	require.NoError(t, err)
	remove("b/first")
	require.NoError(t, feed.Close())
	require.NoError(t, <-done, "a live upload is left alone")

	remove("b/last")
	assert.Len(t, modes(t, dir), 1)
}
