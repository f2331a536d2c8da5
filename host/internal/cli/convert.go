package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/orlop-storage/orlop/core/backup"
	"github.com/orlop-storage/orlop/core/controller"
)

func newConvertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert -f FILE|DIR|-",
		Short: "Print Orlop's objects for Kahu's or Velero's",
		Long: `Print, as YAML documents, Orlop's objects for Kahu's or Velero's locations, Schedules,
Backups and Restores. A warning names each field that has no counterpart. No cluster is asked.

If an object cannot be converted, the rest is printed and the exit status is 1.

` + filesHelp,
		Example: `  kubectl get backupstoragelocations,schedules.velero.io -n velero -o yaml | orlop convert -f -`,
		Args:    cobra.NoArgs,
	}
	var options backup.ConvertOptions
	flags := cmd.Flags()
	flags.StringArrayVarP(&options.Paths, "filename", "f", nil,
		"a `file` or folder of objects, or - for standard input; may be repeated")
	flags.BoolVarP(&options.Recursive, "recursive", "R", false, "read folders within folders too")
	flags.StringVarP(&options.Namespace, "namespace", "n", controller.DefaultNamespace,
		"the namespace in which Backends expect their Secrets")
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	_ = cmd.MarkFlagRequired("filename")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options.Stdin = cmd.InOrStdin()
		result, err := backup.Convert(cmd.Context(), options)
		if err != nil {
			return problemsAsError(err)
		}
		for _, warning := range result.Warnings {
			cmd.PrintErrln("Warning:", printers.EscapeTerminal(warning))
		}
		if len(result.Objects)+len(result.Problems) == 0 {
			return errors.New("the files hold no location, Schedule, Backup or Restore that can be converted")
		}
		if err := printDocuments(cmd.OutOrStdout(), result.Objects); err != nil {
			return err
		}
		return problemsAsError(result.Problems...)
	}
	return cmd
}
