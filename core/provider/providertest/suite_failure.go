package providertest

import (
	"fmt"

	"github.com/orlop-storage/orlop/core/provider"
)

func failureChecks() []check {
	return []check{
		{"the same failure has the same text", checkSameText},
		{"a busy volume is InUse, and stays", checkBusy},
		{"an outage is Unavailable, and ends", checkOutage},
		{"a creation whose answer is lost leaves one volume", checkLostCreation},
		{"a volume that was made is Created, though the rest fails", checkFailureAfterCreation},
	}
}

func checkVolumesDenied(t *checkRun) {
	t.checkWrongCredentials(t.fixture.Backend)
	wrong, volume := t.fixture.Backend, t.newVolume()
	wrong.Credentials = t.wrongCredentials()
	_, err := t.ensureOnce(t.ctx, wrong, volume)
	t.requireCode("EnsureVolumes with wrong credentials", err, provider.CodeDenied)
	t.refresh()
	t.ensure(volume)
	_, err = try(t, as[provider.VolumeProvisioner](t).DeleteVolume,
		provider.DeleteVolumeRequest{Backend: wrong, Volume: volume})
	t.requireCode("DeleteVolume with wrong credentials", err, provider.CodeDenied)
	t.refresh()
}

// requireSameFailure fails unless a call fails twice alike, with one of the codes.
func (t *checkRun) requireSameFailure(what string, fail func() error, codes ...provider.Code) {
	first, second := fail(), fail()
	t.requireCode(what, first, codes...)
	t.require(fmt.Sprint(first) == fmt.Sprint(second),
		"%s fails with %q and then %q, so each retry would write status", what, first, second)
}

func checkSameText(t *checkRun) {
	volume := t.newVolume()
	t.ensure(volume)
	intruder := volume
	intruder.Tenant, intruder.ShareUID = "intruder", randomUID()
	t.requireSameFailure("EnsureVolumes for another tenant's volume", func() error {
		return errorOf(t.tryEnsure(intruder)[0].Err)
	}, provider.CodeConflict)
	t.requireSameFailure("DeleteVolume of another Share's volume", func() error {
		_, err := try(t, as[provider.VolumeProvisioner](t).DeleteVolume, t.deletion(intruder))
		return err
	}, provider.CodeConflict)
}

func checkBusy(t *checkRun) {
	volume := t.newVolume()
	t.ensure(volume)
	end := t.whileBusy(volume)
	t.requireKept("a busy volume", volume, provider.CodeInUse)
	t.ensure(volume)
	if t.description.Can(provider.ServesListing) {
		t.require(t.listedOnce(volume.Name).InUse != "", "a busy volume is listed without InUse")
	}
	end(t)
	t.delete(volume)
}

func checkOutage(t *checkRun) {
	volumes, old, fresh := as[provider.VolumeProvisioner](t), t.newVolume(), t.newVolume()
	t.ensure(old)
	grant := t.withHandle(t.grant(randomName(), "tenant"))
	end := t.during("SetDown", t.fixture.Hooks.SetDown)
	t.plan(grant) // It needs no backend.
	failed := func(what string, err error) { t.requireCode(what+" in an outage", err, provider.CodeUnavailable) }

	_, err := call(t.ctx, t, volumes.CheckBackend, provider.CheckBackendRequest{Backend: t.fixture.Backend})
	failed("CheckBackend", err)
	_, err = t.ensureOnce(t.ctx, t.fixture.Backend, fresh)
	failed("EnsureVolumes", err)
	_, err = call(t.ctx, t, volumes.DeleteVolume, t.deletion(old))
	failed("DeleteVolume", err)
	if t.description.Can(provider.ServesListing) {
		request := provider.ListVolumesRequest{Backend: t.fixture.Backend}
		_, err = call(t.ctx, t, as[provider.VolumeLister](t).ListVolumes, request)
		failed("ListVolumes", err)
	}

	end(t)
	t.refresh()
	t.require(!t.ensure(old).Created, "a volume from before the outage is said to be Created")
	t.require(t.ensure(fresh).Created, "a volume that the outage held up is not said to be Created")
}

func checkLostCreation(t *checkRun) {
	volume := t.newVolume()
	t.loseAnswer()
	_, _ = t.ensureOnce(t.ctx, t.fixture.Backend, volume) // It may fail, or find the result itself.
	id := t.ensure(volume).ID
	t.refresh()
	t.require(t.ensure(volume).ID == id, "the volume has two IDs")
	// A twin, or a volume that was left without its mark, outlasts the deletion.
	t.delete(volume)
	t.refresh()
	again := t.tryEnsure(volume)[0]
	t.require(again.Created || provider.CodeOf(errorOf(again.Err)) == provider.CodeInUse,
		"after DeleteVolume, a second volume of the name %s is left", volume.Name)
}

func checkFailureAfterCreation(t *checkRun) {
	volume := t.newVolume()
	end := t.during("SetDownAfterCreate", t.fixture.Hooks.SetDownAfterCreate)
	first, err := t.ensureOnce(t.ctx, t.fixture.Backend, volume) // It need not fail.
	end(t)
	t.refresh()
	later := t.ensure(volume)
	t.require(first.Created || later.Created,
		"no call said that it made %s; set Created beside Err in its result (the first call's error: %v)",
		volume.Name, err)
}
