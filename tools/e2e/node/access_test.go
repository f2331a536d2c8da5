package node_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/realnode"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// grant is one tenant's claim on a Share of its own.
type grant struct {
	*realnode.Site
	t      *testing.T
	tenant string
	share  *v1alpha1.Share
	// claim is the first one.
	claim *corev1.PersistentVolumeClaim
	// evicts says that the Share deletes pods.
	evicts bool
}

func newGrant(t *testing.T, audience string, policy v1alpha1.PodPolicy) *grant {
	g := &grant{Site: realnode.Shared(t), t: t, evicts: policy == v1alpha1.PodPolicyDelete}
	g.tenant = g.Tenant("team")
	g.share = g.Share("data", "{%s: {namespaces: [%s]}, revocation: %s, demotion: %[3]s}", audience, g.tenant, policy)
	g.claim = g.WaitBound(g.tenant, g.share.Name)
	return g
}

// withEachPolicy runs a test on a writer's grant, with and without DeletePods.
func withEachPolicy(t *testing.T, test func(*testing.T, *grant)) {
	t.Parallel()
	for _, policy := range []v1alpha1.PodPolicy{v1alpha1.PodPolicyWait, v1alpha1.PodPolicyDelete} {
		t.Run(string(policy), func(t *testing.T) {
			t.Parallel()
			test(t, newGrant(t, "writers", policy))
		})
	}
}

func (g *grant) pod(name string, options ...realnode.PodOption) *corev1.Pod {
	return realnode.Pod(g.tenant, name, g.share.Name, options...)
}

func (g *grant) run(name string, options ...realnode.PodOption) *corev1.Pod {
	return g.RunPod(g.tenant, name, g.share.Name, options...)
}

// lingering keeps a deleted pod, and its mount, until the test lets it end.
func lingering(spec *corev1.PodSpec) {
	realnode.Script("until [ -e /end ]; do sleep 0.2; done")(spec)
	spec.TerminationGracePeriodSeconds = new(int64(280))
}

// end lets a lingering pod end, and waits until it is gone.
func (g *grant) end(pod *corev1.Pod) {
	g.Delete(pod)
	g.Sh(pod, "(sleep 0.3; touch /end) >/dev/null 2>&1 &")
	g.WaitGone(pod)
}

// give makes the tenant the Share's only reader or writer or, given "", neither.
func (g *grant) give(audience string) {
	patch := map[string]string{"readers": "null", "writers": "null", audience: "{namespaces: [" + g.tenant + "]}"}
	g.Patch(g.share, fmt.Sprintf("spec: {readers: %s, writers: %s}", patch["readers"], patch["writers"]))
}

// assertRefused checks that the API server takes no new pod on the claim, by any route.
func (g *grant) assertRefused() {
	g.t.Helper()
	// Its name and its volume's make up the claim's.
	ephemeral := realnode.Pod(g.tenant, "data", "", realnode.Unscheduled)
	ephemeral.Spec.Volumes = []corev1.Volume{{Name: g.share.Name[len("data-"):], VolumeSource: corev1.VolumeSource{
		Ephemeral: &corev1.EphemeralVolumeSource{
			VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: g.claim.Spec},
		},
	}}}
	for _, pod := range []*corev1.Pod{g.pod("second"), g.pod("second", realnode.Unscheduled), ephemeral} {
		g.Eventually(func(t testbed.T) {
			require.ErrorContains(t, g.Client.Create(g.t.Context(), pod.DeepCopy(), client.DryRunAll),
				"Share "+g.share.Name)
		})
	}
}

// assertHolder checks that a pod which ran before the change is deleted only if the Share says so.
func (g *grant) assertHolder(pod *corev1.Pod, reason string) {
	g.t.Helper()
	assert.Contains(g.t, g.WaitReason(g.share, reason).Message, pod.Name)
	g.Get(pod)
	assert.Equal(g.t, g.evicts, pod.DeletionTimestamp != nil)
}

// waitReplaced waits until the first claim has made way for one that is bound.
func (g *grant) waitReplaced() {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(g.tenant, g.share.Name)}
	g.WaitFor(claim, func() bool { return claim.UID != g.claim.UID && claim.Status.Phase == corev1.ClaimBound })
	g.WaitReady(g.share)
}

func TestADemotedWritersNewPodsNeverWrite(t *testing.T) {
	withEachPolicy(t, func(t *testing.T, g *grant) {
		first := g.run("first", lingering)
		g.MustSh(first, "echo 42 > /data/answer")
		gated := g.pod("gated")
		gated.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.test/later"}}
		g.Create(gated)

		g.give("readers")
		g.assertHolder(first, v1alpha1.ReasonReplacementPending)
		g.assertRefused()
		if g.evicts {
			g.WaitGone(gated)
			gated = g.pod("gated")
		} else {
			g.Patch(gated, "spec: {schedulingGates: null}")
			g.WaitCondition(gated, string(corev1.PodScheduled), metav1.ConditionFalse)
		}

		g.end(first)
		if g.waitReplaced(); g.evicts {
			g.Create(gated)
		}
		g.WaitRunning(gated)
		assert.Equal(t, "42\n", g.MustSh(gated, "cat /data/answer"))
		assert.False(t, g.CanWrite(gated))
	})
}

