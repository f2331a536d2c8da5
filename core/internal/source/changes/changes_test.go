package changes

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

type options = provider.Rendered

// Each of these leaves a ConfigMap with the value "a" in the world.
func ours(w *world)     { w.create(w.configMap("a", options{})) }
func foreign(w *world)  { w.createForeign(w.configMap("a", options{})) }
func paused(w *world)   { pause(w.create(w.configMap("a", options{}))) }
func going(w *world)    { markDeleted(w.create(w.configMap("a", options{}))) }
func released(w *world) { w.create(w.configMap("a", options{Release: true})) }
func orphaned(w *world) { w.create(w.configMap("a", options{})).SetOwnerReferences(nil) }
func edited(w *world) {
	w.create(w.configMap("a", options{})).Object["data"] = map[string]any{"key": "b"}
}

func TestPlanOfOneObject(t *testing.T) {
	for name, c := range map[string]struct {
		before  func(*world)
		value   string
		options options
		want    string
	}{
		"new":                {func(*world) {}, "a", options{}, "create config"},
		"in place":           {ours, "a", options{}, ""},
		"changed":            {ours, "b", options{}, "update config"},
		"edited":             {edited, "a", options{}, "repair config"},
		"another's":          {foreign, "a", options{}, "config: Conflict"},
		"a predecessor's":    {foreign, "a", options{Adopt: true}, "adopt config"},
		"paused":             {paused, "b", options{}, "config: Paused"},
		"being deleted":      {going, "a", options{}, "config: Progressing"},
		"kept":               {ours, "b", options{Keep: true}, ""},
		"absent":             {ours, "a", options{Absent: true}, "delete config"},
		"absent, another's":  {foreign, "a", options{Absent: true}, ""},
		"absent, recognised": {foreign, "a", options{Absent: true, Adopt: true}, "delete config"},
	} {
		w := newWorld(t)
		c.before(w)
		assert.Equal(t, c.want, strings.Join(w.steps(w.configMap(c.value, c.options)), ", "), name)
	}
}

func TestPlanOfWhatIsNoLongerRendered(t *testing.T) {
	stays := func(*world) {}
	deleted := func(w *world) { markDeleted(w.Object) }
	orphaning := func(w *world) { markDeleted(w.Object, metav1.FinalizerOrphanDependents) }
	for name, c := range map[string]struct {
		object, source func(*world)
		want           string
	}{
		"ours":                           {ours, stays, "delete config"},
		"another's":                      {foreign, deleted, ""},
		"paused":                         {paused, deleted, "config: Paused"},
		"going already":                  {going, stays, ""},
		"with the source":                {ours, deleted, "delete config"},
		"released with the source":       {released, deleted, "release config"},
		"released, and dropped earlier":  {released, stays, "delete config"},
		"orphaned":                       {ours, orphaning, "release config"},
		"after the collector orphans it": {orphaned, deleted, "release config"},
	} {
		w := newWorld(t)
		c.object(w)
		c.source(w)
		assert.Equal(t, c.want, strings.Join(w.steps(), ", "), name)
	}
}

func TestASourceWhoseDeletionIsHeldIsServed(t *testing.T) {
	w := newWorld(t)
	ours(w)
	markDeleted(w.Object)
	objects := []rendering.Object{w.configMap("a", options{}), w.daemonSet("v1")}
	assert.Equal(t, []string{"delete config"}, w.steps(objects...))
	w.Serving = true
	assert.Equal(t, []string{"create pods"}, w.steps(objects...))
}

