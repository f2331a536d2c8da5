package csiconfig

import (
	"maps"
	"slices"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

// clusterMapping is one entry of cluster-mapping.json, as ceph-csi reads it.
type clusterMapping struct {
	Clusters map[string]string   `json:"clusterIdMapping"`
	Pools    []map[string]string `json:"RBDPoolIDMapping,omitempty"`
}

// RenderMapping renders a ClientProfileMapping.
func RenderMapping(req provider.RenderRequest, in *object.Inputs, answer *object.Answer) error {
	var mapping api.ClientProfileMapping
	if err := req.Source.Decode(&mapping); err != nil {
		return err
	}
	all := withSource(object.List[api.ClientProfileMapping](in, api.MappingKind, mapping.Namespace),
		&mapping, req.Deleting)
	text, err := encode(clusterMappings(all))
	readConfigMap(in, mapping.Namespace, req.Deleting).add(answer, map[string]string{mappingsKey: text}, nil)
	return err
}

// clusterMappings returns one entry for each pair of profiles, in the order of
// their first mention.
func clusterMappings(sources []api.ClientProfileMapping) []*clusterMapping {
	var entries []*clusterMapping
	byPair := map[api.ProfilePair]*clusterMapping{}
	for _, source := range sources {
		if source.DeletionTimestamp != nil {
			continue
		}
		for _, mapping := range source.Spec.Mappings {
			entry := byPair[mapping.ProfilePair]
			if entry == nil {
				entry = &clusterMapping{
					Clusters: map[string]string{mapping.LocalClientProfile: mapping.RemoteClientProfile},
				}
				byPair[mapping.ProfilePair] = entry
				entries = append(entries, entry)
			}
			entry.addPools(mapping.BlockPoolIDMapping)
		}
	}
	return entries
}

func (m *clusterMapping) addPools(pairs []api.PoolIDPair) {
	for _, pair := range pairs {
		if len(pair) != 2 { // The CRD refuses these.
			continue
		}
		pool := map[string]string{pair[0]: pair[1]}
		if !slices.ContainsFunc(m.Pools, func(known map[string]string) bool { return maps.Equal(known, pool) }) {
			m.Pools = append(m.Pools, pool)
		}
	}
}
