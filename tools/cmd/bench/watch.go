package main

import (
	"context"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// longestRun ends a run that is stuck.
const longestRun = 15 * time.Minute

// watcher notes when the objects with Orlop's marks come, go and get a new spec.
// It sees only their metadata, and burdens both sides of a comparison alike.
type watcher struct {
	t                        testbed.T
	created, edited, deleted chan time.Time
}

func (s *site) watch(resources ...schema.GroupVersionResource) *watcher {
	ctx, stop := context.WithCancel(context.Background())
	s.t.Cleanup(stop)
	const backlog = 1 << 17
	w := &watcher{s.t, make(chan time.Time, backlog), make(chan time.Time, backlog), make(chan time.Time, backlog)}
	factory := metadatainformer.NewFilteredSharedInformerFactory(metadata.NewForConfigOrDie(s.Cluster.Config), 0, "",
		func(options *metav1.ListOptions) { options.LabelSelector = v1alpha1.LabelManagedBy })
	for _, resource := range resources {
		_, err := factory.ForResource(resource).Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { w.created <- time.Now() },
			DeleteFunc: func(any) { w.deleted <- time.Now() },
			UpdateFunc: func(before, after any) {
				if generation(before) != generation(after) {
					w.edited <- time.Now()
				}
			},
		})
		require.NoError(s.t, err)
	}
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	return w
}

func generation(object any) int64 {
	if described, ok := object.(metav1.Object); ok {
		return described.GetGeneration()
	}
	return 0
}

// next returns the time of the next event of a kind.
func (w *watcher) next(events <-chan time.Time) (at time.Time) {
	select {
	case at = <-events:
	case <-time.After(longestRun):
		require.FailNow(w.t, "the run is stuck", "nothing has happened for %s", longestRun)
	}
	return at
}

// time returns how long it takes from the start of cause until count more objects exist.
func (w *watcher) time(count int, cause func()) time.Duration {
	start := time.Now()
	cause()
	end := time.Now()
	for range count {
		end = w.next(w.created)
	}
	return end.Sub(start)
}
