package plan_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

func newOffer(t *testing.T, generation int64, spec string) *v1alpha1.VolumeOffer {
	offer := &v1alpha1.VolumeOffer{Spec: v1alpha1.VolumeOfferSpec{ClaimName: "models"}}
	offer.ObjectMeta = metav1.ObjectMeta{Namespace: "ml", Name: "models", UID: "offer", Generation: generation}
	require.NoError(t, yaml.UnmarshalStrict([]byte("{"+spec+"}"), &offer.Spec))
	return offer
}

func noneTaken(string) bool { return false }

// shareOf returns the Share that self-service makes of a new offer.
func shareOf(t *testing.T, offer *v1alpha1.VolumeOffer) *v1alpha1.Share {
	steps, _, err := plan.Offer("", offer, nil, noneTaken)
	require.NoError(t, err)
	require.Len(t, steps, 1)
	share := &v1alpha1.Share{}
	marked, err := apply.Instance("").Mark(steps[0].Desired)
	require.NoError(t, err)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(marked.Object, share))
	return share
}

// newRequest asks for a Share or, given "", for the offer ml/models.
func newRequest(name, share string) *v1alpha1.VolumeRequest {
	r := &v1alpha1.VolumeRequest{ObjectMeta: metav1.ObjectMeta{Namespace: tenant, Name: name}}
	if r.Spec.Share = share; share == "" {
		r.Spec.Offer = &v1alpha1.OfferReference{Namespace: "ml", Name: "models"}
	}
	return r
}

// offered returns the Share made of an offer, while the offer is as live says. The tenant has asked for it.
func offered(t *testing.T, made, live *v1alpha1.VolumeOffer, changes ...func(*plan.FirstClaim)) *plan.Share {
	_, first := firstClaim(t)
	share := &plan.Share{Terms: plan.CompileAt("", shareOf(t, made), now)}
	first.Offer, first.OfferRead, first.Claim.Finalizers = live, true, []string{plan.FinalizerOf("", share.Share.Name)}
	first.Volume.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	first.Claim.Spec.AccessModes = first.Volume.Spec.AccessModes
	for _, change := range changes {
		change(&first)
	}
	share.SetRequests([]*v1alpha1.VolumeRequest{newRequest("data", "")}, nil)
	_, share.Unplannable = share.SetFirstClaim(first, now)
	return share
}

func TestAnOfferHasOneShareForEachClaimThatItNames(t *testing.T) {
	share := shareOf(t, newOffer(t, 1, reader))
	recreated, deleted := newOffer(t, 1, reader), newOffer(t, 1, reader)
	recreated.UID, deleted.DeletionTimestamp = "another", &metav1.Time{Time: now}
	for name, c := range map[string]struct {
		offer *v1alpha1.VolumeOffer
		want  []plan.Action
	}{
		"unchanged":     {newOffer(t, 1, reader), nil},
		"edited":        {newOffer(t, 2, writer), []plan.Action{plan.Update}},
		"another claim": {newOffer(t, 2, "claimName: other"), []plan.Action{plan.Delete, plan.Create}},
		"made again":    {recreated, []plan.Action{plan.Delete, plan.Create}},
		"terminating":   {deleted, []plan.Action{plan.Delete}},
		"gone":          {nil, []plan.Action{plan.Delete}},
	} {
		taken := func(name string) bool { return name == share.Name }
		steps, _, err := plan.Offer("", c.offer, []*v1alpha1.Share{share}, taken)
		require.NoError(t, err)
		var actions []plan.Action
		for _, step := range steps {
			actions = append(actions, step.Action)
			assert.Equal(t, step.Action != plan.Create, step.Object().GetName() == share.Name, name)
		}
		assert.Equal(t, c.want, actions, name)
	}
	assert.NotEqual(t, share.Name, shareOf(t, newOffer(t, 2, "claimName: other")).Name,
		"other data never gets the old PVs' handles")
}

