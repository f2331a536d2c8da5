package azureblob_test

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	azureblob "github.com/orlop-storage/orlop/providers/azure-blob"
	"github.com/orlop-storage/orlop/tools/internal/chaos/proxy"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestALateDeletionSparesAContainerThatIsAnothersByThen(t *testing.T) {
	// The first write makes the container.
	for step, write := range map[string]int32{"lease": 2, "delete": 4} {
		t.Run(step, func(t *testing.T) { testLateDeletion(t, step, write) })
	}
}

// testLateDeletion holds up one write.
func testLateDeletion(t *testing.T, step string, held int32) {
	var writes atomic.Int32
	server, p := storage(t), azureblob.New()
	arrived, proceed := make(chan struct{}), make(chan struct{})
	front := proxy.Start(t, proxy.Options{
		Target: server.URL, Transport: server.HTTP.Transport, Admit: func(*http.Request) string { return "" },
		Arrived: func(request proxy.Request) {
			if request.Write && writes.Add(1) == held {
				close(arrived)
				<-proceed
			}
		},
	})
	backend := backendWith(t, config{"endpoint": front.URL + "/" + account}, keySecret(t))
	volume := provider.Volume{Name: "late-" + step, Share: provider.Share{Name: "late"}, ShareUID: "first"}
	_, err := p.EnsureVolumes(t.Context(), provider.EnsureVolumesRequest{
		Backend: backend, Volumes: []provider.Volume{volume},
	})
	require.NoError(t, err)
	late := containerClient(t, volume.Name)

	deleted := make(chan error, 1)
	go func() {
		_, err := p.DeleteVolume(t.Context(), provider.DeleteVolumeRequest{Backend: backend, Volume: volume})
		deleted <- err
	}()
	<-arrived
	first, err := late.GetProperties(t.Context(), nil)
	require.NoError(t, err)
	e2e.Eventually(t, func(attempt testbed.T) {
		second, err := late.SetMetadata(t.Context(),
			&container.SetMetadataOptions{Metadata: map[string]*string{"orlop_share_uid": new("second")}})
		require.NoError(attempt, err)
		require.True(attempt, second.LastModified.After(*first.LastModified), "Azure's times are whole seconds")
	})
	close(proceed)

	assert.Equal(t, provider.CodeInUse, provider.CodeOf(<-deleted))
	assert.Contains(t, server.Containers(t, account), volume.Name)
}
