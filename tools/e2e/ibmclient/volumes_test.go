package ibmclient

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
)

const gib = 1 << 30

var pools = []arraysim.Pool{
	{Name: "p1", Bytes: 100 * gib, DataReduction: true},
	{Name: "slow", Bytes: 100 * gib, FormatsSlowly: true},
	{Name: "policy", Bytes: 100 * gib, HasPolicy: true},
}

func (r *rig) backend() provider.Backend {
	return provider.Backend{
		Name: "flash", Config: r.where.Config, Credentials: r.where.Credentials,
		Secret: provider.SecretRef{Namespace: "default", Name: "array"},
	}
}

// volumeSpec returns a tenant's volume of 1 GiB, which is yet to be made.
func (r *rig) volumeSpec(tenant, parameters string) provider.Volume {
	share := provider.Share{Name: "data", PerTenant: true, CapacityBytes: gib, Parameters: []byte(parameters)}
	plan, err := r.provider.PlanVolume(r.Context(),
		provider.PlanVolumeRequest{Backend: r.backend(), Share: share, Tenant: tenant})
	require.NoError(r, err)
	return provider.Volume{Name: plan.Volume, Share: share, ShareUID: "uid", Tenant: tenant}
}

func (r *rig) ensure(volume provider.Volume) provider.VolumeResult {
	resp, err := r.provider.EnsureVolumes(r.Context(),
		provider.EnsureVolumesRequest{Backend: r.backend(), Volumes: []provider.Volume{volume}})
	require.NoError(r, err)
	return resp.Results[0]
}

// made makes a volume, and returns it with its UID.
func (r *rig) made(tenant, parameters string) provider.Volume {
	volume := r.volumeSpec(tenant, parameters)
	result := r.ensure(volume)
	require.Nil(r, result.Err)
	require.True(r, result.Created)
	volume.ID = r.onArray(volume.Name).UID
	return volume
}

func (r *rig) deleteVolume(volume provider.Volume) error {
	_, err := r.provider.DeleteVolume(r.Context(), provider.DeleteVolumeRequest{Backend: r.backend(), Volume: volume})
	return err
}

func (r *rig) checkBackend() error {
	_, err := r.provider.CheckBackend(r.Context(), provider.CheckBackendRequest{Backend: r.backend()})
	return err
}

// onArray returns the volume that has a planned name, or zero.
func (r *rig) onArray(name string) arraysim.Volume {
	for _, volume := range r.Volumes() {
		if planned, _, _ := strings.Cut(volume.Name, "."); planned == name {
			return volume
		}
	}
	return arraysim.Volume{}
}

func (r *rig) edit(uid string, edit func(*arraysim.Volume)) {
	require.NoError(r, r.EditVolume(uid, edit))
}

func (s setting) volumeLife() {
	volume := s.made("life", `{"pool": "p1"}`)
	assert.Empty(s, s.writesDuring(func() { assert.Equal(s, volume.ID, s.ensure(volume).ID) }))

	volume.Share.CapacityBytes = 3*gib - 1
	s.FailAfterWrite("expandvdisksize")
	assert.Equal(s, []string{"expandvdisksize"}, s.writesDuring(func() {
		s.ensure(volume)
		assert.Nil(s, s.ensure(volume).ResizeErr)
	}))
	assert.EqualValues(s, 3*gib, s.onArray(volume.Name).Bytes)

	for capacity, refusal := range map[int64]string{gib: "cannot shrink", 200 * gib: "no room", 257 << 40: "256Ti"} {
		volume.Share.CapacityBytes = capacity
		result := s.ensure(volume)
		require.Nil(s, result.Err)
		require.NotNil(s, result.ResizeErr)
		assert.Contains(s, result.ResizeErr.Message, refusal)
		assert.EqualValues(s, 3*gib, result.CapacityBytes)
	}
	require.NoError(s, s.deleteVolume(volume))
	require.NoError(s, s.deleteVolume(volume))
	assert.Empty(s, s.Volumes())
}

func (s setting) volumeInUse() {
	volume := s.made("used", `{"pool": "p1"}`)
	s.seed(arraysim.Host{Name: "user", IQNs: []string{iqn("user")}})
	require.NoError(s, s.Attach(volume.ID, "user"))
	s.requireFailure(s.deleteVolume(volume), provider.CodeInUse, "mapped to host user")
	require.NoError(s, s.Unmap("user"))
	require.NoError(s, s.RemoveHost("user"))

	s.edit(volume.ID, func(v *arraysim.Volume) { v.FlashCopy = true })
	s.requireFailure(s.deleteVolume(volume), provider.CodeInUse, "FlashCopy")
	s.edit(volume.ID, func(v *arraysim.Volume) { v.FlashCopy, v.Protected = false, true })
	s.requireFailure(s.deleteVolume(volume), provider.CodeInUse, "rmvolume")
	s.edit(volume.ID, func(v *arraysim.Volume) { v.Protected = false })
	require.NoError(s, s.deleteVolume(volume))
	assert.Empty(s, s.Volumes())
}

