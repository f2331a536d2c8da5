package chart_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const (
	hostUser  = "system:serviceaccount:" + namespace + ":orlop"
	foreign   = "cephconnections.csi.ceph.io"
	arrayHost = "prod_worker-1"

	siteValues = `
providers: [ceph, ibm-block]
settings: {OPERATOR_NAMESPACE: ceph, CSI_RENDER_RBAC: true}
agent: {enabled: true, namespace: ceph}
monitoring: {serviceMonitor: true, alerts: true, dashboard: true}`

	// work is a volume from a third party's plugin, a driver, and a host on an array.
	work = `
{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: lab}, spec: {provider: bundle}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: data},
  spec: {backend: lab, capacity: 1Gi, writers: {namespaces: [default]}}}
---
{apiVersion: csi.ceph.io/v1, kind: Driver, metadata: {name: rbd.csi.ceph.com, namespace: ceph}, spec: {}}
---
{apiVersion: v1, kind: Node, metadata: {name: worker-1}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: worker-1},
  spec: {drivers: [{name: block.csi.ibm.com, nodeID: "worker-1;;;iqn.1993-08.org.debian:01:worker-1"}]}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: san}, provisioner: block.csi.ibm.com,
  parameters: {csi.storage.k8s.io/secret-name: array, csi.storage.k8s.io/secret-namespace: default}}
---
{apiVersion: orlop.dev/v1alpha1, kind: HostPolicy, metadata: {name: san},
  spec: {provider: ibm-block, mode: Eager, prefix: prod, config: %s}}`
)

// site is a cluster whose namespace for Orlop enforces the restricted level.
type site struct {
	*e2e.Env
	t     *testing.T
	array *arraysim.Array
}

func newSite(t *testing.T) site {
	array, err := arraysim.Start(arraysim.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, array.Close()) })
	s := site{e2e.Attach(t, testbed.StartCluster(t, testbed.ClusterOptions{})), t, array}
	s.Namespace(namespace, map[string]string{"pod-security.kubernetes.io/enforce": "restricted"})
	s.Namespace("ceph", nil)
	s.Create(&corev1.Secret{ObjectMeta: e2e.In("default", "array"), StringData: array.Secret()})
	s.Apply(anyCRD("monitoring.coreos.com", "ServiceMonitor") + anyCRD("monitoring.coreos.com", "PrometheusRule") +
		anyCRD("csi.ceph.io", "CephConnection"))
	return s
}

