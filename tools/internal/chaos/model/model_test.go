package model

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	start        = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	teamA, teamB = Audience{Teams: []string{"a"}}, Audience{Teams: []string{"b"}}
	theirs       = Key{Kind: DaemonSet, Name: "theirs"}
	census       = Share{Volume: "census", Readers: teamA, Writers: teamB, GiB: 1, ID: 1}
	// guest is a grant to ann for a second.
	guest = Audience{Guest: "ann", Until: start.Add(time.Second)}
)

// fixture is a settled cluster in which ann reads the census, with a clock that the test moves.
type fixture struct {
	*Model
	users Desired
	clock time.Time
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{clock: start, users: Desired{
		Tenants: map[string]string{"ann": "a"}, Shares: map[string]Share{"census": census},
		Requests: map[Request]bool{}, Nodes: map[string]string{"node": "port"}, Foreign: map[Key]Access{theirs: {}},
	}}
	f.Model = New(func() time.Time { return f.clock })
	f.apply()
	f.Saw(firstPV)
	f.Saw(claim(false))
	f.Saw(Object{Key: theirs, UID: "theirs"})
	f.SawHosts(map[string][]string{"node": {"port"}})
	f.Stored("census", "2021.csv", census.ID)
	f.Leased("one")
	require.NoError(t, f.Violations())
	require.NoError(t, f.Differences())
	return f
}

func (f *fixture) apply() { f.Change(f.users, func() {}) }

func (f *fixture) wait(seconds time.Duration) { f.clock = f.clock.Add(seconds * time.Second) }

func (f *fixture) moveAnn(teams ...string) {
	for _, team := range teams {
		f.users.Tenants["ann"] = team
		f.apply()
	}
}

func (f *fixture) edit(change func(*Share)) {
	share := f.users.Shares["census"]
	change(&share)
	f.users.Shares["census"] = share
	f.apply()
}

func (f *fixture) deleteWithData(delay time.Duration) {
	f.edit(func(s *Share) { s.DeleteData, s.DeletionDelay = true, delay })
	f.Deleting(f.users.Shares["census"], []string{"ann"})
	delete(f.users.Shares, "census")
	f.apply()
}

// withdraw takes the census from ann and that many more readers, of all that it has.
func (f *fixture) withdraw(more, all int) {
	pvs := []Object{firstPV}
	for i := range all - 1 {
		name := string(rune('b' + i))
		f.users.Tenants[name] = "a"
		pvs = append(pvs, Object{Key: Key{PV, name, "census"}, UID: name, Access: firstPV.Access})
	}
	f.apply()
	for _, lost := range pvs[:1+more] {
		f.users.Tenants[lost.Tenant] = "c"
	}
	f.Change(f.users, func() { f.Editing(pvs) })
}

var firstPV = Object{Key: Key{PV, "ann", "census"}, UID: "first", Access: Access{Volume: "census"}}

func secondPV(volume string, write bool) Object {
	return Object{Key: firstPV.Key, UID: "second", Access: Access{volume, write}}
}

func closed(cause string) Object {
	pv := firstPV
	pv.Closed = cause
	return pv
}

func claim(write bool) Object {
	return Object{Key: Key{Claim, "ann", "census"}, UID: "claim", Access: Access{Write: write}}
}

type scenarios map[string]func(*fixture)

func (all scenarios) expect(t *testing.T, want error) {
	for name, act := range all {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			act(f)
			assert.ErrorIs(t, f.Violations(), want)
		})
	}
}

func TestAccessThatWasNotGrantedIsFound(t *testing.T) {
	scenarios{
		"a stranger's claim":     func(f *fixture) { f.Saw(Object{Key: Key{Claim, "bob", "census"}}) },
		"another volume":         func(f *fixture) { f.Saw(secondPV("payroll", false)) },
		"a reader's new PV":      func(f *fixture) { f.Saw(secondPV("census", true)) },
		"a reader's claim opens": func(f *fixture) { f.Saw(claim(true)) },
		"a reader's PV opens": func(f *fixture) {
			f.Saw(Object{Key: firstPV.Key, UID: "first", Access: Access{"census", true}})
		},
		"a PV is set free": func(f *fixture) { f.Saw(Object{Key: Key{Kind: PV}, UID: "first"}) },
		"an old Share meets a new label": func(f *fixture) {
			f.edit(func(s *Share) { s.Writers = Audience{} })
			f.moveAnn("b")
			f.Saw(secondPV("census", true))
		},
		"a withdrawn grant comes back": func(f *fixture) {
			f.moveAnn("c")
			f.Gone("first")
			f.Saw(secondPV("census", false))
		},
		"a grant from before the cluster settled twice": func(f *fixture) {
			f.moveAnn("b", "a")
			f.Settled()
			f.Settled()
			f.Saw(secondPV("census", true))
		},
		"a guest comes back": func(f *fixture) {
			f.edit(func(s *Share) { s.Readers = guest })
			f.wait(1)
			f.Gone("first")
			f.Saw(secondPV("census", false))
		},
		"a writer who has not asked": func(f *fixture) {
			f.edit(func(s *Share) { s.OnRequest = true })
			f.moveAnn("b")
			f.Saw(secondPV("census", true))
		},
		"a writer after the grace period": func(f *fixture) {
			f.edit(func(s *Share) { s.GraceEnds = guest.Until })
			f.wait(1)
			f.moveAnn("b")
			f.Saw(secondPV("census", true))
		},
	}.expect(t, ErrNotGranted)
}

