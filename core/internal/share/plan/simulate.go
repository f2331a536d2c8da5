package plan

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
)

// Unknown stands in for an id that the backend or the API server has yet to assign.
const Unknown = "(unknown until it is made)"

// maxRounds is more than the longest sequence of plans, which is that of a replacement.
const maxRounds = 16

// Forecast is all that a grant leads to.
type Forecast struct {
	// End is the last plan.
	End Outcome
	// Waits is the first status in which the grant waits for the brake or for pods, if there is one.
	Waits GrantStatus
	// Steps are those of all the plans. Each write has its result in After.
	Steps []Step
}

// Simulate plans a grant, applies the steps to facts, and plans again, until nothing is left to
// do. It assumes that holds are approved, that pods stop, and that no request fails.
func Simulate(ctx context.Context, share *Share, facts *Facts, reader Reader, now time.Time) (Forecast, error) {
	var forecast Forecast
	var held, afterPods bool
	for range maxRounds {
		outcome, err := Gather(ctx, share, facts, reader, now)
		if err != nil {
			return Forecast{}, err
		}
		forecast.End, facts.Memory = outcome, outcome.Memory
		if forecast.Waits.State == Pending && (outcome.State == Held || len(outcome.Pods) > 0) {
			forecast.Waits = outcome.GrantStatus
		}
		for _, step := range outcome.Steps {
			step.Held, step.AfterPods = held, afterPods
			if err := facts.simulateStep(share.Instance, &step); err != nil {
				return Forecast{}, err
			}
			forecast.Steps = append(forecast.Steps, step)
		}
		simulated := forecast.Steps[len(forecast.Steps)-len(outcome.Steps):]
		switch ordered := slices.ContainsFunc(outcome.Steps, func(step Step) bool { return step.Object() == nil }); {
		case outcome.State == Held:
			facts.Admitted, facts.Approved, held = true, true, true
		case outcome.Pair != nil && outcome.Problem != nil &&
			outcome.Problem.Reason == v1alpha1.ReasonBinding && !ordered && !facts.needsRebind(simulated):
			return forecast, nil
		case len(outcome.Steps) > 0:
		case len(outcome.Pods) > 0:
			*facts.Pods = slices.DeleteFunc(*facts.Pods, func(pod Pod) bool {
				return slices.Contains(outcome.Pods, pod.Name)
			})
			afterPods = true
			for i, step := range forecast.Steps {
				// A PV that was terminating already has no later step to say when it goes.
				forecast.Steps[i].AfterPods = step.AfterPods ||
					step.Action == Close && step.Live.GetDeletionTimestamp() != nil
			}
		case outcome.Problem == nil || outcome.Problem.Reason != v1alpha1.ReasonProgressing:
			return forecast, nil
		case !finalize(facts.Claims) && !finalize(facts.Volumes):
			now = now.Add(unstageWait)
		}
	}
	return Forecast{}, fmt.Errorf("the plan for tenant %s does not come to an end, which is a bug in Orlop", facts.Name)
}

// needsRebind reports whether steps have made a claim for a PV that still points at an earlier one.
func (f *Facts) needsRebind(steps []Step) bool {
	return slices.ContainsFunc(steps, func(step Step) bool {
		claim, isClaim := step.After.(*corev1.PersistentVolumeClaim)
		if !isClaim || step.Action != Create {
			return false
		}
		volume := f.Volumes[claim.Spec.VolumeName]
		return volume != nil && pointsAtOldClaim(volume, claim)
	})
}

// simulateStep changes the facts as the step would change the cluster.
func (f *Facts) simulateStep(instance apply.Instance, step *Step) (err error) {
	switch step.Action {
	case MakeVolume, CheckVolume:
		made := OrderResult{ID: Unknown}
		if step.Action == CheckVolume {
			made.ID = "" // so that the PV's handle is not compared with a guess
		}
		f.Orders[OrderID{step.Volume.Name, step.Volume.Adopt}] = made
	case GrowVolume:
		f.Orders[OrderID{step.Volume.Name, step.Volume.Adopt}] = OrderResult{
			CapacityBytes: step.Volume.Share.CapacityBytes,
		}
	case Evict:
		*f.Pods = slices.DeleteFunc(*f.Pods, func(pod Pod) bool { return pod.UID == step.Live.GetUID() })
	case Create, Update, Repair, Adopt:
		if step.After, err = applied(instance, step.Desired, step.Live); err != nil {
			return err
		}
	default:
	}
	switch object := step.Object(); {
	case object == nil || step.Action == Evict:
	case object.GetNamespace() == "":
		f.Volumes[object.GetName()], _ = step.After.(*corev1.PersistentVolume)
	case step.Action == Unprotect:
		f.Claims[object.GetName()] = nil
	default:
		f.Claims[object.GetName()], _ = step.After.(*corev1.PersistentVolumeClaim)
	}
	// CheckVolume leaves the id empty, but the PV that follows a deleted one may need it for its handle.
	for id, made := range f.Orders {
		if step.Action == Delete && made.ID == "" && made.Err == nil {
			f.Orders[id] = OrderResult{ID: Unknown}
		}
	}
	return nil
}

// finalize removes the objects that are terminating, and reports whether there were any.
func finalize[T any, P interface {
	*T
	client.Object
}](objects map[string]P) (found bool) {
	for name, object := range objects {
		if object != nil && object.GetDeletionTimestamp() != nil {
			objects[name], found = nil, true
		}
	}
	return found
}

// applied returns what the API server would make of applying desired to live, or to nil.
func applied(instance apply.Instance, desired apply.Desired, live client.Object) (client.Object, error) {
	var result client.Object = &corev1.PersistentVolumeClaim{}
	if desired.Object.GetNamespace() == "" {
		result = &corev1.PersistentVolume{}
	}
	after, err := instance.Mark(desired)
	if live != nil && err == nil {
		before := &unstructured.Unstructured{}
		if before.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(live); err == nil {
			before.SetGroupVersionKind(desired.Object.GroupVersionKind())
			after, err = instance.Predict(desired, before)
		}
	}
	if err != nil {
		return nil, err
	}
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(after.Object, result)
	if live == nil {
		result.SetUID(Unknown)
	}
	return result, err
}
