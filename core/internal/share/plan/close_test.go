package plan_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

func TestWhatIsAReduction(t *testing.T) {
	const before = writer + ", parameters: {folder: a/b}"
	for after, want := range map[string]string{
		"":                                       "close withdrawn, delete claim",
		reader + ", parameters: {folder: a/b}":   "close demoted, delete claim",
		writer + ", parameters: {folder: a/b/c}": "close narrowed, delete claim",
		writer + ", parameters: {folder: a/bc}":  "close moved, delete claim",
		writer + ", parameters: {folder: a/b, volume: other}": "close moved, delete claim",
		// These take nothing away, so the pod is waited for.
		writer + ", parameters: {folder: a}":                "",
		writer + ", parameters: {folder: a/b, secret: new}": "",
		before + ", claimName: other":                       "",
	} {
		w := newWorld(t, before)
		w.pods, w.facts.Admitted = []plan.Pod{pod("web", plan.PodRunning)}, true
		assert.Equal(t, want, brief(w.edit(after).plan().Steps), after)
	}
}

func TestTheBrakeComesBeforeTheLossOfAClaimOrItsData(t *testing.T) {
	w := newWorld(t, writer)
	assert.Equal(t, plan.GrantStatus{State: plan.Held}, w.edit("").plan().GrantStatus)

	outcome := w.edit(writer + ", parameters: {volume: other}").plan()
	assert.Equal(t, []any{plan.Held, true, ""}, []any{outcome.State, outcome.Moves, brief(outcome.Steps)})
	assert.Nil(t, outcome.Order, "no empty volume is made meanwhile")

	w.edit(writer).share.BackendID = "two"
	assert.True(t, w.plan().Moves)
	forecast := w.settle()
	assert.True(t, forecast.Steps[0].Held)
	volume, _ := w.pair()
	assert.Equal(t, "two", volume.Annotations[v1alpha1.AnnotationBackendID])
	assert.Equal(t, plan.Bound, w.plan().State)
}

// faults are all that can be wrong beside a grant, or that a tenant can do.
var faults = map[string]func(*world){
	"the provider fails":     func(w *world) { w.planErr = errors.New("no") },
	"the provider hangs":     func(w *world) { w.planErr = plan.ErrNotKnown },
	"the Backend is missing": func(w *world) { w.share.Unplannable = errors.New("no") },
	"the backend is down": func(w *world) {
		w.share.Unreachable, w.orderErr = errors.New("no"), plan.ErrNotKnown
	},
	"the backend is awaited":     func(w *world) { w.share.Unchecked = true },
	"the namespace is going":     func(w *world) { w.facts.Namespace = &plan.Tenant{Deleting: true} },
	"the tenants cannot be read": func(w *world) { w.share.TenantsErr, w.facts.Tenant = errors.New("no"), nil },
	"a label is invalid": func(w *world) {
		w.share.Share.Spec.ClaimLabels = map[string]string{"a b": "c"}
		w.share.Terms = plan.Compile("", w.share.Share)
	},
	"the tenant pauses its claim": func(w *world) {
		metav1.SetMetaDataAnnotation(&w.facts.Claims["data"].ObjectMeta, v1alpha1.AnnotationPaused, "true")
	},
	"the tenant strips its claim's marks": func(w *world) {
		w.facts.Claims["data"].Labels, w.facts.Claims["data"].Annotations = nil, nil
	},
}

func TestNoFaultDelaysTheEndOfAccess(t *testing.T) {
	for name, fault := range faults {
		for after, cause := range map[string]string{"": "withdrawn", reader: "demoted"} {
			w := newWorld(t, writer)
			w.pods, w.facts.Admitted = []plan.Pod{pod("web", plan.PodRunning)}, true
			fault(w.edit(after))
			assert.Equal(t, "close "+cause+", delete claim", brief(w.step().Steps), name)
			assert.Equal(t, []string{"web"}, w.plan().Pods, name)
		}
	}
}

func TestDoubtNeitherGivesNorTakes(t *testing.T) {
	const broken = "{selector: {matchLabels: {'a b': c}}}"
	w := newWorld(t, writer)
	outcome := w.edit("writers: " + broken).plan()
	assert.Equal(t, []string{"", "Invalid"}, []string{brief(outcome.Steps), reasonOf(outcome)})
	assert.Equal(t, "close demoted, delete claim", brief(w.edit("readers: "+broken).plan().Steps),
		"it is certainly no writer")
}

func TestOnlyAnAdministratorsPauseKeepsAccess(t *testing.T) {
	for _, paused := range []func(*world) *metav1.ObjectMeta{
		func(w *world) *metav1.ObjectMeta { return &w.share.Share.ObjectMeta },
		func(w *world) *metav1.ObjectMeta { volume, _ := w.pair(); return &volume.ObjectMeta },
	} {
		w := newWorld(t, writer).edit(reader)
		metav1.SetMetaDataAnnotation(paused(w), v1alpha1.AnnotationPaused, "true")
		outcome := w.plan()
		assert.Equal(t, []string{"", v1alpha1.ReasonPaused}, []string{brief(outcome.Steps), reasonOf(outcome)})
	}
}

