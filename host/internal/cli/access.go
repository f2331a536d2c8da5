package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"
)

func newAccessCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "access",
		Short: "Show which namespace can read or write which volume and folder",
		Long: `Show which namespace can read or write which volume and folder.
This is read from the PVs, so access that is withdrawn but has not ended is listed too,
with the pods that hold it.`,
		Args: cobra.NoArgs,
	}
	flags, output := addAdminFlags(cmd, nil, "show only this namespace"), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := flags.client(cmd)
		if err != nil {
			return err
		}
		all, err := client.Access(cmd.Context(), flags.namespace)
		if err != nil {
			return err
		}
		if len(all) == 0 && output.isTable() {
			cmd.PrintErrln("No claim of Orlop's was found.")
			return nil
		}
		table := [][]string{{"NAMESPACE", "CLAIM", "ACCESS", "BACKEND", "VOLUME", "FOLDER", "PENDING", "PODS"}}
		for _, a := range all {
			volume := cmp.Or(a.Volume, "(see PV "+a.PersistentVolume+")")
			table = append(table, []string{a.Namespace, a.Claim, a.Access, a.Backend, volume, a.Path, a.Pending, strings.Join(a.Pods, ",")})
		}
		return output.print(cmd, all, table)
	}
	return cmd
}
