package restorer

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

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
	if it.target.Resource == kube.Pods && live.Controller("uid") != "" {
		r.note(Keep, it.String(), "its "+live.Controller("kind")+" looks after it")
		return nil
	}
	if r.isTenant(live.Resource) {
		r.keepLabels(it, live)
	}
	patch, err := r.rules.Patch(live, it.fields)
	if err != nil {
		return objectError{err}
	}
	merged := it.target.Resource == kube.ServiceAccounts
	switch why := r.whyNotUpdate(it, live); {
	case patch == nil:
		r.note(Keep, it.String(), "")
		if why != "" || merged || !rewrite.ManagedByRestore(live) {
			return nil
		}
	case why != "":
		r.note(Keep, it.String(), why)
		r.Problems.Warnf(it.String(), "keep", "%s", why)
		return nil
	default:
		if err := r.update(ctx, it, live, patch); err != nil || r.DryRun != nil {
			return err
		}
		if live, err = r.Cluster.Get(ctx, live.Resource, live.Namespace, live.Name); err != nil {
			return err
		}
	}
	return r.restoreManagers(ctx, it, live, merged)
}

// keepLabels leaves a tenant the labels that it has, since Shares grant by them.
func (r *Restorer) keepLabels(it *item, live kube.Object) {
	now, then := labels.Merge(live.Labels(), nil), labels.Merge(it.archived.Labels(), nil)
	delete(now, v1alpha1.LabelRestore)
	delete(then, v1alpha1.LabelRestore)
	if it.fields.SetLabels(now); !labels.Equals(now, then) {
		r.Problems.Warnf(it.String(), "keep",
			"its labels differ from the backup's, and stay: Shares grant access by them")
	}
}

// whyNotUpdate says why an object that differs from the backup is left so, or "".
func (r *Restorer) whyNotUpdate(it *item, live kube.Object) string {
	const differs = "it exists and differs from the backup"
	mapped := it.target.Namespace != it.archived.Namespace
	switch {
	case it.target.Resource == kube.Shares:
		return differs + ", and a restore never changes a Share"
	case live.Labels().Has(v1alpha1.LabelManagedBy):
		return differs + ", and Orlop manages it"
	case it.target.Resource == kube.ServiceAccounts:
		return ""
	case r.spec.ExistingResourcePolicy != v1alpha1.ExistingUpdate:
		return differs + "; existingResourcePolicy: update would change it"
	case len(r.rules.Namespaces) > 0 && !mapped && (live.Namespace == "" || r.rules.Alters(it.archived)):
		return "it exists and differs, and a restore that maps namespaces changes nothing that the originals use"
	case r.namesOne(live.Resource, it.archived.Name):
		return ""
	case r.current.readerOf(live) != "":
		return differs + ", and " + r.current.readerOf(live) + " reads it; to update it, name it in includeResources"
	case !r.current.same && rewrite.Infrastructure(live):
		return differs + ", and is a part of this cluster; to update it, name it in includeResources"
	}
	return ""
}

// namesOne reports whether includeResources names an object, and not just its whole kind.
func (r *Restorer) namesOne(resource *kube.Resource, name string) bool {
	return r.filter.Names(resource, name) && !r.filter.Names(resource, "")
}

func (r *Restorer) update(ctx context.Context, it *item, live kube.Object, patch []byte) error {
	r.note(Update, it.String(), "")
	if r.DryRun != nil {
		return nil
	}
	if err := r.Cluster.Patch(ctx, live, patch); err != nil {
		return fmt.Errorf("it keeps what it has, since its update failed: %w", err)
	}
	return nil
}

func (r *Restorer) keepClaim(claim string) {
	why := "it exists, and a restore never overwrites data"
	if policy := r.spec.DataPolicy; policy == v1alpha1.DataFillMissing || policy == v1alpha1.DataOverwrite {
		why = "it exists, and dataPolicy counts only for a Share's own volume; delete the claim, or map the namespace"
	}
	r.note(Keep, claim, why)
	r.Problems.Warnf(claim, "keep", "%s", why)
}

// rebind frees a retained PV for the claim that it was bound to, which is about to come back.
func (r *Restorer) rebind(ctx context.Context, it *item, live kube.Object) error {
	claim := rewrite.ClaimOf(it.archived)
	if live.Text("status.phase") != "Released" || !r.plan.chosen.Has(claim) ||
		rewrite.ClaimOf(live) != r.rules.Target(claim) {
		r.note(Keep, it.String(), "")
		return nil
	}
	return r.update(ctx, it, live, fmt.Appendf(nil,
		`{"metadata":{"resourceVersion":%q},"spec":{"claimRef":{"uid":null,"resourceVersion":null}}}`,
		live.Meta("resourceVersion")))
}
