package changes

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	shareplan "github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

var shareKind = provider.Kind{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Share", Resource: "shares"}

func (w *world) share(options provider.Rendered, writers ...any) rendering.Object {
	options.Ownership = provider.OwnershipMarked
	share := w.object(shareKind, "data", options)
	share.Desired.Object["spec"] = map[string]any{"writers": map[string]any{"namespaces": writers}}
	return share
}

// tenancyOf returns a Tenancy that has already listed the tenants, each with a PV of the Share.
func tenancyOf(names ...string) *Tenancy {
	tenancy, tenants := NewTenancy(nil, ""), map[string]*shareplan.Tenant{}
	for _, name := range names {
		volume := &corev1.PersistentVolume{}
		volume.UID, volume.Annotations = types.UID(name), map[string]string{v1alpha1.AnnotationTenant: name}
		tenants[name], tenancy.volumes["data"] = &shareplan.Tenant{}, append(tenancy.volumes["data"], volume)
	}
	tenancy.tenants = map[schema.GroupVersionKind]map[string]*shareplan.Tenant{shareplan.NamespaceKind(): tenants}
	return tenancy
}

func TestWhichClaimsAChangeOfSharesLoses(t *testing.T) {
	for name, c := range map[string]struct {
		// writers is nil if the Share is no longer rendered.
		writers  []any
		released bool
		losses   int
		// held is the step once the brake holds it.
		held string
	}{
		"no change":        {writers: []any{"ann", "bob"}, held: "unchanged"},
		"one more writer":  {writers: []any{"ann", "bob", "eve"}, held: "update"},
		"one fewer writer": {writers: []any{"ann"}, losses: 1, held: "update, keeping claims"},
		"dropped":          {losses: 2, held: "delete, held"},
		"released":         {released: true, held: "delete, held"},
	} {
		w := newWorld(t)
		w.Provider.Writes = []provider.Kind{shareKind}
		w.create(w.share(options{Release: c.released}, "ann", "bob"))
		var objects []rendering.Object
		if c.writers != nil {
			objects = append(objects, w.share(options{}, c.writers...))
		}
		if c.released {
			markDeleted(w.Object)
		}
		plan := w.Plan(t.Context(), objects, w)
		withdrawal, err := w.Withdrawal(t.Context(), plan, tenancyOf("ann", "bob"))
		require.NoError(t, err, name)
		assert.Len(t, withdrawal.Losses, c.losses, name)

		w.HoldWithdrawal(&plan, withdrawal)
		step := plan.Steps[0]
		held := fmt.Sprint(step.Action)
		if step.Held {
			held += ", held"
		} else if step.Apply.Object.GetAnnotations()[v1alpha1.AnnotationKeepClaims] != "" {
			held += ", keeping claims"
		}
		assert.Equal(t, c.held, held, name)
		assert.Equal(t, c.released, w.Pruned(step).GetAnnotations()[v1alpha1.AnnotationReleaseClaims] != "", name)
	}
}
