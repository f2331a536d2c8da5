package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/core/admin"
)

func newAccessCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "access",
		Short: "Show which namespace can read or write which volume and folder",
		Long: `Show which namespace can read or write which volume and folder.
This is read from the PVs, so access that is withdrawn but has not ended is listed too,
with the pods that hold it, and so is a removal that waits for approval.`,
		Example: `  orlop access -n lab
  orlop access --volume census`,
		Args: cobra.NoArgs,
	}
	flags, output := addAdminFlags(cmd, addPluginFlags(cmd), "show only this namespace"), addOutputFlag(cmd)
	var filter admin.AccessFilter
	cmd.Flags().StringVar(&filter.Share, "share", "", "show only the claims of the Share with this `name`")
	cmd.Flags().StringVar(&filter.Volume, "volume", "",
		"show only the claims on this `volume`, or BACKEND/VOLUME, and on its restored copies")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, stop, err := flags.clientWithProviders(cmd)
		if err != nil {
			return err
		}
		defer stop()
		filter.Namespace = flags.namespace
		all, err := client.FindAccess(cmd.Context(), filter)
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
			if a.CopyOf != "" {
				volume += " (copy of " + a.CopyOf + ")"
			}
			if a.FromClaim != "" {
				volume += " (claim " + a.FromClaim + ")"
			}
			pods := strings.Join(a.Pods, ",")
			table = append(table, []string{a.Namespace, a.Claim, a.Access, a.Backend, volume, a.Path, a.Pending, pods})
		}
		return output.print(cmd, all, table)
	}
	return cmd
}
