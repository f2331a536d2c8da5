package preview

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/share/survey"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
)

var shareKind = v1alpha1.GroupVersion.WithKind("Share")

func shareRef(name string) rendering.Ref {
	return rendering.Ref{Kind: shareKind.GroupKind(), Name: name}
}

// previewShares has the planner survey the site as it would be. It reports on the
// Shares that the files concern, and on any other grant whose outcome the files change.
func (s *session) previewShares(ctx context.Context) error {
	if _, err := s.owners(ctx, shareKind, nil); err != nil || s.unread[shareKind.Kind] != nil {
		return err
	}
	objects, err := s.world.withTerminating(ctx, inputs.Query{Kind: shareKind})
	if err != nil {
		return err
	}
	var shares []*v1alpha1.Share
	for _, object := range objects {
		share, err := changes.DecodeShare(object)
		if err != nil {
			return s.about(shareRef(object.GetName()), err)
		}
		if s.serves(object) {
			shares = append(shares, share)
		}
		if offer, offered := plan.OfferOf(share); offered && !s.inFiles(offerRef(offer)) {
			s.tenantOwned.Insert(shareRef(share.Name))
		}
	}
	if len(shares) == 0 || !s.affectsShares(shares) {
		return nil
	}
	if err := s.implyNamespaces(ctx, shares); err != nil {
		return err
	}
	now := time.Now()
	surveyed, err := s.survey(ctx, nil, now)
	if err != nil {
		return err
	}
	backlog, err := s.backlogOf(ctx, surveyed, now)
	if err != nil {
		return err
	}
	report := &grantReport{session: s, lost: map[rendering.Ref]place{}, gained: map[rendering.Ref]place{}}
	for _, share := range surveyed {
		if apply.Paused(share.Object) {
			continue
		}
		covered := s.covers(share.Object)
		for _, grant := range share.Grants {
			if covered || s.hasTenant(grant) || !backlog.hasGrant(grant) {
				s.noteKeptLabels(grant)
				err = errors.Join(err, report.add(grant))
			}
		}
		if covered || !backlog.hasCleanup(share) {
			s.reportShare(share)
		}
	}
	report.noteHandovers()
	s.noteKeptBackends(surveyed)
	return err
}

// survey plans the wanted Shares or, given nil, all.
func (s *session) survey(ctx context.Context, wanted func(share string) bool, now time.Time) ([]*survey.Share, error) {
	result, err := survey.Run(ctx, survey.Site{
		Cluster: reader{s}, Instance: s.instance, Limits: s.limits, Providers: s.providers, Wanted: wanted,
	}, now)
	if err != nil {
		return nil, err
	}
	return result.Shares, nil
}

// affectsShares reports whether the files can affect any Share.
func (s *session) affectsShares(shares []*v1alpha1.Share) bool {
	kinds := s.tenantKinds(shares).Insert(shareKind.GroupKind(), backendKind.GroupKind(),
		plan.NamespaceKind().GroupKind(), quotaKind.GroupKind(), requestKind.GroupKind(), plan.OfferKind().GroupKind())
	return s.whole || len(s.rendered) > 0 ||
		slices.ContainsFunc(kinds.UnsortedList(), func(kind schema.GroupKind) bool {
			return len(s.world.files[kind])+len(s.world.planned[kind]) > 0
		})
}

// covers reports whether all of a Share is shown.
func (s *session) covers(share *v1alpha1.Share) bool {
	changed := func(ref rendering.Ref) bool {
		_, planned := s.world.planned[ref.Kind][ref]
		return planned || s.inFiles(ref)
	}
	_, rendered := s.rendered[share.Name]
	return s.whole || rendered || changed(shareRef(share.Name)) || changed(backendRef(share.Spec.Backend))
}

func tenantRef(grant *survey.Grant) rendering.Ref {
	return rendering.Ref{Kind: grant.Share.TenantKind().GroupKind(), Name: grant.Tenant}
}

func (s *session) hasTenant(grant *survey.Grant) bool {
	return s.inFiles(tenantRef(grant)) ||
		s.inFiles(rendering.Ref{Kind: plan.NamespaceKind().GroupKind(), Name: grant.Tenant})
}

// noteKeptLabels warns of a grant that a file seems to end, and does not.
func (s *session) noteKeptLabels(grant *survey.Grant) {
	ref, tenant := tenantRef(grant), grant.Share.Tenant(grant.Tenant)
	file := s.world.files[ref.Kind][ref]
	if file == nil || tenant == nil {
		return
	}
	for _, label := range grant.Share.SelectingLabels(tenant.Labels) {
		if !labelsOf(file).Has(label) {
			s.warnf(ref, "the file lacks the label %s, by which Share %s selects it; this file has not set it, "+
				"so an apply does not remove it", label, grant.Share.Object.Name)
		}
	}
}

