package driver

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/port"
)

const (
	iqn   = "iqn.1994-05.com.redhat:ab12"
	nqn   = "nqn.2014-08.org.nvmexpress:uuid:1"
	wwpns = "10000090fa1b2c3d:10000090fa1b2c3e"
)

func TestNodeIDLayouts(t *testing.T) {
	both := strings.Split(wwpns, ":")
	for text, want := range map[string]port.Set{
		"w1":                                  {},
		"w1;;;":                               {},
		"w1;" + iqn + ";" + wwpns:             {"iscsi": {iqn}, "fc": both},
		"w1;" + iqn + ";":                     {"iscsi": {iqn}},
		"w1;" + wwpns:                         {"fc": both},
		"w1;" + wwpns + ";" + iqn:             {"iscsi": {iqn}, "fc": both},
		"w1;;" + iqn:                          {"iscsi": {iqn}},
		"w1;" + nqn:                           {"nvmeofc": {nqn}},
		"w1;;" + wwpns:                        {"fc": both},
		"w1;;;eui.02004567A425678D":           {"iscsi": {"eui.02004567A425678D"}},
		"w1;" + nqn + ";" + wwpns + ";" + iqn: {"nvmeofc": {nqn}, "fc": both, "iscsi": {iqn}},
		"w1;;10:00:00:90:fa:1b:2c:3d:10:00:00:90:fa:1b:2c:3e": {
			"fc": {"10:00:00:90:fa:1b:2c:3d", "10:00:00:90:fa:1b:2c:3e"},
		},
	} {
		assert.Equal(t, NodeID{Name: "w1", Ports: want}, ParseNodeID(text), text)
	}
}

func TestNodeIDIsFullNearEitherCap(t *testing.T) {
	for size, want := range map[int]bool{
		111: false, 112: true, 128: true, 129: false, 239: false, 240: true, 256: true,
	} {
		assert.Equal(t, want, ParseNodeID(strings.Repeat("n", size)).Full, size)
	}
}

func FuzzNodeID(f *testing.F) {
	f.Add("w1;" + nqn + ";" + wwpns + ";" + iqn)
	f.Add(";:;.;10:00:00:90:fa:1b:2c:3d")
	f.Fuzz(func(t *testing.T, text string) {
		for _, p := range ParseNodeID(text).Ports.All() {
			assert.Contains(t, text, p)
			assert.NotContains(t, p, ";")
		}
	})
}

func FuzzInitiators(f *testing.F) {
	f.Add(`{"fc":["a"],"iscsi":[],"nvme":["b"],"nvmeofc":null}`)
	f.Add(`{"fc":"a"}`)
	f.Fuzz(func(t *testing.T, text string) {
		if ports, err := ParseInitiators(text); err != nil {
			assert.Empty(t, ports)
		}
	})
}

const twoSystems = `{
	"z-first": {"username": "u", "password": "hunter2!", "management_address": "192.0.2.5",
		"supported_topologies": [{"zone": "z1", "rack": "r1"}, {"zone": "z3"}]},
	"a-second": {"username": "v", "password": "hunter2!", "management_address": "192.0.2.6",
		"supported_topologies": [{"zone": "z1"}]}}`

func TestSystemsKeepTheirOrder(t *testing.T) {
	systems, err := ParseSecret(provider.Credentials{"config": "\uFEFF" + strings.ReplaceAll(twoSystems, "\n", "\r\n")})
	require.NoError(t, err)
	for want, labels := range map[string]map[string]string{
		"z-first": {"zone": "z1", "rack": "r1"}, "a-second": {"zone": "z1", "rack": "r2"}, "": {"rack": "r1"},
	} {
		system, _ := systems.ForNode(labels)
		assert.Equal(t, want, system.ID)
	}
}

func TestASecretMadeFromWindowsFiles(t *testing.T) {
	systems, err := ParseSecret(provider.Credentials{
		"username": "\uFEFFu\r\n", "password": "\xff\xfep\x00w\x00\r\x00\n\x00", "management_address": "\uFEFFfs1\r\n",
	})
	require.NoError(t, err)
	username, password, err := systems[0].Login()
	require.NoError(t, err)
	address, err := systems[0].Address()
	require.NoError(t, err)
	assert.Equal(t, []string{"u", "pw", "fs1"}, []string{username, password, address})
}

func TestBadSecretsAreNotQuoted(t *testing.T) {
	for config, want := range map[string]string{
		``:                                  "not a JSON object",
		`{"a": {"password": hunter2}}`:      "not a JSON object",
		`["hunter2"]`:                       "not a JSON object",
		"{\x00}\x00":                        "key config: it has zero bytes",
		"{\n\"a\": {},\n}":                  "bad syntax on line 3",
		`{}`:                                "lists no system",
		`{"hunter2!": {}}`:                  "system 1 of key config has an id",
		`{"a": {}, "a": {}}`:                "twice",
		`{"a": {"password": ["hunter2"]}}`:  "must have the strings",
		`{"username": "u", "x": "hunter2"}`: "must have the strings",
	} {
		_, err := ParseSecret(provider.Credentials{"config": config})
		require.ErrorContains(t, err, want, config)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzSecret(f *testing.F) {
	f.Add(twoSystems)
	f.Add(`{"a":null}`)
	f.Fuzz(func(t *testing.T, config string) {
		systems, err := ParseSecret(provider.Credentials{"config": config})
		if err != nil {
			assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err))
		}
		for _, system := range systems {
			assert.NotEmpty(t, system.ID)
			address, _ := system.Address()
			assert.False(t, strings.ContainsAny(address, "/@?# "), address)
		}
	})
}

func TestAddress(t *testing.T) {
	for text, want := range map[string]string{
		" FS1.example.test\r\n": "fs1.example.test", "192.0.2.5:8443": "192.0.2.5:8443",
	} {
		address, err := System{ManagementAddress: text}.Address()
		require.NoError(t, err)
		assert.Equal(t, want, address)
	}
	for text, want := range map[string]string{
		"": "missing", "a,b": "several", "2001:db8::1": "IPv6", "[2001:db8::1]:7443": "IPv6",
		"https://fs1": "no scheme", "fs1/rest": "no scheme", "user@fs1": "no scheme", "fs1:0": "no scheme",
	} {
		_, err := System{ManagementAddress: text}.Address()
		assert.ErrorContains(t, err, want, text)
	}
}

func TestLogin(t *testing.T) {
	username, password, err := System{Username: "u\n", Password: "two words\r\n"}.Login()
	require.NoError(t, err)
	assert.Equal(t, []string{"u", "two words"}, []string{username, password})
	_, _, err = System{Username: "u", Password: "two\nlines"}.Login()
	assert.ErrorContains(t, err, "control character")
}

func TestSystemOfVolume(t *testing.T) {
	for handle, want := range map[string]string{
		"SVC:25;6005": "", "SVC:6005": "", "SVC:sys-a:25;6005": "sys-a", "SVC:sys-a:6005": "sys-a", "": "",
	} {
		id, err := SystemOfVolume(handle)
		require.NoError(t, err)
		assert.Equal(t, want, id, handle)
	}
	_, err := SystemOfVolume("DS8K:6005")
	assert.Equal(t, provider.CodeUnsupported, provider.CodeOf(err))
}
