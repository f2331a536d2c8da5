package restorer

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

// owner is what an archived UID has become.
type owner struct {
	key  kube.Key
	uid  types.UID
	ours bool
}

// orphan is a restored object that was created before its owners.
type orphan struct {
	resource *kube.Resource
	target   kube.Key
	// namespace is the one in the backup.
	namespace string
	owners    []metav1.OwnerReference
}

func ownersOf(o kube.Object) []metav1.OwnerReference {
	var owners []metav1.OwnerReference
	if raw := o.Meta("ownerReferences"); raw != "" {
		_ = json.Unmarshal([]byte(raw), &owners) // The API server wrote it.
	}
	return owners
}

func (r *Restorer) recordOwners(it *item, live kube.Object, ours bool) {
	wanted := ownersOf(it.archived)
	r.mu.Lock()
	defer r.mu.Unlock()
	if old := it.archived.Meta("uid"); r.plan.owners.Has(old) {
		r.owners[old] = owner{key: it.target, uid: types.UID(live.Meta("uid")), ours: ours}
	}
	if ours && len(live.OwnerUIDs()) < len(wanted) {
		r.orphans = append(r.orphans, orphan{it.archived.Resource, it.target, it.archived.Namespace, wanted})
	}
}

// knownOwners returns an object's owner references if this restore has made all
// its owners, which saves a patch.
func (r *Restorer) knownOwners(archived kube.Object) []metav1.OwnerReference {
	refs := ownersOf(archived)
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, ref := range refs {
		known := r.owners[string(ref.UID)]
		if !known.ours {
			return nil
		}
		refs[i].Name, refs[i].UID = known.key.Name, known.uid
	}
	return refs
}

func (r *Restorer) relink(ctx context.Context) error {
	orphans := r.orphans
	r.orphans = nil
	return parallel(ctx, parallelRequests, orphans, func(ctx context.Context, o orphan) error {
		return r.try(ctx, task{
			object: o.resource.Describe(o.target.Namespace, o.target.Name), operation: "link to its owner",
			run: func(ctx context.Context) error { return r.adopt(ctx, o) },
		})
	})
}

func (r *Restorer) adopt(ctx context.Context, o orphan) error {
	var refs []metav1.OwnerReference
	for _, ref := range o.owners {
		found, err := r.findOwner(ctx, o, ref)
		if err != nil {
			return err
		}
		name := o.resource.Describe(o.target.Namespace, o.target.Name)
		switch {
		case found.uid == "":
			r.Problems.Warnf(name, "link to its owner", "%s %s is neither restored nor in the cluster",
				ref.Kind, ref.Name)
		case !found.ours && found.key.Namespace == "" && r.copied(o):
			r.Problems.Warnf(name, "link to its owner",
				"%s %s is the original's, and deleting it would delete the copy", ref.Kind, ref.Name)
		default:
			ref.Name, ref.UID = found.key.Name, found.uid
			refs = append(refs, ref)
		}
	}
	if len(refs) == 0 {
		return nil
	}
	err := kube.Poll(ctx, r.timeout, func() (bool, error) {
		err := r.addOwners(ctx, o, refs)
		if apierrors.IsConflict(err) {
			return false, nil
		}
		return true, err
	})
	if errors.Is(err, kube.ErrTimeout) {
		return failf("it keeps changing")
	}
	return err
}

func (r *Restorer) copied(o orphan) bool {
	return r.rules.Copies(o.namespace) || o.namespace == "" && len(r.rules.Namespaces) > 0
}

// findOwner looks among what was restored, and then in the cluster by name.
func (r *Restorer) findOwner(ctx context.Context, o orphan, ref metav1.OwnerReference) (owner, error) {
	if known, ok := r.owners[string(ref.UID)]; ok {
		return known, nil
	}
	resource := r.discovery.Find(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind())
	// With a prefix, whatever has the old name is the original's.
	if resource == nil || r.rules.Prefix != "" || resource.Namespaced && o.namespace == "" {
		return owner{}, nil
	}
	key := kube.Key{Resource: resource.ID, Name: ref.Name}
	if resource.Namespaced {
		key.Namespace = o.target.Namespace
	}
	live, found, err := r.Cluster.Find(ctx, resource, key.Namespace, key.Name)
	if !found || live.Terminating() {
		return owner{}, err
	}
	return owner{key: key, uid: types.UID(live.Meta("uid"))}, nil
}

func (r *Restorer) addOwners(ctx context.Context, o orphan, refs []metav1.OwnerReference) error {
	live, found, err := r.Cluster.Find(ctx, o.resource, o.target.Namespace, o.target.Name)
	if !found || !r.created(live) {
		return err // Its controller has replaced it.
	}
	all := ownersOf(live)
	had := len(all)
	for _, ref := range refs {
		controlled := ref.Controller != nil && *ref.Controller && live.Controller("uid") != ""
		if !controlled && !slices.Contains(live.OwnerUIDs(), string(ref.UID)) {
			all = append(all, ref)
		}
	}
	if len(all) == had {
		return nil
	}
	patch, err := json.Marshal(map[string]metav1.ObjectMeta{
		"metadata": {ResourceVersion: live.Meta("resourceVersion"), OwnerReferences: all},
	})
	if err != nil {
		return err
	}
	return client.IgnoreNotFound(r.Cluster.Patch(ctx, live, patch))
}
