package hostplan

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

// maxCalls bounds the calls to PlanHost for one node.
const maxCalls = 9

// Check validates the policy by planning an empty node. A bad policy is then
// reported once, and also in a cluster without nodes.
func (p *Planner) Check(ctx context.Context) error {
	node, err := rendering.Encode(emptyNode("node"), provider.FormMetadata)
	if err != nil {
		return err
	}
	_, err = p.Definer.PlanHost(ctx, provider.PlanHostRequest{Policy: p.settings(), Node: node})
	return err
}

func emptyNode(name string) *unstructured.Unstructured {
	node := &unstructured.Unstructured{}
	node.SetGroupVersionKind(rendering.GVK(NodeKind))
	node.SetName(name)
	return node
}

func (p *Planner) settings() provider.HostPolicy {
	spec := p.Policy.Spec
	return provider.HostPolicy{
		Name: p.Policy.Name, Prefix: spec.Prefix, Connectivity: provider.Connectivity(spec.Connectivity),
		Config: p.config(),
	}
}

// callPlanHost calls PlanHost until it has all the inputs that it wants.
func (p *Planner) callPlanHost(
	ctx context.Context, world World, node *unstructured.Unstructured, routes []Route,
) (provider.PlanHostResponse, error) {
	request, err := p.request(ctx, world, node, routes)
	if err != nil {
		return provider.PlanHostResponse{}, err
	}
	for range maxCalls {
		response, err := p.Definer.PlanHost(ctx, request)
		if err != nil {
			return provider.PlanHostResponse{}, err
		}
		answered := len(request.Inputs)
		if request.Inputs, err = p.answer(ctx, world, request.Inputs, response.Needs); err != nil {
			return provider.PlanHostResponse{}, err
		}
		if len(request.Inputs) == answered {
			return response, p.checkReceipts(response.Arrays)
		}
	}
	return provider.PlanHostResponse{}, p.providerBug("still asks for inputs after %d calls", maxCalls)
}

func (p *Planner) checkReceipts(arrays []provider.PlannedArray) error {
	for _, array := range arrays {
		r := array.Receipt
		if r != nil && (!slices.Contains(p.entry.Receipts, r.Kind) || r.Name == "" || r.Field == "") {
			return p.providerBug("asked for a receipt without a declared kind, a name and a field")
		}
	}
	return nil
}

func (p *Planner) request(
	ctx context.Context, world World, node *unstructured.Unstructured, routes []Route,
) (provider.PlanHostRequest, error) {
	request := provider.PlanHostRequest{Policy: p.settings()}
	for _, route := range routes {
		if route.Record != nil && request.Current == "" {
			request.Current = provider.Connectivity(route.Record.Status.Connectivity)
		}
		if route.Err == nil {
			request.Secrets = append(request.Secrets, provider.ArraySecret{
				Secret: provider.SecretRef(route.Access.SecretRef), Credentials: route.Array.Credentials,
				VolumeHandle: route.Access.VolumeHandle,
			})
		}
	}
	var err error
	if request.Node, err = rendering.Encode(node, provider.FormMetadata); err != nil {
		return request, err
	}
	request.Agent, err = agentPorts(ctx, world, node.GetName())
	return request, err
}

// answer adds to inputs what needs asks for and it lacks.
func (p *Planner) answer(
	ctx context.Context, world World, inputs []provider.Input, needs []provider.Need,
) ([]provider.Input, error) {
	for _, need := range needs {
		if slices.ContainsFunc(inputs, func(input provider.Input) bool { return input.Need == need }) {
			continue
		}
		kind := rendering.GVK(need.Kind).GroupKind()
		if _, declared := rendering.Find(rendering.Readable(p.entry.Description), kind); !declared {
			return nil, p.providerBug("asked for the kind %s, which it did not declare", kind)
		}
		objects, err := world.Read(ctx, need)
		if err != nil {
			return nil, err
		}
		input, err := rendering.Answer(need, objects)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, input)
	}
	return inputs, nil
}

func (p *Planner) providerBug(format string, args ...any) error {
	return provider.Errorf(provider.CodeInternal, "provider %s has a bug: it "+format,
		append([]any{p.entry.Name}, args...)...)
}
