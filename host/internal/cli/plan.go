package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

func newPlanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [-f FILE|DIR|-]",
		Short: "Show what Orlop would change in the cluster",
		Long: `Show, as a diff, what a host with these flags and settings would change. With -f, show
what the files do to objects of Orlop's own kinds, and what the host would then change.
Nothing is written, and the values of Secrets are masked. The summary says what deletes
data, leads a claim to other data, withdraws or grants access, restarts pods, or would be
held for approval.

The exit status is 0 for no change, 1 for changes and 2 for an error.

` + filesHelp,
		Example: `  orlop plan
  orlop plan -f share.yaml
  orlop plan --prune -R -f site/ -o json`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{failureCodeAnnotation: "2"},
	}
	flags, cluster := addPreviewFlags(cmd), addClusterFlags(cmd)
	color := addChoiceFlag(cmd, "color", "", "when to use colour; auto is on a terminal, unless NO_COLOR is set",
		"auto", "always", "never")
	brief := cmd.Flags().Bool("brief", false, "name the objects that change, without their diffs")
	output := addChoiceFlag(cmd, "output", "o", "output format", "text", "json")
	cmd.Flags().BoolVar(&flags.files.Prune, "prune", false,
		"also plan the deletion of sources and of objects of Orlop's kinds that the files lack")
	cmd.Flags().StringVarP(&flags.files.PruneSelector, "selector", "l", "", "prune only objects with these `labels`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		result, err := flags.preview(cmd, cluster)
		if err != nil {
			return err
		}
		out := cmd.OutOrStdout()
		printer := planPrinter{
			colored: color.value == "always" || color.value == "auto" && showsColor(out), brief: *brief,
		}
		if output.value == "json" {
			err = printJSON(out, planAsJSON(result, *brief))
		} else {
			_, err = io.WriteString(out, printer.format(result))
		}
		if err != nil {
			return err
		}
		if len(result.Problems) == 0 && len(result.Changes) > 0 {
			return exitCode(1)
		}
		return problemsAsError(result.Problems...)
	}
	return cmd
}

func showsColor(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}
