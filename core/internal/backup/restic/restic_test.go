package restic

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestPathsAreArgumentsAndNoPatterns(t *testing.T) {
	command := Restore{Snapshot: "abc", Folder: "team", Paths: []string{`/a*/[1]?\'; reboot`}}.Script().Command()
	assert.NotContains(t, command[2]+command[4], "reboot")
	assert.Contains(t, command[5:], `--include=/a\*/\[1]\?\\'; reboot`)
	assert.Contains(t, command[5:], "abc:/data/team")
}

func TestALogIsReadWhateverElseItHolds(t *testing.T) {
	log := `{"message_type":"status","total_bytes":9,"bytes_done":4}
not JSON
{"message_type":"error","error":{"message":"denied"},"during":"scan","item":"/data/a"}
{"message_type":"error","error":{"message":"denied"},"during":"archival","item":"/data/\n{\"message_type\":0}"}
{"message_type":"node","path":"/data/wanted"}
{"message_type":"node","path":"/data/other"}
{"message_type":"summary","snapshot_id":"abc","data_added_packed":7}`
	output, err := Read(strings.NewReader(log), sets.New("/data/wanted", "/data/absent"), nil)
	require.NoError(t, err)
	assert.Equal(t, Output{
		TotalBytes: 9, BytesDone: 4, counted: 4, LastError: "not JSON", Listed: sets.New("/data/wanted"),
		Errors: []FileError{{"\n" + `{"message_type":0}`, "denied"}}, ErrorCount: 1,
		Summary: &Summary{SnapshotID: "abc", BytesAdded: 7},
	}, output)
}
