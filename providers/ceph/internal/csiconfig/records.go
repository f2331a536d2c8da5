package csiconfig

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
)

// record is one entry of config.json, as ceph-csi reads it.
type record struct {
	ClusterID    string       `json:"clusterID"`
	Monitors     []string     `json:"monitors"`
	CephFS       cephFSRecord `json:"cephFS,omitzero"`
	RBD          rbdRecord    `json:"rbd,omitzero"`
	NFS          struct{}     `json:"nfs"`
	NVMeoF       poolRecord   `json:"nvmeof,omitzero"`
	ReadAffinity readAffinity `json:"readAffinity,omitzero"`
	Destination  destination  `json:"replicationDestination,omitzero"`
}

type poolRecord struct {
	RadosNamespace   string                 `json:"radosNamespace,omitempty"`
	ControllerSecret corev1.SecretReference `json:"controllerPublishSecretRef,omitzero"`
}

type cephFSRecord struct {
	poolRecord
	SubvolumeGroup     string `json:"subvolumeGroup,omitempty"`
	KernelMountOptions string `json:"kernelMountOptions,omitempty"`
	FuseMountOptions   string `json:"fuseMountOptions,omitempty"`
}

type rbdRecord struct {
	poolRecord
	NodeSecret corev1.SecretReference `json:"nodePublishSecretRef,omitzero"`
	// ceph-csi reads the first of these, and ceph-csi-operator writes the second.
	MirrorDaemonCount int `json:"mirrorDaemonCount,omitempty"`
	MirrorCount       int `json:"mirrorCount,omitempty"`
}

type readAffinity struct {
	Enabled             bool     `json:"enabled"`
	CrushLocationLabels []string `json:"crushLocationLabels"`
}

type destination struct {
	RemoteClusterID string `json:"remoteClusterID"`
	RBD             struct {
		Pools map[string]remotePool `json:"remotePoolMapping"`
	} `json:"rbd,omitzero"`
}

type remotePool struct {
	PoolID string `json:"poolID"`
}

func newRecord(
	profile api.ClientProfile, connection api.CephConnectionSpec, replications []api.ClientProfileReplication,
) record {
	spec := profile.Spec
	r := record{
		ClusterID: profile.Name,
		Monitors:  connection.Monitors,
		CephFS: cephFSRecord{
			poolRecord:         newPoolRecord(spec.CephFS.PoolAccess),
			SubvolumeGroup:     spec.CephFS.SubVolumeGroup,
			KernelMountOptions: spec.CephFS.KernelMountOptions.String(),
			FuseMountOptions:   spec.CephFS.FuseMountOptions.String(),
		},
		NVMeoF: newPoolRecord(spec.NVMeoF),
	}
	if spec.RBD != nil {
		r.RBD = rbdRecord{
			poolRecord:        newPoolRecord(*spec.RBD),
			NodeSecret:        spec.RBD.Secrets.NodePublishSecret,
			MirrorDaemonCount: connection.RBDMirrorDaemonCount,
			MirrorCount:       connection.RBDMirrorDaemonCount,
		}
	}
	if affinity := connection.ReadAffinity; affinity != nil {
		r.ReadAffinity = readAffinity{Enabled: true, CrushLocationLabels: affinity.CrushLocationLabels}
	}
	if len(replications) > 0 {
		r.Destination = newDestination(replications[0].Spec)
	}
	return r
}

func newPoolRecord(access api.PoolAccess) poolRecord {
	return poolRecord{RadosNamespace: access.RadosNamespace, ControllerSecret: access.Secrets.ControllerPublishSecret}
}

func newDestination(spec api.ClientProfileReplicationSpec) destination {
	d := destination{RemoteClusterID: spec.RemoteClientProfile}
	for _, pool := range spec.RBD.PoolMapping {
		if d.RBD.Pools == nil {
			d.RBD.Pools = map[string]remotePool{}
		}
		d.RBD.Pools[pool.Name] = remotePool{PoolID: pool.RemoteID}
	}
	return d
}

// records returns config.json, and the profiles that have a record in it.
// Hand-written records come first, whole and in their order.
func (ns *namespace) records() (text string, profiles []string, err error) {
	live, err := ns.config.liveRecords()
	if err != nil {
		return "", nil, err
	}
	ours, lastGood := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	for _, raw := range slices.Backward(live) { // ceph-csi uses the first of a name.
		lastGood[clusterID(raw)] = raw
	}
	claimed := ns.config.formerProfiles()
	for _, profile := range ns.profiles {
		connection, usable := ns.connection(profile)
		switch {
		case ns.leaving(profile):
		case usable:
			claimed.Insert(profile.Name)
			wanted := newRecord(profile, connection, ns.replications[profile.Name])
			if ours[profile.Name], err = json.Marshal(wanted); err != nil {
				return "", nil, err
			}
		case claimed.Has(profile.Name) && lastGood[profile.Name] != nil:
			ours[profile.Name] = lastGood[profile.Name]
		}
	}
	all := slices.DeleteFunc(live, func(raw json.RawMessage) bool { return claimed.Has(clusterID(raw)) })
	profiles = slices.Sorted(maps.Keys(ours))
	for _, name := range profiles {
		all = append(all, ours[name])
	}
	text, err = encode(all)
	return text, profiles, err
}

// clusterID returns "" for a record without one, which no profile is named.
func clusterID(raw json.RawMessage) string {
	var head struct {
		ClusterID string `json:"clusterID"`
	}
	if json.Unmarshal(raw, &head) != nil {
		return ""
	}
	return head.ClusterID
}

func encode[T any](list []T) (string, error) {
	if len(list) == 0 {
		return "[]", nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(list)
	return strings.TrimSpace(text.String()), err
}
