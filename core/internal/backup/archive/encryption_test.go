package archive

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/provider"
)

func newKey(t *testing.T) *Key {
	identity, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	return &Key{identity}
}

func rawFile(t *testing.T, f Folder, name string) string {
	body, err := f.get(t.Context(), name)
	require.NoError(t, err)
	defer body.Close()
	data, err := io.ReadAll(body)
	require.NoError(t, err)
	return string(data)
}

func TestKeysAreReadAsPeopleSaveThem(t *testing.T) {
	key := newKey(t)
	line := key.Password()
	for _, text := range []string{
		line, "# created: today\n" + line + "\n", "\ufeff# a key\r\n  " + line + " \r\n\r\n",
	} {
		parsed, err := ParseKey(text)
		require.NoError(t, err)
		assert.Equal(t, line, parsed.Password())
		assert.Equal(t, key.String(), fmt.Sprint(parsed))
	}
	for text, fault := range map[string]string{
		"": "empty", "# nothing": "only comments", line + "\n" + line: "several",
		line[:len(line)-1]: "no age identity", key.String(): "no age identity",
	} {
		_, err := ParseKey(text)
		require.ErrorContains(t, err, fault)
		assert.NotContains(t, err.Error(), line[20:40])
	}
}

func TestAManifestShowsNoHookOrProblemWithoutTheKey(t *testing.T) {
	f := newFolder()
	f.Repository = &Repository{Key: newKey(t)}
	m := writeBackup(t, f, pod)
	step := v1alpha1.BackupHookStep{Exec: v1alpha1.ExecHook{Command: []string{"login", "hunter2"}}}
	m.Spec.Hook.Resources = []v1alpha1.BackupHook{{Pre: []v1alpha1.BackupHookStep{step}}}
	m.Problems = []v1alpha1.Problem{
		{Severity: v1alpha1.SeverityWarning, Object: "Pod shop/web", Message: "hunter2 is wrong"},
	}
	require.NoError(t, f.WriteManifest(t.Context(), m))
	require.NoError(t, f.AddResults(t.Context(), "uid", m.Problems))
	assert.NotContains(t, rawFile(t, f, ManifestFile)+rawFile(t, f, "results/uid.json.age"), "hunter2")

	read, err := f.Manifest(t.Context())
	require.NoError(t, err)
	assert.Equal(t, m.Spec, read.Spec)
	assert.Equal(t, m.Problems, read.Problems)
	for _, other := range []*Repository{nil, {Key: newKey(t)}} {
		f.Repository = other
		listed, err := f.Manifest(t.Context())
		require.NoError(t, err)
		assert.EqualValues(t, 1, listed.Status().Warnings)
		assert.ErrorIs(t, f.Verify(t.Context(), listed), ErrWrongKey)
	}
}

func TestAStoreThatGetsARepositoryStillOpensItsOldBackups(t *testing.T) {
	f, m := stored(t, plainFormat)
	f.Repository = &Repository{Key: newKey(t)}
	require.NoError(t, f.AdoptKey(t.Context()))
	assert.NoError(t, f.Verify(t.Context(), m))

	f.Repository.Key = newKey(t)
	assert.ErrorIs(t, f.AdoptKey(t.Context()), ErrWrongKey)
}

func TestWithoutItsKeyAStoreWritesNothing(t *testing.T) {
	f := newFolder()
	f.Repository = &Repository{Err: io.EOF}
	assert.Error(t, f.WriteObjects(t.Context(), &Manifest{}, func(w *Writer) error { return w.Add(pod) }))
	assert.Error(t, f.AddResults(t.Context(), "uid", nil))
	listed, err := f.Files.ListFiles(t.Context(), provider.ListFilesRequest{Backend: f.Backend})
	require.NoError(t, err)
	assert.Empty(t, listed.Files)
}

func TestDamageToAnEncryptedFileIsFound(t *testing.T) {
	f := newFolder()
	f.Repository = &Repository{Key: newKey(t)}
	m := writeBackup(t, f, pod)
	whole := rawFile(t, f, m.Objects.Name)
	for _, at := range []int{0, 60, len(whole) / 2, len(whole) - 1} {
		damaged := []byte(whole)
		damaged[at] ^= 1
		require.NoError(t, f.put(t.Context(), m.Objects.Name, strings.NewReader(string(damaged))))
		assert.ErrorIs(t, f.Verify(t.Context(), m), ErrDamaged, "at %d", at)
	}
}

func TestFormat2StaysReadable(t *testing.T) {
	text, err := os.ReadFile("testdata/format-2.key")
	require.NoError(t, err)
	f, m := stored(t, 2)
	key, err := ParseKey(string(text))
	require.NoError(t, err)
	f.Repository = &Repository{Key: key}
	require.NoError(t, f.CheckKey(t.Context()))
	contents, err := f.Unpack(t.Context(), m)
	require.NoError(t, err)
	defer contents.Close()
	till, err := contents.Get(kube.Key{Resource: kube.Secrets, Namespace: m.Spec.IncludeNamespaces[0], Name: "till"})
	require.NoError(t, err)
	assert.Equal(t, "c2VjcmV0LXZhbHVl", till.Text("data.pin"))
	assert.Len(t, m.Volumes, 3)
	assert.Len(t, m.Snapshots(), 2, "two claims are of one Share")

	var onDisk storedManifest
	require.NoError(t, f.readJSON(t.Context(), ManifestFile, &onDisk))
	again, err := json.Marshal(onDisk)
	require.NoError(t, err)
	assert.JSONEq(t, rawFile(t, f, ManifestFile), string(again), "the fields must keep their names")
}
