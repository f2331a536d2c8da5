package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/core/admin"
	"github.com/orlop-storage/orlop/host/internal/install"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show whether each object that Orlop serves is ready, and why not",
		Long: `Show whether each object that Orlop serves is ready, and why not. The table has one row
for all VolumeBackups with the same reason; JSON and YAML have each.

With --check, show only what should work now and does not, and exit with 1 if there is
any. Backups and Restores count only while they are stuck, and a paused Schedule does
not count. The host's Lease counts if it has run out.`,
		Args: cobra.NoArgs,
	}
	flags := addAdminFlags(cmd, addPluginFlags(cmd), "leave out the sources of other namespaces")
	output := addOutputFlag(cmd)
	check := cmd.Flags().Bool("check", false, "exit with 1 unless all that should work now is Ready")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := flags.client(cmd)
		if err != nil {
			return err
		}
		if *check {
			return checkStatus(cmd, client, flags, output)
		}
		states, err := client.Status(cmd.Context())
		if err != nil {
			return err
		}
		states = slices.DeleteFunc(states, func(s admin.State) bool { return flags.outsideNamespace(s.Ref) })
		if len(states) == 0 && output.isTable() {
			cmd.PrintErrln("The cluster has no objects for Orlop to serve.")
			return nil
		}
		return output.print(cmd, states, stateTable(states))
	}
	return cmd
}

func (f *adminFlags) outsideNamespace(ref admin.Ref) bool {
	return f.namespace != "" && ref.Namespace != "" && ref.Namespace != f.namespace && ref.Kind != "Lease"
}

func checkStatus(cmd *cobra.Command, client *admin.Client, flags *adminFlags, output outputFlag) error {
	health, err := client.Check(cmd.Context(), install.Name(flags.instance, false))
	if err != nil {
		return err
	}
	for _, ref := range slices.DeleteFunc(health.Unchecked, flags.outsideNamespace) {
		cmd.PrintErrf("Warning: %s is not checked, since its CRD has no room for status; see its Events\n", ref)
	}
	failing := slices.DeleteFunc(health.Failing, func(s admin.State) bool { return flags.outsideNamespace(s.Ref) })
	if len(failing) == 0 && output.isTable() {
		cmd.PrintErrln("All that should work now is Ready.")
		return nil
	}
	if err := output.print(cmd, failing, stateTable(failing)); err != nil || len(failing) == 0 {
		return err
	}
	return exitCode(1)
}

// stateTable gives all VolumeBackups with the same reason one row, since each Backup has one for each claim.
func stateTable(states []admin.State) [][]string {
	table := [][]string{{"KIND", "NAMESPACE", "NAME", "READY", "REASON", "MESSAGE"}}
	counts, summarised := map[string]int{}, map[string]bool{}
	for _, s := range states {
		if s.Kind == "VolumeBackup" {
			counts[s.Reason]++
		}
	}
	for _, s := range states {
		if count := counts[s.Reason]; s.Kind == "VolumeBackup" && count > 1 {
			if summarised[s.Reason] {
				continue
			}
			summarised[s.Reason] = true
			s.Name, s.Message = fmt.Sprintf("(%d in all)", count), "`kubectl get volumebackups` lists them"
		}
		table = append(table, []string{s.Kind, s.Namespace, s.Name, string(s.Ready), s.Reason, s.Message})
	}
	return table
}
