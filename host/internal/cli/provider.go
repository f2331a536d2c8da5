package cli

import "github.com/spf13/cobra"

func newProviderCommand() *cobra.Command {
	return newGroup("provider", "Write, test and package a provider",
		newProviderNewCommand(), newProviderTestCommand(), newProviderValuesCommand())
}
