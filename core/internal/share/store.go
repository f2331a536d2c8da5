package share

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// The indexes. Claims have only the first three.
const (
	byShare   = "share"
	byGrant   = "grant"
	byPartner = "partner"
	// byVolume has each PV under the volumes that it may lead to.
	byVolume = "volume"
	// byStranded has the PVs that another instance made, by their Share.
	byStranded = "stranded"
)

// store caches our claims, and every PV: another's may have a name that we want,
// or lead to one of our volumes. Of those it keeps only what shows that.
type store struct {
	cache     cache.Cache
	engine    *apply.Engine
	compactor *compactor
	// The informers' own indexes copy nothing, and take half the memory of the cache's.
	// They answer before they are filled, so a loop that reads one must wait for the cache.
	volumeIndex, claimIndex toolscache.Indexer
}

func newStore(h *hub.Hub) (*store, error) {
	compact := newCompactor()
	cached, err := h.NewCache(cache.Options{
		ByObject: map[client.Object]cache.ByObject{&corev1.PersistentVolumeClaim{}: {Label: h.Instance.Managed()}},
		DefaultTransform: func(object any) (any, error) {
			if volume, ok := object.(*corev1.PersistentVolume); ok && !isManaged(h.Instance, volume) {
				slim(volume)
			}
			return compact.transform(object)
		},
	})
	if err != nil {
		return nil, err
	}
	s := &store{cache: cached, engine: h.Engine, compactor: compact}
	var volumesErr, claimsErr error
	s.volumeIndex, volumesErr = s.addIndexes(&corev1.PersistentVolume{}, toolscache.Indexers{
		byStranded: indexBy(s.strandedFrom), byVolume: indexBy(plan.PossibleVolumes),
	})
	s.claimIndex, claimsErr = s.addIndexes(&corev1.PersistentVolumeClaim{}, toolscache.Indexers{})
	return s, errors.Join(volumesErr, claimsErr)
}

// addIndexes gives a kind those that PVs and claims have in common, and some more.
func (s *store) addIndexes(kind client.Object, indexes toolscache.Indexers) (toolscache.Indexer, error) {
	ofOurs := func(value func(plan.Key, client.Object) string) toolscache.IndexFunc {
		return indexBy(func(object client.Object) []string {
			if key, ours := plan.KeyOf(s.engine.Instance, object); ours {
				return []string{value(key, object)}
			}
			return nil
		})
	}
	indexes[byShare] = ofOurs(func(key plan.Key, _ client.Object) string { return key.Share })
	indexes[byGrant] = ofOurs(func(key plan.Key, _ client.Object) string { return key.String() })
	indexes[byPartner] = ofOurs(func(_ plan.Key, member client.Object) string {
		return plan.PartnerOf(member).String()
	})
	informer, err := s.cache.GetInformer(context.Background(), kind)
	if err != nil {
		return nil, err
	}
	indexed, ok := informer.(toolscache.SharedIndexInformer)
	if !ok {
		return nil, fmt.Errorf("the informer of %T has no indexer", kind)
	}
	return indexed.GetIndexer(), indexed.AddIndexers(indexes)
}

func indexBy[T client.Object](values func(T) []string) toolscache.IndexFunc {
	return func(object any) ([]string, error) { return values(object.(T)), nil }
}

// lookUp returns cached objects, sorted by name. They must not be changed.
func lookUp[T client.Object](indexer toolscache.Indexer, index, value string) []T {
	found, _ := indexer.ByIndex(index, value) // It fails only for an index that does not exist.
	objects := make([]T, len(found))
	for i, object := range found {
		objects[i] = object.(T)
	}
	slices.SortFunc(objects, func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) })
	return objects
}

func (s *store) volumes(index, value string) []*corev1.PersistentVolume {
	return lookUp[*corev1.PersistentVolume](s.volumeIndex, index, value)
}

func (s *store) claims(index, value string) []*corev1.PersistentVolumeClaim {
	return lookUp[*corev1.PersistentVolumeClaim](s.claimIndex, index, value)
}

// ownVolumes returns all PVs that have our marks.
func (s *store) ownVolumes() (own []*corev1.PersistentVolume) {
	for _, object := range s.volumeIndex.List() {
		if volume := object.(*corev1.PersistentVolume); isManaged(s.engine.Instance, volume) {
			own = append(own, volume)
		}
	}
	return own
}

