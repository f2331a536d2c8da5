package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

const (
	someIQN = "iqn.1994-05.com.redhat:ab12"
	someNQN = "nqn.2014-08.org.nvmexpress:uuid:7c1e"
)

func newRoot(t *testing.T, files map[string]string) hostRoot {
	t.Helper()
	root := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, "etc"), 0o750))
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(root+name), 0o750))
		require.NoError(t, os.WriteFile(root+name, []byte(text), 0o600))
	}
	return hostRoot(root)
}

func TestInitiatorNameIsReadHoweverItWasSaved(t *testing.T) {
	const line = "InitiatorName=" + someIQN
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(line + "\r\n")
	require.NoError(t, err)
	for name, text := range map[string]string{
		"no newline": line,
		"comments":   "## DO NOT EDIT, caf\xe9\n\n#InitiatorName=iqn.old\n// note\n" + line + " # ours\n",
		"alias":      "InitiatorAlias=web 1\n" + line + "\nInitiatorAlias=web\n",
		"BOM, CRLF":  "\ufeff" + line + "\r\n",
		"CR":         "# old Mac\r" + line + "\r",
		"UTF-16":     utf16,
		"spaced":     "\t InitiatorName = \"" + someIQN + "\"  \n",
		"repeated":   line + "\n" + line + "\n",
	} {
		ports, err := newRoot(t, map[string]string{iqnFile: text}).ports(v1alpha1.NodeInitiatorsSpec{})
		require.NoError(t, err, name)
		assert.Equal(t, []string{someIQN}, ports.IQNs, name)
	}
}

func TestEveryTransportIsRead(t *testing.T) {
	root := newRoot(t, map[string]string{
		iqnFile:                      "InitiatorName=eui.02004567A425678D\n",
		"/store/hostnqn":             someNQN + "\n",
		"/etc/nvme/hostid":           "7c1e\n",
		fcHosts + "/host1/port_name": "0x10000090fa1b2c3e\n",
		fcHosts + "/host2/port_name": "10:00:00:90:FA:1B:2C:3D\n",
		fcHosts + "/host3/port_name": "0x0\n",
	})
	require.NoError(t, os.Symlink("/store/hostnqn", string(root)+nqnFile))
	ports, err := root.ports(v1alpha1.NodeInitiatorsSpec{})
	require.NoError(t, err)
	assert.Equal(t, v1alpha1.NodeInitiatorsSpec{
		IQNs: []string{"eui.02004567A425678D"}, WWPNs: []string{"10000090fa1b2c3d", "10000090fa1b2c3e"},
		NQNs: []string{someNQN},
	}, ports)
}

func TestABrokenFileKeepsTheLastPortsAndStopsNoOther(t *testing.T) {
	last := v1alpha1.NodeInitiatorsSpec{IQNs: []string{"iqn.last"}, WWPNs: []string{"10000090fa1b2c3d"}}
	for cause, text := range map[string]string{
		"has both":             "InitiatorName=iqn.a\nInitiatorName=iqn.b\n",
		"is not an iSCSI name": "InitiatorName=\n",
		"has no line":          someIQN,
		"UTF-16 without":       "I\x00n\x00",
		"no longer holds":      "",
		"larger than":          strings.Repeat("#", maxFileSize+1),
	} {
		ports, err := newRoot(t, map[string]string{iqnFile: text, nqnFile: someNQN}).ports(last)
		require.ErrorContains(t, err, cause)
		require.ErrorContains(t, err, iqnFile)
		assert.Equal(t, v1alpha1.NodeInitiatorsSpec{IQNs: last.IQNs, NQNs: []string{someNQN}}, ports)
	}

	ports, err := hostRoot(t.TempDir()).ports(last)
	require.ErrorContains(t, err, "file system is not at")
	assert.Equal(t, last, ports)
}

// Whatever a file holds, it gives well-formed ports, or an error that keeps the last.
func FuzzPortFiles(f *testing.F) {
	for _, seed := range []string{
		"InitiatorName=" + someIQN + " # a\r\nInitiatorAlias=a", someNQN, "0x10000090fa1b2c3d\n",
		"\xff\xfe=\x00", "InitiatorName=''",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		last := v1alpha1.NodeInitiatorsSpec{IQNs: []string{someIQN}, NQNs: []string{someNQN}}
		ports, _ := newRoot(t, map[string]string{
			iqnFile: text, nqnFile: text, fcHosts + "/host1/port_name": text,
		}).ports(last)
		require.Len(t, ports.IQNs, 1)
		require.Len(t, ports.NQNs, 1)
		assert.Regexp(t, iscsiName, ports.IQNs[0])
		assert.Regexp(t, nvmeName, ports.NQNs[0])
		for _, port := range ports.WWPNs {
			assert.Regexp(t, wwpn, port)
		}
	})
}
