// Package memprovider is a provider that keeps everything in memory, for the
// tests of operators that embed Orlop. It serves volumes, archives and copies.
//
// A Backend's config has one key, account, which defaults to "default". A
// Share's parameters are volume, which replaces the Share's name in the names
// of its volumes; folder, which limits grants to a part of them; and existing,
// which says that someone else looks after them.
// No CSI driver mounts the PVs that it leads to.
package memprovider

import (
	"cmp"
	"context"
	"sync"

	"github.com/orlop-storage/orlop/core/provider"
)

// Options configures a [Provider]. The zero value is ready to use.
type Options struct {
	// Name is the provider's name. The default is "memory".
	Name string
	// AssignHandles has the backend give each volume an id, which the handles of
	// its PVs then depend on, as on most block storage.
	AssignHandles bool
	// Password, if it is set, must be in each Backend's Secret, under "password".
	Password string
}

// Provider is the in-memory provider.
type Provider struct {
	options Options

	mu       sync.Mutex
	accounts map[string]*account
	failure  error
}

type account struct {
	name    string
	volumes map[string]*volume
	// deleted are the volumes that can be brought back.
	deleted map[string]*volume
	files   map[string][]byte
}

// New returns a provider that holds nothing yet.
func New(options Options) *Provider {
	options.Name = cmp.Or(options.Name, "memory")
	return &Provider{options: options, accounts: map[string]*account{}}
}

// Describe implements [provider.Provider].
func (p *Provider) Describe(context.Context, provider.DescribeRequest) (provider.Description, error) {
	return provider.Description{
		Name:    p.options.Name,
		Version: provider.BuildVersion(),
		Summary: "Volumes and archives in memory, for tests",
		Serves: []provider.Capability{
			provider.ServesVolumes, provider.ServesArchives, provider.ServesCopies,
			provider.ServesListing, provider.ServesLocations, provider.ServesFolders,
		},
	}, nil
}

// CheckBackend implements [provider.BackendChecker].
func (p *Provider) CheckBackend(
	ctx context.Context, req provider.CheckBackendRequest,
) (resp provider.CheckBackendResponse, err error) {
	err = p.withAccount(ctx, req.Backend, func(a *account) error {
		resp.ID = p.options.Name + "/" + a.name
		return nil
	})
	return resp, err
}

// FailWith makes every call to a backend fail with err, until it is set to nil.
func (p *Provider) FailWith(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failure = err
}

func accountName(backend provider.Backend) (string, error) {
	var config struct {
		Account string `json:"account"`
	}
	err := backend.Config.Decode("config", &config)
	return cmp.Or(config.Account, "default"), err
}

// withAccount checks the credentials, and runs work on the Backend's account under the lock.
func (p *Provider) withAccount(ctx context.Context, backend provider.Backend, work func(*account) error) error {
	name, err := accountName(backend)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := cmp.Or(ctx.Err(), err, p.failure); err != nil {
		return err
	}
	if p.options.Password != "" && backend.Credentials["password"] != p.options.Password {
		return provider.Errorf(provider.CodeDenied,
			"account %s refused the password in Secret %s", name, backend.Secret)
	}
	if p.accounts[name] == nil {
		p.accounts[name] = &account{
			name: name, volumes: map[string]*volume{}, deleted: map[string]*volume{}, files: map[string][]byte{},
		}
	}
	return work(p.accounts[name])
}
