// Package references finds what uses or names a backend's volumes, so that the planner can
// decide whether one may be deleted. The controller and the previews both use it.
package references

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// mountsPerCall keeps a request well under a plugin's limit.
const mountsPerCall = 500

// Search finds the references to one backend's volumes.
type Search struct {
	Provider *catalog.Entry
	// Backend needs credentials only for [Search.List].
	Backend   provider.Backend
	BackendID string
	// Plans, unless it is nil, spares the provider the questions of earlier searches.
	Plans *PlanCache
}

// Shares returns references with only the Shares of a cluster or a cache. only narrows them.
func (s Search) Shares(ctx context.Context, from client.Reader, only ...client.ListOption) (plan.References, error) {
	var shares v1alpha1.ShareList
	var all v1alpha1.BackendList
	uncopied := client.UnsafeDisableDeepCopy
	err := errors.Join(from.List(ctx, &shares, append(only, uncopied)...), from.List(ctx, &all, uncopied))
	if err != nil {
		return plan.References{}, fmt.Errorf("list Shares and Backends: %w", err)
	}
	found := plan.References{BackendID: s.BackendID, DeletesFolders: s.Provider.Can(provider.ServesFolders)}
	byName := map[string]*v1alpha1.Backend{}
	for i := range all.Items {
		backend := &all.Items[i]
		leadsHere := backend.Name == s.Backend.Name || s.BackendID != "" && backend.Status.ID == s.BackendID
		if byName[backend.Name] = backend; leadsHere && apply.Paused(backend) {
			found.Paused = backend.Name
		}
	}
	for i := range shares.Items {
		object := &shares.Items[i]
		// A Share with spec.fromClaim has no Backend. Its PVs are located like anyone else's.
		if object.Spec.FromClaim != nil {
			continue
		}
		terms := plan.Compile(apply.Instance(object.Labels[v1alpha1.LabelInstance]), object)
		other := plan.Candidate{Share: &plan.Share{Terms: terms, FirstBackendID: object.Status.BackendID}}
		if backend := byName[object.Spec.Backend]; backend != nil {
			other.Backend, other.BackendID = backends.Describe(backend), s.idOf(backend)
			if backend.Spec.Provider == s.Provider.Name {
				other.Ask = s.Asker(ctx)
			}
		}
		found.Shares = append(found.Shares, other)
	}
	return found, nil
}

// idOf returns "" for a Backend whose present spec has not been checked.
func (s Search) idOf(backend *v1alpha1.Backend) string {
	switch ready := status.Ready(backend.Status.CommonStatus); {
	case backend.Name == s.Backend.Name:
		return s.BackendID
	case ready.ObservedGeneration == backend.Generation && ready.Reason == v1alpha1.ReasonReady:
		return backend.Status.ID
	default:
		return ""
	}
}

// Asker returns the [plan.Candidate.Ask] of one Share. It keeps its answers, since a deletion
// repeats its question for each volume. It is safe for concurrent use.
func (s Search) Asker(ctx context.Context) func(provider.PlanVolumeRequest) plan.Answer {
	type question struct {
		tenant   string
		readOnly bool
	}
	var mu sync.Mutex
	answers := map[question]plan.Answer{}
	return func(request provider.PlanVolumeRequest) plan.Answer {
		mu.Lock()
		defer mu.Unlock()
		key := question{request.Tenant, request.ReadOnly}
		answer, asked := answers[key]
		if !asked {
			answer = s.Plans.ask(ctx, s.Provider, request)
			answers[key] = answer
		}
		return answer
	}
}

// Locate adds PVs and other mounters to found, and asks the provider where they lead.
// Orlop's own PVs say that in their marks.
func (s Search) Locate(
	ctx context.Context, found *plan.References, volumes []*corev1.PersistentVolume, others []plan.Mounter,
) error {
	found.Others = slices.Clone(others)
	for _, volume := range volumes {
		if plan.IsMarked(volume) {
			found.Marked = append(found.Marked, volume)
		} else {
			found.Others = append(found.Others, plan.MounterOf(volume))
		}
	}
	if !s.Provider.Can(provider.ServesLocations) {
		return nil
	}
	var asked []*plan.Mounter
	var mounts []provider.Mount
	for i, other := range found.Others {
		if other.Mount.Driver != "" {
			asked, mounts = append(asked, &found.Others[i]), append(mounts, other.Mount)
		}
	}
	locations, err := s.locations(ctx, mounts)
	for i := range locations {
		asked[i].Location = &locations[i]
	}
	return err
}

// locations asks the provider where each mount leads. With an error, it returns the answers so far.
func (s Search) locations(ctx context.Context, mounts []provider.Mount) (locations []provider.Location, _ error) {
	locator, err := s.Provider.Locator()
	if err != nil {
		return nil, err
	}
	s.Backend.Credentials = nil
	for batch := range slices.Chunk(mounts, mountsPerCall) {
		request := provider.LocateVolumesRequest{Backend: s.Backend, BackendID: s.BackendID, Mounts: batch}
		located, err := locator.LocateVolumes(ctx, request)
		if err != nil {
			return locations, err
		}
		locations = append(locations, located.Locations...)
	}
	return locations, nil
}

// List adds the backend's volumes to found, if the provider can list them.
func (s Search) List(ctx context.Context, found *plan.References) error {
	if !s.Provider.Can(provider.ServesListing) {
		return nil
	}
	lister, err := s.Provider.Lister()
	if err != nil {
		return err
	}
	listed, err := lister.ListVolumes(ctx, provider.ListVolumesRequest{Backend: s.Backend})
	if err != nil {
		return fmt.Errorf("list the volumes of Backend %s: %w", s.Backend.Name, err)
	}
	found.Listed = map[string]provider.ListedVolume{}
	for _, volume := range listed.Volumes {
		found.Listed[volume.Name] = volume
	}
	return nil
}
