package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/host/internal/install"
)

// newStageCommand returns what the host's init containers run.
func newStageCommand() *cobra.Command {
	stage := newGroup("stage", "Gather plugins from their images into a folder",
		&cobra.Command{
			Use:   "host DIR [PROVIDER...]",
			Short: "Copy orlop into DIR, and link the named plugins beside it",
			Args:  cobra.MinimumNArgs(1),
			RunE: func(_ *cobra.Command, args []string) error {
				orlop, err := os.Executable()
				if err != nil {
					return err
				}
				return install.StageHost(args[0], orlop, args[1:])
			},
		},
		&cobra.Command{
			Use:   "plugin DIR NAME PATH [SHA256...]",
			Short: "Copy the plugin at PATH into DIR, and pin it",
			Args:  cobra.MinimumNArgs(3),
			RunE: func(_ *cobra.Command, args []string) error {
				return install.StagePlugin(args[0], args[1], args[2], args[3:])
			},
		},
	)
	stage.Hidden = true
	return stage
}
