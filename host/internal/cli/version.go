package cli

import (
	"runtime"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/core/plugin"
	"github.com/orlop-storage/orlop/core/provider"
)

type versionInfo struct {
	Version        string `json:"version"`
	PluginProtocol int    `json:"pluginProtocol"`
	Go             string `json:"go"`
	Platform       string `json:"platform"`
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version of orlop and of its plugin protocol",
		Args:  cobra.NoArgs,
	}
	output := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		info := versionInfo{
			provider.BuildVersion(), plugin.ProtocolVersion, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH,
		}
		return output.print(cmd, info, [][]string{
			{"VERSION", "PLUGIN PROTOCOL", "GO", "PLATFORM"},
			{info.Version, strconv.Itoa(info.PluginProtocol), info.Go, info.Platform},
		})
	}
	return cmd
}
