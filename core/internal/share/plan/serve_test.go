package plan_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

func TestANewGrantWaitsForItsVolume(t *testing.T) {
	w := newWorld(t, "").edit(writer)
	w.orderErr = plan.ErrNotKnown
	outcome := w.plan()
	assert.Equal(t, []any{plan.Pending, "make volume main"}, []any{outcome.State, brief(outcome.Steps)})

	w.orderErr = nil
	outcome = w.plan()
	assert.Equal(t, []string{v1alpha1.ReasonBinding, "create PV, create claim"}, []string{
		reasonOf(outcome), brief(outcome.Steps),
	})
	assert.True(t, outcome.Steps[0].Confirm)
}

func TestAPairIsLookedAfter(t *testing.T) {
	type pair struct {
		*world
		volume *corev1.PersistentVolume
		claim  *corev1.PersistentVolumeClaim
	}
	for name, c := range map[string]struct {
		change        func(pair)
		steps, reason string
	}{
		"as it should be": {func(pair) {}, "", ""},
		"a new capacity":  {func(p pair) { p.edit(reader + ", capacity: 1Ti") }, "update PV", ""},
		"edited":          {func(p pair) { p.volume.Spec.MountOptions = nil }, "repair PV", ""},
		"stripped claim":  {func(p pair) { p.claim.Labels, p.claim.Annotations = nil, nil }, "repair claim", ""},
		"released": {
			func(p pair) { apply.Unmark(p.volume); apply.Unmark(p.claim) }, "adopt PV, adopt claim", "",
		},
		"deleted claim":     {func(p pair) { p.facts.Claims["data"] = nil }, "create claim", v1alpha1.ReasonBinding},
		"a claim made anew": {func(p pair) { p.claim.UID = "new" }, "rebind PV", v1alpha1.ReasonBinding},
		"missed by the binder": {func(p pair) {
			p.claim.Status.Phase, p.facts.Memory.UnboundSince = corev1.ClaimPending, now.Add(-time.Second)
		}, "nudge claim", v1alpha1.ReasonBinding},
		"just made": {func(p pair) { p.claim.Status.Phase = corev1.ClaimPending }, "", v1alpha1.ReasonBinding},
		"deleted claim, backend down": {func(p pair) {
			p.facts.Claims["data"], p.share.Unreachable = nil, status.Waitingf(v1alpha1.ReasonBackendNotReady, "down")
		}, "create claim", v1alpha1.ReasonBackendNotReady},
		"another's claim": {func(p pair) {
			p.facts.Claims["data"] = &corev1.PersistentVolumeClaim{}
		}, "", v1alpha1.ReasonConflict},
		"another's PV": {func(p pair) {
			apply.Unmark(p.volume)
			p.volume.Spec.CSI.VolumeAttributes["volume"] = "theirs"
		}, "", v1alpha1.ReasonConflict},
		"a predecessor's PV on other data": {func(p pair) {
			apply.Unmark(p.volume)
			p.edit(reader + ", adopt: true, parameters: {volume: other}")
		}, "adopt PV", ""},
		"no namespace": {func(p pair) { p.facts.Namespace = nil }, "", v1alpha1.ReasonNamespaceMissing},
		"the Share goes, and leaves its claims": {func(p pair) {
			p.share.Share.DeletionTimestamp = &metav1.Time{}
			p.share.Share.Annotations = map[string]string{v1alpha1.AnnotationReleaseClaims: ""}
		}, "release claim, release PV", ""},
	} {
		w := newWorld(t, reader)
		volume, claim := w.pair()
		c.change(pair{w, volume, claim})
		outcome := w.plan()
		assert.Equal(t, []string{c.steps, c.reason}, []string{brief(outcome.Steps), reasonOf(outcome)}, name)
	}
}

func TestAnUnmarkedVolumeGoesToItsHolder(t *testing.T) {
	const spec = writer + ", perTenant: true, adopt: true, volumeName: '{tenant}'"
	holder, _ := newWorld(t, spec).pair()
	apply.Unmark(holder)
	holder.Spec.ClaimRef.Namespace = "bob"
	for name, want := range map[string]*plan.Order{"bob": nil, "of-another-entry": {}} {
		w := newWorld(t, "").edit(spec)
		holder.Name, w.facts.Volumes[name], w.orderErr = name, holder, plan.ErrHeldBy("nobody")
		outcome := w.plan()
		assert.Contains(t, outcome.Problem.Message, "tenant bob's", name)
		if assert.Equal(t, want != nil, outcome.Order != nil, name) && want != nil {
			assert.False(t, outcome.Order.Volume.Adopt, "only the backend's mark can give it to this tenant")
		}
	}
}

