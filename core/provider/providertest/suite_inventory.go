package providertest

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/orlop-storage/orlop/core/provider"
)

// inventorySuites check the optional interfaces of a VolumeProvisioner.
func inventorySuites() []suite {
	return []suite{
		{string(provider.ServesListing), []check{
			{"a volume is listed once, with its ID and mark", checkListed},
			{"a volume can be deleted by its listed mark, and is then not listed", checkListedDeletion},
			{"a volume keeps the mark that it was made with", checkListedMarkStays},
			{"a listing is fresh, and has the volumes that others made", checkListingIsFresh},
			{"an ended context stops ListVolumes", checkListingCancelled},
		}},
		{string(provider.ServesLocations), []check{
			{"a planned mount leads to the planned volume", checkLocated},
			{"another driver's mount leads nowhere, and a strange one is no error", checkLocatedStrangers},
			{"LocateVolumes is deterministic", checkLocateIsPure},
		}},
		{string(provider.ServesFolders), []check{
			{"DeleteFolder succeeds on what is absent, and keeps the volume", checkFolderAbsent},
			{"DeleteFolder removes the folder and nothing else", checkFolderDeleted},
			{"only its own Share deletes a folder", checkFolderMark},
			{"a path that is the whole volume is Invalid", checkFolderIsWhole},
		}},
		{string(provider.ServesMountChecks), []check{
			{"the fixture's Backend can be mounted", checkMountsWork},
			{"a Secret that lacks every key is a fault", checkEmptyMountSecrets},
		}},
	}
}

// listed returns what the backend's listing has under a name.
func (t *checkRun) listed(name string) []provider.ListedVolume {
	all := must(t, as[provider.VolumeLister](t).ListVolumes, provider.ListVolumesRequest{Backend: t.fixture.Backend})
	return slices.DeleteFunc(slices.Clone(all.Volumes), func(volume provider.ListedVolume) bool {
		t.recordOutput(volume.InUse)
		return volume.Name != name
	})
}

func (t *checkRun) listedOnce(name string) provider.ListedVolume {
	found := t.listed(name)
	t.require(len(found) == 1, "the volume %s is listed %d times", name, len(found))
	return found[0]
}

func checkListed(t *checkRun) {
	volume := t.newVolume()
	t.require(len(t.listed(volume.Name)) == 0, "the volume %s is listed before it is made", volume.Name)
	made := t.ensure(volume)
	found := t.listedOnce(volume.Name)
	t.require(found.ID == made.ID, "the volume was made with the ID %q, and is listed with %q", made.ID, found.ID)
	t.require(found.ShareUID != "", "a volume that Orlop made is listed without a ShareUID")
	t.require(found.Tenant == "" || found.Tenant == volume.Tenant, "it is listed with the tenant %q", found.Tenant)
	t.require(found.CapacityBytes == 0 || found.CapacityBytes == made.CapacityBytes,
		"the volume was made with %d bytes, and is listed with %d", made.CapacityBytes, found.CapacityBytes)
	t.require(found.InUse == "", "a new volume is listed as one that %s", found.InUse)
}

func checkListedDeletion(t *checkRun) {
	volume := t.newVolume()
	t.ensure(volume)
	found := t.listedOnce(volume.Name)
	request := t.deletion(volume)
	request.Volume = provider.Volume{
		Name: found.Name, Share: provider.Share{Name: found.Share}, ShareUID: found.ShareUID, Tenant: found.Tenant,
	}
	for _, want := range []provider.Outcome{provider.OutcomeDeleted, provider.OutcomeAbsent} {
		resp, err := try(t, as[provider.VolumeProvisioner](t).DeleteVolume, request)
		got := resp.Outcome
		if err != nil {
			t.delete(request.Volume) // A deletion that takes time ends with either outcome.
			got = want
		}
		t.require(got == "" || got == want, "DeleteVolume must say %s, but said %s", want, got)
		t.require(len(t.listed(volume.Name)) == 0, "the volume %s is listed after DeleteVolume", volume.Name)
	}
}

func checkListedMarkStays(t *checkRun) {
	volume := t.newVolume()
	t.ensure(volume)
	first := t.listedOnce(volume.Name).ShareUID
	volume.ShareUID = randomUID()
	t.ensure(volume)
	later := t.listedOnce(volume.Name).ShareUID
	t.require(first == later, "the listed ShareUID went from %q to %q when another Share used the volume", first, later)
}

func checkListingIsFresh(t *checkRun) {
	foreign, own := t.unmarkedVolume(t.grant(randomName(), "tenant")), t.newVolume()
	t.ensure(own)
	t.listedOnce(foreign.Name)
	t.removeAtBackend(own)
	t.require(len(t.listed(own.Name)) == 0, "the volume %s is listed after it was removed", own.Name)
	t.refresh()
}

func checkListingCancelled(t *checkRun) {
	request := provider.ListVolumesRequest{Backend: t.fixture.Backend}
	_, err := call(t.cancelledContext(), t, as[provider.VolumeLister](t).ListVolumes, request)
	t.requireCode("ListVolumes with an ended context", err, provider.CodeUnavailable)
}

func (t *checkRun) locate(backendID string, mounts ...provider.Mount) []provider.Location {
	request := provider.LocateVolumesRequest{Backend: t.fixture.Backend, BackendID: backendID, Mounts: mounts}
	request.Backend.Credentials = nil
	found := must(t, as[provider.VolumeLocator](t).LocateVolumes, request).Locations
	t.require(len(found) == len(mounts), "LocateVolumes gave %d locations for %d mounts", len(found), len(mounts))
	return found
}

