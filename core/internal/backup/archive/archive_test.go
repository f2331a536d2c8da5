package archive

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

const podPath = "resources/pods/namespaces/shop/web.json"

var pod = kube.Parse(kube.Pod, `{"metadata":{"name":"web","namespace":"shop"}}`)

func newFolder() Folder {
	return Store{Files: memprovider.New(memprovider.Options{}), Backend: provider.Backend{Name: "vault"}}.Folder("b")
}

func writeBackup(t *testing.T, f Folder, objects ...kube.Object) *Manifest {
	t.Helper()
	m := &Manifest{UID: "uid", Phase: v1alpha1.PhaseCompleted}
	require.NoError(t, f.WriteObjects(t.Context(), m, func(w *Writer) error {
		for _, o := range objects {
			require.NoError(t, w.Add(o))
		}
		return nil
	}))
	require.NoError(t, f.WriteManifest(t.Context(), m))
	return m
}

func TestObjectsComeBackAsTheyWent(t *testing.T) {
	f := newFolder()
	role := kube.Parse(&kube.Resource{ID: kube.ClusterRoles, Version: "v1", Kind: "ClusterRole"},
		`{"metadata":{"name":"system:ünï `+strings.Repeat("long", 60)+`.json"}}`)
	m := writeBackup(t, f, pod, role)
	contents, err := f.Unpack(t.Context(), m)
	require.NoError(t, err)
	defer contents.Close()
	got, err := contents.Get(pod.Key())
	require.NoError(t, err)
	assert.JSONEq(t, `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web","namespace":"shop"}}`, got.JSON)
	got, err = contents.Get(role.Key())
	require.NoError(t, err)
	assert.Equal(t, "rbac.authorization.k8s.io/v1", got.Text("apiVersion"))
	assert.NoFileExists(t, contents.file.Name(), "Secrets lie in no file that has a name")
}

func TestNothingIsWrittenThatARestoreWouldRefuse(t *testing.T) {
	f, m := newFolder(), &Manifest{}
	require.NoError(t, f.WriteObjects(t.Context(), m, func(w *Writer) error {
		require.NoError(t, w.Add(pod))
		for message, text := range map[string]string{
			"twice":           pod.JSON,
			"no file's path":  `{"metadata":{"name":"a/b","namespace":"shop"}}`,
			"namespace and":   `{"metadata":{"name":"nowhere"}}`,
			`as a "Status"`:   `{"metadata":{"name":"other","namespace":"shop"},"kind":"Status","apiVersion":"v1"}`,
			`as a "" of "v1"`: `{"metadata":{"name":"half","namespace":"shop"},"apiVersion":"v1"}`,
			"an entry has at ": `{"metadata":{"name":"huge","namespace":"shop"},"x":"` +
				strings.Repeat("x", MaxObjectBytes) + `"}`,
		} {
			err := w.Add(kube.Parse(kube.Pod, text))
			assert.ErrorIs(t, err, ErrNotArchivable, message)
			assert.ErrorContains(t, err, message)
		}
		return nil
	}))
	assert.EqualValues(t, 1, m.Items())
	assert.NoError(t, f.Verify(t.Context(), m))
}

func TestEveryTruncationAndEveryFlippedByteIsRefused(t *testing.T) {
	f := newFolder()
	m := writeBackup(t, f, pod)
	var sound bytes.Buffer
	require.NoError(t, f.Download(t.Context(), m.Objects, &sound))
	for i := range sound.Len() {
		flipped := bytes.Clone(sound.Bytes())
		flipped[i] ^= 0x10
		for _, data := range [][]byte{sound.Bytes()[:i], flipped, append(bytes.Clone(sound.Bytes()), 0)} {
			require.NoError(t, f.put(t.Context(), m.Objects.Name, bytes.NewReader(data)))
			require.ErrorIs(t, f.Verify(t.Context(), m), ErrDamaged, "at byte %d", i)
		}
	}
}

