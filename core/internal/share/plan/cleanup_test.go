package plan_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

const deletes = "deletionPolicy: Delete"

// candidate is a Share on the backend "one". Its UID is as long as any other's.
func candidate(t *testing.T, name, spec string) plan.Candidate {
	w := &world{t: t}
	terms := compile(t, name, spec)
	terms.Share.UID = types.UID((name + "----------")[:10])
	return plan.Candidate{
		Share: &plan.Share{Terms: terms, BackendID: "one", FirstBackendID: "one"},
		Ask:   func(request provider.PlanVolumeRequest) plan.Answer { return w.Plan(t.Context(), request) },
	}
}

func deleted(share plan.Candidate) plan.Candidate {
	share.Share.Share.DeletionTimestamp = &metav1.Time{Time: now}
	return share
}

func invalid(share plan.Candidate) plan.Candidate {
	share.Ask = func(provider.PlanVolumeRequest) plan.Answer {
		return plan.Answer{Err: provider.Invalidf("parameters", "a typo")}
	}
	return share
}

func TestCleanup(t *testing.T) {
	theirs, _ := newWorld(t, writer).pair()
	theirs.Annotations[v1alpha1.AnnotationOwner] = plan.OwnerOf("other").String()
	beside := func(other plan.Candidate, volumes ...*corev1.PersistentVolume) func(
		*plan.DeletedShare, *plan.References,
	) {
		return func(_ *plan.DeletedShare, r *plan.References) { r.Shares, r.Marked = append(r.Shares, other), volumes }
	}
	mounted := func(mount provider.Mount, at *provider.Location) func(*plan.DeletedShare, *plan.References) {
		return func(_ *plan.DeletedShare, r *plan.References) {
			r.Others = []plan.Mounter{{Mount: mount, Location: at}}
		}
	}
	listed := func(volumes ...provider.ListedVolume) func(*plan.DeletedShare, *plan.References) {
		return func(_ *plan.DeletedShare, r *plan.References) {
			r.Listed = map[string]provider.ListedVolume{}
			for _, volume := range volumes {
				r.Listed[volume.Name] = volume
			}
		}
	}
	elsewhere := candidate(t, "other", "")
	elsewhere.BackendID, elsewhere.FirstBackendID = "two", "two"
	silent := candidate(t, "other", "")
	silent.Ask = func(provider.PlanVolumeRequest) plan.Answer { return plan.Answer{Err: errors.New("down")} }
	slower := deleted(candidate(t, "other", deletes+", deletionDelay: 1h"))
	moved := candidate(t, "other", "parameters: {volume: new}")
	pooled := candidate(t, "other", "volumeKey: data, perTenant: true, parameters: {volume: new}")
	const goes, stays, waits = "delete volume main", "keep volume main", "waits"

	for name, c := range map[string]struct {
		spec   string
		change func(*plan.DeletedShare, *plan.References)
		want   string
	}{
		"unused":                  {want: goes},
		"with a delay":            {spec: "deletionDelay: 1h", want: "delete volume later main"},
		"another's to look after": {spec: "parameters: {existing: true}"},
		"never made":              {change: listed()},
		"not made by Orlop":       {change: listed(provider.ListedVolume{Name: "main"}), want: stays},
		"made by another Share": {
			change: listed(provider.ListedVolume{Name: "main", ShareUID: "other-----"}), want: stays,
		},
		"marked with a digest": {change: listed(provider.ListedVolume{Name: "main", ShareUID: "ab"}), want: goes},
		"no longer led to": {
			change: listed(provider.ListedVolume{Name: "old", Share: "data", ShareUID: "data------"}),
			want:   "keep volume old",
		},
		"a folder that the provider cannot delete": {spec: "parameters: {folder: a}", want: stays},

		"another Share names it":  {change: beside(candidate(t, "other", "parameters: {folder: b}")), want: stays},
		"a Retain Share goes too": {change: beside(deleted(candidate(t, "other", ""))), want: stays},
		"a Delete Share goes too": {change: beside(deleted(candidate(t, "other", deletes))), want: goes},
		"and still has a PV":      {change: beside(deleted(candidate(t, "other", deletes)), theirs), want: waits},
		"and has a longer delay":  {change: beside(slower), want: stays},
		"another Share's old PV":  {change: beside(moved, theirs), want: stays},
		"its namesake elsewhere":  {change: beside(elsewhere, theirs), want: goes},
		"an invalid Share names it": {
			change: beside(invalid(candidate(t, "other", "parameters: {volume: main}"))), want: stays,
		},
		"an invalid Share does not": {
			change: beside(invalid(candidate(t, "other", "parameters: {volume: new}"))), want: goes,
		},
		"its key, with a slip":       {change: beside(pooled), want: stays},
		"a provider does not answer": {change: beside(silent), want: waits},
		"a mount that leads to it": {
			change: mounted(provider.Mount{}, &provider.Location{Volume: "main"}), want: stays,
		},
		"a mount that does not": {
			change: mounted(provider.Mount{Handle: "main"}, &provider.Location{}), want: goes,
		},
		"a mount of an unknown id": {
			change: mounted(provider.Mount{}, &provider.Location{VolumeID: "7"}), want: stays,
		},
		"an unread handle spells it":  {change: mounted(provider.Mount{Handle: "rg#acct#Main"}, nil), want: stays},
		"an unread handle only seems": {change: mounted(provider.Mount{Handle: "rg#acct#remain"}, nil), want: goes},

		"its Backend is paused": {
			change: func(_ *plan.DeletedShare, r *plan.References) { r.Paused = "b" }, want: waits,
		},
		"its Backend goes before the delay ends": {
			spec: "deletionDelay: 1h", change: func(l *plan.DeletedShare, _ *plan.References) {
				l.BackendGoing = true
			}, want: stays,
		},
		"another Share has left it": {want: stays, change: func(l *plan.DeletedShare, _ *plan.References) {
			l.Share.Share.Status.History.Retained = []v1alpha1.RetainedVolume{{Volume: "main"}}
		}},
	} {
		leaving := plan.DeletedShare{Candidate: deleted(candidate(t, "data", deletes+", "+c.spec))}
		refs := plan.References{BackendID: "one", Shares: []plan.Candidate{leaving.Candidate}}
		if c.change != nil {
			c.change(&leaving, &refs)
		}
		steps, err := plan.Cleanup(leaving, refs)
		got := brief(steps)
		if err != nil {
			got = waits
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestAMountThatNoProviderReadsMatchesWholeWords(t *testing.T) {
	for text, want := range map[string]bool{
		"rg#account#Main": true, "--container-name=main": true, "/exports/main/": true, "main.img": true,
		"https://host/main?sig=x": true, "pool:0A1B": true,
		"remain": false, "main-2": false, "main_old": false, "0a1b2": false, "": false,
	} {
		for _, mount := range []provider.Mount{
			{Handle: text}, {Options: []string{"ro", text}}, {Attributes: map[string]string{"main": text}},
		} {
			assert.Equal(t, want, plan.Mounter{Mount: mount}.Matcher()("main", "0a1b"), "%+v", mount)
		}
	}
}

func TestAShareThatLeavesItsDataTellsThoseThatWouldDeleteIt(t *testing.T) {
	for spec, want := range map[string]int{
		"": 1, "parameters: {existing: true}": 1, deletes + ", deletionDelay: 1h": 1,
		deletes: 0, "parameters: {volume: another}": 0,
	} {
		refs := plan.References{BackendID: "one", Shares: []plan.Candidate{candidate(t, "other", deletes)}}
		updates, err := plan.RetentionUpdates(plan.DeletedShare{
			Candidate: deleted(candidate(t, "data", spec)),
		}, refs, nil)
		require.NoError(t, err)
		assert.Len(t, updates, want, spec)
	}
}

func TestAPendingDeletionEndsWithAnyShareThatLeadsToItsVolume(t *testing.T) {
	gone := plan.DeletedShare{Candidate: deleted(candidate(t, "data", deletes+", deletionDelay: 3d"))}
	steps, err := plan.Cleanup(gone, plan.References{BackendID: "one"})
	require.NoError(t, err)
	deletion := gone.Deletion(steps, now)
	assert.WithinRange(t, deletion.After.Time, now.Add(72*time.Hour), now.Add(72*time.Hour+time.Second))

	recheck := func(backendID string, due bool, shares ...plan.Candidate) []plan.Step {
		steps, err := plan.Recheck("", deletion, plan.References{BackendID: backendID, Shares: shares}, due)
		require.NoError(t, err)
		return steps
	}
	assert.Equal(t, "delete volume later main", brief(recheck("one", false, gone.Candidate)))
	assert.Equal(t, "delete volume main",
		brief(recheck("one", true, candidate(t, "data", "parameters: {volume: new}"))))
	assert.Equal(t, "keep volume main", brief(recheck("two", true)), "the Backend leads elsewhere")

	view := recheck("one", true, candidate(t, "view", "parameters: {existing: true}"))
	assert.Equal(t, "keep volume main", brief(view))
	assert.Empty(t, plan.SuccessorUpdates(deletion, view))

	updates := plan.SuccessorUpdates(deletion, recheck("one", false, candidate(t, "renamed", "volumeKey: data")))
	require.Len(t, updates, 1)
	assert.Equal(t, []types.UID{deletion.ShareUID}, updates[0].History.FormerUIDs)
}

func TestAnInvalidShareLeavesTheVolumeThatItNames(t *testing.T) {
	for volume, want := range map[string]int{"main": 1, "another": 0} {
		leaving := plan.DeletedShare{
			Candidate: deleted(invalid(candidate(t, "data", "parameters: {volume: "+volume+"}"))),
		}
		refs := plan.References{BackendID: "one", Shares: []plan.Candidate{candidate(t, "other", deletes)}}
		updates, err := plan.RetentionUpdates(leaving, refs, nil)
		require.NoError(t, err)
		assert.Len(t, updates, want, volume)
	}
}
