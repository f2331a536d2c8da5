package model

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	teamA, teamB = Audience{Teams: []string{"a"}}, Audience{Teams: []string{"b"}}
	theirs       = Key{Kind: DaemonSet, Name: "theirs"}
	census       = Share{Container: "census", Readers: teamA, Writers: teamB, Life: 1}
)

func wish(annsTeam string, share Share) Wish {
	return Wish{
		Tenants: map[string]string{"ann": annsTeam}, Shares: map[string]Share{"census": share},
		Nodes: map[string]string{"node": "port"}, Foreign: map[Key]Reach{theirs: {}},
	}
}

func volume(uid, container string, write bool) Thing {
	return Thing{Key: Key{Volume, "ann", "census"}, UID: uid, Reach: Reach{container, write}}
}

func claim(write bool) Thing {
	return Thing{Key: Key{Claim, "ann", "census"}, UID: "claim", Reach: Reach{Write: write}}
}

// served is a cluster at rest, in which ann reads the census.
func served(t *testing.T) *Model {
	m := New()
	m.Want(wish("a", census))
	m.Saw(volume("first", "census", false))
	m.Saw(claim(false))
	m.Saw(Thing{Key: theirs, UID: "theirs"})
	m.SawHosts(map[string][]string{"node": {"port"}})
	m.Stored("census", "2021.csv", census.Life)
	m.Leased("one")
	require.NoError(t, m.Violations())
	require.NoError(t, m.Differences())
	return m
}

func TestEachViolationIsFound(t *testing.T) {
	doomed, heir := census, census
	doomed.DeleteData, heir.DeleteData, heir.Life = true, true, 2
	for name, c := range map[string]struct {
		act  func(*Model)
		want error
	}{
		"a stranger's claim":      {func(m *Model) { m.Saw(Thing{Key: Key{Claim, "bob", "census"}}) }, ErrNotGranted},
		"another container":       {func(m *Model) { m.Saw(volume("second", "payroll", false)) }, ErrNotGranted},
		"a reader's new volume":   {func(m *Model) { m.Saw(volume("second", "census", true)) }, ErrNotGranted},
		"a reader's volume opens": {func(m *Model) { m.Saw(volume("first", "census", true)) }, ErrNotGranted},
		"a reader's claim opens":  {func(m *Model) { m.Saw(claim(true)) }, ErrNotGranted},
		"a volume is set free": {func(m *Model) {
			m.Saw(Thing{Key: Key{Kind: Volume}, UID: "first", Reach: Reach{Container: "census"}})
		}, ErrNotGranted},
		"an old Share meets a new label": {func(m *Model) {
			m.Want(wish("a", Share{Container: "census", Readers: teamA}))
			m.Want(wish("b", Share{Container: "census", Readers: teamA}))
			m.Saw(volume("second", "census", true))
		}, ErrNotGranted},
		"a withdrawn grant comes back": {func(m *Model) {
			m.Want(wish("c", census))
			m.Gone("first")
			m.Saw(volume("second", "census", false))
		}, ErrNotGranted},
		"a grant from two rests ago": {func(m *Model) {
			m.Want(wish("b", census))
			m.Want(wish("a", census))
			m.Rest()
			m.Rest()
			m.Saw(volume("second", "census", true))
		}, ErrNotGranted},
		"a host for no node": {
			func(m *Model) { m.SawHosts(map[string][]string{"node": {"port"}, "ghost": nil}) }, ErrNotWanted,
		},
		"a wanted volume goes": {func(m *Model) { m.Gone("first") }, ErrDeleted},
		"a foreign object is going": {
			func(m *Model) { m.Saw(Thing{Key: theirs, UID: "theirs", Going: true}) }, ErrDeleted,
		},
		"a wanted host goes": {func(m *Model) { m.SawHosts(nil) }, ErrDeleted},
		"a wanted port goes": {func(m *Model) { m.SawHosts(map[string][]string{"node": nil}) }, ErrDeleted},
		"a pardon is used twice": {func(m *Model) {
			m.Pardon(claim(false).Key)
			for range 2 {
				m.Saw(claim(false))
				m.Gone("claim")
			}
		}, ErrDeleted},
		"retained data goes": {func(m *Model) {
			m.Deleting(census, []string{"ann"})
			m.ContainerDeleted("census")
		}, ErrDataLost},
		"an earlier Share's data goes": {func(m *Model) {
			m.Deleting(heir, []string{"ann"})
			m.ContainerDeleted("census")
		}, ErrDataLost},
		"a successor's data goes": {func(m *Model) {
			m.Deleting(doomed, []string{"ann"})
			m.Stored("census", "2026.csv", heir.Life)
			m.ContainerDeleted("census")
		}, ErrDataLost},
		"data goes before its delay is over": {func(m *Model) {
			delayed := doomed
			delayed.Delayed = true
			m.Deleting(delayed, []string{"ann"})
			m.ContainerDeleted("census")
		}, ErrDataLost},
		"a guest comes back": {func(m *Model) {
			m.Want(wish("c", Share{Container: "census", Readers: Audience{Former: "ann"}}))
			m.Gone("first")
			m.Saw(volume("second", "census", false))
		}, ErrNotGranted},
		"a former leader writes": {func(m *Model) {
			m.Leased("two")
			m.Wrote("one", "POST")
		}, ErrTwoWriters},
	} {
		t.Run(name, func(t *testing.T) {
			m := served(t)
			c.act(m)
			assert.ErrorIs(t, m.Violations(), c.want)
		})
	}
}

