package restorer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// mounted returns the first of some claims, each NAMESPACE/NAME, that an object or its pods would mount.
func mounted(o kube.Object, claims []string) string {
	// Operators' kinds hold pod templates too, at paths of their own.
	named, stems := o.Texts("@dig:claimName"), rewrite.Rules{}.ClaimStems(o)
	for _, claim := range claims {
		stem, _, _ := kube.CutOrdinal(claim)
		isClaim := func(name string) bool { return o.Namespace+"/"+name == claim }
		if slices.ContainsFunc(named, isClaim) {
			return claim
		}
		for key := range stems {
			if key.Namespace+"/"+key.Name == stem {
				return claim
			}
		}
	}
	return ""
}

// failIfDataMissing fails an object whose pods would start on a volume that lacks data.
func (r *Restorer) failIfDataMissing(ctx context.Context, it *item) error {
	failed := r.FailedClaims()
	if len(failed) == 0 || r.isFoundation(it.archived.Resource) {
		return nil
	}
	claim := mounted(it.archived, failed)
	if claim == "" {
		return nil
	}
	live, found, err := r.Cluster.Find(ctx, it.archived.Resource, it.target.Namespace, it.target.Name)
	if err != nil || found && !live.Terminating() && r.spec.ExistingResourcePolicy != v1alpha1.ExistingUpdate {
		return err
	}
	return failf("it is left out, since the data of its claim %s did not come back; restore again once that is mended",
		claim)
}

func (r *Restorer) noteClaim(key kube.Key, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.absentClaims[key] = err; err == nil {
		delete(r.absentClaims, key)
	}
}

// awaitOwnClaims holds back a StatefulSet that would make an empty claim in place of one that is yet to come.
// It wraps the claim's error, so that both are put off, or both fail.
func (r *Restorer) awaitOwnClaims(o kube.Object) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.absentClaims) == 0 {
		return nil
	}
	stems := r.rules.ClaimStems(o)
	for key, err := range r.absentClaims {
		stem, _, _ := kube.CutOrdinal(key.Name)
		if stems[kube.Key{Resource: kube.Claims, Namespace: key.Namespace, Name: stem}] != "" {
			return fmt.Errorf("it is left out, or it would make an empty claim in place of %s: %w", key.Name, err)
		}
	}
	return nil
}

// moveRelease makes Helm's record that of the copy, or uninstalling the copy would delete the original.
func (r *Restorer) moveRelease(ctx context.Context, it *item) error {
	var unread error
	release := rewrite.Release{
		Rules: r.rules,
		Resource: func(kind schema.GroupKind) *kube.Resource {
			if served := r.discovery.Find(kind); served != nil {
				return served
			}
			return r.archivedResource(kind)
		},
		Originals: func(resource *kube.Resource, namespace, name string) (bool, error) {
			live, found, err := r.Cluster.Find(ctx, resource, namespace, name)
			unread = errors.Join(unread, err)
			return found && !r.created(live), err
		},
	}
	if err := release.Move(it.fields, it.archived); unread != nil {
		return unread
	} else if err != nil {
		return failf("it is left out, since Helm would go by it to change the original: %v", err)
	}
	if len(release.Dropped) > 0 {
		it.warnf("the copy's Helm release lacks what the original has outside its namespace: %s",
			status.FirstFew(release.Dropped, 5))
	}
	return nil
}