func TestWhichDeletionsAreHeld(t *testing.T) {
	hold := rendering.Result{HoldDeletion: "in use"}
	holdAndServe := rendering.Result{HoldDeletion: "in use", ServeWhileHeld: true}
	for name, c := range map[string]struct {
		result       rendering.Result
		finalizer    string
		held, served bool
	}{
		"none":                     {rendering.Result{}, "", false, false},
		"held":                     {hold, "", true, false},
		"held, though it orphans":  {hold, metav1.FinalizerOrphanDependents, true, false},
		"served":                   {holdAndServe, "", true, true},
		"orphans need no serving":  {holdAndServe, metav1.FinalizerOrphanDependents, false, false},
		"the collector is at work": {holdAndServe, metav1.FinalizerDeleteDependents, true, false},
	} {
		w := newWorld(t)
		ours(w)
		markDeleted(w.Object, c.finalizer)
		served, err := w.DeletionHeld(t.Context(), c.result, w)
		assert.Equal(t, c.held, err != nil, name)
		assert.Equal(t, c.served, served, name)
	}
}

func TestWhichRolloutsAreHeld(t *testing.T) {
	running := func(w *world) { w.create(w.daemonSet("v1")) }
	upgraded := func(w *world) { running(w); w.Provider.Build = "second" }
	unmarked := func(w *world) { w.createForeign(w.daemonSet("v1")) }
	for name, c := range map[string]struct {
		before      func(*world)
		image, want string
	}{
		"an edit":                   {running, "v2", "update pods"},
		"someone's change":          {func(w *world) { running(w); setImage(t, w.live[0], "v0") }, "v1", "repair pods"},
		"an upgrade":                {upgraded, "v2", "hold update pods"},
		"an upgrade with no change": {upgraded, "v1", "update pods"},
		"an allowed upgrade":        {func(w *world) { upgraded(w); w.AllowRollouts = true }, "v2", "update pods"},
		"during a held deletion":    {func(w *world) { running(w); w.Serving = true }, "v2", "hold update pods"},
		"adoption":                  {unmarked, "v1", "adopt pods"},
		"adoption with a change":    {unmarked, "v2", "hold adopt pods"},
	} {
		w := newWorld(t)
		c.before(w)
		assert.Equal(t, []string{c.want}, w.steps(w.daemonSet(c.image)), name)
	}
}

func TestAHeldRolloutStaysHeldWithWhatItsPodsUse(t *testing.T) {
	w := newWorld(t)
	live := w.create(w.daemonSet("v1"), w.configMap("a", options{}))
	w.Provider.Build = "second"
	next := []rendering.Object{w.daemonSet("v2")}
	assert.Equal(t, []string{"hold update pods", "hold delete config"}, w.steps(next...))

	first := w.Plan(t.Context(), next, w)
	require.NoError(t, w.MarkHeld(first.Steps[0], live))
	assert.Equal(t, first.Rollout, w.Plan(t.Context(), next, w).Rollout, "an approval must still fit")
	assert.Equal(t, []string{"update pods", "delete config"}, w.steps(w.daemonSet("v3")), "an edit approves")
}

func TestPlanOfASharedObject(t *testing.T) {
	shared := options{Ownership: provider.OwnershipShared}
	adopting := options{Ownership: provider.OwnershipShared, Adopt: true}
	sibling := metav1.OwnerReference{
		APIVersion: widgetKind.APIVersion, Kind: widgetKind.Kind, Name: "sibling", UID: "sibling",
	}
	type refs = []metav1.OwnerReference
	mine := rendering.OwnerReference(newWorld(t).Object, provider.OwnershipPlain)
	for name, c := range map[string]struct {
		owners  []metav1.OwnerReference
		options options
		leaving bool
		want    string
		after   []metav1.OwnerReference
	}{
		"joining":             {refs{sibling}, shared, false, "merge config", refs{sibling, mine}},
		"leaving":             {refs{sibling, mine}, shared, true, "merge config", refs{sibling}},
		"leaving last":        {refs{mine}, shared, true, "delete config", nil},
		"hand-made":           {nil, shared, false, "config: Conflict", nil},
		"hand-made, to share": {nil, adopting, false, "merge config", nil},
	} {
		w := newWorld(t)
		live := w.createForeign(w.configMap("a", shared))
		live.SetOwnerReferences(c.owners)
		live.SetManagedFields([]metav1.ManagedFieldsEntry{{Manager: w.Instance.FieldManager()}})
		if c.leaving {
			markDeleted(w.Object)
		}
		object := w.configMap("b", c.options)
		assert.Equal(t, []string{c.want}, w.steps(object), name)
		if merged := w.Link(object, live).Merged; merged != nil {
			assert.ElementsMatch(t, c.after, merged.GetOwnerReferences(), name)
			value, _, _ := unstructured.NestedString(merged.Object, "data", "key")
			assert.Equal(t, "b", value, name)
		}
	}
}

