package cli

import (
	"log/slog"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// logFlags set up the log of a command that is a server.
type logFlags struct {
	level  slog.Level
	format *choice
}

func addLogFlags(cmd *cobra.Command) *logFlags {
	f := &logFlags{format: addChoiceFlag(cmd, "log-format", "", "form of the log", "text", "json")}
	cmd.Flags().TextVar(&f.level, "log-level", slog.LevelInfo, "lowest `level` to log: debug, info, warn or error")
	return f
}

// logger returns the log, and sends the Kubernetes libraries' output to it.
func (f *logFlags) logger(cmd *cobra.Command) *slog.Logger {
	options := &slog.HandlerOptions{Level: f.level}
	var handler slog.Handler = slog.NewTextHandler(cmd.ErrOrStderr(), options)
	if f.format.value == "json" {
		handler = slog.NewJSONHandler(cmd.ErrOrStderr(), options)
	}
	ctrllog.SetLogger(logr.FromSlogHandler(handler))
	klog.SetLogger(logr.FromSlogHandler(handler))
	return slog.New(handler)
}
