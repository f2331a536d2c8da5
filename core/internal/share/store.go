package share

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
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
	byMention = "mention"
	// byStranded has the PVs that another instance made, by their Share.
	byStranded = "stranded"
)

// store caches our claims, and every PV: another's may have a name that we want,
// or lead to one of our volumes. Of those it keeps only what shows that.
type store struct {
	cache  cache.Cache
	engine *apply.Engine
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
	index := func(kind client.Object, name string, value func(plan.Key, client.Object) string) error {
		return cached.IndexField(context.Background(), kind, name, func(object client.Object) []string {
			if key, ours := plan.KeyOf(h.Instance, object); ours {
				return []string{value(key, object)}
			}
			return nil
		})
	}
	for _, kind := range []client.Object{&corev1.PersistentVolume{}, &corev1.PersistentVolumeClaim{}} {
		err = errors.Join(err,
			index(kind, byShare, func(key plan.Key, _ client.Object) string { return key.Share }),
			index(kind, byGrant, func(key plan.Key, _ client.Object) string { return key.String() }),
			index(kind, byPartner, func(_ plan.Key, half client.Object) string {
				return plan.PartnerOf(half).String()
			}))
	}
	s := &store{cache: cached, engine: h.Engine}
	return s, errors.Join(err,
		cached.IndexField(context.Background(), &corev1.PersistentVolume{}, byStranded, s.strandedFrom),
		cached.IndexField(context.Background(), &corev1.PersistentVolume{}, byMention,
			func(object client.Object) []string {
				//nolint:forcetypeassert // The index is of PVs.
				return plan.PossibleVolumes(object.(*corev1.PersistentVolume))
			}),
	)
}

func (s *store) strandedFrom(volume client.Object) []string {
	if share := plan.StrandedFrom(s.engine.Instance, volume); share != "" {
		return []string{share}
	}
	return nil
}

// stranded names the claims that another instance made for a Share, or returns nil.
func (s *store) stranded(ctx context.Context, share string) error {
	volumes, _ := s.volumes(ctx, byStranded, share) // The cache is filled, and has the index.
	return plan.ErrStranded(volumes)
}

func isManaged(instance apply.Instance, object client.Object) bool {
	return object.GetLabels()[v1alpha1.LabelManagedBy] == instance.Name()
}

func slim(volume *corev1.PersistentVolume) {
	volume.ManagedFields, volume.Status = nil, corev1.PersistentVolumeStatus{}
	volume.Spec = corev1.PersistentVolumeSpec{
		ClaimRef: volume.Spec.ClaimRef, MountOptions: volume.Spec.MountOptions,
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: volume.Spec.CSI},
	}
	delete(volume.Annotations, corev1.LastAppliedConfigAnnotation)
}

// volumes lists PVs by an index, sorted. They must not be changed.
func (s *store) volumes(ctx context.Context, index, value string) ([]*corev1.PersistentVolume, error) {
	var list corev1.PersistentVolumeList
	err := s.list(ctx, &list, index, value)
	volumes := make([]*corev1.PersistentVolume, len(list.Items))
	for i := range list.Items {
		volumes[i] = &list.Items[i]
	}
	slices.SortFunc(volumes, func(a, b *corev1.PersistentVolume) int { return strings.Compare(a.Name, b.Name) })
	return volumes, err
}

// claims lists our claims by an index. They must not be changed.
func (s *store) claims(ctx context.Context, index, value string) ([]corev1.PersistentVolumeClaim, error) {
	var list corev1.PersistentVolumeClaimList
	err := s.list(ctx, &list, index, value)
	return list.Items, err
}

func (s *store) list(ctx context.Context, into client.ObjectList, index, value string) error {
	if err := s.cache.List(ctx, into, client.MatchingFields{index: value}, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list the volumes and claims of %s: %w", value, err)
	}
	return nil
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
	return read[corev1.PersistentVolume](ctx, s.engine.ReadCached, s.cache, client.ObjectKey{Name: name})
}

// marked fills facts with the PVs and claims that have a grant's marks. Those with
// the right names count even if the cache has yet to show our write.
func (s *store) marked(ctx context.Context, terms *plan.Terms, facts *plan.Facts) error {
	key := plan.Key{Share: terms.Share.Name, Tenant: facts.Name}
	volumes, err := s.volumes(ctx, byGrant, key.String())
	claims, claimsErr := s.claims(ctx, byGrant, key.String())
	if err := errors.Join(err, claimsErr); err != nil {
		return err
	}
	facts.Volumes = map[string]*corev1.PersistentVolume{terms.VolumeName(key.Tenant): nil}
	for _, volume := range volumes {
		facts.Volumes[volume.Name] = nil
	}
	for name := range facts.Volumes {
		if facts.Volumes[name], err = s.volume(ctx, name); err != nil {
			return err
		}
		if volume := facts.Volumes[name]; volume == nil || !isManaged(terms.Instance, volume) {
			delete(facts.Volumes, name)
		}
	}
	facts.Claims = map[string]*corev1.PersistentVolumeClaim{terms.ClaimName(key.Tenant): nil}
	for i := range claims {
		facts.Claims[claims[i].Name] = nil
	}
	for name := range facts.Claims {
		at := client.ObjectKey{Namespace: key.Tenant, Name: name}
		if facts.Claims[name], err = read[corev1.PersistentVolumeClaim](ctx, s.engine.ReadCached, s.cache,
			at); err != nil {
			return err
		}
		if facts.Claims[name] == nil {
			delete(facts.Claims, name) // Another's claim may have the name.
		}
	}
	return nil
}
