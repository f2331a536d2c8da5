package providertest

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"testing/iotest"

	"github.com/orlop-storage/orlop/core/provider"
)

func copierSuite() suite {
	return suite{string(provider.ServesCopies), []check{
		{"files come out as they went in", checkCopyRoundTrip},
		{"CopyBack overwrites nothing", checkCopyKeeps},
		{"Overwrite replaces files, or says that it has not", checkCopyOverwrites},
		{"a copy stays within its path", checkCopyPath},
		{"a copy that was cut short may be repeated", checkCopyCutShort},
		{"files outlast EnsureVolumes, and go with their volume", checkFilesGoWithVolume},
		{"copies may run concurrently", checkCopyTogether},
		{"a missing volume is NotFound", checkCopyMissing},
		{"an ended context stops CopyBack", checkCopyCancelled},
	}}
}

// files maps names to contents.
type files map[string]string

func (f files) names() []string { return slices.Sorted(maps.Keys(f)) }

func (t *checkRun) tarOf(content files) *bytes.Buffer {
	var stream bytes.Buffer
	archive := tar.NewWriter(&stream)
	for _, name := range content.names() {
		t.stopIf(archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content[name]))}))
		_, err := io.WriteString(archive, content[name])
		t.stopIf(err)
	}
	t.stopIf(archive.Close())
	return &stream
}

// emptyVolume makes a volume to copy into, and returns its name.
func (t *checkRun) emptyVolume() string {
	volume := t.missingVolume()
	t.ensure(volume)
	return volume.Name
}

func (t *checkRun) missingVolume() provider.Volume {
	if !t.description.Can(provider.ServesVolumes) {
		t.stopIf(skip("the provider makes no volumes to copy"))
	}
	return t.newVolume()
}

func (t *checkRun) tryCopyBack(
	ctx context.Context, volume, path string, body io.Reader,
) (provider.CopyBackResponse, error) {
	return call(ctx, t, as[provider.VolumeCopier](t).CopyBack, provider.CopyBackRequest{
		Backend: t.fixture.Backend, Volume: volume, Path: path, Body: body,
	})
}

func (t *checkRun) copyBack(volume, path string, content files) provider.CopyBackResponse {
	resp, err := t.tryCopyBack(t.ctx, volume, path, t.tarOf(content))
	t.require(err == nil, "CopyBack failed: %v", err)
	return resp
}

// requireFiles fails unless CopyOut gives exactly want.
func (t *checkRun) requireFiles(volume, path string, want files) {
	resp := must(t, as[provider.VolumeCopier](t).CopyOut, provider.CopyOutRequest{
		Backend: t.fixture.Backend, Volume: volume, Path: path,
	})
	archive := tar.NewReader(bytes.NewReader(t.readBody(resp.Body)))
	got, size := files{}, int64(0)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		t.require(err == nil, "CopyOut gave a damaged tar stream: %v", err)
		if header.Typeflag == tar.TypeReg {
			data, err := io.ReadAll(archive)
			t.require(err == nil, "CopyOut gave a damaged tar stream: %v", err)
			got[header.Name], size = string(data), size+header.Size
		}
	}
	t.require(slices.Equal(got.names(), want.names()), "CopyOut of the path %q must give %q, but gave %q",
		path, want.names(), got.names())
	for name := range want {
		t.require(got[name] == want[name], "the file %s has other contents than it should", name)
	}
	t.require(resp.Bytes == size, "CopyOut announced %d bytes, and its files have %d", resp.Bytes, size)
}

func checkCopyRoundTrip(t *checkRun) {
	volume := t.emptyVolume()
	t.requireFiles(volume, "", files{})
	content := files{"empty": "", "a/b/naïve name": "text", "large": string(randomBytes(largeFile))}
	resp := t.copyBack(volume, "", content)
	t.require(resp.Written == len(content) && resp.Skipped == 0, "copying %d new files gave %+v", len(content), resp)
	t.requireFiles(volume, "", content)
}

func checkCopyKeeps(t *checkRun) {
	volume := t.emptyVolume()
	t.copyBack(volume, "", files{"a": "newer"})
	resp := t.copyBack(volume, "", files{"a": "older", "b": "older"})
	t.requireFiles(volume, "", files{"a": "newer", "b": "older"})
	t.require(resp.Written == 1 && resp.Skipped == 1, "copying one old file and one new gave %+v", resp)
}

