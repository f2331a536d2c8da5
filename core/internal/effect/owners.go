package effect

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/kube/apply"
)

type ownershipKey struct{}

// ownership is what the gate knows of the work that a context belongs to.
type ownership struct {
	owned bool
	// paused names the first owner that is paused, if any.
	paused       string
	despitePause bool
}

func ownershipOf(ctx context.Context) ownership {
	m, _ := ctx.Value(ownershipKey{}).(ownership)
	return m
}

// OnBehalfOf names whom the work under ctx is for, besides those that ctx names
// already. It reads the owners now, so they may be changed afterwards.
func OnBehalfOf(ctx context.Context, owners ...client.Object) context.Context {
	m := ownershipOf(ctx)
	for _, owner := range owners {
		m.owned = true
		if m.paused == "" && apply.Paused(owner) {
			m.paused = apply.Describe(owner)
		}
	}
	return context.WithValue(ctx, ownershipKey{}, m)
}

// DespitePause lets the work under ctx pass a pause. It is for post hooks, since
// a pause must not leave an application frozen.
func DespitePause(ctx context.Context) context.Context {
	m := ownershipOf(ctx)
	m.despitePause = true
	return context.WithValue(ctx, ownershipKey{}, m)
}
