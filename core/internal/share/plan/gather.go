package plan

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/provider"
)

// Reader finds the facts about one grant, and has no effects. It returns nil for an object
// that is absent. The planner never changes the objects that it returns.
type Reader interface {
	Volume(ctx context.Context, name string) (*corev1.PersistentVolume, error)
	// Claim, Pods and Quotas read in the tenant's namespace.
	Claim(ctx context.Context, name string) (*corev1.PersistentVolumeClaim, error)
	Pods(ctx context.Context) ([]Pod, error)
	Quotas(ctx context.Context) ([]corev1.ResourceQuota, error)
	// PairMembers returns the marked PVs and claims whose [PartnerOf] is partner.
	PairMembers(ctx context.Context, partner types.NamespacedName) ([]PairMember, error)
	// Users returns the PVs that have the volume among their [PossibleVolumes].
	Users(ctx context.Context, volume string) ([]*corev1.PersistentVolume, error)
	Siblings(volume string) Siblings
	// Plan and OrderResult may answer with [ErrNotKnown].
	Plan(ctx context.Context, request provider.PlanVolumeRequest) Answer
	OrderResult(volume provider.Volume) OrderResult
}

// Gather plans a grant, and reads into facts whatever the plan needs.
func Gather(ctx context.Context, share *Share, facts *Facts, reader Reader, now time.Time) (Outcome, error) {
	start := newGrant(share, facts, now)
	for {
		outcome := new(start).plan()
		if len(outcome.Needs) == 0 {
			return outcome, nil
		}
		for i, need := range outcome.Needs {
			if slices.ContainsFunc(outcome.Needs[:i], need.same) {
				continue
			}
			if err := facts.read(ctx, share, reader, need); err != nil {
				return Outcome{}, err
			}
		}
	}
}

func (n Need) same(other Need) bool {
	return n.Kind == other.Kind && n.Name == other.Name && n.Question == other.Question
}

func (f *Facts) read(ctx context.Context, share *Share, reader Reader, need Need) (err error) {
	switch need.Kind {
	case NeedVolume:
		var volume *corev1.PersistentVolume
		volume, err = reader.Volume(ctx, need.Name)
		put(&f.Volumes, need.Name, volume)
	case NeedClaim:
		var claim *corev1.PersistentVolumeClaim
		claim, err = reader.Claim(ctx, need.Name)
		put(&f.Claims, need.Name, claim)
	case NeedPods:
		f.Pods = new([]Pod)
		*f.Pods, err = reader.Pods(ctx)
	case NeedQuotas:
		f.Quotas = new([]corev1.ResourceQuota)
		*f.Quotas, err = reader.Quotas(ctx)
	case NeedPairMembers:
		claim := types.NamespacedName{Namespace: f.Name, Name: share.ClaimName(f.Name)}
		volumes, volumesErr := reader.PairMembers(ctx, claim)
		claims, claimsErr := reader.PairMembers(ctx, types.NamespacedName{Name: share.VolumeName(f.Name)})
		f.PairMembers, err = new(append(volumes, claims...)), errors.Join(volumesErr, claimsErr)
	case NeedUsers:
		var users []*corev1.PersistentVolume
		users, err = reader.Users(ctx, need.Name)
		put(&f.Users, need.Name, users)
	case NeedSiblings:
		put(&f.Siblings, need.Name, reader.Siblings(need.Name))
	case NeedPlan:
		put(&f.Plans, need.Question, reader.Plan(ctx, share.Request(f.Name, need.Question)))
	case NeedOrder:
		put(&f.Orders, OrderID{need.Order.Name, need.Order.Adopt}, reader.OrderResult(need.Order))
	}
	return err
}

func put[K comparable, V any](facts *map[K]V, key K, value V) {
	if *facts == nil {
		*facts = map[K]V{}
	}
	(*facts)[key] = value
}
