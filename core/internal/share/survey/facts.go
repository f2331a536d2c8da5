package survey

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// reader is the [plan.Reader] of one grant.
type reader struct {
	*state
	grant *Grant
}

func (r reader) Volume(_ context.Context, name string) (*corev1.PersistentVolume, error) {
	return r.volumes[name], nil
}

func (r reader) Claim(_ context.Context, name string) (*corev1.PersistentVolumeClaim, error) {
	return r.claims[types.NamespacedName{Namespace: r.grant.Tenant, Name: name}], nil
}

func (r reader) PairMembers(_ context.Context, partner types.NamespacedName) (members []plan.PairMember, _ error) {
	for _, name := range slices.Sorted(maps.Keys(r.partners[partner])) {
		var object client.Object
		namespace, claimName, _ := strings.Cut(name, "/")
		if claim := r.claims[types.NamespacedName{Namespace: namespace, Name: claimName}]; claim != nil {
			object = claim
		} else if volume := r.volumes[name]; volume != nil {
			object = volume
		} else {
			continue
		}
		if key, ours := plan.KeyOf(r.Instance, object); ours && r.shares[key.Share] != nil &&
			plan.PartnerOf(object) == partner {
			members = append(members, plan.PairMember{Object: object, Owner: r.shares[key.Share].Terms})
		}
	}
	return members, nil
}

func (r reader) Pods(ctx context.Context) ([]plan.Pod, error) {
	return Pods(ctx, r.Cluster, r.grant.Tenant)
}

// Quotas returns none if it may not list them, as the controller does.
func (r reader) Quotas(ctx context.Context) (quotas []corev1.ResourceQuota, err error) {
	found, err := list[*corev1.ResourceQuota](ctx, r.Cluster, &corev1.ResourceQuotaList{},
		client.InNamespace(r.grant.Tenant))
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	for _, quota := range found {
		quotas = append(quotas, *quota)
	}
	return quotas, err
}

func (r reader) Users(_ context.Context, volume string) ([]*corev1.PersistentVolume, error) {
	return slices.DeleteFunc(r.volumesNamed(maps.Keys(r.users[volume])), func(user *corev1.PersistentVolume) bool {
		return !slices.Contains(plan.PossibleVolumes(user), volume)
	}), nil
}

func (r reader) Siblings(volume string) (siblings plan.Siblings) {
	own := r.grant.Share
	if holder := r.holders[plan.VolumeID{BackendID: own.backend(), Volume: volume}]; holder != r.grant.Tenant {
		siblings.Holder = holder
	}
	for _, other := range r.perTenant[r.grant.Tenant] {
		if other != r.grant && (other.Share.BackendID != "" || other.Share.backend() == own.backend()) {
			siblings.Grants = append(siblings.Grants, plan.Sibling{
				GrantStatus: other.End.GrantStatus, Share: other.Share.Object.Name, BackendID: other.Share.backend(),
			})
		}
	}
	return siblings
}

func (r reader) Plan(ctx context.Context, request provider.PlanVolumeRequest) plan.Answer {
	return r.grant.Share.ask(ctx, request)
}

// OrderResult refuses a second tenant a volume, as the backend's mark does.
func (r reader) OrderResult(volume provider.Volume) plan.OrderResult {
	holder := r.holders[plan.VolumeID{BackendID: r.grant.Share.backend(), Volume: volume.Name}]
	if holder != "" && volume.Tenant != "" && holder != volume.Tenant {
		return plan.OrderResult{Err: plan.ErrHeldBy(holder)}
	}
	return plan.OrderResult{Err: plan.ErrNotKnown}
}
