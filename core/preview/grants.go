package preview

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/share/survey"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
)

// grantReport turns grants' steps into changes.
type grantReport struct {
	*session
	// lost and gained say where each claim that is withdrawn, or is new, leads.
	lost, gained map[rendering.Ref]place
}

// place is where a PV leads: BACKEND/VOLUME, and the folder if there is one.
type place string

func placeOf(volume client.Object) place {
	marks := volume.GetAnnotations()
	return place(path.Join(marks[v1alpha1.AnnotationBackend], marks[v1alpha1.AnnotationVolume],
		marks[v1alpha1.AnnotationPath]))
}

func (r *grantReport) add(grant *survey.Grant) error {
	owner := shareRef(grant.Share.Object.Name)
	for _, desired := range grant.End.Pair {
		r.addObject(desired.Object)
	}
	subject, err := r.recordSteps(grant)
	switch problem := grant.End.Problem; {
	case problem == nil || problem.Reason == v1alpha1.ReasonBinding:
	case problem.Reason == v1alpha1.ReasonVolumeShared:
		r.warnf(owner, "tenant %s: %s", grant.Tenant, problem.Message)
		if subject != nil {
			subject.affect(Overlaps, "tenant "+grant.Tenant+": "+problem.Message)
		}
	case problem.Reason == v1alpha1.ReasonConflict:
		r.fail(owner, fmt.Errorf("tenant %s: %w", grant.Tenant, problem))
	default:
		r.fail(owner, problem)
	}
	return err
}

// recordSteps records a grant's changes. It returns the write on which to note their effects: that to
// the claim if there is one, else that to the PV, or nil.
func (r *grantReport) recordSteps(grant *survey.Grant) (subject *write, err error) {
	if r.offline() {
		return nil, nil
	}
	owner, held := shareRef(grant.Share.Object.Name), grant.Held()
	rendered := r.rendered[owner.Name]
	if rendered.changed {
		held = rendered.held || grant.Waits.Moves && held
	}
	var pods []string
	for _, change := range plan.Changes(grant.Steps) {
		change.Held = held && (change.Held || grant.Share.Deleting() && rendered.changed)
		switch change.Kind {
		case plan.KindVolume:
			r.recordAtBackend(grant.Share, change)
		case podKind.Kind:
			pods = append(pods, change.Name)
			ref := rendering.Ref{Kind: podKind.GroupKind(), Namespace: change.Namespace, Name: change.Name}
			r.others.put(ref, otherChange(owner, ref, change))
		default:
			before, beforeErr := r.encode(change.Before)
			after, afterErr := r.encode(change.After)
			if err := errors.Join(beforeErr, afterErr); err != nil {
				return nil, err
			}
			w := r.record(owner, Action(change.Action), before, after)
			w.reason = cmp.Or(w.reason, change.Reason)
			w.held, w.afterPods = w.held || change.Held, w.afterPods || change.AfterPods
			if subject == nil || change.Kind == claimKind.Kind {
				subject = w
			}
		}
	}
	if subject == nil {
		return nil, nil
	}
	r.explain(grant, subject)
	r.recordDoubtfulVolume(grant)
	if subject.held {
		subject.affect(Held, grant.HoldMessage())
	}
	if len(pods) > 0 {
		subject.affect(Restarts, "these pods are deleted: "+status.FirstFew(pods, 10))
	}
	return subject, nil
}

// explain notes on a write what a grant's steps do to access.
func (r *grantReport) explain(grant *survey.Grant, w *write) {
	tenant := "tenant " + grant.Tenant
	claim := rendering.Ref{
		Kind: claimKind.GroupKind(), Namespace: grant.Tenant, Name: grant.Share.ClaimName(grant.Tenant),
	}
	for _, step := range grant.Steps {
		switch {
		case step.Action == plan.Create && step.Object().GetNamespace() == "":
			if len(grant.Volumes) == 0 {
				r.gained[claim] = placeOf(step.After)
			}
			explainNewVolume(grant, step, w)
		case step.Action != plan.Close:
		case step.Cause == plan.Withdrawn:
			volume := step.Live.GetAnnotations()[v1alpha1.AnnotationVolume]
			w.affect(Withdraws, fmt.Sprintf("%s loses its claim on volume %s", tenant, volume))
			r.lost[w.ref] = placeOf(step.Live)
		case step.Cause.Reduces():
			w.affect(Withdraws, tenant+": "+step.Reason)
			if step.Cause == plan.Moved {
				w.affect(Moves, tenant+": "+step.Reason)
			} else {
				r.noteDoubt(grant, step, w)
			}
		default:
			r.warnf(shareRef(grant.Share.Object.Name), "the claim of %s is replaced once no pod holds it, because %s",
				tenant, step.Reason)
			r.noteDoubt(grant, step, w)
		}
	}
}