func TestAShareThatLagsItsOfferGivesNoMoreThanTheOffer(t *testing.T) {
	const expired = "writers: {temporary: [{namespace: ann, until: '2026-06-01T00:00:00Z'}]}"
	recreated := newOffer(t, 1, writer)
	recreated.UID = "another"
	volume := &corev1.PersistentVolume{}
	volume.Annotations = map[string]string{v1alpha1.AnnotationTenant: tenant}
	for name, c := range map[string]struct {
		made   string
		live   *v1alpha1.VolumeOffer
		want   plan.Access
		braked bool
	}{
		"up to date":    {writer, newOffer(t, 1, writer), plan.Write, false},
		"demoted":       {writer, newOffer(t, 2, reader), plan.Read, false},
		"promoted":      {reader, newOffer(t, 2, writer), plan.Read, false},
		"added":         {"", newOffer(t, 2, writer), plan.None, true},
		"removed":       {writer, newOffer(t, 2, ""), plan.None, true},
		"expired":       {writer, newOffer(t, 2, expired), plan.None, false},
		"another claim": {writer, newOffer(t, 2, "claimName: other, "+writer), plan.None, false},
		"made again":    {writer, recreated, plan.None, false},
		"deleted":       {writer, nil, plan.None, false},
	} {
		share := offered(t, newOffer(t, 1, c.made), c.live)
		assert.Equal(t, plan.Decision{Access: c.want, AtMost: c.want}, share.Rule(tenant, &plan.Tenant{}), name)
		assert.Equal(t, c.braked, share.CountsAsLoss(volume, &plan.Tenant{}), name)
	}
}

func TestDoubtAboutAnOfferTakesNothingAway(t *testing.T) {
	made := newOffer(t, 1, reader)
	unread := offered(t, made, nil, func(first *plan.FirstClaim) { first.OfferRead = false })
	assert.Equal(t, plan.Read, unread.Rule(tenant, &plan.Tenant{}).Access)

	invalid := offered(t, made, newOffer(t, 2, "readers: {selector: {matchLabels: {'a b': c}}}"))
	assert.Equal(t, plan.Decision{AtMost: plan.Read}, invalid.Rule(tenant, &plan.Tenant{}))
	require.Error(t, invalid.Err(), "and nothing is given")

	ended := offered(t, made, nil, func(first *plan.FirstClaim) { first.Err = assert.AnError })
	assert.Zero(t, ended.Rule(tenant, &plan.Tenant{}), "an unreadable claim delays no withdrawal")
}

func TestANewerOffersLabelsAndTimesAreFollowed(t *testing.T) {
	const spec = "readers: {selector: {matchLabels: {team: a}}, " +
		"temporary: [{namespace: bob, until: '2027-01-02T00:00:00Z'}]}"
	share := offered(t, newOffer(t, 1, reader), newOffer(t, 2, spec))
	assert.True(t, now.Add(24*time.Hour).Equal(share.NextExpiry()))

	index := plan.NewTenantIndex()
	index.SetTenant(tenant, &plan.Tenant{Labels: labels.Set{"team": "a"}})
	index.SetShare("data", share.Terms)
	assert.Equal(t, []string{"data"}, index.SetTenant(tenant, &plan.Tenant{}))
}

func TestALabelCanChangeAWarningAndNoDecision(t *testing.T) {
	offer := newOffer(t, 1, "readers: {selector: {matchLabels: {team: a}}, "+
		"temporary: [{namespace: bob, until: '2027-01-02T00:00:00Z'}]}")
	index := plan.NewTenantIndex()
	index.SetTenant("bob", &plan.Tenant{Labels: labels.Set{"team": "a"}})
	index.SetShare("data", offered(t, offer, offer).Terms)
	assert.Empty(t, index.WarningsChangedBy("ann", &plan.Tenant{Labels: labels.Set{"team": "a"}}))
	assert.Equal(t, []string{"data"}, index.WarningsChangedBy("bob", &plan.Tenant{}))
	assert.Empty(t, index.SetTenant("bob", &plan.Tenant{}))
}

