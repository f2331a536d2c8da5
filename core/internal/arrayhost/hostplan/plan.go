// Package hostplan decides how nodes are to be defined on arrays. It writes
// nothing, to the cluster or to an array, and serves the controller and the
// preview alike.
//
// A record is an ArrayHost object: what Orlop has stored about one node's host on one array.
package hostplan

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// The reasons that host definition adds. docs/hosts.md has the remedy for each.
const (
	ReasonVolumeMissing = "VolumeMissing"
	ReasonSkipped       = "Skipped"
	ReasonUnmanaged     = "Unmanaged"
	ReasonArrayChanged  = "ArrayChanged"
	ReasonPending       = "Pending"
)

// The kinds that have an object for each node, under the node's name.
var (
	NodeKind = provider.Kind{
		APIVersion: corev1.SchemeGroupVersion.String(), Kind: "Node", Resource: "nodes", ClusterScoped: true,
	}
	initiatorsKind = provider.Kind{
		APIVersion: v1alpha1.GroupVersion.String(), Kind: "NodeInitiators", Resource: "nodeinitiators",
		ClusterScoped: true,
	}
)

// World is the cluster that nodes are planned against.
type World interface {
	// Read returns the objects that need selects, and none if the cluster lacks the kind.
	Read(ctx context.Context, need provider.Need) ([]*unstructured.Unstructured, error)
	// Secret returns a Secret's data, or an error that suits a condition.
	Secret(ctx context.Context, ref provider.SecretRef) (provider.Credentials, error)
}

// Planner plans the nodes of one policy.
type Planner struct {
	Policy *v1alpha1.HostPolicy
	// Drivers are the CSI drivers whose attachments and classes count.
	Drivers []string
	Definer provider.HostDefiner

	entry    *catalog.Entry
	selector labels.Selector
}

// NewPlanner checks policy. Its error suits a condition.
func NewPlanner(providers *catalog.Catalog, policy *v1alpha1.HostPolicy) (*Planner, error) {
	entry, err := providers.Get(policy.Spec.Provider)
	if err != nil {
		return nil, err
	}
	p := &Planner{Policy: policy, Drivers: entry.CSIDrivers, entry: entry, selector: labels.Everything()}
	if p.Definer, err = entry.Hosts(); err != nil {
		return nil, err
	}
	if policy.Spec.NodeSelector != nil {
		if p.selector, err = metav1.LabelSelectorAsSelector(policy.Spec.NodeSelector); err != nil {
			return nil, status.Waitingf(string(provider.CodeInvalid), "spec.nodeSelector: %v", err)
		}
	}
	return p, nil
}

// Node is the plan for one node.
type Node struct {
	Name string
	// Departed says that the Node does not exist.
	Departed bool
	// Blocked says why nothing is to be done for the node now.
	Blocked error
	Host    provider.Host
	// Keep forbids undefining the node when it departs.
	Keep bool
	// Inherited names the hosts that a predecessor created, and that count as Orlop's.
	Inherited []string
	// Routes lead to its arrays. Those of its records come first.
	Routes []Route
	// Problems are for the policy's status: no record shows them.
	Problems []error
	// Notes are worth knowing, and stop nothing.
	Notes []provider.Notice
}

// Route is one way to reach a node's array: a Secret, and an address in it.
type Route struct {
	Access v1alpha1.ArrayAccess
	Array  provider.Array
	// Record is the ArrayHost that the route comes from, if any.
	Record *v1alpha1.ArrayHost
	// Receipts are to be written once the node is defined on the array.
	Receipts []provider.Receipt
	// Err says why the route cannot be taken.
	Err error
}

// Plan plans a node, given its ArrayHosts. An error means that
// nothing is known about the node.
func (p *Planner) Plan(
	ctx context.Context, world World, name string, demands []Demand, records []v1alpha1.ArrayHost,
) (*Node, error) {
	found, err := world.Read(ctx, provider.Need{Kind: NodeKind, Name: name, Form: provider.FormMetadata})
	if err != nil {
		return nil, err
	}
	node := &Node{Name: name, Departed: len(found) == 0}
	records = p.ManagedRecords(records)
	for i := range records {
		node.Routes = append(node.Routes, p.route(ctx, world, records[i].Spec.Access, &records[i]))
	}
	switch {
	case node.Departed && len(records) == 0:
		return node, nil
	case node.Departed:
		response, err := p.callPlanHost(ctx, world, emptyNode(name), nil)
		if provider.CodeOf(err) == provider.CodeProviderDown {
			return nil, err
		}
		node.applyDepartedResponse(response, err)
		return node, nil
	case !p.selector.Matches(labels.Set(found[0].GetLabels())):
		node.Keep = true
		node.Blocked = status.Waitingf(ReasonUnmanaged,
			"HostPolicy %s does not select node %s; its host stays as it is", p.Policy.Name, name)
		return node, nil
	}
	p.addDemands(ctx, world, node, demands)
	response, err := p.callPlanHost(ctx, world, found[0], node.Routes)
	if provider.CodeOf(err) == provider.CodeProviderDown {
		return nil, err
	}
	node.applyResponse(response, err)
	return node, nil
}