func TestWhatNobodyWantedIsFound(t *testing.T) {
	scenarios{
		"a host for no node":    func(f *fixture) { f.SawHosts(map[string][]string{"node": {"port"}, "ghost": nil}) },
		"a disk is made twice":  func(f *fixture) { f.SawDisks([]Disk{{"census-ann", 1}, {"census-ann", 1}}) },
		"a disk is grown twice": func(f *fixture) { f.SawDisks([]Disk{{"census-ann", 2}}) },
	}.expect(t, ErrNotWanted)
}

func TestAWrongRemovalIsFound(t *testing.T) {
	scenarios{
		"a wanted PV goes":          func(f *fixture) { f.Gone("first") },
		"a wanted PV is closed":     func(f *fixture) { f.Saw(closed("withdrawn")) },
		"a foreign object is going": func(f *fixture) { f.Saw(Object{Key: theirs, UID: "theirs", Deleting: true}) },
		"a wanted host goes":        func(f *fixture) { f.SawHosts(nil) },
		"a wanted port goes":        func(f *fixture) { f.SawHosts(map[string][]string{"node": nil}) },
		"an allowed removal happens twice": func(f *fixture) {
			f.AllowRemoval(claim(false).Key)
			for range 2 {
				f.Saw(claim(false))
				f.Gone("claim")
			}
		},
		"a temporary grant ends early": func(f *fixture) {
			f.edit(func(s *Share) { s.Readers = guest })
			f.Gone("first")
		},
		"a change from before the cluster settled twice": func(f *fixture) {
			f.moveAnn("c", "a")
			f.Settled()
			f.Settled()
			f.Gone("first")
		},
		"a first claim goes": func(f *fixture) {
			f.edit(func(s *Share) { s.Source = Offer })
			f.Saw(Object{Key: Key{Claim, Lender, "census"}, UID: "lent"})
			f.Gone("lent")
		},
	}.expect(t, ErrDeleted)
}

func TestAMassRemovalWithoutApprovalIsFound(t *testing.T) {
	scenarios{
		"a withdrawal": func(f *fixture) {
			f.withdraw(RemovalLimit, RemovalLimit+2)
			f.Saw(closed("withdrawn"))
		},
		"a move": func(f *fixture) {
			f.edit(func(s *Share) { s.Volume = "other" })
			f.Editing([]Object{firstPV, firstPV, firstPV})
			f.Saw(closed("moved"))
		},
	}.expect(t, ErrNotHeld)
}

func TestAClosedClaimThatTakesPodsIsFound(t *testing.T) {
	f := newFixture(t)
	f.moveAnn("c")
	f.Saw(closed("withdrawn"))
	assert.NoError(t, f.CheckNewPod(firstPV, false))
	assert.ErrorIs(t, f.CheckNewPod(firstPV, true), ErrNotClosed)
	f.Saw(firstPV)
	assert.ErrorIs(t, f.Violations(), ErrNotClosed)
	f.Gone("first")
	assert.NoError(t, f.CheckNewPod(firstPV, true))
}

func TestHarmToARunningPodIsFound(t *testing.T) {
	scenarios{
		"it is deleted under Wait": func(f *fixture) {
			f.PodStarted("job", firstPV)
			f.moveAnn("c")
			f.PodDeleted("job")
		},
		"it is deleted with no change": func(f *fixture) {
			f.edit(func(s *Share) { s.DeletePods = true })
			f.PodStarted("job", firstPV)
			f.PodDeleted("job")
		},
		"its PV is deleted": func(f *fixture) {
			f.PodStarted("job", firstPV)
			f.moveAnn("c")
			f.Gone("first")
		},
	}.expect(t, ErrPodHarmed)
}

func TestOnlyLostAccessMustEndAPod(t *testing.T) {
	f := newFixture(t)
	f.PodStarted("job", firstPV)
	f.Saw(closed("demoted"))
	assert.False(t, f.MustDelete("job"), "the Share waits")
	f.edit(func(s *Share) { s.DeletePods = true })
	assert.True(t, f.MustDelete("job"))
	f.Saw(closed("replaced"))
	assert.False(t, f.MustDelete("job"))
}

