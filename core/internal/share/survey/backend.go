package survey

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// ErrBackendMissing is the problem of an object whose field names no Backend.
func ErrBackendMissing(field, name string) error {
	return status.Waitingf(v1alpha1.ReasonBackendMissing, "%s: there is no Backend %s; add it", field, name)
}

// connect finds a Share's provider, and which backend its Backend leads to. It logs
// in to none, so it relies on the Backend's status. volumes are the Share's PVs.
func (s *state) connect(ctx context.Context, share *Share, volumes []*corev1.PersistentVolume) error {
	if share.Object.Spec.FromClaim != nil {
		return s.findFirstClaim(ctx, share)
	}
	backend := s.backends[share.Object.Spec.Backend]
	if backend == nil {
		return ErrBackendMissing("spec.backend", share.Object.Spec.Backend)
	}
	share.Backend, share.BackendID = backends.Describe(backend), backend.Status.ID
	share.providerName = backend.Spec.Provider
	entry, err := s.Providers.Get(backend.Spec.Provider)
	if share.providerMissing = err != nil; err != nil {
		return err
	}
	if id := s.checkedID(backend); id != "" {
		share.BackendID = id
	} else if share.BackendInDoubt = true; isElsewhere(ctx, entry, share.Backend, volumes) {
		share.BackendID = "that of Backend " + backend.Name
	}
	share.provider, err = entry.Volumes()
	return err
}

// findFirstClaim is [state.connect] for a Share with spec.fromClaim.
func (s *state) findFirstClaim(ctx context.Context, share *Share) error {
	name, _ := share.FirstClaimName()
	first := plan.FirstClaim{Claim: s.claims[name]}
	if first.Claim != nil {
		first.Volume = s.volumes[first.Claim.Spec.VolumeName]
	}
	if name, offered := plan.OfferOf(share.Object); offered {
		first.Offer, first.OfferRead = s.offer(ctx, name)
	}
	driver, err := share.SetFirstClaim(first, s.now)
	if err == nil {
		share.sharer, err = s.Providers.Sharer(driver)
		share.providerMissing = err != nil
	}
	return err
}

// checkedID returns the id in the status of this Backend, or of another with the same spec, if
// the host has checked that spec. Otherwise it returns "".
func (s *state) checkedID(backend *v1alpha1.Backend) string {
	checked := func(b *v1alpha1.Backend) bool {
		return b.Status.ID != "" && status.Ready(b.Status.CommonStatus).ObservedGeneration == b.Generation
	}
	if _, known := s.backendIDs[backend.Name]; !known {
		s.backendIDs[backend.Name] = ""
		for _, name := range append([]string{backend.Name}, slices.Sorted(maps.Keys(s.backends))...) {
			if other := s.backends[name]; checked(other) && reflect.DeepEqual(other.Spec, backend.Spec) {
				s.backendIDs[backend.Name] = other.Status.ID
				break
			}
		}
	}
	return s.backendIDs[backend.Name]
}

// isElsewhere reports whether the provider is sure that none of some PVs is on a backend.
func isElsewhere(
	ctx context.Context, entry *catalog.Entry, backend provider.Backend, volumes []*corev1.PersistentVolume,
) bool {
	request := provider.LocateVolumesRequest{Backend: backend}
	for _, volume := range volumes {
		if volume.Spec.CSI != nil {
			request.Mounts = append(request.Mounts, plan.MountOf(volume))
		}
	}
	locator, err := entry.Locator()
	if err != nil || len(request.Mounts) == 0 {
		return false
	}
	located, err := locator.LocateVolumes(ctx, request)
	return err == nil && !slices.ContainsFunc(located.Locations, func(location provider.Location) bool {
		return location.Volume != "" || location.VolumeID != ""
	})
}

// backend returns the backend's id or, if it has never answered, a stand-in made of the Backend's name.
func (s *Share) backend() string { return cmp.Or(s.BackendID, "Backend "+s.Backend.Name) }

func (s *Share) ask(ctx context.Context, request provider.PlanVolumeRequest) plan.Answer {
	if s.sharer != nil {
		return s.AskSharer(ctx, s.sharer, request)
	}
	planned, err := s.provider.PlanVolume(ctx, request)
	return plan.Answer{Plan: planned, Err: err}
}
