// Package ibmblock makes volumes and defines Kubernetes nodes as hosts on IBM Storage
// Virtualize arrays (SAN Volume Controller, FlashSystem, Storwize), for IBM's block CSI
// driver. It also serves the configuration of IBM's own host definers.
package ibmblock

import (
	"context"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/array"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/driver"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/legacy"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/plan"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/spec"
)

// Provider is the ibm-block provider. Use one for all arrays in a process: it
// is what keeps within each array's limits.
type Provider struct {
	arrays *array.Pool
}

var (
	_ provider.HostDefiner    = (*Provider)(nil)
	_ provider.DriverRenderer = (*Provider)(nil)
)

// New returns the provider.
func New() *Provider { return &Provider{arrays: array.NewPool()} }

// Describe implements [provider.Provider]. It ships no CRDs: its sources are
// IBM's kinds, which installing or removing Orlop must not change.
func (*Provider) Describe(context.Context, provider.DescribeRequest) (provider.Description, error) {
	return provider.Description{
		Name:    driver.ProviderName,
		Version: provider.BuildVersion(),
		Summary: "Volumes and hosts on IBM Storage Virtualize arrays",
		Serves: []provider.Capability{
			provider.ServesHosts, provider.ServesDrivers,
			provider.ServesVolumes, provider.ServesListing, provider.ServesLocations,
		},
		CSIDrivers: []string{driver.Name},
		Sources:    []provider.SourceKind{{Kind: driver.HostDefinerKind}, {Kind: driver.ConfigKind}},
		Reads: []provider.Kind{
			driver.CSINodeKind, driver.NodeInfoKind, driver.HostDefinitionKind, driver.DeploymentKind,
			driver.ConfigMapKind,
			// A source is read only in watched namespaces, but IBM's definer may run in any.
			driver.HostDefinerKind,
		},
		ReadOnly: []provider.Kind{driver.NodeInfoKind, driver.HostDefinitionKind},
		Receipts: []provider.Kind{driver.NodeInfoKind},
		Writes:   []provider.Kind{legacy.HostPolicyKind},
	}, nil
}

// Render implements [provider.DriverRenderer].
func (*Provider) Render(_ context.Context, req provider.RenderRequest) (provider.RenderResponse, error) {
	return legacy.Render(req)
}

// PlanHost implements [provider.HostDefiner].
func (*Provider) PlanHost(_ context.Context, req provider.PlanHostRequest) (provider.PlanHostResponse, error) {
	return plan.Host(req)
}

// InspectArray implements [provider.HostDefiner].
func (p *Provider) InspectArray(
	ctx context.Context, req provider.InspectArrayRequest,
) (provider.InspectArrayResponse, error) {
	a, err := p.arrays.Open(ctx, req.Array)
	if err != nil {
		return provider.InspectArrayResponse{}, err
	}
	return provider.InspectArrayResponse{ID: a.ID, Name: a.Name}, nil
}

// InspectHost implements [provider.HostDefiner]. The first time that it has to
// know which ports are taken, it may fail with [provider.CodeThrottled] while
// the array's hosts are read in the background.
func (p *Provider) InspectHost(
	ctx context.Context, req provider.InspectHostRequest,
) (provider.InspectHostResponse, error) {
	a, want, err := p.open(ctx, req.Array, req.Host)
	if err != nil {
		return provider.InspectHostResponse{}, err
	}
	return a.Inspect(ctx, want, req.Fresh, req.WantTargets)
}

// DefineHost implements [provider.HostDefiner].
func (p *Provider) DefineHost(
	ctx context.Context, req provider.DefineHostRequest,
) (provider.DefineHostResponse, error) {
	a, want, err := p.open(ctx, req.Array, req.Host)
	if err != nil {
		return provider.DefineHostResponse{}, err
	}
	return a.Define(ctx, want)
}

// UndefineHost implements [provider.HostDefiner].
func (p *Provider) UndefineHost(
	ctx context.Context, req provider.UndefineHostRequest,
) (provider.UndefineHostResponse, error) {
	ports, err := spec.Recorded(req.Host)
	if err != nil {
		return provider.UndefineHostResponse{}, err
	}
	a, err := p.arrays.Open(ctx, req.Array)
	if err != nil {
		return provider.UndefineHostResponse{}, err
	}
	return a.Undefine(ctx, req.Host.Name, ports)
}

func (p *Provider) open(
	ctx context.Context, where provider.Array, host provider.Host,
) (*array.Array, spec.Host, error) {
	want, err := spec.Decode(host)
	if err != nil {
		return nil, want, err
	}
	a, err := p.arrays.Open(ctx, where)
	return a, want, err
}
