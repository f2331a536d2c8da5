package chart_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const ciUser = "system:serviceaccount:default:ci"

// pipeline is a cluster without a host, and a service account with nothing but the role for CI.
type pipeline struct {
	*e2e.Env
	t          *testing.T
	kubeconfig string
}

func (p pipeline) run(args ...string) e2e.Result {
	return p.Orlop(append(args, "--kubeconfig", p.kubeconfig)...)
}

// requireSame requires that the role gives the same answer as an administrator's rights.
func (p pipeline) requireSame(code int, args ...string) string {
	p.t.Helper()
	asAdmin := p.Orlop(args...)
	require.Equal(p.t, code, asAdmin.Code, asAdmin.Stderr)
	require.Equal(p.t, asAdmin, p.run(args...), "orlop %s", args)
	return asAdmin.Stdout
}

func TestAPipelineWithTheRoleForCI(t *testing.T) {
	t.Parallel()
	env := e2e.Start(t, e2e.Options{
		Providers: builtIn(t), NoControllerManager: true, Host: e2e.HostOptions{InstallArgs: []string{"--ci-role"}},
	})
	env.Apply(`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: default, name: ci}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: ci},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: orlop-ci},
  subjects: [{kind: ServiceAccount, namespace: default, name: ci}]}`)
	env.Eventually(func(t testbed.T) { require.True(t, env.Can(ciUser, "list", "orlop.dev", "shares", "")) })
	kubeconfig := env.KubeconfigAs("default", "ci", nil)

	t.Run("checks status", func(t *testing.T) { pipeline{env.For(t), t, kubeconfig}.checkStatus() })
	t.Run("plans", func(t *testing.T) { pipeline{env.For(t), t, kubeconfig}.plan() })
	t.Run("can neither write nor read Secrets", func(t *testing.T) {
		role := e2e.Object("rbac.authorization.k8s.io/v1", "ClusterRole", "", "orlop-ci")
		env.For(t).Get(role)
		assert.NotRegexp(t, `create|update|patch|delete|verbs:\[\*`, fmt.Sprint(role.Object["rules"]))
		for _, verb := range []string{"get", "list", "watch"} {
			assert.False(t, env.For(t).Can(ciUser, verb, "", "secrets", e2e.DefaultNamespace), verb)
		}
	})
}

func (p pipeline) plan() {
	site, examples := p.t.TempDir(), map[string]string{}
	for _, name := range []string{"azure-blob", "backup", "ceph", "ibm-block", "aws-identity"} {
		content, err := os.ReadFile(testbed.Path(p.t, "examples", "manifests", name+".yaml"))
		require.NoError(p.t, err)
		if examples[name] = string(content); name != "aws-identity" {
			testbed.WriteFile(p.t, site, name+".yaml", content)
		}
	}
	planned := p.requireSame(1, "plan", "--prune", "-f", site)
	assert.Contains(p.t, planned, "PersistentVolumeClaim economics/census")
	assert.Contains(p.t, planned, "DaemonSet orlop-system/rbd.csi.ceph.com-nodeplugin")

	p.t.Log("a file is pruned from a site that has been applied")
	require.Zero(p.t, p.Kubectl("apply", "--server-side", "-f", site).Code)
	require.NoError(p.t, os.Remove(site+"/backup.yaml"))
	assert.Contains(p.t, p.requireSame(1, "plan", "--prune", "-f", site, "--brief"), "delete Schedule nightly")
	p.requireSame(1, "plan")
	assert.Contains(p.t, p.requireSame(0, "why", "economics"), "census")
	p.requireSame(0, "access")
	p.requireSame(0, "approve", "--list")

	p.t.Log("a source that reads a Secret needs the Role in the docs")
	webhook := testbed.WriteFile(p.t, p.t.TempDir(), "webhook.yaml", []byte(examples["aws-identity"]))
	refused := p.run("plan", "-f", webhook)
	require.Equal(p.t, 2, refused.Code)
	require.Contains(p.t, refused.Stderr, "forbidden")
	page, err := os.ReadFile(testbed.Path(p.t, "docs", "gitops.md"))
	require.NoError(p.t, err)
	blocks := strings.Split(string(page), "```")
	role := blocks[slices.IndexFunc(blocks, func(b string) bool { return strings.Contains(b, "resources: [secrets]") })]
	p.Apply(strings.ReplaceAll(strings.TrimPrefix(role, "yaml"), "kind: Group, name: ci", "kind: User, name: "+ciUser))
	p.Eventually(func(t testbed.T) { require.NotContains(t, p.run("plan", "-f", webhook).Stderr, "forbidden") })
	allowed := p.run("plan", "--brief", "-f", webhook)
	require.Equal(p.t, 1, allowed.Code, allowed.Stderr)
	assert.Contains(p.t, allowed.Stdout, "create Deployment orlop-system/pod-identity-webhook")
	assert.Contains(p.t, allowed.Stdout+allowed.Stderr, "Secrets may not be listed")
}

