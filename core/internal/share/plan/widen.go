package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// errWidens ends the plan of a grant that waits for the approval of a [Terms.Widening].
var errWidens = errors.New("the Share's last edit is held")

func (a audience) reach() v1alpha1.SelectorReach {
	if a.selector == nil {
		return ""
	}
	reach := v1alpha1.SelectorReachAll
	for _, requirement := range a.requirements() {
		switch {
		case requirement.Key() == corev1.LabelMetadataName && requirement.Operator() == selection.Exists:
		case needsLabel(requirement):
			return ""
		default:
			reach = v1alpha1.SelectorReachAllBut
		}
	}
	return reach
}

func rank(reach v1alpha1.SelectorReach) int {
	return slices.Index([]v1alpha1.SelectorReach{v1alpha1.SelectorReachAllBut, v1alpha1.SelectorReachAll}, reach)
}

// baseline returns the reach that an edit is compared with. It is nil for a Share that is new,
// is being deleted, or was made from a source or an offer.
func (t *Terms) baseline() *v1alpha1.AcceptedReach {
	if t.rendered() || t.Deleting() {
		return nil
	}
	return t.Share.Status.Accepted
}

// widened reports which selectors reach further than was accepted. An accepted writer may also read.
func (t *Terms) widened() (readers, writers bool) {
	was := t.baseline()
	if was == nil {
		return false, false
	}
	if was.TenantKind != t.otherKind() {
		was = &v1alpha1.AcceptedReach{}
	}
	return rank(t.readers.reach()) > max(rank(was.Readers), rank(was.Writers)),
		rank(t.writers.reach()) > rank(was.Writers)
}

// otherKind names the kind of tenants, unless they are namespaces.
func (t *Terms) otherKind() string {
	if t.TenantKind() == NamespaceKind() {
		return ""
	}
	return t.TenantKind().GroupKind().String()
}

// dropsPerTenant reports whether perTenant was removed, so that all tenants would get the same volume.
func (t *Terms) dropsPerTenant() bool {
	was := t.baseline()
	return was != nil && was.PerTenant && !t.Share.Spec.PerTenant
}

// Widening describes an edit that opens data to other tenants, and that deleting one line by mistake
// can cause. The brake holds it however few tenants it concerns. It is "" if there is none.
func (t *Terms) Widening() string {
	var edits []string
	opens := func(a audience) {
		whom := "every " + t.TenantKind().Kind
		if a.reach() == v1alpha1.SelectorReachAllBut {
			whom += " that it does not leave out"
		}
		edits = append(edits, fmt.Sprintf("widening %s.selector to %s", a.field, whom))
	}
	readers, writers := t.widened()
	if readers {
		opens(t.readers)
	}
	if writers {
		opens(t.writers)
	}
	if t.dropsPerTenant() {
		edits = append(edits, "removing spec.perTenant (all tenants would share one volume)")
	}
	return strings.Join(edits, " and ")
}

// Accepted returns the baseline for the next edit. paired says that some tenant has its PV and
// claim. Until then there is no data to protect, so perTenant may be removed freely.
func (t *Terms) Accepted(paired bool) *v1alpha1.AcceptedReach {
	if t.rendered() || t.Deleting() || t.Widening() != "" {
		return t.Share.Status.Accepted
	}
	accepted := t.Approved()
	accepted.PerTenant = accepted.PerTenant || paired && t.Share.Spec.PerTenant
	return accepted
}

// Approved is [Terms.Accepted] once the widening has been approved.
func (t *Terms) Approved() *v1alpha1.AcceptedReach {
	var accepted v1alpha1.AcceptedReach
	if was := t.Share.Status.Accepted; was != nil {
		accepted = *was
	}
	if t.readers.err == nil {
		accepted.Readers = t.readers.reach()
	}
	if t.writers.err == nil {
		accepted.Writers = t.writers.reach()
	}
	accepted.TenantKind, accepted.PerTenant = t.otherKind(), accepted.PerTenant && t.Share.Spec.PerTenant
	return &accepted
}

// holdBack lowers the decision, so that a widened selector gives no tenant more than it has.
func (g *grant) holdBack() {
	readers, writers := g.share.widened()
	if g.facts.Approved || !readers && !writers {
		return
	}
	without := *g.share.Terms
	if readers {
		without.readers.selector = nil
	}
	if writers {
		without.writers.selector = nil
	}
	allowed := without.Rule(g.facts.Name, g.facts.Tenant).Access
	if own := g.ownVolume(); own != nil && CauseOf(own) != Withdrawn && !g.share.expired(own) {
		has := AccessOf(own)
		if CauseOf(own) == Demoted {
			has = Read
		}
		allowed = max(allowed, has) // None, Read and Write sort in that order.
	}
	if g.heldBack = allowed < g.decision.Access; g.heldBack {
		g.decision = Decision{Access: allowed, AtMost: allowed}
	}
}

// Risk returns the change that the brake must hold however few tenants it concerns, or nil.
// volumes are its PVs, and waiting the grants that wait for a person, by tenant.
func (t *Terms) Risk(volumes []*corev1.PersistentVolume, waiting map[string]GrantStatus) *brake.Risk {
	if widening := t.Widening(); widening != "" {
		risk := &brake.Risk{Key: fmt.Sprintln(t.Share.UID, t.Share.Generation, widening), Summary: widening}
		for _, volume := range volumes {
			if t.dropsPerTenant() {
				risk.Losses = append(risk.Losses, brake.Loss{UID: volume.UID})
			}
		}
		return risk
	}
	deleted := map[string]string{}
	for _, grant := range waiting {
		if grant.SoftDeleted && grant.Problem != nil {
			deleted[grant.Volume] = grant.Problem.Message
		}
	}
	names := slices.Sorted(maps.Keys(deleted))
	if len(names) == 0 {
		return nil
	}
	return &brake.Risk{
		Key:     fmt.Sprintln(t.Share.UID, names),
		Summary: fmt.Sprintf("making %s anew and empty (%s)", status.FirstFew(names, 5), deleted[names[0]]),
	}
}
