// Package bucket keeps Orlop's backups in a folder or in an S3 bucket.
package bucket

import (
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/bucket/internal/store"
)

// Provider is a [provider.ArchiveStore].
type Provider struct {
	mu       sync.Mutex
	settings map[string]string
	// opened keeps each Backend's connections and session between calls.
	opened map[string]opened
}

type opened struct {
	backend provider.Backend
	store   store.Store
}

var (
	_ provider.ArchiveStore = (*Provider)(nil)
	_ provider.Configurer   = (*Provider)(nil)
)

// New returns the provider.
func New() *Provider { return &Provider{opened: map[string]opened{}} }

// Describe implements [provider.Provider].
func (*Provider) Describe(context.Context, provider.DescribeRequest) (provider.Description, error) {
	return provider.Description{
		Name:     "bucket",
		Version:  provider.BuildVersion(),
		Summary:  "Backups in a folder or an S3 bucket",
		Serves:   []provider.Capability{provider.ServesArchives, provider.ServesRepositories},
		Settings: store.Settings(),
	}, nil
}

// Configure implements [provider.Configurer].
func (p *Provider) Configure(_ context.Context, req provider.ConfigureRequest) (provider.ConfigureResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.settings = req.Settings
	clear(p.opened)
	return provider.ConfigureResponse{}, nil
}

// CheckBackend implements [provider.BackendChecker]. It writes no file, so a
// store that can only be read passes.
func (p *Provider) CheckBackend(
	ctx context.Context, req provider.CheckBackendRequest,
) (provider.CheckBackendResponse, error) {
	s, err := p.open(ctx, req.Backend)
	if err == nil {
		err = s.Check(ctx)
	}
	if err != nil {
		return provider.CheckBackendResponse{}, err
	}
	return provider.CheckBackendResponse{ID: s.ID()}, nil
}

// PutFile implements [provider.ArchiveStore].
func (p *Provider) PutFile(ctx context.Context, req provider.PutFileRequest) (provider.PutFileResponse, error) {
	s, err := p.openFor(ctx, req.Backend, req.Key)
	if err != nil {
		return provider.PutFileResponse{}, err
	}
	return provider.PutFileResponse{}, s.Put(ctx, req.Key, req.Body, req.SizeHint)
}

// GetFile implements [provider.ArchiveStore].
func (p *Provider) GetFile(ctx context.Context, req provider.GetFileRequest) (provider.GetFileResponse, error) {
	s, err := p.openFor(ctx, req.Backend, req.Key)
	if err != nil {
		return provider.GetFileResponse{}, err
	}
	body, err := s.Get(ctx, req.Key)
	return provider.GetFileResponse{Body: body}, err
}

// ListFiles implements [provider.ArchiveStore].
func (p *Provider) ListFiles(ctx context.Context, req provider.ListFilesRequest) (provider.ListFilesResponse, error) {
	if !fs.ValidPath(req.Prefix + "x") {
		return provider.ListFilesResponse{}, provider.Invalidf("prefix",
			"%q is not the start of a clean, relative path", req.Prefix)
	}
	s, err := p.open(ctx, req.Backend)
	if err != nil {
		return provider.ListFilesResponse{}, err
	}
	files, err := s.List(ctx, req.Prefix)
	slices.SortFunc(files, func(a, b provider.File) int { return strings.Compare(a.Key, b.Key) })
	return provider.ListFilesResponse{Files: files}, err
}

// DeleteFile implements [provider.ArchiveStore].
func (p *Provider) DeleteFile(
	ctx context.Context, req provider.DeleteFileRequest,
) (provider.DeleteFileResponse, error) {
	s, err := p.openFor(ctx, req.Backend, req.Key)
	if err != nil {
		return provider.DeleteFileResponse{}, err
	}
	return provider.DeleteFileResponse{}, s.Delete(ctx, req.Key)
}

// LocateRepositories implements [provider.RepositoryLocator].
func (p *Provider) LocateRepositories(
	ctx context.Context, req provider.LocateRepositoriesRequest,
) (provider.LocateRepositoriesResponse, error) {
	s, err := p.open(ctx, req.Backend)
	if err != nil {
		return provider.LocateRepositoriesResponse{}, err
	}
	return s.Restic()
}

func (p *Provider) openFor(ctx context.Context, backend provider.Backend, key string) (store.Store, error) {
	if !fs.ValidPath(key) || key == "." {
		return nil, provider.Invalidf("key", "%q is not a clean, relative path", key)
	}
	return p.open(ctx, backend)
}

func (p *Provider) open(ctx context.Context, backend provider.Backend) (store.Store, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	last, known := p.opened[backend.Name]
	if known && slices.Equal(last.backend.Config, backend.Config) &&
		maps.Equal(last.backend.Credentials, backend.Credentials) {
		return last.store, nil
	}
	delete(p.opened, backend.Name)
	s, err := store.Open(ctx, backend, p.settings)
	if err != nil {
		return nil, err
	}
	backend.Config, backend.Credentials = slices.Clone(backend.Config), maps.Clone(backend.Credentials)
	p.opened[backend.Name] = opened{backend, s}
	return s, nil
}
