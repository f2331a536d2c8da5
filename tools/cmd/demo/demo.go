package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

// demo is what the steps share. What a step starts with it as its [testbed.T]
// lives until the demo ends.
type demo struct {
	testbed.T
	env     *e2e.Env
	host    *e2e.Host
	azurite *azurite.Server
	// cluster owns the control plane and the host, so that a step can lose them.
	cluster *testbed.Scope
	// vault is the folder that holds backups.
	vault string
}

func start(t testbed.T) *demo {
	// Azurite comes first, so that a missing Node.js shows before any long build.
	d := &demo{T: t, azurite: azurite.Start(t, azurite.Options{Accounts: []string{account}})}
	d.vault = testbed.TempDir(t)
	d.startCluster()
	d.orlop("providers")
	return d
}

func (d *demo) startCluster() {
	cluster := &testbed.Scope{}
	d.cluster = cluster
	d.Cleanup(func() { require.NoError(d, cluster.Close()) })
	folders, err := os.ReadDir(testbed.Path(d, "providers"))
	require.NoError(d, err)
	opts := e2e.Options{Host: e2e.HostOptions{Controllers: controllers}}
	for _, folder := range folders {
		if folder.IsDir() {
			opts.Providers = append(opts.Providers, folder.Name())
		}
	}
	d.env = e2e.Start(testbed.Outliving(d.T, cluster), opts)
	d.host = d.env.SharedHost()
}

// say prints text under the step's title.
func (*demo) say(format string, args ...any) {
	for line := range strings.Lines(fmt.Sprintf(format, args...)) {
		fmt.Println("   " + strings.TrimRight(line, "\n"))
	}
}

// apply applies a file of examples/manifests, and returns its live objects.
// Replacements are pairs of the file's text and what stands for it in the demo.
func (d *demo) apply(file string, replacements ...string) []*unstructured.Unstructured {
	return d.env.Apply(d.manifest(file, replacements...))
}

// manifest is [demo.apply] for a caller that applies the text itself.
func (d *demo) manifest(file string, replacements ...string) string {
	name := filepath.Join("examples", "manifests", file)
	content, err := os.ReadFile(testbed.Path(d, name))
	require.NoError(d, err)
	for pair := range slices.Chunk(replacements, 2) {
		require.Contains(d, string(content), pair[0], name)
	}
	d.say("$ kubectl apply -f %s", name)
	return strings.NewReplacer(replacements...).Replace(string(content))
}

// orlop shows a command that must succeed, with its output, and returns the output.
func (d *demo) orlop(args ...string) string { return d.show("orlop", args, d.env.Orlop(args...)) }

// kubectl shows a command that must succeed, with its output.
func (d *demo) kubectl(args ...string) { d.show("kubectl", args, d.env.Kubectl(args...)) }

func (d *demo) show(program string, args []string, result e2e.Result) string {
	d.say("$ %s %s\n%s", program, strings.Join(args, " "), result.Stdout)
	require.Zero(d, result.Code, result.Stderr)
	return result.Stdout
}

// printUsage tells how to use the cluster.
func (d *demo) printUsage() {
	kubectl, err := testbed.Program("kubectl")
	testbed.Must(d, err)
	fmt.Printf(`
Everything stays up until Ctrl-C. In another shell:

   export KUBECONFIG=%q
   export PATH="%s:%s:$PATH"
   orlop status
   kubectl get pvc --all-namespaces
   tail -f %q

Metrics are at %s/metrics, and Azurite is at %s.
`, d.env.Cluster.Kubeconfig, testbed.Path(d, "bin"), filepath.Dir(kubectl), d.host.LogPath, d.host.MetricsURL,
		d.azurite.Endpoint(account))
}
