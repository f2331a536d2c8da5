package rewrite

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/kube/kubetest"
)

func assertFields(t *testing.T, want string, got Fields) {
	t.Helper()
	data, err := got.Encode()
	require.NoError(t, err)
	assert.JSONEq(t, kubetest.Object(t, want).JSON, string(data))
}

func TestApply(t *testing.T) {
	copying := Rules{
		Namespaces: map[string]string{"a": "z"}, Prefix: "p-",
		Restored: func(key kube.Key) bool { return key.Name != "outside" },
	}
	const service = `{apiVersion: v1, kind: Service, metadata: {name: s, namespace: a,
    managedFields: [{fieldsV1: {"f:spec": {"f:ports": {'k:{"port":2,"protocol":"TCP"}': {"f:nodePort": {}}}}}}]},
  spec: {clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1], healthCheckNodePort: 30009,
    ports: [{port: 1, protocol: TCP, nodePort: 30001}, {port: 2, protocol: TCP, nodePort: 30002}]}}`
	const lookalikes = `{apiVersion: v1, kind: Pod, metadata: {name: w}, spec: {serviceAccountName: agent, volumes: [
  {name: agent-token-cache, emptyDir: {}}, {name: agent-token-tmp22, emptyDir: {}},
  {name: agent-token-x7k2p, secret: {secretName: agent-token-x7k2p}}],
  containers: [{volumeMounts: [{name: agent-token-cache}, {name: agent-token-tmp22},
  {name: agent-token-x7k2p, mountPath: /mine}]}]}}`
	for name, c := range map[string]struct {
		rules       Rules
		saved, want string
	}{
		"any kind keeps its finalizers and loses its past": {Rules{},
			`{apiVersion: x.test/v1, kind: T, status: {a: 1},
    metadata: {name: t, uid: u, resourceVersion: "1", generation: 2, generateName: t-, selfLink: /,
  creationTimestamp: then, deletionGracePeriodSeconds: 0, ownerReferences: [{uid: o}], finalizers: [x.test/f],
  annotations: {orlop.dev/restore-uid: r},
  labels: {orlop.dev/restore: r}}}`,
			`{apiVersion: x.test/v1, kind: T, metadata: {name: t, finalizers: [x.test/f]}}`},
		"a Service keeps only the port that a user chose": {Rules{}, service,
			`{apiVersion: v1, kind: Service, metadata: {name: s, namespace: a},
    spec: {ports: [{port: 1, protocol: TCP}, {port: 2, protocol: TCP, nodePort: 30002}]}}`},
		"or all, when asked": {Rules{KeepNodePorts: true, KeepClusterIPs: true}, service,
			`{apiVersion: v1, kind: Service, metadata: {name: s, namespace: a},
    spec: {clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1], healthCheckNodePort: 30009,
  ports: [{port: 1, protocol: TCP, nodePort: 30001}, {port: 2, protocol: TCP, nodePort: 30002}]}}`},
		"or that kubectl applied": {Rules{},
			`{apiVersion: v1, kind: Service, metadata: {name: s,
    annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"ports":[{"nodePort":30001}]}}'}},
  spec: {ports: [{nodePort: 30001}, {nodePort: 30002}]}}`,
			`{apiVersion: v1, kind: Service, metadata: {name: s,
    annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"ports":[{"nodePort":30001}]}}'}},
  spec: {ports: [{nodePort: 30001}, {}]}}`},
		"a pod, whose references follow only what is restored": {copying,
			`{apiVersion: v1, kind: Pod, metadata: {name: w, namespace: a},
    spec: {nodeName: node, priority: 1, ephemeralContainers: [{}], serviceAccountName: default,
  volumes: [{name: default-token-x7k2p, secret: {secretName: default-token-x7k2p}},
  {name: v, secret: {secretName: s}}, {name: o, configMap: {name: outside}}],
  containers: [{volumeMounts: [{name: default-token-x7k2p, mountPath: /var/run/secrets/kubernetes.io/serviceaccount},
  {name: v}]}]}}`,
			`{apiVersion: v1, kind: Pod, metadata: {name: p-w, namespace: z}, spec: {serviceAccountName: default,
  volumes: [{name: v, secret: {secretName: p-s}}, {name: o, configMap: {name: outside}}],
    containers: [{volumeMounts: [{name: v}]}]}}`},
		"volumes that only look like a token's": {Rules{}, lookalikes, lookalikes},
		"a mapped class gets no prefix": {Rules{Prefix: "p-", Classes: map[string]string{"old": "new"},
			Restored: copying.Restored},
			`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: s, namespace: a},
  spec: {volumeClaimTemplates: [{spec: {storageClassName: old}}]}}`,
			`{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: p-s, namespace: a},
  spec: {volumeClaimTemplates: [{spec: {storageClassName: new}}]}}`},
		"a Share moves to its new Backend, and leaves its source": {Rules{Backends: map[string]string{"old": "new"}},
			`{apiVersion: orlop.dev/v1alpha1, kind: Share, spec: {backend: old},
  metadata: {name: s, labels: {orlop.dev/managed-by: orlop, orlop.dev/instance: i},
  annotations: {orlop.dev/owned-by: x}}}`,
			`{apiVersion: orlop.dev/v1alpha1, kind: Share, spec: {backend: new},
  metadata: {name: s, labels: {orlop.dev/instance: i}}}`},
		"a renamed Job": {copying,
			`{apiVersion: batch/v1, kind: Job,
    metadata: {name: j, namespace: a, labels: {controller-uid: u, job-name: j, own: x}},
  spec: {selector: {matchLabels: {batch.kubernetes.io/controller-uid: u}},
    template: {metadata: {labels: {batch.kubernetes.io/job-name: j, own: x}}}}}`,
			`{apiVersion: batch/v1, kind: Job, metadata: {name: p-j, namespace: z, labels: {own: x}},
    spec: {selector: {matchLabels: {}}, template: {metadata: {labels: {own: x}}}}}`},
		"a ServiceAccount": {Rules{},
			`{apiVersion: v1, kind: ServiceAccount, metadata: {name: s},
  secrets: [{name: s-token-x7k2p}, {name: s-token-mine}]}`,
			`{apiVersion: v1, kind: ServiceAccount, metadata: {name: s}, secrets: [{name: s-token-mine}]}`},
		"a binding": {copying,
			`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b},
    roleRef: {kind: ClusterRole, name: r},
  subjects: [{kind: ServiceAccount, name: s, namespace: a}, {kind: ServiceAccount, name: outside, namespace: c},
    {kind: User, name: s}]}`,
			`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: p-b},
    roleRef: {kind: ClusterRole, name: p-r},
  subjects: [{kind: ServiceAccount, name: p-s, namespace: z}, {kind: ServiceAccount, name: outside, namespace: c},
    {kind: User, name: s}]}`},
		"a PV": {copying,
			`{apiVersion: v1, kind: PersistentVolume, metadata: {name: v},
    spec: {storageClassName: c, claimRef: {namespace: a, name: d, uid: u, resourceVersion: "1"}}}`,
			`{apiVersion: v1, kind: PersistentVolume, metadata: {name: p-v},
    spec: {storageClassName: p-c, claimRef: {namespace: z, name: p-d}}}`},
		"a copied class is no default": {copying,
			`{apiVersion: storage.k8s.io/v1, kind: StorageClass,
    metadata: {name: c, annotations: {storageclass.kubernetes.io/is-default-class: "true", a: b}}}`,
			`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: p-c, annotations: {a: b}}}`},
		"a CRD keeps its name": {copying,
			`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ts.x.test}}`,
			`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: ts.x.test}}`},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := c.rules.Apply(kubetest.Object(t, c.saved))
			require.NoError(t, err)
			assertFields(t, c.want, got)
		})
	}
}

