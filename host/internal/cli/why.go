package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/orlop-storage/orlop/core/admin"
)

func newWhyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why NAMESPACE[/CLAIM]",
		Short: "Explain why a namespace has a claim, or has none",
		Long: `For each Share, show the namespace's access, the rule that gives or denies it, what
blocks it and the remedy, and what is left for the host to do. The Shares that give it
nothing come last. With CLAIM, only the Shares with a claim of that name are shown.
Holds are predicted as by plan, so give it the removal flags that the host has.`,
		Example: `  orlop why lab
  orlop why lab/census`,
		Args: cobra.ExactArgs(1),
	}
	flags := addClusterScopedAdminFlags(cmd, addPluginFlags(cmd))
	flags.removals.addRemovalFlags(cmd)
	output := outputFlag{addChoiceFlag(cmd, "output", "o", "output format", "text", "json", "yaml")}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		namespace, claim, hasClaim := strings.Cut(args[0], "/")
		if hasClaim && (claim == "" || strings.Contains(claim, "/")) {
			return errors.New("name a namespace, or a claim as NAMESPACE/CLAIM")
		}
		client, stop, err := flags.clientWithProviders(cmd)
		if err != nil {
			return err
		}
		defer stop()
		all, err := client.Why(cmd.Context(), namespace, claim)
		switch {
		case err != nil:
			return err
		case output.format.value != "text":
			return output.print(cmd, all, nil)
		case len(all) == 0 && hasClaim:
			cmd.PrintErrf("No Share has a claim named %q. `orlop why %s` lists the Shares.\n", claim, namespace)
		case len(all) == 0:
			cmd.PrintErrln("The cluster has no Share.")
		}
		_, err = io.WriteString(cmd.OutOrStdout(), formatExplanations(all))
		return err
	}
	return cmd
}

func formatExplanations(all []admin.Explanation) string {
	blocks := make([]string, len(all))
	for i, e := range all {
		blocks[i] = fmt.Sprintf("Share %s, claim %s/%s\n", e.Share, e.Namespace, e.Claim)
		add := func(label, text string) {
			if text != "" {
				blocks[i] += fmt.Sprintf("  %-9s%s\n", label+":", strings.Join(strings.Fields(text), " "))
			}
		}
		add("Access", e.Access)
		if e.Granted != e.Access {
			add("Granted", e.Granted)
		}
		if e.Volume != "" {
			add("Volume", e.Volume+" on Backend "+e.Backend)
		}
		add("Rule", e.Rule)
		if e.Reason != "" {
			add("Blocked", e.Reason+": "+e.Message)
		} else {
			add("Remedy", e.Message)
		}
		for _, step := range e.Steps {
			add("To do", step.String())
		}
	}
	return printers.EscapeTerminal(strings.Join(blocks, "\n"))
}
