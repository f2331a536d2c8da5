// Package wire carries the calls of package provider over gRPC.
package wire

import (
	"context"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
)

const (
	// Version changes only when old plugins can no longer be served.
	Version = 1

	// CookieEnv holds Cookie in a process that a host started.
	CookieEnv = "ORLOP_PLUGIN"
	// Cookie is no secret. It tells a plugin that a host started it, and not a person.
	Cookie = "provider"
	// LogLevelEnv holds the lowest slog level that the host will log.
	LogLevelEnv = "ORLOP_PLUGIN_LOG_LEVEL"

	// MaxMessageBytes bounds a message in either direction.
	MaxMessageBytes = 64 << 20
	// WindowBytes is the flow control window of a call. gRPC would otherwise measure the link
	// with a ping for nearly every small call.
	WindowBytes = 2 << 20
	// ConnectionWindowBytes is that of all calls together.
	ConnectionWindowBytes = 8 * WindowBytes
)

// Handshake returns what both ends give go-plugin to recognise each other.
func Handshake() goplugin.HandshakeConfig {
	return goplugin.HandshakeConfig{MagicCookieKey: CookieEnv, MagicCookieValue: Cookie}
}

// PluginSets returns the protocol versions to negotiate among.
func PluginSets() map[int]goplugin.PluginSet {
	return map[int]goplugin.PluginSet{Version: {"provider": grpcOnly{}}}
}

// grpcOnly makes go-plugin choose gRPC. It has nothing to register or dispense,
// as NewServer and NewClient work on the connection itself.
type grpcOnly struct {
	goplugin.NetRPCUnsupportedPlugin
}

func (grpcOnly) GRPCServer(*goplugin.GRPCBroker, *grpc.Server) error { return nil }

func (grpcOnly) GRPCClient(_ context.Context, _ *goplugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return conn, nil
}
