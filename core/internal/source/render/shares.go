package render

import (
	"context"
	"slices"

	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
)

func shareRules(entry *catalog.Entry, rules *hub.Rules) {
	if !slices.ContainsFunc(entry.Writes, changes.IsShare) {
		return
	}
	rules.Allow("", "persistentvolumes", "list")
	rules.Allow("", "namespaces", "list")
	for _, kind := range entry.Tenants {
		rules.Allow(kind.Group(), kind.Resource, "list")
	}
}

// brakeClaimLosses puts all the claims that the plan would lose through the brake, as
// one set. Each Share alone might stay under the limit, or be gone.
func (s *sourceSync) brakeClaimLosses(ctx context.Context, plan *changes.Plan) error {
	withdrawal, err := s.source.Withdrawal(ctx, *plan, changes.NewTenancy(s.reader, s.instance))
	if err == nil {
		err = s.brake.Review(ctx,
			brake.Removal{Owner: s.source.Object, Noun: "claims", Losses: withdrawal.Losses, Total: withdrawal.Total})
	}
	if err != nil {
		s.source.HoldWithdrawal(plan, withdrawal)
	}
	return err
}

// releaseClaims tells the Share controller, before a released Share is deleted, to
// leave its claims. A crash in between leaves a Share that is deleted next time.
func (s *sourceSync) releaseClaims(ctx context.Context, step changes.Step) error {
	if marked := s.source.Pruned(step); marked != step.Live {
		return s.patchTo(ctx, step.Live, marked)
	}
	return nil
}
