package wire

import (
	"context"
	"fmt"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/orlop-storage/orlop/core/plugin/internal/providerv1"
	"github.com/orlop-storage/orlop/core/provider"
)

// Client implements every interface of package provider by calling a plugin.
type Client struct {
	rpc pb.ProviderClient
}

// NewClient returns a client for the plugin behind conn.
func NewClient(conn grpc.ClientConnInterface) *Client {
	return &Client{rpc: pb.NewProviderClient(conn)}
}

// Describe implements [provider.Provider].
func (c *Client) Describe(ctx context.Context, req provider.DescribeRequest) (provider.Description, error) {
	return call[provider.Description](ctx, c.rpc.Describe, req, &pb.DescribeRequest{})
}

// Configure implements [provider.Configurer]. A plugin need not serve it.
func (c *Client) Configure(ctx context.Context, req provider.ConfigureRequest) (provider.ConfigureResponse, error) {
	resp, err := call[provider.ConfigureResponse](ctx, c.rpc.Configure, req, &pb.ConfigureRequest{})
	if provider.CodeOf(err) == provider.CodeUnsupported && len(req.Settings) == 0 {
		return resp, nil
	}
	return resp, err
}

// CheckBackend implements [provider.BackendChecker].
func (c *Client) CheckBackend(
	ctx context.Context, req provider.CheckBackendRequest,
) (provider.CheckBackendResponse, error) {
	return call[provider.CheckBackendResponse](ctx, c.rpc.CheckBackend, req, &pb.CheckBackendRequest{})
}

// PlanVolume implements [provider.VolumeProvisioner].
func (c *Client) PlanVolume(ctx context.Context, req provider.PlanVolumeRequest) (provider.PlanVolumeResponse, error) {
	return call[provider.PlanVolumeResponse](ctx, c.rpc.PlanVolume, req, &pb.PlanVolumeRequest{})
}

// EnsureVolumes implements [provider.VolumeProvisioner].
func (c *Client) EnsureVolumes(
	ctx context.Context, req provider.EnsureVolumesRequest,
) (provider.EnsureVolumesResponse, error) {
	return call[provider.EnsureVolumesResponse](ctx, c.rpc.EnsureVolumes, req, &pb.EnsureVolumesRequest{})
}

// DeleteVolume implements [provider.VolumeProvisioner].
func (c *Client) DeleteVolume(
	ctx context.Context, req provider.DeleteVolumeRequest,
) (provider.DeleteVolumeResponse, error) {
	return call[provider.DeleteVolumeResponse](ctx, c.rpc.DeleteVolume, req, &pb.DeleteVolumeRequest{})
}

// PlanHost implements [provider.HostDefiner].
func (c *Client) PlanHost(ctx context.Context, req provider.PlanHostRequest) (provider.PlanHostResponse, error) {
	return call[provider.PlanHostResponse](ctx, c.rpc.PlanHost, req, &pb.PlanHostRequest{})
}

// InspectArray implements [provider.HostDefiner].
func (c *Client) InspectArray(
	ctx context.Context, req provider.InspectArrayRequest,
) (provider.InspectArrayResponse, error) {
	return call[provider.InspectArrayResponse](ctx, c.rpc.InspectArray, req, &pb.InspectArrayRequest{})
}

// InspectHost implements [provider.HostDefiner].
func (c *Client) InspectHost(
	ctx context.Context, req provider.InspectHostRequest,
) (provider.InspectHostResponse, error) {
	return call[provider.InspectHostResponse](ctx, c.rpc.InspectHost, req, &pb.InspectHostRequest{})
}

// DefineHost implements [provider.HostDefiner].
func (c *Client) DefineHost(ctx context.Context, req provider.DefineHostRequest) (provider.DefineHostResponse, error) {
	return call[provider.DefineHostResponse](ctx, c.rpc.DefineHost, req, &pb.DefineHostRequest{})
}

// UndefineHost implements [provider.HostDefiner].
func (c *Client) UndefineHost(
	ctx context.Context, req provider.UndefineHostRequest,
) (provider.UndefineHostResponse, error) {
	return call[provider.UndefineHostResponse](ctx, c.rpc.UndefineHost, req, &pb.UndefineHostRequest{})
}

// Render implements [provider.DriverRenderer].
func (c *Client) Render(ctx context.Context, req provider.RenderRequest) (provider.RenderResponse, error) {
	return call[provider.RenderResponse](ctx, c.rpc.Render, req, &pb.RenderRequest{})
}

