package restorer

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
	"github.com/orlop-storage/orlop/core/internal/backup/selection"
	shareplan "github.com/orlop-storage/orlop/core/internal/share/plan"
)

// plan holds keys, never objects.
type plan struct {
	// chosen is the objects to restore and the Shares' claims.
	chosen sets.Set[kube.Key]
	steps  []step
	// namespaces are those in the backup that have something to restore.
	namespaces sets.Set[string]
	// owners are the UIDs that objects name as their owner.
	owners sets.Set[string]
	saved  map[kube.Key]archive.Volume
	// rendered has the UIDs of what Orlop makes again, and of what that controls.
	rendered sets.Set[string]

	classes classes
	// newVolume has the claims that get a new volume, and boundClass the class of those that keep theirs.
	newVolume  sets.Set[kube.Key]
	boundClass map[kube.Key]string

	shareClaims []*shareClaim
	// snapshotClaims are the Shares' claims that were saved as snapshots. shareClaims lacks them.
	snapshotClaims map[kube.Key]*shareClaim
	// shares are the cluster's, and those to be restored, which returning names.
	shares    map[string]*shareplan.Terms
	returning []string
	// byVolumeKey has the names of the shares with each key.
	byVolumeKey map[string][]string
	// unapproved has the edit that was held of each Share that comes back paused.
	unapproved map[string]string
	tenants    map[schema.GroupKind]tenants
	// live has the tenants that were there before the restore.
	live sets.Set[kube.Key]
	// recovered names the Shares that come back with the site. recovery is the objects that this takes.
	recovered     sets.Set[string]
	recovery      sets.Set[kube.Key]
	recoveryKinds sets.Set[string]
}

type step struct {
	resource *kube.Resource
	keys     []kube.Key
}

func (r *Restorer) makePlan(ctx context.Context) error {
	r.plan = plan{
		chosen: sets.New[kube.Key](), namespaces: sets.New[string](), owners: sets.New[string](),
		saved: map[kube.Key]archive.Volume{}, classes: classes{}, newVolume: sets.New[kube.Key](),
		boundClass: map[kube.Key]string{}, shares: map[string]*shareplan.Terms{},
		tenants: map[schema.GroupKind]tenants{},
		live:    sets.New[kube.Key](), recovered: sets.New[string](), recovery: sets.New[kube.Key](),
		recoveryKinds: sets.New[string](), rendered: sets.New[string](), unapproved: map[string]string{},
		snapshotClaims: map[kube.Key]*shareClaim{},
	}
	r.rules.Restored = r.plan.chosen.Has
	for _, volume := range r.Manifest.Volumes {
		r.plan.saved[kube.Key{Resource: kube.Claims, Namespace: volume.Namespace, Name: volume.Claim}] = volume
	}
	err := inOrder(ctx, r.readClusterState, r.listInputs, r.learnShortNames, r.checkNames, r.planRecovery, r.choose,
		r.leaveToControllers, r.dropCollisions, r.dropUnserved, r.listClasses, r.planVolumes,
		r.listShares, r.listRequests, r.listTenants, r.planShareClaims, r.planSnapshotClaims,
		r.warnOfGrants, r.checkDataFields)
	if err != nil {
		return err
	}
	for i := range r.plan.steps {
		s := &r.plan.steps[i]
		s.keys = slices.DeleteFunc(s.keys, func(key kube.Key) bool { return !r.plan.chosen.Has(key) })
		r.totalItems.Add(int64(len(s.keys)))
	}
	if r.Manifest.Phase == v1alpha1.PhasePartiallyFailed {
		r.Problems.Warnf("Backup "+r.Manifest.Name, "read",
			"it is PartiallyFailed, so something is missing; orlop backup describe says what")
	}
	return nil
}

