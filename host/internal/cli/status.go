package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/core/admin"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show whether each object that Orlop serves is ready, and why not",
		Args:  cobra.NoArgs,
	}
	flags, output := addAdminFlags(cmd, addPluginFlags(cmd), "leave out the sources of other namespaces"), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := flags.client(cmd)
		if err != nil {
			return err
		}
		states, err := client.Status(cmd.Context())
		if err != nil {
			return err
		}
		states = slices.DeleteFunc(states, func(s admin.State) bool {
			return flags.namespace != "" && s.Namespace != "" && s.Namespace != flags.namespace
		})
		if len(states) == 0 && output.isTable() {
			cmd.PrintErrln("The cluster has no objects for Orlop to serve.")
			return nil
		}
		table := [][]string{{"KIND", "NAMESPACE", "NAME", "READY", "REASON", "MESSAGE"}}
		for _, s := range states {
			table = append(table, []string{s.Kind, s.Namespace, s.Name, string(s.Ready), s.Reason, s.Message})
		}
		return output.print(cmd, states, table)
	}
	return cmd
}
