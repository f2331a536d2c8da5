package share

import (
	"context"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/grant"
	"github.com/orlop-storage/orlop/core/internal/status"
)

const viewRetry = 200 * time.Millisecond

// checkView guards a per-tenant grant of a volume that another Share makes. The
// backend is not asked about such a view, so a tenant who is refused the volume
// could otherwise still read it.
func (p *pass) checkView(ctx context.Context, volume string) error {
	if p.unchecked() {
		return errUnknown
	}
	var shares v1alpha1.ShareList
	if err := p.Served.List(ctx, &shares, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list Shares: %w", err)
	}
	for i := range shares.Items {
		if share := &shares.Items[i]; share.Spec.PerTenant && share.Name != p.key.share && share.DeletionTimestamp == nil {
			if err := p.checkMaker(ctx, share.Name, volume); err != nil {
				return err
			}
		}
	}
	if holder := p.volumes.holder(p.backendID, volume); holder != "" && holder != p.key.tenant {
		return status.Failedf(v1alpha1.ReasonConflict, "volume %s is tenant %s's, so it is not shown to another; rename one of the two", volume, holder)
	}
	return nil
}

// checkMaker waits until a Share that may make the volume has dealt with this tenant.
func (p *pass) checkMaker(ctx context.Context, share, volume string) error {
	wait := func() error {
		p.again = viewRetry
		return errUnknown
	}
	maker := p.ledger.snapshot(share)
	if maker == nil || maker.unchecked() {
		return wait()
	}
	if maker.halted != nil || maker.backendID != p.backendID {
		return nil
	}
	tenant, err := maker.tenants.get(ctx, p.key.tenant)
	if err != nil || maker.Access(tenant) == grant.None {
		return err
	}
	switch made, listed := p.ledger.state(grantKey{share, p.key.tenant}); {
	case made.view:
		return nil
	case !listed || made.stage == unknown || made.stage == deferred:
		return wait()
	case made.volume == volume && !p.volumes.ready(grantKey{share, p.key.tenant}) && made.problem != nil:
		return status.Failedf(made.problem.Reason, "Share %s has not given it volume %s: %s", share, volume, made.problem.Message)
	default:
		return nil
	}
}
