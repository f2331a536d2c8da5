package render_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestConditionsFollowTheRollout(t *testing.T) {
	env, _ := start(t)
	src := env.Apply(bundle("follow", entry(pods("Deployment", "follow", "example.test/a:1"))))[0]
	env.WaitCondition(src, v1alpha1.ConditionProgressing, metav1.ConditionTrue)
	report := func(ready corev1.ConditionStatus) {
		env.Eventually(func(t testbed.T) {
			var found corev1.PodList
			require.NoError(t, env.Client.List(context.Background(), &found, client.MatchingLabels{"app": "follow"}))
			require.Len(t, found.Items, 1)
			pod := &found.Items[0]
			pod.Status.Conditions = []corev1.PodCondition{
				{Type: corev1.PodReady, Status: ready, LastTransitionTime: metav1.Now()},
			}
			require.NoError(t, env.Client.Status().Update(context.Background(), pod))
		})
	}

	env.Patch(deploymentNamed("follow"), `{spec: {progressDeadlineSeconds: 1}}`)
	env.WaitReason(src, v1alpha1.ReasonRolloutStalled)
	env.WaitCondition(src, v1alpha1.ConditionDegraded, metav1.ConditionTrue)
	report(corev1.ConditionTrue)
	env.WaitReady(src)
	env.WaitCondition(src, v1alpha1.ConditionProgressing, metav1.ConditionFalse)
	env.WaitCondition(src, v1alpha1.ConditionDegraded, metav1.ConditionFalse)
	report(corev1.ConditionFalse)
	env.WaitReason(src, v1alpha1.ReasonPodsUnavailable)
}

func TestAdoptingEqualWorkloadsRestartsNothing(t *testing.T) {
	env, host := start(t)
	objects := []string{pods("Deployment", "same", "example.test/a:1"), pods("DaemonSet", "same", "example.test/a:1")}
	createAsPredecessor(t, env, objects...)
	workloads := []client.Object{deploymentNamed("same"), &appsv1.DaemonSet{ObjectMeta: e2e.In(home, "same")}}
	for _, workload := range workloads {
		env.Patch(workload,
			`{spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: then, theirs: kept}}}}}`)
	}

	manifest := bundle("same", entry(objects[0], "adopt: true"), entry(objects[1], "adopt: true"))
	// The diff shows any default that the preview and the server disagree on.
	planned := plan(t, env, 1, manifest)
	assert.Contains(t, planned, "Plan: 2 to adopt.")
	assert.NotContains(t, planned, "Restarts pods")
	for line := range strings.Lines(planned) {
		if line[0] == '+' || line[0] == '-' {
			assert.Regexp(t, "ownerReferences|test.orlop.dev|blockOwnerDeletion|controller|Bundle|name: "+
				"same|annotations|old.example.test", line)
		}
	}

	src := env.Apply(manifest)[0]
	env.WaitReason(src, v1alpha1.ReasonProgressing)
	host.WaitIdle()
	for _, workload := range workloads {
		uid, generation := workload.GetUID(), workload.GetGeneration()
		env.Get(workload)
		assert.Equal(t, []string{"same"}, ownerNames(workload))
		assert.Equal(t, uid, workload.GetUID())
		assert.Equal(t, generation, workload.GetGeneration())
	}
}

