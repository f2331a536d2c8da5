package cli

import (
	"github.com/spf13/cobra"
)

func newRenderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render -f FILE|DIR|-",
		Short: "Print the objects that files lead to, without a cluster",
		Long: `Print, as YAML documents, the objects that the sources and Shares in the files lead to.
No cluster, backend or credential is used, so the files must hold the inputs too.
Objects that name no namespace are in the host's.

If a part cannot be served, the rest is printed and the exit status is 1.

` + filesHelp,
		Example: `  orlop render -f examples/manifests
  kubectl get backends,shares,namespaces -o yaml | orlop render -f -`,
		Args: cobra.NoArgs,
	}
	flags := addPreviewFlags(cmd)
	_ = cmd.MarkFlagRequired("filename")
	hideFlags(cmd, "mover-image", "watch-namespaces", "removal-limit", "removal-fraction", "allow-rollouts")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		result, err := flags.preview(cmd, nil)
		if err != nil {
			return err
		}
		if err := printDocuments(cmd.OutOrStdout(), result.Objects); err != nil {
			return err
		}
		return problemsAsError(result.Problems...)
	}
	return cmd
}
