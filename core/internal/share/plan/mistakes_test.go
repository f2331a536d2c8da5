package plan_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

func TestAFaultOfTheShareKeepsNoFolderWide(t *testing.T) {
	for _, fault := range []string{"claimLabels: {'a b': c}", "readers: {selector: {matchLabels: {'a b': c}}}"} {
		w := newWorld(t, writer)
		assert.Empty(t, w.edit(fault+", "+writer).plan().Steps, fault)
		w.edit("parameters: {folder: a}, " + fault + ", " + writer)
		assert.Equal(t, "close narrowed, delete claim", brief(w.step().Steps), fault)
		assert.Empty(t, w.plan().Steps, fault)
	}
}

func TestADemotionTakesNoMovePastTheBrake(t *testing.T) {
	w := newWorld(t, writer).edit("parameters: {volume: typo}, " + reader)
	assert.Equal(t, "close demoted, delete claim", brief(w.step().Steps))
	outcome := w.plan()
	assert.Equal(t, plan.Held, outcome.State)
	assert.Nil(t, outcome.Order)

	volume, _ := w.pair()
	removal := w.share.Removal([]*corev1.PersistentVolume{volume},
		func(string) *plan.Tenant { return w.facts.Tenant }, func(string) bool { return outcome.Moves })
	assert.Len(t, removal.Losses, 1)
	assert.Equal(t, "typo", w.settle().End.Volume)
}

func TestAViewIsNotRepointedUntilItsBackendHasAnswered(t *testing.T) {
	w := newWorld(t, "parameters: {existing: true, secret: a}, "+reader)
	w.edit("parameters: {existing: true, secret: b}, " + reader).share.Unreachable = errors.New("denied")
	assert.Empty(t, w.plan().Steps)
	w.share.Unreachable, w.share.Unchecked = nil, true
	assert.Empty(t, w.plan().Steps)
	w.share.Unchecked = false
	assert.Equal(t, "close replaced, delete claim", brief(w.plan().Steps))
}

func TestOnlyAnExpirySinceAPVWasMadePassesTheBrake(t *testing.T) {
	w := newWorld(t, reader).edit("writers: {temporary: [{namespace: ann, until: '2020-01-01T00:00:00Z'}]}")
	volume, _ := w.pair()
	for year, counted := range map[int]bool{2019: false, 2021: true} {
		volume.CreationTimestamp = metav1.Date(year, time.June, 1, 0, 0, 0, 0, time.UTC)
		assert.Equal(t, counted, w.share.CountsAsLoss(volume, w.facts.Tenant), year)
	}
}

func TestARenameIsMeasuredAgainstTheOldShare(t *testing.T) {
	old := compile(t, "home", "perTenant: true, "+writer).Share
	old.Status.Accepted = &v1alpha1.AcceptedReach{PerTenant: true}
	for spec, held := range map[string]bool{
		"claimName: home, perTenant: true, " + writer:               false,
		"claimName: home, " + writer:                                true,
		"claimName: home, perTenant: true, writers: {selector: {}}": true,
		"claimName: another, " + writer:                             false,
	} {
		renamed := compile(t, "home-v2", "volumeKey: home, "+spec)
		renamed.Share.Status.Accepted = plan.InheritedReach(renamed.Share, []v1alpha1.Share{*old, *renamed.Share})
		assert.Equal(t, held, renamed.Widening() != "", spec)
	}
}

func TestAPredecessorsPVWithAnOutdatedSecretKeepsItsVolumeFromAnotherTenant(t *testing.T) {
	theirs, _ := newWorld(t, "parameters: {secret: former}, "+writer).pair()
	theirs.Name, theirs.Labels, theirs.Annotations, theirs.Spec.ClaimRef.Namespace = "old", nil, nil, "bob"
	w := newWorld(t, "").edit("adopt: true, perTenant: true, " + writer)
	assert.True(t, w.plan().Order.Volume.Adopt)
	w.facts.Volumes[theirs.Name] = theirs
	assert.False(t, w.plan().Order.Volume.Adopt)
}
