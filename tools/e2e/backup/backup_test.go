package backup_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/kubelet"
)

func TestWideRightsOnlyWhenNamed(t *testing.T) {
	t.Parallel()
	granted := func(flags ...string) (resources []string) {
		for _, object := range e2e.Decode(t, e2e.Shared(t).MustOrlop(append([]string{"manifests"}, flags...)...)) {
			var role rbacv1.ClusterRole
			require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &role))
			for _, rule := range role.Rules {
				resources = append(resources, rule.Resources...)
			}
		}
		return resources
	}
	usual, named := granted(), granted("--controllers", controllers)
	for _, wide := range []string{"*", "pods/exec", "volumesnapshots", "restores/status"} {
		assert.NotContains(t, usual, wide)
		assert.Contains(t, named, wide)
	}
}

const workload = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: $NS}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader, namespace: $NS},
    rules: [{apiGroups: [""], resources: [pods], verbs: [delete]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader, namespace: $NS}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: web, namespace: $NS}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: $NS}, data: {mode: old}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: unrelated, namespace: $NS}}
---
{apiVersion: v1, kind: Secret, metadata: {name: token, namespace: $NS}}
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: $NS},
    spec: {type: NodePort, selector: {app: web}, ports: [{port: 80}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: $NS, labels: {tier: front}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: web
      containers:
      - name: web
        image: web
        envFrom: [{configMapRef: {name: settings}}]
        env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: token, key: token}}}]`

func TestSelectedWorkloadBringsWhatItUses(t *testing.T) {
	t.Parallel()
	s := newSite(t, "uses")
	s.apply(workload)
	s.MustOrlop("backup", "create", "uses", "--backend", "uses", "--include-namespaces", "uses", "-l",
		"tier in (front)", "--wait")
	var want []string
	for _, object := range []string{
		"deployments.apps/web", "serviceaccounts/web", "services/web", "configmaps/settings", "secrets/token",
		"roles.rbac.authorization.k8s.io/reader", "rolebindings.rbac.authorization.k8s.io/reader",
	} {
		want = append(want, "resources/"+strings.Replace(object, "/", "/namespaces/uses/", 1)+".json")
	}
	assert.ElementsMatch(t, append(want, "metadata/version", "resources/namespaces/cluster/uses.json"),
		slices.Collect(maps.Keys(s.entries("uses"))))
}

func TestCostPerObjectIsConstant(t *testing.T) {
	s := newSite(t, "many")
	const count = 120
	for i := range count {
		s.Create(configMap("many", fmt.Sprint("item-", i)))
	}
	requests := func(do func()) (counts map[string]int) {
		mark, counts := s.Mark(), map[string]int{}
		do()
		for _, request := range s.SharedHost().Requests(mark) {
			if strings.Contains(request.URI, "/configmaps") {
				counts[request.Verb]++
			}
		}
		return counts
	}
	assert.Equal(t, map[string]int{"list": 2}, requests(func() { s.backup("many", "", v1alpha1.PhaseCompleted) }),
		"two pages, and no GET")
	assert.Equal(t, map[string]int{"create": count},
		requests(func() { s.copyTo("many-copy", "many", "", v1alpha1.PhaseCompleted) }))

	for i := range count {
		s.Patch(configMap("many-copy", fmt.Sprint("item-", i)), "data: {edited: since}")
	}
	again := s.restore("many-again", "backupName: many, namespaceMapping: {many: many-copy}", v1alpha1.PhaseCompleted)
	assert.EqualValues(t, count, again.Status.Warnings)
	assert.Len(t, again.Status.Problems, 50, "status is bounded")
	assert.Equal(t, count,
		strings.Count(s.MustOrlop("restore", "describe", "many-again", "--details"), "exists and differs")-1,
		"the store has them all, and the message quotes the first")
}

func TestDeadAPIGroupIsNamed(t *testing.T) {
	s := newSite(t, "dead")
	s.apply(note)
	dead := s.Apply(`
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.metrics.example.test}
spec: {group: metrics.example.test, version: v1, groupPriorityMinimum: 1, versionPriority: 1,
    service: {namespace: dead, name: absent}}`)[0]
	defer s.Delete(dead)
	s.WaitFor(dead, func() bool { return strings.Contains(fmt.Sprint(dead.Object["status"]), "ServiceNotFound") })
	s.SharedHost().Restart()

	backup := s.backup("dead", "", v1alpha1.PhaseCompleted)
	assert.Contains(t, s.WaitReady(backup).Message, "metrics.example.test/v1")
	s.copyTo("dead-copy", "dead", "", v1alpha1.PhaseCompleted)
	s.Get(configMap("dead-copy", "note"))
}

func TestBadSpecsSayWhy(t *testing.T) {
	s := newSite(t, "bad")
	for i, c := range [][2]string{
		{"excludeNamespaces: [bad]", `"bad" is in both`},
		{`includeResources: [{kind: Pod, name: "(", isRegex: true}]`, "includeResources[0].name: error parsing regexp"},
		{`label: {matchLabels: {"a b": c}}`, "label selector"},
		{`hook: {resources: [{name: h, includeResources: [{kind: Deploymnet}]}]}`, "neither Pod nor a workload"},
	} {
		backup := s.backup(fmt.Sprint("bad-", i), c[0], v1alpha1.PhaseFailed)
		assert.Contains(t, s.WaitReason(backup, v1alpha1.ReasonInvalidSpec).Message, c[1])
		assert.Len(t, backup.Status.ValidationErrors, 1)
	}
	assert.ErrorContains(t, s.TryApply("{apiVersion: orlop.dev/v1alpha1, kind: Backup, metadata: {name: bad}, spec: "+
		"{backend: bad, timeout: soon}}"), "spec.timeout")
	assert.ErrorContains(t, s.TryApply("{apiVersion: orlop.dev/v1alpha1, kind: Backup, metadata: {name: bad-0}, "+
		"spec: {backend: other}}"), "cannot change")

	typo := s.Orlop("backup", "create", "bad-typo", "--backend", "bad", "--include-namespaces", "bad,bda",
		"--include-resources", "Secert", "--wait")
	assert.Equal(t, 1, typo.Code)
	assert.Regexp(t, `(?s)PartiallyFailed.*Namespace bda.*Secert`, typo.Stdout)

	early := s.startBackup("bad-early", "bad-late", "")
	waiting := s.startRestore("bad-early", "backupName: bad-early, namespaceMapping: {bad: bad-copy}")
	s.WaitReason(early, v1alpha1.ReasonBackendMissing)
	s.WaitReason(waiting, v1alpha1.ReasonBackupMissing)
	newSite(t, "bad-late")
	s.ends(waiting, &waiting.Status.RunStatus, v1alpha1.PhaseCompleted)

	assert.Contains(t, s.restore("bad-map", "backupName: bad-early, namespaceMapping: {bda: copy}",
		v1alpha1.PhaseFailed).Status.FailureReason, "maps none")
	// A Backend that is only for volumes is passed over in the search.
	s.blobBackend(storage(t).Endpoint(account))
	s.Patch(&v1alpha1.Backend{ObjectMeta: e2e.Named("bad-blobs")}, "spec: {config: {container: null}}")
	assert.Contains(t, s.restore("bad-name", "backupName: nothing", v1alpha1.PhaseFailed).Status.FailureReason,
		"no backup named nothing")
}

func TestHooks(t *testing.T) {
	t.Parallel()
	s, elsewhere := newSite(t, "hooks"), newSite(t, "hooks-elsewhere")
	elsewhere.pod("bystander", "")
	s.pod("plain", "")
	s.apply(workload)
	s.awaitPods("hooks", "web", 1)
	node(t).Handle("hooks", func(ctx context.Context, exec kubelet.Exec) e2e.Result {
		switch exec.Command[0] {
		case "fail":
			return e2e.Result{Code: 3, Stderr: "hunter2"}
		case "hang":
			<-ctx.Done()
		}
		return e2e.Result{}
	})
	seen := 0
	run := func(name, hook string, want v1alpha1.Phase) (*v1alpha1.Backup, []string) {
		backup := s.backup("hooks-"+name, "hook: {resources: [{name: h, "+hook+"}]}", want)
		ran := commands(node(t), "hooks")[seen:]
		seen += len(ran)
		return backup, ran
	}
	const onPlain, thaw = "includeResources: [{kind: Pod, name: plain}], ", "post: [{exec: {command: [thaw]}}]"

	_, ran := run("workload",
		`includeResources: [{kind: Deployment, name: web}], pre: [{exec: {command: [sh, -c, "a && b; c=d"]}}]`,
		v1alpha1.PhaseCompleted)
	assert.Equal(t, []string{"web: sh|-c|a && b; c=d"}, ran, "naming a workload selects its pods")

	_, ran = run("lenient", "continueHookIfContainerNotFound: true, pre: [{exec: {container: side, command: [sync]}}]",
		v1alpha1.PhaseCompleted)
	assert.Equal(t, []string{"side: sync"}, ran)
	assert.Empty(t, commands(node(t), "hooks-elsewhere"), "a hook stays among what is backed up")

	backup, ran := run("fail", onPlain+"pre: [{exec: {command: [fail, hunter2]}}, {exec: {command: [never]}}], "+thaw,
		v1alpha1.PhaseFailed)
	assert.Equal(t, []string{
		"app: fail|hunter2", "app: thaw",
	}, ran, "an unset onError fails, and the post hook still runs")
	assert.Regexp(t, "Pod hooks/plain: run the pre hook h: .*exit code 3",
		s.WaitCondition(backup, "Ready", metav1.ConditionFalse).Message)
	assert.NotContains(t, fmt.Sprint(backup.Status), "hunter2")

	backup, _ = run("continue", onPlain+"pre: [{exec: {command: [hang], timeout: 1s, onError: Continue}}]",
		v1alpha1.PhaseCompleted)
	assert.Contains(t, problems(backup.Status.RunStatus), "did not end within 1s")

	_, ran = run("post", onPlain+"post: [{exec: {command: [fail]}}, {exec: {command: [thaw]}}]",
		v1alpha1.PhasePartiallyFailed)
	require.Equal(t, []string{"app: fail", "app: thaw"}, ran)
	partial := s.restore("hooks", "backupName: hooks-post, includeResources: [{kind: Secret}]", v1alpha1.PhaseCompleted)
	assert.Contains(t, problems(partial.Status.RunStatus), "Backup hooks-post: read: it is PartiallyFailed")
}

func TestPodThatIsDeletedWhileFrozenIsThawed(t *testing.T) {
	t.Parallel()
	s := newSite(t, "leaving")
	s.pod("db", "finalizers: [example.test/hold], annotations: {pre.hook.backup.kahu.io/command: freeze, "+
		"post.hook.backup.kahu.io/command: thaw}")
	var hooks trap
	node(t).Handle("leaving", func(_ context.Context, exec kubelet.Exec) e2e.Result {
		hooks.pass(exec.Command[0])
		return e2e.Result{}
	})
	var backup *v1alpha1.Backup
	hooks.at(t, "freeze", func() { backup = s.startBackup("leaving", "leaving", "") }, func() {
		s.Delete(e2e.Object("v1", "Pod", "leaving", "db"))
	})
	s.ends(backup, &backup.Status.RunStatus, v1alpha1.PhaseCompleted)
	assert.Equal(t, []string{"app: freeze", "app: thaw"}, commands(node(t), "leaving"))
	assert.NotContains(t, s.entries("leaving"), "resources/pods/namespaces/leaving/db.json")
}
