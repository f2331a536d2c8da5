// Package brake holds mass removals, and other changes that need a person's
// approval, until `orlop approve`.
package brake

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// Window is the time over which removals add up.
const Window = 5 * time.Minute

// Limits says when a removal is a mass removal: when it passes both.
type Limits struct {
	Count    int
	Fraction float64
}

// The default limits.
const (
	DefaultCount    = 10
	DefaultFraction = 0.5
)

// LimitsOf reads limits as options give them: zero is the default, and a negative number is zero.
func LimitsOf(count int, fraction float64) Limits {
	return Limits{Count: max(0, cmp.Or(count, DefaultCount)), Fraction: max(0, cmp.Or(fraction, DefaultFraction))}
}

// Exceeded reports whether losing that many of a total is a mass removal.
func (l Limits) Exceeded(lost, total int) bool {
	return lost > l.Count && float64(lost) > l.Fraction*float64(total)
}

// Holds reports whether a removal would be held. It is for previews: [Brake.Review] also counts
// the removals of the last minutes.
func (l Limits) Holds(owner metav1.Object, lost, total int) bool {
	return l.Exceeded(lost, total) || lost > 0 && l.stillHeld(owner, lost)
}

// stillHeld keeps time, a restart or new claims from ending a hold. It ends when
// the removal has become a small one.
func (l Limits) stillHeld(owner metav1.Object, lost int) bool {
	current, _ := HoldOf(owner)
	return current.Reason == v1alpha1.ReasonRemovalHeld && !current.Always &&
		(lost >= current.Count || lost > l.Count)
}

// Loss is a claim or host that would be removed.
type Loss struct {
	// UID is that of the PV or ArrayHost. A loss that passed the brake for one
	// owner, such as a source, passes for the next in the chain.
	UID  types.UID
	Name string
}

// Removal is all that an owner wants to remove and has not begun to.
type Removal struct {
	// Owner gets the hold as an annotation, and is updated in place.
	Owner client.Object
	// Noun is "claims" or "hosts".
	Noun   string
	Losses []Loss
	// Total is how many the Shares or policy concerned hold, Losses included.
	Total int
	// Risk, if set, needs an approval of its own, after any for the losses.
	Risk *Risk
}

// Risk is a change that is held however few it concerns.
type Risk struct {
	// Key identifies this change to this owner.
	Key, Summary string
	// Losses follow from it, and are approved with it.
	Losses []Loss
}

// Brake decides on removals.
type Brake struct {
	limits Limits
	engine *apply.Engine
	log    *slog.Logger
	held   *prometheus.GaugeVec
	now    func() time.Time

	mu sync.Mutex
	// admitted holds the time until which each loss may be carried out.
	admitted map[fingerprint]time.Time
	// recent holds each owner's unapproved losses within the window.
	recent map[types.UID]map[fingerprint]time.Time
}

// New returns a brake. held, by kind and name, counts the removals on hold.
func New(limits Limits, engine *apply.Engine, log *slog.Logger, held *prometheus.GaugeVec) *Brake {
	return &Brake{
		limits: limits, engine: engine, log: log, held: held, now: time.Now,
		admitted: map[fingerprint]time.Time{}, recent: map[types.UID]map[fingerprint]time.Time{},
	}
}

// Review returns nil if all the losses may be carried out, and a RemovalHeld
// [status.Problem] if not. Call it also when there are none, to end a hold.
func (b *Brake) Review(ctx context.Context, removal Removal) error {
	owner := removal.Owner
	fresh, mass := b.admitIfSmall(removal)
	hold, losses := describe(removal, fresh), removal.Losses
	switch risk := removal.Risk; {
	case mass:
	case risk == nil:
		b.Forget(owner)
		return b.Clear(ctx, owner, v1alpha1.ReasonRemovalHeld)
	default:
		hold.ID, hold.Summary, hold.Always = apply.Hash([]byte(risk.Key)), risk.Summary, true
		hold.Count, losses = max(1, len(risk.Losses)), slices.Concat(losses, risk.Losses)
	}
	if owner.GetAnnotations()[v1alpha1.AnnotationApproved] != hold.ID {
		b.held.WithLabelValues(gaugeLabels(owner)...).Set(float64(hold.Count))
		return b.Require(ctx, owner, hold)
	}
	approved := admission{until: b.now().Add(approvalLife), losses: fingerprints(losses)}
	if err := b.annotate(ctx, owner, map[string]string{
		v1alpha1.AnnotationAdmitted: approved.String(), v1alpha1.AnnotationHeld: "", v1alpha1.AnnotationApproved: "",
	}); err != nil {
		return err
	}
	b.mu.Lock()
	b.admit(approved)
	delete(b.recent, owner.GetUID())
	b.mu.Unlock()
	b.Forget(owner)
	b.log.Info("removal approved", "owner", apply.Describe(owner), "id", hold.ID, "summary", hold.Summary)
	if mass && removal.Risk != nil {
		return b.Review(ctx, removal) // That approval was not for the risk.
	}
	return nil
}

