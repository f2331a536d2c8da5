package providertest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/providertest/internal/sample"
)

// fault is a [method] that replaces the sample provider's of the same type.
type fault any

type method[Req, Resp any] = func(*sample.Provider, context.Context, Req) (Resp, error)

// before changes each request before the sound method sees it.
func before[Req, Resp any](sound method[Req, Resp], change func(*Req)) fault {
	return func(p *sample.Provider, ctx context.Context, req Req) (Resp, error) {
		change(&req)
		return sound(p, ctx, req)
	}
}

// after changes each answer of the sound method.
func after[Req, Resp any](sound method[Req, Resp], change func(Req, *Resp)) fault {
	return func(p *sample.Provider, ctx context.Context, req Req) (Resp, error) {
		resp, err := sound(p, ctx, req)
		if err == nil {
			change(req, &resp)
		}
		return resp, err
	}
}

// droppingCode gives the sound method's errors of one code no code at all.
func droppingCode[Req, Resp any](sound method[Req, Resp], code provider.Code) fault {
	return func(p *sample.Provider, ctx context.Context, req Req) (Resp, error) {
		resp, err := sound(p, ctx, req)
		if provider.CodeOf(err) == code {
			err = errors.New(err.Error())
		}
		return resp, err
	}
}

// ignoringContext hides the end of the context from the sound method.
func ignoringContext[Req, Resp any](sound method[Req, Resp]) fault {
	return func(p *sample.Provider, ctx context.Context, req Req) (Resp, error) {
		return sound(p, context.WithoutCancel(ctx), req)
	}
}

// refusingOverlap fails the calls that overlap another.
func refusingOverlap[Req, Resp any](sound method[Req, Resp]) fault {
	var busy sync.Mutex
	return func(p *sample.Provider, ctx context.Context, req Req) (resp Resp, _ error) {
		if !busy.TryLock() {
			return resp, errors.New("busy")
		}
		defer busy.Unlock()
		time.Sleep(50 * time.Millisecond)
		return sound(p, ctx, req)
	}
}

// broken is the sample provider with one fault.
type broken struct {
	sound *sample.Provider
	fault fault
}

func dispatch[Req, Resp any](ctx context.Context, b broken, sound method[Req, Resp], req Req) (Resp, error) {
	if faulty, ok := b.fault.(method[Req, Resp]); ok {
		return faulty(b.sound, ctx, req)
	}
	return sound(b.sound, ctx, req)
}

func (b broken) Describe(ctx context.Context, req provider.DescribeRequest) (provider.Description, error) {
	return dispatch(ctx, b, (*sample.Provider).Describe, req)
}

func (b broken) Configure(ctx context.Context, req provider.ConfigureRequest) (provider.ConfigureResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).Configure, req)
}

func (b broken) CheckBackend(
	ctx context.Context, req provider.CheckBackendRequest,
) (provider.CheckBackendResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).CheckBackend, req)
}

func (b broken) PlanVolume(ctx context.Context, req provider.PlanVolumeRequest) (provider.PlanVolumeResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).PlanVolume, req)
}

func (b broken) EnsureVolumes(
	ctx context.Context, req provider.EnsureVolumesRequest,
) (provider.EnsureVolumesResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).EnsureVolumes, req)
}

func (b broken) DeleteVolume(
	ctx context.Context, req provider.DeleteVolumeRequest,
) (provider.DeleteVolumeResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).DeleteVolume, req)
}

func (b broken) PutFile(ctx context.Context, req provider.PutFileRequest) (provider.PutFileResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).PutFile, req)
}

func (b broken) GetFile(ctx context.Context, req provider.GetFileRequest) (provider.GetFileResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).GetFile, req)
}

func (b broken) ListFiles(ctx context.Context, req provider.ListFilesRequest) (provider.ListFilesResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).ListFiles, req)
}

func (b broken) DeleteFile(ctx context.Context, req provider.DeleteFileRequest) (provider.DeleteFileResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).DeleteFile, req)
}

func (b broken) CopyOut(ctx context.Context, req provider.CopyOutRequest) (provider.CopyOutResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).CopyOut, req)
}

func (b broken) CopyBack(ctx context.Context, req provider.CopyBackRequest) (provider.CopyBackResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).CopyBack, req)
}

func (b broken) PlanHost(ctx context.Context, req provider.PlanHostRequest) (provider.PlanHostResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).PlanHost, req)
}

func (b broken) InspectArray(
	ctx context.Context, req provider.InspectArrayRequest,
) (provider.InspectArrayResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).InspectArray, req)
}

func (b broken) InspectHost(
	ctx context.Context, req provider.InspectHostRequest,
) (provider.InspectHostResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).InspectHost, req)
}

func (b broken) DefineHost(ctx context.Context, req provider.DefineHostRequest) (provider.DefineHostResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).DefineHost, req)
}

func (b broken) UndefineHost(
	ctx context.Context, req provider.UndefineHostRequest,
) (provider.UndefineHostResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).UndefineHost, req)
}

func (b broken) Render(ctx context.Context, req provider.RenderRequest) (provider.RenderResponse, error) {
	return dispatch(ctx, b, (*sample.Provider).Render, req)
}
