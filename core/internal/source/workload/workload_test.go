package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func parse(t *testing.T, kind, body string) *unstructured.Unstructured {
	t.Helper()
	var object unstructured.Unstructured
	require.NoError(t,
		yaml.Unmarshal([]byte("apiVersion: apps/v1\nkind: "+kind+"\nmetadata: {generation: 2}\n"+body), &object))
	return &object
}

func TestMirrors(t *testing.T) {
	mirrors := NewMirrors(map[string]string{
		"quay.io/": "m.test/quay/", "quay.io/tools/saw": "m.test/saw", "docker.io": "m.test:5000/hub",
		"in.test": "in.test/copy",
	})
	for image, want := range map[string]string{
		"quay.io/a/b:v1":              "m.test/quay/a/b:v1",
		"quay.io/tools/saw:v1":        "m.test/saw:v1",
		"quay.io/tools/saw@sha256:0":  "m.test/saw@sha256:0",
		"quay.io/tools/sawmill":       "m.test/quay/tools/sawmill",
		"quay.io.example.test/a":      "quay.io.example.test/a",
		"quay.io:8443/a":              "quay.io:8443/a",
		"busybox:1":                   "m.test:5000/hub/library/busybox:1",
		"someone/thing":               "m.test:5000/hub/someone/thing",
		"in.test/a":                   "in.test/copy/a",
		"in.test/copy/already-copied": "in.test/copy/already-copied",
	} {
		assert.Equal(t, want, mirrors.Rewrite(image))
	}
}

func TestImages(t *testing.T) {
	object := parse(t, "DaemonSet",
		`spec: {template: {spec: {initContainers: [{image: a}], containers: [{image: b}],
  volumes: [{image: {reference: c}}]}}}`)
	assert.Equal(t, []string{"a", "b", "c"}, Images(object))
}

func TestTemplateHashSeesOnlyWhatRestartsPods(t *testing.T) {
	hash := func(template string) string {
		sum, err := TemplateHash(parse(t, "Deployment", "spec: {template: "+template+"}"))
		require.NoError(t, err)
		return sum
	}
	plain := hash(
		`{spec: {containers: [{image: "a:1", args: [p, q], resources: {limits: {cpu: 0.5, memory: 1024Mi}}}]}}`)
	assert.Equal(t, plain,
		hash(`{metadata: {creationTimestamp: null, annotations: {kubectl.kubernetes.io/restartedAt: now}},
  spec: {dnsPolicy: ClusterFirst, hostPID: false, containers: [{image: "a:1", imagePullPolicy: IfNotPresent,
  args: [p, q], resources: {limits: {cpu: 500m, memory: 1073741824}}}]}}`))
	assert.NotEqual(t, plain,
		hash(`{spec: {containers: [{image: "a:1", args: [q, p], resources: {limits: {cpu: 0.5, memory: 1Gi}}}]}}`))
	assert.NotEqual(t, plain,
		hash(`{spec: {containers: [{image: "a:1", imagePullPolicy: Always, args: [p, q],
  resources: {limits: {cpu: 0.5, memory: 1Gi}}}]}}`))
}

func TestRollout(t *testing.T) {
	const two = "spec: {replicas: 2}\nstatus: {observedGeneration: 2, "
	for _, test := range []struct {
		kind, body string
		want       State
	}{
		{"Deployment", two + "replicas: 2, updatedReplicas: 2, availableReplicas: 2}", Complete},
		{"Deployment", two + "replicas: 3, updatedReplicas: 2, availableReplicas: 2}", Progressing},
		{"Deployment", two + "replicas: 2, updatedReplicas: 2}", Progressing},
		{
			"Deployment",
			two + "replicas: 2, updatedReplicas: 2, conditions: [{reason: NewReplicaSetAvailable}]}", Unavailable,
		},
		{"Deployment", two + "conditions: [{reason: ProgressDeadlineExceeded}]}", Stalled},
		{"Deployment", two + `conditions: [{type: ReplicaFailure, status: "True"}]}`, Stalled},
		{"DaemonSet", "status: {observedGeneration: 1}", Progressing},
		{"DaemonSet", "status: {observedGeneration: 2}", Complete},
		{"DaemonSet", "status: {observedGeneration: 2, desiredNumberScheduled: 1, numberAvailable: 1}", Progressing},
		{
			"DaemonSet", "spec: {updateStrategy: {type: OnDelete}}\nstatus: {observedGeneration: 2, " +
				"desiredNumberScheduled: 1, numberAvailable: 1}", Complete,
		},
		{"StatefulSet", two + "updatedReplicas: 2, availableReplicas: 1}", Progressing},
	} {
		assert.Equal(t, test.want, RolloutOf(parse(t, test.kind, test.body)).State, test.body)
	}
}
