package account

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"

	"github.com/orlop-storage/orlop/core/provider"
)

// freshFor is how long one listing answers for further checks. Backends on one
// account are checked together, and cost it one listing.
const freshFor = time.Second

const listAction = "list containers"

// HoldsBackups is the [provider.ListedVolume.InUse] of a store's container.
const HoldsBackups = "holds backups"

// index is what is known of an account's containers.
type index struct {
	// listing is held for the length of a listing, and guards started and failure.
	listing chan struct{}
	started time.Time
	failure *provider.Error

	mu sync.Mutex
	// marks is nil until a listing has succeeded.
	marks map[string]mark
	// touched are the containers that changed after the last listing began.
	touched map[string]bool
}

func newIndex() index { return index{listing: make(chan struct{}, 1), touched: map[string]bool{}} }

// Refresh lists the account's containers, which also proves the credential.
func (a *Account) Refresh(ctx context.Context) error {
	if failure := a.refresh(ctx, a.now().Add(-freshFor)); failure != nil {
		return failure
	}
	return nil
}

// Load lists the account's containers unless they are known.
func (a *Account) Load(ctx context.Context) error {
	if a.Loaded() {
		return nil
	}
	return a.Refresh(ctx)
}

// Loaded reports whether the containers have been listed.
func (a *Account) Loaded() bool {
	a.index.mu.Lock()
	defer a.index.mu.Unlock()
	return a.index.marks != nil
}

func (a *Account) refresh(ctx context.Context, notBefore time.Time) *provider.Error {
	x := &a.index
	select {
	case x.listing <- struct{}{}:
		defer func() { <-x.listing }()
	case <-ctx.Done():
		return a.Explain(listAction, ctx.Err())
	}
	if x.started.After(notBefore) {
		return x.failure
	}
	started := a.now()
	x.begin()
	marks, failure := a.list(ctx)
	if failure == nil {
		x.replace(marks)
	}
	if failure == nil || ctx.Err() == nil {
		x.started, x.failure = started, failure
	}
	return failure
}

// Volumes lists the account's containers afresh.
func (a *Account) Volumes(ctx context.Context) ([]provider.ListedVolume, *provider.Error) {
	marks, failure := a.list(ctx)
	var volumes []provider.ListedVolume
	for _, name := range slices.Sorted(maps.Keys(marks)) {
		m := marks[name]
		volume := provider.ListedVolume{Name: name, Share: m.share, ShareUID: m.shareUID, Tenant: m.tenant}
		if m.backups != "" {
			volume.InUse = HoldsBackups
		}
		volumes = append(volumes, volume)
	}
	return volumes, failure
}

func (a *Account) list(ctx context.Context) (map[string]mark, *provider.Error) {
	marks := map[string]mark{}
	pager := a.client.NewListContainersPager(&service.ListContainersOptions{
		Include: service.ListContainersInclude{Metadata: true},
	})
	for pager.More() {
		failure := a.call(ctx, listAction, func(ctx context.Context) error {
			page, err := pager.NextPage(ctx)
			for _, item := range page.ContainerItems {
				if item.Name != nil {
					marks[*item.Name] = markIn(item.Metadata)
				}
			}
			return err
		})
		if failure != nil {
			return nil, failure
		}
	}
	return marks, nil
}

func (x *index) begin() {
	x.mu.Lock()
	defer x.mu.Unlock()
	clear(x.touched)
}

// replace keeps what is known of containers that changed during the listing.
func (x *index) replace(marks map[string]mark) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for name := range x.touched {
		delete(marks, name)
		if m, present := x.marks[name]; present {
			marks[name] = m
		}
	}
	x.marks = marks
}

func (x *index) size() int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.marks)
}

func (x *index) get(name string) (m mark, present bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	m, present = x.marks[name]
	return m, present
}

func (x *index) put(name string, m mark) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.touched[name] = true
	if x.marks != nil {
		x.marks[name] = m
	}
}

func (x *index) remove(name string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.touched[name] = true
	delete(x.marks, name)
}
