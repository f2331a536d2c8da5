package chaos_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// TestKnownCauses brings about, every time, what random faults have hit by luck. The model is the judge here too.
func TestKnownCauses(t *testing.T) {
	t.Parallel()
	s := newSite(t, "causes", 2)
	desired := initialState(rand.New(rand.NewPCG(0, 0)))
	for tenant := range desired.Tenants {
		desired.Tenants[tenant] = "idle"
	}
	clear(desired.Shares)
	clear(desired.Requests)
	s.populate(desired)

	for _, cause := range []struct {
		name string
		play func(*site)
	}{
		{"an old Share meets a new label", (*site).lagShare},
		{"an old label meets a new Share", (*site).lagTenant},
		{"an old offer meets a new label", (*site).lagOffer},
		{"old requests meet a new Share", (*site).lagRequests},
		{"a claim is closed before its pod is seen", (*site).lagPods},
		{"a grace period ends unseen", (*site).lagFirstClaim},
		{"a Share is renamed before a request for its successor is seen", (*site).lagSuccessorsRequests},
		{"a Share goes before a new leader has seen its last pair", (*site).deleteShareUnseen},
		{"a leader thaws after its successor has begun", (*site).thawLate},
	} {
		t.Log(cause.name)
		s.settleForGood()
		cause.play(s)
	}
	s.settle()
}

// settleForGood leaves the model no earlier state to explain anything by.
func (s *site) settleForGood() {
	s.settle()
	s.model.Settled()
}

func (s *site) grantTo(teams ...string) { s.setShare("logs", writtenBy("logs", teams...)) }

func writtenBy(container string, teams ...string) model.Share {
	return model.Share{Volume: container, GiB: 1, Writers: model.Audience{Teams: teams}}
}

// lagging makes changes that Orlop's watches of a resource do not show, and gives it time to act on the rest.
func (s *site) lagging(resource string, change func()) {
	defer s.api.Stall(resource)()
	change()
	s.awaitChecks(2)
}

func (s *site) awaitChecks(count int64) {
	until := s.checks.Load() + count
	s.await(func() error {
		if s.checks.Load() < until {
			return errors.New("the leader does not check its backend")
		}
		return nil
	})
}

// awaitPV waits for an open PV of a tenant's claim.
func (s *site) awaitPV(tenant, claim string) model.Object {
	var live []model.Object
	s.await(func() error {
		live = slices.DeleteFunc(s.model.Live(model.PV), func(pv model.Object) bool {
			return pv.Tenant != tenant || pv.Name != claim
		})
		if len(live) == 0 {
			return errors.New(tenant + " has no PV for " + claim)
		}
		return nil
	})
	return live[0]
}

// Ann keeps her grant throughout, and Bob never has one.
func (s *site) lagShare() {
	s.setTeam("ann", "a")
	s.grantTo("a", "b")
	s.settle()
	s.lagging("shares", func() {
		s.grantTo("a", "c")
		s.setTeam("ann", "c")
		s.setTeam("bob", "b")
	})
}

func (s *site) lagTenant() {
	s.grantTo("c", "d")
	s.settle()
	s.lagging("namespaces", func() {
		s.setTeam("ann", "d")
		s.setTeam("bob", "idle")
		s.grantTo("b", "d")
	})
}

// Ed is in the offer's audience throughout.
func (s *site) lagOffer() {
	offered := writtenBy(offer+"-1", "e")
	offered.Source, offered.OnRequest = model.Offer, true
	s.setTeam("ed", "e")
	s.setRequest(model.Request{Tenant: "ed", Share: offer}, true)
	s.addShare(offer, offered)
	s.settle()
	s.lagging("volumeoffers", func() {
		offered.Writers.Teams = []string{"e", "f"}
		s.setShare(offer, offered)
		s.setTeam("ed", "f")
	})
}

