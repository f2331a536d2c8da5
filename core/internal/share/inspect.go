package share

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/kube/paging"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/share/references"
)

// maxInspectionAge is how long after its end an inspection may still start a deletion.
const maxInspectionAge = 5 * time.Second

// inspection is all that is read before data is deleted. Several deletions may use one at once.
type inspection struct {
	plan.References
	connection backends.Connection
	// edits is the number of Share edits before the reading began.
	edits int
}

// inspect asks the backend and the API server. Only our own PVs come from the
// cache, which may lag: their Shares, which are read live, say the same.
func (r *reconciler) inspect(ctx context.Context, backend string) (found inspection, err error) {
	found.edits = r.table.editCount()
	if found.connection, err = r.monitor.Get(ctx, backend); errors.Is(err, backends.ErrUnchecked) {
		return found, plan.ErrNotKnown
	} else if err != nil {
		return found, err
	}
	search := references.Search{
		Provider: found.connection.Provider, Backend: found.connection.Backend, BackendID: found.connection.ID,
		Plans: &r.plans,
	}
	if found.References, err = search.Shares(ctx, r.client); err != nil {
		return found, err
	}
	volumes := r.store.ownVolumes()
	unmanaged, _ := labels.Parse(v1alpha1.LabelManagedBy + "!=" + r.instance.Name()) // An instance's name is a label.
	err = paging.Each(ctx, r.client, &corev1.PersistentVolumeList{}, func(object client.Object) error {
		volumes = append(volumes, object.(*corev1.PersistentVolume))
		return nil
	}, client.MatchingLabelsSelector{Selector: unmanaged})
	if err != nil {
		return found, fmt.Errorf("list PVs: %w", err)
	}
	others, err := references.Mounters(ctx, r.client)
	if err != nil {
		return found, err
	}
	return found, errors.Join(search.Locate(ctx, &found.References, volumes, others),
		search.List(ctx, &found.References))
}

// inspector makes one inspection for all the deleted Shares of a Backend that wait for one,
// since each reads the whole site. A Share gets only an inspection that began after it asked.
type inspector struct {
	inspect func(ctx context.Context, backend string) (inspection, error)
	// schedule has [inspector.run] called for a Backend, and wake queues a Share that has its result.
	schedule, wake func(name string)

	mu       sync.Mutex
	requests map[types.UID]*inspectionRequest
}

// inspectionRequest is kept until its Share takes the result. Each later inspection of the Backend
// replaces the result, so a Share that waits long in the queue still finds a recent one.
type inspectionRequest struct {
	share, backend string

	found inspection
	err   error
	ended time.Time
}

func newInspector(inspect func(context.Context, string) (inspection, error), wake func(share string)) *inspector {
	return &inspector{inspect: inspect, wake: wake, requests: map[types.UID]*inspectionRequest{}}
}

// take returns the inspection that was made for a Share, once. If there is none, it asks
// for one and returns [plan.ErrNotKnown].
func (i *inspector) take(share *v1alpha1.Share) (inspection, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	switch request := i.requests[share.UID]; {
	case request == nil || request.backend != share.Spec.Backend:
		i.requests[share.UID] = &inspectionRequest{share: share.Name, backend: share.Spec.Backend}
	case request.ended.IsZero():
		return inspection{}, plan.ErrNotKnown
	case time.Since(request.ended) < maxInspectionAge:
		delete(i.requests, share.UID)
		return request.found, request.err
	}
	i.schedule(share.Spec.Backend)
	return inspection{}, plan.ErrNotKnown
}

func (i *inspector) forget(share types.UID) {
	i.mu.Lock()
	defer i.mu.Unlock()
	delete(i.requests, share)
}

func (i *inspector) run(ctx context.Context, backend string) (time.Duration, error) {
	i.mu.Lock()
	waiting := slices.DeleteFunc(slices.Collect(maps.Values(i.requests)), func(request *inspectionRequest) bool {
		return request.backend != backend
	})
	i.mu.Unlock()
	if len(waiting) == 0 {
		return 0, nil
	}
	found, err := i.inspect(ctx, backend)
	i.mu.Lock()
	defer i.mu.Unlock()
	for _, request := range waiting {
		request.found, request.err, request.ended = found, err, time.Now()
		i.wake(request.share)
	}
	return 0, nil // The Shares report a failure, and ask again.
}
