package hook

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube/kubetest"
)

func annotatedPod(t *testing.T, annotations string) Pod {
	return PodOf(kubetest.Object(t,
		"{apiVersion: v1, kind: Pod, spec: {containers: [{name: app}, {name: side}]}, metadata: {name: p, namespace: "+
			"a, annotations: {"+annotations+"}}}"))
}

func TestAnnotationsOverrideTheSpec(t *testing.T) {
	set, faults := ForBackup(v1alpha1.BackupHooks{Resources: []v1alpha1.BackupHook{{
		HookScope: v1alpha1.HookScope{Name: "spec"},
		Pre:       []v1alpha1.BackupHookStep{{Exec: v1alpha1.ExecHook{Command: []string{"own"}}}},
	}}})
	require.Empty(t, faults)
	for annotations, want := range map[string]Command{
		"post.hook.backup.kahu.io/command: later": {
			Hook: "spec", Container: "app", Argv: []string{"own"}, Timeout: defaultTimeout,
		},
		"pre.hook.backup.kahu.io/command: sync; ls": {
			Hook: "pre.hook.backup.kahu.io", Container: "app", Argv: []string{"sync; ls"}, Timeout: defaultTimeout,
		},
		`hook.backup.velero.io/command: " [\"a\"]\n"`: {
			Hook: "hook.backup.velero.io", Container: "app", Argv: []string{"a"}, Timeout: defaultTimeout,
		},
		`pre.hook.backup.velero.io/command: '["a", "b c"]', pre.hook.backup.velero.io/container: side,
    pre.hook.backup.velero.io/on-error: continue,
  pre.hook.backup.velero.io/timeout: 2m`: {
			Hook: "pre.hook.backup.velero.io", Container: "side", Argv: []string{"a", "b c"}, Optional: true,
			Timeout: 2 * time.Minute,
		},
	} {
		want.annotated = want.Hook != "spec"
		assert.Equal(t, []Command{want}, set.Commands(annotatedPod(t, annotations), PreBackup), annotations)
	}
}

func TestBadAnnotationsAreFaults(t *testing.T) {
	const prefix = "pre.hook.backup.kahu.io/"
	for annotations, want := range map[string]string{
		prefix + `command: "['hunter2']"`:                   "not a JSON list",
		prefix + `command: "[]"`:                            "not a JSON list",
		prefix + "command: a, " + prefix + `timeout: "30"`:  `"30" is not a duration`,
		prefix + "command: a, " + prefix + "on-error: Skip": "neither Fail nor Continue",
		prefix + "command: a, " + prefix + "container: db":  `no container "db"`,
	} {
		fault := (&Set{}).Commands(annotatedPod(t, annotations), PreBackup)[0].Fault
		require.ErrorContains(t, fault, want)
		assert.NotContains(t, fault.Error(), "hunter2")
	}
}

func TestInitFromAnnotations(t *testing.T) {
	for _, tool := range []string{"kahu", "velero"} {
		prefix := "init.hook.restore." + tool + ".io/"
		added, err := (&Set{}).Init(annotatedPod(t,
			prefix+"container-image: seed, "+prefix+"command: fill, "+prefix+"timeout: 1m"))
		require.NoError(t, err)
		require.Len(t, added.Containers, 1)
		assert.JSONEq(t, `{"name":"restore-init","image":"seed","command":["fill"]}`, string(added.Containers[0]))
		assert.Equal(t, time.Minute, added.Timeout)
	}
}

func TestOnlyVelerosRestoreHooksContinueAndWaitForReady(t *testing.T) {
	const velero, kahu = "post.hook.restore.velero.io/", "post.hook.restore.kahu.io/"
	for annotations, want := range map[string][2]bool{
		velero + "command: a": {true, false},
		velero + "command: a, " + velero + "on-error: Fail, " + velero + `wait-for-ready: "true"`: {false, true},
		kahu + "command: a, " + kahu + `wait-for-ready: "true"`:                                   {false, false},
	} {
		command := (&Set{}).Commands(annotatedPod(t, annotations), PostRestore)[0]
		require.NoError(t, command.Fault)
		assert.Equal(t, want, [2]bool{command.Optional, command.WaitForReady}, annotations)
	}
	bad := annotatedPod(t, velero+"command: a, "+velero+"wait-for-ready: soon")
	assert.ErrorContains(t, (&Set{}).Commands(bad, PostRestore)[0].Fault, "neither true nor false")
}

func TestWhereACommandCanRun(t *testing.T) {
	pod := kubetest.Object(t, `{apiVersion: v1, kind: Pod,
  spec: {containers: [{name: app}, {name: late}], initContainers: [{name: once}, {name: side, restartPolicy: Always}]},
  status: {phase: Pending, initContainerStatuses: [{name: side, ready: true, state: {running: {}}}],
    containerStatuses: [{name: app, state: {running: {}}},
      {name: late, state: {waiting: {reason: ImagePullBackOff}}}]}}`)
	assert.Equal(t, []string{"app", "late", "side"}, PodOf(pod).Containers)
	assert.Equal(t, []string{"app", "side"}, PodOf(pod).running)
	assert.False(t, Command{Container: "app", WaitForReady: true}.CanRunIn(pod))
	assert.True(t, Command{Container: "side", WaitForReady: true}.CanRunIn(pod))

	round, late := Round{Moment: PreBackup}, Command{Container: "late"}
	severity, fatal := round.severityOf(PodOf(pod), late, round.run(t.Context(), PodOf(pod), late))
	assert.Equal(t, v1alpha1.SeverityError, severity, "the pod's other containers may be writing")
	assert.False(t, fatal)
}
