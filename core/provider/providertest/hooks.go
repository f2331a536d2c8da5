package providertest

import (
	"context"
	"errors"

	"github.com/orlop-storage/orlop/core/provider"
)

// Hooks act on the backend behind the provider's back. A check is skipped if a hook
// that it needs is nil, or returns [errors.ErrUnsupported]. A volume is named as in its plan.
type Hooks struct {
	// MakeUnmarked makes a volume of 1 GiB as an administrator would. It needs Remove too.
	MakeUnmarked func(ctx context.Context, volume string) error
	// Remove deletes a volume, if it is there.
	Remove func(ctx context.Context, volume string) error
	// SizeOf returns the bytes that a volume has. Leave it nil where volumes have no size.
	SizeOf func(ctx context.Context, volume string) (int64, error)
	// SetBusy attaches or locks a volume so that it must not be deleted, or undoes that.
	SetBusy func(ctx context.Context, volume string, busy bool) error
	// SetDown begins or ends an outage of the backend.
	SetDown func(ctx context.Context, down bool) error
	// SetDownAfterCreate starts an outage right after the backend has confirmed the next new volume, or
	// ends that outage.
	SetDownAfterCreate func(ctx context.Context, down bool) error
	// SetFull leaves the backend no room to grow a volume, or undoes that.
	SetFull func(ctx context.Context, full bool) error
	// LoseAnswer has the next change take effect, and its answer get lost.
	LoseAnswer func(ctx context.Context) error

	// LinkedOnly says that the hooks do not reach the backend of a plugin process, as with
	// one in memory. [Run] then uses them only on the linked provider.
	LinkedOnly bool
}

// hook runs a hook, or skips the check if there is none.
func (t *checkRun) hook(name string, present bool, run func() error) {
	err := errors.ErrUnsupported
	if present {
		err = run()
	}
	switch {
	case !errors.Is(err, errors.ErrUnsupported):
		t.require(err == nil, "the hook %s failed: %v", name, err)
	case !present && t.fixture.Hooks.LinkedOnly:
		t.stopIf(skip("the hook " + name + " does not reach this backend"))
	default:
		t.stopIf(skip("the fixture has no hook " + name))
	}
}

// unmarkedVolume makes a volume directly at the backend, so that it has no mark.
func (t *checkRun) unmarkedVolume(grant provider.PlanVolumeRequest) provider.Volume {
	volume := t.volumeSpec(grant)
	t.removeAndRefresh(volume) // Without that hook, nothing is made.
	hook := t.fixture.Hooks.MakeUnmarked
	t.hook("MakeUnmarked", hook != nil, func() error { return hook(t.ctx, volume.Name) })
	t.cleanups.add(func(t *checkRun) { t.removeAndRefresh(volume) })
	t.refresh()
	return volume
}

func (t *checkRun) removeAndRefresh(volume provider.Volume) {
	t.removeAtBackend(volume)
	t.refresh()
}

func (t *checkRun) removeAtBackend(volume provider.Volume) {
	hook := t.fixture.Hooks.Remove
	t.hook("Remove", hook != nil, func() error { return hook(t.ctx, volume.Name) })
}

// during puts the backend into a state, such as an outage, until end is called or the check is over.
func (t *checkRun) during(name string, set func(context.Context, bool) error) (end func(*checkRun)) {
	t.hook(name, set != nil, func() error { return set(t.ctx, true) })
	ended := false
	end = func(t *checkRun) {
		if !ended {
			ended = true
			t.hook(name, true, func() error { return set(t.ctx, false) })
		}
	}
	t.cleanups.add(end)
	return end
}

func (t *checkRun) whileBusy(volume provider.Volume) (end func(*checkRun)) {
	var set func(context.Context, bool) error
	if hook := t.fixture.Hooks.SetBusy; hook != nil {
		set = func(ctx context.Context, busy bool) error { return hook(ctx, volume.Name, busy) }
	}
	return t.during("SetBusy", set)
}

func (t *checkRun) loseAnswer() {
	hook := t.fixture.Hooks.LoseAnswer
	t.hook("LoseAnswer", hook != nil, func() error { return hook(t.ctx) })
}

// realSize returns a volume's size at the backend, or 0 if no hook says it.
func (t *checkRun) realSize(volume provider.Volume) int64 {
	if t.fixture.Hooks.SizeOf == nil {
		return 0
	}
	size, err := t.fixture.Hooks.SizeOf(t.ctx, volume.Name)
	t.require(err == nil || errors.Is(err, errors.ErrUnsupported), "the hook SizeOf failed: %v", err)
	return size
}
