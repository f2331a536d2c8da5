package cli

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/core/plugin/supervisor"
)

// pluginFlags choose the plugins of a command.
type pluginFlags struct {
	options supervisor.Options
}

func addPluginFlags(cmd *cobra.Command) *pluginFlags {
	f := &pluginFlags{}
	flags := cmd.Flags()
	flags.StringVar(&f.options.Dir, "plugin-dir", "",
		"`folder` of the orlop-provider-* programs (default: the one that orlop is in)")
	flags.Var((*nameList)(&f.options.Names), "providers", "providers to load (default: all)")
	flags.StringVar(&f.options.PinFile, "plugin-pins", "",
		"`file` of SHA-256 sums, as sha256sum prints them; only plugins that match it start")
	flags.StringToStringVar(&f.options.Attach, "plugin-attach", nil,
		"`name=socket` of a plugin that runs under a debugger, to use in place of its file")
	flags.Lookup("plugin-attach").DefValue = ""
	flags.DurationVar(&f.options.CallTimeout, "plugin-timeout", 0,
		"longest wait for any answer of a plugin, or for a stream to move (default 2m)")
	_ = cmd.MarkFlagDirname("plugin-dir")
	return f
}

// start starts the plugins for a command that runs to its end, and shows only
// their warnings and errors. The caller stops them.
func (f *pluginFlags) start(cmd *cobra.Command) (*supervisor.Supervisor, error) {
	options := f.options
	options.Logger = quietLogger(cmd)
	return supervisor.Start(cmd.Context(), options)
}

// quietLogger is the log of every command that is not a server.
func quietLogger(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{
		Level: slog.LevelWarn,
		ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
			if attr.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return attr
		},
	}))
}

// searchedIn says, for a message, where plugins were looked for.
func (f *pluginFlags) searchedIn() string {
	if f.options.Dir == "" {
		return "beside orlop; --plugin-dir names another folder"
	}
	return "in " + f.options.Dir
}
