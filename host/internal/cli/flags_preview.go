package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/orlop-storage/orlop/core/preview"
)

const filesHelp = `Files may be YAML or JSON, with any number of objects or Lists, in UTF-8, or in UTF-16
with a byte-order mark. In a folder, *.yaml, *.yml and *.json are read. What SOPS has
encrypted is skipped, with a warning. A file may be 64 MiB, hold 3 million values, and
nest 100 deep; its YAML aliases may stand for 500,000 values.`

// previewFlags are the flags that render, plan and images share.
type previewFlags struct {
	plugins     *pluginFlags
	controllers *controllerFlags
	files       preview.Files
}

func addPreviewFlags(cmd *cobra.Command) *previewFlags {
	f := &previewFlags{plugins: addPluginFlags(cmd), controllers: addControllerFlags(cmd)}
	f.controllers.addDecisionFlags(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.files.Paths, "filename", "f", nil,
		"a `file` or folder of objects, or - for standard input; may be repeated")
	flags.BoolVarP(&f.files.Recursive, "recursive", "R", false, "read folders within folders too")
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	hideFlags(cmd, "controllers")
	return f
}

// hideFlags keeps flags that make no difference out of the help. They are still
// accepted, so that a host's flags can be passed as they are.
func hideFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cmd.Flags().Lookup(name).Hidden = true
	}
}

// preview works from the files alone if cluster is nil. It prints the warnings.
func (f *previewFlags) preview(cmd *cobra.Command, cluster *clusterFlags) (preview.Result, error) {
	running, err := f.plugins.start(cmd)
	if err != nil {
		return preview.Result{}, err
	}
	defer running.Stop()
	options, err := f.controllers.build(cmd, running.Providers())
	if err != nil {
		return preview.Result{}, err
	}
	f.files.Stdin = cmd.InOrStdin()
	var result preview.Result
	if cluster == nil {
		result, err = preview.Render(cmd.Context(), options, f.files)
	} else if config, configErr := cluster.restConfig(); configErr != nil {
		err = configErr
	} else {
		result, err = preview.Plan(cmd.Context(), config, options, f.files)
	}
	for _, warning := range result.Warnings {
		cmd.PrintErrln("Warning:", printers.EscapeTerminal(warning))
	}
	return result, problemsAsError(err)
}

// problemsAsError joins errors that may quote anyone's text, and keeps that from
// controlling the terminal.
func problemsAsError(problems ...error) error {
	joined := errors.Join(problems...)
	if joined == nil {
		return nil
	}
	return errors.New(printers.EscapeTerminal(strings.ReplaceAll(joined.Error(), "\n", "\n  ")))
}