func anyCRD(group, kind string) string {
	return fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]s.%[1]s},
  spec: {group: %[1]s, scope: Namespaced,
  names: {kind: %[2]s, plural: %[3]s}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
`, group, kind, strings.ToLower(kind)+"s")
}

func (s site) helm(command string, values ...string) string {
	s.t.Helper()
	return mustSucceed(s.t, helm(s.t, s.Cluster.Kubeconfig, strings.Fields(command), values...))
}

func (s site) kubectl(args ...string) string {
	s.t.Helper()
	return mustSucceed(s.t, s.Kubectl(args...))
}

func (s site) crd(name string) *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: e2e.Named(name)}
	s.Get(crd)
	return crd
}

func (s site) hostMay(verb, resource string) bool {
	return s.Kubectl("auth", "can-i", verb, resource, "--all-namespaces", "--as", hostUser).Code == 0
}

// persistentObjects lists what no upgrade or uninstalling may remove or replace.
func (s site) persistentObjects() (objects []string) {
	_, defined := s.array.Host(arrayHost)
	assert.True(s.t, defined, "the host on the array")
	const columns = "custom-columns=:.kind,:.metadata.name,:.metadata.uid,:.metadata.deletionTimestamp"
	table := s.kubectl("get", "crds,namespaces,pv,pvc,shares,arrayhosts,csidrivers,drivers", "--all-namespaces",
		"-o", columns) +
		s.kubectl("get", "daemonset/rbd.csi.ceph.com-nodeplugin", "serviceaccount/rbd-nodeplugin-sa",
			"--namespace", "ceph", "-o", columns)
	for row := range strings.Lines(table) {
		objects = append(objects, strings.Join(strings.Fields(row), " "))
	}
	return objects
}

func (s site) assertUninstalled() {
	assert.Empty(s.t, s.kubectl("get",
		"deployments,daemonsets,pdb,serviceaccounts,services,configmaps,"+
			"roles,rolebindings,clusterroles,clusterrolebindings,validatingadmissionpolicies",
		"--all-namespaces", "-o", "name", "--selector", "app.kubernetes.io/name in (orlop,orlop-agent)"))
}

func (s site) waitClaim(tenant string) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(tenant, "data")}
	s.WaitFor(claim, func() bool { return claim.Status.Phase == corev1.ClaimBound })
}

// olderChart is the chart with a CRD that differs from today's.
func olderChart(t *testing.T) string {
	dir := testbed.TempDir(t)
	require.NoError(t, os.CopyFS(dir, os.DirFS(testbed.Path(t, "host", "chart"))))
	file := filepath.Join(dir, "generated", "crds", "core", "shares.orlop.dev.yaml")
	crd, err := os.ReadFile(file)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(file, bytes.Replace(crd, []byte("name: Age"), []byte("name: Former"), 1), 0o600))
	return dir
}

func TestInstallUpgradeUninstall(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	othersCRD := s.crd(foreign)
	// The second plugin is pinned to the first one's sum.
	values := []string{
		imageValues, siteValues, pluginValues(t, "bundle", pluginFile(t, "bundle")),
		pluginValues(t, "assigning", pluginFile(t, "bundle")),
	}

	t.Log("install")
	assert.Regexp(t, `belong to someone else.*\n\n  `+foreign+`\n\n`, s.helm("install orlop "+olderChart(t), values...))
	s.kubectl("wait", "--for=condition=Established", "crds", "--all")
	s.Cluster.StartControllerManager(t)
	s.Eventually(func(st testbed.T) {
		var admitted corev1.PodList
		require.NoError(st, s.Client.List(t.Context(), &admitted, client.InNamespace(namespace)))
		require.Len(st, admitted.Items, 2)
	})
	leader := startPod(t, s.Env)
	leader.waitLeading()
	standby := startPod(t, s.Env)
	s.Apply(fmt.Sprintf(work, s.array.PolicyConfig()))
	s.waitClaim("default")
	s.WaitReason(e2e.Object("csi.ceph.io/v1", "Driver", "ceph", "rbd.csi.ceph.com"), v1alpha1.ReasonProgressing)
	s.WaitExists(&appsv1.DaemonSet{ObjectMeta: e2e.In("ceph", "rbd.csi.ceph.com-nodeplugin")})
	policy := &v1alpha1.HostPolicy{ObjectMeta: e2e.Named("san")}
	s.WaitFor(policy, func() bool { return policy.Status.Defined == 1 })
	assert.Contains(t, leader.metrics(), `orlop_plugin_up{provider="assigning"} 0`)
	assert.Contains(t, leader.Log(), "its checksum is")
	s.checkMonitoring(leader.metrics())

	t.Log("fail over")
	require.NoError(t, leader.Stop())
	standby.waitLeading()
	s.Patch(&v1alpha1.Share{ObjectMeta: e2e.Named("data")}, "spec: {readers: {namespaces: [ceph]}}")
	s.waitClaim("ceph")
	require.NoError(t, standby.Stop())
	before := s.persistentObjects()

	t.Log("upgrade to other providers and controllers, over an outdated CRD")
	require.Contains(t, s.kubectl("get", "shares"), "FORMER")
	require.Equal(t, []bool{true, false}, []bool{
		s.hostMay("patch", "drivers.csi.ceph.io"), s.hostMay("create", "backups.orlop.dev"),
	})
	s.helm("upgrade orlop host/chart", imageValues, values[2], `{providers: [ibm-block], controllers: ["*", backup]}`)
	assert.Equal(t, []bool{false, true}, []bool{
		s.hostMay("patch", "drivers.csi.ceph.io"), s.hostMay("create", "backups.orlop.dev"),
	})
	assert.NotContains(t, fmt.Sprint(s.crd("shares.orlop.dev").Spec.Versions[0].AdditionalPrinterColumns), "Former")
	upgraded := startPod(t, s.Env)
	s.Apply(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: second}, spec: {provider: bundle}}`)
	s.WaitReady(&v1alpha1.Backend{ObjectMeta: e2e.Named("second")})
	assert.Subset(t, s.persistentObjects(), before)
	before = s.persistentObjects() // Backups have brought the namespace for their Jobs.

	t.Log("uninstall under the running host, and install again")
	s.helm("uninstall orlop")
	upgraded.Kill()
	s.assertUninstalled()
	assert.Equal(t, before, s.persistentObjects())
	assert.NotContains(t, s.helm("install orlop host/chart", values...), "shares.orlop.dev",
		"a release knows its CRDs again")
	s.helm("uninstall orlop")
	assert.Equal(t, othersCRD.Generation, s.crd(foreign).Generation)
	assert.Empty(t, s.crd(foreign).Annotations)

	t.Log("the same with kubectl")
	cli := allPrograms(t).For(t)
	cli.Environ = append(cli.Environ, "OPERATOR_NAMESPACE=ceph", "CSI_RENDER_RBAC=true")
	file := testbed.WriteFile(t, t.TempDir(), "orlop.yaml",
		[]byte(cli.MustOrlop("manifests", "--namespace", namespace, "--image", hostImage, "--skip-crds", foreign,
			"--providers", "bundle,ceph,ibm-block", "--plugin-image", "bundle=example.test/bundle:1", "--agent",
			"--agent-namespace", "ceph")))
	s.kubectl("apply", "--server-side", "-f", file)
	s.kubectl("delete", "lease", "orlop", "--namespace", namespace) // Else the killed host's has to expire.
	applied := startPod(t, s.Env)
	s.Patch(&v1alpha1.Share{ObjectMeta: e2e.Named("data")}, "spec: {readers: {namespaces: [ceph, storage]}}")
	s.waitClaim(namespace)
	require.NoError(t, applied.Stop())
	before = s.persistentObjects()
	s.kubectl("delete", "--selector", "app.kubernetes.io/name in (orlop,orlop-agent)", "-f", file)
	s.assertUninstalled()
	assert.Equal(t, before, s.persistentObjects())
}

