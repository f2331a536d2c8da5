package chaos_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
)

// Names are few, so that they come back while their last holder is still going.
var (
	teams   = []string{"a", "b", "c", "d"}
	tenants = []string{"ann", "bob", "cy", "di", "ed", "flo", squatter}
	shares  = []string{squatted, "home", "logs", "work"}
	drivers = []string{"a.rbd.csi.ceph.com", "b.rbd.csi.ceph.com", "cephfs.csi.ceph.com"}
	nodes   = []string{"node-1", "node-2", "node-3", "node-4", adopted}
)

const (
	// The squatter has a claim of another Orlop's, with the name of one of our Shares.
	squatter, squatted = "squatter", "census"
	// theirs names a container, a DaemonSet and a host that are not Orlop's.
	theirs = "theirs"
	// adopted is a node whose host was on the array first.
	adopted = "adopted"

	ibmDriver = "block.csi.ibm.com"
)

func portOf(node string, serial int) string {
	if node == adopted {
		serial = 0
	}
	return fmt.Sprintf("iqn.2004-10.test.example:%s-%d", node, serial)
}

func firstWish(roll *rand.Rand) model.Wish {
	squat := model.Reach{Container: theirs, Write: true}
	wish := model.Wish{
		Tenants: map[string]string{}, Shares: map[string]model.Share{},
		Drivers: map[string]model.Driver{drivers[0]: {ClusterName: "first"}}, Nodes: map[string]string{},
		Foreign: map[model.Key]model.Reach{
			{Kind: model.Volume, Tenant: squatter, Name: squatted}: squat,
			{Kind: model.Claim, Tenant: squatter, Name: squatted}:  squat,
			{Kind: model.DaemonSet, Name: theirs}:                  {}, {Kind: model.Host, Name: theirs}: {},
			{Kind: model.Host, Name: adopted}: {},
		},
	}
	for _, tenant := range tenants {
		wish.Tenants[tenant] = pick(roll, teams...)
	}
	for _, name := range shares {
		wish.Shares[name] = someShare(roll, name, 1)
	}
	for _, node := range nodes {
		wish.Nodes[node] = portOf(node, 0)
	}
	return wish
}

func someShare(roll *rand.Rand, name string, life int) model.Share {
	return model.Share{
		Container: someContainer(roll, name), Readers: someAudience(roll), Writers: someAudience(roll),
		GiB: 1, DeleteData: pick(roll, true, false), Delayed: roll.IntN(3) == 0, Life: life,
	}
}

func someContainer(roll *rand.Rand, share string) string {
	if name := containerName(share, pick(roll, "x", "y")); perTenant(share) || roll.IntN(3) > 0 {
		return name
	}
	return theirs
}

func perTenant(share string) bool { return share == "home" || share == "work" }

func containerName(share, version string) string {
	if perTenant(share) {
		version += "-{tenant}"
	}
	return share + "-" + version
}

func someAudience(roll *rand.Rand) model.Audience {
	return model.Audience{
		Teams: []string{pick(roll, teams...), pick(roll, "none", pick(roll, teams...))},
		Names: []string{pick(roll, tenants...)},
		Guest: pick(roll, "", pick(roll, tenants...)), Former: pick(roll, "", pick(roll, tenants...)),
	}
}

// furnish fills an empty cluster.
func (r *rig) furnish(wish model.Wish) {
	r.wish, r.serial = wish, 1
	r.model.Want(wish)
	for _, tenant := range slices.Sorted(maps.Keys(wish.Tenants)) {
		r.putTenant(tenant)
	}
	r.putForeigners()
	r.put(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: azure},
  spec: {provider: azure-blob, secretRef: {namespace: %[1]s, name: azure}, config: {auth: sas, endpoint: %[2]q}}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: ibm}, provisioner: %[3]s,
  parameters: {csi.storage.k8s.io/secret-namespace: %[1]s, csi.storage.k8s.io/secret-name: array}}
