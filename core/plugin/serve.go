package plugin

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"github.com/orlop-storage/orlop/core/heap"
	"github.com/orlop-storage/orlop/core/plugin/internal/wire"
	"github.com/orlop-storage/orlop/core/provider"
)

// ProtocolVersion is the version of the protocol that [Serve] speaks. A host
// and a plugin work together if theirs are equal, whatever their releases.
const ProtocolVersion = wire.Version

// Serve serves p to the host that started this process, and returns when the
// host stops it. Print nothing to standard output before calling it.
//
// It replaces slog's default logger with one whose records reach the host's
// log. A panic in a method fails that call alone, and the call's credentials
// are taken out of error texts.
//
// If ORLOP_PLUGIN_DEBUG names a Unix socket, Serve listens there instead, so
// that the process can be run under a debugger and a host can attach to it.
func Serve(p provider.Provider) {
	if socket := os.Getenv(debugEnv); socket != "" {
		if err := serveForDebugging(p, socket); err != nil {
			exit("%s: %v", debugEnv, err)
		}
		return
	}
	if os.Getenv(wire.CookieEnv) != wire.Cookie {
		exit("%s is a plugin, which orlop starts. Put it beside orlop, or in the folder that --plugin-dir names.\n"+
			"To run it by itself, set %s to the path of a socket to listen on.", filepath.Base(os.Args[0]), debugEnv)
	}

	// go-plugin replaces os.Stderr, so the loggers have to be made first.
	slog.SetDefault(slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: hostLogLevel()})))
	libraryLog := hclog.New(&hclog.LoggerOptions{Output: os.Stderr, Level: hclog.Error, DisableTime: true})

	go exitWithHost()
	go heap.Tune(context.Background())
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig:  wire.Handshake(),
		VersionedPlugins: wire.PluginSets(),
		Logger:           libraryLog,
		GRPCServer:       func(options []grpc.ServerOption) *grpc.Server { return wire.NewServer(p, options...) },
	})
}

func hostLogLevel() slog.Level {
	var level slog.Level
	if err := level.UnmarshalText([]byte(os.Getenv(wire.LogLevelEnv))); err != nil {
		return slog.LevelInfo
	}
	return level
}

// exitWithHost relies on standard input being a pipe that only the host holds
// open. That works on every system, and through a wrapper script.
func exitWithHost() {
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(1)
}

func exit(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	os.Exit(1)
}
