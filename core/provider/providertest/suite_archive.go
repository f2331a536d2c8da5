package providertest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"slices"
	"strings"
	"testing/iotest"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
)

// largeFile is above gRPC's default limit, and the part size of object stores.
const largeFile = 9 << 20

func archiveSuite() suite {
	return suite{string(provider.ServesArchives), []check{
		{"the backend has a stable ID", func(t *checkRun) { t.checkBackendID(t.fixture.ArchiveBackend) }},
		{"an unknown config key is Invalid", func(t *checkRun) { t.checkUnknownConfigKey(t.fixture.ArchiveBackend) }},
		{"a file comes back as it was last put", checkRoundTrip},
		{"a failed PutFile changes nothing", checkFailedPut},
		{"concurrent writers leave one whole file", checkPutTogether},
		{"ListFiles is sorted, and goes by prefix", checkList},
		{"a missing file is NotFound", checkMissingFile},
		{"DeleteFile removes, and succeeds on what is absent", checkDeleteFile},
		{"an unclean key is Invalid", checkBadKeys},
		{"an ended context stops PutFile", checkPutCancelled},
		{"an ended context stops DeleteFile", checkDeleteFileCancelled},
		{"wrong credentials are Denied", func(t *checkRun) { t.checkWrongCredentials(t.fixture.ArchiveBackend) }},
	}}
}

// newKey returns key, whose file will not outlast the check.
func (t *checkRun) newKey(key string) string {
	t.cleanups.add(func(t *checkRun) { t.deleteFile(key) })
	return key
}

func (t *checkRun) deleteFile(key string) {
	must(t, as[provider.ArchiveStore](t).DeleteFile, provider.DeleteFileRequest{
		Backend: t.fixture.ArchiveBackend, Key: key,
	})
}

func (t *checkRun) tryPut(ctx context.Context, key string, body io.Reader) error {
	_, err := call(ctx, t, as[provider.ArchiveStore](t).PutFile, provider.PutFileRequest{
		Backend: t.fixture.ArchiveBackend, Key: key, Body: body,
	})
	return err
}

func (t *checkRun) put(key string, data []byte) {
	// Through a plugin a body cannot seek, so it must not here either.
	err := t.tryPut(t.ctx, key, io.MultiReader(bytes.NewReader(data)))
	t.require(err == nil, "PutFile failed for %s: %v", key, err)
}

func (t *checkRun) tryGet(key string) ([]byte, error) {
	resp, err := try(t, as[provider.ArchiveStore](t).GetFile, provider.GetFileRequest{
		Backend: t.fixture.ArchiveBackend, Key: key,
	})
	if err != nil {
		return nil, err
	}
	return t.readBody(resp.Body), nil
}

func (t *checkRun) readBody(body io.ReadCloser) []byte {
	t.require(body != nil, "the response has no Body")
	data, err := io.ReadAll(body)
	err = errors.Join(err, body.Close())
	t.require(err == nil, "reading the response's Body failed: %v", err)
	return data
}

func (t *checkRun) get(key string) []byte {
	data, err := t.tryGet(key)
	t.require(err == nil, "GetFile failed for %s: %v", key, err)
	return data
}

func (t *checkRun) list(prefix string) []provider.File {
	return must(t, as[provider.ArchiveStore](t).ListFiles, provider.ListFilesRequest{
		Backend: t.fixture.ArchiveBackend, Prefix: prefix,
	}).Files
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data) // It never fails.
	return data
}

func checkRoundTrip(t *checkRun) {
	key := t.newKey(randomName() + "/naïve name+100%.tar")
	for _, size := range []int{1, largeFile, 0} {
		data := randomBytes(size)
		t.put(key, data)
		got := t.get(key)
		t.require(bytes.Equal(got, data), "a file of %d bytes came back as %d other bytes", size, len(got))
	}
}

