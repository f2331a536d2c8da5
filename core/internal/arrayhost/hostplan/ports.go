package hostplan

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// Claimant is a node as one policy plans it.
type Claimant struct{ Policy, Node string }

// Ports indexes nodes by their ports, to find two that have the same. Its zero value is ready for use.
type Ports struct {
	mu     sync.Mutex
	claims map[Claimant][]string
	byPort map[string]sets.Set[Claimant]
}

// Claim replaces a node's ports, and returns the other nodes that have one of the old or new ones.
func (p *Ports) Claim(claimant Claimant, ports []string) []Claimant {
	p.mu.Lock()
	defer p.mu.Unlock()
	if slices.Equal(p.claims[claimant], ports) {
		return nil
	}
	if p.claims == nil {
		p.claims, p.byPort = map[Claimant][]string{}, map[string]sets.Set[Claimant]{}
	}
	var concerned []Claimant
	for _, port := range p.claims[claimant] {
		concerned = append(concerned, p.byPort[port].Delete(claimant).UnsortedList()...)
		if len(p.byPort[port]) == 0 {
			delete(p.byPort, port)
		}
	}
	delete(p.claims, claimant)
	for _, port := range ports {
		if p.byPort[port] == nil {
			p.byPort[port] = sets.New[Claimant]()
		}
		concerned = append(concerned, p.byPort[port].UnsortedList()...)
		p.byPort[port].Insert(claimant)
		p.claims[claimant] = ports
	}
	return concerned
}

// Conflict names the nodes that share a port with this one, if any do.
func (p *Ports) Conflict(claimant Claimant) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, port := range p.claims[claimant] {
		nodes := sets.New[string]()
		for other := range p.byPort[port] {
			nodes.Insert(other.Node)
		}
		if nodes.Delete(claimant.Node); len(nodes) > 0 {
			return status.Waitingf(v1alpha1.ReasonConflict,
				"node %s shares the initiator %s with %s; give each node its own",
				claimant.Node, port, status.FirstFew(sets.List(nodes), 5))
		}
	}
	return nil
}

// ResourceKeys returns a key for a host's name and for each of its ports on an array.
// No two nodes' records may share a key.
func ResourceKeys(arrayID, hostName string, ports []string) []string {
	if hostName == "" {
		return nil
	}
	keys := []string{"host " + hostName + " on array " + arrayID}
	for _, port := range ports {
		keys = append(keys, "initiator "+port+" on array "+arrayID)
	}
	return keys
}

// CheckNotTaken refuses a host or a port that is recorded for another node,
// which may have left the cluster and still have volumes mapped. holders returns
// the records that have one of [ResourceKeys].
func (n *Node) CheckNotTaken(
	arrayID, hostName string, holders func(key string) ([]v1alpha1.ArrayHost, error),
) error {
	for _, key := range ResourceKeys(arrayID, hostName, n.Host.Ports) {
		records, err := holders(key)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(records, func(record v1alpha1.ArrayHost) bool {
			return record.Spec.NodeName != n.Name
		}); i >= 0 {
			return status.Failedf(v1alpha1.ReasonConflict,
				"node %s needs %s, which node %s holds; if that node has gone for good, "+
					"unmap its volumes or delete ArrayHost %s",
				n.Name, key, records[i].Spec.NodeName, records[i].Name)
		}
	}
	return nil
}
