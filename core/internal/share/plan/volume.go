package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// planFor returns the provider's plan for the grant, with its verdict on live if
// that is not nil. The handle is empty if the backend assigns it.
func (g *grant) planFor(live *corev1.PersistentVolume) (provider.PlanVolumeResponse, error) {
	planned, err := g.ask(Question{Access: g.decision.Access, Current: live})
	g.out.Volume, g.out.Folder, g.out.View = planned.Volume, planned.Path, planned.Existing
	g.out.Warnings = ProviderWarnings(planned)
	g.planned, g.assigned = planned, planned.Mount.Handle == ""
	if err == nil && planned.NoReaders && g.decision.Access == Read {
		return planned, errNoReaders
	}
	return planned, err
}

// prepare says why the planned volume cannot be given to the tenant yet. It
// completes a plan whose handle the backend assigns.
func (g *grant) prepare(planned *provider.PlanVolumeResponse, live *corev1.PersistentVolume) error {
	established := g.established(live, *planned)
	if err := g.ensureVolume(planned, live, established); err != nil || established {
		return err
	}
	return cmp.Or(g.checkExclusive(*planned), g.checkFormerFormat(*planned))
}

func (g *grant) ensureVolume(
	planned *provider.PlanVolumeResponse, live *corev1.PersistentVolume, established bool,
) error {
	switch {
	case planned.Existing && established:
		return nil
	case g.share.Unchecked:
		if established {
			// This only lets a claim be repaired before the backend answers, so an error does not matter.
			_ = g.planWithVolumeID(planned, live, live, ErrNotKnown)
		}
		return ErrNotKnown
	case planned.Existing && g.share.Share.Spec.PerTenant:
		return g.checkView(planned.Volume)
	case planned.Existing:
		return nil
	}
	onVolume := live
	if !established {
		onVolume = nil
	}
	unready := g.order(*planned, onVolume)
	return cmp.Or(unready, g.planWithVolumeID(planned, live, onVolume, unready))
}

// order has the backend keep the planned volume, and returns its last answer. live
// is the tenant's PV if that is on the volume already, and nil otherwise.
func (g *grant) order(planned provider.PlanVolumeResponse, live *corev1.PersistentVolume) error {
	volume, established := g.share.VolumeFor(g.facts.Name, planned.Volume), live != nil
	former := g.knownVolume(planned.Volume)
	volume.ID, volume.KeepSize = cmp.Or(recordedID(live).ID, former.ID), g.driverGrows(live)
	// A grant that may be refused the volume must not grow it first.
	if planned.OneTenant && !established {
		users, err := lookUp(g, g.facts.Users, planned.Volume, Need{Kind: NeedUsers, Name: planned.Volume})
		if err != nil {
			return err
		}
		volume.KeepSize = volume.KeepSize || slices.ContainsFunc(users, g.competes)
	}
	var contested error
	// The backend gives an unmarked volume to the first tenant who adopts it. That must be the one whose PV uses it.
	if volume.Adopt && volume.Tenant != "" && !established {
		rival, err := g.otherTenantsPV(planned)
		if err != nil {
			return err
		}
		if rival != nil {
			volume.Adopt, contested = false, status.Waitingf(v1alpha1.ReasonConflict,
				"volume %s is tenant %s's, whose PersistentVolume %s leads to it; rename one of the two",
				planned.Volume, TenantOf(rival), rival.Name)
			// If the volume is missing, this order would make it for the wrong tenant.
			if rival.Name == g.share.VolumeName(TenantOf(rival)) && !g.facts.Memory.Mounted {
				return contested
			}
		}
	}
	made, err := lookUp(g, g.facts.Orders, OrderID{volume.Name, volume.Adopt}, Need{Kind: NeedOrder, Order: volume})
	if err != nil {
		return err
	}
	g.out.Order = &Order{Volume: volume, Expected: established || former.Name != ""}
	g.out.Given, g.out.SoftDeleted, g.made = made.Err == nil, made.SoftDeleted, made
	switch unanswered := errors.Is(made.Err, ErrNotKnown); {
	case unanswered && g.share.Unreachable != nil:
		return g.share.Unreachable
	case unanswered && !volume.KeepSize && g.needsGrowth(live):
		g.add(Step{Action: GrowVolume, Volume: volume, Reason: fmt.Sprintf("its capacity grows from %s to %s",
			live.Spec.Capacity.Storage(), &g.share.Share.Spec.Capacity)})
	case unanswered && established:
		g.add(Step{Action: CheckVolume, Volume: volume, Reason: "tenant " + g.facts.Name + " has a claim on it"})
	case unanswered:
		g.add(Step{Action: MakeVolume, Volume: volume, Reason: "tenant " + g.facts.Name + " is granted it"})
	case made.Err == nil || status.Explain(made.Err).Reason != v1alpha1.ReasonConflict:
	case established:
		return status.Waitingf(v1alpha1.ReasonVolumeShared, "its claim leads to volume %s, which is another's (%v); "+
			"the claim is kept, so move the data and withdraw one of the two", planned.Volume, made.Err)
	case contested != nil:
		return contested
	}
	return made.Err
}

