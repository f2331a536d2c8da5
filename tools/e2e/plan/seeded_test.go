package plan_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

var (
	seed   = flag.Uint64("seed", 1, "what the sites and their edits are drawn from")
	sites  = flag.Int("sites", 8, "how many sites change side by side")
	rounds = flag.Int("rounds", 12, "how often each is edited")
)

// lottery is the drawn sites, as parts of one [site].
type lottery struct {
	*site
	*rand.Rand
	drawn []*drawnSite
	// applied are the files as the cluster has them.
	applied map[key]string
	// compared counts the changes by kind and action.
	compared map[string]int
}

// TestPlanSaysWhatTheHostThenDoes edits one file of each site under a running host.
// Every third round it edits several and damages claims, while the host is stopped,
// since a running one would also act on the states in between.
func TestPlanSaysWhatTheHostThenDoes(t *testing.T) {
	l := &lottery{site: newSite(t, "drawn"), Rand: rand.New(rand.NewPCG(*seed, 0)), compared: map[string]int{}}
	for i := range *sites {
		l.drawn = append(l.drawn, newDrawnSite(l.Rand, fmt.Sprint("drawn-", i), l.backend))
		l.Apply(l.files(strings.ReplaceAll(firstClaim, "SITE", l.drawn[i].name)))
	}
	l.rest()
	for round := range *rounds {
		l.play(round)
	}
	t.Logf("seed %d: compared %v", *seed, l.compared)
	for _, action := range []string{"create", "replace", "delete"} {
		assert.NotZero(t, l.compared[action+" "+claimKind], "no claim was drawn to %s", action)
	}
	for _, sort := range []string{"requested claim", "claim by fromClaim"} {
		assert.NotZero(t, l.compared["create "+sort], "no %s was drawn", sort)
	}
}

func (l *lottery) play(round int) {
	l.holdClaims()
	stopped, edits := round%3 == 0, 1
	if stopped {
		l.host.Stop()
		l.damageClaims()
		edits = 4
	}
	files := map[key]string{}
	var whole []string
	for _, d := range l.drawn {
		for range edits {
			d.edit()
		}
		maps.Copy(files, d.files())
		if stopped || l.IntN(3) == 0 || l.dropsAFile(d, files) {
			whole = append(whole, d.name)
		}
	}
	var planned, changed []string
	for _, at := range sortedKeys(files) {
		if files[at] != l.applied[at] {
			changed = append(changed, files[at])
		}
		if files[at] != l.applied[at] || slices.Contains(whole, siteOf(at)) {
			planned = append(planned, files[at])
		}
	}
	c := comparison{site: l.site, before: l.state(l.t)}
	c.planned = l.plan(l.files(planned...), "--prune", "-l", "site in ("+strings.Join(append(whole, "none"), ",")+")")
	c.skipped = contested(c.planned)
	defer l.describeFailure(round, c, l.applied, files)

	l.Apply(l.files(changed...))
	for at, file := range l.applied {
		if files[at] == "" {
			l.Delete(e2e.Decode(l.t, l.files(file))[0])
		}
	}
	if l.applied = files; stopped {
		l.host.Start()
	}
	c.finish()
	l.checkNothingIsLeft()
	for _, change := range c.planned.Changes {
		l.compared[change.Action+" "+change.Kind]++
		if change.Kind == claimKind && strings.HasPrefix(change.Name, "for-") {
			l.compared[change.Action+" requested claim"]++
		}
		if change.Kind == claimKind && hasFromClaim(change.Owner) {
			l.compared[change.Action+" claim by fromClaim"]++
		}
	}
}

func (l *lottery) dropsAFile(d *drawnSite, files map[key]string) bool {
	return slices.ContainsFunc(sortedKeys(l.applied), func(at key) bool {
		return siteOf(at) == d.name && files[at] == ""
	})
}

func sortedKeys[V any](all map[key]V) []key {
	return slices.SortedFunc(maps.Keys(all), func(a, b key) int { return strings.Compare(a.String(), b.String()) })
}

var siteName = regexp.MustCompile(`drawn-\d+`)

func siteOf(at key) string { return siteName.FindString(at.String()) }

