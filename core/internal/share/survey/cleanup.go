package survey

import (
	"context"
	"maps"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/share/references"
)

// planCleanup says what becomes of a deleted Share's data, once all its grants have been simulated.
func (s *state) planCleanup(ctx context.Context, share *Share) ([]plan.Step, error) {
	entry, err := s.Providers.Get(share.providerName)
	if err != nil {
		return nil, err
	}
	search := references.Search{Provider: entry, Backend: share.Backend, BackendID: share.BackendID}
	found, err := search.Shares(ctx, s.Cluster)
	if err != nil {
		return nil, err
	}
	for i, other := range found.Shares {
		// For a Backend that the files change, the survey's id is better than the one in status.
		if known := s.shares[other.Share.Share.Name]; known != nil && !known.BackendInDoubt {
			found.Shares[i].Share = known.Share
		}
	}
	if s.mounters == nil {
		mounters, err := references.Mounters(ctx, s.Cluster)
		if err != nil {
			return nil, err
		}
		s.mounters = &mounters
	}
	volumes := s.volumesNamed(maps.Keys(s.volumes))
	if err := search.Locate(ctx, &found, volumes, *s.mounters); err != nil {
		return nil, err
	}
	leaving := plan.DeletedShare{
		Candidate: plan.Candidate{Share: share.Share, Ask: search.Asker(ctx)}, Tenants: share.directory.Names(),
		IDs: plan.Known{}.IDs(share.Share), BackendGoing: s.backends[share.Backend.Name].DeletionTimestamp != nil,
	}
	for _, grant := range share.Grants {
		for _, volume := range grant.Volumes {
			leaving.IDs[volume.Annotations[v1alpha1.AnnotationVolume]] = volume.Annotations[v1alpha1.AnnotationVolumeID]
		}
	}
	return plan.Cleanup(leaving, found)
}
