package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// The bounds on status, which the API's comments state.
const (
	maxUnsettled = 20
	maxPodNames  = 10
	maxWarnings  = 10
)

// Tally sums a Share's grants up for its status.
type Tally struct {
	Grants int32
	// Count has the number of grants in each state.
	Count [Bound + 1]int32
	// Unsettled has the most serious of the grants in that state, the worst first.
	Unsettled []v1alpha1.UnsettledGrant

	// Paired says that some tenant has its pair.
	Paired bool

	absent, warnings []string
	// noted is the first tenant, by name, of those with a note.
	noted, note string
	notes       int
}

// Add counts one grant.
func (t *Tally) Add(tenant string, grant GrantStatus) {
	t.Count[grant.State]++
	if grant.Access != None {
		t.Grants++
	}
	t.Paired = t.Paired || grant.Paired
	t.Warn(grant.Warnings...)
	if grant.State == Absent {
		t.absent = append(t.absent, tenant)
	}
	if grant.Note != "" {
		if t.notes++; t.notes == 1 || tenant < t.noted {
			t.noted, t.note = tenant, grant.Note
		}
	}
	if grant.State != Unsettled {
		return
	}
	entry := v1alpha1.UnsettledGrant{Tenant: tenant, Reason: grant.Problem.Reason}
	at, _ := slices.BinarySearchFunc(t.Unsettled, entry, func(a, b v1alpha1.UnsettledGrant) int {
		return cmp.Or(cmp.Compare(status.Severity(b.Reason), status.Severity(a.Reason)),
			cmp.Compare(a.Tenant, b.Tenant))
	})
	if at < maxUnsettled {
		entry.Message, entry.Pods = status.Clip(grant.Problem.Message), grant.Pods[:min(len(grant.Pods), maxPodNames)]
		t.Unsettled = slices.Insert(t.Unsettled, at, entry)
		t.Unsettled = t.Unsettled[:min(len(t.Unsettled), maxUnsettled)]
	}
}

// Warn adds warnings.
func (t *Tally) Warn(warnings ...string) {
	for _, warning := range warnings {
		if at, found := slices.BinarySearch(t.warnings, status.Clip(warning)); !found && at < maxWarnings {
			t.warnings = slices.Insert(t.warnings, at, status.Clip(warning))
		}
	}
}

// Warnings returns the first few, sorted and each once.
func (t *Tally) Warnings() []string { return t.warnings[:min(len(t.warnings), maxWarnings)] }

// Empty reports whether the Share has no grant in any state.
func (t *Tally) Empty() bool { return t.Count == [Bound + 1]int32{} }

// Problem returns the most serious problem of any grant, or nil.
func (t *Tally) Problem() *status.Problem {
	if len(t.Unsettled) == 0 {
		return nil
	}
	first := t.Unsettled[0]
	message := fmt.Sprintf("tenant %s: %s", first.Tenant, first.Message)
	if more := t.Count[Unsettled] - 1; more > 0 {
		message += fmt.Sprintf(" (and %d more in status.unsettled)", more)
	}
	return &status.Problem{Reason: first.Reason, Message: message}
}

// ReadyMessage describes a Share that has no problem.
func (t *Tally) ReadyMessage() string {
	message := fmt.Sprintf("%d of %d claims are bound", t.Count[Bound], t.Grants)
	if len(t.absent) > 0 {
		slices.Sort(t.absent)
		message += "; named, but not in the cluster: " + status.FirstFew(t.absent, maxPodNames)
	}
	if t.notes > 0 {
		message += fmt.Sprintf("; tenant %s: %s", t.noted, t.note)
	}
	if t.notes > 1 {
		message += fmt.Sprintf(" (and %d more)", t.notes-1)
	}
	return message
}