func TestOnlyARecordedLinkInTheSourcesNamespaceIsLeft(t *testing.T) {
	for links, want := range map[string]string{
		"Linked/ConfigMap/ns/config":    "merge config",
		"Linked/ConfigMap/other/config": "",
		"Linked/Secret/ns/config":       "",
		"Marked/ConfigMap/ns/config":    "",
		"Linked/ConfigMap/ns/ nonsense": "",
	} {
		w := newWorld(t)
		live := w.createForeign(w.configMap("a", options{}))
		w.AddReference(live)
		if strings.Contains(links, "other") {
			live.SetNamespace("other")
		}
		w.Object.SetAnnotations(map[string]string{v1alpha1.AnnotationLinks: links})
		assert.Equal(t, want, strings.Join(w.steps(), ", "), links)
	}
}

func TestPlanningALinkLeavesTheLiveObjectAsItIs(t *testing.T) {
	for _, leaving := range []bool{false, true} {
		w := newWorld(t)
		shared := options{Ownership: provider.OwnershipShared}
		live := w.create(w.configMap("a", shared))
		if leaving {
			markDeleted(w.Object)
		} else {
			w.Object.SetUID("sibling")
		}
		before := live.DeepCopy()
		object := w.configMap("b", shared)
		object.Desired.Object["data"] = map[string]any{"key": nil}
		step := w.Link(object, live)
		assert.Equal(t, before, live)
		assert.Empty(t, step.Merged.Object["data"], "null removes a key")
		assert.Equal(t, !leaving, w.BecomesOwner(step))
		assert.Equal(t, "Shared/ConfigMap/ns/config", Links([]Step{step}))
	}
}

func TestAWorkloadsLabelsAreRightWhateverTheLiveOnesSay(t *testing.T) {
	for name, c := range map[string]struct{ label, want string }{
		"untouched":            {"other", ""},
		"the template's hash":  {v1alpha1.LabelTemplate, "repair pods"},
		"the provider's build": {v1alpha1.LabelRenderer, "repair pods"},
		"the hash":             {v1alpha1.LabelHash, "update pods"},
	} {
		w := newWorld(t)
		live := w.create(w.daemonSet("v1"))
		right := live.GetLabels()[v1alpha1.LabelTemplate]
		addLabels(live, map[string]string{c.label: "edited"})
		assert.Equal(t, c.want, strings.Join(w.steps(w.daemonSet("v1")), ""), name)
		step := w.Plan(t.Context(), []rendering.Object{w.daemonSet("v1")}, w).Steps[0]
		assert.Equal(t, right, step.Apply.Object.GetLabels()[v1alpha1.LabelTemplate], name)
	}
}

func TestPruningWaitsForAWorkloadThatWasNotUpdated(t *testing.T) {
	for _, failure := range []error{nil, assert.AnError} {
		w := newWorld(t)
		w.create(w.daemonSet("v1"), w.configMap("a", options{}))
		var waited []string
		for step, waits := range InOrder(w.Plan(t.Context(), []rendering.Object{w.daemonSet("v2")}, w).Steps) {
			if step.Err = failure; waits {
				waited = append(waited, w.Reason(*step))
			}
		}
		assert.Equal(t, failure != nil, slices.Equal(waited, []string{"Widget ns/widget no longer stands for it"}))
	}
}

func TestAReleasedObjectLosesItsMarksAndItsOwner(t *testing.T) {
	w := newWorld(t)
	live := w.create(w.configMap("a", options{}))
	released := w.Released(live)
	assert.Empty(t, released.GetLabels())
	assert.Empty(t, released.GetOwnerReferences())
	assert.True(t, w.isOwnerOf(live))
}
