package providertest

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/internal/volumeplan"
	"github.com/orlop-storage/orlop/core/provider"
)

const gib = 1 << 30

// grant returns the request for a writer's volume of a per-tenant Share.
func (t *checkRun) grant(share, tenant string) provider.PlanVolumeRequest {
	backend := t.fixture.Backend
	backend.Credentials = nil
	return provider.PlanVolumeRequest{
		Backend: backend,
		Share: provider.Share{
			Name: share, Parameters: t.fixture.Parameters, PerTenant: true, CapacityBytes: gib,
		},
		Tenant:           tenant,
		PersistentVolume: randomName(),
		Supports:         provider.Features(),
	}
}

func (t *checkRun) plan(req provider.PlanVolumeRequest) provider.PlanVolumeResponse {
	plan := must(t, as[provider.VolumeProvisioner](t).PlanVolume, req)
	t.recordPlan(plan)
	fault := volumeplan.Fault(req, plan)
	t.require(fault == "", "the provider %s", fault)
	t.require(!plan.Existing,
		"the fixture's parameters name an existing volume; give ones with which the provider makes volumes")
	return plan
}

// recordPlan records a whole plan as output, since all of it goes into a PV or into status.
func (t *checkRun) recordPlan(plan provider.PlanVolumeResponse) {
	t.recordOutput(fmt.Sprintf("%+v", plan))
}

// refuses reports whether the provider says that it cannot serve a grant.
func (t *checkRun) refuses(grant provider.PlanVolumeRequest) bool {
	_, err := try(t, as[provider.VolumeProvisioner](t).PlanVolume, grant)
	return provider.CodeOf(err) == provider.CodeInvalid || provider.CodeOf(err) == provider.CodeUnsupported
}

// withHandle returns a request whose plan has a handle. It makes the volume if it must.
func (t *checkRun) withHandle(grant provider.PlanVolumeRequest) provider.PlanVolumeRequest {
	if grant.VolumeID, grant.VolumeContext = "", ""; t.plan(grant).Mount.Handle == "" {
		made := t.ensure(t.volumeFor(grant))
		grant.VolumeID, grant.VolumeContext = made.ID, made.Context
	}
	return grant
}

// newVolume returns a volume that does not exist yet, and will not outlast the check.
func (t *checkRun) newVolume() provider.Volume { return t.volumeFor(t.grant(randomName(), "tenant")) }

func (t *checkRun) volumeFor(grant provider.PlanVolumeRequest) provider.Volume {
	volume := t.volumeSpec(grant)
	t.cleanups.add(func(t *checkRun) { t.delete(volume) })
	return volume
}

func (t *checkRun) volumeSpec(grant provider.PlanVolumeRequest) provider.Volume {
	volume := provider.Volume{Name: t.plan(grant).Volume, Share: grant.Share, ShareUID: randomUID()}
	if grant.Share.PerTenant {
		volume.Tenant = grant.Tenant
	}
	return volume
}

func randomUID() string { return "00000000-0000-4000-8000-" + strings.ToLower(rand.Text()[:12]) }

func (t *checkRun) deletion(volume provider.Volume) provider.DeleteVolumeRequest {
	return provider.DeleteVolumeRequest{Backend: t.fixture.Backend, Volume: volume}
}

// delete waits for a deletion that takes time, as Orlop would.
func (t *checkRun) delete(volume provider.Volume) provider.Outcome {
	for {
		resp, err := try(t, as[provider.VolumeProvisioner](t).DeleteVolume, t.deletion(volume))
		if provider.CodeOf(err) != provider.CodeInUse || !t.pause(0) {
			t.require(err == nil, "DeleteVolume failed with code %s: %v", provider.CodeOf(err), err)
			return resp.Outcome
		}
	}
}

// requireKept fails unless a deletion is refused with the code, and the volume stays.
func (t *checkRun) requireKept(what string, volume provider.Volume, code provider.Code) {
	_, err := try(t, as[provider.VolumeProvisioner](t).DeleteVolume, t.deletion(volume))
	t.requireCode("DeleteVolume of "+what, err, code)
	t.refresh()
	volume.ID = ""
	t.require(!t.tryEnsure(volume)[0].Created, "DeleteVolume of %s failed, and yet removed it", what)
}

func (t *checkRun) ensureRequest(backend provider.Backend, volumes ...provider.Volume) provider.EnsureVolumesRequest {
	return provider.EnsureVolumesRequest{Backend: backend, Volumes: volumes, Supports: provider.Features()}
}

func (t *checkRun) recordResults(results []provider.VolumeResult) {
	for _, result := range results {
		t.recordOutput(result.ID, result.Context, result.Pending, errorOf(result.Err), errorOf(result.ResizeErr))
	}
}

// ensureOnce makes one call, and returns the call's failure or else the volume's.
func (t *checkRun) ensureOnce(
	ctx context.Context, backend provider.Backend, volume provider.Volume,
) (provider.VolumeResult, error) {
	resp, err := call(ctx, t, as[provider.VolumeProvisioner](t).EnsureVolumes, t.ensureRequest(backend, volume))
	if t.recordResults(resp.Results); err != nil {
		return provider.VolumeResult{}, err
	}
	t.require(len(resp.Results) == 1, "EnsureVolumes gave %d results for one volume", len(resp.Results))
	return resp.Results[0], errorOf(resp.Results[0].Err)
}

// tryEnsure asks again while any work is under way, as Orlop would. A result says
// Created if any of the calls did.
func (t *checkRun) tryEnsure(volumes ...provider.Volume) []provider.VolumeResult {
	created := make([]bool, len(volumes))
	for {
		request := t.ensureRequest(t.fixture.Backend, volumes...)
		results := slices.Clone(must(t, as[provider.VolumeProvisioner](t).EnsureVolumes, request).Results)
		t.require(len(results) == len(volumes), "EnsureVolumes gave %d results for %d volumes",
			len(results), len(volumes))
		t.recordResults(results)
		for i := range results {
			t.require(!created[i] || !results[i].Created, "two calls say that they made %s", volumes[i].Name)
			created[i] = created[i] || results[i].Created
			results[i].Created = created[i]
		}
		i := slices.IndexFunc(results, underWay)
		if i < 0 {
			return results
		}
		t.require(t.pause(0), "the work on volume %s does not end: %+v", volumes[i].Name, results[i])
	}
}

func underWay(result provider.VolumeResult) bool {
	if result.Err != nil {
		return result.Err.Code == provider.CodeThrottled
	}
	resize := provider.CodeOf(errorOf(result.ResizeErr))
	return result.Pending != "" || resize == provider.CodeInUse || resize == provider.CodeThrottled
}

func (t *checkRun) ensure(volume provider.Volume) provider.VolumeResult {
	result := t.tryEnsure(volume)[0]
	t.require(result.Err == nil, "EnsureVolumes failed for %s: %v", volume.Name, errorOf(result.Err))
	return result
}

// refresh has the provider forget what it remembers of the backend's volumes.
func (t *checkRun) refresh() {
	must(t, as[provider.BackendChecker](t).CheckBackend, provider.CheckBackendRequest{Backend: t.fixture.Backend})
}

// errorOf keeps a nil pointer from becoming an error that is not nil.
func errorOf(err *provider.Error) error {
	if err == nil {
		return nil
	}
	return err
}
