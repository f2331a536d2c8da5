// Package cli holds orlop's commands, a file each, and the flags they share.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/core/provider"
)

// NewRoot returns the orlop command.
func NewRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "orlop",
		Short: "Run a Kubernetes cluster's storage plumbing from one controller",
		Long: `Orlop runs a Kubernetes cluster's storage plumbing from one controller.
Each storage vendor is a plugin: a program named orlop-provider-NAME beside this one.`,
		Version:       provider.BuildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	})
	root.AddCommand(
		newRunCommand(),
		newAgentCommand(),
		newManifestsCommand(),
		newStageCommand(),
		newStatusCommand(),
		newAccessCommand(),
		newWhyCommand(),
		newVolumesCommand(),
		newApproveCommand(),
		newReleaseCommand(),
		newRenderCommand(),
		newPlanCommand(),
		newImagesCommand(),
		newBackupCommand(),
		newRestoreCommand(),
		newConvertCommand(),
		newProvidersCommand(),
		newProviderCommand(),
		newVersionCommand(),
	)
	return root
}

// Main runs the command that the process's arguments name, and returns its exit
// code. A signal ends the command's context, and a second one ends the process.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)

	cmd, err := NewRoot().ExecuteContextC(ctx)
	return report(cmd, err)
}

// newGroup returns a command that only holds others. Unlike cobra's default, it
// fails on a mistyped subcommand.
func newGroup(use, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	group.AddCommand(commands...)
	return group
}