func (s setting) volumeFormatting() {
	volume := s.made("slow", `{"pool": "slow"}`)
	volume.Share.CapacityBytes = 2 * gib
	result := s.ensure(volume)
	require.Nil(s, result.Err)
	if s.has(arraysim.FormattingBlocksAll) {
		assert.NotEmpty(s, result.Pending)
	} else {
		s.requireFailure(result.ResizeErr, provider.CodeInUse, "formatted")
	}
	s.edit(volume.ID, func(v *arraysim.Volume) { v.Formatting = false })
	result = s.ensure(volume)
	assert.Empty(s, result.Pending)
	assert.EqualValues(s, 2*gib, result.CapacityBytes)
	require.NoError(s, s.deleteVolume(volume))
}

func TestPoolsAndSpaceEfficiency(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{Pools: pools})
	for efficiency, want := range map[string][3]bool{
		"thick": {}, "Thin": {true}, "compressed": {false, true},
		"dedup_thin": {true, false, true}, "dedup_compressed": {false, true, true},
	} {
		tenant := strings.ToLower(strings.ReplaceAll(efficiency, "_", "-"))
		made := r.onArray(r.made(tenant, fmt.Sprintf(`{"pool": "p1", "spaceEfficiency": %q}`, efficiency)).Name)
		assert.Equal(t, want, [3]bool{made.Thin, made.Compressed, made.Deduplicated}, efficiency)
	}
	assert.Equal(t, "policy", r.onArray(r.made("a", `{"pool": "policy", "ioGroup": "0"}`).Name).Pool)
	r.requireFailure(r.ensure(r.volumeSpec("b", `{"pool": "policy", "spaceEfficiency": "thin"}`)).Err,
		provider.CodeInvalid, "parameters.spaceEfficiency")
	r.requireFailure(r.ensure(r.volumeSpec("b", `{"pool": "p2"}`)).Err, provider.CodeNotFound, "parameters.pool (p2)")
}

func TestARenamedVolumeIsUsedAndNeverDeleted(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{})
	volume := r.made("a", `{"pool": "p1"}`)
	r.edit(volume.ID, func(v *arraysim.Volume) { v.Name = "keep_this" })
	require.NoError(t, r.checkBackend())

	assert.Empty(t, r.writesDuring(func() {
		assert.Equal(t, volume.ID, r.ensure(volume).ID)
		r.requireFailure(r.deleteVolume(volume), provider.CodeConflict, "renamed")
	}))
}

func TestGrowthThatIsStillOnItsWayIsNotSentAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{})
	volume := r.made("a", `{"pool": "p1"}`)
	volume.Share.CapacityBytes = 2 * gib
	r.SetHook(func(call arraysim.Call) (fault arraysim.Fault) {
		if call.IsWrite() {
			fault.Status = http.StatusBadGateway
		}
		return fault
	})

	assert.Len(t, r.writesDuring(func() {
		r.ensure(volume)
		r.requireFailure(r.ensure(volume).ResizeErr, provider.CodeInUse, "may still be growing")
	}), 1)

	r.edit(volume.ID, func(v *arraysim.Volume) { v.Bytes += gib })
	assert.Nil(t, r.ensure(volume).ResizeErr)
	assert.EqualValues(t, 2*gib, r.onArray(volume.Name).Bytes)
}

func TestAnArrayWithManyVolumesIsListedInParts(t *testing.T) {
	t.Parallel()
	crowded := func(quirks ...arraysim.Quirk) (*rig, provider.Volume) {
		r := newRig(t, arraysim.Options{Quirks: quirks})
		volume := r.made("a", `{"pool": "p1"}`)
		for i := range 2000 {
			require.NoError(t, r.AddVolume(arraysim.Volume{Name: fmt.Sprint("CSI_", i), Bytes: 512}))
		}
		return r, volume
	}
	r, volume := crowded()
	listed, err := r.provider.ListVolumes(t.Context(), provider.ListVolumesRequest{Backend: r.backend()})
	require.NoError(t, err)
	assert.True(t, slices.ContainsFunc(listed.Volumes, func(v provider.ListedVolume) bool { return v.ID == volume.ID }))

	r, _ = crowded(arraysim.NoWildcards)
	r.requireFailure(r.checkBackend(), provider.CodeUnsupported, "takes no wildcard")
}

func TestASecretOfSeveralArraysGivesTheHandleASystem(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{})
	const zone = "topology.block.csi.ibm.com/zone"
	login := fmt.Sprintf(`{"username": "orlop", "password": %q, "management_address": %q, `+
		`"supported_topologies": [{%q: "a"}]}`, r.Secret()["password"], r.Address(), zone)
	r.where.Credentials = provider.Credentials{"config": fmt.Sprintf(`{"east": %[1]s, "west": %[1]s}`, login)}
	r.requireFailure(r.checkBackend(), provider.CodeInvalid, "config.system: is required")
	r.configure("system", "east")

	volume := r.volumeSpec("a", `{"pool": "p1"}`)
	made := r.ensure(volume)
	plan, err := r.provider.PlanVolume(t.Context(), provider.PlanVolumeRequest{
		Backend: r.backend(), Share: volume.Share, Tenant: "a", VolumeID: made.ID, VolumeContext: made.Context,
	})

	require.NoError(t, err)
	assert.Equal(t, "SVC:east:0;"+r.Volumes()[0].UID, plan.Mount.Handle)
	assert.Equal(t, []provider.Nodes{{Labels: map[string]string{zone: "a"}}}, plan.Mount.NodeAffinity)
}
