package azureblob

import (
	"context"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/blobs"
)

// PutFile implements [provider.ArchiveStore].
func (p *Provider) PutFile(ctx context.Context, req provider.PutFileRequest) (provider.PutFileResponse, error) {
	store, err := p.store(req.Backend)
	if err != nil {
		return provider.PutFileResponse{}, err
	}
	return provider.PutFileResponse{}, store.Put(ctx, req.Key, req.Body, req.SizeHint)
}

// GetFile implements [provider.ArchiveStore].
func (p *Provider) GetFile(ctx context.Context, req provider.GetFileRequest) (provider.GetFileResponse, error) {
	store, err := p.store(req.Backend)
	if err != nil {
		return provider.GetFileResponse{}, err
	}
	body, err := store.Get(ctx, req.Key)
	return provider.GetFileResponse{Body: body}, err
}

// ListFiles implements [provider.ArchiveStore].
func (p *Provider) ListFiles(ctx context.Context, req provider.ListFilesRequest) (provider.ListFilesResponse, error) {
	store, err := p.store(req.Backend)
	if err != nil {
		return provider.ListFilesResponse{}, err
	}
	files, err := store.List(ctx, req.Prefix)
	return provider.ListFilesResponse{Files: files}, err
}

// DeleteFile implements [provider.ArchiveStore].
func (p *Provider) DeleteFile(
	ctx context.Context, req provider.DeleteFileRequest,
) (provider.DeleteFileResponse, error) {
	store, err := p.store(req.Backend)
	if err != nil {
		return provider.DeleteFileResponse{}, err
	}
	return provider.DeleteFileResponse{}, store.Delete(ctx, req.Key)
}

// LocateRepositories implements [provider.RepositoryLocator].
func (p *Provider) LocateRepositories(
	_ context.Context, req provider.LocateRepositoriesRequest,
) (provider.LocateRepositoriesResponse, error) {
	cfg, login, err := p.resolve(req.Backend)
	if err != nil {
		return provider.LocateRepositoriesResponse{}, err
	}
	return cfg.Restic(login)
}

// CopyOut implements [provider.VolumeCopier].
func (p *Provider) CopyOut(ctx context.Context, req provider.CopyOutRequest) (provider.CopyOutResponse, error) {
	folder, err := p.folder(req.Backend, req.Volume, req.Path)
	if err != nil {
		return provider.CopyOutResponse{}, err
	}
	return folder.CopyOut(ctx, req.MarkUnreadable)
}

// CopyBack implements [provider.VolumeCopier].
func (p *Provider) CopyBack(ctx context.Context, req provider.CopyBackRequest) (provider.CopyBackResponse, error) {
	folder, err := p.folder(req.Backend, req.Volume, req.Path)
	if err != nil {
		return provider.CopyBackResponse{}, err
	}
	return folder.CopyBack(ctx, req.Body, req.Overwrite)
}

func (p *Provider) store(backend provider.Backend) (blobs.Folder, error) {
	cfg, acct, err := p.open(backend)
	if err != nil {
		return blobs.Folder{}, err
	}
	if cfg.Container == "" {
		return blobs.Folder{}, provider.Invalidf("config.container",
			"is required to keep backups on Backend %s", backend.Name)
	}
	return blobs.Open(acct, cfg.Container, cfg.Prefix)
}

func (p *Provider) folder(backend provider.Backend, volume, path string) (blobs.Folder, error) {
	_, acct, err := p.open(backend)
	if err != nil {
		return blobs.Folder{}, err
	}
	return blobs.Open(acct, volume, path)
}