---
{apiVersion: orlop.dev/v1alpha1, kind: HostPolicy, metadata: {name: ibm}, spec: {provider: ibm-block, mode: Eager, prefix: %[4]s, config: %[5]s}}`,
		home, r.azure.URL+"/"+account, ibmDriver, hostPrefix, r.array.PolicyConfig())
	for name := range wish.Shares {
		r.putShare(name)
	}
	for name := range wish.Drivers {
		r.putDriver(name)
	}
	for name := range wish.Nodes {
		r.putNode(name)
	}
}

func (r *rig) putForeigners() {
	_, err := r.storage.Client(r.t, account).CreateContainer(r.t.Context(), theirs, nil)
	require.NoError(r.t, err)
	r.store(theirs, 0)
	require.NoError(r.t, r.array.AddHost(arraysim.Host{Name: theirs, IQNs: []string{portOf(theirs, 0)}}))
	require.NoError(r.t, r.array.AddHost(arraysim.Host{
		Name: adopted, IQNs: []string{portOf(adopted, 0), portOf("standby", 0)},
	}))
	r.lookAtArray()
	marks := "labels: {orlop.dev/managed-by: another}, annotations: {orlop.dev/owned-by: Share.orlop.dev/" +
		squatted + "}"
	r.put(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s, %[4]s}, spec: {
  accessModes: [ReadWriteMany], capacity: {storage: 1Gi}, claimRef: {namespace: %[2]s, name: %[3]s},
  csi: {driver: blob.csi.azure.com, volumeHandle: %[1]s, volumeAttributes: {containerName: %[1]s}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: %[2]s, name: %[3]s, %[4]s}, spec: {
  accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}, storageClassName: "", volumeName: %[1]s}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {namespace: %[5]s, name: %[1]s}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: example.test/main}]}}}}`,
		theirs, squatter, squatted, marks, home)
}

// store writes a blob as a tenant would, if the container is there.
func (r *rig) store(container string, life int) {
	blob := fmt.Sprint("blob-", r.next())
	_, err := r.storage.Client(r.t, account).UploadBuffer(r.t.Context(), container, blob, []byte(blob), nil)
	if !bloberror.HasCode(err, bloberror.ContainerNotFound) {
		require.NoError(r.t, err)
		r.model.Stored(container, blob, life)
	}
}

func (r *rig) next() int {
	r.serial++
	return r.serial
}

func (r *rig) putTenant(name string) {
	r.put(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {team: %s}}}`, name, r.wish.Tenants[name])
}

func (r *rig) putShare(name string) {
	share, policy := r.wish.Shares[name], "Retain"
	if share.DeleteData {
		policy = "Delete"
	}
	audience := func(a model.Audience) string {
		values, err := json.Marshal(a.Teams)
		require.NoError(r.t, err)
		var temporary []string
		for _, grant := range [][2]string{{a.Guest, "2999"}, {a.Former, "2001"}} {
			if grant[0] != "" {
				temporary = append(temporary, fmt.Sprintf("{namespace: %s, until: '%s-01-01T00:00:00Z'}",
					grant[0], grant[1]))
			}
		}
		return fmt.Sprintf(`{namespaces: %q, temporary: [%s],
  selector: {matchExpressions: [{key: team, operator: In, values: %s}]}}`,
			a.Names, strings.Join(temporary, ", "), values)
	}
	if share.DeleteData && share.Delayed {
		policy += ", deletionDelay: 72h"
	}
	r.put(`{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: %s}, spec: {backend: azure, capacity: %dGi,
  volumeKey: %[3]s, claimName: %[3]s, parameters: {container: %[4]q}, perTenant: %t,
  deletionPolicy: %s, readers: %s, writers: %s}}`,
		cmp.Or(share.Alias, name), share.GiB, name, share.Container, share.PerTenant(), policy,
		audience(share.Readers), audience(share.Writers))
}

func (r *rig) putDriver(name string) {
	driver, liveness := r.wish.Drivers[name], ""
	if driver.Liveness {
		liveness = ", liveness: {metricsPort: 9080}"
	}
	r.put(`{apiVersion: csi.ceph.io/v1, kind: Driver, metadata: {namespace: %s, name: %s}, spec: {clusterName: %s, deployCsiAddons: %t%s}}`,
		home, name, driver.ClusterName, driver.Addons, liveness)
}

// putNode does what the kubelet does, with IBM's driver on the node.
func (r *rig) putNode(name string) {
	r.put(`{apiVersion: v1, kind: Node, metadata: {name: %[1]s}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: %[1]s}, spec: {drivers: [{name: %[2]s, nodeID: "%[1]s;;;%[3]s"}]}}`,
		name, ibmDriver, r.wish.Nodes[name])
}
