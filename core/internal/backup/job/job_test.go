package job

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/panics"
)

func TestAVolumeThatIsDeletedMidPassNeverCompletes(t *testing.T) {
	for _, c := range []struct {
		name            string
		object          client.Object
		phase           v1alpha1.Phase
		deleted, refuse bool
	}{
		{"an edited volume completes", &v1alpha1.VolumeBackup{}, v1alpha1.PhaseCompleted, false, false},
		{"a deleted volume does not", &v1alpha1.VolumeBackup{}, v1alpha1.PhaseCompleted, true, true},
		{"it still records its snapshot", &v1alpha1.VolumeBackup{}, v1alpha1.PhaseInProgress, true, false},
		{"it may fail", &v1alpha1.VolumeBackup{}, v1alpha1.PhaseFailed, true, false},
		{"a deleted Backup completes", &v1alpha1.Backup{}, v1alpha1.PhaseCompleted, true, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			job := new(Base).Begin(c.object, &v1alpha1.RunStatus{Phase: c.phase}, "")
			latest := job.clone()
			latest.SetResourceVersion("2")
			if c.deleted {
				latest.SetDeletionTimestamp(new(metav1.Now()))
			}

			job.noteLatest(latest)

			assert.Equal(t, c.refuse, job.completesDeletedVolume())
			assert.Equal(t, "2", c.object.GetResourceVersion())
		})
	}
}

func TestAPanicInATrackedStepOrItsHeartbeatIsTheStepsError(t *testing.T) {
	for name, step := range map[string]func(context.Context) error{
		"step": func(context.Context) error { panic("step") },
		// The first heartbeat panics, since this Base has no hub.
		"heartbeat": func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		},
	} {
		job := new(Base).Begin(&v1alpha1.Backup{}, &v1alpha1.RunStatus{}, "")
		require.ErrorIs(t, job.Track(t.Context(), func() {}, step), panics.ErrPanic, name)
	}
}