func (p pipeline) checkStatus() {
	// failing returns the kind, name and reason of each row.
	failing := func(code int) (rows []string) {
		for _, line := range strings.Split(p.requireSame(code, "status", "--check"), "\n")[1:] {
			if cells := strings.Fields(line); len(cells) > 0 {
				rows = append(rows, cells[0]+" "+cells[2]+" "+cells[4])
			}
		}
		return rows
	}
	var made []client.Object
	report := func(kind, name, spec, phase, reason string) {
		object := p.Apply(fmt.Sprintf("{apiVersion: orlop.dev/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}",
			kind, name, spec))[0]
		ready := map[bool]string{true: "True", false: "False"}[reason == "Ready"]
		status := map[string]any{"conditions": []any{map[string]any{
			"type": "Ready", "status": ready, "reason": reason, "message": "as reported",
			"observedGeneration": object.GetGeneration(), "lastTransitionTime": "2020-01-01T00:00:00Z",
		}}}
		if object.Object["status"] = status; phase != "" {
			status["phase"] = phase
		}
		require.NoError(p.t, p.Client.Status().Update(p.t.Context(), object))
		made = append(made, object)
	}
	lease := func(holder string, renewed time.Time) {
		made = append(made, p.Apply(fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease,
  metadata: {namespace: orlop-system, name: orlop},
    spec: {holderIdentity: %q, leaseDurationSeconds: 3600, renewTime: %q}}`,
			holder, renewed.UTC().Format(metav1.RFC3339Micro)))[0])
	}
	defer func() { p.Delete(made...) }()

	const backup, schedule = "backend: vault", `schedule: "0 4 * * *", template: {backend: vault}`
	report("Backend", "vault", "provider: bucket", "", "Ready")
	report("Backup", "old", backup, "Failed", "Failed")
	report("Backup", "running", backup, "InProgress", "Progressing")
	report("Restore", "old", "backupName: old", "PartiallyFailed", "PartiallyFailed")
	report("Schedule", "paused", schedule, "", "Paused")
	assert.Empty(p.t, failing(0), "a host without leader election has no Lease")
	lease("a", time.Now())
	assert.Empty(p.t, failing(0))

	lease("", time.Now())
	assert.Equal(p.t, []string{"Lease orlop LeaseExpired"}, failing(1))
	lease("a", time.Now().Add(-2*time.Hour))
	report("Backup", "stuck", backup, "Pending", "BackendMissing")
	report("Schedule", "failing", schedule, "", "PartiallyFailed")
	p.Patch(made[0], "spec: {readOnly: true}")
	assert.Equal(p.t, []string{
		"Lease orlop LeaseExpired", "Backend vault -", "Schedule failing PartiallyFailed",
		"Backup stuck BackendMissing",
	}, failing(1))
	assert.Zero(p.t, p.run("status").Code, "only --check fails")
}
