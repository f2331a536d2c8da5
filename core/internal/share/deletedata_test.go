package share

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

// busyVolumes refuses to delete the volumes whose names say that they are busy.
type busyVolumes struct{ *memprovider.Provider }

func (b busyVolumes) DeleteVolume(
	ctx context.Context, req provider.DeleteVolumeRequest,
) (provider.DeleteVolumeResponse, error) {
	if strings.HasSuffix(req.Volume.Name, "busy") {
		return provider.DeleteVolumeResponse{}, provider.Errorf(provider.CodeInUse, "it is mapped")
	}
	return b.Provider.DeleteVolume(ctx, req)
}

func TestABusyVolumeKeepsNoOther(t *testing.T) {
	backend := busyVolumes{memprovider.New(memprovider.Options{})}
	log := slog.New(slog.DiscardHandler)
	gate, err := effect.NewGate(false, log, nil)
	require.NoError(t, err)
	providers, err := catalog.New(t.Context(), []provider.Provider{backend},
		catalog.Environment{Calls: effect.CallOptions{Gate: gate}})
	require.NoError(t, err)
	var steps []plan.Step
	for _, name := range []string{"a-busy", "b", "c-busy", "d"} {
		volume := provider.Volume{Name: name, ShareUID: "uid"}
		_, err := backend.EnsureVolumes(t.Context(), provider.EnsureVolumesRequest{Volumes: []provider.Volume{volume}})
		require.NoError(t, err)
		steps = append(steps, plan.Step{Action: plan.DeleteVolume, Volume: volume})
	}
	require.Len(t, backend.Volumes(), 4)
	r := &reconciler{table: newStateTable(), log: log}
	at := inspection{connection: backends.Connection{Provider: providers.Described()[0]}}

	err = r.deleteVolumes(effect.OnBehalfOf(t.Context(), &v1alpha1.Share{}), at,
		&v1alpha1.PendingDeletion{ShareUID: "uid"}, steps)

	require.EqualError(t, err, "volume a-busy: it is mapped (and 1 more)")
	assert.Equal(t, provider.CodeInUse, provider.CodeOf(err))
	assert.ElementsMatch(t, []string{"a-busy", "c-busy"}, backend.Volumes())
}
