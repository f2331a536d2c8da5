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
	// Unprotect lets a deleted claim go that only finished pods name. The caller
	// must first confirm that with the API server.
	Unprotect Action = "unprotect"
	// Release takes Orlop's marks off.
	Release Action = "release"
	// SetFinalizer adds or removes a Share's finalizer on its first claim.
	SetFinalizer Action = "guard"
	// HandOver marks an object as [Step.Successor]'s. The caller must first confirm that
	// the heir is there, with its finalizer.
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
	// ExclusiveVolume is the volume of a new PV that must be its only one. The caller must keep
	// two such steps from both being taken.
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

// DryRun is a dry run of making a pair, before the pair that it replaces is given up.
type DryRun struct {
	Objects []apply.Desired
	// FullQuotas have room only once the old claim is gone. Their refusal does not count.
	FullQuotas []string
}

// State is how far a grant has come.
type State int

// The states.
const (
	// Pending waits for an answer, or for the next look. It is no news for status.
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

// GrantStatus is what others need to know of a grant.
type GrantStatus struct {
	State  State
	Access Access
	// Problem says what blocks an Unsettled grant, and the remedy.
	Problem *status.Problem
	// Pods hold a claim that is to go.
	Pods []string
	// Note says what people should know of a Bound claim.
	Note string
	// Moves says that a Held grant would keep its claim and lose its data.
	Moves bool
	// Widens says that what a Held grant waits for is the Share's [Terms.Widening].
	Widens bool
	// SoftDeleted says that its volume was deleted at the backend, and can be undeleted.
	SoftDeleted bool
	// Paired says that it has, or is being given, the pair that the Share asks for.
	Paired bool
	// Warnings name settings that have no effect on it, or may keep its pods from mounting.
	Warnings []string

	// Volume is the planned volume, if that is known. View says that others look
	// after it, and Given that the backend has given it to this tenant.
	Volume, Folder string
	View, Given    bool
}

// Outcome is the plan for one grant. Its standing is that after the steps.
type Outcome struct {
	// Needs are facts without which there is no plan. Nothing else is set then.
	Needs []Need

	GrantStatus
	Steps []Step
	// Pair is the PV and the PVC as they should be, if they can be.
	Pair []apply.Desired
	// Order is the volume that the backend is to keep for the grant, if any.
	Order *Order
	// RequeueAfter is when to look again, though nothing changes. Zero is never.
	RequeueAfter time.Duration
	// Memory is for the next look's facts.
	Memory Memory
}

// Order asks a backend for a volume.
type Order struct {
	Volume provider.Volume
	// Expected says that the volume should exist, so that making it is news.
	Expected bool
}
