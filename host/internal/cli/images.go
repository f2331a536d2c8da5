package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"
)

func newImagesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "images [-f FILE|DIR|-]",
		Short: "List the images that sources would run",
		Long: `List, one to a line, the images of the pods that the sources in the files lead to,
and the movers' image if a Backend has a repository.
Without -f, the sources are the cluster's.

` + filesHelp,
		Example: `  orlop images -f sources.yaml
  orlop images -f sources.yaml --image-mirror registry.k8s.io=mirror.example.com/k8s`,
		Args: cobra.NoArgs,
	}
	flags, cluster := addPreviewFlags(cmd), addClusterFlags(cmd)
	hideFlags(cmd, "removal-limit", "removal-fraction", "allow-rollouts")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(flags.files.Paths) > 0 {
			cluster = nil
		} else if _, err := cluster.restConfig(); err != nil {
			return fmt.Errorf("name the sources with -f, or a cluster that has them: %w", err)
		}
		result, err := flags.preview(cmd, cluster)
		if err != nil {
			return err
		}
		for _, image := range result.Images() {
			if _, err := fmt.Fprintln(cmd.OutOrStdout(), printers.EscapeTerminal(image)); err != nil {
				return err
			}
		}
		return problemsAsError(result.Problems...)
	}
	return cmd
}