func checkFailedPut(t *checkRun) {
	folder := randomName()
	old, fresh := t.newKey(folder+"/old"), t.newKey(folder+"/new")
	t.put(old, []byte("before"))
	// Some SDKs take io.ErrUnexpectedEOF for the end of the data.
	for key, failure := range map[string]error{old: io.ErrUnexpectedEOF, fresh: errors.New("the source failed")} {
		err := t.tryPut(t.ctx, key, io.MultiReader(bytes.NewReader(randomBytes(1<<20)), iotest.ErrReader(failure)))
		t.require(err != nil, "PutFile succeeded, though reading its Body failed with %q", failure)
	}
	t.require(string(t.get(old)) == "before", "a failed PutFile damaged the file that was there")
	files := t.list(folder)
	t.require(len(files) == 1, "after a failed PutFile, the files are %v", files)
}

func checkPutTogether(t *checkRun) {
	const size = 256 << 10
	key := t.newKey(randomName())
	t.concurrently(func(i int) { t.put(key, bytes.Repeat([]byte{"01234567"[i]}, size)) })
	data := t.get(key)
	t.require(len(data) == size && bytes.Count(data, data[:1]) == size,
		"the file is a mixture of what several writers put")
}

func checkList(t *checkRun) {
	folder := randomName()
	var want []provider.File
	// A walk of folders gives a/b first, which is not the order of the keys.
	for _, name := range []string{"/a-b", "/a/b", "/ab"} {
		want = append(want, provider.File{Key: t.newKey(folder + name), Size: int64(len(name))})
		t.put(folder+name, []byte(name))
	}
	t.put(t.newKey(folder+"/b"), nil)

	got := t.list(folder + "/a")
	t.require(slices.Equal(got, want), "the prefix %s/a must list %v, but lists %v", folder, want, got)
	got = t.list(folder + "/none/")
	t.require(len(got) == 0, "a prefix that no key has lists %v", got)
}

func checkMissingFile(t *checkRun) {
	_, err := t.tryGet(randomName())
	t.requireCode("GetFile of a missing file", err, provider.CodeNotFound)
}

func checkDeleteFile(t *checkRun) {
	key := t.newKey(randomName() + "/file")
	t.deleteFile(key)
	t.put(key, []byte("data"))
	t.deleteFile(key)
	t.deleteFile(key)
	_, err := t.tryGet(key)
	t.require(err != nil, "after DeleteFile, GetFile still finds %s", key)
}

func checkBadKeys(t *checkRun) {
	name := t.newKey(randomName())
	for _, key := range []string{"", "/" + name, "../" + name, name + "/", name + "//b"} {
		_, err := t.tryGet(key)
		t.requireCode(`GetFile of "`+key+`"`, err, provider.CodeInvalid)
	}
	// A faulty provider may accept the key, so write only one that resolves to inside the store.
	key := name + "-folder/../" + name
	t.requireCode(`PutFile of "`+key+`"`, t.tryPut(t.ctx, key, strings.NewReader("data")), provider.CodeInvalid)
	_, err := try(t, as[provider.ArchiveStore](t).DeleteFile, provider.DeleteFileRequest{
		Backend: t.fixture.ArchiveBackend, Key: key,
	})
	t.requireCode(`DeleteFile of "`+key+`"`, err, provider.CodeInvalid)
}

// cancellingReader cancels a context when it is read, and holds no data.
type cancellingReader context.CancelFunc

func (cancel cancellingReader) Read([]byte) (int, error) {
	cancel()
	// SDKs learn of an ended context through goroutines of their own.
	time.Sleep(50 * time.Millisecond)
	return 0, io.EOF
}

func checkPutCancelled(t *checkRun) {
	key := t.newKey(randomName())
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	body := io.MultiReader(strings.NewReader("start"), cancellingReader(cancel), strings.NewReader("end"))
	err := t.tryPut(ctx, key, body)
	t.requireCode("PutFile whose context ended half-way", err, provider.CodeUnavailable)
	_, err = t.tryGet(key)
	t.require(err != nil, "a PutFile that was cancelled left a file")
}

func checkDeleteFileCancelled(t *checkRun) {
	key := t.newKey(randomName())
	t.put(key, []byte("data"))
	_, err := call(t.cancelledContext(), t, as[provider.ArchiveStore](t).DeleteFile,
		provider.DeleteFileRequest{Backend: t.fixture.ArchiveBackend, Key: key})
	t.requireCode("DeleteFile with an ended context", err, provider.CodeUnavailable)
	t.get(key)
}
