package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

func TestTheBarShowsBytesThenObjectsAndWhatBlocksAJob(t *testing.T) {
	var screen strings.Builder
	cmd := &cobra.Command{}
	cmd.SetErr(&screen)
	shown := &progress{cmd: cmd, start: time.Now(), bar: newBar(&screen)}
	const mib = 1 << 20
	for _, step := range []struct {
		stage              v1alpha1.Stage
		blocked            string
		items              int64
		total, done, added int64
		want               string
	}{
		{stage: v1alpha1.StageVolumes, blocked: "no node\x1b fits", want: `JobBlocked: no node\^\[ fits`},
		{stage: v1alpha1.StageVolumes, total: 4 * mib, done: mib, want: `Volumes \(KiB\) +25%.*\(1024/4096\)`},
		{stage: v1alpha1.StageVolumes, total: 4 * mib, done: 4 * mib, added: mib, want: `1024 KiB added +100%`},
		{stage: v1alpha1.StageResources, total: 8 * mib, done: 6 * mib, want: `Resources \(KiB\) +75%`},
		{stage: v1alpha1.StageResources, total: 8 * mib, done: 8 * mib, items: 5, want: `Resources +50%.*5/10`},
	} {
		run := v1alpha1.RunStatus{Phase: v1alpha1.PhaseInProgress, Stage: step.stage}
		if step.blocked != "" {
			run.Conditions = []metav1.Condition{
				{Type: v1alpha1.ConditionReady, Reason: v1alpha1.ReasonJobBlocked, Message: step.blocked},
			}
		}
		screen.Reset()
		data := v1alpha1.DataProgress{TotalBytes: step.total, BytesDone: step.done, BytesAdded: step.added}
		shown.show(run, step.items, 10, data)
		assert.Regexp(t, step.want, screen.String())
	}
}

func TestTheOutcomeIsBuiltFromStatusFields(t *testing.T) {
	type run = v1alpha1.RunStatus
	whole := savedText(v1alpha1.BackupProgress{ItemsBackedUp: 9, VolumesBackedUp: 2, TotalVolumes: 2})
	partial := savedText(v1alpha1.BackupProgress{
		ItemsBackedUp: 9, VolumesBackedUp: 1, TotalVolumes: 2, DataProgress: v1alpha1.DataProgress{BytesAdded: 70},
	})
	restored := restoredText(v1alpha1.RestoreStatus{
		BackupName: "shop-1", Progress: v1alpha1.RestoreProgress{ItemsRestored: 9},
	})
	for _, c := range []struct {
		run        run
		done, want string
	}{
		{run{Phase: v1alpha1.PhaseCompleted}, whole, "saved 9 objects and the data of 2 claims"},
		{run{Phase: v1alpha1.PhaseCompleted, Warnings: 3}, restored,
			"restored 9 objects from shop-1, with warnings (3)"},
		{run{Phase: v1alpha1.PhasePartiallyFailed, Errors: 1, Warnings: 3}, partial,
			"saved 9 objects and the data of 1 of 2 claims, which added 70 bytes to repositories, but with errors (1)"},
		{run{Phase: v1alpha1.PhaseFailed, Errors: 1, FailureReason: "the store is full"}, whole, "the store is full"},
	} {
		assert.Equal(t, c.want, outcomeText(c.run, c.done))
	}
}
