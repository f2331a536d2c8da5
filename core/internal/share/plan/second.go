package plan

import (
	"context"
	"fmt"

	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/orlop-storage/orlop/core/internal/kube/pv"
	"github.com/orlop-storage/orlop/core/provider"
)

// AskSharer answers a request for a Share with spec.fromClaim. To the rest of the
// planner, the first PV is then a volume that someone else looks after.
func (t *Terms) AskSharer(
	ctx context.Context, sharer provider.VolumeSharer, request provider.PlanVolumeRequest,
) Answer {
	claim, first := t.first.Claim, t.first.Volume
	second, err := sharer.ShareVolume(ctx, provider.ShareVolumeRequest{
		First: pv.MountOf(first), FirstName: first.Name, FirstNamespace: claim.Namespace,
		ReadOnly: request.ReadOnly, UniqueName: request.UniqueName(),
	})
	if err != nil {
		return Answer{Err: fmt.Errorf("claim %s/%s, of the driver %s, cannot be shared: %w",
			claim.Namespace, claim.Name, pv.MountOf(first).Driver, err)}
	}
	if _, offered := OfferOf(t.Share); offered && second.Common {
		return Answer{Err: errNotOwned(claim, "its StorageClass gives other namespaces the same data")}
	}
	second.Mount.NodeAffinity = nodesOf(first.Spec.NodeAffinity)
	return Answer{Plan: provider.PlanVolumeResponse{Volume: first.Name, Existing: true, Mount: second.Mount}}
}

// withSource completes a PV's spec with where its data is.
func withSource(
	spec *corev1ac.PersistentVolumeSpecApplyConfiguration, mount provider.Mount, access Access,
) *corev1ac.PersistentVolumeSpecApplyConfiguration {
	if mount.Driver != provider.InTreeNFS {
		return spec.WithCSI(csiSource(mount, access))
	}
	source := corev1ac.NFSVolumeSource().WithServer(mount.Attributes["server"]).WithPath(mount.Attributes["path"])
	if access == Read {
		source.WithReadOnly(true)
	}
	return spec.WithNFS(source)
}
