// Package ceph is the Orlop provider that runs Ceph CSI drivers from
// csi.ceph.io objects, in place of ceph-csi-operator.
package ceph

import (
	"context"
	"sync/atomic"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/csiconfig"
	"github.com/orlop-storage/orlop/providers/ceph/internal/driver"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

// Provider renders Drivers, ClientProfiles and their companions.
type Provider struct {
	settings atomic.Pointer[driver.Settings]
}

var (
	_ provider.DriverRenderer = (*Provider)(nil)
	_ provider.Configurer     = (*Provider)(nil)
)

// New returns the provider.
func New() *Provider {
	p := &Provider{}
	p.settings.Store(&driver.Settings{ConfigName: defaultConfigName})
	return p
}

// Describe implements [provider.Provider].
func (*Provider) Describe(context.Context, provider.DescribeRequest) (provider.Description, error) {
	crds, err := api.CRDs()
	if err != nil {
		return provider.Description{}, err
	}
	return provider.Description{
		Name:          "ceph",
		Version:       provider.BuildVersion(),
		Summary:       "Runs Ceph CSI drivers (rbd, cephfs, nfs, nvmeof) from csi.ceph.io objects",
		Serves:        []provider.Capability{provider.ServesDrivers, provider.ServesSharing},
		SharedDrivers: []string{sharedDriver},
		Settings:      declaredSettings(),
		Sources: []provider.SourceKind{
			source(api.DriverKind, ""),
			source(api.ProfileKind, "csi.ceph.com/cleanup"),
			source(api.MappingKind, ""),
			source(api.ReplicationKind, ""),
		},
		Reads:    []provider.Kind{api.ConfigKind, api.ConnectionKind, object.Node, object.PersistentVolume},
		ReadOnly: []provider.Kind{api.ConfigKind},
		Writes: []provider.Kind{
			object.CSIDriver, object.ConfigMap, object.Deployment, object.DaemonSet, object.NetworkPolicy,
			object.Service,
		},
		CRDs: crds,
	}, nil
}

func source(kind provider.Kind, finalizer string) provider.SourceKind {
	return provider.SourceKind{
		Kind:           kind,
		OlderVersions:  []string{api.OlderVersion},
		Finalizer:      finalizer,
		FormerManagers: []string{"manager"},
	}
}

// Render implements [provider.DriverRenderer].
func (p *Provider) Render(_ context.Context, req provider.RenderRequest) (provider.RenderResponse, error) {
	in, answer := object.NewInputs(req.Inputs), &object.Answer{}
	err := p.render(req, in, answer)
	switch {
	case in.Pending():
		return provider.RenderResponse{Needs: in.Needs()}, nil
	case in.Err() != nil:
		return provider.RenderResponse{}, in.Err()
	case err != nil:
		return provider.RenderResponse{}, err
	}
	answer.Needs = in.Needs()
	return answer.Done()
}

func (p *Provider) render(req provider.RenderRequest, in *object.Inputs, answer *object.Answer) error {
	var header object.Header
	if err := req.Source.Decode(&header); err != nil {
		return err
	}
	switch header.Kind {
	case api.DriverKind.Kind:
		return driver.Render(req, *p.settings.Load(), in, answer)
	case api.ProfileKind.Kind:
		return csiconfig.RenderProfile(req, in, answer)
	case api.MappingKind.Kind:
		return csiconfig.RenderMapping(req, in, answer)
	case api.ReplicationKind.Kind:
		return csiconfig.RenderReplication(req, in, answer)
	}
	return provider.Errorf(provider.CodeUnsupported, "the ceph provider does not render the kind %q", header.Kind)
}
