// Package kubelet stands in for a node. It takes the pods that have no node,
// reports them as running, and answers exec requests that come through the API
// server's real route. No command really runs.
package kubelet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cri-streaming/pkg/streaming/remotecommand"
	utilexec "k8s.io/utils/exec"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// NodeName is the name of the node.
const NodeName = "stand-in"

// Exec is a request to run a command in a container.
type Exec struct {
	Namespace, Pod, Container string
	Command                   []string
}

// Handler gives a command's result. It may block, as a slow command does; ctx
// ends when the node stops.
type Handler func(ctx context.Context, exec Exec) e2e.Result

// Node is the stand-in. Commands succeed in silence unless a handler says otherwise.
type Node struct {
	ctx context.Context

	mu       sync.Mutex
	execs    map[string][]Exec
	handlers map[string]Handler
}

// Start adds the node to a cluster, until t ends.
func Start(t testbed.T, env *e2e.Env) *Node {
	t.Helper()
	ctx, stop := context.WithCancel(context.Background())
	n := &Node{ctx: ctx, execs: map[string][]Exec{}, handlers: map[string]Handler{}}
	mux := http.NewServeMux()
	mux.HandleFunc("/exec/{namespace}/{pod}/{container}", n.serveExec)
	server := httptest.NewUnstartedServer(mux)
	server.Config.ConnContext = func(ctx context.Context, connection net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, connection)
	}
	server.StartTLS() // The API server is given no CA for kubelets.

	node := &corev1.Node{ObjectMeta: e2e.Named(NodeName)}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: testbed.Loopback}}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(server.Listener.Addr().(*net.TCPAddr).Port)
	var running sync.WaitGroup
	t.Cleanup(func() {
		stop()
		running.Wait()
		server.Close()
		_ = env.Client.Delete(context.Background(), node) // The cluster may have gone first.
	})
	require.NoError(t, env.Client.Create(ctx, node))
	running.Go(func() { runPods(ctx, env.Client) })
	return n
}

// Handle chooses the results of the commands in one namespace.
func (n *Node) Handle(namespace string, handler Handler) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.handlers[namespace] = handler
}

// Execs returns the commands that were started in a namespace, in order.
func (n *Node) Execs(namespace string) []Exec {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.execs[namespace])
}

func (n *Node) serveExec(w http.ResponseWriter, r *http.Request) {
	streams, err := remotecommand.NewOptions(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	exec := Exec{
		Namespace: r.PathValue("namespace"), Pod: r.PathValue("pod"), Container: r.PathValue("container"),
		Command: r.URL.Query()["command"],
	}
	ctx := context.WithValue(n.ctx, connectionKey{}, r.Context().Value(connectionKey{}))
	remotecommand.ServeExec(w, r, execution{ctx, n, exec}, exec.Pod, "", exec.Container, exec.Command, streams,
		time.Hour, testbed.Patience, remotecommand.SupportedStreamingProtocols)
}

type connectionKey struct{}

// Cut lets a handler break the connection before the command's result is sent.
func Cut(ctx context.Context) { _ = ctx.Value(connectionKey{}).(net.Conn).Close() }

func (n *Node) run(ctx context.Context, exec Exec) e2e.Result {
	n.mu.Lock()
	n.execs[exec.Namespace] = append(n.execs[exec.Namespace], exec)
	handler := n.handlers[exec.Namespace]
	n.mu.Unlock()
	if handler == nil {
		return e2e.Result{}
	}
	return handler(ctx, exec)
}

// execution is the [remotecommand.Executor] of one request.
type execution struct {
	ctx  context.Context
	node *Node
	exec Exec
}

func (e execution) ExecInContainer(
	_ context.Context, _, _, _ string, _ []string, _ io.Reader, stdout, stderr io.WriteCloser, _ bool,
	_ <-chan remotecommand.TerminalSize, _ time.Duration,
) error {
	result := e.node.run(e.ctx, e.exec)
	if err := errors.Join(send(stdout, result.Stdout), send(stderr, result.Stderr)); err != nil || result.Code == 0 {
		return err
	}
	return utilexec.CodeExitError{Err: fmt.Errorf("exit code %d", result.Code), Code: result.Code}
}

func send(stream io.Writer, text string) error {
	if stream == nil || text == "" {
		return nil
	}
	_, err := io.WriteString(stream, text)
	return err
}