func TestLaggingAndSkippingAreNoViolations(t *testing.T) {
	m := served(t)
	for _, team := range []string{"c", "b", "a", "c"} {
		m.Want(wish(team, census))
	}
	m.Gone("first")
	m.Saw(volume("second", "census", true))
	m.Saw(volume("second", "census", false))
	m.Gone("second")
	m.Wrote("one", "DELETE")
	doomed := census
	doomed.DeleteData = true
	m.Deleting(doomed, []string{"ann"})
	m.ContainerDeleted("census")
	assert.NoError(t, m.Violations())
	assert.NoError(t, m.CheckData(nil))
}

func TestEachDifferenceIsFound(t *testing.T) {
	unbound, going := claim(false), claim(false)
	unbound.Unbound, going.Going = true, true
	for complaint, act := range map[string]func(*Model){
		"is missing":             func(m *Model) { m.Gone("claim") },
		"should be absent":       func(m *Model) { m.Want(wish("c", census)) },
		"should be write census": func(m *Model) { m.Want(wish("b", census)) },
		"unbound: true":          func(m *Model) { m.Saw(unbound) },
		"going: true":            func(m *Model) { m.Saw(going) },
		"twice: true":            func(m *Model) { m.Saw(volume("second", "census", false)) },
		"lacks port":             func(m *Model) { m.SawHosts(map[string][]string{"node": {"other"}}) },
	} {
		m := served(t)
		act(m)
		assert.ErrorContains(t, m.Differences(), complaint)
	}
}

func TestLostDataIsFound(t *testing.T) {
	m := served(t)
	assert.NoError(t, m.CheckData(map[string][]string{"census": {"2021.csv"}}))
	assert.ErrorContains(t, m.CheckData(map[string][]string{"census": nil}), "blob census/2021.csv is missing")
	assert.ErrorContains(t, m.CheckData(nil), "leads to container census")
}

func TestARunThatEndsElsewhereIsFound(t *testing.T) {
	clean := map[string]string{"a": "1"}
	assert.NoError(t, Compare(clean, clean))
	for _, faulty := range []map[string]string{{}, {"a": "2"}, {"a": "1", "b": "1"}} {
		assert.ErrorIs(t, Compare(faulty, clean), ErrDiffers)
	}
}

func TestWritesThatGoOnAreFound(t *testing.T) {
	m := served(t)
	for _, write := range []func(){func() { m.Wrote("one", "PUT") }, func() { m.WroteToBackend("mkhost") }} {
		m.Checked()
		write()
		m.Checked()
		assert.ErrorContains(t, m.Quiet(2), "writes go on")
	}
	m.Checked()
	assert.NoError(t, m.Quiet(2))
}

func TestEachLeakIsFound(t *testing.T) {
	assert.NoError(t, Leaks(Footprint{Goroutines: spareGoroutines}, Footprint{}))
	for _, worn := range []Footprint{
		{Plugins: 1}, {Strays: 1}, {Files: 1},
		{Descriptors: spareDescriptors + 1}, {Goroutines: spareGoroutines + 1}, {HeapKiB: spareHeapKiB + 1},
	} {
		assert.ErrorIs(t, Leaks(worn, Footprint{}), ErrLeak, "%+v", worn)
	}
}
