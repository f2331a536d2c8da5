package providertest

import (
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

func volumeSuite() suite {
	return suite{string(provider.ServesVolumes), slices.Concat([]check{
		{"the backend has a stable ID", func(t *checkRun) { t.checkBackendID(t.fixture.Backend) }},
		{"an unknown config key is Invalid", func(t *checkRun) { t.checkUnknownConfigKey(t.fixture.Backend) }},
		{"an unknown parameter is Invalid", checkUnknownParameter},
		{"PlanVolume is deterministic", checkPlanIsPure},
		{"no two tenants get one volume", checkNamesDoNotCollide},
		{"each PV has its own handle", checkHandles},
		{"a reader's mount is read-only", checkReadOnly},
		{"EnsureVolumes may be repeated", checkEnsureRepeats},
		{"EnsureVolumes may be called concurrently", checkEnsureTogether},
		{"another tenant's volume is a Conflict", checkTenantMark},
		{"only its own Share deletes a volume", checkShareMark},
		{"DeleteVolume removes, and succeeds on what is absent", checkDelete},
		{"an ended context stops EnsureVolumes", checkEnsureCancelled},
		{"an ended context stops DeleteVolume", checkDeleteCancelled},
		{"wrong credentials are Denied", checkVolumesDenied},
	}, planChecks(), ownerChecks(), sizeChecks(), failureChecks())}
}

func checkUnknownParameter(t *checkRun) {
	req := t.grant(randomName(), "tenant")
	req.Share.Parameters = t.withUnknownKey(req.Share.Parameters)
	_, err := try(t, as[provider.VolumeProvisioner](t).PlanVolume, req)
	t.requireCode("PlanVolume with an unknown parameter", err, provider.CodeInvalid)
}

func checkPlanIsPure(t *checkRun) {
	req := t.grant(randomName(), "tenant")
	t.requireSame("PlanVolume", func() any { return t.plan(req) })
}

func checkNamesDoNotCollide(t *checkRun) {
	long := strings.Repeat("x", 62)
	type place struct{ volume, path string }
	owners := map[place][2]string{}
	for i, owner := range [][2]string{
		{"data", "a"}, {"data", "b"}, {"data", "a-b"}, {"data-a", "b"}, {"data.a", "b"}, {"dataa", "b"},
		{"data", "ab"}, {"data", "a--b"}, {"data", long + "1"}, {"data", long + "2"},
		{long + "1", "a"}, {long + "2", "a"},
	} {
		grant := t.grant(owner[0], owner[1])
		if i > 0 && t.refuses(grant) {
			continue // A name that the backend cannot hold may be refused.
		}
		plan := t.plan(grant)
		other, taken := owners[place{plan.Volume, plan.Path}]
		t.require(!taken, "the Share and tenant %q get the volume %s, and so do %q", owner, plan.Volume, other)
		owners[place{plan.Volume, plan.Path}] = owner
	}
}

func checkHandles(t *checkRun) {
	first := t.withHandle(t.grant(randomName(), "tenant"))
	second := first
	second.PersistentVolume = randomName()
	handle := t.plan(first).Mount.Handle
	t.require(handle != "", "PlanVolume returned no handle, even with the VolumeID %q", first.VolumeID)
	if t.plan(first).OneTenant {
		second.Tenant = "another"
		second = t.withHandle(second)
	}
	t.require(handle != t.plan(second).Mount.Handle,
		"two PVs have the handle %q, so a node would take them for one mount", handle)

	// A provider may ignore the suffix, but Orlop must be able to tell.
	second = first
	second.HandleSuffix = "5f3a9c1e"
	renewed := t.plan(second).Mount.Handle
	t.require(renewed == handle || strings.Contains(renewed, second.HandleSuffix),
		"the HandleSuffix %q changes the handle to %q, which does not contain it", second.HandleSuffix, renewed)
}

func checkReadOnly(t *checkRun) {
	writer := t.withHandle(t.grant(randomName(), "tenant"))
	reader := writer
	reader.ReadOnly = true
	writes := t.plan(writer)
	t.require(!slices.Contains(writes.Mount.Options, "ro"), "a writer has the mount option ro")
	if t.refuses(reader) {
		return
	}
	reads := t.plan(reader)
	if reads.NoReaders {
		return
	}
	t.require(writes.Volume == reads.Volume && writes.Path == reads.Path,
		"a writer who becomes a reader gets other data")
	t.require(!slices.Contains(reads.Mount.Options, "rw"), "a reader has the mount option rw")
	// A raw device has no mount options, and its driver goes by the PV's readOnly.
	t.require(reads.Mount.Block || !slices.Equal(writes.Mount.Options, reads.Mount.Options),
		"readers have the writers' mount options, %q; set NoReaders if there can be none", reads.Mount.Options)
}

func checkEnsureRepeats(t *checkRun) {
	volume := t.newVolume()
	first := t.ensure(volume)
	t.require(first.Created, "the call that made %s did not say Created", volume.Name)
	for i := range repeats {
		if i == repeats/2 {
			t.refresh()
		}
		again := t.ensure(volume)
		t.require(!again.Created && again.ID == first.ID && again.Context == first.Context,
			"the first call gave %+v, and a later one %+v", first, again)
	}
}

func checkEnsureTogether(t *checkRun) {
	common := t.newVolume()
	ids := make([]string, concurrency)
	t.concurrently(func(i int) {
		results := t.tryEnsure(common, t.newVolume())
		t.require(results[0].Err == nil && results[1].Err == nil && results[1].Created,
			"a call for a common volume and a new one gave %+v", results)
		ids[i] = results[0].ID
	})
	t.require(len(slices.Compact(ids)) == 1, "one volume has several IDs: %q", ids)
}

func checkTenantMark(t *checkRun) {
	volume := t.newVolume()
	t.ensure(volume)
	for _, tenant := range []string{"intruder", "", "intruder"} {
		taken := volume
		taken.Tenant, taken.Adopt, taken.Share.PerTenant = tenant, true, tenant != ""
		results := t.tryEnsure(taken, t.newVolume())
		t.requireCode("EnsureVolumes for a volume that is marked with another tenant", errorOf(results[0].Err),
			provider.CodeConflict)
		t.require(results[1].Err == nil, "one volume's conflict failed the next: %v", errorOf(results[1].Err))
		t.refresh()
	}
	t.require(!t.ensure(volume).Created, "a refused tenant's call removed the volume")
}

func checkShareMark(t *checkRun) {
	volume := t.newVolume()
	t.ensure(volume)
	// A Share that was deleted and made again has the same name and another UID.
	successor := volume
	successor.ShareUID = randomUID()
	t.ensure(successor)
	successor.Adopt = true
	t.require(!t.ensure(successor).Created, "a Share that was made again does not find the volume of the one before it")
	for _, uid := range []string{successor.ShareUID, ""} {
		successor.ShareUID = uid
		_, err := try(t, as[provider.VolumeProvisioner](t).DeleteVolume, t.deletion(successor))
		t.requireCode("DeleteVolume with another ShareUID than the volume was made with", err, provider.CodeConflict)
	}
	t.refresh()
	t.require(!t.ensure(volume).Created, "a deletion that was refused removed the volume")
}

func checkDelete(t *checkRun) {
	volume := t.newVolume()
	t.require(t.delete(volume) != provider.OutcomeDeleted, "DeleteVolume says Deleted of a volume that never was")
	t.ensure(volume)
	first, err := try(t, as[provider.VolumeProvisioner](t).DeleteVolume, t.deletion(volume))
	t.require(err != nil || first.Outcome != provider.OutcomeAbsent,
		"DeleteVolume says Absent of a volume that was there")
	t.delete(volume)
	t.require(t.delete(volume) != provider.OutcomeDeleted, "DeleteVolume says Deleted twice")
	// Some backends hold a deleted volume's name for a while, and refuse it.
	again := t.tryEnsure(volume)[0]
	t.require(again.Created || again.Err != nil, "after DeleteVolume, EnsureVolumes still finds %s", volume.Name)
}

func checkEnsureCancelled(t *checkRun) {
	volume := t.newVolume()
	_, err := t.ensureOnce(t.cancelledContext(), t.fixture.Backend, volume)
	t.requireCode("EnsureVolumes with an ended context", err, provider.CodeUnavailable)
	t.refresh()
	t.require(t.ensure(volume).Created, "a call that was cancelled made the volume")
}

func checkDeleteCancelled(t *checkRun) {
	volume := t.newVolume()
	t.ensure(volume)
	_, err := call(t.cancelledContext(), t, as[provider.VolumeProvisioner](t).DeleteVolume, t.deletion(volume))
	t.requireCode("DeleteVolume with an ended context", err, provider.CodeUnavailable)
	t.refresh()
	t.require(!t.ensure(volume).Created, "a deletion that was cancelled removed the volume")
}