func TestAViewWaitsForTheShareThatMakesItsVolume(t *testing.T) {
	maker := func(grant plan.GrantStatus, backend string) plan.Siblings {
		grant.Access = plan.Write
		return plan.Siblings{Grants: []plan.Sibling{{GrantStatus: grant, Share: "home", BackendID: backend}}}
	}
	refused := plan.GrantStatus{State: plan.Unsettled, Volume: "main", Problem: status.Explain(plan.ErrHeldBy("bob"))}
	twoMakers := maker(refused, "one")
	twoMakers.Grants = append(twoMakers.Grants, maker(plan.GrantStatus{Volume: "main", Given: true}, "one").Grants...)
	for name, c := range map[string]struct {
		siblings plan.Siblings
		reason   string
	}{
		"no maker":          {plan.Siblings{}, v1alpha1.ReasonBinding},
		"not looked at":     {maker(plan.GrantStatus{}, "one"), ""},
		"given":             {maker(plan.GrantStatus{Volume: "main", Given: true}, "one"), v1alpha1.ReasonBinding},
		"another volume":    {maker(plan.GrantStatus{Volume: "other"}, "one"), v1alpha1.ReasonBinding},
		"a view too":        {maker(plan.GrantStatus{Volume: "main", View: true}, "one"), v1alpha1.ReasonBinding},
		"refused":           {maker(refused, "one"), v1alpha1.ReasonConflict},
		"refused elsewhere": {maker(refused, "two"), v1alpha1.ReasonBinding},
		"given by another":  {twoMakers, v1alpha1.ReasonBinding},
		"another's":         {plan.Siblings{Holder: "bob"}, v1alpha1.ReasonConflict},
	} {
		w := newWorld(t, "").edit(reader + ", perTenant: true, parameters: {existing: true}")
		w.siblings = c.siblings
		assert.Equal(t, c.reason, reasonOf(w.plan()), name)
	}
}

// Whatever is edited, and wherever a replacement is cut short: a PV that reaches more
// than the spec gives is closed by the first plan, and the end is just what the spec says.
func TestAnyHistoryEndsAsTheSpecSays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t, "")
		w.facts.Admitted = true
		for range rapid.IntRange(1, 6).Draw(t, "edits") {
			pick := func(label string, options ...string) string { return rapid.SampledFrom(options).Draw(t, label) }
			access, volume, folder := pick("access", "adopt: false", reader, writer), pick("volume", "v", "w"),
				pick("folder", "", "a", "a/b", "c")
			w.edit(fmt.Sprintf(
				"%s, claimName: %s, volumeName: '%s', demotion: %s, parameters: {volume: %s, folder: '%s', secret: %s}",
				access, pick("claim", "data", "other"), pick("name", "{tenant}", "x-{tenant}"),
				pick("demotion", "Wait", "DeletePods"),
				volume, folder, pick("secret", "s", "t")))
			w.pods = nil
			for _, name := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"a", "b"}), strings.Clone).
				Draw(t, "pods") {
				w.pods = append(w.pods, pod(name, plan.PodPhase(rapid.IntRange(0, 3).Draw(t, "phase"))))
			}

			w.step()
			for _, live := range w.facts.Volumes {
				if live != nil && plan.CauseOf(live) == plan.Open {
					source := live.Spec.CSI
					require.True(t, access == writer || access == reader && source.ReadOnly)
					require.Equal(t, volume, source.VolumeAttributes["volume"])
					require.True(t, strings.HasPrefix(source.VolumeAttributes["folder"], folder))
				}
			}
			if rapid.Bool().Draw(t, "cut short") {
				w.facts.Memory = plan.Memory{}
				continue
			}

			w.settle()
			outcome := w.plan()
			require.Empty(t, brief(outcome.Steps))
			left := slices.DeleteFunc(slices.Collect(maps.Values(w.facts.Volumes)),
				func(v *corev1.PersistentVolume) bool { return v == nil })
			if access != reader && access != writer {
				require.Equal(t, plan.Idle, outcome.State)
				require.Empty(t, left)
				continue
			}
			require.Equal(t, plan.Bound, outcome.State, "%v", outcome.Problem)
			require.Len(t, left, 1)
			require.Equal(t, access == reader, left[0].Spec.CSI.ReadOnly)
			require.Equal(t, map[string]string{"volume": volume, "folder": folder}, left[0].Spec.CSI.VolumeAttributes)
		}
	})
}

func TestChangesAreTheNetOfTheSteps(t *testing.T) {
	w := newWorld(t, writer).edit(reader + ", demotion: DeletePods, claimName: other")
	w.pods = []plan.Pod{pod("web", plan.PodRunning)}
	var got []string
	for _, change := range plan.Changes(w.settle().Steps) {
		got = append(got, fmt.Sprint(change.Action, " ", change.Kind, " ", change.Before != nil, " ",
			change.After != nil))
	}
	assert.Equal(t, []string{
		"replace PersistentVolume true true", "delete PersistentVolumeClaim true false", "delete Pod true false",
		"create PersistentVolumeClaim false true",
	}, got)
}
