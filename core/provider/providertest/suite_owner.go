package providertest

import (
	"slices"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
)

func ownerChecks() []check {
	return []check{
		{"each volume has its own result, in order", checkResultsInOrder},
		{"one volume's bad parameters fail no other", checkFailureIsNarrow},
		{"a volume of all tenants is marked too", checkSharedMark},
		{"of tenants who race for a volume, one gets it", checkTenantRace},
		{"DeleteVolume removes no other volume", checkDeleteIsNarrow},
		{"a volume with another id is not deleted", checkDeleteByID},
		{"a tenant gets a volume without a mark only by Adopt", checkUnmarkedNotTaken},
		{"a volume of all tenants is used as it is, if it has no mark", checkUnmarkedShared},
		{"a volume that Orlop did not make is never deleted", checkUnmarkedNotDeleted},
		{"a volume that was lost is made again, and that is said", checkLostVolume},
	}
}

func checkResultsInOrder(t *checkRun) {
	old := t.newVolume()
	made := t.ensure(old)
	results := t.tryEnsure(old, t.newVolume(), t.newVolume())
	var ids []string
	for i, result := range results {
		t.require(result.Err == nil && result.Created == (i > 0),
			"for one old volume and two new, it gave %+v", results)
		t.require(result.ID == "" || !slices.Contains(ids, result.ID), "two volumes have the ID %s", result.ID)
		ids = append(ids, result.ID)
	}
	t.require(results[0].ID == made.ID, "the first volume has the ID %q, and its result %q", made.ID, results[0].ID)
}

func checkFailureIsNarrow(t *checkRun) {
	bad := t.newVolume()
	bad.Share.Parameters = t.withUnknownKey(bad.Share.Parameters)
	next := t.tryEnsure(bad, t.newVolume())[1]
	t.require(next.Err == nil && next.Created, "the volume after one with bad parameters gave %+v", next)
}

// sharedGrant returns the request for a volume of all tenants.
func (t *checkRun) sharedGrant() provider.PlanVolumeRequest {
	grant := t.grant(randomName(), "tenant")
	if grant.Share.PerTenant = false; t.refuses(grant) {
		t.stopIf(skip("the provider serves only Shares with PerTenant"))
	}
	return grant
}

func checkSharedMark(t *checkRun) {
	volume := t.volumeFor(t.sharedGrant())
	t.require(t.ensure(volume).Created, "the call that made %s did not say Created", volume.Name)
	successor, tenants := volume, volume
	successor.ShareUID = randomUID()
	t.requireKept("another Share's volume", successor, provider.CodeConflict)
	tenants.Tenant, tenants.Share.PerTenant, tenants.Adopt = "intruder", true, true
	t.requireCode("EnsureVolumes for one tenant, of a volume that is marked for all",
		errorOf(t.tryEnsure(tenants)[0].Err), provider.CodeConflict)
	t.delete(volume)
	t.refresh()
	again := t.tryEnsure(volume)[0]
	t.require(again.Created || again.Err != nil, "after DeleteVolume, the backend still has %s", volume.Name)
}

func checkUnmarkedShared(t *checkRun) {
	volume := t.unmarkedVolume(t.sharedGrant())
	before := t.realSize(volume)
	volume.Share.CapacityBytes *= 2
	t.require(!t.ensure(volume).Created, "a volume that was there is said to be Created")
	t.require(t.realSize(volume) == before, "a volume without a mark was grown")
	t.requireKept("a volume that was used without a mark", volume, provider.CodeConflict)
}

func checkTenantRace(t *checkRun) {
	volume := t.newVolume()
	rivals, won := make([]provider.Volume, concurrency), make([]bool, concurrency)
	t.cleanups.add(func(t *checkRun) {
		for i := range rivals {
			if won[i] {
				t.delete(rivals[i])
			}
		}
	})
	t.concurrently(func(i int) {
		rivals[i] = volume
		rivals[i].Tenant = volume.Tenant + string(rune('a'+i))
		won[i] = t.tryEnsure(rivals[i])[0].Err == nil
	})
	winners := len(slices.DeleteFunc(slices.Clone(won), func(won bool) bool { return !won }))
	t.require(winners == 1, "%d tenants were given the volume %s", winners, volume.Name)
}

