package survey

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// markedVolume returns a PV, named as its tenant, that has a Share's marks.
func markedVolume(share, tenant string) *corev1.PersistentVolume {
	owner := plan.OwnerOf(share)
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name: tenant,
			Labels: map[string]string{
				v1alpha1.LabelManagedBy: apply.DefaultName, v1alpha1.LabelOwner: owner.Hash(),
			},
			Annotations: map[string]string{v1alpha1.AnnotationOwner: owner.String()},
		},
		Spec: corev1.PersistentVolumeSpec{ClaimRef: &corev1.ObjectReference{Namespace: tenant, Name: share}},
	}
}

func TestWhichTenantsArePlanned(t *testing.T) {
	all := []string{"former", "lab"}
	for name, test := range map[string]struct {
		site      Site
		perTenant bool
		want      []string
	}{
		"the whole site":             {want: all},
		"a Share that is wanted":     {site: Site{Wanted: sets.New("census").Has}, want: all},
		"one that is not":            {site: Site{Wanted: sets.New("other").Has}},
		"a per-tenant Share, always": {site: Site{Wanted: sets.New("other").Has}, perTenant: true, want: all},
		"one tenant":                 {site: Site{Tenant: "shop"}, want: []string{"shop"}},
		"one tenant, and a Share in full": {
			site: Site{Tenant: "shop", Wanted: sets.New("census").Has}, want: []string{"former", "lab", "shop"},
		},
	} {
		s, share := newState(test.site, time.Now()), newShare("census", "lab")
		s.putVolume("former", markedVolume("census", "former"))
		share.Object.Spec.PerTenant = test.perTenant
		assert.ElementsMatch(t, test.want, s.concerned(share).UnsortedList(), name)
	}
}

func TestWhichRemovalsTheBrakeWouldHold(t *testing.T) {
	for name, test := range map[string]struct {
		readers, moving []string
		annotation      string
		held, movesHeld bool
	}{
		"one withdrawal":          {readers: []string{"lab"}},
		"two withdrawals":         {held: true, movesHeld: true},
		"one move":                {readers: []string{"lab", "shop"}, moving: []string{"lab"}},
		"two moves":               {readers: []string{"lab", "shop"}, moving: []string{"lab", "shop"}, movesHeld: true},
		"a withdrawal and a move": {readers: []string{"lab"}, moving: []string{"lab"}, movesHeld: true},
		"its source is held": {
			readers: []string{"lab"}, annotation: v1alpha1.AnnotationKeepClaims, held: true, movesHeld: true,
		},
	} {
		s, share := newState(Site{Limits: brake.Limits{Count: 1}}, time.Now()), newShare("census", test.readers...)
		share.Object.Annotations = map[string]string{test.annotation: "true"}
		for _, tenant := range []string{"lab", "shop"} {
			grant := &Grant{Tenant: tenant, Volumes: []*corev1.PersistentVolume{markedVolume("census", tenant)}}
			grant.Waits.Moves = sets.New(test.moving...).Has(tenant)
			share.Grants = append(share.Grants, grant)
		}
		s.conclude(t.Context(), share)
		assert.Equal(t, []bool{test.held, test.movesHeld}, []bool{share.Held, share.MovesHeld}, name)
	}
}

func TestAShareCountsOnlyThePVsThatStillHaveItsMarks(t *testing.T) {
	released := markedVolume("census", "lab")
	apply.Unmark(released)
	for name, test := range map[string]struct {
		later *corev1.PersistentVolume
		want  int
	}{
		"updated": {markedVolume("census", "lab"), 1}, "deleted": {}, "released": {later: released},
		"handed over": {later: markedVolume("successor", "lab")},
	} {
		s := newState(Site{}, time.Now())
		s.putVolume("lab", markedVolume("census", "lab"))
		s.putVolume("lab", test.later)
		assert.Len(t, s.volumesOfShare("census"), test.want, name)
	}
}

func TestANameThatPodsHoldMakesItsNextOwnerWait(t *testing.T) {
	step := func(action plan.Action, name string) plan.Step {
		return plan.Step{Action: action, Live: &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}}}
	}
	s, waiting := newState(Site{}, time.Now()), step(plan.Delete, "held")
	waiting.AfterPods = true
	s.passOnWaits([]plan.Step{waiting})
	s.passOnWaits([]plan.Step{step(plan.Delete, "free")})
	for name, want := range map[string][]bool{"held": {false, true, true}, "free": {false, false, false}} {
		steps := []plan.Step{step(plan.Update, "own"), step(plan.Create, name), step(plan.Rebind, name)}
		s.passOnWaits(steps)
		assert.Equal(t, want, []bool{steps[0].AfterPods, steps[1].AfterPods, steps[2].AfterPods}, name)
	}
}

func TestABackendsIDCountsOnlyIfAHostHasCheckedItsSpec(t *testing.T) {
	backend := func(name, provider, id string, checked int64) *v1alpha1.Backend {
		b := &v1alpha1.Backend{Spec: v1alpha1.BackendSpec{Provider: provider}}
		b.Name, b.Generation, b.Status.ID = name, 2, id
		b.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionReady, ObservedGeneration: checked}}
		return b
	}
	for name, test := range map[string]struct {
		own, other *v1alpha1.Backend
		want       string
	}{
		"checked":               {backend("z", "p", "own", 2), backend("a", "p", "other", 2), "own"},
		"edited since":          {backend("z", "p", "own", 1), backend("a", "q", "other", 2), ""},
		"edited into a twin":    {backend("z", "p", "own", 1), backend("a", "p", "other", 2), "other"},
		"the twin is unchecked": {backend("z", "p", "", 2), backend("a", "p", "other", 1), ""},
	} {
		s := newState(Site{}, time.Now())
		s.backends = map[string]*v1alpha1.Backend{"z": test.own, "a": test.other}
		assert.Equal(t, test.want, s.checkedID(test.own), name)
	}
}

func TestAShareMayBeOnABackendUnlessItIsSurelyElsewhere(t *testing.T) {
	listing := Listing{Provider: &catalog.Entry{}, Backend: provider.Backend{Name: "vault"}, ID: "id"}
	listing.Provider.Name = "p"
	for name, test := range map[string]struct {
		edit func(*Share)
		want bool
	}{
		"it names the Backend":         {func(s *Share) { s.Object.Spec.Backend = "vault" }, true},
		"another name for it":          {func(s *Share) { s.providerName, s.BackendID = "p", "id" }, true},
		"another backend":              {func(s *Share) { s.providerName, s.BackendID = "p", "other" }, false},
		"an unchecked Backend":         {func(s *Share) { s.providerName, s.BackendInDoubt = "p", true }, true},
		"another provider":             {func(s *Share) { s.providerName, s.BackendInDoubt = "q", true }, false},
		"a lost Backend led there":     {func(s *Share) { s.Object.Status.BackendID = "id" }, true},
		"a lost Backend led elsewhere": {func(s *Share) { s.Object.Status.BackendID = "other" }, false},
		"it shares a claim": {func(s *Share) {
			s.Object.Spec.FromClaim, s.Object.Status.BackendID = &v1alpha1.FromClaim{}, "id"
		}, false},
	} {
		share := newShare("census")
		test.edit(share)
		assert.Equal(t, test.want, share.mayBeOn(listing), name)
	}
}