// ListFiles implements [provider.ArchiveStore].
func (c *Client) ListFiles(ctx context.Context, req provider.ListFilesRequest) (provider.ListFilesResponse, error) {
	return call[provider.ListFilesResponse](ctx, c.rpc.ListFiles, req, &pb.ListFilesRequest{})
}

// DeleteFile implements [provider.ArchiveStore].
func (c *Client) DeleteFile(ctx context.Context, req provider.DeleteFileRequest) (provider.DeleteFileResponse, error) {
	return call[provider.DeleteFileResponse](ctx, c.rpc.DeleteFile, req, &pb.DeleteFileRequest{})
}

// PutFile implements [provider.ArchiveStore].
func (c *Client) PutFile(ctx context.Context, req provider.PutFileRequest) (provider.PutFileResponse, error) {
	wrap := func(chunk *pb.Chunk) *pb.PutFileRequest { return &pb.PutFileRequest{Body: chunk} }
	return upload[provider.PutFileResponse](ctx, c.rpc.PutFile, req, req.Body, wrap)
}

// CopyBack implements [provider.VolumeCopier].
func (c *Client) CopyBack(ctx context.Context, req provider.CopyBackRequest) (provider.CopyBackResponse, error) {
	wrap := func(chunk *pb.Chunk) *pb.CopyBackRequest { return &pb.CopyBackRequest{Body: chunk} }
	return upload[provider.CopyBackResponse](ctx, c.rpc.CopyBack, req, req.Body, wrap)
}

// GetFile implements [provider.ArchiveStore].
func (c *Client) GetFile(ctx context.Context, req provider.GetFileRequest) (provider.GetFileResponse, error) {
	resp, body, err := open[provider.GetFileResponse](ctx, c.rpc.GetFile, req, &pb.GetFileRequest{})
	resp.Body = body
	return resp, err
}

// CopyOut implements [provider.VolumeCopier].
func (c *Client) CopyOut(ctx context.Context, req provider.CopyOutRequest) (provider.CopyOutResponse, error) {
	resp, body, err := open[provider.CopyOutResponse](ctx, c.rpc.CopyOut, req, &pb.CopyOutRequest{})
	resp.Body = body
	return resp, err
}

// message is a pointer to a generated message.
type message[T any] interface {
	*T
	proto.Message
}

type chunkedMessage[T any] interface {
	message[T]
	chunked
}

func call[Resp any, In, Out proto.Message](
	ctx context.Context, rpc func(context.Context, In, ...grpc.CallOption) (Out, error), req any, in In,
) (resp Resp, err error) {
	if err := encode(req, in); err != nil {
		return resp, err
	}
	out, err := rpc(ctx, in)
	if err != nil {
		return resp, FromStatus(err)
	}
	return decode[Resp](out), nil
}

func upload[Resp, In, Out any, InPtr message[In], OutPtr message[Out]](
	ctx context.Context, rpc func(context.Context, ...grpc.CallOption) (grpc.ClientStreamingClient[In, Out], error),
	req any, body io.Reader, wrap func(*pb.Chunk) InPtr,
) (resp Resp, err error) {
	header := wrap(nil)
	if err := encode(req, header); err != nil {
		return resp, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := rpc(ctx)
	if err != nil {
		return resp, FromStatus(err)
	}
	// A send fails once the call has ended, and CloseAndRecv then says why.
	var readErr error
	if stream.Send(header) == nil {
		readErr, _ = sendBody(body, func(chunk *pb.Chunk) error { return stream.Send(wrap(chunk)) })
	}
	// Waiting even after a failed read lets the provider clean up first.
	out, err := stream.CloseAndRecv()
	if readErr != nil {
		return resp, fmt.Errorf("read the data to send: %w", readErr)
	}
	if err != nil {
		return resp, receiveError(err)
	}
	return decode[Resp](OutPtr(out)), nil
}

func open[Resp, Out any, In proto.Message, OutPtr chunkedMessage[Out]](
	ctx context.Context, rpc func(context.Context, In, ...grpc.CallOption) (grpc.ServerStreamingClient[Out], error),
	req any, in In,
) (resp Resp, body io.ReadCloser, err error) {
	if err := encode(req, in); err != nil {
		return resp, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	stream, err := rpc(ctx, in)
	if err != nil {
		cancel()
		return resp, nil, FromStatus(err)
	}
	receive := func() (OutPtr, error) { return stream.Recv() }
	header, err := receive()
	if err != nil {
		cancel()
		return resp, nil, receiveError(err)
	}
	return decode[Resp](header), download{Reader: newBodyReader(header, receive), cancel: cancel}, nil
}
