// Package observe_test runs a host that only observes, first alone and then beside a real one.
package observe_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const (
	controllers = "backend,share,render,host-definition,backup,restore,snapshot,volume-backup,schedule"
	home        = e2e.DefaultNamespace
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Options{
		Providers: []string{"tools/e2e/render/orlop-provider-bundle", "ibm-block", "bucket"},
	})
}

const site = `
{apiVersion: test.orlop.dev/v1, kind: Bundle, metadata: {namespace: orlop-system, name: app}, spec: {
  certificate: {secretName: tls, dnsNames: [app.test]},
  objects: [{object: {apiVersion: v1, kind: ConfigMap, metadata: {name: new}, data: {ca: $CA}}},
    {Adopt: true, object: {apiVersion: v1, kind: ConfigMap, metadata: {name: old}, data: {by: orlop}}}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: orlop-system, name: old}, data: {by: hand}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: flash}, provisioner: block.csi.ibm.com,
  parameters: {
  csi.storage.k8s.io/secret-name: array, csi.storage.k8s.io/secret-namespace: default}}
---
{apiVersion: orlop.dev/v1alpha1, kind: HostPolicy, metadata: {name: all},
  spec: {provider: ibm-block, prefix: k8s, mode: Eager, config: %s}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: store},
  spec: {provider: bucket, config: {url: "file://%s"}}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: typo}, spec: {provider: buckit}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: memory}, spec: {provider: bundle}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: data},
  spec: {backend: memory, capacity: 1Gi, volumeName: "data-{tenant}", writers: {namespaces: [lab]}}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Backup, metadata: {name: first},
  spec: {backend: store, includeNamespaces: [default]}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Restore, metadata: {name: copy},
  spec: {backupName: first, namespaceMapping: {default: copy}}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Schedule, metadata: {name: yearly},
  spec: {schedule: "0 0 1 1 *", template: {backend: store, includeNamespaces: [default]}}}`

const node = `
{apiVersion: v1, kind: Node, metadata: {name: %[1]s}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: %[1]s},
  spec: {drivers: [{name: block.csi.ibm.com, nodeID: "%[1]s;;;iqn.2004-10.test.example:%[1]s"}]}}`

var changeLine = regexp.MustCompile(`msg="would change" action=(\S+) kind=(\S+) namespace=\S+ name=(\S+)`)

// logged returns the changes in a host's log, but for the time in a scheduled Backup's name.
func logged(host *e2e.Host) (changes []string) {
	for _, match := range changeLine.FindAllStringSubmatch(host.Logs(), -1) {
		changes = append(changes, match[1]+" "+match[2]+" "+
			regexp.MustCompile(`-\d{14}$`).ReplaceAllString(match[3], ""))
	}
	return changes
}

func TestAnObserverSaysWhatARealHostThenDoesAndWritesNothing(t *testing.T) {
	env, store := e2e.Shared(t), t.TempDir()
	array := arraysim.New(t, arraysim.Options{Limits: arraysim.Fast()})
	require.NoError(t, array.AddHost(arraysim.Host{Name: "by-hand", IQNs: []string{"iqn.2004-10.test.example:n2"}}))
	hostsBefore := array.Hosts()
	env.Namespace("lab", nil)
	env.Create(&corev1.Secret{ObjectMeta: e2e.In("default", "array"), StringData: array.SecretWithPort()})
	env.Apply("---" + fmt.Sprintf(site, array.PolicyConfig(), store))
	for _, name := range []string{"n1", "n2", "n3"} {
		env.Apply("---" + fmt.Sprintf(node, name))
	}
	overdue := fmt.Sprintf(`{"status": {"lastScheduleTime": %q}}`, time.Now().AddDate(-1, -1, 0).Format(time.RFC3339))
	require.Zero(t,
		env.Kubectl("patch", "schedule", "yearly", "--subresource", "status", "--type", "merge", "-p", overdue).Code)

	mark := env.Mark()
	options := e2e.HostOptions{Controllers: controllers, Args: []string{"--leader-elect"}, Observe: true}
	observer := env.StartHost(options)
	waitPending := func(count int) {
		t.Helper()
		env.Eventually(func(t testbed.T) {
			require.Equal(t, float64(count), observer.Metrics().Sum("orlop_pending_changes"), logged(observer))
		})
	}
	want := []string{
		"create Secret tls", "create ConfigMap new", "adopt ConfigMap old",
		"create Host fs1/k8s_n1", "adopt Host fs1/by-hand", "create Host fs1/k8s_n3",
		"create Volume data", "create PersistentVolume data-lab", "create PersistentVolumeClaim data",
		"run Backup first", "run Restore copy", "create Backup yearly",
	}
	waitPending(len(want))
	observer.WaitIdle()
	assert.ElementsMatch(t, want, logged(observer))
	assert.Contains(t, observer.Logs(), `msg="would report" object="Backend typo" reason=UnknownProvider`)
	assert.NotContains(t, observer.Logs(), "retrying")

	env.Delete(&corev1.Node{ObjectMeta: e2e.Named("n3")})
	waitPending(len(want) - 1)
	assert.Empty(t, observer.Writes(mark))
	assert.Equal(t, hostsBefore, array.Hosts())
	assert.False(t, slices.ContainsFunc(array.Calls(), func(call arraysim.Call) bool { return call.IsWrite() }))
	files, err := os.ReadDir(store)
	require.NoError(t, err)
	assert.Empty(t, files)

	options.Observe = false
	acting := env.StartHost(options)
	env.WaitReady(e2e.Object("test.orlop.dev/v1", "Bundle", home, "app"))
	env.WaitReady(&v1alpha1.Restore{ObjectMeta: e2e.Named("copy")})
	waitPending(0)
	for _, lease := range []string{"orlop", "orlop-observer"} {
		env.Get(&coordinationv1.Lease{ObjectMeta: e2e.In(home, lease)})
	}

	acting.Stop()
	env.Delete(&corev1.Node{ObjectMeta: e2e.Named("n1")})
	env.Patch(e2e.Object("test.orlop.dev/v1", "Bundle", home, "app"), "spec: {objects: []}")
	env.Eventually(func(t testbed.T) {
		require.Subset(t, logged(observer), []string{
			"delete Host fs1/k8s_n1", "delete ConfigMap new", "delete ConfigMap old",
		})
	})
	observer.WaitIdle()
	assert.Len(t, array.Hosts(), 2)
	assert.Empty(t, observer.Writes(mark))
	assert.Zero(t, observer.Metrics().Sum("orlop_api_writes_total"))
}

func TestAnObserversRightsAreToReadAndToHoldItsLease(t *testing.T) {
	printed := e2e.Shared(t).MustOrlop("manifests", "--observe", "--controllers", controllers)
	rules := 0
	for _, object := range e2e.Decode(t, printed) {
		var role rbacv1.ClusterRole
		assert.NotContains(t, object.GetKind(), "Admission")
		if kind := object.GetKind(); kind != "Role" && kind != "ClusterRole" {
			continue
		}
		require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role))
		assert.Regexp(t, "^orlop-observer", role.Name)
		for _, rule := range role.Rules {
			if rules++; rule.Resources[0] != "leases" {
				assert.Subset(t, []string{"get", "list", "watch"}, rule.Verbs, rule)
				assert.NotRegexp(t, "[*/]", rule.Resources[0])
			} else if !slices.Equal(rule.Verbs, []string{"create"}) {
				assert.Equal(t, []string{"orlop-observer"}, rule.ResourceNames)
			}
		}
	}
	assert.Greater(t, rules, 10)
}
