// Package azureblob is Orlop's provider for Azure Blob Storage. It gives tenants
// containers that blob.csi.azure.com mounts, keeps backups, copies volumes, and
// serves the storage configuration of StatCan's Kubeflow platform.
package azureblob

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/api/v1alpha1"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/account"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/kubeflow"
)

// Provider is the azure-blob provider.
type Provider struct {
	accounts account.Pool

	mu       sync.Mutex
	settings map[string]string
}

var (
	_ provider.Configurer        = (*Provider)(nil)
	_ provider.VolumeProvisioner = (*Provider)(nil)
	_ provider.VolumeLister      = (*Provider)(nil)
	_ provider.VolumeLocator     = (*Provider)(nil)
	_ provider.FolderDeleter     = (*Provider)(nil)
	_ provider.MountChecker      = (*Provider)(nil)
	_ provider.DriverRenderer    = (*Provider)(nil)
	_ provider.ArchiveStore      = (*Provider)(nil)
	_ provider.VolumeCopier      = (*Provider)(nil)
)

// New returns the provider.
func New() *Provider { return &Provider{} }

// Describe implements [provider.Provider].
func (*Provider) Describe(context.Context, provider.DescribeRequest) (provider.Description, error) {
	crd, err := yaml.YAMLToJSON(v1alpha1.CRD())
	if err != nil {
		return provider.Description{}, fmt.Errorf("decode the KubeflowStorage CRD: %w", err)
	}
	return provider.Description{
		Name:    config.ProviderName,
		Version: provider.BuildVersion(),
		Summary: "Azure Blob containers as volumes and as a backup store; Kubeflow storage",
		Serves: []provider.Capability{
			provider.ServesVolumes, provider.ServesDrivers, provider.ServesArchives, provider.ServesCopies,
			provider.ServesListing, provider.ServesLocations, provider.ServesFolders, provider.ServesMountChecks,
			provider.ServesSharing, provider.ServesRepositories,
		},
		SharedDrivers: []string{sharedDriver},
		Settings: []provider.Setting{
			{Name: config.SettingTenantID, Summary: "Entra tenant of Orlop's workload identity"},
			{Name: config.SettingClientID, Summary: "Client id of Orlop's workload identity"},
			{Name: config.SettingTokenFile, Summary: "File with the token that the workload identity presents"},
			{Name: config.SettingAuthorityHost, Summary: "Entra authority that the workload identity logs in to"},
		},
		Sources: []provider.SourceKind{{Kind: kubeflow.SourceKind}},
		Reads:   []provider.Kind{kubeflow.ConfigMapKind, kubeflow.SecretKind},
		Writes:  []provider.Kind{kubeflow.BackendKind, kubeflow.ShareKind},
		Tenants: []provider.Kind{kubeflow.ProfileKind},
		CRDs:    []provider.Object{crd},
	}, nil
}

// Render implements [provider.DriverRenderer] for KubeflowStorage.
func (*Provider) Render(_ context.Context, req provider.RenderRequest) (provider.RenderResponse, error) {
	return kubeflow.Render(req)
}

// Configure implements [provider.Configurer].
func (p *Provider) Configure(_ context.Context, req provider.ConfigureRequest) (provider.ConfigureResponse, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.settings = maps.Clone(req.Settings)
	return provider.ConfigureResponse{}, nil
}

// CheckBackend implements [provider.BackendChecker]. A Backend without a
// credential is checked without a call.
func (p *Provider) CheckBackend(
	ctx context.Context, req provider.CheckBackendRequest,
) (provider.CheckBackendResponse, error) {
	cfg, login, err := p.resolve(req.Backend)
	if err == nil && login.Auth != config.AuthUnset {
		err = p.check(ctx, req.Backend, cfg, login)
	}
	if err != nil {
		return provider.CheckBackendResponse{}, err
	}
	return provider.CheckBackendResponse{ID: login.ID()}, nil
}

func (p *Provider) check(ctx context.Context, backend provider.Backend, cfg config.Backend, login config.Login) error {
	acct, err := p.accounts.Open(backend.Name, login)
	if err != nil {
		return err
	}
	if cfg.Container != "" {
		if err := login.CheckBlobAccess(backend.Secret); err != nil {
			return err
		}
	}
	// A store for backups needs no mount, nor any right beyond its container,
	// until a Share uses it as well.
	if cfg.Container != "" && !acct.Loaded() {
		return asError(acct.CheckContainer(ctx, cfg.Container))
	}
	if cfg.Container == "" {
		if err := cfg.CheckMount(backend, login); err != nil {
			return err
		}
	}
	return acct.Refresh(ctx)
}

func (p *Provider) resolve(backend provider.Backend) (config.Backend, config.Login, error) {
	cfg, err := config.Parse(backend.Config)
	if err != nil {
		return config.Backend{}, config.Login{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	login, err := cfg.Login(backend, p.settings)
	return cfg, login, err
}

func (p *Provider) open(backend provider.Backend) (config.Backend, *account.Account, error) {
	cfg, login, err := p.resolve(backend)
	if err != nil {
		return config.Backend{}, nil, err
	}
	acct, err := p.accounts.Open(backend.Name, login)
	return cfg, acct, err
}

// asError keeps a nil pointer from becoming an error that is not nil.
func asError(failure *provider.Error) error {
	if failure == nil {
		return nil
	}
	return failure
}
