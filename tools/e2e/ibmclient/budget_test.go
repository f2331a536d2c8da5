package ibmclient

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
)

// defineNodes makes the calls that the controller makes for new nodes.
func (r *rig) defineNodes(prefix string, count, workers int) {
	var group errgroup.Group
	group.SetLimit(workers)
	for i := range count {
		host := r.plan(iscsiNode(fmt.Sprint(prefix, i)))
		group.Go(func() error {
			if err := r.identify(); err != nil {
				return err
			}
			if _, err := r.tryInspect(host); err != nil {
				return err
			}
			request := provider.DefineHostRequest{Array: r.where, Host: host}
			if _, err := r.provider.DefineHost(r.Context(), request); err != nil {
				return err
			}
			_, err := r.provider.InspectHost(r.Context(), provider.InspectHostRequest{
				Array: r.where, Host: host, WantTargets: true,
			})
			return err
		})
	}
	require.NoError(r, group.Wait())
}

func TestCommandBudget(t *testing.T) {
	t.Parallel()
	const existing, added = 500, 200
	together(t, map[string]int{
		"one worker": 1, "four": 4, "one for each node": added,
	}, func(t *testing.T, workers int) {
		r := newRig(t, arraysim.Options{Limits: arraysim.Limits{CommandsPerSecond: 200}})
		require.NoError(t, r.AddHosts("other", existing))
		r.defineNodes("w", added, workers)
		assert.Len(t, r.Hosts(), existing+added)
		assert.LessOrEqual(t, r.Stats().Commands, existing+3*added+20)
		assert.Equal(t, added, r.Stats().Writes)
		assert.Equal(t, 1, r.Stats().Logins)
		t.Logf("%d commands", r.Stats().Commands)

		before := r.Stats().Commands
		r.restart()
		for i := range added {
			assert.Empty(t, r.inspect(iscsiNode(fmt.Sprint("w", i))).Changes)
		}
		assert.LessOrEqual(t, r.Stats().Commands-before, added+5, "checking after a restart reads no other host")
	})
}

// The rig checks that no limit was exceeded, here a real array's.
func TestRealLimitsHoldAcrossRestarts(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{Limits: arraysim.Limits{CommandsPerSecond: 10}})
	r.configure("commandsPerSecond", 10)
	for restart := range 3 {
		r.restart()
		r.defineNodes(fmt.Sprint("r", restart, "-"), 2, 4)
	}
	assert.Len(t, r.Hosts(), 6)
}

func TestTwoSpellingsAreOneArray(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{Limits: arraysim.Limits{CommandsPerSecond: 50}})
	require.NoError(t, r.AddHosts("other", 40))
	alias := *r
	alias.where.Address = "LocalHost"
	for _, each := range []*rig{r, &alias} {
		resp, err := each.provider.InspectArray(t.Context(), provider.InspectArrayRequest{Array: each.where})
		require.NoError(t, err)
		assert.Equal(t, r.ID(), resp.ID)
	}
	together(t, map[string]*rig{"a": r, "b": &alias}, func(t *testing.T, each *rig) {
		own := *each
		own.T = t
		own.defineNodes(t.Name()[len(t.Name())-1:], 10, 4)
	})
	assert.LessOrEqual(t, r.Stats().Commands, 40+3*20+10, "one index")
}

func TestManyLoginsKeepToTheTokenLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{})
	for round := range 2 {
		for login := range 6 {
			// Each config is a login of its own.
			r.configure("commandsPerSecond", 800+login)
			r.define(iscsiNode(fmt.Sprint("w", round, "-", login)))
		}
	}
	assert.Equal(t, 6, r.Stats().Logins)
}

func TestIndexIsBuiltInTheBackgroundAndSurvivesAnOutage(t *testing.T) {
	t.Parallel()
	const existing = 150
	r := newRig(t, arraysim.Options{Limits: arraysim.Limits{CommandsPerSecond: 50}})
	require.NoError(t, r.AddHosts("other", existing))
	r.seed(arraysim.Host{Name: "known", IQNs: []string{iqn("known")}})
	halfway := make(chan struct{})
	r.SetHook(func(arraysim.Call) arraysim.Fault {
		if r.Stats().Commands == existing/2 {
			r.SetDown(true)
			close(halfway)
		}
		return arraysim.Fault{}
	})
	inspect := func(name string) (provider.InspectHostResponse, error) {
		return r.provider.InspectHost(t.Context(), provider.InspectHostRequest{
			Array: r.where, Host: r.plan(iscsiNode(name)),
		})
	}

	_, err := inspect("new")
	r.requireFailure(err, provider.CodeThrottled, "being read")
	assert.Positive(t, retryAfter(err))
	<-halfway
	_, err = inspect("new")
	r.requireFailure(err, provider.CodeUnavailable, "cannot reach")

	r.SetDown(false)
	resp, err := inspect("known")
	require.NoError(t, err, "a host under its own name needs no index")
	assert.NotNil(t, resp.Found)
	assert.Nil(t, r.inspect(iscsiNode("new")).Found)
	assert.LessOrEqual(t, r.Stats().Commands, existing+10, "no host was read twice")
}

func TestCrowdedArrayIsNeverListed(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{Limits: arraysim.Limits{CommandsPerSecond: 100_000}})
	require.NoError(t, r.AddHosts("other", 2010))
	r.seed(arraysim.Host{Name: "last", IQNs: []string{iqn("w1")}})
	assert.Equal(t, "last", r.inspect(iscsiNode("w1")).Found.Name)
	r.define(iscsiNode("w2"))
	assert.NotContains(t, r.Calls(), arraysim.Call{Command: "lshost"})
}

func TestALargeArrayIsNotListedForEachNewHost(t *testing.T) {
	t.Parallel()
	const existing, added = 1500, 40
	r := newRig(t, arraysim.Options{Limits: arraysim.Limits{CommandsPerSecond: 100_000}})
	require.NoError(t, r.AddHosts("other", existing))
	assert.Nil(t, r.inspect(iscsiNode("first")).Found)
	r.defineNodes("w", added, 1)
	listings := slices.DeleteFunc(r.Calls(), func(c arraysim.Call) bool {
		return c != arraysim.Call{Command: "lshost"}
	})
	assert.Less(t, len(listings), added/2)

	r.seed(arraysim.Host{Name: r.plan(iscsiNode("late")).Name, IQNs: []string{iqn("late")}})
	assert.NotNil(t, r.inspect(iscsiNode("late")).Found, "a host that someone has just made under the same name")

	r.seed(arraysim.Host{Name: "theirs", IQNs: []string{iqn("taken")}})
	_, err := r.provider.DefineHost(t.Context(), provider.DefineHostRequest{
		Array: r.where, Host: r.plan(iscsiNode("taken")),
	})
	r.requireFailure(err, provider.CodeConflict, "theirs")
	assert.Equal(t, "theirs", r.inspect(iscsiNode("taken")).Found.Name, "the retry finds the host to adopt")
}