// choose finds the objects that the filters take, and that can be restored.
func (r *Restorer) choose(ctx context.Context) error {
	keys, stems, matched := map[*kube.Resource][]kube.Key{}, map[kube.Key]string{}, false
	take := func(o kube.Object) error {
		share := r.shareOf(o)
		if matched = true; share == "" && !r.shouldRestore(o) {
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
		if share != "" {
			r.addShareClaim(o, share)
		} else {
			keys[o.Resource] = append(keys[o.Resource], o.Key())
		}
		return nil
	}
	err := selection.Walk{
		Filter: r.filter, Source: r.contents, Resources: r.contents.Resources, Take: take,
		LeftOut: func(o kube.Object, why string) { r.skip(o.String(), why) },
	}.Run(ctx)
	if err != nil {
		return err
	}
	for _, resource := range slices.SortedFunc(maps.Keys(keys), rewrite.Compare) {
		r.plan.steps = append(r.plan.steps, step{resource, keys[resource]})
	}
	r.nameClaims(stems)
	if !matched && !restoresEverything(r.spec) {
		r.Problems.Errorf("Backup "+r.Manifest.Name, "filter", "nothing in it matches the filters")
	} else if len(r.plan.chosen) == 0 {
		r.Problems.Warnf("Backup "+r.Manifest.Name, "filter", "nothing in it is to be restored")
	}
	return nil
}

// shouldRestore reports whether an object that the filters took is to be restored.
func (r *Restorer) shouldRestore(o kube.Object) bool {
	served := r.discovery.Find(o.Resource.GroupKind())
	switch transient := rewrite.Transient(o); {
	case r.plan.recovery.Has(o.Key()):
		r.plan.recoveryKinds.Insert(o.Resource.ID)
		return true
	case transient && o.Resource.ID == kube.Jobs && o.Controller("uid") == "":
		r.skip(o.String(), "it had ended, and would run again")
	case transient || served != nil && served.ListOnly || rewrite.GeneratedToken(o, r.contents.Get):
		r.note(Skip, o.String(), "such objects are never restored")
	case o.Resource.ID == kube.Volumes && o.Annotation(v1alpha1.AnnotationVolume) != "":
		r.note(Skip, o.String(), "it belongs to a Share")
	case o.Resource.ID == kube.StorageClasses && r.spec.StorageClassMapping[o.Name] != "":
		r.note(Skip, o.String(), "it is mapped to "+r.spec.StorageClassMapping[o.Name])
	case o.Resource.ID == kube.CRDs && rewrite.Own(&kube.Resource{ID: o.Name}):
		r.note(Skip, o.String(), "Orlop's installation brings its CRDs")
	case rewrite.Own(o.Resource):
		return r.shouldRestoreOwn(o)
	case o.Labels().Has(v1alpha1.LabelManagedBy):
		r.plan.rendered.Insert(o.Meta("uid"))
		source := cmp.Or(o.Annotation(v1alpha1.AnnotationOwner), "a source") // A Deployment does not say which.
		r.skip(o.String(), "Orlop made it for "+source+", and makes it again from that")
	case o.Controller("uid") != "" && r.plan.rendered.Has(o.Controller("uid")):
		r.plan.rendered.Insert(o.Meta("uid"))
		r.note(Skip, o.String(), "its "+o.Controller("kind")+" makes it anew")
	case o.Resource.ID == kube.Snapshots && o.Text("status.readyToUse") != "true",
		o.Resource.ID == kube.SnapshotContents && o.Text("status.snapshotHandle") == "":
		r.skip(o.String(), "it was not ready when the backup was made")
	case r.rules.Prefix != "" && rewrite.IsRelease(o):
		r.skip(o.String(), "Helm would take it for the original's record, so the copy is no Helm release")
	default:
		return true
	}
	return false
}

func (r *Restorer) shouldRestoreOwn(o kube.Object) bool {
	isLive := func(share v1alpha1.Share) bool { return share.Name == o.Name }
	switch id := o.Resource.ID; {
	case isOfOffer(o):
		r.note(Skip, o.String(), "only its VolumeOffer can bring it back, or its owner could not withdraw it")
	case id == kube.VolumeRequests, r.filter.Names(o.Resource, o.Name): // A request alone gives no access.
		return true
	case id == kube.Shares && slices.ContainsFunc(r.current.shares, isLive),
		id == kube.Backends && r.current.backends.Has(r.rules.Backend(o.Name)):
		r.note(Keep, o.String(), "")
	case o.Labels().Has(v1alpha1.LabelManagedBy) && len(r.plan.recovery) > 0:
		r.note(Skip, o.String(), "Orlop makes it again from "+o.Annotation(v1alpha1.AnnotationOwner))
	default:
		r.skip(o.String(), "Orlop's own kinds are restored only when includeResources names them")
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

func (r *Restorer) shareClaimKeys() []kube.Key {
	keys := make([]kube.Key, len(r.plan.shareClaims))
	for i, claim := range r.plan.shareClaims {
		keys[i] = claim.key
	}
	return keys
}

func (r *Restorer) nameClaims(stems map[kube.Key]string) {
	for _, key := range slices.Concat(r.keysOf(kube.Claims), r.shareClaimKeys()) {
		stem, ordinal, ok := kube.CutOrdinal(key.Name)
		renamed := stems[kube.Key{Resource: kube.Claims, Namespace: key.Namespace, Name: stem}]
		if ok && renamed != "" {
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
func (r *Restorer) dropCollisions(context.Context) error {
	held, targets := r.contents.Namespaces(), sets.New[string]()
	for namespace := range held {
		targets.Insert(r.rules.Namespace(namespace))
	}
	if len(targets) == len(held) {
		return nil
	}
	taken := map[kube.Key]kube.Key{}
	for _, s := range append(slices.Clone(r.plan.steps), step{kube.Claim, r.shareClaimKeys()}) {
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
				r.Problems.Errorf(s.resource.Describe(key.Namespace, key.Name), "map",
					"the one in %s gets the same namespace and name", first.Namespace)
			}
		}
	}
	r.plan.shareClaims = slices.DeleteFunc(r.plan.shareClaims, func(c *shareClaim) bool {
		return !r.plan.chosen.Has(c.key)
	})
	return nil
}
