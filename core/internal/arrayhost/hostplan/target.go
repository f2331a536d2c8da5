package hostplan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// ErrUnidentified says that an array has not told its id yet.
var ErrUnidentified = errors.New("the array has not answered yet")

// Target is one array of a node, and the route to take there.
type Target struct {
	Route
	// Name is that of the ArrayHost.
	Name     string
	Identity provider.InspectArrayResponse
}

// Identify reads an array's id and name.
func (p *Planner) Identify(ctx context.Context, array provider.Array) (provider.InspectArrayResponse, error) {
	identity, err := p.Definer.InspectArray(ctx, provider.InspectArrayRequest{Array: array})
	return identity, ArrayError(array, err)
}

// ArrayError names the array in a provider's error.
func ArrayError(array provider.Array, err error) error {
	if err == nil || strings.Contains(err.Error(), array.Address) {
		return err
	}
	return fmt.Errorf("array %s: %w", array.Address, err)
}

// Targets merges the node's routes by the array that they lead to. Every record
// gets a target. A failed route without a record is returned as an error.
func (p *Planner) Targets(
	node *Node, identify func(provider.Array) (provider.InspectArrayResponse, error),
) ([]Target, []error) {
	var targets []Target
	var errs []error
	for _, route := range node.Routes {
		if node.Blocked != nil {
			route.Err = node.Blocked
		}
		found := Target{Route: route}
		if route.Err == nil {
			found.Identity, found.Err = identify(route.Array)
		}
		if route.Record != nil {
			targets = merge(targets, recorded(found))
		}
		switch {
		case found.Err == nil && !node.Departed:
			found.Name = RecordName(p.Policy.Spec.Provider, node.Name, found.Identity.ID)
			targets = merge(targets, found)
		case route.Record == nil && node.Blocked == nil:
			errs = append(errs, found.Err)
		}
	}
	return targets, errs
}

// recorded returns the target of the record that a route comes from.
func recorded(found Target) Target {
	id := found.Record.Spec.ArrayID
	if found.Err == nil && found.Identity.ID != id {
		found.Err = status.Waitingf(ReasonArrayChanged,
			"%s is now array %s, not %s; correct the Secret, or delete ArrayHost %s if that array has gone",
			found.Array.Address, found.Identity.ID, id, found.Record.Name)
	}
	found.Name, found.Identity.ID = found.Record.Name, id
	return found
}

// merge keeps the first route to an array unless that has failed, so that a
// record changes its route only when it must.
func merge(targets []Target, next Target) []Target {
	i := slices.IndexFunc(targets, func(t Target) bool { return t.Identity.ID == next.Identity.ID })
	switch {
	case i < 0:
		return append(targets, next)
	case next.Err == nil && targets[i].Err != nil && !errors.Is(targets[i].Err, ErrUnidentified):
		next.Name = targets[i].Name
		targets[i] = next
	case next.Err == nil:
		targets[i].Receipts = slices.Concat(targets[i].Receipts, next.Receipts)
	}
	return targets
}

// RecordName names the ArrayHost of a node on an array.
func RecordName(providerName, node, arrayID string) string {
	const longestStem, hashLength = 200, 10
	stem := strings.TrimRight(node[:min(len(node), longestStem)], ".-")
	return stem + "-" + apply.Hash([]byte(providerName + "/" + node + "/" + arrayID))[:hashLength]
}

// Spec is what the target's ArrayHost is to hold.
func (p *Planner) Spec(node *Node, target Target) v1alpha1.ArrayHostSpec {
	return v1alpha1.ArrayHostSpec{
		NodeName: node.Name, ArrayID: target.Identity.ID, Provider: p.Policy.Spec.Provider, Policy: p.Policy.Name,
		Access: target.Access,
	}
}

// ReasonToKeep says why a departed node's host stays on its array, or "" if it goes.
func (p *Planner) ReasonToKeep(record *v1alpha1.ArrayHost) string {
	switch {
	case !createdByOrlop(record.Status.Origin):
		return "Orlop did not create it"
	case record.Status.KeepDefinition:
		return "the node was not to be undefined"
	case p.Policy.Spec.DepartedNodes == v1alpha1.DepartureKeep:
		return "the policy keeps departed nodes"
	}
	return ""
}

func createdByOrlop(origin v1alpha1.HostOrigin) bool {
	return origin == v1alpha1.OriginCreated || origin == v1alpha1.OriginCreating
}

// Manages reports whether record is this policy's. One that it made through
// another provider is not.
func (p *Planner) Manages(record *v1alpha1.ArrayHost) bool {
	return record.Spec.Policy == p.Policy.Name && record.Spec.Provider == p.Policy.Spec.Provider
}

// ManagedRecords returns those of records that the policy manages.
func (p *Planner) ManagedRecords(records []v1alpha1.ArrayHost) []v1alpha1.ArrayHost {
	return slices.DeleteFunc(slices.Clone(records), func(record v1alpha1.ArrayHost) bool { return !p.Manages(&record) })
}

// ManagedByAnother returns a conflict if another policy looks after record.
func (p *Planner) ManagedByAnother(record *v1alpha1.ArrayHost, exists func(policy string) bool) error {
	holder := record.Spec.Policy
	if holder == p.Policy.Name || !exists(holder) ||
		status.Ready(record.Status.CommonStatus).Reason == ReasonUnmanaged {
		return nil
	}
	return status.Waitingf(v1alpha1.ReasonConflict,
		"HostPolicy %s already looks after node %s on array %s; let only one policy select the node",
		holder, record.Spec.NodeName, record.Spec.ArrayID)
}
