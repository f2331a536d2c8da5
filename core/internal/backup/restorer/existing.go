package restorer

import (
	"context"
	"fmt"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
)

// reconcileExisting deals with an object that was there before the restore.
func (r *Restorer) reconcileExisting(ctx context.Context, it *item, live kube.Object) error {
	switch it.target.Resource {
	case kube.Volumes:
		return r.rebind(ctx, it, live)
	case kube.Claims:
		r.keepClaim(it.String())
		return nil
	case kube.Namespaces:
		// Its labels decide what it may reach, and they may have been withdrawn since.
		r.note(Keep, it.String(), "")
		return nil
	}
	patch, err := r.rules.Patch(live, it.fields)
	if err != nil {
		return objectError{err}
	}
	why := ""
	switch {
	case patch == nil:
		r.note(Keep, it.String(), "")
		return nil
	case it.target.Resource == kube.ServiceAccounts:
	case r.spec.ExistingResourcePolicy != v1alpha1.ExistingUpdate:
		why = "it exists and differs from the backup; existingResourcePolicy: update would change it"
	case it.target.Namespace == "" && len(r.rules.Namespaces) > 0:
		why = "it exists and differs, and a restore that maps namespaces changes nothing that the originals use"
	}
	if why != "" {
		r.note(Keep, it.String(), why)
		r.Problems.Warnf(it.String(), "keep", "%s", why)
		return nil
	}
	return r.update(ctx, it, live, patch)
}

func (r *Restorer) update(ctx context.Context, it *item, live kube.Object, patch []byte) error {
	r.note(Update, it.String(), "")
	if r.DryRun != nil {
		return nil
	}
	err := r.Cluster.Patch(ctx, live, patch)
	if kube.Refused(err) {
		r.Problems.Warnf(it.String(), "update", "%v", err)
		return nil
	}
	return err
}

func (r *Restorer) keepClaim(claim string) {
	const why = "it exists, and a restore never overwrites data"
	r.note(Keep, claim, why)
	r.Problems.Warnf(claim, "keep", why)
}

// rebind frees a retained PV for the claim that it was bound to, which is about to come back.
func (r *Restorer) rebind(ctx context.Context, it *item, live kube.Object) error {
	claim := rewrite.ClaimOf(it.archived)
	if live.Text("status.phase") != "Released" || !r.plan.chosen.Has(claim) || rewrite.ClaimOf(live) != r.rules.Target(claim) {
		r.note(Keep, it.String(), "")
		return nil
	}
	return r.update(ctx, it, live, fmt.Appendf(nil,
		`{"metadata":{"resourceVersion":%q},"spec":{"claimRef":{"uid":null,"resourceVersion":null}}}`, live.Meta("resourceVersion")))
}
