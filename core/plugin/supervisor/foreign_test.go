package supervisor_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	pb "github.com/orlop-storage/orlop/core/plugin/internal/providerv1"
	"github.com/orlop-storage/orlop/core/plugin/supervisor"
	"github.com/orlop-storage/orlop/core/provider"
)

// foreign is a plugin as docs/protocol.md describes it for other languages: it
// has the generated code, and nothing of go-plugin or of package plugin.
type foreign struct {
	pb.UnimplementedProviderServer
	healthChecks atomic.Int32
}

func (f *foreign) Describe(context.Context, *pb.DescribeRequest) (*pb.Description, error) {
	return &pb.Description{Name: "foreign", Version: fmt.Sprint(f.healthChecks.Load())}, nil
}

func (*foreign) CheckBackend(context.Context, *pb.CheckBackendRequest) (*pb.CheckBackendResponse, error) {
	failure, err := status.New(codes.Unknown, "").WithDetails(&pb.Error{Code: "Denied", Message: "wrong key"})
	if err != nil {
		return nil, err
	}
	return nil, failure.Err()
}

func (*foreign) PlanVolume(context.Context, *pb.PlanVolumeRequest) (*pb.PlanVolumeResponse, error) {
	return nil, status.Error(codes.Unavailable, "the backend is down")
}

// GetFile ends its stream without a last chunk.
func (*foreign) GetFile(_ *pb.GetFileRequest, stream pb.Provider_GetFileServer) error {
	return stream.Send(&pb.GetFileResponse{Body: &pb.Chunk{Data: []byte("half")}})
}

func (f *foreign) unknown(_ any, stream grpc.ServerStream) error {
	if method, _ := grpc.MethodFromServerStream(stream); method == "/grpc.health.v1.Health/Check" {
		f.healthChecks.Add(1)
	}
	return status.Error(codes.Unimplemented, "")
}

func serveForeign() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return err
	}
	socket := filepath.Join(os.Getenv("PLUGIN_UNIX_SOCKET_DIR"), "plugin")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	f := &foreign{}
	identity := credentials.NewServerTLSFromCert(&tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: key})
	server := grpc.NewServer(grpc.Creds(identity), grpc.UnknownServiceHandler(f.unknown))
	pb.RegisterProviderServer(server, f)
	fmt.Printf("1|1|unix|%s|grpc|%s\n", socket, base64.RawStdEncoding.EncodeToString(certificate))
	return server.Serve(listener)
}

func TestAPluginNeedsOnlyTheDocumentedProtocol(t *testing.T) {
	_, p := startOne(t, supervisor.Options{Dir: pluginDir(t, "foreign"), HealthTimeout: 3 * time.Second})

	_, err := p.Configure(t.Context(), provider.ConfigureRequest{Namespace: "orlop-system"})
	assert.NoError(t, err)
	_, err = ask(t.Context(), p, "")
	assert.Equal(t, provider.Errorf(provider.CodeDenied, "wrong key"), err)
	_, err = p.PlanVolume(t.Context(), provider.PlanVolumeRequest{})
	assert.Equal(t, provider.Errorf(provider.CodeUnavailable, "the backend is down"), err)
	_, err = p.Render(t.Context(), provider.RenderRequest{})
	assert.Equal(t, provider.CodeUnsupported, provider.CodeOf(err))

	file, err := p.GetFile(t.Context(), provider.GetFileRequest{})
	require.NoError(t, err)
	defer file.Body.Close()
	_, err = io.ReadAll(file.Body)
	assert.ErrorContains(t, err, "the stream ended before its data did")

	require.Eventually(t, func() bool {
		description, _ := p.Describe(t.Context(), provider.DescribeRequest{})
		checks, _ := strconv.Atoi(description.Version)
		return checks > 3
	}, patience, tick, "one process must outlast several health checks")
}
