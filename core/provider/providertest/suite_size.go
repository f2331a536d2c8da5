package providertest

import (
	"slices"

	"github.com/orlop-storage/orlop/core/provider"
)

func sizeChecks() []check {
	return []check{
		{"a volume has at least the capacity, and its real size is reported", checkSize},
		{"a volume grows to a larger capacity, once", checkGrowth},
		{"a volume is never shrunk, and says so", checkShrink},
		{"a volume is not grown with KeepSize, or for another tenant", checkNoGrowth},
		{"growth that the backend refuses leaves a volume that works", checkRefusedGrowth},
		{"growth whose answer is lost is not repeated", checkLostGrowth},
	}
}

// sizedVolume makes a volume, and returns the size that it has.
func (t *checkRun) sizedVolume() (provider.Volume, int64) {
	grant := t.grant(randomName(), "tenant")
	volume := t.volumeFor(grant)
	made := t.ensure(volume)
	if plan := t.plan(grant); made.CapacityBytes == 0 && t.realSize(volume) == 0 {
		device := plan.Mount.Block || plan.DriverGrows || slices.Contains(localFileSystems, plan.Mount.FSType)
		t.require(!device, "a block volume has a size, but CapacityBytes is 0")
		t.stopIf(skip("the provider reports no CapacityBytes, and no hook SizeOf says that volumes have a size"))
	}
	size := t.requireSize(volume, made)
	volume.ID = made.ID
	return volume, size
}

// requireSize fails unless a result says that the volume has its capacity, and that is true.
func (t *checkRun) requireSize(volume provider.Volume, result provider.VolumeResult) int64 {
	t.require(result.ResizeErr == nil, "the volume does not get %d bytes: %v",
		volume.Share.CapacityBytes, errorOf(result.ResizeErr))
	t.require(result.CapacityBytes >= volume.Share.CapacityBytes, "the volume has %d bytes of %d, and no ResizeErr",
		result.CapacityBytes, volume.Share.CapacityBytes)
	t.requireTrueSize(volume, result)
	return result.CapacityBytes
}

func (t *checkRun) requireTrueSize(volume provider.Volume, result provider.VolumeResult) {
	size := t.realSize(volume)
	if size == 0 && t.description.Can(provider.ServesListing) {
		size = t.listedOnce(volume.Name).CapacityBytes
	}
	t.require(size == 0 || size == result.CapacityBytes,
		"the volume has %d bytes, but CapacityBytes is %d", size, result.CapacityBytes)
	t.require(volume.ID == "" || result.ID == volume.ID && !result.Created,
		"the volume was made anew, without its data")
}

// requireUnchanged fails unless the backend, read afresh, has the volume at a size.
func (t *checkRun) requireUnchanged(volume provider.Volume, size int64, after string) provider.VolumeResult {
	t.refresh()
	result := t.ensure(volume)
	t.require(result.CapacityBytes == size, "after %s, a volume of %d bytes has %d", after, size, result.CapacityBytes)
	t.requireTrueSize(volume, result)
	return result
}

func checkSize(t *checkRun) {
	t.sizedVolume()
	grant := t.grant(randomName(), "tenant")
	grant.Share.CapacityBytes++ // No backend has a unit that divides this.
	volume := t.volumeFor(grant)
	size := t.requireSize(volume, t.ensure(volume))
	again := t.requireUnchanged(volume, size, "a second call")
	t.require(again.ResizeErr == nil, "a size that was rounded up is taken for a shrink: %v", errorOf(again.ResizeErr))
}

// requireGrownOnce fails if a volume is larger than a new one of its capacity.
func (t *checkRun) requireGrownOnce(volume provider.Volume) {
	t.refresh()
	size := t.requireSize(volume, t.ensure(volume))
	grant := t.grant(randomName(), "tenant")
	grant.Share.CapacityBytes = volume.Share.CapacityBytes
	want := t.ensure(t.volumeFor(grant)).CapacityBytes
	t.require(size <= want, "the volume has grown to %d bytes, where a new one has %d", size, want)
}

func checkGrowth(t *checkRun) {
	volume, size := t.sizedVolume()
	// A Share that was restored has another UID, and must still grow its volumes.
	volume.ShareUID, volume.Share.CapacityBytes = randomUID(), size+gib
	t.concurrently(func(int) { t.ensure(volume) })
	t.requireSize(volume, t.ensure(volume))
	t.requireGrownOnce(volume)
}

func checkShrink(t *checkRun) {
	small, size := t.sizedVolume()
	grant := t.grant(randomName(), "tenant")
	grant.Share.CapacityBytes = size + gib
	volume := t.volumeFor(grant)
	made := t.ensure(volume)
	volume.ID, volume.Share.CapacityBytes = made.ID, small.Share.CapacityBytes
	t.ensure(volume)
	result := t.requireUnchanged(volume, made.CapacityBytes, "a call with a lower capacity")
	t.requireCode("ResizeErr: a shrink", errorOf(result.ResizeErr), provider.CodeInvalid)
}

func checkNoGrowth(t *checkRun) {
	volume, size := t.sizedVolume()
	kept, intruder := volume, volume
	kept.Share.CapacityBytes, kept.KeepSize = size+gib, true
	intruder.Share.CapacityBytes, intruder.Tenant, intruder.ID = size+gib, "intruder", ""
	t.tryEnsure(intruder)
	t.requireUnchanged(volume, size, "another tenant's call")
	// Orlop sets KeepSize only for a plan that asks for it.
	if t.plan(t.grant(volume.Share.Name, volume.Tenant)).DriverGrows {
		t.require(t.ensure(kept).ResizeErr == nil, "with KeepSize, the size is no fault")
		t.requireUnchanged(volume, size, "a call with KeepSize")
	}
}

func checkRefusedGrowth(t *checkRun) {
	volume, size := t.sizedVolume()
	end := t.during("SetFull", t.fixture.Hooks.SetFull)
	volume.Share.CapacityBytes = size + gib
	result, err := t.ensureOnce(t.ctx, t.fixture.Backend, volume)
	t.require(err == nil, "a volume that only cannot grow has the error %v; that is a ResizeErr", err)
	t.require(result.ResizeErr != nil, "the backend is full, and there is no ResizeErr")
	t.require(result.CapacityBytes == size, "the volume has %d bytes, but CapacityBytes is %d", size,
		result.CapacityBytes)
	end(t)
	t.requireGrownOnce(volume)
}

func checkLostGrowth(t *checkRun) {
	volume, size := t.sizedVolume()
	volume.Share.CapacityBytes = size + gib
	t.loseAnswer()
	_, _ = t.ensureOnce(t.ctx, t.fixture.Backend, volume) // It may fail, or find the result itself.
	t.ensure(volume)
	t.requireGrownOnce(volume)
}