func TestClaimFromASnapshotIsLargeEnough(t *testing.T) {
	got, err := Rules{}.Apply(kubetest.Object(t, `{apiVersion: v1, kind: PersistentVolumeClaim,
  metadata: {name: c, annotations: {pv.kubernetes.io/bind-completed: "yes", volume.kubernetes.io/selected-node: node,
    a: b}},
  spec: {volumeName: v, dataSourceRef: {name: old}, resources: {requests: {storage: 1Gi}}}}`))
	require.NoError(t, err)
	ProvisionNewVolume(got)
	StartFrom(got, "s", v1alpha1.Snapshot{RestoreSize: 2 << 30})
	assertFields(t, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c, annotations: {a: b}},
  spec: {dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: s},
    resources: {requests: {storage: 2Gi}}}}`, got)
}

func TestOrder(t *testing.T) {
	want := []string{kube.CRDs, kube.Namespaces, kube.Volumes, kube.Claims, kube.ServiceAccounts, kube.Secrets,
		kube.Pods, kube.Services,
		kube.Deployments, "tills.example.test", "validatingwebhookconfigurations.admissionregistration.k8s.io"}
	got := slices.Sorted(slices.Values(want))
	slices.SortFunc(got, func(a, b string) int { return Compare(&kube.Resource{ID: a}, &kube.Resource{ID: b}) })
	assert.Equal(t, want, got)
}
