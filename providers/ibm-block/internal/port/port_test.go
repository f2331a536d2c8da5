package port

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
)

func TestParse(t *testing.T) {
	const fc, iscsi, nvme = provider.ConnectivityFC, provider.ConnectivityISCSI, provider.ConnectivityNVMeFC
	for _, test := range []struct {
		transport  provider.Connectivity
		text, want string
	}{
		{fc, "0x10000090fa1b2c3d\n", "10000090FA1B2C3D"},
		{fc, "10:00:00:90:fa:1b:2c:3d", "10000090FA1B2C3D"},
		{fc, "10-00-00-90-FA-1B-2C-3D", "10000090FA1B2C3D"},
		{fc, "10000090fa1b2c3", ""},
		{fc, "0x0000000000000000", ""},
		{iscsi, " InitiatorName=iqn.1994-05.com.redhat:Ab12\r\n", "iqn.1994-05.com.redhat:Ab12"},
		{iscsi, "eui.02004567A425678D", "eui.02004567A425678D"},
		{iscsi, "iqn.a,iqn.b", ""},
		{iscsi, "iqn.a -force", ""},
		{iscsi, "iqn.é", ""},
		{iscsi, "iqn." + strings.Repeat("a", 220), ""},
		{nvme, "nqn.2014-08.org.nvmexpress:uuid:1\n", "nqn.2014-08.org.nvmexpress:uuid:1"},
		{nvme, "iqn.a", ""},
		{"sas", "10000090fa1b2c3d", ""},
	} {
		got, err := Parse(test.transport, test.text)
		assert.Equal(t, test.want, got, test.text)
		assert.Equal(t, test.want == "", err != nil, "%q: %v", test.text, err)
	}
}

func TestParseAllSortsAndDropsRepeats(t *testing.T) {
	ports, err := ParseAll(provider.ConnectivityISCSI, []string{"iqn.B", "iqn.a", "IQN.A"})
	require.NoError(t, err)
	assert.Equal(t, []string{"iqn.a", "iqn.B"}, ports)
}

// A port that is accepted is one list item, and is accepted again as it is.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"0x10000090fa1b2c3d", "10:00:00:90:fa:1b:2c:3d", "InitiatorName=iqn.a:b", "nqn.a", "iqn.a,b",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, transport := range Transports() {
			port, err := Parse(transport, text)
			if err != nil {
				continue
			}
			assert.False(t, strings.ContainsAny(port, ", ;\n"), port)
			again, err := Parse(transport, Key(port))
			require.NoError(t, err)
			assert.Equal(t, Key(port), Key(again))
		}
	})
}
