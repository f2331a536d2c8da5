package chaos_test

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
)

// Names are few, so that they come back while their last holder is still being deleted.
var (
	teams   = []string{"a", "b", "c", "d"}
	tenants = []string{"ann", "bob", "cy", "di", "ed", "flo", squatter}
	shares  = []string{squatted, "home", catalog, blockShare, "models", offer}
	drivers = []string{"a.rbd.csi.ceph.com", "b.rbd.csi.ceph.com", "cephfs.csi.ceph.com"}
	nodes   = []string{"node-1", "node-2", "node-3", "node-4", adoptedNode}
)

const (
	// The squatter has a claim of another Orlop's, with the name of one of our Shares.
	squatter, squatted = "squatter", "census"
	// Tenants ask for these two with VolumeRequests.
	catalog, offer = "catalog", "reports"
	blockShare     = "disk"
	// theirs names a container, a DaemonSet and a host that are not Orlop's.
	theirs = "theirs"
	// adoptedNode has a host that was on the array first.
	adoptedNode = "adopted"
)

// shareKinds says what every Share of a name has in common.
var shareKinds = map[string]model.Share{
	squatted:   {},
	"home":     {DeletePods: true},
	catalog:    {OnRequest: true},
	blockShare: {Source: model.Block, DeletePods: true},
	"models":   {Source: model.FromClaim, DeletePods: true},
	offer:      {Source: model.Offer, OnRequest: true},
}

func portOf(node string, number int) string {
	if node == adoptedNode {
		number = 0
	}
	return fmt.Sprintf("iqn.2004-10.test.example:%s-%d", node, number)
}

func initialState(random *rand.Rand) model.Desired {
	foreign := model.Access{Volume: theirs, Write: true}
	desired := model.Desired{
		Tenants: map[string]string{}, Shares: map[string]model.Share{brakeShare: fullBrakeShare()},
		Requests: map[model.Request]bool{}, Nodes: map[string]string{},
		Drivers: map[string]model.Driver{drivers[0]: {ClusterName: "first"}},
		Foreign: map[model.Key]model.Access{
			{Kind: model.PV, Tenant: squatter, Name: squatted}:    foreign,
			{Kind: model.Claim, Tenant: squatter, Name: squatted}: foreign,
			{Kind: model.DaemonSet, Name: theirs}:                 {},
			{Kind: model.Host, Name: theirs}:                      {},
			{Kind: model.Host, Name: adoptedNode}:                 {},
		},
	}
	for _, tenant := range tenants {
		desired.Tenants[tenant] = pick(random, teams...)
		desired.Requests[model.Request{Tenant: tenant, Share: pick(random, catalog, offer)}] = true
	}
	for _, tenant := range brakeTenants {
		desired.Tenants[tenant] = "idle"
	}
	for _, name := range shares {
		desired.Shares[name] = randomShare(random, name, 1)
	}
	for _, node := range nodes {
		desired.Nodes[node] = portOf(node, 0)
	}
	return desired
}

func randomShare(random *rand.Rand, name string, id int) model.Share {
	share := shareKinds[name]
	share.ID, share.GiB, share.Writers = id, 1, randomAudience(random)
	if share.Source != model.Block { // A block volume can have no readers.
		share.Readers = randomAudience(random)
	}
	switch share.Source {
	case model.Blob:
		share.Volume = randomContainer(random, name)
	case model.Block:
		share.Volume = name + "-{tenant}"
	default:
		share.Volume = fmt.Sprint(name, "-", id)
		return share
	}
	share.DeleteData = random.IntN(3) > 0
	share.DeletionDelay = pick(random, 0, 0, time.Second, 3*time.Second, 72*time.Hour)
	return share
}

func randomContainer(random *rand.Rand, share string) string {
	if name := containerName(share, pick(random, "x", "y")); share == "home" || random.IntN(3) > 0 {
		return name
	}
	return theirs
}

func containerName(share, version string) string {
	if share == "home" {
		version += "-{tenant}"
	}
	return share + "-" + version
}

// randomAudience may have a temporary grant that has ended, that ends in a moment, or that outlasts the run.
func randomAudience(random *rand.Rand) model.Audience {
	audience := model.Audience{
		Teams: []string{pick(random, teams...), pick(random, "none", "none", pick(random, teams...))},
		Names: []string{pick(random, tenants...)},
	}
	const year = 365 * 24 * time.Hour
	if left := pick(random, 0, -year, year, 2*time.Second, 4*time.Second); left != 0 {
		audience.Guest, audience.Until = pick(random, tenants...), time.Now().Add(left).Truncate(time.Second)
	}
	return audience
}
