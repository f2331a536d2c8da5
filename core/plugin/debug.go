package plugin

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/orlop-storage/orlop/core/plugin/internal/wire"
	"github.com/orlop-storage/orlop/core/provider"
)

const debugEnv = "ORLOP_PLUGIN_DEBUG"

// serveForDebugging listens at a path of the user's choice. Unlike go-plugin's
// own reattachment, that lets a host find the plugin again after each rebuild.
func serveForDebugging(p provider.Provider, socket string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug})))

	description, err := p.Describe(ctx, provider.DescribeRequest{})
	if err != nil {
		return fmt.Errorf("describe the provider: %w", err)
	}
	removeIfStale(ctx, socket)
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	// There is no TLS here, so the file's mode is what keeps other users out.
	if err := os.Chmod(socket, 0o600); err != nil {
		return err
	}

	server := wire.NewServer(p)
	context.AfterFunc(ctx, server.Stop)
	fmt.Fprintf(os.Stderr, "Waiting for a host. Run orlop with --plugin-attach %s=%s\n", description.Name, socket)
	return server.Serve(listener)
}

// removeIfStale removes the socket that a killed debugging session left.
func removeIfStale(ctx context.Context, socket string) {
	if info, err := os.Lstat(socket); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	if conn, err := new(net.Dialer).DialContext(ctx, "unix", socket); err == nil {
		_ = conn.Close()
		return
	}
	_ = os.Remove(socket)
}
