package plan

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// Rule returns what the Share gives a tenant, which is nil if it is absent: what it
// [Terms.Allows], as far as the tenant has asked and the first claim has it to give.
func (t *Terms) Rule(name string, tenant *Tenant) Decision {
	ruling := t.Allows(name, tenant)
	if ruling.AtMost == None || t.veto(name) != "" {
		return Decision{}
	}
	if t.first.readOnly {
		ruling = Decision{min(ruling.Access, Read), min(ruling.AtMost, Read)}
	}
	if t.requestsErr != nil {
		ruling.Access = None
	}
	return ruling
}

// veto says why one of the audience gets nothing all the same, or returns "".
func (t *Terms) veto(tenant string) string {
	switch first, set := t.FirstClaimName(); {
	case t.first.unusable != nil && status.Explain(t.first.unusable).Reason == v1alpha1.ReasonClaimGone:
		return "the claim that was shared, " + first.String() + ", is deleted" // The remedy is not for its users.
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
	case t.veto(name) != "":
		return t.veto(name)
	case t.requestsErr != nil:
		return "it cannot be told: " + t.requestsErr.Error()
	case t.Share.Spec.OnRequest:
		why += ", and its VolumeRequest " + t.requests[name] + " asks for it"
	}
	if allowed.Access == Write && t.first.readOnly {
		why += ", but the claim that is shared is read-only"
	}
	if t.first.leaving != nil {
		why += "; " + t.first.leaving.Error()
	}
	return why
}

// unbraked reports whether a PV goes for a cause that the brake does not hold. Were a tenant's
// own giving up counted, it could start a hold that delays the withdrawal of others.
func (t *Terms) unbraked(volume *corev1.PersistentVolume) bool {
	return t.Deleting() || t.first.unusable != nil || t.expired(volume) ||
		volume.Annotations[v1alpha1.AnnotationRequested] != "" && t.Unrequested(TenantOf(volume))
}
