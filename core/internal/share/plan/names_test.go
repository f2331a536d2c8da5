package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

func TestANameIsNotTakenWhileItsShareMakesTheObjectAnew(t *testing.T) {
	const names = "claimName: data, volumeName: '{tenant}-pv', "
	volume, claim := newWorld(t, names+writer).pair()
	volume.Labels[v1alpha1.LabelOwner], claim.Labels[v1alpha1.LabelOwner] = "other", "other"
	closed := func(cause plan.Cause) *corev1.PersistentVolume {
		closed := volume.DeepCopy()
		closed.Labels[v1alpha1.LabelClosed] = string(cause)
		return closed
	}
	deleted := claim.DeepCopy()
	deleted.DeletionTimestamp = &metav1.Time{Time: now}
	owner, renamed := compile(t, "other", names+writer), compile(t, "other", writer)
	for name, c := range map[string]struct {
		member plan.PairMember
		want   string
	}{
		"its claim was deleted": {plan.PairMember{Object: volume, Owner: owner}, "PersistentVolumeClaim ann/data"},
		"its claim is replaced": {
			plan.PairMember{Object: closed(plan.Demoted), Owner: owner}, "PersistentVolumeClaim ann/data",
		},
		"its PV is next":           {plan.PairMember{Object: claim, Owner: owner}, "PersistentVolume ann-pv"},
		"it is withdrawn":          {plan.PairMember{Object: closed(plan.Withdrawn), Owner: owner}, ""},
		"its claim is going":       {plan.PairMember{Object: deleted, Owner: owner}, ""},
		"its claim has a new name": {plan.PairMember{Object: volume, Owner: renamed}, ""},
		"its PV has a new name":    {plan.PairMember{Object: claim, Owner: renamed}, ""},
	} {
		for _, before := range []string{"", "claimName: old, " + writer} {
			w := newWorld(t, before).edit(names + writer)
			w.members = []plan.PairMember{c.member}
			if outcome := w.plan(); c.want == "" {
				assert.NotEmpty(t, outcome.Steps, name)
			} else if assert.Empty(t, outcome.Steps, name) {
				assert.Contains(t, outcome.Problem.Message, c.want+" belongs to Share.orlop.dev/other", name)
			}
		}
	}
}

func TestAPVThatSomeoneDeletedIsNoMereUpdate(t *testing.T) {
	for spec, want := range map[string]plan.Action{writer: plan.Replace, "": plan.Delete} {
		w := newWorld(t, writer).edit(spec)
		volume, _ := w.pair()
		volume.DeletionTimestamp = &metav1.Time{Time: now}
		changes := plan.Changes(w.settle().Steps)
		assert.Equal(t, []any{want, "PersistentVolume"}, []any{changes[0].Action, changes[0].Kind})
	}
}

func TestNoVolumeIsOrderedForAPVThatIsAnothers(t *testing.T) {
	const spec = "volumeName: '{tenant}-pv', adopt: true, " + writer
	for name, c := range map[string]struct {
		change func(*corev1.PersistentVolume)
		want   string
	}{
		"another Share's": {func(volume *corev1.PersistentVolume) {
			volume.Labels[v1alpha1.LabelOwner] = plan.OwnerOf("other").Hash()
			volume.Annotations[v1alpha1.AnnotationOwner] = plan.OwnerOf("other").String()
		}, "belongs to Share.orlop.dev/other"},
		"another instance's": {func(volume *corev1.PersistentVolume) {
			volume.Labels[v1alpha1.LabelManagedBy] = "second"
		}, `belongs to Orlop instance "second"`},
		"another controller's": {func(volume *corev1.PersistentVolume) {
			volume.Labels, volume.Annotations = nil, nil
			volume.OwnerReferences = []metav1.OwnerReference{{Kind: "Pool", Name: "p", UID: "p", Controller: new(true)}}
		}, "is controlled by Pool p"},
	} {
		w := newWorld(t, spec)
		volume, _ := w.pair()
		c.change(volume)
		clear(w.facts.Claims)
		w.orderErr = plan.ErrNotKnown
		outcome := w.plan()
		assert.Empty(t, outcome.Steps, name)
		assert.Nil(t, outcome.Order, name)
		assert.ErrorContains(t, outcome.Problem, c.want, name)
	}
}
