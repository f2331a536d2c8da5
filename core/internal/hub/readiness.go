package hub

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// Readiness holds the Ready conditions of sources, whose CRDs may have no room for one.
type Readiness struct {
	mu      sync.Mutex
	sources map[apply.Owner]metav1.Condition
}

// Set records what a source's status says, or would say.
func (r *Readiness) Set(source apply.Owner, ready metav1.Condition) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sources[source] = ready
}

// Forget drops a source that is gone.
func (r *Readiness) Forget(source apply.Owner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.sources, source)
}

func (r *Readiness) all() map[apply.Owner]metav1.Condition {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.sources)
}

func newReadyGauge() *prometheus.GaugeVec {
	return prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "orlop_ready", Help: "1 if an object that should work now is Ready, and else 0.",
	}, []string{"kind", "namespace", "name", "reason"})
}

// fillReady covers the sources, and those of Orlop's kinds that a controller watches.
func (h *Hub) fillReady(ctx context.Context, gauge *prometheus.GaugeVec) (err error) {
	set := func(kind, namespace, name string, ready metav1.Condition) {
		series := gauge.WithLabelValues(kind, namespace, name, cmp.Or(ready.Reason, string(metav1.ConditionUnknown)))
		if ready.Status == metav1.ConditionTrue {
			series.Set(1)
		}
	}
	for source, ready := range h.Readiness.all() {
		set(source.Kind.Kind, source.Namespace, source.Name, ready)
	}
	for kind, list := range map[string]client.ObjectList{
		"Backend": &v1alpha1.BackendList{}, "Share": &v1alpha1.ShareList{},
		"HostPolicy": &v1alpha1.HostPolicyList{}, "ArrayHost": &v1alpha1.ArrayHostList{},
		"Schedule": &v1alpha1.ScheduleList{}, "Backup": &v1alpha1.BackupList{}, "Restore": &v1alpha1.RestoreList{},
	} {
		failure := h.Served.List(ctx, list, client.UnsafeDisableDeepCopy)
		if _, unwatched := errors.AsType[*cache.ErrResourceNotCached](failure); unwatched {
			continue
		}
		err = errors.Join(err, failure, meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(client.Object)
			common, phase := statusOf(object)
			ready := status.Current(common, object.GetGeneration())
			if status.Due(kind, phase, ready.Reason) && !status.IsTenantsFault(kind, object, ready.Reason) {
				set(kind, object.GetNamespace(), object.GetName(), ready)
			}
			return nil
		}))
	}
	return err
}

func statusOf(object client.Object) (common v1alpha1.CommonStatus, phase v1alpha1.Phase) {
	switch object := object.(type) {
	case *v1alpha1.Backend:
		common = object.Status.CommonStatus
	case *v1alpha1.Share:
		common = object.Status.CommonStatus
	case *v1alpha1.HostPolicy:
		common = object.Status.CommonStatus
	case *v1alpha1.ArrayHost:
		common = object.Status.CommonStatus
	case *v1alpha1.Schedule:
		common = object.Status.CommonStatus
	case *v1alpha1.Backup:
		common, phase = object.Status.CommonStatus, object.Status.Phase
	case *v1alpha1.Restore:
		common, phase = object.Status.CommonStatus, object.Status.Phase
	}
	return common, phase
}
