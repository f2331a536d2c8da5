package share

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/paging"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// execute carries out steps in order. A deletion that fails stops no other, so that
// one pod or claim cannot shield the rest.
func (p *grantSync) execute(ctx context.Context, outcome plan.Outcome) (failure error) {
	givesAccess := slices.ContainsFunc(outcome.Steps, func(step plan.Step) bool { return step.Access != plan.None })
	if slices.ContainsFunc(outcome.Steps, func(step plan.Step) bool { return step.Confirm }) {
		if err := p.confirm(ctx); err != nil {
			return err
		}
		if err := p.confirmRequest(ctx, givesAccess); err != nil {
			return err
		}
	}
	if givesAccess {
		if err := p.confirmOwner(ctx); err != nil {
			return err
		}
	}
	for _, step := range outcome.Steps {
		err := p.take(ctx, step)
		switch failure = cmp.Or(failure, err); {
		case err == nil:
			p.audit(step, outcome)
		case step.Action != plan.Delete && step.Action != plan.Evict:
			return failure
		}
	}
	return failure
}

func (p *grantSync) take(ctx context.Context, step plan.Step) error {
	switch step.Action {
	case plan.Create, plan.Update, plan.Repair, plan.Adopt:
		if step.ExclusiveVolume != "" {
			return p.createExclusive(ctx, step)
		}
		result, err := p.engine.Apply(ctx, step.Desired, step.Live)
		if result.Object != nil {
			p.written = result.Object.GetUID()
		}
		return p.explainRefusal(ctx, err)
	case plan.HandOver:
		if err := p.confirmSuccessor(ctx, step.Successor.Share); err != nil {
			return err
		}
		return client.IgnoreNotFound(p.engine.PatchTo(ctx, step.Live, step.After))
	case plan.Close:
		if err := p.checkDryRun(ctx, step.DryRun); err != nil {
			return plan.ErrReplacementBlocked(err)
		}
		err := p.engine.PatchTo(ctx, step.Live, step.After)
		if err == nil && len(*p.facts.Pods) > 0 {
			p.policy.Prove(step.Live.GetName())
		}
		return err
	case plan.Unprotect:
		if err := p.confirmUnused(ctx, step.Live.GetName()); err != nil {
			return err
		}
		return client.IgnoreNotFound(p.engine.PatchTo(ctx, step.Live, step.After))
	case plan.Rebind, plan.Nudge, plan.Release:
		return client.IgnoreNotFound(p.engine.PatchTo(ctx, step.Live, step.After))
	case plan.Delete:
		p.deleted.Set(step.Live.GetUID(), true, deletedFor)
		return p.engine.DeleteProven(ctx, step.Live)
	case plan.Evict:
		err := p.client.Delete(ctx, step.Live,
			client.Preconditions{UID: new(step.Live.GetUID())}, client.GracePeriodSeconds(step.GraceSeconds))
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete %s: %w", apply.Describe(step.Live), err)
		}
	default: // The outcome's order covers the steps at the backend.
	}
	return nil
}

// explainRefusal names a quota as the cause. The API server gives that only in its text.
func (p *grantSync) explainRefusal(ctx context.Context, err error) error {
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), " quota: ") {
		return err
	}
	_, _ = (&observer{grantSync: p}).Quotas(ctx) // So that a change to a quota wakes the grant.
	return status.Failedf(v1alpha1.ReasonQuotaExceeded,
		"a ResourceQuota of namespace %s refuses the claim; raise it: %v", p.key.Tenant, err)
}

// checkDryRun checks by dry runs that a replacement would be admitted. dryRun may be nil. Admission comes before the
// check of the name, which the old object still has.
func (p *grantSync) checkDryRun(ctx context.Context, dryRun *plan.DryRun) error {
	if dryRun == nil {
		return nil
	}
	for _, desired := range dryRun.Objects {
		object, err := p.instance.Mark(desired)
		if err == nil {
			err = p.client.Create(ctx, object, client.DryRunAll)
		}
		byFullQuota := apierrors.IsForbidden(err) && slices.ContainsFunc(dryRun.FullQuotas, func(quota string) bool {
			return strings.Contains(err.Error(), "quota: "+quota) // The refusal has no field for its cause.
		})
		if err != nil && !apierrors.IsAlreadyExists(err) && !byFullQuota {
			return fmt.Errorf("%s could not be made anew: %w", apply.Describe(desired.Object), err)
		}
	}
	return nil
}

// confirmUnused checks with the API server that no pod uses a claim, since the watch may lag.
func (p *grantSync) confirmUnused(ctx context.Context, claim string) error {
	return paging.Each(ctx, p.client, &corev1.PodList{}, func(object client.Object) error {
		pod := plan.PodFrom(object.(*corev1.Pod))
		if pod.Holds() && slices.Contains(pod.Claims, claim) {
			return errOutdated
		}
		return nil
	}, client.InNamespace(p.key.Tenant))
}
