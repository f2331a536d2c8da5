package restorer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	shareplan "github.com/orlop-storage/orlop/core/internal/share/plan"
)

var (
	shareResource   = &kube.Resource{ID: kube.Shares, Version: v1alpha1.GroupVersion.Version, Kind: "Share"}
	backendResource = &kube.Resource{ID: kube.Backends, Version: v1alpha1.GroupVersion.Version, Kind: "Backend"}
	restoreResource = &kube.Resource{ID: "restores.orlop.dev", Version: v1alpha1.GroupVersion.Version, Kind: "Restore"}
)

// clusterState is the Shares, Backends and Restores that the cluster has before the restore.
type clusterState struct {
	// same says that the backup was made here.
	same     bool
	backends sets.Set[string]
	shares   []v1alpha1.Share
	// inputs has the Backend or source that names each Secret or ConfigMap.
	inputs map[types.NamespacedName]string
	history
}

// history is what the cluster's other Restores have done.
type history struct {
	// recovered are the Shares that came back. One that is gone since was deleted here.
	recovered sets.Set[string]
	// halfFilled names the Restore that left each volume so.
	halfFilled map[v1alpha1.ShareVolume]string
}

func historyOf(restores []v1alpha1.Restore) history {
	h := history{recovered: sets.New[string](), halfFilled: map[v1alpha1.ShareVolume]string{}}
	slices.SortStableFunc(restores, func(a, b v1alpha1.Restore) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	for _, restore := range restores {
		state := restore.Status
		if state.Phase == v1alpha1.PhaseCompleted || state.Phase == v1alpha1.PhasePartiallyFailed {
			h.recovered.Insert(state.RecoveredShares...)
		}
		for _, volume := range state.Volumes {
			if !volume.Filled {
				h.halfFilled[volume.ShareVolume] = restore.Name
			} else if len(restore.Spec.Paths) == 0 {
				maps.DeleteFunc(h.halfFilled, func(half v1alpha1.ShareVolume, _ string) bool {
					return contains(volume.ShareVolume, half)
				})
			}
		}
	}
	return h
}

// unfinished returns the Restore that left a part of a volume half filled, or "".
func (h history) unfinished(volume v1alpha1.ShareVolume) (restore string) {
	for half, name := range h.halfFilled {
		if contains(half, volume) || contains(volume, half) {
			restore = max(restore, name)
		}
	}
	return restore
}

// contains reports whether inner is outer, or a folder in it.
func contains(outer, inner v1alpha1.ShareVolume) bool {
	_, within := archive.Within(archive.CleanPath(outer.Path), archive.CleanPath(inner.Path))
	return within && outer.Backend == inner.Backend && outer.Volume == inner.Volume
}

func listAll[T any](ctx context.Context, r *Restorer, resource *kube.Resource) (all []T, err error) {
	if !r.discovery.Serves(resource) {
		return nil, nil
	}
	err = r.Cluster.List(ctx, resource, kube.Query{}, func(o kube.Object) error {
		all = append(all, *new(T))
		return o.Decode(&all[len(all)-1])
	})
	return all, err
}

func (r *Restorer) readClusterState(ctx context.Context) error {
	id, idErr := r.Cluster.ID(ctx)
	shares, sharesErr := listAll[v1alpha1.Share](ctx, r, shareResource)
	backends, backendsErr := listAll[v1alpha1.Backend](ctx, r, backendResource)
	restores, restoresErr := listAll[v1alpha1.Restore](ctx, r, restoreResource)
	restores = slices.DeleteFunc(restores, func(other v1alpha1.Restore) bool { return other.UID == r.Restore.UID })
	r.current = clusterState{
		same: id == r.Manifest.Cluster, shares: shares, history: historyOf(restores),
		backends: sets.New[string](),
	}
	for _, backend := range backends {
		r.current.backends.Insert(backend.Name)
	}
	return cmp.Or(idErr, sharesErr, backendsErr, restoresErr)
}

// restoresEverything reports whether a spec asks for all of a backup, under the names that it had.
func restoresEverything(spec v1alpha1.RestoreSpec) bool {
	return (len(spec.IncludeNamespaces) == 0 || slices.Contains(spec.IncludeNamespaces, "*")) &&
		len(spec.ExcludeNamespaces)+len(spec.IncludeResources)+len(spec.ExcludeResources) == 0 &&
		len(spec.NamespaceMapping)+len(spec.Paths) == 0 && spec.LabelSelector == nil && spec.ResourcePrefix == "" &&
		(spec.IncludeClusterResource == nil || *spec.IncludeClusterResource)
}

// hasNoShares reports whether the cluster has no Shares, other than copies that lie outside a backup's namespaces.
func (s clusterState) hasNoShares(namespaces sets.Set[string]) bool {
	return !slices.ContainsFunc(s.shares, func(share v1alpha1.Share) bool {
		return !isCopy(&share) || namespaces.HasAny(shareplan.Compile("", &share).Named().UnsortedList()...)
	})
}

// planRecovery decides whether the Shares themselves come back, and what they need.
func (r *Restorer) planRecovery(ctx context.Context) error {
	// Once past its first stage, a restore keeps to what it recorded: the cluster has Shares by then.
	deciding := r.before.Stage == "" || r.before.Stage == v1alpha1.StageInitial
	recovering := deciding && restoresEverything(r.spec) && !r.spec.CopyShares && !r.current.same &&
		r.current.hasNoShares(r.contents.Namespaces())
	recorded := sets.New(r.before.RecoveredShares...)
	return r.contents.List(ctx, shareResource, kube.Query{}, func(share kube.Object) error {
		if !recorded.Has(share.Name) && (!recovering || r.current.recovered.Has(share.Name)) {
			return nil
		}
		// Its first claim was deleted. Restored without status, it would share a later claim of that name.
		if share.Text(`status.conditions.#(type=="Ready").reason`) == v1alpha1.ReasonClaimGone {
			return nil
		}
		r.addToRecovery(share)
		if isOfOffer(share) && r.plan.recovery.Has(share.Key()) {
			r.plan.recovery.Delete(share.Key()) // The backup lacks the offer.
			return nil
		}
		r.plan.recovered.Insert(share.Name)
		name := share.Text("spec.backend")
		backend, err := r.contents.Get(kube.Key{Resource: kube.Backends, Name: name})
		if err == nil && r.rules.Backend(name) == name && !r.current.backends.Has(name) {
			r.addToRecovery(backend)
		}
		return nil
	})
}

// addToRecovery adds an object to a recovery or, if Orlop rendered it and the backup has its source, that source.
func (r *Restorer) addToRecovery(o kube.Object) {
	key := o.Key()
	owner, rendered := apply.OwnerOf(&metav1.ObjectMeta{Annotations: o.Map("metadata.annotations")})
	if resource := r.archivedResource(owner.Kind); rendered && resource != nil {
		source := kube.Key{Resource: resource.ID, Namespace: owner.Namespace, Name: owner.Name}
		if _, err := r.contents.Get(source); err == nil {
			key = source
		}
	}
	r.plan.recovery.Insert(key)
}

// RecoveredShares names the Shares that come back with the site.
func (r *Restorer) RecoveredShares() []string { return sets.List(r.plan.recovered) }

// listShares finds the Shares that the cluster will have. One that it has is never replaced.
func (r *Restorer) listShares(ctx context.Context) error {
	for i, share := range r.current.shares {
		if share.DeletionTimestamp == nil {
			r.plan.shares[share.Name] = shareplan.Compile(r.Instance, &r.current.shares[i])
		}
	}
	return r.contents.List(ctx, shareResource, kube.Query{}, func(o kube.Object) error {
		_, live := r.plan.shares[o.Name]
		named := r.plan.chosen.Has(o.Key()) && !live
		if named || r.plan.recovered.Has(o.Name) {
			r.plan.returning = append(r.plan.returning, o.Name)
		}
		if live || !named && !r.plan.recovered.Has(o.Name) {
			return nil
		}
		share := &v1alpha1.Share{}
		err := o.Decode(share)
		r.plan.shares[o.Name] = shareplan.Compile(r.Instance, share)
		// The hold is in its status, so a new Share would have the edit as if it were approved.
		if edit := r.plan.shares[o.Name].Widening(); edit != "" {
			r.plan.unapproved[o.Name] = edit
			metav1.SetMetaDataAnnotation(&share.ObjectMeta, v1alpha1.AnnotationPaused, "true")
		}
		return err
	})
}

// warnOfGrants says who gets access from the Shares that come back. The old cluster may have withdrawn it since.
func (r *Restorer) warnOfGrants(context.Context) error {
	for _, name := range r.plan.returning {
		if edit := r.plan.unapproved[name]; edit != "" {
			r.Problems.Warnf("Share "+name, "recover", "it comes back paused, since nobody had approved %s; "+
				"correct it, remove the annotation %s, and restore again", edit, v1alpha1.AnnotationPaused)
			continue
		}
		share := r.plan.shares[name]
		r.Problems.Warnf("Share "+name, "recover",
			"it comes back on its old volume, whose files are kept, and grants %s",
			describeGrants(share, r.tenantsOf(share)))
	}
	return nil
}

func describeGrants(share *shareplan.Terms, existing tenants) string {
	const shown = 12
	granted := map[shareplan.Access][]string{}
	for _, name := range slices.Sorted(maps.Keys(existing)) {
		given := existing.access(share, name)
		granted[given] = append(granted[given], name)
	}
	var parts []string
	for _, given := range []shareplan.Access{shareplan.Write, shareplan.Read} {
		if names := granted[given]; len(names) > 0 {
			parts = append(parts, fmt.Sprintf("%s access to %s", given, status.FirstFew(names, shown)))
		}
	}
	return cmp.Or(strings.Join(parts, "; "), "nothing yet")
}
