// Package chart_test checks the Helm chart and `orlop manifests`, with the real helm.
package chart_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const (
	namespace   = "storage"
	hostImage   = "example.test/orlop:1"
	imageValues = "image: {repository: example.test/orlop, tag: '1'}"
)

func TestMain(m *testing.M) { e2e.Main(m, e2e.Options{}) }

var (
	// builtIn names every provider of the checkout, so the chart cannot miss one.
	builtIn = e2e.Once(func(t testbed.T) (names []string) {
		folders, err := os.ReadDir(testbed.Path(t, "providers"))
		testbed.Must(t, err)
		for _, folder := range folders {
			names = append(names, folder.Name())
		}
		return names
	})
	// hostPrograms is what Orlop's image holds.
	hostPrograms = e2e.Once(func(t testbed.T) *e2e.CLI { return e2e.BuildCLI(t, builtIn(t)...) })
	// allPrograms has two third parties' plugins as well.
	allPrograms = e2e.Once(func(t testbed.T) *e2e.CLI {
		return e2e.BuildCLI(t, slices.Concat(builtIn(t), []string{
			"tools/e2e/render/orlop-provider-bundle", "tools/cmd/orlop-provider-assigning",
		})...)
	})
)

func pluginFile(t *testing.T, name string) string {
	return filepath.Join(allPrograms(t).Dir, "orlop-provider-"+name)
}

// pluginValues returns what a plugin's author would publish, pinned to the sum of a file.
func pluginValues(t *testing.T, name, pinnedTo string) string {
	return allPrograms(t).For(t).MustOrlop("provider", "values", pluginFile(t, name), "--image",
		"example.test/"+name+":1", "--pin", pinnedTo)
}

// helm runs helm on a cluster, or on none if kubeconfig is empty. Each of values
// is the text of a file.
func helm(t *testing.T, kubeconfig string, args []string, values ...string) e2e.Result {
	t.Helper()
	program, err := testbed.Helm()
	require.NoError(t, err)
	home := testbed.TempDir(t)
	cmd := exec.Command(program, append(args, "--namespace", namespace)...)
	cmd.Dir, cmd.Env = testbed.Path(t), []string{"HOME=" + home, "KUBECONFIG=" + kubeconfig}
	for i, text := range values {
		cmd.Args = append(cmd.Args, "--values",
			testbed.WriteFile(t, home, fmt.Sprintf("values-%d.yaml", i), []byte(text)))
	}
	return e2e.Exec(t, cmd)
}

func mustSucceed(t *testing.T, result e2e.Result) string {
	t.Helper()
	require.Zero(t, result.Code, result.Stderr)
	return result.Stdout
}

func template(t *testing.T, flags []string, values ...string) e2e.Result {
	t.Helper()
	return helm(t, "", append([]string{"template", "orlop", "host/chart"}, flags...),
		append([]string{imageValues}, values...)...)
}

// byName indexes YAML documents by "Kind namespace/name".
func byName(t *testing.T, documents string) map[string]*unstructured.Unstructured {
	objects := map[string]*unstructured.Unstructured{}
	for _, obj := range e2e.Decode(t, documents) {
		key := obj.GetKind() + " " + obj.GetNamespace() + "/" + obj.GetName()
		require.NotContains(t, objects, key)
		objects[key] = obj
	}
	return objects
}