func TestAnEndedOfferFreesItsClaim(t *testing.T) {
	steps, _ := offered(t, newOffer(t, 1, reader), nil).PlanFinalizer(nil, now)
	require.Len(t, steps, 1)
	assert.Empty(t, steps[0].After.GetFinalizers())
}

func TestWhatARequestIsTold(t *testing.T) {
	const until = "writers: {temporary: [{namespace: ann, until: '2027-01-02T00:00:00Z'}]}"
	offer := func(spec string, changes ...func(*plan.FirstClaim)) *plan.Share {
		return offered(t, newOffer(t, 1, spec), newOffer(t, 1, spec), changes...)
	}
	unbound := func(first *plan.FirstClaim) { first.Volume = nil }
	readOnly := func(first *plan.FirstClaim) { first.Volume.Spec.CSI.ReadOnly = true }
	deleting := func(first *plan.FirstClaim) { first.Claim.DeletionTimestamp = &metav1.Time{Time: now} }
	failing := func(reason string) plan.GrantStatus {
		return plan.GrantStatus{State: plan.Unsettled, Problem: status.Failedf(reason, "in detail")}
	}
	bound := plan.GrantStatus{State: plan.Bound, Access: plan.Read}
	const stranger = "NotOffered: VolumeOffer ml/models does not exist, or is not for this namespace"
	for name, c := range map[string]struct {
		share *plan.Share
		grant plan.GrantStatus
		want  string
	}{
		"no such offer":        {nil, bound, stranger},
		"not in the audience":  {offer(""), bound, stranger},
		"nor of a broken one":  {offer("", unbound), bound, stranger},
		"an offer that ended":  {offered(t, newOffer(t, 1, reader), nil), bound, stranger},
		"a broken offer":       {offer(reader, unbound), bound, "ClaimMissing: VolumeOffer ml/models has nothing"},
		"bound":                {offer(reader), bound, "claim data is bound, and may read"},
		"a read-only writer":   {offer(until, readOnly), bound, "may read until 2027-01-02T00:00:00Z"},
		"the grace period":     {offer(reader, deleting), bound, "at 2027-01-01T00:10:00Z"},
		"held":                 {offer(reader), plan.GrantStatus{State: plan.Held}, "waits for an administrator"},
		"its own quota":        {offer(reader), failing(v1alpha1.ReasonQuotaExceeded), "in detail"},
		"another's Secret":     {offer(reader), failing(v1alpha1.ReasonSecretMissing), "its own status says why"},
		"a name that is taken": {offer(reader), failing(v1alpha1.ReasonConflict), "give the request another"},
	} {
		asked := newRequest("data", "")
		facts := plan.RequestFacts{Share: c.share, Tenant: &plan.Tenant{}, GrantStatus: c.grant}
		reply, err := plan.ReplyTo(asked, asked, facts)
		require.NoError(t, err, name)
		if reply.Problem != nil {
			reply.Message = reply.Problem.Reason + ": " + reply.Problem.Message
		}
		assert.Contains(t, reply.Message, c.want, name)
	}
	reply, err := plan.ReplyTo(newRequest("younger", "census"), newRequest("older", "census"), plan.RequestFacts{})
	require.NoError(t, err)
	assert.Equal(t, v1alpha1.ReasonDuplicate, reply.Problem.Reason)
}

func TestAnOfferListsClosedClaimsFirstAndOnlySoMany(t *testing.T) {
	volumes := make([]*corev1.PersistentVolume, 150)
	for i := range volumes {
		volumes[i] = &corev1.PersistentVolume{}
		volumes[i].Annotations = map[string]string{v1alpha1.AnnotationTenant: fmt.Sprintf("t%03d", 149-i)}
	}
	volumes[0].Labels = map[string]string{v1alpha1.LabelClosed: string(plan.Withdrawn)}
	users, count := plan.UsersOf(volumes)
	assert.EqualValues(t, 150, count)
	require.Len(t, users, 100)
	assert.Equal(t, []v1alpha1.OfferUser{
		{Namespace: "t149", Access: "write", Closed: true}, {Namespace: "t000", Access: "write"},
	}, users[:2])
}
