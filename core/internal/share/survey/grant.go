package survey

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// Grant is the forecast for one tenant in one Share.
type Grant struct {
	plan.Forecast
	Share  *Share
	Tenant string
	// Volumes are the PVs that have its marks now.
	Volumes []*corev1.PersistentVolume

	simulated bool
}

// Decision is what the Share gives the tenant.
func (g *Grant) Decision() plan.Decision { return g.Share.Rule(g.Tenant, g.Share.Tenant(g.Tenant)) }

// Rule names the rule that gives the tenant its access, or says why none does.
func (g *Grant) Rule() string { return g.Share.Explain(g.Tenant, g.Share.Tenant(g.Tenant)) }

// Held reports whether the brake would hold the steps that are marked so.
func (g *Grant) Held() bool {
	return g.Waits.State == plan.Held && (g.Share.Held || g.Waits.Widens || g.Waits.Moves && g.Share.MovesHeld)
}

// HoldMessage says what a grant that is held waits for.
func (g *Grant) HoldMessage() string {
	if g.Waits.Widens {
		return g.Share.Widening() + " waits for `orlop approve`"
	}
	return MassRemoval
}

// MassRemoval is the message of a hold for too many losses.
const MassRemoval = "a mass removal waits for `orlop approve`"

// Remedy says how a tenant without a grant can get one, or returns "".
func (g *Grant) Remedy() string {
	allowed := g.Share.Allows(g.Tenant, g.Share.Tenant(g.Tenant)).AtMost != plan.None
	offer, offered := plan.OfferOf(g.Share.Object)
	switch {
	case g.Decision().AtMost != plan.None || g.Share.Deleting():
		return ""
	case allowed && !g.Share.Unrequested(g.Tenant):
		return "" // [Grant.Rule] gives the cause.
	case allowed && offered:
		return "create a VolumeRequest in the namespace, for the offer " + offer.String()
	case allowed:
		return "create a VolumeRequest in the namespace, for the Share"
	case g.Share.Tenant(g.Tenant) == nil && g.Share.TenantsErr == nil:
		return "create the " + g.Share.TenantKind().Kind
	case offered:
		return "add it to spec.readers or spec.writers of the VolumeOffer " + offer.String()
	default:
		return "add it to the Share's spec.readers or spec.writers, by name or by label"
	}
}

// Obstacle says what the grant waits for, and the remedy, or returns nil. What only
// the backend or the API server can say comes from the Share's status.
func (g *Grant) Obstacle() *status.Problem {
	reported := g.Share.Object.Status
	ready, planned := status.Ready(reported.CommonStatus), g.End.Problem
	if g.Share.providerMissing && planned != nil && planned.Reason == status.Explain(g.Share.Unplannable).Reason {
		planned = nil // The provider is missing here, but the host may have it.
	}
	switch {
	case g.Held() && ready.Reason == v1alpha1.ReasonRemovalHeld:
		return &status.Problem{Reason: ready.Reason, Message: ready.Message}
	case g.Held():
		return &status.Problem{Reason: v1alpha1.ReasonRemovalHeld, Message: g.HoldMessage()}
	case g.Waits.Problem != nil:
		return g.Waits.Problem
	case planned != nil && !status.Routine(planned.Reason):
		return planned
	}
	for _, unsettled := range reported.Unsettled {
		if unsettled.Tenant == g.Tenant {
			return &status.Problem{Reason: unsettled.Reason, Message: unsettled.Message}
		}
	}
	// Ready repeats the reason of the worst grant. If it has another, the whole Share has a fault.
	ofWholeShare := len(reported.Unsettled) == 0 || reported.Unsettled[0].Reason != ready.Reason
	switch {
	case g.End.Access != plan.None && ready.Reason != "" && !status.Waiting(ready.Reason) && ofWholeShare:
		return &status.Problem{Reason: ready.Reason, Message: ready.Message}
	case len(g.Steps) > 0:
		return status.Waitingf(v1alpha1.ReasonProgressing,
			"the host has yet to do this; if that lasts, see `orlop status` and the host's log")
	default:
		return planned
	}
}