func TestHostileEntriesAreRefused(t *testing.T) {
	const sound = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"web","namespace":"shop"}}`
	for message, entry := range map[string]struct {
		header tar.Header
		body   string
	}{
		`"/etc/passwd" leaves`: {header: tar.Header{Name: "/etc/passwd"}},
		`"a/../../b" leaves`:   {header: tar.Header{Name: "a/../../b"}},
		"not a plain file": {
			header: tar.Header{Name: podPath, Typeflag: tar.TypeSymlink, Linkname: "/etc/passwd"},
		},
		`"x" is not a plain file`: {header: tar.Header{Name: "x", Typeflag: tar.TypeLink, Linkname: podPath}},
		"not an object's":         {tar.Header{Name: "notes.txt"}, sound},
		"holds another object":    {tar.Header{Name: "resources/pods/namespaces/kube-system/web.json"}, sound},
		"not JSON":                {tar.Header{Name: podPath}, strings.Repeat("[", 4<<20)},
		"past the limit":          {tar.Header{Name: podPath}, strings.Repeat(" ", MaxObjectBytes+1)},
		"twice":                   {tar.Header{Name: podPath}, sound},
	} {
		f, m := newFolder(), &Manifest{Resources: map[string]int64{kube.Pods: 2}}
		var err error
		m.Objects, err = f.write(t.Context(), "b.tar.gz", func(to io.Writer) error {
			w := &Writer{tar: tar.NewWriter(to)}
			entry.header.Size = int64(len(entry.body))
			err := errors.Join(w.file(podPath, []byte(sound)), w.tar.WriteHeader(&entry.header))
			_, _ = io.WriteString(w.tar, entry.body)
			return errors.Join(err, w.tar.Close())
		})
		require.NoError(t, err)
		assert.ErrorContains(t, f.Verify(t.Context(), m), message)
		_, err = f.Unpack(t.Context(), m)
		assert.ErrorIs(t, err, ErrDamaged)
		assert.ErrorContains(t, err, message)
	}
}

func TestManifestBoundsTheArchive(t *testing.T) {
	for message, edit := range map[string]func(*Manifest){
		"expands past":        func(m *Manifest) { m.Objects.ExpandedSize = 600 },
		"manifest counts":     func(m *Manifest) { m.Resources[kube.Pods]++ },
		"is missing":          func(m *Manifest) { m.Objects.Name = "other.tar.gz" },
		"leaves the backup's": func(m *Manifest) { m.Objects.Name = "../a/a.tar.gz" },
		"use a newer Orlop":   func(m *Manifest) { m.FormatVersion = FormatVersion + 1 },
		"needs either":        func(m *Manifest) { m.Volumes = []Volume{{Claim: "c"}} },
	} {
		f := newFolder()
		m := writeBackup(t, f, pod)
		edit(m)
		require.NoError(t, f.writeJSON(t.Context(), ManifestFile, m))
		m, err := f.Manifest(t.Context())
		if err == nil {
			err = f.Verify(t.Context(), m)
		}
		assert.ErrorIs(t, err, ErrDamaged)
		assert.ErrorContains(t, err, message)
	}
}

func TestAFolderHasOneOwner(t *testing.T) {
	f := newFolder()
	require.NoError(t, f.Claim(t.Context(), "uid"))
	assert.ErrorIs(t, f.Claim(t.Context(), "other"), ErrNameTaken)
	names, err := f.List(t.Context())
	require.NoError(t, err)
	assert.Empty(t, names, "without a manifest it is no backup")

	neighbour := f.Folder("b-2")
	writeBackup(t, f, pod)
	writeBackup(t, neighbour, pod)
	require.NoError(t, f.Delete(t.Context()))
	names, err = f.List(t.Context())
	require.NoError(t, err)
	assert.Len(t, names, 1)
	assert.Contains(t, names, "b-2")
	assert.NoError(t, f.Claim(t.Context(), "other"))
}

func TestManifestsAreReadInOrderAndDamageStaysWithItsBackup(t *testing.T) {
	f := newFolder()
	for _, name := range []string{"daily-3", "daily-1", "weekly-1"} {
		writeBackup(t, f.Folder(name), pod)
	}
	require.NoError(t, f.Folder("daily-2").put(t.Context(), ManifestFile, strings.NewReader("{")))

	results, err := f.Manifests(t.Context(), "daily-", func(error) bool { return false })
	require.NoError(t, err)
	require.Len(t, results, 3)
	assert.Equal(t, "daily-1", results[0].Manifest.Name)
	assert.ErrorIs(t, results[1].Err, ErrDamaged)
	assert.Equal(t, "daily-3", results[2].Manifest.Name)

	_, err = f.Manifests(t.Context(), "", func(error) bool { return true })
	assert.ErrorContains(t, err, "backup daily-2")
}