// otherTenantsPV returns another tenant's PV that leads to the planned volume. It returns nil
// if there is none, or if one of this tenant's PVs leads there too.
func (g *grant) otherTenantsPV(planned provider.PlanVolumeResponse) (rival *corev1.PersistentVolume, err error) {
	users, err := lookUp(g, g.facts.Users, planned.Volume, Need{Kind: NeedUsers, Name: planned.Volume})
	if !slices.ContainsFunc(users, func(user *corev1.PersistentVolume) bool { return TenantOf(user) != g.facts.Name }) {
		return nil, err
	}
	for _, user := range users {
		tenant := TenantOf(user)
		// A predecessor's PV for this Share counts even if its Secret is outdated.
		leads := user.Name == g.share.VolumeName(tenant)
		if !leads && tenant != "" {
			judged, failure := g.ask(Question{Access: g.decision.Access, Current: user})
			if leads = failure == nil && leadsTo(user, judged); failure != nil {
				err = failure
			}
		}
		if leads && tenant == g.facts.Name {
			return nil, nil
		}
		// With an outdated Secret, a predecessor's PV may still be on this backend.
		leads = leads || tenant != "" && tenant != g.facts.Name && !IsMarked(user) &&
			user.Spec.CSI != nil && user.Spec.CSI.Driver == planned.Mount.Driver
		if leads && (rival == nil || user.Name == g.share.VolumeName(tenant)) {
			rival = user
		}
	}
	return rival, err
}

// checkView guards a per-tenant grant of a volume that another Share makes. The
// backend is not asked about such a view, so a tenant who is refused the volume
// could otherwise still read it. A view is checked only once, so in doubt it waits.
func (g *grant) checkView(volume string) error {
	siblings, err := lookUp(g, g.facts.Siblings, volume, Need{Kind: NeedSiblings, Name: volume})
	if err != nil {
		return err
	}
	given := slices.ContainsFunc(siblings.Grants, func(other Sibling) bool {
		return other.Given && other.Volume == volume && other.BackendID == g.share.BackendID
	})
	for _, other := range siblings.Grants {
		// A backend that has never answered has made nothing. If the view's backend id is not known, any may match.
		elsewhere := other.BackendID == "" || g.share.BackendID != "" && other.BackendID != g.share.BackendID
		switch {
		case given, other.View, other.Given, other.Volume != "" && other.Volume != volume:
		case other.State != Pending && other.Access == None, elsewhere && !other.Unchecked:
		case other.Problem == nil:
			return ErrNotKnown
		case other.Volume != "" || other.Problem.Reason != string(provider.CodeInvalid):
			return status.Waitingf(other.Problem.Reason,
				"Share %s has not given it volume %s: %s", other.Share, volume, other.Problem.Message)
		}
	}
	if siblings.Holder != "" {
		return status.Failedf(v1alpha1.ReasonConflict,
			"volume %s is tenant %s's, so it is not shown to another; rename one of the two", volume, siblings.Holder)
	}
	return nil
}

// ErrHeldBy is the answer to an order for a per-tenant volume that another tenant has.
func ErrHeldBy(tenant string) error {
	return provider.Errorf(provider.CodeConflict, "it is tenant %s's; rename one of the two", tenant)
}
