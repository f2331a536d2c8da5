package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// noControllerAfter is when to suspect that no controller serves an object.
const noControllerAfter = 10 * time.Second

// progress shows a Backup or Restore on standard error: a bar on a terminal,
// and elsewhere a line for each change of stage.
type progress struct {
	cmd        *cobra.Command
	controller string
	start      time.Time
	bar        *progressbar.ProgressBar
	lastLine   string
}

func newProgress(cmd *cobra.Command, controller string) *progress {
	p := &progress{cmd: cmd, controller: controller, start: time.Now()}
	if file, ok := cmd.ErrOrStderr().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		p.bar = newBar(file)
	}
	return p
}

func newBar(terminal io.Writer) *progressbar.ProgressBar {
	return progressbar.NewOptions64(1, progressbar.OptionSetWriter(terminal), progressbar.OptionShowCount(),
		progressbar.OptionSetPredictTime(false), progressbar.OptionSetWidth(30))
}

func (p *progress) show(run v1alpha1.RunStatus, items, totalItems int64, data v1alpha1.DataProgress) {
	ready, line := readyOf(run), ""
	switch {
	case run.Phase.Final():
		return
	case run.Phase == "" && time.Since(p.start) > noControllerAfter:
		line = "Nothing has taken it up yet. Is " + p.controller + " among the --controllers of orlop run?"
	case ready.Reason != v1alpha1.ReasonProgressing && ready.Reason != "":
		line = ready.Reason + ": " + ready.Message
	case p.bar == nil && run.Stage != "":
		line = "Stage " + string(run.Stage)
	}
	if line != "" && line != p.lastLine {
		p.clear()
		p.cmd.PrintErrln(printers.EscapeTerminal(line))
	}
	p.lastLine = line
	if p.bar == nil {
		return
	}
	label := string(cmp.Or(run.Stage, "Waiting"))
	// Snapshots' data is moved after the post hooks, when the stage is no longer Volumes.
	if data.TotalBytes > 0 && (run.Stage == v1alpha1.StageVolumes || items == 0) {
		label, items, totalItems = label+" (KiB)", data.BytesDone>>10, data.TotalBytes>>10
	}
	if data.BytesAdded > 0 {
		label += fmt.Sprintf(", %d KiB added", data.BytesAdded>>10)
	}
	// A bar that has once been full stops moving, as does one whose maximum falls below its count.
	total := max(1, items, totalItems)
	if p.bar.IsFinished() || total < p.bar.GetMax64() {
		p.bar.Reset()
	}
	p.bar.ChangeMax64(total)
	p.bar.Describe(label)
	_ = p.bar.Set64(items)
}

func (p *progress) clear() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}

// end reports the outcome, and fails unless it is Completed. done says what was saved or restored.
func (p *progress) end(kind, name string, run v1alpha1.RunStatus, done string, err error) error {
	p.clear()
	if err != nil {
		return fmt.Errorf("stopped following %s %s, which may still be running: %w", kind, name, err)
	}
	outcome := printers.EscapeTerminal(outcomeText(run, done))
	fmt.Fprintf(p.cmd.OutOrStdout(), "%s %s %s: %s\n", kind, name, run.Phase, outcome)
	if err := printSections(p.cmd, problemTable(run, run.Problems)); err != nil {
		return err
	}
	if run.Phase != v1alpha1.PhaseCompleted {
		return exitCode(1)
	}
	return nil
}

// outcomeText only counts the problems, since a table of them follows.
func outcomeText(run v1alpha1.RunStatus, done string) string {
	switch {
	case run.Phase != v1alpha1.PhaseCompleted && run.Phase != v1alpha1.PhasePartiallyFailed:
		return cmp.Or(run.FailureReason, readyOf(run).Message)
	case run.Errors > 0:
		return fmt.Sprintf("%s, but with errors (%d)", done, run.Errors)
	case run.Warnings > 0:
		return fmt.Sprintf("%s, with warnings (%d)", done, run.Warnings)
	}
	return done
}

func savedText(counts v1alpha1.BackupProgress) string {
	claims := fmt.Sprint(counts.VolumesBackedUp)
	if counts.VolumesBackedUp < counts.TotalVolumes {
		claims += fmt.Sprint(" of ", counts.TotalVolumes)
	}
	text := fmt.Sprintf("saved %d objects and the data of %s claims", counts.ItemsBackedUp, claims)
	if counts.BytesAdded > 0 {
		text += fmt.Sprintf(", which added %d bytes to repositories", counts.BytesAdded)
	}
	return text
}

func restoredText(status v1alpha1.RestoreStatus) string {
	return fmt.Sprintf("restored %d objects from %s", status.Progress.ItemsRestored, status.BackupName)
}

func readyOf(run v1alpha1.RunStatus) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(run.Conditions, v1alpha1.ConditionReady), &metav1.Condition{})
}

func runRows(run v1alpha1.RunStatus) [][]string {
	return [][]string{
		{"Phase:", string(run.Phase)},
		{"Stage:", string(run.Stage)},
		{"Message:", readyOf(run).Message},
		{"Started:", timeText(run.StartTimestamp)},
		{"Ended:", timeText(run.CompletionTimestamp)},
	}
}

func problemTable(run v1alpha1.RunStatus, problems []v1alpha1.Problem) [][]string {
	table := [][]string{{"SEVERITY", "OBJECT", "OPERATION", "MESSAGE"}}
	for _, problem := range problems {
		table = append(table, []string{string(problem.Severity), problem.Object, problem.Operation, problem.Message})
	}
	if more := int(run.Errors+run.Warnings) - len(problems); more > 0 {
		table = append(table, []string{"", "", "", strconv.Itoa(more) + " more; see describe --details"})
	}
	return table
}

// printSections prints, each after an empty line, the tables that have more than a heading.
func printSections(cmd *cobra.Command, tables ...[][]string) error {
	for _, table := range tables {
		if len(table) < 2 {
			continue
		}
		fmt.Fprintln(cmd.OutOrStdout())
		if err := printTable(cmd.OutOrStdout(), table); err != nil {
			return err
		}
	}
	return nil
}

func timeText(t *metav1.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