func (p *Planner) addDemands(ctx context.Context, world World, node *Node, demands []Demand) {
	for _, demand := range demands {
		switch problem := status.Explain(demand.Err); {
		case problem == nil:
			access := v1alpha1.ArrayAccess{
				SecretRef: v1alpha1.SecretReference(demand.Secret), VolumeHandle: demand.VolumeHandle,
			}
			node.Routes = append(node.Routes, p.route(ctx, world, access, nil))
		case problem.Reason == ReasonSkipped:
			node.Notes = append(node.Notes, provider.Notice{Reason: problem.Reason, Message: problem.Message})
		default:
			node.Problems = append(node.Problems, problem)
		}
	}
}

func (p *Planner) route(
	ctx context.Context, world World, access v1alpha1.ArrayAccess, record *v1alpha1.ArrayHost,
) Route {
	route := Route{
		Access: access, Record: record,
		Array: provider.Array{Address: access.Address, Entry: access.Entry, Config: p.config()},
	}
	route.Array.Credentials, route.Err = world.Secret(ctx, provider.SecretRef(access.SecretRef))
	return route
}

func (p *Planner) config() provider.Config {
	if p.Policy.Spec.Config == nil {
		return nil
	}
	return p.Policy.Spec.Config.Raw
}

// applyResponse copies the provider's answer into the plan.
func (n *Node) applyResponse(response provider.PlanHostResponse, err error) {
	n.Keep, n.Inherited = response.KeepDefinition, response.Inherited
	n.Notes = append(n.Notes, response.Warnings...)
	switch {
	case err != nil:
		n.Blocked = err
		n.Problems = append(n.Problems, err)
	case response.Unmanaged:
		n.Blocked = status.Waitingf(ReasonUnmanaged,
			"the provider does not manage node %s; its host stays as it is", n.Name)
		n.Problems = nil
	case response.Wait != nil:
		n.Blocked = status.Waitingf(response.Wait.Reason, "%s", response.Wait.Message)
		if len(n.Routes) > 0 {
			n.Problems = append(n.Problems, n.Blocked)
		}
	default:
		n.Host = response.Host
		n.setAddresses(response.Arrays)
	}
}

// applyDepartedResponse is applyResponse for a node that has been deleted.
func (n *Node) applyDepartedResponse(response provider.PlanHostResponse, err error) {
	if wait := response.WaitToUndefine; err == nil && wait != nil {
		err = status.Waitingf(wait.Reason, "%s", wait.Message)
	}
	if n.Blocked = err; err != nil {
		n.Problems = append(n.Problems, err)
	}
}

// setAddresses gives the routes their addresses, and drops those that repeat another or lead to no array.
func (n *Node) setAddresses(arrays []provider.PlannedArray) {
	var routes []Route
	for _, route := range n.Routes {
		if route.Err == nil {
			planned := arrays[0]
			arrays = arrays[1:]
			if planned.Err != nil {
				route.Err = fmt.Errorf("in Secret %s: %w", provider.SecretRef(route.Access.SecretRef), planned.Err)
			} else if planned.Address != "" {
				route.Access.Address, route.Access.Entry = planned.Address, planned.Entry
				route.Array.Address, route.Array.Entry = planned.Address, planned.Entry
				if planned.Receipt != nil {
					route.Receipts = []provider.Receipt{*planned.Receipt}
				}
			}
		}
		repeated := slices.ContainsFunc(routes, func(other Route) bool {
			return route.Err == nil && other.Access.SecretRef == route.Access.SecretRef &&
				other.Access.Address == route.Access.Address && other.Access.Entry == route.Access.Entry
		})
		if route.Record != nil || (!repeated && (route.Err != nil || route.Access.Address != "")) {
			routes = append(routes, route)
		}
	}
	n.Routes = routes
}

func agentPorts(ctx context.Context, world World, node string) (*provider.Initiators, error) {
	found, err := world.Read(ctx, provider.Need{Kind: initiatorsKind, Name: node})
	if err != nil || len(found) == 0 {
		return nil, err
	}
	var record v1alpha1.NodeInitiators
	if err := Decode(found[0], &record); err != nil {
		return nil, err
	}
	return new(provider.Initiators(record.Spec)), nil
}

// Decode fills a typed object from one that a [World] returned.
func Decode(object *unstructured.Unstructured, into runtime.Object) error {
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into); err != nil {
		return fmt.Errorf("decode %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}
