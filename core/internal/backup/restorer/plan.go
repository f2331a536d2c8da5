package restorer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
	"github.com/orlop-storage/orlop/core/internal/backup/selection"
)

// plan holds keys, never objects.
type plan struct {
	// chosen is the objects to restore and the Shares' claims.
	chosen sets.Set[kube.Key]
	steps  []step
	// namespaces are those in the backup that have something to restore.
	namespaces sets.Set[string]
	// owners are the UIDs that objects name as their owner.
	owners      sets.Set[string]
	saved       map[kube.Key]archive.Volume
	shareClaims []kube.Key
	// anew has the claims that get a new volume.
	anew sets.Set[kube.Key]
	// shares are the cluster's, and those to be restored.
	shares []v1alpha1.Share
}

type step struct {
	resource *kube.Resource
	keys     []kube.Key
}

func (r *Restorer) makePlan(ctx context.Context) error {
	r.plan = plan{
		chosen: sets.New[kube.Key](), namespaces: sets.New[string](), owners: sets.New[string](),
		saved: map[kube.Key]archive.Volume{}, anew: sets.New[kube.Key](),
	}
	r.rules.Restored = r.plan.chosen.Has
	for _, volume := range r.Manifest.Volumes {
		r.plan.saved[kube.Key{Resource: kube.Claims, Namespace: volume.Namespace, Name: volume.Claim}] = volume
	}
	if err := r.checkNames(); err != nil {
		return err
	}
	keys, stems := map[*kube.Resource][]kube.Key{}, map[kube.Key]string{}
	err := selection.Walk{Filter: r.filter, Source: r.contents, Resources: r.contents.Resources, Take: func(o kube.Object) error {
		if !r.admit(o) {
			return nil
		}
		r.plan.chosen.Insert(o.Key())
		r.plan.owners.Insert(o.OwnerUIDs()...)
		if o.Namespace != "" {
			r.plan.namespaces.Insert(o.Namespace)
		}
		if o.Resource.ID == kube.StatefulSets {
			maps.Copy(stems, r.rules.ClaimStems(o))
		}
		if _, isShares := shareOf(o); isShares {
			r.plan.shareClaims = append(r.plan.shareClaims, o.Key())
		} else {
			keys[o.Resource] = append(keys[o.Resource], o.Key())
		}
		return nil
	}}.Run(ctx)
	if err != nil {
		return err
	}
	for _, resource := range slices.SortedFunc(maps.Keys(keys), rewrite.Compare) {
		r.plan.steps = append(r.plan.steps, step{resource, keys[resource]})
	}
	r.nameClaims(stems)
	for _, refine := range []func(context.Context) error{r.leaveToControllers, r.planVolumes, r.listShares, r.refuseWritableCopies} {
		if err := refine(ctx); err != nil {
			return err
		}
	}
	r.dropCollisions()
	for i := range r.plan.steps {
		s := &r.plan.steps[i]
		s.keys = slices.DeleteFunc(s.keys, func(key kube.Key) bool { return !r.plan.chosen.Has(key) })
		r.totalItems.Add(int64(len(s.keys)))
	}
	if r.Manifest.Phase == v1alpha1.PhasePartiallyFailed {
		r.Problems.Warnf("Backup "+r.Manifest.Name, "read", "it is PartiallyFailed, so something is missing; orlop backup describe says what")
	}
	if len(r.plan.chosen) == 0 {
		r.Problems.Warnf("Backup "+r.Manifest.Name, "filter", "nothing in it is to be restored")
	}
	return nil
}

// checkNames catches slips of the pen. With one in the mapping, a copy would
// land on the original.
func (r *Restorer) checkNames() error {
	held, mapped := r.contents.Namespaces(), 0
	for from := range r.spec.NamespaceMapping {
		if held.Has(from) {
			mapped++
		} else {
			r.Problems.Warnf("Namespace "+from, "map", "the backup does not hold it")
		}
	}
	if mapped == 0 && len(r.spec.NamespaceMapping) > 0 {
		return job.Invalid([]string{fmt.Sprintf("namespaceMapping maps none of the backup's namespaces, which are: %s", strings.Join(sets.List(held), ", "))})
	}
	for _, namespace := range r.filter.Namespaces() {
		if namespace != "" && !held.Has(namespace) {
			r.Problems.Errorf("Namespace "+namespace, "filter", "includeNamespaces names it, and the backup does not hold it")
		}
	}
	included, excluded := r.filter.UnknownKinds(slices.Concat(r.contents.Resources, r.discovery.Resources))
	for _, kind := range slices.Concat(included, excluded) {
		r.Problems.Warnf(kind, "filter", "neither the backup nor the cluster has such a kind")
	}
	return nil
}

