package admin

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/render"
)

const reasonLeaseExpired = "LeaseExpired"

// Health is the result of [Client.Check].
type Health struct {
	// Failing should be Ready now, and are not.
	Failing []State
	// Unchecked are the sources whose CRD has no room for a Ready condition.
	Unchecked []Ref
}

// Check finds all that should work now and does not. Backups and Restores count only
// while they are stuck, and a paused Schedule not at all. lease names the host's Lease,
// in any namespace. If that has run out it counts too, since status is then not renewed.
func (c *Client) Check(ctx context.Context, lease string) (Health, error) {
	owners, err := c.owners(ctx)
	if err != nil {
		return Health{}, err
	}
	health := Health{}
	if health.Failing, err = c.expiredLeases(ctx, lease); err != nil {
		return Health{}, err
	}
	for _, owner := range owners {
		state, err := stateOf(&owner)
		if err != nil {
			return Health{}, err
		}
		phase, _, _ := unstructured.NestedString(owner.Object, "status", "phase")
		isOwn := owner.GroupVersionKind().Group == v1alpha1.GroupVersion.Group
		due := status.Due(state.Kind, v1alpha1.Phase(phase), state.Reason) &&
			!status.IsTenantsFault(state.Kind, &owner, state.Reason)
		if state.Ready == metav1.ConditionTrue || isOwn && !due {
			continue
		}
		reports := true
		if !isOwn && state.Ready == metav1.ConditionUnknown {
			if reports, err = c.hasRoomForReady(ctx, &owner); err != nil {
				return Health{}, err
			}
		}
		if reports {
			health.Failing = append(health.Failing, state)
		} else {
			health.Unchecked = append(health.Unchecked, state.Ref)
		}
	}
	return health, nil
}

func (c *Client) hasRoomForReady(ctx context.Context, source *unstructured.Unstructured) (bool, error) {
	kind := source.GroupVersionKind()
	mapping, err := c.client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return false, err
	}
	crd := &unstructured.Unstructured{}
	crd.SetAPIVersion("apiextensions.k8s.io/v1")
	crd.SetKind("CustomResourceDefinition")
	if err := c.client.Get(ctx, client.ObjectKey{Name: mapping.Resource.GroupResource().String()}, crd); err != nil {
		return false, fmt.Errorf("read the CRD of %s: %w", refOf(source), err)
	}
	return render.HasRoomForConditions(crd, kind.Version)
}

// expiredLeases returns none if any Lease of the name is held, since a host that has
// moved leaves its old one behind. A host without leader election has none.
func (c *Client) expiredLeases(ctx context.Context, name string) ([]State, error) {
	var leases coordinationv1.LeaseList
	asked := time.Now()
	if err := c.client.List(ctx, &leases, client.MatchingFields{"metadata.name": name}); err != nil {
		return nil, fmt.Errorf("find the Lease %s: %w", name, err)
	}
	expired := []State{}
	for _, lease := range leases.Items {
		since := lease.CreationTimestamp.Time
		if lease.Spec.RenewTime != nil {
			since = lease.Spec.RenewTime.Time
		}
		holder, seconds := lease.Spec.HolderIdentity, lease.Spec.LeaseDurationSeconds
		if holder != nil && *holder != "" && seconds != nil && asked.Sub(since) < time.Duration(*seconds)*time.Second {
			return []State{}, nil
		}
		expired = append(expired, State{
			Ref:   Ref{Kind: "Lease", Namespace: lease.Namespace, Name: name},
			Ready: metav1.ConditionFalse, Reason: reasonLeaseExpired,
			Message: "no host has led since " + since.UTC().Format(time.RFC3339) + "; see the pods and their logs",
		})
	}
	return expired, nil
}