// Admitted reports whether a loss has passed the brake.
func (b *Brake) Admitted(uid types.UID) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.admitted[fingerprintOf(uid)].After(b.now())
}

// Forget drops an owner from the metric. Call it when the owner goes.
func (b *Brake) Forget(owner client.Object) { b.held.DeleteLabelValues(gaugeLabels(owner)...) }

// admitIfSmall returns the losses that have not passed before, and admits them unless
// they make a mass removal.
func (b *Brake) admitIfSmall(removal Removal) (fresh []Loss, mass bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now, owner := b.now(), removal.Owner.GetUID()
	// After a restart, the next owner in the chain may still need this one's approval.
	if approved := parseAdmission(
		removal.Owner.GetAnnotations()[v1alpha1.AnnotationAdmitted]); approved.until.After(now) {
		b.admit(approved)
	}
	if len(removal.Losses) == 0 {
		return nil, false
	}
	b.expire(now)

	alreadyRemoved := len(b.recent[owner])
	for _, loss := range removal.Losses {
		if _, counted := b.recent[owner][fingerprintOf(loss.UID)]; counted {
			alreadyRemoved--
		} else if !b.admitted[fingerprintOf(loss.UID)].After(now) {
			fresh = append(fresh, loss)
		}
	}
	if len(fresh) == 0 {
		return nil, false
	}
	if b.limits.stillHeld(removal.Owner, len(fresh)) ||
		b.limits.Exceeded(len(b.recent[owner])+len(fresh), removal.Total+alreadyRemoved) {
		return fresh, true
	}
	if b.recent[owner] == nil {
		b.recent[owner] = map[fingerprint]time.Time{}
	}
	passed := admission{until: now.Add(Window), losses: fingerprints(fresh)}
	for _, loss := range passed.losses {
		b.recent[owner][loss] = passed.until
	}
	b.admit(passed)
	return fresh, false
}

func (b *Brake) admit(a admission) {
	for _, loss := range a.losses {
		if a.until.After(b.admitted[loss]) {
			b.admitted[loss] = a.until
		}
	}
}

func (b *Brake) expire(now time.Time) {
	past := func(_ fingerprint, until time.Time) bool { return !until.After(now) }
	maps.DeleteFunc(b.admitted, past)
	for owner, losses := range b.recent {
		if maps.DeleteFunc(losses, past); len(losses) == 0 {
			delete(b.recent, owner)
		}
	}
}

func describe(removal Removal, losses []Loss) v1alpha1.Hold {
	names, uids := make([]string, len(losses)), make([]string, len(losses))
	for i, loss := range losses {
		names[i], uids[i] = loss.Name, string(loss.UID)
	}
	slices.Sort(names)
	slices.Sort(uids)
	return v1alpha1.Hold{
		ID:     apply.Hash([]byte(strings.Join(uids, ","))),
		Reason: v1alpha1.ReasonRemovalHeld,
		Count:  len(losses),
		Summary: fmt.Sprintf("removing %d of %d %s (%s)", len(losses), removal.Total, removal.Noun,
			status.FirstFew(names, 5)),
	}
}

func gaugeLabels(owner client.Object) []string {
	kind, name, _ := strings.Cut(apply.Describe(owner), " ")
	return []string{kind, name}
}
