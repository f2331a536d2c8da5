package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNames(t *testing.T) {
	long := strings.Repeat("x", 63)
	for _, test := range []struct{ got, want string }{
		{Name("", false), "orlop"},
		{Name("", true), "orlop-observer"},
		{Name("blue", false), "orlop-blue"},
		{Name("blue", true), "orlop-blue-observer"},
		{MoverNamespace("storage"), "storage-movers"},
		{MoverNamespace(long), long[:56] + "-movers"},
	} {
		assert.Equal(t, test.want, test.got)
	}
}

func TestTheHostsArguments(t *testing.T) {
	for want, host := range map[string]Host{
		"":                                    {MoverNamespace: "home-movers"},
		"--mover-namespace=jobs":              {MoverNamespace: "jobs"},
		"--providers=a,b --controllers=*,-c":  {Providers: []string{"a", "b"}, Controllers: []string{"*", "-c"}},
		"--instance=blue --observe --extra=1": {Instance: "blue", Observe: true, Args: []string{"--extra=1"}},

		"--plugin-dir=/plugins --plugin-pins=/plugins/SHA256SUMS": {Plugins: map[string]Plugin{"acme": {}}},
	} {
		host.Namespace = "home"
		assert.Equal(t, strings.Fields("run --leader-elect --namespace=home "+want), host.args())
	}
}

func TestStagingPinsEveryPluginAndMayBeRepeated(t *testing.T) {
	image, staged := t.TempDir(), t.TempDir()
	for _, name := range []string{"orlop", "orlop-provider-own", "acme"} {
		require.NoError(t, os.WriteFile(filepath.Join(image, name), []byte(name), 0o755))
	}
	orlop := filepath.Join(image, "orlop")

	for range 2 {
		require.NoError(t, StageHost(staged, orlop, []string{"own"}))
		require.NoError(t, StagePlugin(staged, "acme", filepath.Join(image, "acme"), []string{"sum1", "sum2"}))
	}

	ownSum := fmt.Sprintf("%x", sha256.Sum256([]byte("orlop-provider-own")))
	for name, want := range map[string]string{
		"orlop":               "orlop",
		"orlop-provider-own":  "orlop-provider-own",
		"orlop-provider-acme": "acme",
		pinFile:               ownSum + "  orlop-provider-own\nsum1  orlop-provider-acme\nsum2  orlop-provider-acme\n",
	} {
		content, err := os.ReadFile(filepath.Join(staged, name))
		require.NoError(t, err)
		assert.Equal(t, want, string(content), name)
	}
	assert.ErrorContains(t, StageHost(staged, orlop, []string{"absent"}), "this image has no provider absent")
}
