package providertest

import (
	"context"
	"crypto/rand"

	"github.com/orlop-storage/orlop/core/provider"
)

func sharingFaults() map[string]fault {
	type request = provider.ShareVolumeRequest
	answer := func(change func(request, *provider.Mount)) fault {
		return after(sound.ShareVolume, func(q request, r *provider.ShareVolumeResponse) { change(q, &r.Mount) })
	}
	return map[string]fault{
		"a second PV has the first one's driver, and a handle of its own": answer(func(q request, m *provider.Mount) {
			m.Handle = q.First.Handle
		}),
		"a reader's mount is read-only, and a writer's is not": answer(func(_ request, m *provider.Mount) {
			m.Options = append(m.Options, "rw")
		}),
		"a read-only volume stays so": before(sound.ShareVolume, func(q *request) { q.First.Options = nil }),
		"a second PV does not pass for a provisioned one": answer(func(q request, m *provider.Mount) {
			m.Attributes = q.First.Attributes
		}),
		"a PV that does not show its data is Unsupported": droppingCode(sound.ShareVolume, provider.CodeUnsupported),
		"ShareVolume is deterministic": answer(func(_ request, m *provider.Mount) {
			m.FSType = rand.Text()
		}),
	}
}

func (b broken) ShareVolume(
	ctx context.Context, req provider.ShareVolumeRequest,
) (provider.ShareVolumeResponse, error) {
	return dispatch(ctx, b, sound.ShareVolume, req)
}
