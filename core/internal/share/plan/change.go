package plan

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Replace is the action of a [Change] that deletes an object and makes it again.
const Replace Action = "replace"

// KindVolume is the kind of a [Change] at a backend.
const KindVolume = "Volume"

// Change is the net result of all the steps on one object or volume.
type Change struct {
	// Action is Create, Update, Adopt, Replace, Delete or Release.
	Action                Action
	Kind, Namespace, Name string
	Reason                string
	// Before and After are nil where the object is absent, and for a volume.
	Before, After client.Object
	// Held and AfterPods are set if they are set on any of its steps.
	Held, AfterPods bool
}

var netActions = map[Action]Action{
	Create: Create, Adopt: Adopt, Release: Release,
	Update: Update, Repair: Update, Close: Update, Rebind: Update, HandOver: Update, SetFinalizer: Update,
	Delete: Delete, Evict: Delete, Unprotect: Delete,
	MakeVolume: Create, GrowVolume: Update, DeleteVolume: Delete, DeferDeletion: Delete,
}

// NetAction returns the action of the [Change] that the step alone makes, or "" if it makes none.
func (s Step) NetAction() Action { return netActions[s.Action] }

// Changes merges steps into one change for each object, in the order in which each object is first changed.
func Changes(steps []Step) (changes []Change) {
	for _, step := range steps {
		action := step.NetAction()
		if action == "" {
			continue
		}
		next := Change{Action: action, Kind: KindVolume, Name: step.Volume.Name, Reason: step.Reason, Before: step.Live}
		if step.Folder != "" {
			next.Name = path.Join(next.Name, step.Folder)
		}
		if object := step.Object(); object != nil {
			next.Kind, next.Namespace, next.Name = kindOf(object), object.GetNamespace(), object.GetName()
		}
		i := slices.IndexFunc(changes, func(c Change) bool { return c.Kind == next.Kind && c.Name == next.Name })
		if i < 0 {
			i, changes = len(changes), append(changes, next)
		}
		change := &changes[i]
		change.After = step.After
		change.Held = change.Held || step.Held
		change.AfterPods = change.AfterPods || step.AfterPods
		switch {
		case action == Delete:
			if change.Action != Delete && step.Reason != "" {
				change.Reason = step.Reason
			}
			change.Action, change.After = Delete, nil
		case action == Create && (change.Action == Delete || change.Before != nil):
			change.Action = Replace
		case step.Action == Close && step.Live.GetDeletionTimestamp() != nil:
			change.Action, change.After = Delete, nil // It is terminating already, so no Delete step follows.
		}
	}
	return changes
}

func kindOf(object client.Object) string {
	switch _, pod := object.(*corev1.Pod); {
	case pod:
		return "Pod"
	case object.GetNamespace() == "":
		return "PersistentVolume"
	default:
		return "PersistentVolumeClaim"
	}
}
