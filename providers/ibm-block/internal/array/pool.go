// Package array reads and changes the hosts and volumes of Storage Virtualize arrays.
package array

import (
	"cmp"
	"context"
	"maps"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/config"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/driver"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/rest"
)

// idleLife is how long an unused login is kept. It is longer than the wait
// after a refused password, which the login remembers.
const idleLife = time.Hour

// Pool keeps a token for each login, and a pacer and an index for each array,
// however many logins and addresses lead to it.
type Pool struct {
	started time.Time

	mu     sync.Mutex
	logins map[rest.Endpoint]*login
	// pacers are by address, and serve until the array has been identified.
	pacers map[string]*rest.Pacer
	arrays map[string]*arrayState
}

type login struct {
	client *rest.Client
	// used and worked are guarded by the pool.
	used   time.Time
	worked bool

	identifying *semaphore.Weighted
	array       *Array
	identified  time.Time
}

// arrayState is what is known of one array.
type arrayState struct {
	pacer *rest.Pacer
	// lock guards the rest. The array runs one command at a time anyway, and
	// this way no one reads a host that another is halfway through.
	lock    *semaphore.Weighted
	index   index
	answers map[string]cachedAnswer
	volumes inventory
}

// Array is an array, as one login reaches it.
type Array struct {
	ID, Name string
	firmware []int
	client   *rest.Client
	*arrayState
}

// NewPool returns an empty pool.
func NewPool() *Pool {
	return &Pool{
		started: time.Now(), logins: map[rest.Endpoint]*login{}, pacers: map[string]*rest.Pacer{},
		arrays: map[string]*arrayState{},
	}
}

// Open logs in to an array and identifies it, unless that was done lately.
func (p *Pool) Open(ctx context.Context, array provider.Array) (*Array, error) {
	endpoint, err := endpointOf(array)
	if err != nil {
		return nil, err
	}
	l, err := p.login(endpoint)
	if err != nil {
		return nil, err
	}
	if err := l.identifying.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.identifying.Release(1)
	if time.Since(l.identified) < cacheLife {
		return l.array, nil
	}

	rows, err := l.client.List(ctx, "lssystem", "", nil)
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 || rows[0].Get("id") == "" {
		return nil, provider.Errorf(provider.CodeUnavailable, "the array at %s gave no id in lssystem",
			endpoint.Address)
	}
	system := rows[0]
	l.array = &Array{
		ID: system.Get("id"), Name: system.Get("name"), firmware: parseLevel(system.Get("code_level")),
		client: l.client,
	}
	l.array.arrayState, l.identified = p.join(endpoint, l), time.Now()
	return l.array, nil
}

func endpointOf(array provider.Array) (rest.Endpoint, error) {
	cfg, badConfig := config.Parse(array.Config)
	systems, badSecret := driver.ParseSecret(array.Credentials)
	if err := cmp.Or(badConfig, badSecret); err != nil {
		return rest.Endpoint{}, err
	}
	system, found := systems.ByID(array.Entry)
	if !found {
		return rest.Endpoint{}, provider.Errorf(provider.CodeInvalid,
			"key config of the Secret lacks system %q", array.Entry)
	}
	system.ManagementAddress = array.Address
	address, badAddress := system.Address()
	if !strings.Contains(address, ":") {
		address = net.JoinHostPort(address, strconv.Itoa(cfg.Port))
	}
	username, password, badLogin := system.Login()
	// These have no bearing on a login, so a change of them keeps the token.
	cfg.Port, cfg.PortSet, cfg.Nodes, cfg.TakeOver = 0, "", "", false
	return rest.Endpoint{
		Address: address, Username: username, Password: password, Config: cfg,
	}, cmp.Or(badAddress, badLogin)
}

func (p *Pool) login(endpoint rest.Endpoint) (*login, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.logins, func(_ rest.Endpoint, l *login) bool { return time.Since(l.used) > idleLife })
	if p.logins[endpoint] == nil {
		if p.pacers[endpoint.Address] == nil {
			p.pacers[endpoint.Address] = rest.NewPacer(p.started)
		}
		client, err := rest.NewClient(endpoint, p.pacers[endpoint.Address])
		if err != nil {
			return nil, err
		}
		p.logins[endpoint] = &login{client: client, identifying: semaphore.NewWeighted(1)}
	}
	p.logins[endpoint].used = time.Now()
	return p.logins[endpoint], nil
}

// join ties a login to its array, and drops the tokens of the user's former
// passwords. A login that never worked is kept, since it remembers when it may try again.
func (p *Pool) join(endpoint rest.Endpoint, l *login) *arrayState {
	p.mu.Lock()
	defer p.mu.Unlock()
	l.worked = true
	maps.DeleteFunc(p.logins, func(other rest.Endpoint, l *login) bool {
		return l.worked && other.Address == endpoint.Address && other.Username == endpoint.Username &&
			other.Password != endpoint.Password
	})
	array := p.arrays[l.array.ID]
	if array == nil {
		array = &arrayState{
			pacer: p.pacers[endpoint.Address], lock: semaphore.NewWeighted(1), index: newIndex(),
			answers: map[string]cachedAnswer{},
		}
		array.volumes.unanswered = map[string]growth{}
		p.arrays[l.array.ID] = array
	}
	p.pacers[endpoint.Address] = array.pacer
	l.client.SetPacer(array.pacer)
	return array
}

// withLock runs work while it holds the array's lock.
func withLock[T any](ctx context.Context, a *Array, work func() (T, error)) (T, error) {
	if err := a.lock.Acquire(ctx, 1); err != nil {
		var none T
		return none, provider.Errorf(provider.CodeUnavailable,
			"array %s is slow to answer the calls before this one", a.Name)
	}
	defer a.lock.Release(1)
	return work()
}
