package hostplan

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// Step is what an array needs for one node.
type Step struct {
	// Want is what to pass to DefineHost.
	Want provider.Host
	// Found is nil if the host has to be created.
	Found   *provider.Host
	Origin  v1alpha1.HostOrigin
	Changes []string
	Targets []provider.Target
}

// Writes reports whether the array has to change.
func (s Step) Writes() bool { return s.Found == nil || len(s.Changes) > 0 }

// Compare asks the array about a node's host. known is the status of its
// ArrayHost, which is zero if there is none.
func (p *Planner) Compare(
	ctx context.Context, node *Node, array provider.Array, known v1alpha1.ArrayHostStatus,
) (Step, error) {
	asked := node.wanted(known.Origin, known.Ports, nil)
	if known.HostName != "" {
		asked.Name = known.HostName
	}
	// A host that was created with another transport than planned gets a second pass at
	// once. The provider has just read it, so its cached answer will do.
	justMade := known.Origin == v1alpha1.OriginCreated && len(known.Ports) == 0 &&
		provider.Connectivity(known.Connectivity) == asked.Connectivity
	answer, err := p.Inspect(ctx, array, asked, !justMade)
	if err == nil && answer.Found == nil && asked.Name != node.Host.Name {
		// The host will be made again under the planned name, which may be taken.
		asked.Name = node.Host.Name
		answer, err = p.Inspect(ctx, array, asked, true)
	}
	if err != nil || answer.Found == nil {
		return Step{Want: node.Host, Origin: v1alpha1.OriginCreating}, err
	}
	if err := p.checkNotAbandoned(ctx, node, array, known, answer.Found.Name); err != nil {
		return Step{}, err
	}
	step := Step{Found: answer.Found}
	if step.Origin, err = node.origin(known, answer); err != nil {
		return Step{}, ArrayError(array, err)
	}
	step.Want = node.wanted(step.Origin, known.Ports, answer.Found)
	step.Want.Name = answer.Found.Name
	if step.Want.Partial != asked.Partial || !slices.Equal(step.Want.Ports, asked.Ports) {
		answer, err = p.Inspect(ctx, array, step.Want, false)
	}
	step.Changes, step.Targets = answer.Changes, answer.Targets
	return step, err
}

// checkNotAbandoned refuses to move a node to another host while the one that
// Orlop made for it exists, since nothing would ever remove that.
func (p *Planner) checkNotAbandoned(
	ctx context.Context, node *Node, array provider.Array, known v1alpha1.ArrayHostStatus, found string,
) error {
	if known.Origin != v1alpha1.OriginCreated || found == known.HostName {
		return nil
	}
	own, err := p.Inspect(ctx, array, Recorded(known), true)
	switch code := provider.CodeOf(err); {
	case code == provider.CodeInvalid || code == provider.CodeNotFound:
		return nil // the record no longer describes a host that the array could have
	case err != nil || own.Found == nil || own.Found.Name != known.HostName:
		return err
	}
	return ArrayError(array, provider.Errorf(provider.CodeConflict,
		"host %s has ports of node %s, whose own host is %s; correct the node's ports, "+
			"or remove the host that is wrong", found, node.Name, known.HostName))
}

// Inspect looks for a host, and for its targets if the node is to log in.
func (p *Planner) Inspect(
	ctx context.Context, array provider.Array, host provider.Host, fresh bool,
) (provider.InspectHostResponse, error) {
	answer, err := p.Definer.InspectHost(ctx, provider.InspectHostRequest{
		Array: array, Host: host, Fresh: fresh, WantTargets: p.LogsIn(host),
	})
	return answer, ArrayError(array, err)
}

// LogsIn reports whether the node's agent is to log in to the array.
func (p *Planner) LogsIn(host provider.Host) bool {
	return p.Policy.Spec.Login && host.Connectivity == provider.ConnectivityISCSI
}

// origin says who made the host that was found, or that it is not this node's.
func (n *Node) origin(
	known v1alpha1.ArrayHostStatus, answer provider.InspectHostResponse,
) (v1alpha1.HostOrigin, error) {
	found := answer.Found
	recorded, inherited := found.Name == known.HostName, slices.Contains(n.Inherited, found.Name)
	ports := sets.New(found.Ports...)
	related := len(ports) == 0 || answer.HoldsNodePorts || ports.HasAny(n.Host.Ports...) ||
		(recorded && ports.HasAny(known.Ports...))
	switch {
	case !related:
		return "", provider.Errorf(provider.CodeConflict,
			"host %s exists with other ports than node %s has (%s); rename that host, or change the policy's prefix",
			found.Name, n.Name, status.FirstFew(found.Ports, 4))
	case inherited || (recorded && createdByOrlop(known.Origin)):
		return v1alpha1.OriginCreated, nil
	}
	return v1alpha1.OriginAdopted, nil
}

// wanted is the host as it should be. From someone else's host, only ports
// that were once this node's may be removed.
func (n *Node) wanted(origin v1alpha1.HostOrigin, recorded []string, found *provider.Host) provider.Host {
	host := n.Host
	if createdByOrlop(origin) || host.Partial {
		return host
	}
	if host.Partial = true; found == nil || found.Partial {
		return host
	}
	extra := sets.New(found.Ports...).Delete(host.Ports...)
	theirs := extra.Difference(sets.New(recorded...))
	if len(theirs) < len(extra) && (len(theirs) == 0 || found.Connectivity == host.Connectivity) {
		host.Partial, host.Ports = false, sets.List(theirs.Insert(host.Ports...))
	}
	return host
}

// Recorded returns the host that an ArrayHost describes.
func Recorded(known v1alpha1.ArrayHostStatus) provider.Host {
	host := provider.Host{
		Name: known.HostName, Connectivity: provider.Connectivity(known.Connectivity), Ports: known.Ports,
	}
	if known.Options != nil {
		host.Options = known.Options.Raw
	}
	return host
}
