package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/core/admin"
)

func newReleaseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "release (KIND/NAME | --all)",
		Short: "Take Orlop's marks and finalizers off, and leave everything running",
		Long: `Take Orlop's marks and finalizers off an object and all that was made from it.
Nothing is deleted or restarted, and deleting a released Share keeps its claims.

The object is left with the annotation orlop.dev/paused. Remove that to have Orlop
adopt everything again.`,
		Example: "  orlop release share/census\n  orlop release --all",
		Args:    cobra.MaximumNArgs(2),
	}
	flags := addAdminFlags(cmd, addPluginFlags(cmd), "the object's namespace, if its name alone is ambiguous")
	all := cmd.Flags().Bool("all", false, "release everything, in all namespaces")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ref, err := flags.ref(args)
		switch {
		case *all && (len(args) > 0 || flags.namespace != ""):
			return errors.New("--all takes no object and no namespace")
		case !*all && err != nil:
			return fmt.Errorf("%w, or pass --all", err)
		}
		client, err := flags.client(cmd)
		if err != nil {
			return err
		}
		var released []admin.Ref
		if *all {
			released, err = client.ReleaseAll(cmd.Context())
		} else {
			released, err = client.Release(cmd.Context(), ref)
		}
		for _, ref := range released {
			_, printErr := fmt.Fprintln(cmd.OutOrStdout(), "released", ref)
			err = errors.Join(err, printErr)
		}
		return err
	}
	return cmd
}
