package plan_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

func TestWhichEditsAreHeldHoweverFewTheyConcern(t *testing.T) {
	const (
		some   = "{selector: {matchLabels: {team: a}}}"
		all    = "{selector: {}}"
		allBut = "{selector: {matchExpressions: [{key: team, operator: NotIn, values: [b]}]}}"
		named  = "{selector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: Exists}]}}"
		teams  = "tenantKind: {apiVersion: people.test/v1, kind: Team}, "
	)
	for edit, held := range map[[2]string]bool{
		{"readers: " + some, "readers: " + all}:        true,
		{"readers: " + some, "readers: " + allBut}:     true,
		{"readers: " + some, "readers: " + named}:      true,
		{"readers: " + allBut, "readers: " + all}:      true,
		{"readers: " + all, "writers: " + all}:         true,
		{teams + "readers: " + all, "readers: " + all}: true,
		{"perTenant: true", ""}:                        true,
		{"writers: " + all, "readers: " + all}:         false,
		{"readers: " + all, "readers: " + allBut}:      false,
		{"readers: " + all, "readers: " + all}:         false,
		{"", "readers: " + some}:                       false,
		{"", "perTenant: true"}:                        false,
	} {
		before, after := compile(t, "data", edit[0]), compile(t, "data", edit[1])
		require.Empty(t, after.Widening(), "a new Share is never held")
		after.Share.Status.Accepted = before.Accepted(true)
		assert.Equal(t, held, after.Widening() != "", edit)

		before.Share.Status.Accepted = after.Accepted(true)
		assert.False(t, held && before.Widening() != "", "the correction of %s is held", edit)

		after.Share.Annotations = map[string]string{v1alpha1.AnnotationOwner: "Source.test/s"}
		assert.Empty(t, after.Widening(), "nor is a rendered one")
	}
}

func TestAHeldSelectorGivesNobodyMoreThanTheyHave(t *testing.T) {
	for _, before := range []string{"", reader} {
		w := newWorld(t, before).edit("writers: {selector: {}}")
		w.share.Share.Status.Accepted = &v1alpha1.AcceptedReach{}
		outcome := w.plan()
		assert.Empty(t, outcome.Steps, before)
		assert.Equal(t, plan.Held, outcome.State, before)
	}
}

func TestATemporaryGrantEndsOnTimeAndIsNeverHeld(t *testing.T) {
	end := now.Add(time.Hour)
	until := func(at time.Time) string {
		return fmt.Sprintf("{temporary: [{namespace: ann, until: %q}]}", at.Format(time.RFC3339))
	}
	for spec, want := range map[string]string{
		"writers: " + until(end):                              "close withdrawn, delete claim, delete PV",
		"writers: " + until(end) + ", " + reader:              "close demoted, delete claim",
		"readers: " + until(end) + ", " + writer:              "",
		"writers: " + until(end) + ", readers: " + until(now): "close withdrawn, delete claim, delete PV",
	} {
		w := newWorld(t, writer).edit(spec)
		w.share.Terms = plan.CompileAt("", w.share.Share, end.Add(-time.Nanosecond))
		assert.True(t, end.Equal(w.share.NextExpiry()), spec)
		assert.Empty(t, w.plan().Steps, spec)
		assert.Equal(t, want == "",
			len(w.share.Warnings(func(string) *plan.Tenant { return w.facts.Tenant })) > 0, spec)

		w.share.Terms = plan.CompileAt("", w.share.Share, end)
		assert.Zero(t, w.share.NextExpiry(), spec)
		assert.Equal(t, want, brief(w.plan().Steps), spec)
	}
}

func TestARenamedShareTakesOverThePairsOfItsTenants(t *testing.T) {
	for spec, want := range map[string]string{
		"volumeKey: data, claimName: data, " + writer: "hand over PV, hand over claim",
		"volumeKey: data, " + reader:                  "hand over PV, hand over claim",
		"volumeKey: data":                             "close withdrawn, delete claim, delete PV",
		"volumeKey: data, perTenant: true, " + writer: "hand over PV, hand over claim",
		"claimName: data, " + writer:                  "close withdrawn, delete claim, delete PV",
	} {
		w, successor := newWorld(t, writer), compile(t, "data-v2", spec)
		if w.share.Share.DeletionTimestamp = (&metav1.Time{Time: now}); successor.IsSuccessorOf(w.share.Terms) {
			w.share.Successors = []*plan.Terms{successor}
		}
		assert.Equal(t, want, brief(w.plan().Steps), spec)
	}

	t.Log("on another backend, that is a move, which the brake sees")
	w, successor := newWorld(t, writer), compile(t, "data-v2", "backend: b2, volumeKey: data, claimName: data, "+writer)
	w.share.Share.DeletionTimestamp, w.share.Successors = &metav1.Time{Time: now}, []*plan.Terms{successor}
	w.settle()
	w.share = &plan.Share{Terms: successor, BackendID: "two", FirstBackendID: "two"}
	assert.True(t, w.plan().Moves)
}

func TestARenameDuringAReplacementKeepsTheNewClaim(t *testing.T) {
	w := newWorld(t, writer).edit(reader)
	w.step()
	_, next := w.pair()
	next.UID, next.DeletionTimestamp = "next", nil
	successor := compile(t, "data-v2", "volumeKey: data, claimName: data, "+reader)
	w.share.Share.DeletionTimestamp, w.share.Successors = &metav1.Time{Time: now}, []*plan.Terms{successor}
	assert.Equal(t, "close withdrawn, delete PV, hand over claim", brief(w.plan().Steps))
}

func TestAPairThatNoPodCanMountIsNotSettled(t *testing.T) {
	for spec, want := range map[string]string{writer: "Denied", reader: ""} {
		w := newWorld(t, "parameters: {secret: s}, "+spec)
		w.share.MountFaults = provider.MountFaults{
			{Secret: provider.SecretRef{Name: "s"}, WritersOnly: true, Err: provider.Errorf(provider.CodeDenied, "no")},
		}
		assert.Equal(t, want, reasonOf(w.plan()))
	}
}
