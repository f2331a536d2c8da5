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
	return PodOf(kubetest.Object(t, "{apiVersion: v1, kind: Pod, spec: {containers: [{name: app}, {name: side}]}, metadata: {name: p, namespace: a, annotations: {"+annotations+"}}}"))
}

func TestAnnotationsOverrideTheSpec(t *testing.T) {
	set, faults := ForBackup(v1alpha1.BackupHooks{Resources: []v1alpha1.BackupHook{{
		HookScope: v1alpha1.HookScope{Name: "spec"}, Pre: []v1alpha1.BackupHookStep{{Exec: v1alpha1.ExecHook{Command: []string{"own"}}}},
	}}})
	require.Empty(t, faults)
	for annotations, want := range map[string]Command{
		"post.hook.backup.kahu.io/command: later":     {Hook: "spec", Container: "app", Argv: []string{"own"}, Timeout: defaultTimeout},
		"pre.hook.backup.kahu.io/command: sync; ls":   {Hook: "pre.hook.backup.kahu.io", Container: "app", Argv: []string{"sync; ls"}, Timeout: defaultTimeout},
		`hook.backup.velero.io/command: " [\"a\"]\n"`: {Hook: "hook.backup.velero.io", Container: "app", Argv: []string{"a"}, Timeout: defaultTimeout},
		`pre.hook.backup.velero.io/command: '["a", "b c"]', pre.hook.backup.velero.io/container: side, pre.hook.backup.velero.io/on-error: continue,
  pre.hook.backup.velero.io/timeout: 2m`: {Hook: "pre.hook.backup.velero.io", Container: "side", Argv: []string{"a", "b c"}, Optional: true, Timeout: 2 * time.Minute},
	} {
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
		added, err := (&Set{}).Init(annotatedPod(t, prefix+"container-image: seed, "+prefix+"command: fill, "+prefix+"timeout: 1m"))
		require.NoError(t, err)
		require.Len(t, added.Containers, 1)
		assert.JSONEq(t, `{"name":"restore-init","image":"seed","command":["fill"]}`, string(added.Containers[0]))
		assert.Equal(t, time.Minute, added.Timeout)
	}
}