func checkDeleteIsNarrow(t *checkRun) {
	share := randomName()
	gone := t.volumeFor(t.grant(share, "tenant"))
	kept := gone
	if kept.Name, kept.Tenant = t.plan(t.grant(share, "tenant2")).Volume, "tenant2"; kept.Name == gone.Name {
		t.stopIf(skip("the tenants have folders of one volume"))
	}
	t.cleanups.add(func(t *checkRun) { t.delete(kept) })
	t.ensure(kept)
	gone.ID = t.ensure(gone).ID
	t.delete(gone)
	t.refresh()
	t.require(!t.ensure(kept).Created, "deleting %s removed %s too", gone.Name, kept.Name)
	gone.ID = ""
	again := t.tryEnsure(gone)[0]
	t.require(again.Created || again.Err != nil, "after DeleteVolume, the backend still has %s", gone.Name)
}

func checkDeleteByID(t *checkRun) {
	grant := t.grant(randomName(), "tenant")
	volume := t.volumeFor(grant)
	// A provider that uses no feature may be older than Volume.ID.
	if t.ensure(volume).ID == "" || len(t.plan(grant).Uses()) == 0 {
		t.stopIf(skip("the provider has no block volumes with ids"))
	}
	other := t.newVolume()
	volume.ID = t.ensure(other).ID
	t.requireKept("a volume that has the name and another id", volume, provider.CodeConflict)
	t.require(!t.ensure(other).Created, "DeleteVolume went by the id alone, and removed another Share's volume")
}

func checkUnmarkedNotTaken(t *checkRun) {
	volume := t.unmarkedVolume(t.grant(randomName(), "tenant"))
	before := t.realSize(volume)
	volume.Share.CapacityBytes *= 2
	for range 2 {
		err := errorOf(t.tryEnsure(volume)[0].Err)
		t.requireCode("EnsureVolumes for a volume that exists without a mark", err, provider.CodeConflict)
		t.refresh()
	}
	t.require(t.realSize(volume) == before, "a volume without a mark was grown")
	volume.Adopt, volume.Share.CapacityBytes = true, gib
	if adopted := t.tryEnsure(volume)[0]; provider.CodeOf(errorOf(adopted.Err)) != provider.CodeUnsupported {
		t.require(adopted.Err == nil, "with Adopt, EnsureVolumes failed: %v", errorOf(adopted.Err))
		t.require(!adopted.Created, "a volume that was adopted is said to be Created")
		volume.Tenant = "intruder"
		t.requireCode("EnsureVolumes for a volume that another tenant has adopted",
			errorOf(t.tryEnsure(volume)[0].Err), provider.CodeConflict)
	}
}

func checkUnmarkedNotDeleted(t *checkRun) {
	for _, perTenant := range []bool{true, false} {
		grant := t.grant(randomName(), "tenant")
		if grant.Share.PerTenant = perTenant; t.refuses(grant) {
			continue
		}
		volume := t.unmarkedVolume(grant)
		anonymous := volume
		anonymous.ShareUID = ""
		t.requireKept("a volume without a mark", volume, provider.CodeConflict)
		t.requireKept("a volume without a mark, for no ShareUID,", anonymous, provider.CodeConflict)
		volume.Adopt = true
		volume.ID = t.tryEnsure(volume)[0].ID
		t.requireKept("a volume that was adopted", volume, provider.CodeConflict)
		if t.description.Can(provider.ServesListing) {
			t.require(t.listedOnce(volume.Name).ShareUID == "",
				"a volume that Orlop did not make is listed with a ShareUID")
		}
	}
}

func checkLostVolume(t *checkRun) {
	volume := t.newVolume()
	volume.ID = t.ensure(volume).ID
	t.removeAtBackend(volume)
	t.pause(time.Second) // Checks that come together may share one listing.
	t.refresh()
	again := t.tryEnsure(volume)[0]
	if again.SoftDeleted {
		t.requireCode("EnsureVolumes for a volume that can be brought back", errorOf(again.Err), provider.CodeNotFound)
		t.require(!again.Created, "a volume is both SoftDeleted and Created")
		volume.ReplaceDeleted = true
		again = t.tryEnsure(volume)[0]
	}
	// Some backends hold a deleted volume's name for a while.
	t.require(again.Created || provider.CodeOf(errorOf(again.Err)) == provider.CodeInUse,
		"after the volume was removed and the backend checked, EnsureVolumes gave %+v", again)
}
