package backup_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// Each of these is refused, or goes wrong, if it is created as it was saved.
const awkward = `
apiVersion: v1
kind: Service
metadata: {name: balanced, namespace: $NS}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}
---
{apiVersion: v1, kind: Service, metadata: {name: pinned, namespace: $NS},
    spec: {type: NodePort, ports: [{port: 80, nodePort: 30007}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: db, namespace: $NS}, spec: {clusterIP: None}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: import, namespace: $NS}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: job}]}}}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata: {name: login, namespace: $NS,
    annotations: {kubernetes.io/service-account.name: web, kubernetes.io/service-account.uid: stale}}
stringData: {token: stale}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: $NS}
spec:
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: db, volumeMounts: [{name: disk, mountPath: /db}]}]}
  volumeClaimTemplates:
  - metadata: {name: disk}
    spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 9Ti}}}`

func TestStripAndRewrite(t *testing.T) {
	t.Parallel()
	s := newSite(t, "strip")
	node(t)
	s.apply(workload + "\n---" + awkward)
	s.awaitPods("strip", "", 3)
	backup := s.backup("strip", "", v1alpha1.PhaseCompleted)
	assert.Contains(t, problems(backup.Status.RunStatus), "strip/disk-db-0: save its data: it is not bound")

	t.Run("into another namespace", func(t *testing.T) {
		restore := s.copyTo("strip-copy", "strip",
			`hook: {resources: [{name: seed, includeResources: [{kind: StatefulSet, name: db}],
  post: [{init: {initContainers: [{name: seed, image: seed}]}}]}]}`, v1alpha1.PhaseCompleted)
		assert.Equal(t, "[Service strip-copy/pinned: restore: its node ports are taken, so the cluster chose others]",
			problems(restore.Status.RunStatus))
		headless, login := &corev1.Service{ObjectMeta: e2e.In("strip-copy", "db")},
			&corev1.Secret{ObjectMeta: e2e.In("strip-copy", "login")}
		binding, job := &rbacv1.RoleBinding{ObjectMeta: e2e.In("strip-copy", "reader")},
			&batchv1.Job{ObjectMeta: e2e.In("strip-copy", "import")}
		s.Get(headless)
		s.Get(login)
		s.Get(binding)
		s.Get(job)
		assert.Equal(t, "None", headless.Spec.ClusterIP)
		assert.Empty(t, login.Data)
		assert.Equal(t, "strip-copy", binding.Subjects[0].Namespace)
		assert.Equal(t, string(job.UID), job.Spec.Selector.MatchLabels[batchv1.ControllerUidLabel])
		assert.Equal(t, "seed", s.awaitPods("strip-copy", "db-0", 1)[0].Spec.InitContainers[0].Name)
		assert.Empty(t, s.awaitPods("strip-copy", "web", 1)[0].Spec.InitContainers)
	})

	t.Run("beside the original, with a prefix", func(t *testing.T) {
		original := s.awaitPods("strip", "web", 1)[0]
		s.restore("strip-prefix", `backupName: strip, resourcePrefix: p-,
  hook: {resources: [{name: warm, includeResources: [{kind: Deployment, name: web}],
    post: [{exec: {command: [warm]}}]}]}`, v1alpha1.PhaseCompleted)
		pod := s.awaitPods("strip", "p-web", 1)[0]
		assert.Equal(t, "p-web", pod.Spec.ServiceAccountName)
		assert.Equal(t, "p-settings", pod.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name)
		assert.Equal(t, "p-token", pod.Spec.Containers[0].Env[0].ValueFrom.SecretKeyRef.Name)
		require.Len(t, node(t).Execs("strip"), 1)
		assert.Equal(t, pod.Name, node(t).Execs("strip")[0].Pod, "the hook ran in the copy, and not in the original")
		assert.Equal(t, original.UID, s.awaitPods("strip", "web", 1)[0].UID)

		disk := claim("strip", s.awaitPods("strip", "p-db-0", 1)[0].Spec.Volumes[0].PersistentVolumeClaim.ClaimName)
		s.Get(disk)
		assert.Equal(t, "p-disk-p-db-0", disk.Name)
		assert.Equal(t, "strip-prefix", disk.Annotations[v1alpha1.AnnotationRestoreName],
			"the StatefulSet found its restored claim")
	})
}

