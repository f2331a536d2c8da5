package csiconfig

import (
	"slices"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

const (
	reasonProfileMissing = "ProfileMissing"
	reasonSuperseded     = "AlreadyReplicated"
)

// replications holds each profile's replications. The first is in force.
type replications map[string][]api.ClientProfileReplication

// byProfile indexes a list that is sorted by name: oldest first, then by name.
func byProfile(list []api.ClientProfileReplication) replications {
	slices.SortStableFunc(list, func(a, b api.ClientProfileReplication) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	index := replications{}
	for _, replication := range list {
		if profile := replication.Spec.LocalClientProfile; replication.DeletionTimestamp == nil {
			index[profile] = append(index[profile], replication)
		}
	}
	return index
}

// RenderReplication gives a ClientProfileReplication its status. It stands for
// no object: its profile writes it into the record.
func RenderReplication(req provider.RenderRequest, in *object.Inputs, answer *object.Answer) error {
	var source api.ClientProfileReplication
	if err := req.Source.Decode(&source); err != nil || req.Deleting {
		return err
	}
	profile := source.Spec.LocalClientProfile
	profiles := object.List[object.Header](in, api.ProfileKind, source.Namespace)
	all := object.List[api.ClientProfileReplication](in, api.ReplicationKind, source.Namespace)
	forProfile := byProfile(withSource(all, &source, false))[profile]
	switch {
	case !slices.ContainsFunc(profiles, func(p object.Header) bool { return p.Name == profile }):
		answer.Problemf(reasonProfileMissing, "ClientProfile %s/%s does not exist; create it, or name another",
			source.Namespace, profile)
	case len(forProfile) > 0 && forProfile[0].Name != source.Name:
		answer.Problemf(reasonSuperseded, "ClientProfileReplication %s is older and also names ClientProfile %s; "+
			"delete one of the two", forProfile[0].Name, profile)
	}
	setPhase(answer, api.PhaseRejected, "in force for ClientProfile "+profile)
	return nil
}