// implyNamespaces adds the namespaces that the files need not hold: that of each new tenant
// in them and, offline, each that a Share names.
func (s *session) implyNamespaces(ctx context.Context, shares []*v1alpha1.Share) error {
	implied, kinds := sets.New[string](), s.tenantKinds(shares)
	for _, share := range shares {
		if s.offline() && share.Spec.TenantKind == nil {
			implied.Insert(plan.Compile(s.instance, share).Named().UnsortedList()...)
		}
	}
	for kind := range kinds {
		for ref, file := range s.world.files[kind] {
			if live, err := s.world.live.find(ctx, file, nil); live == nil && err == nil {
				implied.Insert(ref.Name)
			}
		}
	}
	existing, err := s.world.list(ctx, inputs.Query{Kind: plan.NamespaceKind()})
	for _, namespace := range existing {
		implied.Delete(namespace.GetName())
	}
	for name := range implied {
		namespace := &unstructured.Unstructured{}
		namespace.SetGroupVersionKind(plan.NamespaceKind())
		namespace.SetName(name)
		withNameLabel(namespace)
		s.world.planned.put(rendering.RefOf(namespace), namespace)
	}
	if len(implied) > 0 && !s.offline() {
		s.warnings = append(s.warnings, "the plan takes it that these new tenants get a namespace, "+
			"without which they get no claim: "+status.FirstFew(sets.List(implied), 10))
	}
	return err
}

// reportShare reports what concerns all of a Share's grants.
func (s *session) reportShare(share *survey.Share) {
	ref := shareRef(share.Object.Name)
	var absent []string
	granted, failed := false, false
	for _, grant := range share.Grants {
		if grant.End.State == plan.Absent {
			absent = append(absent, grant.Tenant)
		}
		granted, failed = granted || grant.End.Access != plan.None, failed || grant.End.Problem != nil
	}
	s.fail(ref, s.reportFinalizer(share))
	if share.Deleting() {
		s.reportCleanup(share)
		return
	}
	s.advise(share)
	// Bad parameters should not wait for the first tenant to be found.
	if s.fail(ref, share.Err()); !granted && !failed {
		s.fail(ref, cmp.Or(share.Unplannable, share.Probe.Err))
	}
	switch _, rendered := s.rendered[share.Object.Name]; {
	case rendered || share.Err() != nil:
	case len(absent) > 0:
		s.warnf(ref, "these tenants get a claim once they exist: %s", status.FirstFew(absent, 10))
	case !granted && s.offline():
		s.warnf(ref, "no %s in the files is among its tenants", share.TenantKind().Kind)
	}
}

// reportFinalizer reports what happens to the finalizer on a Share's first claim.
func (s *session) reportFinalizer(share *survey.Share) error {
	for _, step := range share.FinalizerSteps {
		before, beforeErr := s.encode(step.Live)
		after, afterErr := s.encode(step.After)
		if err := errors.Join(beforeErr, afterErr); err != nil || s.offline() {
			return err
		}
		// Each Share has a finalizer of its own, so keep what other Shares do to the same claim.
		if earlier, written := s.writes.get(rendering.RefOf(before)); written && earlier.after != nil {
			finalizer, merged := plan.FinalizerOf(s.instance, share.Object.Name), earlier.after.DeepCopy()
			if controllerutil.ContainsFinalizer(after, finalizer) {
				controllerutil.AddFinalizer(merged, finalizer)
			} else {
				controllerutil.RemoveFinalizer(merged, finalizer)
			}
			after = merged
		}
		s.record(shareRef(share.Object.Name), Update, before, after).reason = step.Reason
	}
	return nil
}

// advise warns of what is valid, and may not be meant.
func (s *session) advise(share *survey.Share) {
	var counted plan.Tally
	counted.Warn(slices.Concat(share.Warnings(share.Tenant), plan.ProviderWarnings(share.Probe.Plan))...)
	for _, grant := range share.Grants {
		counted.Warn(grant.End.Warnings...)
	}
	ref := shareRef(share.Object.Name)
	for _, warning := range append(share.Advice(), counted.Warnings()...) {
		s.warnf(ref, "%s", warning)
	}
	if len(share.Rescued) > 0 {
		s.warnf(ref, "it cancels the pending deletion of %s", status.FirstFew(share.Rescued, 10))
	}
}

// reportCleanup reports what becomes of a deleted Share's data. Only the backend
// knows which of the tenants without a claim have a volume, so those are not listed.
func (s *session) reportCleanup(share *survey.Share) {
	ref, hasClaim, afterPods := shareRef(share.Object.Name), sets.New(""), false
	for _, grant := range share.Grants {
		if afterPods = afterPods || len(grant.Waits.Pods) > 0; len(grant.Volumes) > 0 {
			hasClaim.Insert(grant.Tenant)
		}
	}
	s.fail(ref, share.CleanupErr)
	others := false
	for _, step := range share.Cleanup {
		switch changes := plan.Changes([]plan.Step{step}); {
		case !hasClaim.Has(step.Volume.Tenant):
			others = others || len(changes) > 0
		case len(changes) == 0:
			s.warnf(ref, "volume %s is kept, since %s", step.Volume.Name, step.Reason)
		default:
			changes[0].AfterPods = afterPods
			s.recordAtBackend(share, changes[0])
		}
	}
	const rest = "each volume that it has made for a tenant who has no claim now is deleted"
	if w, pruned := s.writes.get(ref); others && pruned {
		w.affect(DeletesData, rest)
	} else if others {
		s.warnf(ref, rest)
	}
}

// noteKeptBackends warns of the deleted Backends that stay, since Shares name them.
func (s *session) noteKeptBackends(shares []*survey.Share) {
	for _, share := range shares {
		if ref := backendRef(share.Object.Spec.Backend); s.world.terminating[ref.Kind][ref] != nil &&
			!share.Deleting() {
			s.warnf(ref, "it stays, and keeps serving, until Share %s is deleted or moved", share.Object.Name)
		}
	}
}