func TestWhichPodsAreDeleted(t *testing.T) {
	pods := []plan.Pod{
		pod("running", plan.PodRunning), pod("cut-off", plan.PodUnreported), pod("starting", plan.PodStarting),
		pod("gated", plan.PodUnreported, unscheduled), pod("done", plan.PodFinished),
		pod("other", plan.PodStarting, func(p *plan.Pod) { p.Claims = []string{"other"} }),
	}
	const closes = "close demoted, delete claim, "
	for policy, want := range map[string][2]string{
		"Wait": {closes + "evict starting", "evict late"},
		"DeletePods": {
			closes + "evict running, evict cut-off, evict starting, evict gated, evict done",
			"evict running, evict late",
		},
	} {
		w := newWorld(t, writer).edit(reader + ", demotion: " + policy)
		w.pods, w.planErr = pods, plan.ErrNotKnown
		assert.Equal(t, want[0], brief(w.step().Steps))

		w.pods = []plan.Pod{pods[0], pod("late", plan.PodRunning), pod("successor", plan.PodUnreported, unscheduled)}
		assert.Equal(t, want[1], brief(w.plan().Steps))
	}
}

func TestAnEvictedPodCannotChooseToStayForEver(t *testing.T) {
	w := newWorld(t, writer).edit("revocation: DeletePods")
	w.facts.Admitted = true
	w.pods = []plan.Pod{
		pod("stubborn", plan.PodRunning, terminating, func(p *plan.Pod) { p.GraceSeconds = 1 << 30 }),
		pod("going", plan.PodRunning, terminating),
	}
	steps := w.plan().Steps
	require.Equal(t, "close withdrawn, delete claim, evict stubborn", brief(steps))
	assert.EqualValues(t, 300, steps[2].GraceSeconds)
}

func TestAClosedPVOutlastsItsClaimWhileAPodRuns(t *testing.T) {
	w := newWorld(t, writer).edit("")
	w.pods, w.facts.Admitted = []plan.Pod{pod("web", plan.PodRunning)}, true
	w.step()
	w.facts.Claims["data"], w.facts.Admitted = nil, false // The tenant strips its finalizers.
	outcome := w.plan()
	assert.Equal(t, []string{"", v1alpha1.ReasonWithdrawalPending}, []string{brief(outcome.Steps), reasonOf(outcome)})

	w.pods = nil
	assert.Equal(t, "delete PV", brief(w.plan().Steps))
}

func TestAClosedPVBindsNoLaterClaim(t *testing.T) {
	w := newWorld(t, writer).edit(reader)
	volume, _ := w.pair()
	volume.Spec.ClaimRef.UID, w.facts.Claims["data"] = "", nil
	w.step()
	volume, _ = w.pair()
	assert.NotEmpty(t, volume.Spec.ClaimRef.UID)
}

func TestADemotedPVMountsReadOnlyUntilItGoes(t *testing.T) {
	for _, folder := range []string{"a", "b"} {
		w := newWorld(t, writer+", parameters: {folder: a}").edit(reader + ", parameters: {folder: " + folder + "}")
		w.pods = []plan.Pod{pod("web", plan.PodRunning)}
		steps := w.settle().Steps
		require.Equal(t, "close demoted, delete claim, update PV, create claim, delete PV, create PV", brief(steps))
		frozen := steps[2].After.(*corev1.PersistentVolume)
		assert.Equal(t, []string{"ro"}, frozen.Spec.MountOptions)
		assert.Equal(t, "a", frozen.Spec.CSI.VolumeAttributes["folder"])
		assert.Equal(t, []bool{false, true}, []bool{steps[2].AfterPods, steps[3].AfterPods})
	}
}

func TestPodFrom(t *testing.T) {
	ran := []corev1.ContainerStatus{
		{LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}},
	}
	for want, states := range map[plan.PodPhase][]corev1.PodStatus{
		plan.PodUnreported: {{Phase: corev1.PodPending}},
		plan.PodStarting: {
			{Phase: corev1.PodPending, StartTime: &metav1.Time{}, ContainerStatuses: make([]corev1.ContainerStatus, 1)},
		},
		plan.PodRunning:  {{Phase: corev1.PodRunning}, {Phase: corev1.PodPending, InitContainerStatuses: ran}},
		plan.PodFinished: {{Phase: corev1.PodSucceeded}, {Phase: corev1.PodFailed}},
	} {
		for _, state := range states {
			assert.Equal(t, want, plan.PodFrom(&corev1.Pod{Status: state}).Phase, "%v", state)
		}
	}
	assert.Equal(t, []string{"data", "web-scratch"}, plan.PodFrom(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec: corev1.PodSpec{Volumes: []corev1.Volume{
			{
				VolumeSource: corev1.VolumeSource{
					PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"},
				},
			},
			{Name: "scratch", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{}}},
			{Name: "empty"},
		}},
	}).Claims)
}
