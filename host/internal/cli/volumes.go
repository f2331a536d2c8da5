package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/orlop-storage/orlop/core/admin"
)

func newVolumesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "volumes",
		Short: "List the volumes at each Backend, who uses each, and those that nobody does",
		Long: `List the volumes at each Backend, who uses each, and those that nobody does.
It logs in to the backends from here, with the Secrets that their Backends name.
If one cannot be listed, the others are, and the exit status is 1.`,
		Example: `  orlop volumes
  orlop volumes --backend research --unused`,
		Args: cobra.NoArgs,
	}
	flags, output := addClusterScopedAdminFlags(cmd, addPluginFlags(cmd)), addOutputFlag(cmd)
	backend := cmd.Flags().String("backend", "", "list only the Backend with this `name`")
	unused := cmd.Flags().Bool("unused", false, "list only the volumes that nobody uses or names")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, stop, err := flags.clientWithProviders(cmd)
		if err != nil {
			return err
		}
		defer stop()
		inventory, err := client.Volumes(cmd.Context(), *backend)
		if err != nil {
			return err
		}
		printInventoryWarnings(cmd, inventory)
		volumes := slices.DeleteFunc(inventory.Volumes, func(v admin.Volume) bool { return *unused && !v.Unused })
		if len(volumes) == 0 && output.isTable() {
			cmd.PrintErrln("No volume was found.")
		} else {
			err = output.print(cmd, volumes, volumeTable(volumes))
		}
		return problemsAsError(append(inventory.Problems, err)...)
	}
	cmd.AddCommand(newVolumesDeleteCommand())
	return cmd
}

func printInventoryWarnings(cmd *cobra.Command, inventory admin.Inventory) {
	warnings := sets.New[string]()
	for _, skipped := range inventory.Skipped {
		warnings.Insert(skipped.Error())
	}
	for _, volume := range inventory.Volumes {
		warnings.Insert(strings.Split(volume.Doubt, "\n")...)
	}
	for _, warning := range sets.List(warnings.Delete("")) {
		cmd.PrintErrln("Warning:", printers.EscapeTerminal(warning))
	}
}

func volumeTable(volumes []admin.Volume) [][]string {
	table := [][]string{{"BACKEND", "VOLUME", "MADE FOR", "USED BY"}}
	for _, volume := range volumes {
		table = append(table, []string{volume.Backend, volume.Name, madeFor(volume), usedBy(volume)})
	}
	return table
}

func madeFor(volume admin.Volume) string {
	if !volume.MadeByOrlop {
		return "(not by Orlop)"
	}
	return cmp.Or(path.Join(volume.Share, volume.Tenant), "(a Share)")
}

// usedBy counts a Share's PVs as the Share, and names the first few tenants of each user.
func usedBy(volume admin.Volume) string {
	const few = 3
	tenants := map[string]sets.Set[string]{}
	for _, user := range volume.Users {
		if user.Share != "" {
			user.Ref = admin.Ref{Kind: "Share", Name: user.Share}
		}
		tenants[user.String()] = sets.New(user.Tenant).Union(tenants[user.String()]).Delete("")
	}
	var users []string
	for _, user := range slices.Sorted(maps.Keys(tenants)) {
		names := sets.List(tenants[user])
		if len(names) > few {
			names = append(names[:few], fmt.Sprintf("%d more", len(names)-few))
		}
		if len(names) > 0 {
			user += " (" + strings.Join(names, ", ") + ")"
		}
		users = append(users, user)
	}
	switch {
	case volume.InUse != "":
		users = append(users, "it "+volume.InUse)
	case volume.Unused && volume.PendingDeletion != nil:
		pending := volume.PendingDeletion
		return fmt.Sprintf("nobody; deletion of %s pending until %s",
			path.Join(volume.Name, pending.Path), pending.After.Format(time.RFC3339))
	case volume.Unused:
		return "nobody"
	}
	return cmp.Or(strings.Join(users, "; "), "unknown")
}

func newVolumesDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete BACKEND/VOLUME",
		Short: "Delete a volume that Orlop made and nobody uses or names",
		Long: `Delete a volume and all its data, after asking. It is kept unless Orlop made it, and
nothing in this cluster uses or names it. Other clusters are not seen.`,
		Example: "  orlop volumes delete research/home-lab",
		Args:    cobra.ExactArgs(1),
	}
	flags := addClusterScopedAdminFlags(cmd, addPluginFlags(cmd))
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		backend, name, _ := strings.Cut(args[0], "/")
		if backend == "" || name == "" {
			return errors.New("name one volume as BACKEND/VOLUME, as `orlop volumes` lists them")
		}
		client, stop, err := flags.clientWithProviders(cmd)
		if err != nil {
			return err
		}
		defer stop()
		confirm := func(volume admin.Volume) error { return askToDelete(cmd, volume) }
		if *yes {
			confirm = nil
		}
		if err := client.DeleteVolume(cmd.Context(), backend, name, confirm); err != nil {
			return problemsAsError(err)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "deleted volume %s/%s\n", backend, name)
		return err
	}
	return cmd
}

func askToDelete(cmd *cobra.Command, volume admin.Volume) error {
	return confirmDeletion(cmd, printers.EscapeTerminal(fmt.Sprintf(
		"Volume %s/%s was made for %s. Nothing in this cluster uses it; other clusters are not seen.\n"+
			"Delete it and all its data?", volume.Backend, volume.Name, madeFor(volume))))
}