func TestExistingObjects(t *testing.T) {
	t.Parallel()
	s := newSite(t, "exists")
	s.apply(workload)
	web, settings := &corev1.ServiceAccount{ObjectMeta: e2e.In("exists", "web")}, configMap("exists", "settings")
	s.Patch(web, "imagePullSecrets: [{name: old}]")
	s.backup("exists", "includeResources: [{kind: Deployment}]", v1alpha1.PhaseCompleted)
	s.Patch(web, "imagePullSecrets: [{name: new}]")
	s.Patch(settings, "data: {mode: new, extra: added}")

	restore := s.restore("exists-none", "backupName: exists", v1alpha1.PhaseCompleted)
	require.Len(t, restore.Status.Problems, 1, "objects that are as they were are no news")
	assert.Equal(t, "ConfigMap exists/settings", restore.Status.Problems[0].Object)
	s.Get(settings)
	s.Get(web)
	assert.Equal(t, "new", settings.Data["mode"])
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "new"}, {Name: "old"}}, web.ImagePullSecrets)

	s.restore("exists-update", "backupName: exists, existingResourcePolicy: update", v1alpha1.PhaseCompleted)
	settings = configMap("exists", "settings")
	s.Get(settings)
	assert.Equal(t, map[string]string{"mode": "old"}, settings.Data)

	s.Patch(settings, "{data: {mode: frozen}, immutable: true}")
	restore = s.restore("exists-refused", "backupName: exists, existingResourcePolicy: update",
		v1alpha1.PhasePartiallyFailed)
	assert.Regexp(t, "settings: restore: it keeps what it has.*immutable", problems(restore.Status.RunStatus))
}

func TestRestoreFiltersAndRefusals(t *testing.T) {
	t.Parallel()
	s := newSite(t, "picky")
	newSite(t, "picky-other").apply(note)
	s.apply(workload)
	parent := s.Apply("{apiVersion: v1, kind: Secret, metadata: {name: parent, namespace: picky}}")[0]
	s.Patch(configMap("picky", "unrelated"),
		"metadata: {ownerReferences: [{apiVersion: v1, kind: Secret, name: parent, uid: "+string(parent.GetUID())+"}]}")
	s.MustOrlop("backup", "create", "picky", "--backend", "picky", "--include-namespaces",
		"picky,picky-other", "--wait")

	restore := s.restore("picky", `backupName: picky, namespaceMapping: {picky: picky-a, picky-other: picky-b},
  includeNamespaces: [picky], includeResources: [{kind: ConfigMap, name: unrelated}]`, v1alpha1.PhaseCompleted)
	assert.True(t, s.exists(configMap("picky-a", "unrelated")))
	assert.False(t, s.exists(configMap("picky-a", "settings")))
	assert.False(t, s.exists(&corev1.Namespace{ObjectMeta: e2e.Named("picky-b")}))
	assert.Contains(t, problems(restore.Status.RunStatus), "Secret parent is neither restored nor in the cluster")

	s.Namespace("picky-strict", map[string]string{"pod-security.kubernetes.io/enforce": "restricted"})
	s.pod("loose", "")
	s.backup("picky-2", "", v1alpha1.PhaseCompleted)
	restore = s.copyTo("picky-strict", "picky-2", "", v1alpha1.PhasePartiallyFailed)
	assert.Regexp(t, "Pod picky-strict/loose: restore: .*violates PodSecurity", problems(restore.Status.RunStatus))
	assert.True(t, s.exists(&appsv1.Deployment{ObjectMeta: e2e.In("picky-strict", "web")}),
		"one refusal stops nothing else")
}

func TestDroppedFieldsAndMergedNamespacesAreNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, "lossy")
	s.apply(note)
	newSite(t, "lossy-too").apply(note)
	s.MustOrlop("backup", "create", "lossy", "--backend", "lossy", "--include-namespaces", "lossy,lossy-too", "--wait")
	const entry = "resources/configmaps/namespaces/lossy/note.json"
	s.putEntry("lossy", entry, bytes.Replace(s.entries("lossy")[entry], []byte(`"data":`),
		[]byte(`"fromLater":1,"data":`), 1))

	restore := s.restore("lossy", "backupName: lossy, namespaceMapping: {lossy: lossy-both, lossy-too: lossy-both}",
		v1alpha1.PhasePartiallyFailed)
	assert.Regexp(t, `ConfigMap lossy(-too)?/note: map: the one in lossy(-too)? gets the same`,
		problems(restore.Status.RunStatus))
	assert.Contains(t, problems(s.copyTo("lossy-copy", "lossy", "includeNamespaces: [lossy]",
		v1alpha1.PhaseCompleted).Status.RunStatus),
		`ConfigMap lossy-copy/note: restore: the cluster dropped what its schema lacks: "fromLater"`)
}

func TestOwnKindsOnlyWhenNamed(t *testing.T) {
	t.Parallel()
	s := newSite(t, "own")
	s.apply(`{apiVersion: orlop.dev/v1alpha1, kind: Schedule, metadata: {name: own},
    spec: {schedule: "@yearly", paused: true, template: {backend: own}}}`)
	schedule := &v1alpha1.Schedule{ObjectMeta: e2e.Named("own")}
	s.backup("own", "includeResources: [{kind: Schedule, name: own}]", v1alpha1.PhaseCompleted)
	s.Delete(schedule)
	assert.Contains(t, problems(s.restore("own-1", "backupName: own", v1alpha1.PhaseCompleted).Status.RunStatus),
		"Schedule own: skip")
	assert.False(t, s.exists(schedule))
	s.restore("own-2", "backupName: own, includeResources: [{kind: schedules.orlop.dev}]", v1alpha1.PhaseCompleted)
	assert.True(t, s.exists(schedule))
}
