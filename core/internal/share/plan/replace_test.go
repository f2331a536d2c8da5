package plan_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

func TestAReplacementBeginsWhenTheLastRunningPodDoesToEnd(t *testing.T) {
	const closes = "close replaced, delete claim"
	successor := pod("next", plan.PodStarting, replaceable)
	for name, c := range map[string]struct {
		pods         []plan.Pod
		steps, hints string
	}{
		"one runs": {[]plan.Pod{pod("a", plan.PodRunning)}, "", "stop that pod"},
		"two run": {
			[]plan.Pod{pod("a", plan.PodRunning), pod("b", plan.PodRunning)}, "", "stop them all at once: a, b",
		},
		"one of two ends": {
			[]plan.Pod{pod("a", plan.PodRunning, terminating), pod("b", plan.PodRunning), successor}, "", "all",
		},
		"a bare pod starts": {[]plan.Pod{pod("a", plan.PodStarting)}, "", "stop that pod"},
		"the last ends":     {[]plan.Pod{pod("a", plan.PodRunning, terminating)}, closes, ""},
		"its successor won": {
			[]plan.Pod{pod("a", plan.PodRunning, terminating), successor}, closes + ", evict next", "",
		},
		"all have finished": {[]plan.Pod{pod("a", plan.PodFinished)}, closes, ""},
	} {
		w := newWorld(t, reader).edit(writer)
		w.pods = c.pods
		outcome := w.plan()
		assert.Equal(t, c.steps, brief(outcome.Steps), name)
		if c.steps == "" {
			assert.Contains(t, outcome.Problem.Message, c.hints, name)
		} else {
			assert.Len(t, outcome.Steps[0].DryRun.Objects, 2, name)
		}
	}
}

func TestFinishedPodsKeepNoClaimAndAreKept(t *testing.T) {
	w := newWorld(t, reader).edit(writer)
	w.pods = []plan.Pod{pod("report", plan.PodFinished)}
	w.step()
	assert.Equal(t, "unprotect claim", brief(w.plan().Steps))
}

func quota(name corev1.ResourceName, used, hard string) []corev1.ResourceQuota {
	return []corev1.ResourceQuota{{ObjectMeta: metav1.ObjectMeta{Name: "cap"}, Status: corev1.ResourceQuotaStatus{
		Used: corev1.ResourceList{name: resource.MustParse(used)},
		Hard: corev1.ResourceList{name: resource.MustParse(hard)},
	}}}
}

func TestAClaimThatCannotBeMadeAgainIsKept(t *testing.T) {
	foreign := func(w *world) {
		w.edit(writer + ", volumeName: '{tenant}', claimName: theirs")
	}
	for name, c := range map[string]struct {
		spoil  func(*world)
		reason string
	}{
		"the volume is refused": {func(w *world) { w.orderErr = plan.ErrHeldBy("bob") }, v1alpha1.ReasonVolumeShared},
		"the backend is down": {func(w *world) {
			w.share.Unreachable, w.orderErr = errors.New("down"), plan.ErrNotKnown
		}, v1alpha1.ReasonAPIError},
		"the PV's name is taken": {func(w *world) {
			foreign(w)
			w.facts.Volumes[tenant] = &corev1.PersistentVolume{}
		}, v1alpha1.ReasonConflict},
		"the claim's name is taken": {func(w *world) {
			foreign(w)
			w.facts.Claims["theirs"] = &corev1.PersistentVolumeClaim{}
		}, v1alpha1.ReasonConflict},
		"storage is overdrawn": {
			func(w *world) { w.quotas = quota("requests.storage", "50Gi", "40Gi") }, v1alpha1.ReasonQuotaExceeded,
		},
		"claims are overdrawn": {
			func(w *world) { w.quotas = quota("count/persistentvolumeclaims", "3", "2") }, v1alpha1.ReasonQuotaExceeded,
		},
	} {
		w := newWorld(t, reader).edit(writer)
		c.spoil(w)
		outcome := w.plan()
		assert.Equal(t, []string{"", c.reason}, []string{brief(outcome.Steps), reasonOf(outcome)}, name)
		assert.Contains(t, outcome.Problem.Message, "the old claim is kept", name)
	}
}

func TestTheNewClaimAsksForNoMoreThanTheOld(t *testing.T) {
	w := newWorld(t, reader).edit(writer + ", capacity: 1Ti")
	w.quotas = quota("requests.storage", "50Gi", "60Gi")
	assert.Equal(t, []string{"cap"}, w.plan().Steps[0].DryRun.FullQuotas)
	w.settle()
	volume, claim := w.pair()
	assert.Equal(t, []string{"1Ti", "50Gi"}, []string{
		volume.Spec.Capacity.Storage().String(), claim.Spec.Resources.Requests.Storage().String(),
	})
}

func TestANewPVNeverHasTheHandleOfOneThatMayBeMounted(t *testing.T) {
	first, _ := newWorld(t, writer).pair()
	assert.Equal(t, first.Name, first.Spec.CSI.VolumeHandle)
	assert.NotContains(t, first.Annotations, v1alpha1.AnnotationHandleSuffix)

	for name, specs := range map[string][]string{"demoted": {reader}, "withdrawn, and then a reader": {"", reader}} {
		w := newWorld(t, writer)
		w.pods = []plan.Pod{pod("web", plan.PodRunning)}
		for _, spec := range specs {
			w.edit(spec).settle()
		}
		volume, _ := w.pair()
		assert.NotEqual(t, first.Spec.CSI.VolumeHandle, volume.Spec.CSI.VolumeHandle, name)
		assert.Equal(t, plan.Bound, w.plan().State, name)

		w.ignoresSuffix = true
		assert.Equal(t, plan.Bound, w.plan().State, "an older plugin replaces nothing")
	}
}

func TestWithoutANewHandleThePVWaitsForTheOldMountToGo(t *testing.T) {
	w := newWorld(t, reader)
	volume, claim := w.pair()
	// All that a restart finds of a replacement is its new claim.
	w.facts.Volumes[volume.Name], claim.CreationTimestamp.Time = nil, now.Add(-time.Second)
	steps := w.plan().Steps
	require.Equal(t, "create PV", brief(steps))
	assert.Equal(t, string(claim.UID), steps[0].Object().GetAnnotations()[v1alpha1.AnnotationHandleSuffix])

	w.ignoresSuffix = true
	outcome := w.plan()
	assert.Equal(t, []any{"", 9 * time.Second}, []any{brief(outcome.Steps), outcome.RequeueAfter})
	assert.Equal(t, "create PV", brief(w.settle().Steps))
	volume, _ = w.pair()
	assert.NotContains(t, volume.Annotations, v1alpha1.AnnotationHandleSuffix)
}

func TestAccessThatIsGivenBackDeletesNoPod(t *testing.T) {
	w := newWorld(t, writer).edit(reader)
	w.pods = []plan.Pod{pod("web", plan.PodRunning)}
	w.step()
	assert.Equal(t, "close replaced", brief(w.edit(writer+", demotion: DeletePods").step().Steps))
	assert.Equal(t, v1alpha1.ReasonReplacementPending, reasonOf(w.plan()))
}
