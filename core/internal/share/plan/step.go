package plan

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// Action is what a [Step] does.
type Action string

// These apply [Step.Desired].
const (
	Create = Action(apply.Create)
	Update = Action(apply.Update)
	Repair = Action(apply.Repair)
	Adopt  = Action(apply.Adopt)
)

// These turn [Step.Live] into [Step.After].
const (
	// Close labels a PV, so that the admission policy refuses new pods its claim.
	Close Action = "close"
	// Rebind points a PV at its present claim.
	Rebind Action = "rebind"
	// Nudge touches a claim that the binder has missed.
	Nudge Action = "nudge"
	// Unprotect removes the protection finalizer from a deleted claim whose pods have all finished. The caller
	// must first confirm that with the API server.
	Unprotect Action = "unprotect"
	// Release takes Orlop's marks off.
	Release Action = "release"
	// SetFinalizer adds or removes a Share's finalizer on its first claim.
	SetFinalizer Action = "guard"
	// HandOver marks an object as [Step.Successor]'s. The caller must first confirm that
	// the successor is there, with its finalizer.
	HandOver Action = "hand over"
)

// These delete [Step.Live].
const (
	Delete Action = "delete"
	Evict  Action = "evict"
)

// These concern [Step.Volume], at the backend.
const (
	MakeVolume Action = "make volume"
	// CheckVolume is MakeVolume for a volume that should exist.
	CheckVolume  Action = "check volume"
	GrowVolume   Action = "grow volume"
	DeleteVolume Action = "delete volume"
	// DeferDeletion leaves DeleteVolume to a [v1alpha1.PendingDeletion].
	DeferDeletion Action = "delete volume later"
	// KeepVolume does nothing, and says why.
	KeepVolume Action = "keep volume"
)

// Step is one change, and why it is made.
type Step struct {
	Action Action
	Reason string

	Desired     apply.Desired
	Live, After client.Object
	Volume      provider.Volume
	// Folder is set if only that part of the volume is concerned.
	Folder string
	// Successor is the Share that takes over the object or the volume, if any.
	Successor *Terms
	// GraceSeconds is how long an evicted pod has to stop.
	GraceSeconds int64

	// Access is set on a step that gives it, and Cause on one that closes a claim.
	Access Access
	Cause  Cause

	// Confirm says that the step gives or takes access. The Share and the tenant come
	// from two watches, so the caller must first confirm that both held at once.
	Confirm bool
	// ExclusiveVolume is set if the step makes a PV on a volume that allows only one. The caller
	// must not take two steps for the same volume.
	ExclusiveVolume string
	// DryRun must pass first, if it is set.
	DryRun *DryRun
	// Held and AfterPods are set only by [Simulate]: the step waits for the brake,
	// or for pods to stop.
	Held, AfterPods bool
}

// Object returns what the step is about, or nil if that is a volume.
func (s Step) Object() client.Object {
	if s.Desired.Object != nil {
		return s.Desired.Object
	}
	return s.Live
}

// DryRun lists a new PV and claim that the API server must accept before the old ones are given up.
type DryRun struct {
	Objects []apply.Desired
	// FullQuotas have room only once the old claim is gone. Their refusal does not count.
	FullQuotas []string
}

// State is how far a grant has come.
type State int

// The states.
const (
	// Pending waits for an answer or for the next plan. Status does not report it.
	Pending State = iota
	// Idle is a tenant who has no claim, and is to have none.
	Idle
	// Absent is a tenant whom the Share names, and who does not exist.
	Absent
	// Held would lose its claim or its data, and waits for the brake.
	Held
	// Unsettled has a problem, or is on its way.
	Unsettled
	Bound
)

// GrantStatus is the state of a grant, for the Share's status and for other grants.
type GrantStatus struct {
	State  State
	Access Access
	// Problem says what blocks an Unsettled grant, and the remedy.
	Problem *status.Problem
	// Pods hold a claim that is to go.
	Pods []string
	// Note says what people should know of a Bound claim.
	Note string
	// Moves says that a Held grant's claim would lead to other data.
	Moves bool
	// Widens says that what a Held grant waits for is the Share's [Terms.Widening].
	Widens bool
	// SoftDeleted says that its volume was deleted at the backend, and can be undeleted.
	SoftDeleted bool
	// Paired says that it has, or is being given, the pair that the Share asks for.
	Paired bool
	// Warnings name settings that have no effect on it, or may keep its pods from mounting.
	Warnings []string

	// Volume is the planned volume, if that is known. View says that this Share does not
	// make it, and Given that the backend has given it to this tenant.
	Volume, Folder string
	View, Given    bool
}

// MayMove reports whether a fault has kept the planner from seeing which volume the grant leads to.
func (s GrantStatus) MayMove() bool {
	return s.State == Unsettled && s.Volume == "" && !s.Problem.Watched
}

// Outcome is the plan for one grant. Its status is the one after the steps.
type Outcome struct {
	// Needs are facts without which there is no plan. Nothing else is set then.
	Needs []Need

	GrantStatus
	Steps []Step
	// Pair is the PV and the PVC as they should be, if they can be.
	Pair []apply.Desired
	// Order is the volume that the backend is to keep for the grant, if any.
	Order *Order
	// RequeueAfter is when to plan again even if nothing changes. Zero is never.
	RequeueAfter time.Duration
	// Memory goes into the facts of the next plan.
	Memory Memory
}

// Order asks a backend for a volume.
type Order struct {
	Volume provider.Volume
	// Expected says that the volume should exist already, so a warning is due if it has to be made.
	Expected bool
}
