package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"runtime/debug"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/orlop-storage/orlop/core/plugin/internal/providerv1"
	"github.com/orlop-storage/orlop/core/provider"
)

// keptWorkers are goroutines whose stacks need not grow again for each call. Further calls get new ones.
const keptWorkers = 16

// NewServer returns a gRPC server for p.
func NewServer(p provider.Provider, options ...grpc.ServerOption) *grpc.Server {
	s := grpc.NewServer(append(options, grpc.MaxRecvMsgSize(MaxMessageBytes), grpc.NumStreamWorkers(keptWorkers),
		grpc.StaticStreamWindowSize(WindowBytes), grpc.StaticConnWindowSize(ConnectionWindowBytes))...)
	pb.RegisterProviderServer(s, &server{provider: p})
	return s
}

type server struct {
	pb.UnimplementedProviderServer
	provider provider.Provider
}

func (s *server) Describe(ctx context.Context, in *pb.DescribeRequest) (*pb.Description, error) {
	return answer(ctx, s, provider.Provider.Describe, in, &pb.Description{})
}

func (s *server) Configure(ctx context.Context, in *pb.ConfigureRequest) (*pb.ConfigureResponse, error) {
	if _, ok := s.provider.(provider.Configurer); !ok {
		return &pb.ConfigureResponse{}, nil
	}
	return answer(ctx, s, provider.Configurer.Configure, in, &pb.ConfigureResponse{})
}

func (s *server) CheckBackend(ctx context.Context, in *pb.CheckBackendRequest) (*pb.CheckBackendResponse, error) {
	return answer(ctx, s, provider.BackendChecker.CheckBackend, in, &pb.CheckBackendResponse{})
}

func (s *server) PlanVolume(ctx context.Context, in *pb.PlanVolumeRequest) (*pb.PlanVolumeResponse, error) {
	return answer(ctx, s, planForHost, in, &pb.PlanVolumeResponse{})
}

func (s *server) EnsureVolumes(ctx context.Context, in *pb.EnsureVolumesRequest) (*pb.EnsureVolumesResponse, error) {
	return answer(ctx, s, ensureForHost, in, &pb.EnsureVolumesResponse{})
}

func (s *server) DeleteVolume(ctx context.Context, in *pb.DeleteVolumeRequest) (*pb.DeleteVolumeResponse, error) {
	return answer(ctx, s, provider.VolumeProvisioner.DeleteVolume, in, &pb.DeleteVolumeResponse{})
}

func (s *server) PlanHost(ctx context.Context, in *pb.PlanHostRequest) (*pb.PlanHostResponse, error) {
	return answer(ctx, s, provider.HostDefiner.PlanHost, in, &pb.PlanHostResponse{})
}

func (s *server) InspectArray(ctx context.Context, in *pb.InspectArrayRequest) (*pb.InspectArrayResponse, error) {
	return answer(ctx, s, provider.HostDefiner.InspectArray, in, &pb.InspectArrayResponse{})
}

func (s *server) InspectHost(ctx context.Context, in *pb.InspectHostRequest) (*pb.InspectHostResponse, error) {
	return answer(ctx, s, provider.HostDefiner.InspectHost, in, &pb.InspectHostResponse{})
}

func (s *server) DefineHost(ctx context.Context, in *pb.DefineHostRequest) (*pb.DefineHostResponse, error) {
	return answer(ctx, s, provider.HostDefiner.DefineHost, in, &pb.DefineHostResponse{})
}

func (s *server) UndefineHost(ctx context.Context, in *pb.UndefineHostRequest) (*pb.UndefineHostResponse, error) {
	return answer(ctx, s, provider.HostDefiner.UndefineHost, in, &pb.UndefineHostResponse{})
}

func (s *server) Render(ctx context.Context, in *pb.RenderRequest) (*pb.RenderResponse, error) {
	return answer(ctx, s, provider.DriverRenderer.Render, in, &pb.RenderResponse{})
}

func (s *server) ListFiles(ctx context.Context, in *pb.ListFilesRequest) (*pb.ListFilesResponse, error) {
	return answer(ctx, s, provider.ArchiveStore.ListFiles, in, &pb.ListFilesResponse{})
}

