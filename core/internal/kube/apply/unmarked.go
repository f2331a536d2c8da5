package apply

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// CreateUnmarked makes an object that several owners share.
func (e *Engine) CreateUnmarked(ctx context.Context, object *unstructured.Unstructured) error {
	if err := e.create(ctx, object, nil); err != nil {
		e.writes.noteFailure(object, err)
		return fmt.Errorf("create %s: %w", Describe(object), err)
	}
	e.writes.note(object)
	return nil
}

// DeleteUnmarked removes an object for which the caller has other proof than
// marks. It fails with a conflict if the object has changed since.
func (e *Engine) DeleteUnmarked(ctx context.Context, live client.Object) error {
	proof := client.Preconditions{UID: new(live.GetUID()), ResourceVersion: new(live.GetResourceVersion())}
	err := e.client.Delete(ctx, clone(live), proof, client.PropagationPolicy(metav1.DeletePropagationBackground))
	if client.IgnoreNotFound(err) != nil {
		e.writes.noteFailure(live, err)
		return fmt.Errorf("delete %s: %w", Describe(live), err)
	}
	e.writes.noteDeletion(live)
	return nil
}

// AllowRepair slows the repair of an object that is not applied, as
// [Engine.Apply] does for those that are.
func (e *Engine) AllowRepair(object client.Object) error { return e.repairLimiter.allow(object) }
