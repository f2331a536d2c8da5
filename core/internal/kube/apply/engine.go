package apply

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// Engine writes objects for one instance.
type Engine struct {
	Instance
	client        client.Client
	writes        *recentWrites
	repairLimiter *repairLimiter
	nameListings  *nameListings
}

// NewEngine returns an engine over a client that has no cache.
func NewEngine(instance Instance, direct client.Client) *Engine {
	return &Engine{
		Instance:      instance,
		client:        client.WithFieldOwner(direct, instance.FieldManager()),
		writes:        newRecentWrites(),
		repairLimiter: newRepairLimiter(),
		nameListings:  &nameListings{byScope: map[Scope]*nameListing{}},
	}
}

// Result is what [Engine.Apply] did.
type Result struct {
	Action Action
	// Object is the server's answer, or nil if nothing was sent. After a create,
	// it may lack the server's defaults.
	Object *unstructured.Unstructured
}

// Apply makes live as desired, and sends nothing if it is. Pass nil for an
// object that [Engine.Read] did not find.
func (e *Engine) Apply(ctx context.Context, desired Desired, live client.Object) (Result, error) {
	action, object, err := e.Diff(desired, live)
	if err != nil || action == None {
		return Result{Action: None}, err
	}
	if action == Repair {
		if err := e.repairLimiter.allow(object); err != nil {
			return Result{Action: None}, err
		}
	}
	name := Describe(object)
	if action == Create {
		err = e.create(ctx, object, desired.typed)
	} else {
		object = object.DeepCopy() // The server's answer is decoded into it.
		err = e.update(ctx, desired, object, live)
	}
	if err != nil {
		e.writes.noteFailure(object, err)
		return Result{Action: None}, fmt.Errorf("%s %s: %w", action, name, explainRefusal(err))
	}
	e.writes.note(object)
	return Result{Action: action, Object: object}, nil
}

// create is faster than an apply, and refuses a name that was taken meanwhile.
// typed is object in its Go type and without marks, or nil.
func (e *Engine) create(ctx context.Context, object *unstructured.Unstructured, typed client.Object) error {
	var sent client.Object
	if typed == nil {
		sent = asBuiltIn(object)
	} else {
		sent = clone(typed)
		sent.SetLabels(object.GetLabels())
		sent.SetAnnotations(object.GetAnnotations())
	}
	err := e.client.Create(ctx, sent, client.FieldValidation(metav1.FieldValidationStrict))
	if apierrors.IsAlreadyExists(err) {
		e.nameListings.drop(object.GroupVersionKind())
	}
	if err != nil {
		return err
	}
	object.SetUID(sent.GetUID())
	object.SetResourceVersion(sent.GetResourceVersion())
	object.SetGeneration(sent.GetGeneration())
	object.SetCreationTimestamp(sent.GetCreationTimestamp())
	return nil
}

// asBuiltIn returns object in its Go type, which travels as protobuf and so costs
// both ends far less. What that type cannot hold is left for the server to judge.
func asBuiltIn(object *unstructured.Unstructured) client.Object {
	blank, _ := clientgoscheme.Scheme.New(object.GroupVersionKind())
	typed, known := blank.(client.Object)
	if !known ||
		runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true) != nil {
		object.Object = runtime.DeepCopyJSON(object.Object) // The server's answer is decoded into it.
		return object
	}
	return typed
}

func (e *Engine) update(
	ctx context.Context, desired Desired, object *unstructured.Unstructured, live client.Object,
) error {
	if err := e.takeFields(ctx, desired, object, live); err != nil {
		return err
	}
	// With a UID, an apply fails rather than making a deleted object again.
	object.SetUID(live.GetUID())
	err := e.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.ForceOwnership)
	if !desired.Recreate || !changesImmutableField(object.GroupVersionKind().GroupKind(), err) {
		return err
	}
	object.SetUID("")
	// The old object must not go for one that the server would refuse. Validation
	// comes before the check of the name.
	if err := e.client.Create(ctx, object.DeepCopy(), client.DryRunAll); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	if err := e.remove(ctx, live); err != nil {
		return err
	}
	if err := e.create(ctx, object, desired.typed); err != nil {
		return err
	}
	return e.carryMetadata(ctx, live, object)
}

// Delete removes live, given proof that it is the owner's: our marks, and a UID
// that still matches. It succeeds if live is gone or going.
func (e *Engine) Delete(ctx context.Context, owner Owner, live client.Object) error {
	switch {
	case live.GetDeletionTimestamp() != nil:
		return nil
	case !e.Owns(owner, live):
		return status.Failedf(v1alpha1.ReasonConflict, "%s does not belong to %s, so it is not deleted",
			Describe(live), owner)
	case Paused(live):
		return status.Paused(Describe(live))
	}
	return e.DeleteProven(ctx, live)
}

// DeleteProven is [Engine.Delete] for a caller that has proof of its own.
func (e *Engine) DeleteProven(ctx context.Context, live client.Object) error {
	if live.GetDeletionTimestamp() != nil {
		return nil
	}
	if err := e.remove(ctx, live); err != nil {
		return fmt.Errorf("delete %s: %w", Describe(live), err)
	}
	return nil
}

func (e *Engine) remove(ctx context.Context, live client.Object) error {
	err := e.client.Delete(ctx, clone(live), client.Preconditions{UID: new(live.GetUID())},
		client.PropagationPolicy(metav1.DeletePropagationBackground))
	if client.IgnoreNotFound(err) != nil {
		e.writes.noteFailure(live, err)
		return err
	}
	e.writes.noteDeletion(live)
	return nil
}

// explainRefusal corrects the server, which answers an apply of a malformed
// object with a 500 that no retry cures.
func explainRefusal(err error) error {
	if strings.Contains(err.Error(), "failed to create typed patch object") {
		return &status.Problem{Reason: v1alpha1.ReasonRefused, Message: err.Error(), RetryAfter: status.SlowRetry}
	}
	return err
}

func clone[T client.Object](object T) T {
	return object.DeepCopyObject().(T)
}
