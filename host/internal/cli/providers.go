package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/core/plugin/supervisor"
	"github.com/orlop-storage/orlop/core/provider"
)

// providerInfo is one item of `orlop providers -o json`.
type providerInfo struct {
	Name     string        `json:"name"`
	Path     string        `json:"path"`
	Ready    bool          `json:"ready"`
	Error    string        `json:"error,omitempty"`
	Version  string        `json:"version,omitempty"`
	Summary  string        `json:"summary,omitempty"`
	Serves   []string      `json:"serves,omitempty"`
	Sources  []string      `json:"sources,omitempty"`
	Settings []settingInfo `json:"settings,omitempty"`
}

type settingInfo struct {
	Name    string `json:"name"`
	Summary string `json:"summary,omitempty"`
}

func newProvidersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "providers",
		Short: "List the plugins, what they serve, and why any cannot start",
		Long: `Start each plugin on this machine, and list what it serves or why it cannot start.
With -o json or yaml, each provider's source kinds and settings are listed too.`,
		Args: cobra.NoArgs,
	}
	plugins, output := addPluginFlags(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		running, err := supervisor.Start(cmd.Context(), plugins.options)
		if err != nil {
			return err
		}
		defer running.Stop()

		infos := []providerInfo{}
		table := [][]string{{"NAME", "STATUS", "VERSION", "SERVES", "DETAIL"}}
		for _, p := range running.Plugins() {
			info := describePlugin(cmd.Context(), p)
			infos, table = append(infos, info), append(table, info.row())
		}
		if len(infos) == 0 && output.isTable() {
			cmd.PrintErrf("No %s* files were found %s.\n", supervisor.FilePrefix, plugins.searchedIn())
			return nil
		}
		return output.print(cmd, infos, table)
	}
	return cmd
}

func describePlugin(ctx context.Context, p *supervisor.Plugin) providerInfo {
	info := providerInfo{Name: p.Name(), Path: p.Status().Path}
	description, err := p.Describe(ctx, provider.DescribeRequest{})
	if err != nil {
		info.Error = err.Error()
		return info
	}
	info.Ready, info.Version, info.Summary = true, description.Version, description.Summary
	for _, capability := range description.Serves {
		info.Serves = append(info.Serves, string(capability))
	}
	for _, source := range description.Sources {
		info.Sources = append(info.Sources, strings.TrimSuffix(source.Kind.Kind+"."+source.Kind.Group(), "."))
	}
	for _, setting := range description.Settings {
		info.Settings = append(info.Settings, settingInfo{Name: setting.Name, Summary: setting.Summary})
	}
	return info
}

func (i providerInfo) row() []string {
	status := "Down"
	if i.Ready {
		status = "Ready"
	}
	return []string{i.Name, status, i.Version, strings.Join(i.Serves, ","), cmp.Or(i.Error, i.Summary)}
}
