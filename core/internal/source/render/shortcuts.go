package render

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

// shortcuts saves requests when many sources come at once. Losing it does no harm.
type shortcuts struct {
	mu sync.Mutex
	// noticed holds when each source last changed.
	noticed map[apply.Owner]time.Time
	// joiners wait their turn to become owners of a shared object.
	joiners map[joiner]changes.Source
	// link is the shared object that was written last, as the server answered.
	link *unstructured.Unstructured
}

type joiner struct {
	link   rendering.Ref
	source apply.Owner
}

func newShortcuts() *shortcuts {
	return &shortcuts{noticed: map[apply.Owner]time.Time{}, joiners: map[joiner]changes.Source{}}
}

func (s *shortcuts) queue(link rendering.Ref, source changes.Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.joiners[joiner{link, source.Owner()}] = source
}

func (s *shortcuts) dequeue(link rendering.Ref, source changes.Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.joiners, joiner{link, source.Owner()})
}

// addQueued lets all who wait join with one write, whose cost grows with the owners.
func (s *shortcuts) addQueued(link rendering.Ref, merged *unstructured.Unstructured) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for waiting, source := range s.joiners {
		if waiting.link == link {
			source.AddReference(merged)
		}
	}
}

func (s *shortcuts) notice(source apply.Owner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noticed[source] = time.Now()
}

func (s *shortcuts) lastNoticed(source apply.Owner) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.noticed[source]
}

func (s *shortcuts) forget(source apply.Owner) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.noticed, source)
}

func (s *shortcuts) wroteLink(link *unstructured.Unstructured) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.link = link
}

// newer returns our last write of cached, if the watch has yet to bring it.
func (s *shortcuts) newer(cached *unstructured.Unstructured) *unstructured.Unstructured {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.link == nil || cached == nil || s.link.GetUID() != cached.GetUID() {
		return nil
	}
	if order, err := resourceversion.CompareResourceVersion(s.link.GetResourceVersion(),
		cached.GetResourceVersion()); err != nil || order <= 0 {
		return nil
	}
	return s.link
}

// vacant reports whether a new source's object is known not to exist, without a
// request for it. The listing that says so is newer than the source.
func (s *sourceSync) vacant(ctx context.Context, kind provider.Kind, name types.NamespacedName) bool {
	version := rendering.GVK(kind)
	if s.memory.present != nil || s.deleting() || s.pool.Watching(byName(version, name)) {
		return false
	}
	if marked, err := s.ownedOf(kind).watch.Get(ctx, name); marked != nil || err != nil {
		return false
	}
	return s.engine.Vacant(ctx, apply.Scope{Kind: version, Namespace: name.Namespace},
		name, s.shortcuts.lastNoticed(s.source.Owner()))
}

// watchUnmade watches what the provider was told is absent, and the pass has not made.
func (s *sourceSync) watchUnmade(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for ref, kind := range s.unwatched {
		if s.memory.present[ref] {
			continue
		}
		name := types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
		if live, _ := s.readWatched(ctx, kind, name); live != nil {
			s.loop.Add(s.source.Owner())
		}
	}
}