// newPlan returns the whole plan of a new grant, and the ID of its volume if the plan needs one.
func (t *checkRun) newPlan() (plan provider.PlanVolumeResponse, id string) {
	grant := t.withHandle(t.grant(randomName(), "tenant"))
	return t.plan(grant), grant.VolumeID
}

func checkLocated(t *checkRun) {
	plan, id := t.newPlan()
	other, _ := t.newPlan()
	checked := must(t, as[provider.BackendChecker](t).CheckBackend,
		provider.CheckBackendRequest{Backend: t.fixture.Backend})
	for _, backendID := range []string{checked.ID, ""} {
		found := t.locate(backendID, plan.Mount, other.Mount)
		t.require(found[0].Names(plan.Volume, id), "the mount of volume %s leads to %+v", plan.Volume, found[0])
		t.require(found[0].Path == "" || found[0].Path == plan.Path,
			"the mount of the path %q leads to the path %q", plan.Path, found[0].Path)
		t.require(!found[1].Names(plan.Volume, id), "the mount of volume %s leads to %s", other.Volume, plan.Volume)
	}
}

func checkLocatedStrangers(t *checkRun) {
	plan, _ := t.newPlan()
	foreign := plan.Mount
	foreign.Driver = "another.csi.orlop.test"
	found := t.locate("", foreign, provider.Mount{}, provider.Mount{Driver: plan.Mount.Driver, Handle: "#;:/"})
	t.require(reflect.DeepEqual(found[0], provider.Location{}), "another driver's mount leads to %+v", found[0])
}

func checkLocateIsPure(t *checkRun) {
	plan, _ := t.newPlan()
	t.requireSame("LocateVolumes", func() any { return t.locate("", plan.Mount) })
}

func (t *checkRun) deleteFolder(volume provider.Volume, path string) (provider.Outcome, error) {
	resp, err := try(t, as[provider.FolderDeleter](t).DeleteFolder,
		provider.DeleteFolderRequest{Backend: t.fixture.Backend, Volume: volume, Path: path})
	return resp.Outcome, err
}

func (t *checkRun) requireFolderOutcome(volume provider.Volume, path string, want provider.Outcome) {
	got, err := t.deleteFolder(volume, path)
	t.require(err == nil && got == want, "DeleteFolder must say %s, but gave %q and the error %v", want, got, err)
}

// filledVolume makes a volume with files, which takes a VolumeCopier.
func (t *checkRun) filledVolume(content files) provider.Volume {
	if !t.description.Can(provider.ServesCopies) {
		t.stopIf(skip("the provider is no VolumeCopier, so the check cannot put files into a volume"))
	}
	volume := t.newVolume()
	t.ensure(volume)
	t.copyBack(volume.Name, "", content)
	return volume
}

func checkFolderAbsent(t *checkRun) {
	volume := t.newVolume()
	t.requireFolderOutcome(volume, "2021", provider.OutcomeAbsent)
	t.ensure(volume)
	t.requireFolderOutcome(volume, "2021", provider.OutcomeAbsent)
	t.refresh()
	t.require(!t.ensure(volume).Created, "DeleteFolder removed the volume")
}

func checkFolderDeleted(t *checkRun) {
	outside := files{"top": "1", "a/2021-notes": "2", "a/20210/file": "3", "b/a/2021/file": "4"}
	volume := t.filledVolume(outside)
	t.copyBack(volume.Name, "a/2021", files{"file": "5", "deep/er/naïve name": "6"})
	t.requireFolderOutcome(volume, "a/2021", provider.OutcomeDeleted)
	t.requireFiles(volume.Name, "", outside)
	t.requireFolderOutcome(volume, "a/2021", provider.OutcomeAbsent)
}

func checkFolderMark(t *checkRun) {
	content := files{"2021/file": "data"}
	volume := t.filledVolume(content)
	for _, uid := range []string{randomUID(), ""} {
		volume.ShareUID = uid
		_, err := t.deleteFolder(volume, "2021")
		t.requireCode("DeleteFolder with another ShareUID than the volume was made with", err, provider.CodeConflict)
	}
	t.requireFiles(volume.Name, "", content)
}

func checkFolderIsWhole(t *checkRun) {
	volume := t.newVolume()
	t.ensure(volume)
	for _, path := range []string{"", "/", ".", "a/..", "../a"} {
		_, err := t.deleteFolder(volume, path)
		t.requireCode(`DeleteFolder of "`+path+`"`, err, provider.CodeInvalid)
	}
}

func (t *checkRun) checkMounts(secrets ...provider.MountSecret) provider.CheckMountsResponse {
	resp := must(t, as[provider.MountChecker](t).CheckMounts,
		provider.CheckMountsRequest{Backend: t.fixture.Backend, Secrets: secrets})
	for _, fault := range resp.Faults {
		t.require(fault.Secret.Name != "" && fault.Err != nil, "a fault lacks its Secret or its Err")
		t.recordOutput(fault.Err)
	}
	return resp
}

func checkMountsWork(t *checkRun) {
	if faults := t.checkMounts().Faults; len(faults) > 0 {
		t.stopIf(fmt.Errorf("CheckMounts finds a fault with Secret %s: %w", faults[0].Secret, faults[0].Err))
	}
}

func checkEmptyMountSecrets(t *checkRun) {
	needs := t.checkMounts().Needs
	if len(needs) == 0 {
		t.stopIf(skip("the fixture's Backend names no further Secret for its mounts"))
	}
	for _, need := range needs {
		faults := t.checkMounts(provider.MountSecret{Secret: need}).Faults
		t.require(faults.For(provider.Mount{NodeStageSecret: need}, false) != nil,
			"the empty Secret %s is no fault", need)
	}
}