// admit reports whether an object that the filters took is to be restored.
func (r *Restorer) admit(o kube.Object) bool {
	named, manager := r.filter.Names(o.Resource, o.Name), o.Labels()[v1alpha1.LabelManagedBy]
	_, isShares := shareOf(o)
	served := r.discovery.Find(o.Resource.GroupKind())
	switch {
	case rewrite.Transient(o) || served != nil && served.ListOnly:
		r.note(Skip, o.String(), "such objects are never restored")
	case o.Resource.ID == kube.Volumes && o.Annotation(v1alpha1.AnnotationVolume) != "":
		r.note(Skip, o.String(), "it belongs to a Share")
	case isShares, named && rewrite.Own(o.Resource):
		return true
	case o.Resource.ID == kube.CRDs && rewrite.Own(&kube.Resource{ID: o.Name}):
		r.note(Skip, o.String(), "Orlop's installation brings its CRDs")
	case rewrite.Own(o.Resource):
		r.skip(o.String(), "Orlop's own kinds are restored only when includeResources names them")
	case manager != "":
		r.skip(o.String(), "Orlop made it for "+o.Annotation(v1alpha1.AnnotationOwner)+", and makes it again from that")
	case o.Resource.ID == kube.Snapshots && o.Text("status.readyToUse") != "true",
		o.Resource.ID == kube.SnapshotContents && o.Text("status.snapshotHandle") == "":
		r.skip(o.String(), "it was not ready when the backup was made")
	default:
		return true
	}
	return false
}

func (r *Restorer) keysOf(resource string) []kube.Key {
	for _, s := range r.plan.steps {
		if s.resource.ID == resource {
			return s.keys
		}
	}
	return nil
}

// each visits the archived objects of a kind that are still in the plan.
func (r *Restorer) each(resource string, visit func(kube.Object) error) error {
	for _, key := range r.keysOf(resource) {
		if !r.plan.chosen.Has(key) {
			continue
		}
		o, err := r.contents.Get(key)
		if err != nil {
			return err
		}
		if err := visit(o); err != nil {
			return err
		}
	}
	return nil
}

func (r *Restorer) nameClaims(stems map[kube.Key]string) {
	for _, key := range slices.Concat(r.keysOf(kube.Claims), r.plan.shareClaims) {
		stem, ordinal, ok := kube.CutOrdinal(key.Name)
		if renamed := stems[kube.Key{Resource: kube.Claims, Namespace: key.Namespace, Name: stem}]; ok && renamed != "" {
			r.rules.ClaimNames[key] = renamed + "-" + ordinal
		}
	}
}

// leaveToControllers drops what a prefixed workload makes for itself. A copy has
// the original's labels, so the original would adopt its pods and then scale down.
func (r *Restorer) leaveToControllers(context.Context) error {
	if r.rules.Prefix == "" {
		return nil
	}
	for _, resource := range []string{kube.Pods, kube.ReplicaSets, "controllerrevisions.apps"} {
		err := r.each(resource, func(o kube.Object) error {
			if o.Controller("uid") != "" {
				r.plan.chosen.Delete(o.Key())
				r.note(Skip, o.String(), "its "+o.Controller("kind")+" makes it anew")
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// dropCollisions keeps the first of the objects that a mapping gives one identity.
func (r *Restorer) dropCollisions() {
	held, targets := r.contents.Namespaces(), sets.New[string]()
	for namespace := range held {
		targets.Insert(r.rules.Namespace(namespace))
	}
	if len(targets) == len(held) {
		return
	}
	taken := map[kube.Key]kube.Key{}
	for _, s := range r.plan.steps {
		for _, key := range s.keys {
			if !r.plan.chosen.Has(key) {
				continue
			}
			first, collides := taken[r.rules.Target(key)]
			if !collides {
				taken[r.rules.Target(key)] = key
				continue
			}
			r.plan.chosen.Delete(key)
			if key.Resource != kube.Namespaces && (key.Resource != kube.ServiceAccounts || key.Name != "default") {
				r.Problems.Errorf(s.resource.Describe(key.Namespace, key.Name), "map", "the one in %s gets the same namespace and name", first.Namespace)
			}
		}
	}
}
