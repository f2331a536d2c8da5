package share_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestNoFaultOfAShareKeepsAClaimOpen(t *testing.T) {
	for name, fault := range map[string]string{
		"labels":     "claimLabels: {'a b': c}",
		"parameters": "parameters: {containor: x}",
		"kind":       "tenantKind: {apiVersion: no.test/v1, kind: Tribe}",
	} {
		s := newSite(t, "fault-"+name)
		tenants := s.tenants(3)
		s.settle("writers: {namespaces: [SITE-0, SITE-1, SITE-2]}")
		kept, keptClaim := s.pair(tenants[0])
		s.hold(tenants[1])
		s.hold(tenants[2])

		s.grant(fault + ", writers: {namespaces: [SITE-0]}, readers: {namespaces: [SITE-1]}")
		s.waitRefused(tenants[1])
		s.waitRefused(tenants[2])
		s.unchanged(kept, keptClaim)
		require.NoError(t, s.Client.Create(t.Context(), s.pod(tenants[0], "late"), client.DryRunAll),
			"the same name elsewhere")
	}
}

func TestAMassMoveToOtherDataIsHeld(t *testing.T) {
	s := newSite(t, "moves")
	tenants := s.tenants(12)
	s.settle("parameters: {container: moves-old}, writers: " + everyone)
	volume, claim := s.pair(tenants[0])

	share := s.grant("parameters: {container: moves-new}, writers: " + everyone)
	assert.Contains(t, s.WaitReason(share, v1alpha1.ReasonRemovalHeld).Message, "12 of 12")
	s.host.WaitIdle()
	mark := s.Mark()
	s.host.Restart()
	s.host.WaitIdle()
	assert.Empty(t, s.host.Writes(mark))
	s.unchanged(volume, claim)
	assert.NotContains(t, storage(t).Containers(t, account), "moves-new")

	s.MustOrlop("approve", "share/moves")
	volume, _ = s.replaced(claim)
	assert.Equal(t, "moves-new", container(volume))
	s.WaitReady(share)
}

func TestAClaimIsKeptIfAdmissionWouldRefuseItsSuccessor(t *testing.T) {
	s := newSite(t, "trial")
	tenant := s.tenants(1)[0]
	s.settle("readers: " + everyone)
	_, claim := s.pair(tenant)
	limits := s.Apply(fmt.Sprintf(`{apiVersion: v1, kind: LimitRange, metadata: {namespace: %s, name: small},
  spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Gi}}]}}`, tenant))[0]
	s.Eventually(func(t testbed.T) {
		again := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(tenant, "again"), Spec: claim.Spec}
		require.ErrorContains(t, s.Client.Create(s.t.Context(), again, client.DryRunAll), "maximum storage")
	})

	share := s.grant("writers: " + everyone)
	assert.Regexp(t, "maximum storage.*the old claim is kept", s.WaitReason(share, v1alpha1.ReasonRefused).Message)
	s.unchanged(claim)
	s.Delete(limits)
	s.replaced(claim)
}

func TestAPolicyThatLetsPodsPassIsFoundOut(t *testing.T) {
	s := newSite(t, "exempt")
	tenant := s.tenants(1)[0]
	share := s.settle("writers: " + everyone)
	s.WaitCondition(share, v1alpha1.ConditionAccessEnforced, metav1.ConditionTrue)
	holder := s.hold(tenant)
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: e2e.Named("orlop-closed-claims")}
	s.Patch(binding, "spec: {matchResources: {objectSelector: {matchLabels: {such: pod}}}}")
	mend := func() { s.Patch(binding, "spec: {matchResources: null}") }
	t.Cleanup(mend)

	s.grant("")
	found := s.WaitCondition(share, v1alpha1.ConditionAccessEnforced, metav1.ConditionFalse)
	assert.Equal(t, v1alpha1.ReasonPolicyNotInForce, found.Reason)
	late := s.pod(tenant, "late")
	s.Create(late)
	s.WaitGone(late)
	s.unchanged(holder)

	mend()
	s.WaitCondition(share, v1alpha1.ConditionAccessEnforced, metav1.ConditionTrue)
	s.waitRefused(tenant)
	s.Delete(holder)
}

func TestALabelThatNoShareSelectsByCostsNoPass(t *testing.T) {
	s := newSite(t, "aloof")
	tenants := s.tenants(2)
	s.settle("writers: " + everyone)
	s.host.WaitIdle()
	passes := func() float64 { return s.host.Metrics().Sum("orlop_reconciles_total", "controller=share-grant") }

	before := passes()
	for _, tenant := range tenants {
		s.Patch(&corev1.Namespace{ObjectMeta: e2e.Named(tenant)},
			"metadata: {labels: {cost-centre: '7'}, annotations: {a: b}}")
	}
	s.Namespace("aloof-stranger", nil)
	s.host.WaitIdle()
	assert.Equal(t, before, passes())
}