func TestAdoptingAnOlderReleaseIsHeldUntilApproved(t *testing.T) {
	env, host := start(t)
	createAsPredecessor(t, env, pods("Deployment", "older", "example.test/a:1"), service("older", 80))
	manifest := bundle("older", entry(pods("Deployment", "older", "example.test/a:2"), "adopt: true"),
		entry(service("older", 81), "adopt: true", "withRollout: true"), entry(configMap("older", "")))
	src := env.Apply(manifest)[0]
	assert.Contains(t, env.WaitReason(src, v1alpha1.ReasonRolloutHeld).Message, "orlop approve bundle/older")
	env.Get(configMapNamed("older"))

	env.Patch(src, `{metadata: {annotations: {note: no real edit}}}`)
	assertQuietAcrossRestart(t, env, host)
	deployment, svc := deploymentNamed("older"), &corev1.Service{ObjectMeta: e2e.In(home, "older")}
	env.Get(deployment)
	env.Get(svc)
	assert.EqualValues(t, 1, deployment.Generation)
	assert.EqualValues(t, 80, svc.Spec.Ports[0].Port)

	planned := plan(t, env, 1, manifest)
	assert.Contains(t, planned, "+        image: example.test/a:2\n")
	assert.Contains(t, planned, "Restarts pods (1):\n  Deployment orlop-system/older:")
	assert.Contains(t, planned, "Would be held (2):")

	env.MustOrlop("approve", "bundle/older", "-n", home)
	env.WaitFor(deployment, func() bool { return imageOf(deployment) == "example.test/a:2" })
	assert.NotContains(t, deployment.Labels, v1alpha1.LabelRolloutHeld)
	env.WaitFor(svc, func() bool { return svc.Spec.Ports[0].Port == 81 })
	env.WaitFor(src, func() bool { return src.GetAnnotations()[v1alpha1.AnnotationHeld] == "" })
}

// upgradePlugin puts a different build in the plugin's place.
func upgradePlugin(t *testing.T, env *e2e.Env) {
	t.Helper()
	path := filepath.Join(env.Dir, "orlop-provider-bundle")
	program, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.Remove(path))
	require.NoError(t, os.WriteFile(path, append(program, 0), 0o700))
}

func TestOnlyAnUpgradeIsHeld(t *testing.T) {
	env, host := start(t)
	t.Cleanup(host.Stop) // The next test gets the usual options.
	src := env.Apply(bundle("upgrade", entry(pods("Deployment", "upgrade", "example.test/a:v$RELEASE"))))[0]
	deployment := deploymentNamed("upgrade")
	waitImage := func(image string) { env.WaitFor(deployment, func() bool { return imageOf(deployment) == image }) }
	restart := func(release string, upgrade bool, args ...string) {
		host.Stop()
		if upgrade {
			upgradePlugin(t, env)
		}
		host.Options.Env, host.Options.Args = []string{"BUNDLE_RELEASE=" + release}, args
		host.Start()
		host.WaitIdle()
	}
	waitImage("example.test/a:v")

	t.Log("An upgrade that changes nothing does not make the next edit look like one.")
	restart("", true)
	env.Apply(bundle("upgrade", entry(pods("Deployment", "upgrade", "example.test/b:v$RELEASE")),
		entry(configMap("upgrade-v$RELEASE", ""), "ownership: Shared")))
	waitImage("example.test/b:v")

	t.Log("A hand-edited template is repaired, and a setting rolls.")
	env.Update(deployment, func() { deployment.Spec.Template.Spec.Containers[0].Image = "example.test/edited:1" })
	waitImage("example.test/b:v")
	restart("1", false)
	waitImage("example.test/b:v1")

	t.Log("A no-op edit does not let an upgrade through, but a real one does.")
	env.Patch(src, `{spec: {unused: true}}`)
	env.WaitReason(src, v1alpha1.ReasonProgressing)
	restart("2", true)
	env.WaitReason(src, v1alpha1.ReasonRolloutHeld)
	waitImage("example.test/b:v1")
	env.Get(configMapNamed("upgrade-v1")) // The held pods may need it.
	env.Apply(bundle("upgrade", entry(pods("Deployment", "upgrade", "example.test/c:v$RELEASE"))))
	waitImage("example.test/c:v2")
	env.WaitGone(configMapNamed("upgrade-v1"))

	t.Log("A flag turns holds off.")
	restart("3", true, "--allow-rollouts")
	waitImage("example.test/c:v3")
	env.Delete(src)
	env.WaitGone(src)
}