// Ed asks before he has to, and Flo stops asking before she may.
func (s *site) lagRequests() {
	share := writtenBy(catalog, "f")
	s.setRequest(model.Request{Tenant: "flo", Share: catalog}, true)
	s.setShare(catalog, share)
	s.settle()
	s.lagging("volumerequests", func() {
		s.setRequest(model.Request{Tenant: "ed", Share: catalog}, true)
		s.setRequest(model.Request{Tenant: "flo", Share: catalog}, false)
		share.OnRequest, share.Writers.Names = true, []string{"flo"}
		s.setShare(catalog, share)
	})
}

// The first pod keeps Orlop's watch of Ed's pods open, so that the second is not in a new listing.
func (s *site) lagPods() {
	s.startPod(s.awaitPV("ed", catalog), time.Hour)
	s.setRequest(model.Request{Tenant: "ed", Share: catalog}, false)
	s.awaitClosed(1)
	defer s.api.Stall("pods")()
	s.startPod(s.awaitPV("ed", offer), time.Hour)
	s.setRequest(model.Request{Tenant: "ed", Share: offer}, false)
	s.awaitClosed(2)
	s.awaitChecks(1)
}

// Flo asks only when there is nothing left to have.
func (s *site) lagFirstClaim() {
	offered := s.desired.Shares[offer]
	offered.Writers.Names = []string{"flo"}
	s.setShare(offer, offered)
	s.settleForGood()
	s.lagging("persistentvolumeclaims", func() {
		s.deleteFirstClaim(offer)
		s.await(func() error {
			if time.Now().Before(s.desired.Shares[offer].GraceEnds) {
				return errors.New("the grace period runs")
			}
			return nil
		})
		s.setRequest(model.Request{Tenant: "flo", Share: offer}, true)
	})
	s.deleteShare(offer)
}

// Ann is entitled to her claim throughout, so the model allows no withdrawal.
func (s *site) lagSuccessorsRequests() {
	share, request := writtenBy("work", "d"), model.Request{Tenant: "ann", Share: "work"}
	s.setShare("work", share)
	s.settleForGood()
	s.awaitPV("ann", "work")
	s.lagging("volumerequests", func() {
		share.RenamedTo = "work-renamed"
		s.desired.Shares["work"] = share // The request names the new Share.
		s.setRequest(request, true)
		share.OnRequest = true
		s.setShare("work", share)
		s.remove(&v1alpha1.Share{ObjectMeta: e2e.Named("work")})
	})
	s.settle()
	s.deleteShare("work")
	s.setRequest(request, false)
}

func (s *site) awaitClosed(count int) {
	s.await(func() error {
		if closed := s.model.Closed(); len(closed) != count {
			return fmt.Errorf("the closed PVs are %v", closed)
		}
		return nil
	})
}

func (s *site) deleteShareUnseen() {
	defer s.api.Stall("persistentvolumeclaims")()
	s.lagging("persistentvolumes", func() {
		s.setShare("work", writtenBy("work", "d"))
		s.await(func() error {
			isNew := func(claim model.Object) bool { return claim.Name == "work" }
			if !slices.ContainsFunc(s.model.Live(model.Claim), isNew) {
				return errors.New("ann has no claim")
			}
			return nil
		})

		s.awaitLeader().Kill()
		s.setTeam("ann", "idle") // Otherwise the successor would look at her grant anyway.
		s.deleteShare("work")
		s.awaitLeader()
	})
}

// The thawed leader finds work in its watches, which its successor has done.
func (s *site) thawLate() {
	s.grantTo("d")
	s.settle()
	old := s.awaitLeader()
	thaw := injection{site: s, leader: old}.freezeLeader()
	old.deposed = true
	s.setTeam("cy", "d")
	s.setTeam("di", "d")
	successor := s.awaitLeader()
	s.await(s.model.Differences)

	thaw()
	require.Error(s.t, old.Wait())
	assert.Contains(s.t, old.Log(), "has lost its Lease")
	assert.NotEqual(s.t, old.name, s.model.Leader(), "it wrote the Lease of %s", successor.name)
	testbed.Must(s.t, s.model.Violations())
}