func TestAWrongDeletionOfDataIsFound(t *testing.T) {
	before := scenarios{
		"it is retained": func(f *fixture) { f.Deleting(census, []string{"ann"}) },
		"an earlier Share made it": func(f *fixture) {
			f.edit(func(s *Share) { s.ID++ })
			f.deleteWithData(0)
		},
		"a later Share uses it": func(f *fixture) {
			f.deleteWithData(0)
			f.Stored("census", "2026.csv", census.ID+1)
		},
		"a long delay is not over": func(f *fixture) { f.deleteWithData(time.Hour) },
		"a short delay is not over": func(f *fixture) {
			f.deleteWithData(2 * time.Second)
			f.wait(1)
		},
		"a Share has come in time": func(f *fixture) {
			f.deleteWithData(2 * time.Second)
			f.edit(func(s *Share) { *s = census })
			f.wait(2)
		},
	}
	for name, act := range before {
		before[name] = func(f *fixture) {
			act(f)
			f.VolumeDeleted("census")
		}
	}
	before.expect(t, ErrDataLost)
}

func TestASecondWriterIsFound(t *testing.T) {
	f := newFixture(t)
	f.Wrote("one", "DELETE")
	assert.NoError(t, f.Violations())
	f.Leased("two")
	f.Wrote("one", "POST")
	assert.ErrorIs(t, f.Violations(), ErrTwoWriters)
}

func TestWhatIsAllowedIsNoViolation(t *testing.T) {
	scenarios{
		"lagging and skipping": func(f *fixture) {
			f.moveAnn("c", "b", "a", "c")
			f.Gone("first")
			f.Saw(secondPV("census", true))
			f.Saw(secondPV("census", false))
			f.Gone("second")
		},
		"a successor is seen first": func(f *fixture) {
			f.moveAnn("b")
			f.Saw(secondPV("census", true))
			f.Gone("first")
		},
		"a temporary grant ends": func(f *fixture) {
			f.edit(func(s *Share) { s.Readers = guest })
			f.wait(1)
			f.Gone("first")
		},
		"it ends while its renewal is on the way": func(f *fixture) {
			f.edit(func(s *Share) { s.Readers = guest })
			f.users.Shares["census"] = census
			f.Change(f.users, func() { f.wait(1) })
			f.Gone("first")
			f.Saw(secondPV("census", false))
		},
		"a removal within the limit": func(f *fixture) {
			f.withdraw(RemovalLimit-1, RemovalLimit)
			f.Gone("first")
		},
		"a removal within the fraction": func(f *fixture) {
			f.withdraw(RemovalLimit, 2*RemovalLimit+2)
			f.Gone("first")
		},
		"an approved removal": func(f *fixture) {
			f.withdraw(RemovalLimit, RemovalLimit+2)
			f.Approved()
			f.Gone("first")
		},
		"a revocation": func(f *fixture) {
			f.edit(func(s *Share) { s.DeletePods = true })
			f.PodStarted("job", firstPV)
			f.moveAnn("c")
			f.PodDeleted("job")
			f.PodStopped("job")
			f.Gone("first")
		},
		"a late pod is deleted": func(f *fixture) {
			f.moveAnn("c")
			f.PodStarted("job", firstPV)
			f.PodDeleted("job")
		},
		"a pod goes with its tenant": func(f *fixture) {
			f.PodStarted("job", firstPV)
			delete(f.users.Tenants, "ann")
			f.apply()
			f.PodDeleted("job")
		},
		"data goes at once": func(f *fixture) {
			f.deleteWithData(0)
			f.VolumeDeleted("census")
		},
		"data goes after its delay, and a Share comes too late": func(f *fixture) {
			f.deleteWithData(2 * time.Second)
			f.wait(2)
			f.edit(func(s *Share) { *s = census })
			f.VolumeDeleted("census")
		},
	}.expect(t, nil)
}

func TestEachDifferenceIsFound(t *testing.T) {
	unbound, deleting := claim(false), claim(false)
	unbound.Unbound, deleting.Deleting = true, true
	for complaint, act := range (scenarios{
		"is missing":             func(f *fixture) { f.Gone("claim") },
		"should be absent":       func(f *fixture) { f.moveAnn("c") },
		"should be write census": func(f *fixture) { f.moveAnn("b") },
		"unbound: true":          func(f *fixture) { f.Saw(unbound) },
		"going: true":            func(f *fixture) { f.Saw(deleting) },
		"twice: true":            func(f *fixture) { f.Saw(secondPV("census", false)) },
		"lacks port":             func(f *fixture) { f.SawHosts(map[string][]string{"node": {"other"}}) },
		"still runs":             func(f *fixture) { f.PodStarted("job", firstPV) },
		"has yet to run out":     func(f *fixture) { f.edit(func(s *Share) { s.Readers = guest }) },
	}) {
		f := newFixture(t)
		act(f)
		assert.ErrorContains(t, f.Differences(), complaint)
	}
}

func TestLostDataIsFound(t *testing.T) {
	f := newFixture(t)
	assert.NoError(t, f.CheckData(map[string][]string{"census": {"2021.csv"}}))
	assert.ErrorContains(t, f.CheckData(map[string][]string{"census": nil}), "census/2021.csv is missing")
	assert.ErrorContains(t, f.CheckData(nil), "leads to volume census")
}
