package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// tarOf gives each file its name as its content. A name that ends in a slash is a folder.
func tarOf(t *testing.T, names ...string) *bytes.Buffer {
	var stream bytes.Buffer
	w := &Writer{tar: tar.NewWriter(&stream)}
	for _, name := range names {
		if strings.HasSuffix(name, "/") {
			require.NoError(t, w.tar.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeDir}))
		} else {
			require.NoError(t, w.file(name, []byte(name)))
		}
	}
	require.NoError(t, w.tar.Close())
	return &stream
}

func TestAClaimReadsOnlyItsFolderAndPaths(t *testing.T) {
	f, long := newFolder(), strings.Repeat("é", 90)
	names := []string{
		"2021", "2021-notes", "2021/", "2021/a", "./2021/b/c", "2021/b/", "2021/bb", "2021/" + long, "top",
	}
	file, err := f.WriteVolume(t.Context(), "shop", "all", tarOf(t, names...), nil)
	require.NoError(t, err)
	type files = map[string]string
	for _, c := range []struct {
		folder        string
		paths, absent []string
		want          files
	}{
		{folder: "2021", want: files{
			"a": "2021/a", "b/c": "./2021/b/c", "b/": "", "bb": "2021/bb", long: "2021/" + long,
		}},
		{folder: "2021/b", want: files{"c": "./2021/b/c"}},
		{folder: "2022", want: files{}},
		{folder: "2021", paths: []string{"/b/", "top", "../top"}, absent: []string{"top", "../top"},
			want: files{"b/c": "./2021/b/c", "b/": ""}},
		{paths: []string{"top", "2021/a"}, want: files{"top": "top", "2021/a": "2021/a"}},
	} {
		got, read := files{}, int64(0)
		options := ReadOptions{Paths: c.paths, Progress: func(n int64) { read += n }}
		volume := Volume{File: &file, Folder: c.folder}
		absent, err := f.ReadVolume(t.Context(), volume, options, func(data io.Reader) error {
			return eachEntry("", data, func(header *tar.Header, body io.Reader) error {
				text, err := io.ReadAll(body)
				got[header.Name] = string(text)
				return err
			})
		})
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
		assert.Equal(t, c.absent, absent)
		assert.Equal(t, file.ExpandedSize, read)
	}

	file.SHA256 = "other"
	assert.ErrorIs(t, f.DownloadVolume(t.Context(), Volume{File: &file, Folder: "2021"}, io.Discard), ErrDamaged)
}

// The first release reads "volumes" alone, and would give a claim there the whole file.
func TestAFolderIsHiddenFromReadersThatKnowNoFolders(t *testing.T) {
	f := newFolder()
	m := writeBackup(t, f, pod)
	file, source := &v1alpha1.StoredFile{Name: "data.tar.gz"}, &v1alpha1.ShareVolume{Volume: "v"}
	m.Volumes = []Volume{
		{Namespace: "a", Claim: "part", File: file, Source: source, Folder: "2021"},
		{Namespace: "b", Claim: "whole", File: file, Source: source},
	}
	require.NoError(t, f.WriteManifest(t.Context(), m))
	var released struct{ Volumes []struct{ Claim string } }
	require.NoError(t, f.readJSON(t.Context(), ManifestFile, &released))
	assert.Equal(t, []struct{ Claim string }{{"whole"}}, released.Volumes)

	again, err := f.Manifest(t.Context())
	require.NoError(t, err)
	assert.Equal(t, m.Volumes, again.Volumes)
	assert.Len(t, again.Files(), 2, "the tarball, and the volume once")
}

func TestAnEntryThatCannotBeRestoredCostsOnlyItself(t *testing.T) {
	f, lost := newFolder(), map[string]string{}
	file, err := f.WriteVolume(t.Context(), "shop", "data", tarOf(t, "a", "../b", "c"), func(name, why string) {
		lost[name] = why
	})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a": "a", "c": "c"}, textsIn(t, f, file))
	assert.Equal(t, map[string]string{"../b": "its path leaves the volume"}, lost)
}

func TestAFailedCopyKeepsItsCauseAndLeavesNoFile(t *testing.T) {
	f, cause := newFolder(), errors.New("the volume went away")
	for _, before := range []*bytes.Buffer{{}, tarOf(t, "a")} {
		_, err := f.WriteVolume(t.Context(), "shop", "data", io.MultiReader(before, iotest.ErrReader(cause)), nil)
		require.ErrorIs(t, err, cause)
		_, err = f.get(t.Context(), "volumes/shop/data/data.tar.gz")
		assert.True(t, Missing(err))
	}
}