var queriedMetric = regexp.MustCompile(`([a-z_]+)\{`)

// checkMonitoring requires the scrape to reach the pods, and each metric in the
// alerts and the dashboard to be one that the host serves.
func (s site) checkMonitoring(served string) {
	field := func(object, path string) string {
		return s.kubectl("get", object, "--namespace", namespace, "-o", "jsonpath={"+path+"}")
	}
	selected := func(kind, labels string) []string {
		selector := strings.NewReplacer(`"`, "", "{", "", "}", "", ":", "=").Replace(labels)
		return strings.Fields(s.kubectl("get", kind, "--namespace", namespace, "-o", "name", "--selector", selector))
	}
	assert.Equal(s.t, []string{"service/orlop"},
		selected("services", field("servicemonitor/orlop", ".spec.selector.matchLabels")))
	assert.Len(s.t, selected("pods", field("service/orlop", ".spec.selector")), 2)

	dashboard := field("configmap/orlop-dashboard", `.data.orlop\.json`)
	assert.True(s.t, json.Valid([]byte(dashboard)))
	// These have no series until something is held, or there is a Schedule.
	served += "\norlop_held_removals{\norlop_schedule_due_timestamp_seconds{" +
		"\norlop_schedule_last_success_timestamp_seconds{"
	for _, queries := range []string{dashboard, field("prometheusrule/orlop", "..expr")} {
		matches := queriedMetric.FindAllStringSubmatch(queries, -1)
		assert.NotEmpty(s.t, matches)
		for _, match := range matches {
			assert.True(s.t, regexp.MustCompile(`\n`+match[1]+`[{ ]`).MatchString(served),
				"the host does not serve %s", match[1])
		}
	}
}