func (s *server) DeleteFile(ctx context.Context, in *pb.DeleteFileRequest) (*pb.DeleteFileResponse, error) {
	return answer(ctx, s, provider.ArchiveStore.DeleteFile, in, &pb.DeleteFileResponse{})
}

func (s *server) PutFile(stream pb.Provider_PutFileServer) error {
	in, err := stream.Recv()
	if err != nil {
		return err
	}
	withBody := func(
		p provider.ArchiveStore, ctx context.Context, req provider.PutFileRequest,
	) (provider.PutFileResponse, error) {
		req.Body = newBodyReader(in, stream.Recv)
		return p.PutFile(ctx, req)
	}
	out, err := answer(stream.Context(), s, withBody, in, &pb.PutFileResponse{})
	if err != nil {
		return err
	}
	return stream.SendAndClose(out)
}

func (s *server) CopyBack(stream pb.Provider_CopyBackServer) error {
	in, err := stream.Recv()
	if err != nil {
		return err
	}
	withBody := func(
		p provider.VolumeCopier, ctx context.Context, req provider.CopyBackRequest,
	) (provider.CopyBackResponse, error) {
		req.Body = newBodyReader(in, stream.Recv)
		return p.CopyBack(ctx, req)
	}
	out, err := answer(stream.Context(), s, withBody, in, &pb.CopyBackResponse{})
	if err != nil {
		return err
	}
	return stream.SendAndClose(out)
}

func (s *server) GetFile(in *pb.GetFileRequest, stream pb.Provider_GetFileServer) error {
	return guard(s, in, func(p provider.ArchiveStore) error {
		resp, err := p.GetFile(stream.Context(), decode[provider.GetFileRequest](in))
		if err != nil {
			return err
		}
		return sendDownload(resp, resp.Body, stream.Send, func(c *pb.Chunk) *pb.GetFileResponse {
			return &pb.GetFileResponse{Body: c}
		})
	})
}

func (s *server) CopyOut(in *pb.CopyOutRequest, stream pb.Provider_CopyOutServer) error {
	return guard(s, in, func(p provider.VolumeCopier) error {
		resp, err := p.CopyOut(stream.Context(), decode[provider.CopyOutRequest](in))
		if err != nil {
			return err
		}
		return sendDownload(resp, resp.Body, stream.Send, func(c *pb.Chunk) *pb.CopyOutResponse {
			return &pb.CopyOutResponse{Body: c}
		})
	})
}

// answer serves one call through a method of the interface I.
func answer[I, Req, Resp any, Out proto.Message](
	ctx context.Context, s *server, method func(I, context.Context, Req) (Resp, error), in proto.Message, out Out,
) (Out, error) {
	return out, guard(s, in, func(p I) error {
		resp, err := method(p, ctx, decode[Req](in))
		if err != nil {
			return err
		}
		defer redactResults(out, in)
		return encode(resp, out)
	})
}

// guard runs call if the provider implements I, and turns its error or panic
// into a status without the request's credentials.
func guard[I any](s *server, request proto.Message, call func(I) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("provider panicked", "panic", redact(fmt.Sprint(cause), request), "stack", string(debug.Stack()))
			failure := provider.Errorf(provider.CodeInternal, "the provider panicked, which is a bug in it: %v", cause)
			err = toStatus(failure, request)
		}
	}()
	p, ok := s.provider.(I)
	if !ok {
		name := reflect.TypeFor[I]().Name()
		return toStatus(provider.Errorf(provider.CodeUnsupported, "the provider does not serve %s", name), request)
	}
	if err := call(p); err != nil {
		return toStatus(err, request)
	}
	return nil
}

func sendDownload[M proto.Message](resp any, body io.ReadCloser, send func(M) error, wrap func(*pb.Chunk) M) error {
	if body != nil {
		defer func() { _ = body.Close() }()
	}
	header := wrap(nil)
	if err := encode(resp, header); err != nil {
		return err
	}
	if err := send(header); err != nil {
		return err
	}
	readErr, sendErr := sendBody(body, func(chunk *pb.Chunk) error { return send(wrap(chunk)) })
	return errors.Join(readErr, sendErr)
}
