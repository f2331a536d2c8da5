package plan_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// firstClaim returns a Share of a provisioned claim that has its finalizer.
func firstClaim(t *testing.T) (*plan.Share, plan.FirstClaim) {
	first := plan.FirstClaim{Claim: &corev1.PersistentVolumeClaim{}, Volume: &corev1.PersistentVolume{}}
	first.Claim.ObjectMeta = metav1.ObjectMeta{
		Namespace: "ml", Name: "models", UID: "uid", Finalizers: []string{plan.FinalizerOf("", "data")},
	}
	first.Volume.Name, first.Volume.Annotations = "pvc-uid", map[string]string{
		"pv.kubernetes.io/provisioned-by": "test",
	}
	first.Volume.Spec.ClaimRef = &corev1.ObjectReference{UID: "uid"}
	first.Volume.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "test"}
	return &plan.Share{Terms: compile(t, "data", "fromClaim: {namespace: ml, name: models}, "+reader)}, first
}

func TestADeletedFirstClaimWaitsOnlySoLong(t *testing.T) {
	open, closed := &corev1.PersistentVolume{}, &corev1.PersistentVolume{}
	closed.Labels = map[string]string{v1alpha1.LabelClosed: string(plan.Withdrawn)}
	for name, c := range map[string]struct {
		since  time.Duration
		second *corev1.PersistentVolume
		access plan.Access
		// waits is zero if the finalizer goes.
		waits time.Duration
	}{
		"in the grace period":       {4 * time.Minute, open, plan.Read, 6 * time.Minute},
		"with no user left":         {4 * time.Minute, closed, plan.Read, 0},
		"until the others close":    {10 * time.Minute, open, plan.None, time.Minute},
		"once they have":            {10 * time.Minute, closed, plan.None, 0},
		"for one that cannot close": {11 * time.Minute, open, plan.None, 0},
	} {
		share, first := firstClaim(t)
		first.Claim.DeletionTimestamp = &metav1.Time{Time: now.Add(-c.since)}
		_, share.Unplannable = share.SetFirstClaim(first, now)
		steps, again := share.PlanFinalizer([]*corev1.PersistentVolume{c.second}, now)
		assert.Equal(t, c.access, share.Rule(tenant, &plan.Tenant{}).Access, name)
		assert.Equal(t, c.waits, again, name)
		assert.Equal(t, c.waits == 0, len(steps) == 1 && len(steps[0].After.GetFinalizers()) == 0, name)
	}
}

func TestAFirstClaimThatCannotBeReadTakesNothingAway(t *testing.T) {
	share, _ := firstClaim(t)
	_, err := share.SetFirstClaim(plan.FirstClaim{Err: assert.AnError}, now)
	require.ErrorIs(t, err, assert.AnError)
	assert.Equal(t, plan.Read, share.Rule(tenant, &plan.Tenant{}).AtMost)
}

// sharer gives itself as the answer.
type sharer provider.ShareVolumeResponse

func (s sharer) ShareVolume(context.Context, provider.ShareVolumeRequest) (provider.ShareVolumeResponse, error) {
	return provider.ShareVolumeResponse(s), nil
}

func TestAPreviewKeepsTheSecretThatTheHostChose(t *testing.T) {
	own, fallback := provider.SecretRef{Name: "node"}, provider.SecretRef{Name: "node-user"}
	answers := sharer{
		Mount: provider.Mount{NodeStageSecret: own}, StageSecretKeys: []string{"id"}, FallbackStageSecret: fallback,
	}
	share, first := firstClaim(t)
	_, err := share.SetFirstClaim(first, now)
	require.NoError(t, err)
	for current, want := range map[provider.SecretRef]provider.SecretRef{own: own, fallback: fallback, {}: own} {
		request := provider.PlanVolumeRequest{Current: &provider.Mount{NodeStageSecret: current}}
		assert.Equal(t, want, share.AskSharer(t.Context(), answers, request).Plan.Mount.NodeStageSecret)
	}
}

func TestOnlyAnAdministratorSharesWhatAClassGivesToAll(t *testing.T) {
	share, first := firstClaim(t)
	_, err := share.SetFirstClaim(first, now)
	require.NoError(t, err)
	require.NoError(t, share.AskSharer(t.Context(), sharer{Common: true}, share.Probe(tenant)).Err)

	share.Share.Annotations = map[string]string{v1alpha1.AnnotationOwner: "VolumeOffer.orlop.dev/ml/models"}
	refusal := share.AskSharer(t.Context(), sharer{Common: true}, share.Probe(tenant)).Err
	assert.Equal(t, v1alpha1.ReasonClaimNotOwned, status.Explain(refusal).Reason)
}

func TestTheOlderRequestWins(t *testing.T) {
	request := func(name string, age time.Duration, version, reason string) *v1alpha1.VolumeRequest {
		r := &v1alpha1.VolumeRequest{Spec: v1alpha1.VolumeRequestSpec{Share: "data"}}
		r.Namespace, r.Name, r.ResourceVersion = tenant, name, version
		if version != "" {
			r.CreationTimestamp.Time = now.Add(-age)
		}
		if reason != "" {
			status.SetReady(&r.Status.CommonStatus, 1, status.Waitingf(reason, "so"), "")
		}
		return r
	}
	for name, requests := range map[string][]*v1alpha1.VolumeRequest{
		"by age":         {request("a", 0, "1", ""), request("older", time.Second, "2", v1alpha1.ReasonDuplicate)},
		"in one second":  {request("a", 0, "10", ""), request("older", 0, "9", "")},
		"with a status":  {request("a", 0, "10", ""), request("older", 0, "11", v1alpha1.ReasonBinding)},
		"against a file": {request("a", 0, "", ""), request("older", 0, "9", "")},
	} {
		terms := compile(t, "data", "onRequest: true, "+reader)
		terms.SetRequests(requests, nil)
		assert.Equal(t, "older", terms.ClaimName(tenant), name)
	}
}

func TestTheBrakeCountsClaimsThatAShareLosesByGoingOnRequest(t *testing.T) {
	w := newWorld(t, reader)
	volume, _ := w.pair()
	w.edit("onRequest: true, "+reader).share.SetRequests(nil, nil)
	assert.True(t, w.share.CountsAsLoss(volume, w.facts.Tenant))
	volume.Annotations[v1alpha1.AnnotationRequested] = "true"
	assert.False(t, w.share.CountsAsLoss(volume, w.facts.Tenant))
}
