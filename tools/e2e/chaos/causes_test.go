package chaos_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// TestKnownCauses brings about, every time, what random faults have hit by luck.
// The model is the judge here too.
func TestKnownCauses(t *testing.T) {
	t.Parallel()
	r := newRig(t, "causes")
	wish := firstWish(rand.New(rand.NewPCG(0, 0)))
	for tenant := range wish.Tenants {
		wish.Tenants[tenant] = "idle"
	}
	wish.Shares = map[string]model.Share{}
	r.furnish(wish)

	for _, cause := range []struct {
		name string
		play func(*rig)
	}{
		{"an old Share meets a new label", (*rig).lagShare},
		{"an old label meets a new Share", (*rig).lagTenant},
		{"a Share goes before a new leader has seen its last pair", (*rig).deleteShareUnseen},
		{"a leader thaws after its successor has begun", (*rig).thawLate},
	} {
		t.Log(cause.name)
		r.rest()
		r.model.Rest() // Nothing from before is an excuse.
		cause.play(r)
		r.rest()
	}
}

func (r *rig) grantTo(teams ...string) {
	r.setShare("logs", writtenBy("logs", teams...))
}

func writtenBy(container string, teams ...string) model.Share {
	return model.Share{
		Container: container, GiB: 1, Readers: model.Audience{Teams: []string{"none"}},
		Writers: model.Audience{Teams: teams},
	}
}

func (r *rig) move(tenant, team string) {
	r.wish.Tenants[tenant] = team
	r.model.Want(r.wish)
	r.putTenant(tenant)
}

// lagging makes changes that Orlop's watches of a resource do not show, and
// gives it time to act on the rest.
func (r *rig) lagging(resource string, change func()) {
	defer r.api.Stall(resource)()
	change()
	r.awaitChecks(2)
}

func (r *rig) awaitChecks(count int64) {
	until := r.checks.Load() + count
	r.await(func() error {
		if r.checks.Load() < until {
			return errors.New("the leader does not check its backend")
		}
		return nil
	})
}

// Ann keeps her grant throughout, and Bob never has one.
func (r *rig) lagShare() {
	r.move("ann", "a")
	r.move("bob", "idle")
	r.grantTo("a", "b")
	r.rest()
	r.lagging("shares", func() {
		r.grantTo("a", "c")
		r.move("ann", "c")
		r.move("bob", "b")
	})
}

func (r *rig) lagTenant() {
	r.move("ann", "c")
	r.move("bob", "b")
	r.grantTo("c", "d")
	r.rest()
	r.lagging("namespaces", func() {
		r.move("ann", "d")
		r.move("bob", "idle")
		r.grantTo("b", "d")
	})
}

func (r *rig) deleteShareUnseen() {
	r.move("ann", "d")
	r.rest()
	defer r.api.Stall("persistentvolumeclaims")()
	r.lagging("persistentvolumes", func() {
		r.setShare("work", writtenBy("work", "d"))
		r.await(func() error {
			if !slices.ContainsFunc(r.model.Live(model.Claim), func(claim model.Thing) bool {
				return claim.Name == "work"
			}) {
				return errors.New("ann has no claim")
			}
			return nil
		})

		r.awaitLeader().Kill()
		r.move("ann", "idle") // or the successor would think of her by itself
		delete(r.wish.Shares, "work")
		r.model.Want(r.wish)
		r.remove(&v1alpha1.Share{ObjectMeta: e2e.Named("work")})
		r.awaitLeader()
	})
}

// The thawed leader finds work in its watches, which its successor has done.
func (r *rig) thawLate() {
	r.grantTo("d")
	r.rest()
	old := r.awaitLeader()
	thaw := strike{rig: r, leader: old}.freezeLeader()
	old.deposed = true
	r.move("cy", "d")
	r.move("di", "d")
	successor := r.awaitLeader()
	r.await(r.model.Differences)

	thaw()
	require.Error(r.t, old.Wait())
	assert.Contains(r.t, old.Log(), "has lost its Lease")
	assert.NotEqual(r.t, old.name, r.model.Leader(), "it wrote the Lease of %s", successor.name)
	testbed.Must(r.t, r.model.Violations())
}
