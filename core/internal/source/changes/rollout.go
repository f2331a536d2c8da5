package changes

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/workload"
)

// A rollout is held unless a user caused it. Each workload has two labels to tell: the
// hash of its pod template, and the provider build that rendered it. Rendering is
// pure, so if the same build renders a new template, a user has changed the source,
// an input or a setting.

func (s Source) labelTemplate(desired *unstructured.Unstructured) error {
	template, err := workload.TemplateHash(desired)
	if err != nil {
		return status.Failedf(v1alpha1.ReasonRefused, "%s: %v", apply.Describe(desired), err)
	}
	s.setTemplateLabels(desired, template)
	return nil
}

func (s Source) setTemplateLabels(desired *unstructured.Unstructured, template string) {
	addLabels(desired, labels.Set{
		v1alpha1.LabelTemplate: template, v1alpha1.LabelRenderer: apply.Hash([]byte(s.Provider.Build)),
	})
}

// planUnchangedWorkload plans a workload whose desired state is the one last applied, and
// reports whether it is. That avoids hashing the template, which is slow: with the live
// template label filled in, the hash of the whole object matches only if nothing has changed.
func (s Source) planUnchangedWorkload(step *Step) bool {
	desired, live := step.Apply.Object, step.Live
	if live == nil || !workload.Rolls(desired) || live.GetDeletionTimestamp() != nil {
		return false
	}
	recorded := live.GetLabels()
	if recorded[v1alpha1.LabelRolloutHeld] != "" || !s.Instance.Owns(step.Apply.Owner, live) ||
		s.keepRestartAnnotation(desired, live) != nil {
		return false
	}
	s.setTemplateLabels(desired, recorded[v1alpha1.LabelTemplate])
	action, _, err := s.Instance.Diff(*step.Apply, live)
	if err != nil || action == apply.Update {
		return false
	}
	step.Action = action
	return true
}

// Restarts reports whether a step replaces running pods. In doubt, it does.
func (s Source) Restarts(step Step) bool {
	if step.Err != nil || step.Apply == nil || step.Live == nil || step.Action == apply.None ||
		!workload.Rolls(step.Apply.Object) {
		return false
	}
	desired, live := *step.Apply, step.Live
	running, err := workload.TemplateHash(live)
	if err != nil || !reflect.DeepEqual(selector(desired.Object), selector(live)) {
		return true
	}
	if running == desired.Object.GetLabels()[v1alpha1.LabelTemplate] {
		return false
	}
	// The difference may be only what others have added, which stays.
	predicted, err := s.Instance.Predict(desired, live)
	if err != nil {
		return true
	}
	after, err := workload.TemplateHash(predicted)
	return err != nil || after != running
}

func selector(object *unstructured.Unstructured) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "selector")
	return value
}

// notCausedByUser reports whether no user's edit is behind a change of template.
func (s Source) notCausedByUser(desired, live *unstructured.Unstructured) bool {
	now, recorded := desired.GetLabels(), live.GetLabels()
	if recorded[v1alpha1.LabelTemplate] == now[v1alpha1.LabelTemplate] {
		// This undoes someone's change, unless the template is still held and was never applied.
		return recorded[v1alpha1.LabelRolloutHeld] != ""
	}
	// The inputs of a source that is being deleted are often deleted along with it.
	return s.Serving || recorded[v1alpha1.LabelRenderer] != now[v1alpha1.LabelRenderer]
}

// holdRollouts gathers the held workloads into one hold, with what must wait for them.
func (s Source) holdRollouts(plan *Plan) {
	var held, templates []string
	for _, step := range plan.Steps {
		if step.Held {
			held = append(held, step.Ref().String())
		}
		// All of them, so that an approval still fits when some have rolled.
		if step.Apply != nil && workload.Rolls(step.Apply.Object) {
			templates = append(templates, step.Ref().String()+" "+step.Apply.Object.GetLabels()[v1alpha1.LabelTemplate])
		}
	}
	if len(held) == 0 {
		return
	}
	for i, step := range plan.Steps {
		if step.WithRollout && step.Live != nil && step.Action != apply.None {
			plan.Steps[i].Held = true
		}
	}
	slices.Sort(templates)
	plan.Rollout = &v1alpha1.Hold{
		ID:     apply.Hash([]byte(strings.Join(templates, "\n"))),
		Reason: v1alpha1.ReasonRolloutHeld,
		Count:  len(held),
		Summary: fmt.Sprintf("restarting the pods of %s, which no edit asked for and `orlop plan` shows,",
			status.FirstFew(held, 5)),
	}
}

// MarkHeld labels a held workload with the template that it waits for.
func (s Source) MarkHeld(step Step, live *unstructured.Unstructured) error {
	marked, err := s.Instance.Mark(*step.Apply)
	if err != nil {
		return err
	}
	marks := labels.Merge(live.GetLabels(), labels.Set{v1alpha1.LabelRolloutHeld: "true"})
	for key, value := range marked.GetLabels() {
		if strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") {
			marks[key] = value
		}
	}
	// These two would claim that the desired state and the owner reference are in place.
	delete(marks, v1alpha1.LabelHash)
	delete(marks, v1alpha1.LabelTie)
	live.SetLabels(marks)
	return nil
}
