package plan_test

import (
	"cmp"
	"maps"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// comparison holds a plan against what has happened since it was made.
type comparison struct {
	*site
	planned plan
	before  state
	// skipped, if set, says which objects not to compare.
	skipped func(key) bool
}

// agree plans objects and applies them, deletes those that are gone from the files,
// and requires that the host does just what the plan says.
func (s *site) agree(objects []string, gone ...client.Object) plan {
	s.t.Helper()
	var flags []string
	if len(gone) > 0 {
		flags = s.pruning()
	}
	files := s.files(objects...)
	c := comparison{site: s, before: s.state(s.t), planned: s.plan(files, flags...)}
	s.Apply(files)
	s.Delete(gone...)
	c.finish()
	return c.planned
}

// finish compares once while pods hold their claims, and again when they have stopped.
func (c comparison) finish() {
	c.t.Helper()
	var pods []client.Object
	for at, object := range c.before.objects {
		if at.kind == "Pod" {
			pods = append(pods, object)
		}
	}
	if len(pods) > 0 {
		c.await(true)
		c.Delete(pods...)
	}
	c.await(false)
}

// await waits until all has happened that was planned, and requires that nothing follows.
func (c comparison) await(podsRun bool) {
	c.t.Helper()
	c.Eventually(func(t testbed.T) {
		c.check(t, podsRun)
		c.host.WaitIdle()
		c.check(t, podsRun)
	})
}

func (c comparison) check(t testbed.T, podsRun bool) {
	now := c.state(t)
	happened, expected := now.since(c.before), changes{}
	for _, planned := range c.planned.Changes {
		at := key{planned.Kind, planned.Namespace, planned.Name}
		if at.kind == volumeKind {
			at.namespace = cmp.Or(now.accountOf(planned.Backend), c.before.accountOf(planned.Backend))
		}
		assert.NotEmpty(t, planned.Reason, "the reason of %s", at)
		switch waits := planned.Held || planned.AfterPods && podsRun; {
		case !c.has(at) || c.backendDeclines(at, planned):
		case at.kind == volumeKind && strings.Contains(planned.Reason, "the data goes after"):
			if !waits && (c.skipped == nil || !c.skipped(at)) {
				assert.True(t, now.awaitsDeletion(at), "no Backend has the pending deletion of %s", at)
			}
		case !waits:
			expected[at] = planned.Action
		case happened[at] == planned.Action && (planned.Held || at.kind != claimKind):
			assert.Fail(t, "it did not wait", "%s %s", planned.Action, at)
		case !planned.Held:
			delete(happened, at) // It may be closed or terminating already.
		}
		if planned.Kind == "Share" && planned.has("deletes data") {
			c.expectUnlisted(expected, happened, at)
		}
		from, to := c.before.dataOf(at), now.dataOf(at)
		if from != "" && to != "" && from != to && (c.skipped == nil || !c.skipped(at)) {
			assert.True(t, planned.has("leads to other data"), "%s went from %s to %s unannounced", at, from, to)
		}
	}
	for _, set := range []changes{happened, expected} {
		maps.DeleteFunc(set, func(at key, _ string) bool {
			return at.kind == "Pod" && !podsRun || c.skipped != nil && c.skipped(at)
		})
	}
	var differences []string
	for _, line := range expected.without(happened).lines() {
		differences = append(differences, "only planned: "+line)
	}
	for _, line := range happened.without(expected).lines() {
		differences = append(differences, "only done:    "+line)
	}
	if len(differences) > 0 {
		require.Fail(t, "the plan and the run differ", strings.Join(differences, "\n"))
	}
	require.Empty(t, now.busy())
}

// backendDeclines reports whether a step at the backend comes to nothing, for a reason
// that only the backend knows.
func (c comparison) backendDeclines(at key, planned change) bool {
	if at.kind != volumeKind {
		return false
	}
	maker, exists := c.before.volumes[at]
	if planned.Action == "create" {
		return exists
	}
	owner := c.before.objects[key{"Share", "", strings.TrimPrefix(planned.Owner, "Share ")}]
	return !exists || maker != string(owner.GetUID())
}

// expectUnlisted allows for the volumes that a Share made for tenants who have no claim
// now. A plan speaks of them as a whole.
func (c comparison) expectUnlisted(expected, happened changes, share key) {
	for at, maker := range c.before.volumes {
		if maker == string(c.before.objects[share].GetUID()) && happened[at] == "delete" && !c.before.inUse(at) {
			expected[at] = "delete"
		}
	}
}