func (s *store) strandedFrom(volume client.Object) []string {
	if share := plan.StrandedFrom(s.engine.Instance, volume); share != "" {
		return []string{share}
	}
	return nil
}

// stranded names the claims that another instance made for a Share, or returns nil.
func (s *store) stranded(share string) error { return plan.ErrStranded(s.volumes(byStranded, share)) }

func isManaged(instance apply.Instance, object client.Object) bool {
	return object.GetLabels()[v1alpha1.LabelManagedBy] == instance.Name()
}

func slim(volume *corev1.PersistentVolume) {
	volume.ManagedFields, volume.Status = nil, corev1.PersistentVolumeStatus{}
	volume.Spec = corev1.PersistentVolumeSpec{
		ClaimRef: volume.Spec.ClaimRef, MountOptions: volume.Spec.MountOptions,
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: volume.Spec.CSI},
	}
	// An informer may transform an object twice, and by then it shares its maps with others.
	volume.Annotations = maps.Clone(volume.Annotations)
	delete(volume.Annotations, corev1.LastAppliedConfigAnnotation)
}

// reader is one of the engine's ways to read.
type reader func(context.Context, client.Reader, client.ObjectKey, client.Object) (bool, error)

// read returns an object, or nil if there is none.
func read[T any, P interface {
	*T
	client.Object
}](ctx context.Context, how reader, from client.Reader, key client.ObjectKey) (P, error) {
	object := P(new(T))
	if found, err := how(ctx, from, key, object); !found {
		return nil, err
	}
	return object, nil
}

// volume returns a PV as the cache has it, or newer if we have written it since.
func (s *store) volume(ctx context.Context, name string) (*corev1.PersistentVolume, error) {
	key := client.ObjectKey{Name: name}
	if s.knownAbsent(s.volumeIndex, "PersistentVolume", key) {
		return nil, nil
	}
	return read[corev1.PersistentVolume](ctx, s.engine.ReadCached, s.cache, key)
}

// claim is [store.volume] for one of our claims.
func (s *store) claim(ctx context.Context, key client.ObjectKey) (*corev1.PersistentVolumeClaim, error) {
	if s.knownAbsent(s.claimIndex, "PersistentVolumeClaim", key) {
		return nil, nil
	}
	return read[corev1.PersistentVolumeClaim](ctx, s.engine.ReadCached, s.cache, key)
}

// knownAbsent reports whether an object is surely absent, far more cheaply than the cache's NotFound does.
// It asks the engine first, which forgets a write once the cache has it.
func (s *store) knownAbsent(index toolscache.Indexer, kind string, key client.ObjectKey) bool {
	if s.engine.MayHaveMade(kind, key) {
		return false
	}
	_, cached, _ := index.GetByKey(toolscache.NamespacedNameAsObjectName(key).String()) // It never fails.
	return !cached
}

// readMarked fills facts with the PVs and claims that have a grant's marks. Those with
// the right names count even if the cache has yet to show our write.
func (s *store) readMarked(ctx context.Context, terms *plan.Terms, facts *plan.Facts) error {
	key := plan.Key{Share: terms.Share.Name, Tenant: facts.Name}
	facts.Volumes, facts.Claims = map[string]*corev1.PersistentVolume{}, map[string]*corev1.PersistentVolumeClaim{}
	for _, name := range namesOf(s.volumes(byGrant, key.String()), terms.VolumeName(key.Tenant)) {
		volume, err := s.volume(ctx, name)
		if err != nil {
			return err
		}
		if volume != nil && isManaged(terms.Instance, volume) {
			facts.Volumes[name] = volume
		}
	}
	for _, name := range namesOf(s.claims(byGrant, key.String()), terms.ClaimName(key.Tenant)) {
		claim, err := s.claim(ctx, client.ObjectKey{Namespace: key.Tenant, Name: name})
		if err != nil {
			return err
		}
		if claim != nil { // Nil would say that the name is free, and another's claim may have it.
			facts.Claims[name] = claim
		}
	}
	return nil
}

// namesOf returns the objects' names and one more, each once.
func namesOf[T client.Object](objects []T, also string) []string {
	names := []string{also}
	for _, object := range objects {
		if object.GetName() != also {
			names = append(names, object.GetName())
		}
	}
	return names
}
