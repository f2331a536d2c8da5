package plan_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

const gib = 1 << 30

// array is a world whose provider has block volumes. It takes the parameters class,
// driverGrows, raw and fsType.
type array struct {
	*world
	made   plan.OrderResult
	others []*corev1.PersistentVolume
}

func newArray(t *testing.T, spec string) *array {
	a := &array{world: newWorld(t, ""), made: plan.OrderResult{ID: "id1", Context: "east", CapacityBytes: 50 * gib}}
	a.edit(spec)
	a.settle()
	return a
}

func (a *array) OrderResult(provider.Volume) plan.OrderResult { return a.made }

func (a *array) Users(_ context.Context, name string) (users []*corev1.PersistentVolume, _ error) {
	for _, other := range a.others {
		for _, mention := range plan.PossibleVolumes(other) {
			if mention == name {
				users = append(users, other)
			}
		}
	}
	return users, nil
}

func (a *array) Plan(_ context.Context, req provider.PlanVolumeRequest) plan.Answer {
	var parameters struct {
		Class, FSType    string
		DriverGrows, Raw bool
	}
	require.NoError(a.t, yaml.Unmarshal(req.Share.Parameters, &parameters))
	mount := provider.Mount{
		Driver: "array", Handle: req.VolumeID, AccessMode: provider.ReadWriteOnce, Block: parameters.Raw,
		StorageClass: parameters.Class, ControllerExpandSecret: provider.SecretRef{Namespace: "n", Name: "s"},
	}
	if !parameters.Raw {
		mount.FSType = cmp.Or(parameters.FSType, "ext4")
	}
	if req.VolumeContext != "" {
		mount.NodeAffinity = []provider.Nodes{{Labels: map[string]string{"zone": req.VolumeContext, "san": "yes"}}}
	}
	return plan.Answer{Plan: provider.PlanVolumeResponse{
		Volume: "main", Mount: mount, NoReaders: true, OneTenant: true, DriverGrows: parameters.DriverGrows,
	}}
}

func (a *array) plan() plan.Outcome {
	outcome, err := plan.Gather(context.Background(), a.share, a.fresh(), a, now)
	require.NoError(a.t, err)
	return outcome
}

// settle follows the plan to its end, and then does the binder's part.
func (a *array) settle() plan.Forecast {
	facts := a.fresh()
	forecast, err := plan.Simulate(context.Background(), a.share, facts, a, now)
	require.NoError(a.t, err)
	a.facts.Volumes, a.facts.Claims = facts.Volumes, facts.Claims
	if volume, claim := a.pair(); volume != nil && claim != nil && claim.Status.Phase != corev1.ClaimBound {
		claim.UID, claim.Status.Capacity = "claim", volume.Spec.Capacity.DeepCopy()
		markBound(volume, claim)
	}
	return forecast
}

func TestABlockPairIsAsPlanned(t *testing.T) {
	a := newArray(t, writer+", parameters: {raw: true, class: fast}")
	volume, claim := a.pair()
	assert.Equal(t,
		a.Plan(t.Context(), a.share.Request(tenant, plan.Question{VolumeID: "id1", VolumeContext: "east"})).Plan.Mount,
		plan.MountOf(volume))
	assert.Equal(t, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, claim.Spec.AccessModes)
	assert.Equal(t, []any{corev1.PersistentVolumeBlock, "fast"}, []any{
		*claim.Spec.VolumeMode, *claim.Spec.StorageClassName,
	})
	outcome := a.plan()
	assert.Equal(t, []any{plan.Bound, "", "id1"}, []any{outcome.State, brief(outcome.Steps), outcome.Order.Volume.ID})
}

func TestABlockPairIsLookedAfter(t *testing.T) {
	pending := status.Waitingf(v1alpha1.ReasonProgressing, "it is being formatted")
	for name, c := range map[string]struct {
		change        func(*array)
		steps, reason string
	}{
		"after a restart": {
			func(a *array) { a.made = plan.OrderResult{Err: plan.ErrNotKnown} }, "check volume main", "",
		},
		"a deleted claim, and no answer": {func(a *array) {
			a.facts.Claims["data"], a.made = nil, plan.OrderResult{Err: pending}
		}, "create claim", v1alpha1.ReasonProgressing},
		"a new class":     {func(a *array) { a.edit(writer + ", parameters: {class: fast}") }, "", ""},
		"a lost volume":   {func(a *array) { a.made.ID = "id2" }, "close replaced, delete claim", ""},
		"another zone":    {func(a *array) { a.made.Context = "west" }, "close replaced, delete claim", ""},
		"raw from now on": {func(a *array) { a.edit(writer + ", parameters: {raw: true}") }, "", "Invalid"},
		"xfs from now on": {func(a *array) { a.edit(writer + ", parameters: {fsType: xfs}") }, "", "Invalid"},
		"made shared by an older plugin": {func(a *array) {
			volume, _ := a.pair()
			volume.Spec.AccessModes[0] = corev1.ReadWriteMany
		}, "close replaced, delete claim", ""},
		"another's PV, and no answer": {func(a *array) {
			volume, _ := a.pair()
			apply.Unmark(volume)
			a.made = plan.OrderResult{Err: pending}
		}, "", v1alpha1.ReasonProgressing},
	} {
		a := newArray(t, writer)
		c.change(a)
		outcome := a.plan()
		assert.Equal(t, []string{c.steps, c.reason}, []string{brief(outcome.Steps), reasonOf(outcome)}, name)
	}
}

