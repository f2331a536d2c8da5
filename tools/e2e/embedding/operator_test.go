package embedding_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

const operatorUser = "system:serviceaccount:workspaces-system:workspace-operator"

// operator is examples/operator, under the rights that it prints.
type operator struct {
	*testbed.Process
	t                   *testing.T
	env                 *e2e.Env
	program, kubeconfig string
	metrics, health     string
}

func installOperator(t *testing.T, env *e2e.Env) *operator {
	dir := e2e.Build(t, "examples/operator", "providers/azure-blob/cmd/orlop-provider-azure-blob")
	o := &operator{
		t: t, env: env, program: filepath.Join(dir, "operator"), metrics: testbed.FreePort(t).Addr(),
		health: testbed.FreePort(t).Addr(),
	}
	manifests := e2e.Exec(t, o.command("--manifests"))
	require.Zero(t, manifests.Code, manifests.Stderr)
	env.Apply(manifests.Stdout)
	o.kubeconfig = env.KubeconfigAs("workspaces-system", "workspace-operator", nil)
	return o
}

func (o *operator) command(args ...string) *exec.Cmd {
	cmd := exec.Command(o.program, args...)
	cmd.Env = slices.Concat(o.env.Environ, []string{"KUBECONFIG=" + o.kubeconfig})
	return cmd
}

func (o *operator) start(args ...string) {
	cmd := o.command(append(args, "--metrics-bind-address", o.metrics, "--health-probe-bind-address", o.health)...)
	o.Process = testbed.StartProcess(o.t, cmd, filepath.Join(testbed.TempDir(o.t), "operator.log"))
	testbed.Must(o.t, o.Await(testbed.Answers(testbed.PlainClient, "http://"+o.health+"/readyz")))
}

func TestTheExampleOperator(t *testing.T) {
	t.Parallel()
	env := e2e.Shared(t)
	host, storage, export := env.SharedHost(), azurite.Start(t, azurite.Options{}), testbed.TempDir(t)
	require.NoError(t, os.Mkdir(filepath.Join(export, ".orlop"), 0o700))
	o := installOperator(t, env)
	start := env.Mark()
	o.start("--leader-elect")
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(o.Tail(40))
		}
	})

	env.Apply(strings.NewReplacer(
		"/mnt/filer", export,
		"http://127.0.0.1:10000/acct1", storage.Endpoint("acct1"),
		"REPLACE-WITH-THE-ACCOUNT-KEY", storage.Key("acct1"),
	).Replace(read(t, "examples/operator/example.yaml")))
	workspace := e2e.Object("example.orlop.dev/v1alpha1", "Workspace", "", "genomics")
	directory := filepath.Join(export, "workspaces+genomics.home")

	t.Run("a capacity that would hang the operator is refused", func(t *testing.T) {
		assert.ErrorContains(t,
			env.For(t).TryApply(`{apiVersion: example.orlop.dev/v1alpha1, kind: Workspace, metadata: {name: tiny},
  spec: {volumes: [{name: a, backend: filer, capacity: "1e-999999999"}]}}`), "spec.volumes[0].capacity")
	})

	t.Run("a linked provider and a plugin serve a Workspace", func(t *testing.T) {
		env := env.For(t)
		env.WaitReady(workspace)

		_, home := waitBound(env, "genomics", "home")
		assert.Equal(t, "nfs.csi.k8s.io", home.Spec.CSI.Driver)
		assert.Equal(t, "workspaces", home.Labels[v1alpha1.LabelManagedBy])
		assert.DirExists(t, directory)
		_, data := waitBound(env, "genomics", "data")
		assert.Equal(t, []string{data.Spec.CSI.VolumeAttributes["containerName"]}, storage.Containers(t, "acct1"))

		metrics, err := testbed.Get(testbed.PlainClient, "http://"+o.metrics+"/metrics")
		require.NoError(t, err)
		assert.Contains(t, string(metrics), `orlop_plugin_up{provider="azure-blob"} 1`)
		assert.Contains(t, string(metrics), `orlop_reconciles_total{controller="share",orlop_instance="workspaces"`)
		assert.NotContains(t, o.Log(), storage.Key("acct1"))
	})

	t.Run("a fault of Orlop's shows on the Workspace", func(t *testing.T) {
		env := env.For(t)
		env.Apply(`
{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: unlabelled}, spec: {provider: assigning}}
---
apiVersion: example.orlop.dev/v1alpha1
kind: Workspace
metadata: {name: astray}
spec: {volumes: [{name: home, backend: unlabelled, capacity: 1Gi}]}`)

		ready := env.WaitReason(e2e.Object(workspace.GetAPIVersion(), "Workspace", "", "astray"),
			v1alpha1.ReasonBackendMissing)
		assert.Contains(t, ready.Message, "orlop.dev/instance=workspaces")
	})

	t.Run("someone else's namespace is not taken", func(t *testing.T) {
		env := env.For(t)
		namespace := env.Namespace("occupied", nil)
		squatter := env.Apply(
			`{apiVersion: example.orlop.dev/v1alpha1, kind: Workspace, metadata: {name: occupied}, spec: {}}`)[0]

		env.WaitReason(squatter, v1alpha1.ReasonConflict)
		env.Get(namespace)
		assert.Empty(t, namespace.OwnerReferences)
	})

	t.Run("a volume that is dropped loses its claim, and keeps its data", func(t *testing.T) {
		env := env.For(t)
		env.Patch(workspace, `spec: {volumes: [{name: home, backend: filer, capacity: 100Gi}]}`)

		env.WaitGone(&v1alpha1.Share{ObjectMeta: e2e.Named("genomics.data")})
		env.WaitGone(&corev1.PersistentVolumeClaim{ObjectMeta: e2e.In("genomics", "data")})
		env.WaitReady(workspace)
		assert.Len(t, storage.Containers(t, "acct1"), 1)
	})

	t.Run("deleting the Workspace keeps the data", func(t *testing.T) {
		env := env.For(t)
		_, home := waitBound(env, "genomics", "home")
		env.Delete(workspace)

		env.WaitGone(home)
		env.WaitGone(&corev1.Namespace{ObjectMeta: e2e.Named("genomics")})
		assert.DirExists(t, directory)
	})

	t.Run("its rights sufficed, and the host kept out", func(t *testing.T) {
		var byOperator int
		for _, request := range env.Cluster.Audit(t, start) {
			switch request.User {
			case operatorUser:
				byOperator++
				// A namespace that is terminating refuses an Event, whatever the rights.
				if request.Resource != "events" ||
					!env.Can(operatorUser, request.Verb, "", "events", request.Namespace) {
					assert.NotEqual(t, 403, request.Code, request)
				}
			case host.User():
				theirs := request.Namespace == "genomics" || strings.Contains(request.Name, "genomics") ||
					request.Name == "filer" || request.Name == "lake"
				assert.False(t, theirs && request.IsWrite(), request)
			}
		}
		assert.Positive(t, byOperator)
	})

	require.NoError(t, o.Stop())
}
