package render_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

func TestASourceCostsOnlyItsObjects(t *testing.T) {
	env, host := start(t)
	host.WaitIdle()
	mark := env.Mark()
	src := env.Apply(bundle("thrift",
		entry(pods("Deployment", "thrift", "example.test/a:1")), entry(pods("DaemonSet", "thrift", "example.test/a:1")),
		entry(service("thrift", 80)), entry(csiDriver("thrift", true)),
		entry(configMap("thrift", "a: b"), "ownership: Shared"), entry(configMap("thrift-old", ""), "absent: true")))[0]
	env.WaitReason(src, v1alpha1.ReasonProgressing)
	host.WaitIdle()
	writes := describeAll(host.Writes(mark))
	assert.Equal(t, []string{
		"patch bundles", "create configmaps", "create csidrivers", "create services", "create daemonsets",
		"create deployments", "update bundles/status",
	}, slices.Compact(writes))
	assert.LessOrEqual(t, len(writes), 8, "status changes at most once more, when the DaemonSet has rolled out")
	related, _, _ := unstructured.NestedSlice(src.Object, "status", "relatedObjects")
	assert.Len(t, related, 5)

	mark = env.Mark()
	env.Patch(src, `{metadata: {annotations: {note: idle}, labels: {note: idle}}}`)
	host.WaitIdle()
	assert.Empty(t, host.Writes(mark))
	assertQuietAcrossRestart(t, env, host)
}

func TestDriftIsRepaired(t *testing.T) {
	env, _ := start(t)
	src := env.Apply(bundle("drift", entry(configMap("drift", "a: b")),
		entry(service("drift", 80), "exactLists: [spec.ports]")))[0]
	env.WaitReady(src)

	config := configMapNamed("drift")
	env.Patch(config, `{data: {a: edited, theirs: kept}}`)
	env.WaitFor(config, func() bool { return config.Data["a"] == "b" })
	assert.Equal(t, "kept", config.Data["theirs"])
	waitEvent(t, env, src, "Repaired")

	env.Patch(config, `{metadata: {labels: null}}`)
	env.WaitFor(config, func() bool { return config.Labels[v1alpha1.LabelOwner] != "" })

	env.Patch(config, `{metadata: {ownerReferences: null}}`)
	env.WaitFor(config, func() bool { return len(config.OwnerReferences) == 1 })

	uid := config.UID
	env.Delete(config)
	env.WaitFor(config, func() bool { return config.UID != uid })
	waitEvent(t, env, src, "Restored")

	svc := &corev1.Service{ObjectMeta: e2e.In(home, "drift")}
	env.Patch(svc, `{spec: {ports: [{port: 81}]}}`)
	env.WaitFor(svc, func() bool { return len(svc.Spec.Ports) == 1 && svc.Spec.Ports[0].Port == 80 })
}

func TestPruningAndCleanupTakeOnlyWhatIsOurs(t *testing.T) {
	env, host := start(t)
	env.Apply(block(configMap("prune-foreign", ""), configMap("prune-leftover", "")))
	driver := entry(csiDriver("prune", true))
	src := env.Apply(bundle("prune", driver, entry(configMap("prune-a", "")),
		entry(configMap("prune-kept", "a: b"), "ownership: Plain")))[0]
	env.WaitReady(src)

	// With its status lost, only the labels say what the source had made.
	host.Stop()
	require.NoError(t, env.Client.Status().Patch(t.Context(), src,
		client.RawPatch("application/merge-patch+json", []byte(`{"status":null}`))))
	env.Apply(bundle("prune", driver, entry(configMap("prune-kept", ""), "keep: true"),
		entry(configMap("prune-foreign", ""), "absent: true"),
		entry(configMap("prune-leftover", ""), "absent: true", "adopt: true")))
	host.Start()
	env.WaitGone(configMapNamed("prune-a"))
	env.WaitGone(configMapNamed("prune-leftover"))
	env.WaitReady(src)
	env.Get(configMapNamed("prune-foreign"))

	env.Delete(src)
	env.WaitGone(src)
	env.WaitGone(&storagev1.CSIDriver{ObjectMeta: e2e.Named("prune")})
	kept := configMapNamed("prune-kept")
	env.Get(kept)
	assert.Equal(t, "b", kept.Data["a"])
	assert.Empty(t, kept.OwnerReferences)
	assert.Empty(t, kept.Labels)
}

func TestOrphaningKeepsEverything(t *testing.T) {
	env, _ := start(t)
	// The host may learn of the lost reference before it learns of the deletion, or after.
	for round := range 10 {
		name := "orphan-" + strconv.Itoa(round)
		src := env.Apply(bundle(name, entry(configMap(name, "")), entry(csiDriver(name, true))))[0]
		env.WaitReady(src)
		require.NoError(t, env.Client.Delete(t.Context(), src,
			client.PropagationPolicy(metav1.DeletePropagationOrphan)))
		env.WaitGone(src)
		for _, object := range []client.Object{
			configMapNamed(name), &storagev1.CSIDriver{ObjectMeta: e2e.Named(name)},
		} {
			env.Get(object)
			assert.Empty(t, object.GetLabels())
		}
	}
}

