package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/core/admin"
)

func newApproveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approve (KIND/NAME | --list)",
		Short: "Approve a removal or rollout that is held",
		Long: `Approve the removal or rollout that an object holds, and nothing else: if the set
changes first, it is held anew. Without an object, list what is held, and exit with 1
if anything is; --list lists the same, and exits with 0.`,
		Example: "  orlop approve --list\n  orlop approve share/census\n" +
			"  orlop approve driver/rbd.csi.ceph.com -n ceph-csi",
		Args: cobra.MaximumNArgs(2),
	}
	flags := addAdminFlags(cmd, addPluginFlags(cmd), "the object's namespace, if its name alone is ambiguous")
	id := cmd.Flags().String("id", "", "approve only if the hold still has this `id`")
	list := cmd.Flags().Bool("list", false, "list what is held, and approve nothing")
	cmd.MarkFlagsMutuallyExclusive("list", "id")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *list && len(args) > 0 {
			return errors.New("--list takes no object")
		}
		ref, err := flags.ref(args)
		if err != nil && len(args) > 0 {
			return err
		}
		client, err := flags.client(cmd)
		if err != nil {
			return err
		}
		if len(args) == 0 {
			held, err := listHolds(cmd, client)
			if held && !*list && err == nil {
				// A script must never take this for an approval.
				return errors.New("nothing was approved; name one of these objects, or pass --list")
			}
			return err
		}
		hold, err := client.Approve(cmd.Context(), ref, *id)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Approved for %s: %s\n", ref, hold.Summary)
		return err
	}
	return cmd
}

func listHolds(cmd *cobra.Command, client *admin.Client) (held bool, err error) {
	states, err := client.Status(cmd.Context())
	if err != nil {
		return false, err
	}
	table := [][]string{{"OBJECT", "NAMESPACE", "ID", "HELD"}}
	for _, s := range states {
		if s.Hold != nil {
			table = append(table, []string{
				strings.ToLower(s.Kind) + "/" + s.Name, s.Namespace, s.Hold.ID, s.Hold.Summary,
			})
		}
	}
	if len(table) == 1 {
		cmd.PrintErrln("Nothing is held.")
		return false, nil
	}
	return true, printTable(cmd.OutOrStdout(), table)
}
