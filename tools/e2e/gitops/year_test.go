package gitops_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestASitesYear(t *testing.T) {
	s := newSite(t, "year", "ann", "bob")
	teams, guests := []string{"ann", "bob"}, []string{"x", "y", "z"}
	// The containers have their default names, which follow from the Share's.
	const home = "perTenant: true, deletionPolicy: Delete, writers: " + members + ", deletionDelay: "
	s.shares["home"] = home + "72h"
	s.settle()
	want, homes, claims := map[string][]string{}, s.claimTargets(t), map[string]types.UID{}
	for _, team := range teams {
		container, claim := homes[team+"/home"], s.claim(team, "home")
		s.store(container, team+".txt")
		s.Get(claim)
		want[container], claims[team] = []string{team + ".txt"}, claim.UID
	}
	assert.Contains(t, s.event("ann", "Granted"), "Share year-home lets this namespace write")

	t.Log("the Share is renamed")
	const renamed = "volumeKey: SITE-home, claimName: SITE-home, " + home
	s.shares = map[string]string{"home-v2": renamed + "72h"}
	assert.NotRegexp(t, "Withdraws|Deletes data|Error", s.plan())
	s.settle()
	s.WaitGone(s.share("home"))
	for _, team := range teams {
		claim := s.claim(team, "home")
		s.Get(claim)
		assert.Equal(t, claims[team], claim.UID)
		assert.Nil(t, claim.DeletionTimestamp)
	}
	assert.NotContains(t, s.MustOrlop("volumes", "--backend", s.name), "pending")

	t.Log("guests read for a while, and are more than the brake would let go")
	census := func(until time.Time) string {
		var grants []string
		for _, guest := range guests {
			grants = append(grants, fmt.Sprintf("{namespace: SITE-%s, until: %q}", guest, until.Format(time.RFC3339)))
		}
		return "parameters: {container: SITE-census}, readers: {temporary: [" + strings.Join(grants, ", ") + "]}"
	}
	for _, guest := range guests {
		s.Namespace(s.of(guest), nil)
	}
	s.shares["census"] = census(time.Now().Add(time.Hour))
	s.settle()
	s.store("SITE-census", "2021.csv")
	want["year-census"] = []string{"2021.csv"}
	assert.Contains(t, s.MustOrlop("why", "year-x"), "spec.readers.temporary names it until")
	end := time.Now().Add(4 * time.Second).Truncate(time.Second)
	s.shares["census"] = census(end)
	s.push()
	s.Eventually(func(t testbed.T) { require.Equal(t, homes, s.claimTargets(t)) })
	assert.False(t, time.Now().Before(end), "it ended early")
	assert.Contains(t, s.event("x", "Withdrawn"), "its temporary grant expired")

	t.Log("a file is pruned by mistake")
	delete(s.shares, "home-v2")
	assert.Contains(t, s.plan(), "the data goes after 72h")
	s.prune("home-v2")
	s.host.Restart()
	assert.Empty(t, s.claimTargets(t))
	assert.Equal(t, 2, strings.Count(s.MustOrlop("volumes", "--backend", s.name), "pending until"))

	t.Log("and the commit is reverted")
	s.shares["home-v2"] = renamed + "72h"
	assert.Contains(t, s.plan(), "cancels the pending deletion")
	s.settle()
	backend := s.backend()
	s.WaitFor(backend, func() bool { return len(backend.Status.PendingDeletions) == 0 })
	assert.Equal(t, homes, s.claimTargets(t))
	assert.Equal(t, want, s.blobs(t))

	t.Log("a team leaves, and its data is erased")
	s.Patch(&corev1.Namespace{ObjectMeta: e2e.Named("year-bob")}, "metadata: {labels: {team: null}}")
	s.Eventually(func(t testbed.T) { require.Len(t, s.claimTargets(t), 1) })
	assert.Equal(t, want, s.blobs(t))
	s.MustOrlop("volumes", "delete", s.name+"/"+homes["bob/home"], "--yes")
	delete(want, homes["bob/home"])
	assert.Equal(t, want, s.blobs(t))

	t.Log("the Share is pruned for good, and deletes what it made two lives ago")
	s.shares["home-v2"] = renamed + "2s"
	s.settle()
	s.prune("home-v2")
	s.WaitFor(backend, func() bool { return len(backend.Status.PendingDeletions) == 0 })
	assert.Equal(t, map[string][]string{"year-census": {"2021.csv"}}, s.blobs(t))

	t.Log("the log alone tells the story")
	var story []string
	for _, l := range s.logged("") {
		if l.Tenant == "year-ann" && l.Msg != "volume kept" {
			story = append(story, l.Msg+" "+l.Share)
			assert.Equal(t, []string{"year", homes["ann/home"]}, []string{l.Backend, l.Volume}, l.Msg)
			assert.Positive(t, l.Generation, l.Msg)
		}
	}
	life := []string{"access withdrawn year-home-v2", "access ended year-home-v2", "deletion pending year-home-v2"}
	assert.Equal(t, slices.Concat([]string{"access granted year-home", "claim handed over year-home"}, life,
		[]string{"access granted year-home-v2"}, life, []string{"volume deleted year-home-v2"}), story)
}

func TestARepointedClaimLogsAnEndAndAStart(t *testing.T) {
	s := newSite(t, "audit", "ann")
	for _, container := range []string{"one", "two"} {
		s.shares["data"] = "parameters: {subdirectory: a, container: SITE-" + container + "}, readers: " + members
		s.settle()
	}
	at := func(msg, volume string, generation int) line {
		return line{
			Msg: msg, Share: "audit-data", Generation: generation, Tenant: "audit-ann", Claim: "audit-data",
			Access:  "read",
			Backend: "audit", Volume: volume, Folder: "a", Rule: "spec.readers.selector {team in (audit)} matches it",
		}
	}
	lines := s.logged("access")
	require.Len(t, lines, 4)
	assert.Equal(t, "its volume changes from audit-one to audit-two", lines[1].Reason)
	lines[1].Reason, lines[2].Reason = "", ""
	assert.Equal(t, []line{
		at("access granted", "audit-one", 1), at("access withdrawn", "audit-one", 2),
		at("access ended", "audit-one", 2), at("access granted", "audit-two", 2),
	}, lines)
}