func TestADemotedDeploymentsSuccessorRunsReadOnly(t *testing.T) {
	withEachPolicy(t, func(t *testing.T, g *grant) {
		deployment := g.RunDeployment(g.tenant, "web", g.share.Name, 1)
		first := g.PodsOf(deployment)[0]
		if g.give("readers"); !g.evicts {
			g.assertHolder(first, v1alpha1.ReasonReplacementPending)
			g.Delete(first)
		}
		g.WaitGone(first)
		assert.False(t, g.CanWrite(g.WaitRolledOut(deployment)[0]))
	})
}

func TestNothingThatATenantWritesKeepsAWithdrawnClaimOpen(t *testing.T) {
	withEachPolicy(t, func(t *testing.T, g *grant) {
		first := g.run("first", lingering)
		// The tenant could start this one at any time, by giving it an image that exists.
		parked := g.pod("parked", func(spec *corev1.PodSpec) {
			spec.Containers[0].Image, spec.Containers[0].ImagePullPolicy = "test.invalid/later:1", corev1.PullNever
		})
		g.Create(parked)
		g.WaitFor(parked, func() bool { return parked.Status.StartTime != nil })
		g.Patch(g.claim, `metadata: {labels: null, annotations: {orlop.dev/paused: "true"},
  finalizers: [kubernetes.io/pvc-protection, example.test/keep]}`)

		g.give("")
		g.WaitGone(parked)
		g.assertHolder(first, v1alpha1.ReasonWithdrawalPending)
		g.assertRefused()

		g.Patch(g.claim, "metadata: {finalizers: null}")
		g.WaitGone(g.claim)
		g.assertRefused()
		assert.Regexp(t, "WithdrawalPending +first", g.MustOrlop("access", "--namespace", g.tenant))

		g.end(first)
		g.WaitGone(&corev1.PersistentVolume{ObjectMeta: e2e.Named(g.claim.Spec.VolumeName)})
		g.WaitReady(g.share)
	})
}

func TestANarrowerFolderIsAReduction(t *testing.T) {
	withEachPolicy(t, func(t *testing.T, g *grant) {
		first := g.run("first", lingering)
		g.MustSh(first, "cd /data; mkdir public; echo yes > public/notice; echo no > secret")

		g.Patch(g.share, "spec: {parameters: {subdirectory: public}}")
		g.assertHolder(first, v1alpha1.ReasonReplacementPending)
		g.assertRefused()

		g.end(first)
		g.waitReplaced()
		assert.Equal(t, "/data/notice\n", g.MustSh(g.run("second"), "find /data -type f"))
	})
}

// A pod that is deleted by force leaves the API at once, and its mount only later.
func TestAMountThatIsStillStagedServesNoNewPod(t *testing.T) {
	t.Parallel()
	g := newGrant(t, "writers", v1alpha1.PodPolicyWait)
	first := g.run("first", lingering, func(spec *corev1.PodSpec) {
		spec.TerminationGracePeriodSeconds = new(int64(60))
	})
	g.give("readers")
	g.assertHolder(first, v1alpha1.ReasonReplacementPending)
	old := &corev1.PersistentVolume{ObjectMeta: e2e.Named(g.claim.Spec.VolumeName)}
	g.Get(old)
	g.Delete(first)
	require.NoError(t, g.Client.Delete(t.Context(), first, client.GracePeriodSeconds(0)))

	g.waitReplaced()
	assert.False(t, g.CanWrite(g.run("second")))
	current := &corev1.PersistentVolume{ObjectMeta: e2e.Named(old.Name)}
	g.Get(current)
	assert.NotEqual(t, old.Spec.CSI.VolumeHandle, current.Spec.CSI.VolumeHandle)
}

func TestThePolicyRefusesAfterAReinstallAndIsMissedWithout(t *testing.T) {
	g := newGrant(t, "writers", v1alpha1.PodPolicyWait)
	first := g.run("first")
	g.WaitCondition(g.share, v1alpha1.ConditionAccessEnforced, metav1.ConditionTrue)

	g.HelmUninstall()
	g.HelmInstall("admissionPolicy: false")
	missing := g.WaitCondition(g.share, v1alpha1.ConditionAccessEnforced, metav1.ConditionFalse)
	assert.Contains(t, missing.Message, "names its node")
	g.WaitReady(g.share)

	g.give("")
	g.assertHolder(first, v1alpha1.ReasonWithdrawalPending)
	scheduled, pinned := g.pod("scheduled"), g.pod("pinned", realnode.Unscheduled)
	g.Create(scheduled, pinned)
	g.WaitGone(pinned)
	assert.Contains(t, g.WaitCondition(scheduled, string(corev1.PodScheduled), metav1.ConditionFalse).Message,
		"being deleted")

	g.HelmUpgrade()
	g.WaitCondition(g.share, v1alpha1.ConditionAccessEnforced, metav1.ConditionTrue)
	g.assertRefused()
	assert.True(t, g.CanWrite(first), "Wait spares the pod that ran")
}
