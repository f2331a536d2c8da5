package plan

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// Rule returns what the Share gives a tenant, which is nil if it is absent. That is what it
// [Terms.Allows], limited by the tenant's request and by the access of the first claim.
func (t *Terms) Rule(name string, tenant *Tenant) Decision {
	decision := t.Allows(name, tenant)
	if decision.AtMost == None || t.reasonToDeny(name) != "" {
		return Decision{}
	}
	if t.first.readOnly {
		decision = decision.limitedTo(Decision{Read, Read})
	}
	if t.requestsErr != nil {
		decision.Access = None
	}
	return decision
}

// reasonToDeny says why a tenant in the audience still gets nothing, or returns "".
func (t *Terms) reasonToDeny(tenant string) string {
	switch first, set := t.FirstClaimName(); {
	case t.first.unusable != nil && status.Explain(t.first.unusable).Reason == v1alpha1.ReasonClaimGone:
		// Readers see this text, so it leaves out the remedy, which is for the owner.
		return "the claim that was shared, " + first.String() + ", is deleted"
	case t.first.unusable != nil:
		return t.first.unusable.Error()
	case t.Unrequested(tenant):
		return "it has no VolumeRequest for it"
	case set && first.Namespace == tenant && first.Name == t.ClaimName(tenant):
		return "it has the claim itself"
	default:
		return ""
	}
}

// Explain names the rule that gives a tenant its access, or says why none does.
func (t *Terms) Explain(name string, tenant *Tenant) string {
	allowed, why := t.Allows(name, tenant), t.explainAudience(name, tenant)
	switch {
	case allowed.AtMost == None:
		return why
	case t.reasonToDeny(name) != "":
		return t.reasonToDeny(name)
	case t.requestsErr != nil:
		return "it cannot be told: " + t.requestsErr.Error()
	case t.Share.Spec.OnRequest:
		why += ", and its VolumeRequest " + t.requests[name] + " asks for it"
	}
	if allowed.Access == Write && t.first.readOnly {
		why += ", but the claim that is shared is read-only"
	}
	if t.first.graceNotice != nil {
		why += "; " + t.first.graceNotice.Error()
	}
	return why
}

// bypassesBrake reports whether a PV goes for a cause that the brake does not hold. A deleted request
// is one, or tenants could start a hold that delays the withdrawal of other claims.
func (t *Terms) bypassesBrake(volume *corev1.PersistentVolume) bool {
	return t.Deleting() || t.first.unusable != nil || t.expired(volume) ||
		volume.Annotations[v1alpha1.AnnotationRequested] != "" && t.Unrequested(TenantOf(volume))
}
