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

// boundWriter returns the facts of a writer whose claim is bound, and who has the given pods.
func boundWriter(pods ...plan.Pod) plan.AccessFacts {
	volume := &corev1.PersistentVolume{}
	volume.Name, volume.Annotations = "pv", map[string]string{v1alpha1.AnnotationVolume: "census"}
	volume.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: "lab", Name: "data", UID: "1"}
	return plan.AccessFacts{
		Volume: volume, Claim: &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "pv"}},
		Decision: plan.Decision{Access: plan.Write, AtMost: plan.Write},
		ListPods: func() ([]plan.Pod, error) { return pods, nil },
	}
}

func TestWhatIsPendingOnAPV(t *testing.T) {
	const (
		withdrawal, replacement = v1alpha1.ReasonWithdrawalPending, v1alpha1.ReasonReplacementPending
		held, paused            = v1alpha1.ReasonRemovalHeld, v1alpha1.ReasonPaused
	)
	writes := plan.Decision{Access: plan.Write, AtMost: plan.Write}
	reads := plan.Decision{Access: plan.Read, AtMost: plan.Read}
	for name, test := range map[string]struct {
		decision  plan.Decision
		blockedBy string
		edit      func(*plan.AccessFacts)
		want      string
	}{
		"as granted":                 {decision: writes},
		"as granted, and paused":     {decision: writes, blockedBy: paused},
		"as granted, with a fault":   {decision: writes, blockedBy: v1alpha1.ReasonBackendMissing},
		"the grant is unknown":       {decision: plan.Decision{AtMost: plan.Write}, blockedBy: held},
		"withdrawn":                  {want: withdrawal},
		"withdrawn, and held":        {blockedBy: held, want: held},
		"withdrawn, and paused":      {blockedBy: paused, want: paused},
		"demoted":                    {decision: reads, want: replacement},
		"demoted, and paused":        {decision: reads, blockedBy: paused, want: paused},
		"a move that is held":        {decision: writes, blockedBy: held, want: held},
		"a repair that pods put off": {decision: writes, blockedBy: replacement, want: replacement},
		"the Share is missing":       {edit: func(f *plan.AccessFacts) { f.ShareMissing = true }, want: "ShareMissing"},
		"about to be closed": {decision: writes, want: replacement, edit: func(f *plan.AccessFacts) {
			f.Steps = []plan.Step{{Action: plan.Close}}
		}},
		"closed": {decision: writes, want: replacement, edit: func(f *plan.AccessFacts) {
			f.Volume.Labels = map[string]string{v1alpha1.LabelClosed: string(plan.Moved)}
		}},
		"terminating": {decision: writes, want: replacement, edit: func(f *plan.AccessFacts) {
			f.Volume.DeletionTimestamp = new(metav1.Now())
		}},
		"a predecessor's, on other data": {decision: writes, want: replacement, edit: func(f *plan.AccessFacts) {
			f.Volume.Annotations = nil
		}},
	} {
		facts := boundWriter()
		if facts.Decision, facts.BlockedBy = test.decision, test.blockedBy; test.edit != nil {
			test.edit(&facts)
		}
		got, err := facts.CurrentAccess()
		require.NoError(t, err, name)
		assert.Equal(t, plan.CurrentAccess{Reachable: true, Pending: test.want}, got, name)
	}
}

func TestWhetherAPVWithoutItsClaimGivesAccess(t *testing.T) {
	running := plan.Pod{Name: "running", Node: "n", Phase: plan.PodRunning, Claims: []string{"data"}}
	idle := []plan.Pod{
		{Name: "finished", Node: "n", Phase: plan.PodFinished, Claims: []string{"data"}},
		{Name: "unscheduled", Claims: []string{"data"}},
		{Name: "elsewhere", Node: "n", Phase: plan.PodRunning, Claims: []string{"other"}},
	}
	for name, test := range map[string]struct {
		pods                          []plan.Pod
		unbound, withdrawn, nameTaken bool
		reachable                     bool
		holders                       []string
	}{
		"a pod keeps its mount":         {pods: append(idle, running), reachable: true, holders: []string{"running"}},
		"no pod has a mount":            {pods: idle},
		"withdrawn, and no pod":         {withdrawn: true},
		"its name is another PV's now":  {nameTaken: true},
		"a quota refuses the claim":     {unbound: true},
		"a claim could still be made":   {unbound: true, withdrawn: true, reachable: true},
		"a pod waits for its new claim": {unbound: true, pods: []plan.Pod{running}, holders: []string{"running"}},
	} {
		facts := boundWriter(test.pods...)
		if facts.Claim.Spec.VolumeName = "another"; !test.nameTaken {
			facts.Claim = nil
		}
		if test.unbound {
			facts.Volume.Spec.ClaimRef.UID = ""
		}
		if test.withdrawn {
			facts.Decision = plan.Decision{}
		}
		got, err := facts.CurrentAccess()
		require.NoError(t, err, name)
		assert.Equal(t, test.reachable, got.Reachable, name)
		assert.Equal(t, test.holders, got.Pods, name)
	}
}

func TestPodsAreListedOnlyForAPVWithSomethingPending(t *testing.T) {
	facts, refused := boundWriter(), errors.New("refused")
	facts.ListPods = func() ([]plan.Pod, error) { return nil, refused }
	_, err := facts.CurrentAccess()
	require.NoError(t, err)

	facts.Decision = plan.Decision{}
	_, err = facts.CurrentAccess()
	assert.ErrorIs(t, err, refused)
}

func TestADecisionInWords(t *testing.T) {
	for decision, want := range map[plan.Decision]string{
		{}:                                       "none",
		{Access: plan.Read, AtMost: plan.Read}:   "read",
		{Access: plan.Write, AtMost: plan.Write}: "write",
		{Access: plan.Read, AtMost: plan.Write}:  "unknown",
		{AtMost: plan.Read}:                      "unknown",
	} {
		assert.Equal(t, want, decision.Granted())
	}
}