func checkCopyOverwrites(t *checkRun) {
	volume, large := t.emptyVolume(), string(randomBytes(largeFile))
	before := files{"a": "newer", "large": "newer", "other": "newer"}
	t.copyBack(volume, "", before)
	overwrite := func(body io.Reader) (provider.CopyBackResponse, error) {
		return try(t, as[provider.VolumeCopier](t).CopyBack,
			provider.CopyBackRequest{Backend: t.fixture.Backend, Volume: volume, Body: body, Overwrite: true})
	}
	half := io.LimitReader(t.tarOf(files{"large": large}), largeFile/2)
	_, _ = overwrite(io.MultiReader(half, iotest.ErrReader(errors.New("the source failed"))))
	t.requireFiles(volume, "", before)

	resp, err := overwrite(t.tarOf(files{"a": "older", "large": large}))
	if provider.CodeOf(err) == provider.CodeUnsupported || err == nil && resp.Skipped == 2 {
		t.requireFiles(volume, "", before)
		t.stopIf(skip("the provider cannot overwrite"))
	}
	t.require(err == nil, "CopyBack failed: %v", err)
	t.requireFiles(volume, "", files{"a": "older", "large": large, "other": "newer"})
	t.require(resp.Written == 2 && resp.Skipped == 0, "replacing two files gave %+v", resp)
}

func checkCopyPath(t *checkRun) {
	volume := t.emptyVolume()
	t.copyBack(volume, "", files{"2021-notes": "outside"})
	t.copyBack(volume, "2021", files{"a": "inside"})
	_, err := t.tryCopyBack(t.ctx, volume, "2021", t.tarOf(files{"../escaped": "data"}))
	t.requireCode("CopyBack of ../escaped", err, provider.CodeInvalid)
	t.requireFiles(volume, "2021", files{"a": "inside"})
	t.requireFiles(volume, "", files{"2021-notes": "outside", "2021/a": "inside"})
}

func checkCopyCutShort(t *checkRun) {
	volume, content := t.emptyVolume(), files{"a": "whole", "b": string(randomBytes(1 << 20))}
	half := io.LimitReader(t.tarOf(content), 512<<10)
	_, err := t.tryCopyBack(t.ctx, volume, "", io.MultiReader(half, iotest.ErrReader(errors.New("the source failed"))))
	t.require(err != nil, "CopyBack succeeded, though reading its Body failed")
	t.copyBack(volume, "", content)
	t.requireFiles(volume, "", content)
}

func checkFilesGoWithVolume(t *checkRun) {
	volume, content := t.missingVolume(), files{"a": "data"}
	t.ensure(volume)
	t.copyBack(volume.Name, "", content)
	t.refresh()
	t.ensure(volume)
	t.requireFiles(volume.Name, "", content)
	t.delete(volume)
	// Some backends hold a deleted volume's name for a while.
	if t.tryEnsure(volume)[0].Err == nil {
		t.requireFiles(volume.Name, "", files{})
	}
}

func checkCopyTogether(t *checkRun) {
	volume := t.emptyVolume()
	t.concurrently(func(i int) {
		path := strconv.Itoa(i)
		t.copyBack(volume, path, files{"file": path})
		t.requireFiles(volume, path, files{"file": path})
	})
}

func checkCopyMissing(t *checkRun) {
	volume := t.missingVolume().Name
	_, err := t.tryCopyBack(t.ctx, volume, "", t.tarOf(files{"a": "data"}))
	t.requireCode("CopyBack into a missing volume", err, provider.CodeNotFound)
	_, err = try(t, as[provider.VolumeCopier](t).CopyOut, provider.CopyOutRequest{
		Backend: t.fixture.Backend, Volume: volume,
	})
	t.requireCode("CopyOut of a missing volume", err, provider.CodeNotFound)
}

func checkCopyCancelled(t *checkRun) {
	_, err := t.tryCopyBack(t.cancelledContext(), t.emptyVolume(), "", t.tarOf(files{"a": "data"}))
	t.requireCode("CopyBack with an ended context", err, provider.CodeUnavailable)
}
