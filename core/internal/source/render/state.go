package render

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
)

// sourceState is what is remembered of a source between passes, to save requests
// and repeated Events. Losing it in a restart does no harm.
type sourceState struct {
	// source has only its kind, name and UID.
	source *metav1.PartialObjectMetadata
	// confirmedAbsent holds the objects that must not exist, and that the server said do not.
	confirmedAbsent map[rendering.Ref]bool
	// present holds the objects that existed after the last pass. It is nil before the first.
	present map[rendering.Ref]bool
	// linked holds the last desired state of each shared object.
	linked map[rendering.Ref]*unstructured.Unstructured
	// reported holds the status that each report was last given.
	reported map[rendering.Ref]map[string]any
	// announced is what Events last said of a source whose CRD has no conditions.
	announced *summary
	// orphaned keeps [changes.Source.Orphaned] for later passes.
	orphaned bool
}

func (r *reconciler) stateOf(key apply.Owner, source *unstructured.Unstructured) *sourceState {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.states[key]; known != nil && known.source.UID == source.GetUID() {
		return known
	}
	r.states[key] = &sourceState{
		source: &metav1.PartialObjectMetadata{
			TypeMeta:   metav1.TypeMeta{APIVersion: source.GetAPIVersion(), Kind: source.GetKind()},
			ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: source.GetUID()},
		},
		confirmedAbsent: map[rendering.Ref]bool{},
		reported:        map[rendering.Ref]map[string]any{},
		linked:          map[rendering.Ref]*unstructured.Unstructured{},
	}
	r.owned.register(key)
	return r.states[key]
}

func (r *reconciler) forget(key apply.Owner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.states[key]; known != nil {
		r.brake.Forget(known.source)
	}
	delete(r.states, key)
	delete(r.changedAt, key)
	r.readiness.Forget(key)
	r.owned.unregister(key)
}

func (r *reconciler) noteChange(key apply.Owner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.changedAt[key] = time.Now()
}

func (r *reconciler) lastChange(key apply.Owner) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.changedAt[key]
}
