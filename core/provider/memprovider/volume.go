package memprovider

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// Driver is the CSI driver that the provider's PVs name.
const Driver = "memory.csi.orlop.dev"

type volume struct {
	id       string
	share    string
	shareUID string
	tenant   string
	files    map[string][]byte
}

// PlanVolume implements [provider.VolumeProvisioner]. A volume is named
// [instance:]share[/tenant].
func (p *Provider) PlanVolume(_ context.Context, req provider.PlanVolumeRequest) (provider.PlanVolumeResponse, error) {
	var parameters struct {
		Volume   string `json:"volume"`
		Folder   string `json:"folder"`
		Existing bool   `json:"existing"`
	}
	account, err := accountName(req.Backend)
	if err := cmp.Or(err, req.Share.Parameters.Decode("parameters", &parameters)); err != nil {
		return provider.PlanVolumeResponse{}, err
	}
	name := cmp.Or(parameters.Volume, strings.TrimPrefix(req.Share.Instance+":"+req.Share.Name, ":"))
	if req.Share.PerTenant {
		name += "/" + req.Tenant
	}

	mount := provider.Mount{Driver: Driver, Attributes: map[string]string{"account": account, "volume": name}}
	folder := cleanFolder(parameters.Folder)
	if folder != "" {
		mount.Attributes["folder"] = folder
	}
	switch {
	case !p.options.AssignHandles || parameters.Existing:
		mount.Handle = req.UniqueName()
	case req.VolumeID != "":
		mount.Handle = req.VolumeID + "#" + req.UniqueName()
	}
	if req.ReadOnly {
		mount.Options = []string{"ro"}
	}
	return provider.PlanVolumeResponse{Volume: name, Path: folder, Existing: parameters.Existing, Mount: mount}, nil
}

// EnsureVolumes implements [provider.VolumeProvisioner].
func (p *Provider) EnsureVolumes(
	ctx context.Context, req provider.EnsureVolumesRequest,
) (resp provider.EnsureVolumesResponse, err error) {
	err = p.withAccount(ctx, req.Backend, func(a *account) error {
		for _, wanted := range req.Volumes {
			resp.Results = append(resp.Results, p.ensure(a, wanted))
		}
		return nil
	})
	return resp, err
}

func (p *Provider) ensure(a *account, wanted provider.Volume) provider.VolumeResult {
	v, exists := a.volumes[wanted.Name]
	if !exists && a.deleted[wanted.Name] != nil && !wanted.ReplaceDeleted {
		return provider.VolumeResult{SoftDeleted: true, Err: provider.Errorf(provider.CodeNotFound,
			"volume %s was deleted, and not by Orlop; undelete it", wanted.Name)}
	}
	if !exists {
		delete(a.deleted, wanted.Name)
		v = &volume{
			share: wanted.Share.Name, shareUID: wanted.ShareUID, tenant: wanted.Tenant, files: map[string][]byte{},
		}
		if p.options.AssignHandles {
			v.id = "vol-" + strings.ToLower(rand.Text()[:12])
		}
		a.volumes[wanted.Name] = v
	}
	if v.tenant != wanted.Tenant {
		return provider.VolumeResult{
			Err: provider.Errorf(provider.CodeConflict, "volume %s is marked for another tenant", wanted.Name),
		}
	}
	return provider.VolumeResult{ID: v.id, Created: !exists}
}

// DeleteVolume implements [provider.VolumeProvisioner].
func (p *Provider) DeleteVolume(
	ctx context.Context, req provider.DeleteVolumeRequest,
) (resp provider.DeleteVolumeResponse, err error) {
	resp.Outcome, err = p.deleteFrom(ctx, req.Backend, req.Volume, func(a *account, _ *volume) bool {
		delete(a.volumes, req.Volume.Name)
		return true
	})
	return resp, err
}

// deleteFrom runs remove, which reports whether it found something, if the volume was made for the owner.
func (p *Provider) deleteFrom(
	ctx context.Context, backend provider.Backend, owner provider.Volume, remove func(*account, *volume) bool,
) (outcome provider.Outcome, err error) {
	err = p.withAccount(ctx, backend, func(a *account) error {
		v, exists := a.volumes[owner.Name]
		if exists && (v.shareUID == "" || v.shareUID != owner.ShareUID) {
			return provider.Errorf(provider.CodeConflict, "volume %s was not made for this Share", owner.Name)
		}
		if outcome = provider.OutcomeAbsent; exists && remove(a, v) {
			outcome = provider.OutcomeDeleted
		}
		return nil
	})
	return outcome, err
}

// Volumes returns the names of the volumes in all accounts, sorted.
func (p *Provider) Volumes() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var names []string
	for _, a := range p.accounts {
		names = slices.AppendSeq(names, maps.Keys(a.volumes))
	}
	slices.Sort(names)
	return names
}

// RemoveVolume deletes a volume from all accounts behind Orlop's back, as a
// person at the backend might.
func (p *Provider) RemoveVolume(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, a := range p.accounts {
		delete(a.volumes, name)
	}
}
