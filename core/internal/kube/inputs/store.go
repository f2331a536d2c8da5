package inputs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// store is the local copy of a query's objects, which a reflector keeps up to date.
type store struct {
	query Query
	stop  context.CancelFunc
	// synced is closed once the first listing has succeeded or failed.
	synced chan struct{}

	mu      sync.RWMutex
	entries map[types.NamespacedName]*Entry
	// err is why the last listing failed.
	err         error
	subscribers map[*Watch]struct{}
	freshness
}

func newStore(query Query, stop context.CancelFunc) *store {
	return &store{query: query, stop: stop, synced: make(chan struct{}), subscribers: map[*Watch]struct{}{}}
}

func (s *store) subscribe(watch *Watch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscribers[watch] = struct{}{}
}

func (s *store) unsubscribe(watch *Watch) (left int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.subscribers, watch)
	return len(s.subscribers)
}

// waitForSync waits for the first listing, and returns the error of the latest.
func (s *store) waitForSync(ctx context.Context) error {
	var err error
	select {
	case <-s.synced:
		s.mu.RLock()
		err = s.err
		s.mu.RUnlock()
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", s.query, err)
	}
	return nil
}

func (s *store) hasSynced() bool {
	select {
	case <-s.synced:
		return true
	default:
		return false
	}
}

func (s *store) get(key types.NamespacedName) *Entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.entries[key]
}

func (s *store) list() []*Entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.SortedFunc(maps.Values(s.entries), func(a, b *Entry) int {
		return cmp.Or(cmp.Compare(a.name.Namespace, b.name.Namespace), cmp.Compare(a.name.Name, b.name.Name))
	})
}

// change runs edit under the lock, and tells the subscribers if it reports a change.
func (s *store) change(key types.NamespacedName, edit func() (changed bool)) {
	s.mu.Lock()
	var subscribers []*Watch
	if edit() {
		s.lastChange = time.Now()
		subscribers = slices.Collect(maps.Keys(s.subscribers))
	}
	s.mu.Unlock()
	for _, watch := range subscribers {
		watch.changed(key)
	}
}

// setListing records the outcome of a whole listing.
func (s *store) setListing(entries map[types.NamespacedName]*Entry, err error) {
	s.change(types.NamespacedName{}, func() bool {
		same := fmt.Sprint(err) == fmt.Sprint(s.err) && maps.EqualFunc(entries, s.entries, (*Entry).equal)
		s.entries, s.err = entries, err
		s.noteListing()
		if !s.hasSynced() {
			close(s.synced)
			return false
		}
		return !same
	})
}

func (s *store) setFailure(err error) { s.setListing(map[types.NamespacedName]*Entry{}, err) }

func (s *store) Replace(items []any, _ string) error {
	entries := make(map[types.NamespacedName]*Entry, len(items))
	for _, item := range items {
		entry, err := newEntry(&s.query, item)
		if err != nil {
			return err
		}
		entries[entry.name] = entry
	}
	s.setListing(entries, nil)
	return nil
}

func (s *store) Add(item any) error { return s.Update(item) }

func (s *store) Update(item any) error {
	entry, err := newEntry(&s.query, item)
	if err != nil {
		return err
	}
	s.change(entry.name, func() bool {
		old := s.entries[entry.name]
		s.entries[entry.name] = entry
		return old == nil || !old.equal(entry) && !s.onlyGainedOwners(old, entry)
	})
	return nil
}

func (s *store) Delete(item any) error {
	entry, err := newEntry(&s.query, item)
	if err != nil {
		return err
	}
	s.change(entry.name, func() bool {
		delete(s.entries, entry.name)
		return true
	})
	return nil
}

func (*store) Resync() error { return nil }

// onlyGainedOwners reports whether a shared object has changed in nothing else.
// Waking every owner for each new one would cost the square of their number.
func (s *store) onlyGainedOwners(old, now *Entry) bool {
	if s.query.Name == "" || !s.query.ManagedFields || s.query.Compact {
		return false
	}
	split := func(entry *Entry) (rest map[string]any, owners []any) {
		rest = maps.Clone(entry.object.Object)
		metadata, _ := rest["metadata"].(map[string]any)
		owners, _ = metadata["ownerReferences"].([]any)
		metadata = maps.Clone(metadata)
		for _, field := range []string{"ownerReferences", "managedFields", "resourceVersion"} {
			delete(metadata, field)
		}
		rest["metadata"] = metadata
		return rest, owners
	}
	oldRest, oldOwners := split(old)
	rest, owners := split(now)
	return len(oldOwners) > 0 && len(owners) > len(oldOwners) &&
		reflect.DeepEqual(oldOwners, owners[:len(oldOwners)]) && reflect.DeepEqual(oldRest, rest)
}
