package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/core/plugin/supervisor"
	"github.com/orlop-storage/orlop/host/internal/scaffold"
)

func newProviderNewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "new NAME --kind volume|block|host|driver",
		Short: "Write the Go module of a new provider",
		Long: `Write a Go module that builds a provider and passes its conformance suite.

A volume provider makes the volumes behind Shares, and a block provider those that
have a size and mount on one node. A host provider defines nodes on storage arrays.
A driver provider renders a CSI driver's Kubernetes objects.`,
		Example: "  orlop provider new acme --kind volume",
		Args:    cobra.ExactArgs(1),
	}
	kind := addChoiceFlag(cmd, "kind", "", "what the provider does", scaffold.Kinds()...)
	cmd.Flags().Lookup("kind").DefValue = ""
	_ = cmd.MarkFlagRequired("kind")
	dir := cmd.Flags().String("dir", "",
		"`folder` to write, which must be empty or absent (default: orlop-provider-NAME)")
	module := cmd.Flags().String("module", "", "the Go module's `path` (default: example.com/orlop-provider-NAME)")
	source := cmd.Flags().String("orlop-source", "",
		"`folder` of a clone of Orlop to build on (default: what this orlop was built from)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := strings.TrimPrefix(args[0], supervisor.FilePrefix)
		core, err := scaffold.FindCore(*source)
		if err != nil {
			return err
		}
		project := scaffold.Project{
			Name: name, Kind: kind.value,
			Module: cmp.Or(*module, "example.com/"+supervisor.FilePrefix+name), Core: core,
		}
		target := cmp.Or(*dir, supervisor.FilePrefix+name)
		if err := project.Write(target); err != nil {
			return err
		}
		return finishModule(cmd, target)
	}
	return cmd
}

// finishModule resolves a new module's dependencies, and says what comes next.
func finishModule(cmd *cobra.Command, dir string) error {
	run := func(args ...string) ([]byte, error) {
		tool := exec.CommandContext(cmd.Context(), "go", args...)
		tool.Dir, tool.Stderr = dir, cmd.ErrOrStderr()
		return tool.Output()
	}
	if _, err := run("mod", "tidy"); err != nil {
		return fmt.Errorf("%s is written, but 'go mod tidy' must still succeed there: %w", dir, err)
	}
	next := "make test"
	if workspace, _ := run("env", "GOWORK"); len(bytes.TrimSpace(workspace)) > 0 && os.Getenv("GOWORK") != "off" {
		next = "GOWORK=off make test, as the folder lies in a Go workspace"
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(),
		"Wrote %s. The provider is in main.go.\nNext, in that folder: %s\n", dir, next)
	return err
}