func TestDeletionCanBeHeld(t *testing.T) {
	env, _ := start(t)
	src := env.Apply(bundleWith("wait", "holdDeletion: still in use, objects: ["+entry(configMap("wait", ""))+"]"))[0]
	env.WaitReady(src)
	env.Delete(src)
	assert.Equal(t, "still in use", env.WaitReason(src, v1alpha1.ReasonDeleting).Message)
	env.Get(configMapNamed("wait"))
	env.Patch(src, `{spec: {holdDeletion: null}}`)
	env.WaitGone(src)
}

func TestRecreationOnlyWhereAllowed(t *testing.T) {
	env, _ := start(t)
	src := env.Apply(bundle("recreate", entry(csiDriver("recreate", true))))[0]
	env.WaitReady(src)
	driver := &storagev1.CSIDriver{ObjectMeta: e2e.Named("recreate")}
	env.Patch(driver, `{metadata: {labels: {theirs: kept}}}`)
	uid := driver.UID

	env.Apply(bundle("recreate", entry(csiDriver("recreate", false))))
	assert.Contains(t, env.WaitReason(src, v1alpha1.ReasonRefused).Message, "immutable")
	env.Get(driver)
	assert.Equal(t, uid, driver.UID)

	env.Apply(bundle("recreate", entry(csiDriver("recreate", false), "recreate: true")))
	env.WaitReady(src)
	env.Get(driver)
	assert.NotEqual(t, uid, driver.UID)
	assert.False(t, *driver.Spec.AttachRequired)
	assert.Equal(t, "kept", driver.Labels["theirs"])
}

func TestOneRefusedObjectStopsNoOther(t *testing.T) {
	env, _ := start(t)
	env.Apply(block(configMap("refused-taken", "a: theirs")))
	rest := []string{entry(configMap("refused-taken", "a: ours")), entry(service("refused", 80))}
	src := env.Apply(bundle("refused", append([]string{entry(configMap("Not_A_Name", ""))}, rest...)...))[0]
	message := env.WaitReason(src, v1alpha1.ReasonRefused).Message
	assert.Contains(t, message, "Not_A_Name")
	assert.Contains(t, message, "ConfigMap orlop-system/refused-taken exists and is not Orlop's")
	env.WaitCondition(src, v1alpha1.ConditionDegraded, metav1.ConditionTrue)
	env.Get(&corev1.Service{ObjectMeta: e2e.In(home, "refused")})

	env.Apply(bundle("refused", rest...))
	env.WaitReason(src, v1alpha1.ReasonConflict)
	taken := configMapNamed("refused-taken")
	env.Get(taken)
	assert.Equal(t, "theirs", taken.Data["a"])
	env.Delete(taken)
	env.WaitReady(src)
}

func TestASourceCannotTakeAnothersObject(t *testing.T) {
	env, _ := start(t)
	workload := entry(pods("Deployment", "mine", "example.test/a:1"), "adopt: true", "ownership: Marked")
	first := env.Apply(bundle("mine-first", workload))[0]
	env.WaitReason(first, v1alpha1.ReasonProgressing)
	second := env.Apply(bundle("mine-second", workload))[0]
	env.WaitReason(second, v1alpha1.ReasonConflict)
	env.Delete(second)
	env.WaitGone(second)
	env.Get(deploymentNamed("mine"))
}

func TestPause(t *testing.T) {
	env, host := start(t)
	src := env.Apply(bundle("pause", entry(configMap("pause", "a: b"))))[0]
	env.WaitReady(src)
	config := configMapNamed("pause")
	for _, paused := range []client.Object{src, config} {
		env.Patch(paused, `{metadata: {annotations: {orlop.dev/paused: "true"}}}`)
		host.WaitIdle()
		env.Patch(config, `{data: {a: mine}}`)
		assert.Contains(t, env.WaitReason(src, v1alpha1.ReasonPaused).Message, "orlop-system/pause is paused")
		host.WaitIdle()
		env.Get(config)
		assert.Equal(t, "mine", config.Data["a"])

		env.Patch(paused, `{metadata: {annotations: {orlop.dev/paused: null}}}`)
		env.WaitFor(config, func() bool { return config.Data["a"] == "b" })
		env.WaitReady(src)
	}
}

func TestAWatchedNamespaceCanBeDeleted(t *testing.T) {
	env, shared := start(t)
	shared.Stop()
	namespace := env.Namespace("doomed", nil)
	watch := []string{"--watch-namespaces", "doomed"}
	host := env.StartHost(e2e.HostOptions{Args: watch, InstallArgs: watch})
	manifest := bundle("doomed", entry(csiDriver("doomed", true)), entry(configMap("doomed", ""), "ownership: Shared"))
	env.WaitReady(env.Apply(strings.ReplaceAll(manifest, home, "doomed"))[0])

	// With the host away, its Role is sure to go first.
	host.Stop()
	env.Delete(namespace, &rbacv1.Role{ObjectMeta: e2e.In("doomed", "orlop")},
		e2e.Object("test.orlop.dev/v1", "Bundle", "doomed", "doomed"))
	host.Start()
	env.WaitGone(e2e.Object("test.orlop.dev/v1", "Bundle", "doomed", "doomed"))
	env.WaitGone(&storagev1.CSIDriver{ObjectMeta: e2e.Named("doomed")})
}
