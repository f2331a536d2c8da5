package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/pv"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// AskSharer takes the place of PlanVolume for a Share with spec.fromClaim. It presents the first
// PV as an existing volume, which the planner never makes, grows or deletes.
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
		return Answer{Err: errNotOwned(claim, "its StorageClass may give other namespaces the same data")}
	}
	if second.Mount.NodeStageSecret, err = t.stageSecret(ctx, second, request.Current); err != nil {
		return Answer{Err: err}
	}
	second.Mount.NodeAffinity = nodesOf(first.Spec.NodeAffinity)
	return Answer{Plan: provider.PlanVolumeResponse{Volume: first.Name, Existing: true, Mount: second.Mount}}
}

// stageSecret chooses the Secret that the second PV can mount with. current is the mount of the
// tenant's PV, or nil.
func (t *Terms) stageSecret(
	ctx context.Context, second provider.ShareVolumeResponse, current *provider.Mount,
) (provider.SecretRef, error) {
	candidates := []provider.SecretRef{second.Mount.NodeStageSecret}
	if second.FallbackStageSecret.Name != "" {
		candidates = append(candidates, second.FallbackStageSecret)
	}
	switch {
	case len(second.StageSecretKeys) == 0 || candidates[0].Name == "":
		return candidates[0], nil
	case t.first.FindSecret == nil && current != nil && slices.Contains(candidates, current.NodeStageSecret):
		return current.NodeStageSecret, nil // A preview trusts the host's choice.
	case t.first.FindSecret == nil:
		return candidates[0], nil
	}
	found, err := t.first.FindSecret(ctx, candidates, second.StageSecretKeys)
	if err == nil && found.Name == "" {
		name, _ := t.FirstClaimName()
		err = status.Failedf(v1alpha1.ReasonSecretMissing,
			"claim %s cannot be shared until an administrator puts the keys %s into one of the Secrets %v",
			name, strings.Join(second.StageSecretKeys, " and "), candidates)
	}
	return found, err
}
