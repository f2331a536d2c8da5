package node_test

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/tools/internal/e2e/realnode"
)

// blob returns what the storage account holds, whatever any mount has cached.
func blob(t *testing.T, site *realnode.Site, container, name string) string {
	t.Helper()
	response, err := site.Azurite.Client(t, realnode.Account).DownloadStream(t.Context(), container, name, nil)
	require.NoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(content)
}

func asNobody(spec *corev1.PodSpec) {
	spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(65534))}
}

func TestAWriterWritesAndAReaderOnlyReads(t *testing.T) {
	t.Parallel()
	site := realnode.Shared(t)
	ingest, analysts, container := site.Tenant("ingest"), site.Tenant("analysts"), realnode.Unique("census")
	share := site.Share("census",
		"{parameters: {container: %s}, writers: {namespaces: [%s]}, readers: {namespaces: [%s]}}", container,
		ingest, analysts)

	writer := site.RunPod(ingest, "writer", share.Name, asNobody)
	site.MustSh(writer, "echo 42 > /data/answer")
	assert.Equal(t, "42\n", blob(t, site, container, "answer"))
	assert.True(t, site.CanWrite(writer))

	// It is root, and does not ask for a read-only mount.
	reader := site.RunPod(analysts, "reader", share.Name)
	assert.Equal(t, "42\n", site.MustSh(reader, "cat /data/answer"))
	assert.False(t, site.CanWrite(reader))
	for _, change := range []string{"echo 0 > answer", "echo 0 >> answer", "rm answer", "mv answer b", "mkdir c"} {
		assert.Contains(t, site.Sh(reader, "cd /data; "+change).Stderr, "Read-only file system", change)
	}
	assert.Equal(t, "42\n", blob(t, site, container, "answer"))
}

func TestAFoldersShareSeesOnlyItsFolder(t *testing.T) {
	t.Parallel()
	site := realnode.Shared(t)
	office, team, container := site.Tenant("office"), site.Tenant("team"), realnode.Unique("files")
	whole := site.Share("whole", "{parameters: {container: %s}, writers: {namespaces: [%s]}}", container, office)
	site.MustSh(site.RunPod(office, "clerk", whole.Name), `cd /data; mkdir -p reports/2026 reports-private
		echo public > reports/2026/summary; echo private > reports-private/pay; echo private > top`)

	folder := site.Share("folder",
		"{parameters: {container: %s, existing: true, subdirectory: reports}, writers: {namespaces: [%s]}}",
		container, team)
	member := site.RunPod(team, "member", folder.Name)

	assert.Equal(t, "/data/2026/summary\n", site.MustSh(member, "find /data -type f"))
	assert.Equal(t, "public\n", site.MustSh(member, "cat /data/2026/summary"))
	assert.Contains(t, site.Sh(member, "cat /data/../top").Stderr, "No such file")
	site.MustSh(member, "echo mine > /data/note")
	assert.Equal(t, "mine\n", blob(t, site, container, "reports/note"))
}
