package selection

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

// controlledKinds are what workloads make, each after all that can make it.
var controlledKinds = []string{kube.Jobs, kube.ReplicaSets, "controllerrevisions.apps", kube.Pods}

// usedKinds are the kinds that others can bring along, each after all that can
// bring it. Listed in this order, one pass finds everything.
var usedKinds = []string{
	kube.ServiceAccounts, kube.Services, kube.RoleBindings, kube.ClusterRoleBindings, kube.Claims, kube.Volumes,
	kube.Shares, kube.Backends,
	kube.Roles, kube.ClusterRoles, kube.ConfigMaps, kube.Secrets, kube.StorageClasses, kube.PriorityClasses,
	kube.SnapshotContents, kube.SnapshotClasses, kube.CRDs, kube.Namespaces,
}

var walkOrder = slices.Concat(controlledKinds, usedKinds)

// Walk is one pass over a source.
type Walk struct {
	Filter    *Filter
	Source    kube.Source
	Resources []*kube.Resource
	// Saving says that Source is a cluster to back up, and not an archive.
	Saving bool
	// Take gets each object that is selected or used.
	Take func(kube.Object) error
	// LeftOut, if set, is told of each object that someone may miss, and why it is not taken.
	LeftOut func(o kube.Object, why string)
	// Unlistable, if set, is told of a list that was refused, and the walk goes on.
	Unlistable func(r *kube.Resource, namespace string, err error)
	// Expect, if set, is told how many more objects are likely to be taken.
	Expect func(count int64)
}

type walker struct {
	Walk
	used *uses
	// optedOut has the UIDs of the workloads that are labelled for exclusion, and of what they control.
	optedOut sets.Set[string]
	releases releases
}

// Run lists each kind once, and keeps no object.
func (walk Walk) Run(ctx context.Context) error {
	w := walker{Walk: walk, used: newUses(walk.Filter.Narrow()), optedOut: sets.New[string](), releases: newReleases()}
	resources := slices.DeleteFunc(slices.Clone(w.Resources), func(r *kube.Resource) bool {
		return !w.Filter.allowsKind(r)
	})
	slices.SortStableFunc(resources, func(a, b *kube.Resource) int {
		return cmp.Compare(slices.Index(walkOrder, a.ID), slices.Index(walkOrder, b.ID))
	})
	for _, r := range resources {
		if err := w.walkKind(ctx, r); err != nil {
			return err
		}
	}
	return w.takeReleases(ctx, resources)
}

func (w walker) walkKind(ctx context.Context, r *kube.Resource) error {
	selected, wanted := w.Filter.selectsKind(r), w.used.mayWant(r.ID)
	if !selected && !wanted {
		return nil
	}
	var query kube.Query
	if !wanted && len(w.Filter.selectors) == 1 {
		query.Labels = w.Filter.selectors[0].String()
	}
	if selected {
		query.Expect = w.Expect
	}
	namespaces := []string{""}
	// An account may be bound in any namespace.
	if r.Namespaced && (r.ID != kube.RoleBindings || !wanted || w.LeftOut == nil) {
		namespaces = w.Filter.Namespaces()
	}
	for _, query.Namespace = range namespaces {
		err := w.list(ctx, r, query, func(o kube.Object) error {
			used := wanted && w.used.wants(o)
			if used && r.ID == kube.RoleBindings && !w.Filter.covers(o) {
				w.leaveOut(o, "it binds an account of this backup, and lies in a namespace that is not backed up")
			}
			if !w.Filter.covers(o) || !used && !w.Filter.matches(o) {
				return nil
			}
			return w.offer(o)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w walker) list(ctx context.Context, r *kube.Resource, query kube.Query, visit func(kube.Object) error) error {
	err := w.Source.List(ctx, r, query, visit)
	if w.Unlistable != nil && kube.Refused(err) {
		w.Unlistable(r, query.Namespace, err)
		return nil
	}
	return err
}

// offer takes an object that is selected or used, unless something excludes it.
func (w walker) offer(o kube.Object) error {
	set, kind := o.Labels(), o.Resource.ID
	controlled := slices.Contains(controlledKinds, kind)
	switch {
	case set.Has(v1alpha1.LabelBackup): // A backup made it for its own use.
	case controlled && w.optedOut.Has(o.Controller("uid")):
		w.optOut(o)
	case w.Filter.Excludes(o.Resource, o.Name):
		if kind == kube.Claims {
			w.leaveOut(o, "excludeResources names it")
		}
	case optsOut(set):
		w.optOut(o)
		w.leaveOut(o, "it is labelled exclude-from-backup")
	case o.Terminating() && !InUse(o):
		if !controlled {
			w.leaveOut(o, "it is being deleted")
		}
	default:
		if w.used.add(o); w.Saving {
			w.used.addOrigins(o)
		}
		// To restore a few of a release's objects is not to restore the release.
		if w.Filter.Narrow() && (w.Saving || len(w.Filter.include) == 0) {
			w.releases.note(o)
		}
		return w.Take(o)
	}
	return nil
}

func (w walker) optOut(o kube.Object) {
	if _, makesPods := kube.PodPath(o.Resource.ID); makesPods && o.Meta("uid") != "" {
		w.optedOut.Insert(o.Meta("uid"))
	}
}

func (w walker) leaveOut(o kube.Object, why string) {
	if w.LeftOut != nil {
		w.LeftOut(o, why)
	}
}

// InUse reports whether an object is a claim or a PV whose deletion waits for the pods or the claim that use it.
func InUse(o kube.Object) bool {
	finalizer := map[string]string{
		kube.Claims: "kubernetes.io/pvc-protection", kube.Volumes: "kubernetes.io/pv-protection",
	}[o.Resource.ID]
	return o.Text("status.phase") == "Bound" && slices.Contains(o.Texts("metadata.finalizers"), finalizer)
}
