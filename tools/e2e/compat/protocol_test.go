package compat_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const protoFolder = "core/plugin/proto"

// protocolBreaks compares two folders of .proto files. buf's rules FILE also
// protect the code that a plugin in another language generates from them.
func protocolBreaks(t *testing.T, old, now string) []string {
	programs, err := testbed.BuildPinned("buf", "buf", "github.com/bufbuild/buf/cmd/buf")
	testbed.Must(t, err)
	const rules = `{"version": "v2", "breaking": {"use": ["FILE"]}}`
	cmd := exec.Command(filepath.Join(programs, "buf"), "breaking", "--config", rules,
		"--against", old, "--against-config", rules)
	cmd.Dir, cmd.Env = now, []string{"HOME=" + t.TempDir()}
	result := e2e.Exec(t, cmd)
	const foundBreaks = 100
	require.Contains(t, []int{0, foundBreaks}, result.Code, result.Stderr)
	return strings.FieldsFunc(result.Stdout, func(r rune) bool { return r == '\n' })
}

// protoFiles copies a source's .proto files to where buf finds no buf.yaml above them.
func protoFiles(t *testing.T, source string) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(source, protoFolder))))
	return dir
}

func TestTheProtocolOnlyGrows(t *testing.T) {
	t.Parallel()
	eachSource(t, func(t *testing.T, source string) {
		reportBreaks(t, protocolBreaks(t, protoFiles(t, source), protoFiles(t, testbed.Path(t))))
	})
}

func TestBreaksOfTheProtocolAreFound(t *testing.T) {
	t.Parallel()
	const file = "orlop/provider/v1/service.proto"
	old, now := protoFiles(t, testbed.Path(t)), protoFiles(t, testbed.Path(t))
	testbed.WriteFile(t, now, file, []byte(replaced(t, read(t, now, file), "rpc PlanVolume(", "rpc Plan(")))
	breaks := protocolBreaks(t, old, now)
	require.Len(t, breaks, 1)
	assert.Contains(t, breaks[0], `RPC "PlanVolume" on service "Provider" was deleted`)
}
