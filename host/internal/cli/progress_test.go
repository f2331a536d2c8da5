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
