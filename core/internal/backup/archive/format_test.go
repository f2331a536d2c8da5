package archive

import (
	"archive/tar"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/provider"
)

// stored returns the backup in testdata/format-N, which a real host wrote in that
// format. Users' stores hold the like, so never edit or remake one: add a folder.
func stored(t *testing.T, version int) (Folder, *Manifest) {
	t.Helper()
	store, files := newFolder().Store, os.DirFS(fmt.Sprint("testdata/format-", version))
	require.NoError(t, fs.WalkDir(files, ".", func(key string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := files.Open(key)
		require.NoError(t, err)
		defer file.Close()
		_, err = store.Files.PutFile(t.Context(), provider.PutFileRequest{Backend: store.Backend, Key: key, Body: file})
		return err
	}))
	backups, err := store.Manifests(t.Context(), "", func(error) bool { return true })
	require.NoError(t, err)
	require.Len(t, backups, 1)
	require.Equal(t, version, backups[0].Manifest.FormatVersion)
	return backups[0].Folder, backups[0].Manifest
}

func TestEveryFormatHasAStoredBackup(t *testing.T) {
	for version := 1; version <= FormatVersion; version++ {
		stored(t, version)
	}
}

func TestFormat1StaysReadable(t *testing.T) {
	f, m := stored(t, 1)
	require.NoError(t, f.Verify(t.Context(), m))
	owner, err := f.Owner(t.Context())
	require.NoError(t, err)
	assert.Equal(t, m.UID, owner)
	assert.Equal(t, v1alpha1.PhaseCompleted, m.Phase)

	contents, err := f.Unpack(t.Context(), m)
	require.NoError(t, err)
	rates, err := contents.Get(kube.Key{Resource: kube.ConfigMaps, Namespace: "shop", Name: "rates"})
	contents.Close()
	require.NoError(t, err)
	assert.Equal(t, "25", rates.Text("data.vat"))
	assert.Equal(t, "Till", rates.Controller("kind"))

	require.Len(t, m.Volumes, 2)
	assert.Equal(t, "folders.csi.orlop.dev", m.Volumes[0].Snapshot.Driver)
	assert.NotEmpty(t, m.Volumes[0].Snapshot.Handle)
	assert.Equal(t, &v1alpha1.ShareVolume{Backend: "shop-blobs", Volume: "shop-files"}, m.Volumes[1].Source)
	assert.Equal(t, "alpha", textsIn(t, f, *m.Volumes[1].File)["a.txt"])
}

func TestWithoutARepositoryWhatIsWrittenIsStillFormat1(t *testing.T) {
	f, m := stored(t, plainFormat)
	want, err := os.ReadFile(fmt.Sprintf("testdata/format-%d/%s", plainFormat, f.key(ManifestFile)))
	require.NoError(t, err)
	got, err := json.Marshal(m)
	require.NoError(t, err)
	assert.JSONEq(t, string(want), string(got), "the manifest borrows API types, whose fields must keep their names")

	var objects []kube.Object
	require.NoError(t, f.scan(t.Context(), m, func(o kube.Object) error {
		objects = append(objects, o)
		return nil
	}))
	again := newFolder()
	hasManifest := writeBackup(t, again, objects...)
	assert.Equal(t, textsIn(t, f, m.Objects), textsIn(t, again, hasManifest.Objects))
	assert.Equal(t, 1, hasManifest.FormatVersion)
}

func TestALaterFormatAsksForANewerOrlop(t *testing.T) {
	f := newFolder()
	require.NoError(t, f.writeJSON(t.Context(), ManifestFile, map[string]any{
		"formatVersion": FormatVersion + 1, "objects": []string{"a", "b"},
	}))
	_, err := f.Manifest(t.Context())
	assert.ErrorContains(t, err, "use a newer Orlop")
}

// textsIn returns each entry's content, or where it links to.
func textsIn(t *testing.T, f Folder, file v1alpha1.StoredFile) map[string]string {
	t.Helper()
	texts := map[string]string{}
	require.NoError(t, f.read(t.Context(), file, func(plain io.Reader) error {
		return eachEntry(file.Name, plain, func(header *tar.Header, body io.Reader) error {
			data, err := io.ReadAll(body)
			texts[header.Name] = string(data) + header.Linkname
			return err
		})
	}))
	return texts
}
