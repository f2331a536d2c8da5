// Package sample is a provider that serves every interface and keeps the whole
// contract. The suites' own tests break it, one rule at a time.
package sample

import (
	"context"
	"slices"
	"sync"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

// Password is what the backend and the array accept.
const Password = "correct-horse"

var (
	lamps      = provider.Kind{APIVersion: "sample.test/v1", Kind: "Lamp", Resource: "lamps"}
	configMaps = provider.Kind{APIVersion: "v1", Kind: "ConfigMap", Resource: "configmaps"}
)

// Provider adds hosts and rendering to the in-memory provider.
type Provider struct {
	*memprovider.Provider

	mu    sync.Mutex
	hosts []provider.Host
}

// New returns a provider whose backend assigns handles.
func New() *Provider {
	return &Provider{
		Provider: memprovider.New(memprovider.Options{Name: "sample", AssignHandles: true, Password: Password}),
	}
}

// Describe implements [provider.Provider].
func (p *Provider) Describe(ctx context.Context, req provider.DescribeRequest) (provider.Description, error) {
	d, err := p.Provider.Describe(ctx, req)
	d.Serves = append(d.Serves,
		provider.ServesHosts, provider.ServesDrivers, provider.ServesMountChecks, provider.ServesSharing)
	d.Sources = []provider.SourceKind{{Kind: lamps}}
	d.Writes = []provider.Kind{configMaps}
	d.CSIDrivers = []string{memprovider.Driver}
	d.SharedDrivers = []string{"folders.example.com"}
	d.Settings = []provider.Setting{{Name: "OPERATOR_NAMESPACE"}}
	return d, err
}

// Configure implements [provider.Configurer].
func (*Provider) Configure(_ context.Context, req provider.ConfigureRequest) (provider.ConfigureResponse, error) {
	return provider.ConfigureResponse{OperatorNamespace: req.Settings["OPERATOR_NAMESPACE"]}, nil
}

// Render copies the ConfigMap "colours" under the source's name.
func (*Provider) Render(_ context.Context, req provider.RenderRequest) (provider.RenderResponse, error) {
	var lamp struct {
		Metadata map[string]any `json:"metadata"`
	}
	if err := req.Source.Decode(&lamp); err != nil {
		return provider.RenderResponse{}, err
	}
	var copied map[string]any
	reader := provider.NewReader(req.Inputs)
	found, err := reader.Get(configMaps, "orlop-system", "colours", &copied)
	if err != nil || reader.Pending() {
		return provider.RenderResponse{Needs: reader.Needs()}, err
	}
	if !found {
		return provider.RenderResponse{}, provider.Errorf(provider.CodeNotFound, "there are no colours")
	}
	copied["metadata"] = map[string]any{"name": lamp.Metadata["name"]}
	object, err := provider.NewObject(copied)
	return provider.RenderResponse{Objects: []provider.Rendered{{Object: object}}}, err
}

// PlanHost implements [provider.HostDefiner].
func (*Provider) PlanHost(_ context.Context, req provider.PlanHostRequest) (provider.PlanHostResponse, error) {
	if req.Agent == nil {
		return provider.PlanHostResponse{
			Wait: &provider.Notice{Reason: "NoPorts", Message: "no agent runs on the node"},
		}, nil
	}
	return provider.PlanHostResponse{
		Needs:  []provider.Need{{Kind: configMaps}},
		Host:   provider.Host{Name: req.Policy.Prefix, Connectivity: provider.ConnectivityISCSI, Ports: req.Agent.IQNs},
		Arrays: []provider.PlannedArray{{Address: req.Secrets[0].Credentials["address"]}},
	}, req.Policy.Config.Decode("config", &struct{}{})
}

// InspectArray implements [provider.HostDefiner].
func (*Provider) InspectArray(
	_ context.Context, req provider.InspectArrayRequest,
) (provider.InspectArrayResponse, error) {
	if req.Array.Credentials["password"] != Password {
		return provider.InspectArrayResponse{}, provider.Errorf(provider.CodeDenied, "wrong password")
	}
	return provider.InspectArrayResponse{ID: req.Array.Address}, nil
}

// find returns the index of the host with these ports, or else this name.
func (p *Provider) find(wanted provider.Host) int {
	samePorts := func(h provider.Host) bool { return slices.Equal(h.Ports, wanted.Ports) }
	if i := slices.IndexFunc(p.hosts, samePorts); i >= 0 {
		return i
	}
	return slices.IndexFunc(p.hosts, func(h provider.Host) bool { return h.Name == wanted.Name })
}

// InspectHost implements [provider.HostDefiner].
func (p *Provider) InspectHost(
	_ context.Context, req provider.InspectHostRequest,
) (resp provider.InspectHostResponse, _ error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := p.find(req.Host); i >= 0 {
		resp.Found = new(p.hosts[i])
	}
	return resp, nil
}

// DefineHost implements [provider.HostDefiner].
func (p *Provider) DefineHost(
	ctx context.Context, req provider.DefineHostRequest,
) (provider.DefineHostResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch i := p.find(req.Host); {
	case ctx.Err() != nil:
		return provider.DefineHostResponse{}, ctx.Err()
	case i < 0:
		p.hosts = append(p.hosts, req.Host)
	case p.hosts[i].Name != req.Host.Name:
		return provider.DefineHostResponse{}, provider.Errorf(provider.CodeConflict, "the ports are taken")
	}
	return provider.DefineHostResponse{Host: req.Host}, nil
}

// UndefineHost implements [provider.HostDefiner].
func (p *Provider) UndefineHost(
	ctx context.Context, req provider.UndefineHostRequest,
) (provider.UndefineHostResponse, error) {
	if err := ctx.Err(); err != nil {
		return provider.UndefineHostResponse{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := p.find(req.Host); i >= 0 {
		if !slices.Equal(p.hosts[i].Ports, req.Host.Ports) {
			return provider.UndefineHostResponse{}, provider.Errorf(provider.CodeConflict, "the host has other ports")
		}
		p.hosts = slices.Delete(p.hosts, i, i+1)
	}
	return provider.UndefineHostResponse{}, nil
}
