package survey

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// newShare returns a Share whose possible tenants are lab and shop, and whose readers are those given.
func newShare(name string, readers ...string) *Share {
	object := &v1alpha1.Share{Spec: v1alpha1.ShareSpec{Readers: &v1alpha1.Audience{Namespaces: readers}}}
	object.Name = name
	share := &Share{
		Object: object, Share: &plan.Share{Terms: plan.Compile("", object)}, directory: plan.NewTenantIndex(),
	}
	share.directory.SetTenant("lab", &plan.Tenant{})
	share.directory.SetTenant("shop", &plan.Tenant{})
	return share
}

func TestTheRemedyForATenantWithoutAGrant(t *testing.T) {
	onRequest := func(s *Share) { s.Object.Spec.OnRequest = true }
	offered := func(s *Share) {
		offer := plan.OfferOwner(types.NamespacedName{Namespace: "ml", Name: "models"})
		s.Object.Spec.OnRequest, s.Object.Spec.FromClaim = true, &v1alpha1.FromClaim{Namespace: "ml", Name: "weights"}
		s.Object.Labels = map[string]string{
			v1alpha1.LabelManagedBy: apply.DefaultName, v1alpha1.LabelOwner: offer.Hash(),
		}
		s.Object.Annotations = map[string]string{v1alpha1.AnnotationOwner: offer.String()}
	}
	const addIt = "add it to the Share's spec.readers or spec.writers, by name or by label"
	for name, test := range map[string]struct {
		tenant string
		edit   func(*Share)
		want   string
	}{
		"it has a grant":      {tenant: "lab"},
		"it is not named":     {tenant: "shop", want: addIt},
		"it does not exist":   {tenant: "gone", want: "create the Namespace"},
		"it has not asked":    {"lab", onRequest, "create a VolumeRequest in the namespace, for the Share"},
		"asking is no use":    {"shop", onRequest, addIt},
		"an offer, not asked": {"lab", offered, "create a VolumeRequest in the namespace, for the offer ml/models"},
		"an offer to others":  {"shop", offered, "add it to spec.readers or spec.writers of the VolumeOffer ml/models"},
		"the Share is going": {
			tenant: "shop", edit: func(s *Share) { s.Object.DeletionTimestamp = new(metav1.Now()) },
		},
		"tenants are unread": {"gone", func(s *Share) { s.TenantsErr = errors.New("refused") }, addIt},
		"it owns the first claim": {tenant: "lab", edit: func(s *Share) {
			s.Object.Spec.FromClaim = &v1alpha1.FromClaim{Namespace: "lab", Name: "census"}
		}},
	} {
		grant := &Grant{Share: newShare("census", "lab"), Tenant: test.tenant}
		if test.edit != nil {
			test.edit(grant.Share)
		}
		assert.Equal(t, test.want, grant.Remedy(), name)
	}
}

func TestWhichGrantsAreHeld(t *testing.T) {
	for name, test := range map[string]struct {
		waits                 plan.GrantStatus
		held, movesHeld, want bool
	}{
		"it loses nothing":          {held: true, movesHeld: true},
		"one of a few withdrawals":  {waits: plan.GrantStatus{State: plan.Held}},
		"one of many withdrawals":   {waits: plan.GrantStatus{State: plan.Held}, held: true, want: true},
		"a withdrawal beside moves": {waits: plan.GrantStatus{State: plan.Held}, movesHeld: true},
		"one of a few moves":        {waits: plan.GrantStatus{State: plan.Held, Moves: true}},
		"one of many moves": {
			waits: plan.GrantStatus{State: plan.Held, Moves: true}, movesHeld: true, want: true,
		},
		"a widening, however small": {waits: plan.GrantStatus{State: plan.Held, Widens: true}, want: true},
	} {
		grant := &Grant{Share: &Share{Held: test.held, MovesHeld: test.movesHeld}}
		grant.Waits = test.waits
		assert.Equal(t, test.want, grant.Held(), name)
	}
}

