package changes

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	shareplan "github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// IsShare reports whether kind is Orlop's Share.
func IsShare(kind provider.Kind) bool {
	return kind.Kind == "Share" && kind.Group() == v1alpha1.GroupVersion.Group
}

// Withdrawal is the claims that a plan's changes to Shares would finally remove.
type Withdrawal struct {
	Losses []brake.Loss
	// Total is the number of claims that the Shares with losses hold.
	Total int
	// safe holds the indexes of the steps that are known to lose nothing.
	safe map[int]bool
}

// Withdrawal returns the claims that the plan would remove. Even with an error, the
// result can be passed to [Source.HoldWithdrawal].
func (s Source) Withdrawal(ctx context.Context, plan Plan, tenancy *Tenancy) (Withdrawal, error) {
	all := Withdrawal{safe: map[int]bool{}}
	for i, step := range plan.Steps {
		if !mayWithdraw(step) {
			continue
		}
		losses, total, err := s.lossesOf(ctx, step, tenancy)
		if err != nil {
			return all, fmt.Errorf("count the claims of %s: %w", step.Ref(), err)
		}
		if all.safe[i] = len(losses) == 0; !all.safe[i] {
			all.Losses, all.Total = append(all.Losses, losses...), all.Total+total
		}
	}
	return all, nil
}

func mayWithdraw(step Step) bool {
	released := step.Action == Release || step.Action == Prune && step.Release
	return IsShare(step.Kind) && step.Live != nil && step.Err == nil && step.Action != apply.None && !released
}

func (s Source) lossesOf(ctx context.Context, step Step, tenancy *Tenancy) (losses []brake.Loss, total int, err error) {
	object := step.Desired
	if step.Action == Prune {
		object = step.Live
	}
	share, err := DecodeShare(object)
	if err != nil {
		return nil, 0, nil
	}
	if step.Action == Prune {
		share.Spec = v1alpha1.ShareSpec{TenantKind: share.Spec.TenantKind, ClaimName: share.Spec.ClaimName}
	}
	terms := shareplan.Compile(s.Instance, share)
	volumes, err := tenancy.volumesOf(ctx, share.Name)
	if err != nil || len(volumes) == 0 {
		return nil, 0, err
	}
	tenants, err := tenancy.tenantsOf(ctx, terms.TenantKind())
	if err != nil {
		return nil, 0, err
	}
	removal := terms.Removal(volumes, func(name string) *shareplan.Tenant { return tenants[name] }, nil)
	return removal.Losses, removal.Total, nil
}

// DecodeShare returns object as a Share.
func DecodeShare(object *unstructured.Unstructured) (*v1alpha1.Share, error) {
	share := &v1alpha1.Share{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, share); err != nil {
		return nil, provider.Errorf(provider.CodeInvalid, "Share %s: %v", object.GetName(), err)
	}
	return share, nil
}

// HoldWithdrawal changes the plan so that no claim is lost, while additions go on.
func (s Source) HoldWithdrawal(plan *Plan, withdrawal Withdrawal) {
	for i := range plan.Steps {
		step := &plan.Steps[i]
		switch {
		case step.Kind.Group() != v1alpha1.GroupVersion.Group || withdrawal.safe[i]:
		case step.Action == Prune:
			step.Held = true // A Backend too: a deletion cannot be taken back.
		case mayWithdraw(*step):
			share := step.Apply.Object
			share.SetAnnotations(labels.Merge(share.GetAnnotations(), labels.Set{
				v1alpha1.AnnotationKeepClaims: s.Owner().String(),
			}))
			step.Action, _, step.Err = s.Instance.Diff(*step.Apply, step.Live)
		}
	}
}