// explainNewVolume compares a new PV with the one that it follows. The cause for which that is
// closed does not tell: one edit may both demote a tenant and move its claim.
func explainNewVolume(grant *survey.Grant, create plan.Step, w *write) {
	tenant, end := "tenant "+grant.Tenant, grant.End
	if len(grant.Volumes) > 0 {
		old := grant.Volumes[0]
		cause, why := grant.Share.Relocation(old, end.Volume, end.Folder)
		folder := old.Annotations[v1alpha1.AnnotationPath]
		widened := cause == plan.Open && folder != "" && folder != end.Folder
		promoted := end.Access == plan.Write && plan.AccessOf(old) == plan.Read
		if cause == plan.Moved {
			w.affect(Moves, tenant+": "+why)
		} else if !widened && !promoted {
			return
		}
	}
	w.affect(Grants, fmt.Sprintf("%s may %s volume %s", tenant, create.Access, path.Join(end.Volume, end.Folder)))
}

// noteDoubt points out a replacement that the planner cannot tell from a move.
func (r *grantReport) noteDoubt(grant *survey.Grant, closing plan.Step, w *write) {
	switch {
	case closing.Live.GetAnnotations()[v1alpha1.AnnotationVolume] == "":
		w.affect(Moves, fmt.Sprintf("tenant %s gets volume %s, and its PV %s may lead elsewhere",
			grant.Tenant, grant.End.Volume, closing.Live.GetName()))
	case grant.Share.BackendInDoubt:
		w.affect(Moves, fmt.Sprintf("tenant %s does if Backend %s leads to another backend, which only a login tells",
			grant.Tenant, grant.Share.Backend.Name))
	}
}

// recordDoubtfulVolume shows the volume that a replaced claim would get on another backend.
func (r *grantReport) recordDoubtfulVolume(grant *survey.Grant) {
	closes := func(step plan.Step) bool { return step.Action == plan.Close }
	if grant.Share.BackendInDoubt && grant.End.Order != nil && slices.ContainsFunc(grant.Steps, closes) {
		r.recordAtBackend(grant.Share, plan.Change{
			Action: plan.Create, Kind: plan.KindVolume, Name: grant.End.Volume,
			Reason: "the Backend has changed, and the volume is made unless it is there, which only a login tells",
		})
	}
}

// noteHandovers points out the claims whose name passes to a Share of other data.
func (r *grantReport) noteHandovers() {
	for claim, from := range r.lost {
		if w, written := r.writes.get(claim); written && r.gained[claim] != "" && r.gained[claim] != from {
			w.affect(Moves, fmt.Sprintf("another Share takes its name, so it goes from %s to %s", from,
				r.gained[claim]))
		}
	}
}

func (s *session) recordAtBackend(share *survey.Share, step plan.Change) {
	ref := rendering.Ref{Name: step.Name}
	ref.Kind.Kind = step.Kind
	change := otherChange(shareRef(share.Object.Name), ref, step)
	change.Backend, change.Object = share.Backend.Name, change.Object+" on Backend "+share.Backend.Name
	if change.Action == Delete {
		change.Effects = []Effect{{DeletesData, step.Reason}}
	}
	// Backends on one account have their volumes in common.
	ref.Namespace = string(step.Action) + " " + cmp.Or(share.BackendID, share.Backend.Name)
	s.others.put(ref, change)
}

func otherChange(owner, ref rendering.Ref, step plan.Change) Change {
	return Change{
		Action: Action(step.Action), Kind: step.Kind, Namespace: step.Namespace, Name: step.Name, Reason: step.Reason,
		Object: ref.String(), Owner: owner.String(), Held: step.Held, AfterPods: step.AfterPods,
	}
}