func TestWhatBlocksAGrant(t *testing.T) {
	type edit func(*Grant)
	ready := func(reason string) edit {
		return func(g *Grant) {
			g.Share.Object.Status.Conditions = []metav1.Condition{
				{Type: v1alpha1.ConditionReady, Reason: reason, Message: "from Ready"},
			}
		}
	}
	unsettled := func(tenant, reason string) edit {
		return func(g *Grant) {
			g.Share.Object.Status.Unsettled = []v1alpha1.UnsettledGrant{
				{Tenant: tenant, Reason: reason, Message: "from unsettled"},
			}
		}
	}
	planned := func(reason string) edit {
		return func(g *Grant) { g.End.Problem = status.Waitingf(reason, "from the plan") }
	}
	held := func(g *Grant) { g.Waits.State, g.Share.Held = plan.Held, true }
	widens := func(g *Grant) {
		g.Waits.State, g.Waits.Widens = plan.Held, true
		g.Share.Object.Status.Accepted = &v1alpha1.AcceptedReach{PerTenant: true}
	}
	pods := func(g *Grant) { g.Waits.Problem = status.Waitingf(v1alpha1.ReasonWithdrawalPending, "stop that pod") }
	steps := func(g *Grant) { g.Steps = []plan.Step{{Action: plan.Create}} }
	noGrant := func(g *Grant) { g.End.Access = plan.None }
	noProvider := func(g *Grant) {
		g.End.Problem = status.Waitingf(v1alpha1.ReasonUnknownProvider, "not loaded here")
		g.Share.providerMissing, g.Share.Unplannable = true, g.End.Problem
	}
	const (
		hold, conflict, binding = v1alpha1.ReasonRemovalHeld, v1alpha1.ReasonConflict, v1alpha1.ReasonBinding
		quota, backend          = v1alpha1.ReasonQuotaExceeded, v1alpha1.ReasonBackendNotReady
	)
	for name, test := range map[string]struct {
		edits           []edit
		reason, message string
	}{
		"nothing":                       {edits: []edit{ready(v1alpha1.ReasonReady)}},
		"a hold that the host has made": {[]edit{held, ready(hold), pods}, hold, "from Ready"},
		"a hold that it has yet to":     {[]edit{held, ready(v1alpha1.ReasonReady)}, hold, MassRemoval},
		"a widening":                    {[]edit{widens}, hold, "removing spec.perTenant"},
		"pods, before a later fault": {
			[]edit{pods, planned(conflict)}, v1alpha1.ReasonWithdrawalPending, "stop",
		},
		"the plan's fault, before status": {[]edit{planned(conflict), unsettled("lab", quota)}, conflict, "the plan"},
		"status, before a routine wait": {
			[]edit{planned(binding), unsettled("lab", quota)}, quota, "from unsettled",
		},
		"another tenant's fault":      {edits: []edit{ready(quota), unsettled("shop", quota)}},
		"the whole Share's fault":     {[]edit{ready(backend), unsettled("shop", quota)}, backend, "from Ready"},
		"that fault, without a grant": {edits: []edit{ready(backend), noGrant}},
		"steps that are left": {
			[]edit{steps, planned(binding)}, v1alpha1.ReasonProgressing, "has yet to",
		},
		"the binder":                        {[]edit{planned(binding)}, binding, "from the plan"},
		"a provider that only the host has": {edits: []edit{noProvider, ready(v1alpha1.ReasonReady)}},
	} {
		t.Run(name, func(t *testing.T) {
			grant := &Grant{Share: newShare("census", "lab"), Tenant: "lab"}
			grant.End.Access = plan.Read
			for _, edit := range test.edits {
				edit(grant)
			}
			if got := grant.Obstacle(); test.reason == "" {
				assert.Nil(t, got)
			} else if assert.NotNil(t, got) {
				assert.Equal(t, test.reason, got.Reason)
				assert.Contains(t, got.Message, test.message)
			}
		})
	}
}