func TestABlockVolumeHasNoReader(t *testing.T) {
	a := newArray(t, writer)
	a.edit(reader)
	a.settle()
	volume, claim := a.pair()
	assert.True(t, volume == nil && claim == nil, "a demoted writer keeps nothing")
	outcome := a.plan()
	assert.Contains(t, outcome.Problem.Message, "spec.readers")
	assert.Nil(t, outcome.Order)
}

func TestABlockVolumeHasOnePV(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*corev1.PersistentVolume)
		reason string
	}{
		"another tenant's": {func(*corev1.PersistentVolume) {}, v1alpha1.ReasonConflict},
		"made by hand":     {func(v *corev1.PersistentVolume) { apply.Unmark(v) }, v1alpha1.ReasonConflict},
		"a namesake elsewhere": {func(v *corev1.PersistentVolume) {
			v.Annotations[v1alpha1.AnnotationBackend], v.Annotations[v1alpha1.AnnotationVolumeID] = "other", "id9"
		}, v1alpha1.ReasonBinding},
	} {
		other, _ := newArray(t, writer).pair()
		other.Name, other.Annotations[v1alpha1.AnnotationTenant] = "of-bob", "bob"
		c.change(other)
		a := newArray(t, "")
		a.edit(writer)
		a.others = append(a.others, other)
		outcome := a.plan()
		if assert.Equal(t, c.reason, reasonOf(outcome), name); c.reason == v1alpha1.ReasonBinding {
			assert.Equal(t, "main", outcome.Steps[0].ExclusiveVolume)
		}
	}
}

func TestAGrantThatIsRefusedAVolumeDoesNotGrowIt(t *testing.T) {
	a := newArray(t, "")
	a.edit(writer + ", capacity: 60Gi")
	assert.False(t, a.plan().Order.Volume.KeepSize)

	other, _ := newArray(t, writer).pair()
	other.Name, other.Annotations[v1alpha1.AnnotationTenant] = "of-bob", "bob"
	a.others = append(a.others, other)
	outcome := a.plan()
	assert.Equal(t, v1alpha1.ReasonConflict, reasonOf(outcome))
	assert.True(t, outcome.Order.Volume.KeepSize)
}

func TestAPVStatesTheRealSize(t *testing.T) {
	refused, unknown := provider.Errorf(provider.CodeInvalid, "no"), plan.OrderResult{Err: plan.ErrNotKnown}
	has := func(size int64, err error) plan.OrderResult {
		return plan.OrderResult{ID: "id1", Context: "east", CapacityBytes: size * gib, ResizeErr: err}
	}
	const class, driver = "class: c", "class: c, driverGrows: true"
	for name, c := range map[string]struct {
		parameters, capacity string
		made                 plan.OrderResult
		// want is the PV's capacity, the claim's request, the reason, and whether there is a note.
		want string
	}{
		"grown, without a class": {"", "60Gi", has(60, nil), "60Gi 50Gi  true"},
		"grown, raw":             {"raw: true", "60Gi", has(60, nil), "60Gi 50Gi  false"},
		"grown, with a class":    {class, "60Gi", has(60, nil), "60Gi 60Gi Resizing false"},
		"rounded up":             {"", "53G", has(50, nil), "50Gi 50Gi  false"},
		"refused growth":         {class, "5Ti", has(50, refused), "50Gi 50Gi Invalid false"},
		"refused shrink":         {"", "1Gi", has(50, refused), "50Gi 50Gi Invalid false"},
		"never grown":            {"", "60Gi", has(50, nil), "50Gi 50Gi Unsupported false"},
		"backend down":           {"", "60Gi", plan.OrderResult{Err: errors.New("down")}, "50Gi 50Gi APIError false"},
		"the driver's to grow":   {driver, "60Gi", has(50, nil), "50Gi 60Gi Resizing false"},
		"the driver's to shrink": {driver, "1Gi", has(50, nil), "50Gi 50Gi Invalid false"},
		"foreseen growth":        {"", "60Gi", unknown, "60Gi 50Gi  true"},
		"foreseen shrink":        {"", "1Gi", unknown, "50Gi 50Gi Invalid false"},
	} {
		spec := writer + ", parameters: {" + c.parameters + "}"
		a := newArray(t, spec)
		a.edit(spec + ", capacity: " + c.capacity)
		a.made = c.made
		end := a.settle().End
		volume, claim := a.pair()
		assert.Equal(t, c.want, fmt.Sprint(volume.Spec.Capacity.Storage(), " ",
			claim.Spec.Resources.Requests.Storage(), " ",
			reasonOf(end), " ", end.Note != ""), name)
		assert.Equal(t, c.parameters == driver, end.Order.Volume.KeepSize, name)
	}
}

func TestTheDriversGrowthIsNotUndone(t *testing.T) {
	spec := writer + ", parameters: {class: c, driverGrows: true}"
	a := newArray(t, spec)
	a.edit(spec + ", capacity: 60Gi")
	a.settle()
	volume, claim := a.pair()
	volume.Spec.Capacity[corev1.ResourceStorage] = resource.MustParse("60Gi")
	claim.Status.Capacity = volume.Spec.Capacity.DeepCopy()
	end := a.settle().End
	volume, _ = a.pair()
	assert.Equal(t, []any{plan.Bound, "60Gi"}, []any{end.State, volume.Spec.Capacity.Storage().String()})
}
