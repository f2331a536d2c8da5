package hook

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/httpstream" //nolint:staticcheck // The upgrader of client-go has these types.
	protocols "k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/transport/spdy"
)

var errCut = errors.New("the connection was cut before the command ended")

// execute prefers SPDY, which the API server passes on to the kubelet as it is.
// It translates a WebSocket, and then reports a cut on the kubelet's side as a success.
func execute(ctx context.Context, config *rest.Config, pod Pod, command Command) error {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return err
	}
	target := server.JoinPath("/api/v1/namespaces", pod.Namespace, "pods", pod.Name, "exec")
	target.RawQuery = url.Values{
		"container": {command.Container}, "command": command.Argv, "stdout": {"true"}, "stderr": {"true"},
	}.Encode()
	transport, upgrader, err := spdy.RoundTripperFor(config)
	if err != nil {
		return err
	}
	// From version 4 on, every command ends with a status.
	strict := &strictUpgrader{Upgrader: upgrader}
	direct, err := remotecommand.NewSPDYExecutorForProtocols(transport, strict, http.MethodPost, target,
		protocols.StreamProtocolV4Name)
	if err != nil {
		return err
	}
	websocket, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, target.String())
	if err != nil {
		return err
	}
	// Some proxies pass no SPDY. A command whose upgrade was refused has not started.
	executor, err := remotecommand.NewFallbackExecutor(direct, websocket, func(error) bool { return strict.refused })
	if err != nil {
		return err
	}
	return executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: io.Discard, Stderr: io.Discard})
}

// strictUpgrader makes connections that fail if they end without the command's
// status. client-go takes that silence for a success.
type strictUpgrader struct {
	spdy.Upgrader
	refused bool
}

func (u *strictUpgrader) NewConnection(response *http.Response) (httpstream.Connection, error) {
	connection, err := u.Upgrader.NewConnection(response)
	if u.refused = err != nil; u.refused {
		return nil, err
	}
	return strictConnection{connection}, nil
}

type strictConnection struct{ httpstream.Connection }

func (c strictConnection) CreateStream(headers http.Header) (httpstream.Stream, error) {
	stream, err := c.Connection.CreateStream(headers)
	if err != nil || headers.Get(corev1.StreamType) != corev1.StreamTypeError {
		return stream, err
	}
	return &statusStream{Stream: stream}, nil
}

type statusStream struct {
	httpstream.Stream
	gotStatus bool
}

func (s *statusStream) Read(p []byte) (int, error) {
	n, err := s.Stream.Read(p)
	if s.gotStatus = s.gotStatus || n > 0; err != nil && !s.gotStatus {
		err = errCut
	}
	return n, err
}
