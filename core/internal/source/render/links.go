package render

import (
	"context"
	"maps"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
)

// linkWrites coordinates the writes to objects that several sources share.
type linkWrites struct {
	// writing is held for the whole of a write.
	writing sync.Mutex

	mu sync.Mutex
	// waiting holds the sources that wait for the lock to add their owner reference.
	waiting map[waitingOwner]changes.Source
	// last is the object that was patched last, as the server answered.
	last *unstructured.Unstructured
}

type waitingOwner struct {
	link   rendering.Ref
	source apply.Owner
}

func newLinkWrites() *linkWrites { return &linkWrites{waiting: map[waitingOwner]changes.Source{}} }

func (l *linkWrites) startWaiting(link rendering.Ref, source changes.Source) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting[waitingOwner{link, source.Owner()}] = source
}

func (l *linkWrites) stopWaiting(link rendering.Ref, source changes.Source) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.waiting, waitingOwner{link, source.Owner()})
}

// addWaitingOwners puts the references of all waiting sources into one write.
func (l *linkWrites) addWaitingOwners(link rendering.Ref, merged *unstructured.Unstructured) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for waiting, source := range l.waiting {
		if waiting.link == link {
			source.AddReference(merged)
		}
	}
}

func (l *linkWrites) remember(written *unstructured.Unstructured) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last = written
}

// newerThan returns our last write of cached, if the watch does not show it yet.
func (l *linkWrites) newerThan(cached *unstructured.Unstructured) *unstructured.Unstructured {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil || cached == nil || l.last.GetUID() != cached.GetUID() {
		return nil
	}
	order, err := resourceversion.CompareResourceVersion(l.last.GetResourceVersion(), cached.GetResourceVersion())
	if err != nil || order <= 0 {
		return nil
	}
	return l.last
}

// writeLink plans again under the lock, since another source may have been first.
// A change then costs one write, however many sources share the object.
func (s *sourceSync) writeLink(ctx context.Context, step *changes.Step) error {
	if s.source.BecomesOwner(*step) {
		s.links.startWaiting(step.Ref(), s.source)
	}
	s.links.writing.Lock()
	defer s.links.writing.Unlock()
	s.links.stopWaiting(step.Ref(), s.source)
	live, err := s.readWatched(ctx, step.Kind, nameOf(step.Desired))
	if err != nil {
		return err
	}
	*step = s.source.Link(step.Object, live)
	if step.Err != nil || step.Action == apply.None {
		return step.Err
	}
	if seen, read := s.outputsRead[step.Ref()]; read && !sameContent(seen, live) && !sameContent(step.Merged, live) {
		return errStale // The provider may have copied from the older version.
	}
	if err := s.limitLinkRepairs(*step); err != nil {
		return err
	}
	switch step.Action {
	case apply.Create:
		err = s.engine.CreateUnmarked(ctx, step.Merged)
	case changes.Prune:
		err = s.engine.DeleteUnmarked(ctx, live)
	default:
		err = s.patchLink(ctx, *step)
	}
	if err == nil {
		step.Live, s.state.linked[step.Ref()] = step.Merged, step.Desired
	}
	return err
}

func (s *sourceSync) patchLink(ctx context.Context, step changes.Step) error {
	if s.source.BecomesOwner(step) {
		s.links.addWaitingOwners(step.Ref(), step.Merged)
	}
	written := step.Merged.DeepCopy()
	if err := s.engine.PatchTo(ctx, step.Live, written); err != nil {
		return err
	}
	s.links.remember(written)
	return nil
}

// limitLinkRepairs treats writing the same desired state again as a repair, and those are rate limited.
func (s *sourceSync) limitLinkRepairs(step changes.Step) error {
	before := s.state.linked[step.Ref()]
	if before != nil && !step.Leaving && reflect.DeepEqual(before, step.Desired) {
		return s.engine.AllowRepair(step.Desired)
	}
	return nil
}

// sameContent ignores owner references, and the metadata that the server sets.
func sameContent(a, b *unstructured.Unstructured) bool {
	if a == nil || b == nil {
		return a == b
	}
	content := func(object *unstructured.Unstructured) map[string]any {
		fields := maps.Clone(object.Object)
		fields["metadata"] = []map[string]string{object.GetLabels(), object.GetAnnotations()}
		return fields
	}
	return reflect.DeepEqual(content(a), content(b))
}
