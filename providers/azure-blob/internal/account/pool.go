// Package account talks to storage accounts: it logs in, remembers their
// containers, backs off, and turns Azure's errors into Orlop's.
package account

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
)

// idleLimit is how long an unused Backend is remembered. Nothing says when one
// is deleted, and one that exists is checked every few minutes.
const idleLimit = time.Hour

// Pool keeps one [Account] for each login in use. The zero value is ready.
type Pool struct {
	// Transport and Now replace the network and the clock in tests.
	Transport policy.Transporter
	Now       func() time.Time

	mu       sync.Mutex
	backends map[string]*use
	locks    keyedLock
}

type use struct {
	account *Account
	at      time.Time
}

// Account is a storage account, seen through one credential.
type Account struct {
	login   config.Login
	client  *service.Client
	now     func() time.Time
	index   index
	backoff *backoff
	locks   *keyedLock
	// lacksSoftDelete says that the service refuses to list deleted containers.
	lacksSoftDelete atomic.Bool
	used            usedNames
}

// Open returns the Account for a Backend's login. What was kept for its
// earlier login goes, unless another Backend has it too.
func (p *Pool) Open(backend string, login config.Login) (*Account, error) {
	if login.Auth == config.AuthUnset {
		return nil, provider.Invalidf("secretRef", "Backend %s has no credential, "+
			"so it serves only Shares with parameters.existing; set secretRef or config.auth", backend)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.now()
	if last := p.backends[backend]; last != nil && last.account.login == login {
		last.at = now
		return last.account, nil
	}
	delete(p.backends, backend)
	maps.DeleteFunc(p.backends, func(_ string, u *use) bool { return now.Sub(u.at) > idleLimit })
	account, err := p.find(login)
	if err != nil {
		return nil, err
	}
	if p.backends == nil {
		p.backends = map[string]*use{}
	}
	p.backends[backend] = &use{account: account, at: now}
	return account, nil
}

func (p *Pool) find(login config.Login) (*Account, error) {
	shared := &backoff{}
	for _, u := range p.backends {
		if u.account.login == login {
			return u.account, nil
		}
		// Azure throttles an account, whichever credential calls it.
		if u.account.login.URL == login.URL && u.account.login.CABundle == login.CABundle {
			shared = u.account.backoff
		}
	}
	client, err := newClient(login, p.Transport)
	if err != nil {
		return nil, err
	}
	return &Account{login: login, client: client, now: p.now, backoff: shared, locks: &p.locks, index: newIndex()}, nil
}

func (p *Pool) now() time.Time {
	if p.Now != nil {
		return p.Now()
	}
	return time.Now()
}

// Container returns a client for one container's blobs. Its errors may hold a
// SAS, so pass them through [Account.Explain].
func (a *Account) Container(name string) *container.Client { return a.client.NewContainerClient(name) }
