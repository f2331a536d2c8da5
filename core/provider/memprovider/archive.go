package memprovider

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

func checkKey(key string) error {
	if !fs.ValidPath(key) || key == "." {
		return provider.Invalidf("key", "%q is not a clean, relative path", key)
	}
	return nil
}

// withFileKey is withAccount that first validates a key.
func (p *Provider) withFileKey(
	ctx context.Context, backend provider.Backend, key string, work func(*account) error,
) error {
	if err := checkKey(key); err != nil {
		return err
	}
	return p.withAccount(ctx, backend, work)
}

// PutFile implements [provider.ArchiveStore].
func (p *Provider) PutFile(ctx context.Context, req provider.PutFileRequest) (provider.PutFileResponse, error) {
	data, err := io.ReadAll(req.Body)
	if err != nil {
		return provider.PutFileResponse{}, fmt.Errorf("read %s: %w", req.Key, err)
	}
	return provider.PutFileResponse{}, p.withFileKey(ctx, req.Backend, req.Key, func(a *account) error {
		a.files[req.Key] = data
		return nil
	})
}

// GetFile implements [provider.ArchiveStore].
func (p *Provider) GetFile(
	ctx context.Context, req provider.GetFileRequest,
) (resp provider.GetFileResponse, err error) {
	err = p.withFileKey(ctx, req.Backend, req.Key, func(a *account) error {
		data, exists := a.files[req.Key]
		if !exists {
			return provider.Errorf(provider.CodeNotFound, "account %s has no file %s", a.name, req.Key)
		}
		resp.Body = io.NopCloser(bytes.NewReader(data))
		return nil
	})
	return resp, err
}

// ListFiles implements [provider.ArchiveStore].
func (p *Provider) ListFiles(
	ctx context.Context, req provider.ListFilesRequest,
) (resp provider.ListFilesResponse, err error) {
	err = p.withAccount(ctx, req.Backend, func(a *account) error {
		for _, key := range slices.Sorted(maps.Keys(a.files)) {
			if strings.HasPrefix(key, req.Prefix) {
				resp.Files = append(resp.Files, provider.File{Key: key, Size: int64(len(a.files[key]))})
			}
		}
		return nil
	})
	return resp, err
}

// DeleteFile implements [provider.ArchiveStore].
func (p *Provider) DeleteFile(
	ctx context.Context, req provider.DeleteFileRequest,
) (provider.DeleteFileResponse, error) {
	return provider.DeleteFileResponse{}, p.withFileKey(ctx, req.Backend, req.Key, func(a *account) error {
		delete(a.files, req.Key)
		return nil
	})
}