// boundClaims returns one in every so many.
func (l *lottery) boundClaims(oneIn int) (claims []*corev1.PersistentVolumeClaim) {
	now := l.state(l.t)
	// A stream of its own, since which claims there are can depend on a race.
	r := rand.New(rand.NewPCG(l.Uint64(), 0))
	for _, at := range sortedKeys(now.objects) {
		if claim, isClaim := now.objects[at].(*corev1.PersistentVolumeClaim); isClaim && r.IntN(oneIn) == 0 &&
			now.dataOf(at) != "" && now.objects[key{pvKind, "", claim.Spec.VolumeName}].GetDeletionTimestamp() == nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

func (l *lottery) holdClaims() {
	for _, claim := range l.boundClaims(4) {
		l.hold(claim.Namespace, claim.Name)
	}
}

func (l *lottery) damageClaims() {
	for i, claim := range l.boundClaims(5) {
		volume := &corev1.PersistentVolume{ObjectMeta: e2e.Named(claim.Spec.VolumeName)}
		switch held := l.Client.Get(l.t.Context(), client.ObjectKey{
			Namespace: claim.Namespace, Name: "on-" + claim.Name,
		},
			&corev1.Pod{}) == nil; {
		case !isManaged(claim):
		case i%3 == 0 && !held:
			l.Delete(claim)
		case i%3 == 1:
			l.Delete(volume)
		default:
			l.Patch(volume, "{spec: {mountOptions: null}}")
		}
	}
	l.rest()
}

var conflict = regexp.MustCompile(`(PersistentVolume(?:Claim)?) (\S+?)(?: belongs to| exists and is not| is tenant)`)

// contested skips the sites in which two Shares ask for a name that is free or is
// being freed. The plan reports that as an error, and either may get the name.
func contested(planned plan) func(key) bool {
	var raced []string
	for _, match := range conflict.FindAllStringSubmatch(strings.Join(planned.Errors, "\n"), -1) {
		for _, c := range planned.Changes {
			if at := (key{c.Kind, c.Namespace, c.Name}); at.String() == match[1]+" "+match[2] && c.Action != "update" {
				raced = append(raced, siteOf(at))
			}
		}
	}
	return func(at key) bool { return slices.Contains(raced, siteOf(at)) }
}

// checkNothingIsLeft requires that a plan of the cluster has no change, and faults just the
// Shares that the host does.
func (l *lottery) checkNothingIsLeft() {
	l.Eventually(func(t testbed.T) {
		l.host.WaitIdle()
		now, planned := l.state(t), l.plan("")
		left := slices.DeleteFunc(planned.Changes, func(c change) bool {
			// Only the backend knows that a volume without a PV is there, as after a conflict of names.
			_, made := now.volumes[key{c.Kind, now.accountOf(c.Backend), c.Name}]
			return !l.has(key{c.Kind, c.Namespace, c.Name}) || made && c.Action == "create"
		})
		require.Empty(t, left)
		for at, object := range now.objects {
			share, isShare := object.(*v1alpha1.Share)
			if !isShare {
				continue
			}
			ready := meta.FindStatusCondition(share.Status.Conditions, v1alpha1.ConditionReady)
			names := func(text string) bool { return strings.HasPrefix(text, at.String()+": ") }
			if ready.Reason == v1alpha1.ReasonReady {
				assert.False(t, slices.ContainsFunc(planned.Errors, names), "%s is ready: %q", at, planned.Errors)
			} else {
				assert.True(t, slices.ContainsFunc(slices.Concat(planned.Errors, planned.Warnings), names),
					"the plan does not say of %s: %s", at, ready.Message)
			}
		}
	})
}

// describeFailure logs the sites that differ, with their edits and their part of the plan.
func (l *lottery) describeFailure(round int, c comparison, before, after map[key]string) {
	if !l.t.Failed() {
		return
	}
	l.t.Logf("seed %d, round %d", *seed, round)
	all := maps.Clone(after)
	maps.Copy(all, before)
	for _, at := range sortedKeys(all) {
		if before[at] != after[at] {
			l.t.Logf("%s was: %s\nis now: %s", at, before[at], after[at])
		} else if at.kind == "Share" {
			l.t.Logf("%s stays: %s", at, before[at])
		} else if at.kind == requestKind {
			l.t.Logf("%s stays", at)
		}
	}
	for _, change := range c.planned.Changes {
		change.Diff = ""
		l.t.Logf("planned %s %s: %+v", change.Action, key{change.Kind, change.Namespace, change.Name}, change)
	}
	l.t.Logf("errors: %s\nwarnings: %s", strings.Join(c.planned.Errors, "\n"), strings.Join(c.planned.Warnings, "\n"))
	for at, object := range l.state(l.t).objects {
		if share, isShare := object.(*v1alpha1.Share); isShare && len(share.Status.Conditions) > 0 {
			l.t.Logf("%s says: %s", at, share.Status.Conditions[0].Message)
		}
	}
}
