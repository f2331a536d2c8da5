package job

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/hub"
)

// No real server can be made to take a deletion between two writes of one pass.
func TestAVolumeThatIsDeletedMidPassNeverCompletes(t *testing.T) {
	stored := &v1alpha1.VolumeBackup{
		ObjectMeta: metav1.ObjectMeta{ResourceVersion: "2", DeletionTimestamp: new(metav1.Now())},
	}
	server := interceptor.NewClient(nil, interceptor.Funcs{
		Get: func(
			_ context.Context, _ client.WithWatch, _ client.ObjectKey, into client.Object, _ ...client.GetOption,
		) error {
			stored.DeepCopyInto(into.(*v1alpha1.VolumeBackup))
			return nil
		},
		SubResourceUpdate: func(
			_ context.Context, _ client.Client, _ string, sent client.Object, _ ...client.SubResourceUpdateOption,
		) error {
			if sent.GetResourceVersion() != stored.ResourceVersion {
				return apierrors.NewConflict(schema.GroupResource{}, "", errors.New("it has changed"))
			}
			stored.Status = sent.(*v1alpha1.VolumeBackup).Status
			return nil
		},
	})
	volume := &v1alpha1.VolumeBackup{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "1"}}
	job := (&Base{Hub: &hub.Hub{}, Client: server}).Begin(volume, &volume.Status.RunStatus, "")

	require.NoError(t, job.Save(t.Context(), func() { volume.Status.Snapshot = &v1alpha1.Snapshot{Handle: "kept"} }))
	require.ErrorIs(t, job.Complete(t.Context(), "ready", func() {}), ErrInterrupted)
	assert.False(t, stored.Status.Phase.Final())
	assert.Equal(t, "kept", stored.Status.Snapshot.Handle, "whoever clears up must find the snapshot")
}
