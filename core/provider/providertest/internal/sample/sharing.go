package sample

import (
	"context"

	"github.com/orlop-storage/orlop/core/provider"
)

// ShareVolume takes the attribute "folder" for the data.
func (*Provider) ShareVolume(_ context.Context, req provider.ShareVolumeRequest) (provider.ShareVolumeResponse, error) {
	folder := req.First.Attributes["folder"]
	if folder == "" {
		return provider.ShareVolumeResponse{}, provider.Errorf(provider.CodeUnsupported, "it names no folder")
	}
	return provider.ShareVolumeResponse{Mount: provider.Mount{
		Driver: req.First.Driver, Handle: req.UniqueName, Options: req.Options(),
		Attributes: map[string]string{"folder": folder},
	}}, nil
}
