package inputs

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/provider"
)

var secrets = Query{Kind: corev1.SchemeGroupVersion.WithKind("Secret")}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(text), &object.Object))
	return object
}

// received returns an object as it comes from the API server.
func received(t *testing.T, text string) *rawObject {
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	return newRawObject(data)
}

// listed returns a store whose first listing had those objects.
func listed(t *testing.T, query Query, objects ...string) *store {
	s := newStore(query, func() {})
	var items []any
	for _, text := range objects {
		items = append(items, received(t, text))
	}
	require.NoError(t, s.Replace(items, ""))
	return s
}

func countChanges(s *store) *int {
	count := new(int)
	s.subscribe(&Watch{changed: func(types.NamespacedName) { *count++ }})
	return count
}

func TestAStoreKeepsOnlyWhatWasAskedFor(t *testing.T) {
	const stored = `{metadata: {name: a, resourceVersion: "1", managedFields: [{manager: m}],
		annotations: {kubectl.kubernetes.io/last-applied-configuration: secret, k: v}}, data: {x: p, z: q}}`
	const version, annotations, data = `resourceVersion: "1", `, `annotations: {k: v}}, `, `data: {x: p, z: q}`
	for want, query := range map[string]Query{
		version + annotations + data:                                     {},
		version + `managedFields: [{manager: m}], ` + annotations + data: {ManagedFields: true},
		annotations + data:                                               {Form: provider.FormMetadata},
		`}`:                                                              {Form: provider.FormCount},
		`}, data: {z: q}`:                                                {Fields: "data.z spec.absent"},
	} {
		query.Kind = secrets.Kind
		for _, query.Compact = range []bool{false, true} {
			object, err := listed(t, query, stored).list()[0].Object()
			require.NoError(t, err)
			assert.Equal(t, parse(t, `{apiVersion: v1, kind: Secret, metadata: {name: a, `+want+`}`),
				object, "%+v", query)
		}
	}
}

func TestWhatCountsAsAChange(t *testing.T) {
	const before = `{metadata: {name: a, resourceVersion: "1", ownerReferences: [{uid: one}]}, data: {x: p}}`
	next := func(owners, data string) string {
		return `{metadata: {name: a, resourceVersion: "2", ownerReferences: [` + owners + `]}, data: {` + data + `}}`
	}
	const one, both = "{uid: one}", "{uid: one}, {uid: two}"
	toApply := Query{Name: "a", ManagedFields: true}
	for name, c := range map[string]struct {
		query   Query
		after   string
		changes int
	}{
		"nothing":                  {Query{}, before, 0},
		"nothing, compact":         {Query{Compact: true}, before, 0},
		"a new version, compact":   {Query{Compact: true}, next(one, "x: p"), 1},
		"a new version":            {Query{}, next(one, "x: p"), 1},
		"not of the metadata":      {Query{Form: provider.FormMetadata}, next(one, "x: p"), 0},
		"not of the count":         {Query{Form: provider.FormCount}, next(one, "x: q"), 0},
		"one more to count":        {Query{Form: provider.FormCount}, `metadata: {name: b}`, 1},
		"another field":            {Query{Fields: "data.x"}, next(one, "x: p, z: q"), 0},
		"the field":                {Query{Fields: "data.x"}, next(one, "x: q"), 1},
		"an owner joins":           {toApply, next(both, "x: p"), 0},
		"an owner joins and edits": {toApply, next(both, "x: q"), 1},
		"an owner is replaced":     {toApply, next("{uid: two}, {uid: three}", "x: p"), 1},
		"an owner leaves":          {toApply, next("", "x: p"), 1},
	} {
		s := listed(t, c.query, before)
		changes := countChanges(s)
		require.NoError(t, s.Update(received(t, c.after)))
		assert.Equal(t, c.changes, *changes, name)
	}
}

func TestAListingWakesReadersOnlyIfItDiffers(t *testing.T) {
	const a = `metadata: {name: a}`
	s, forbidden := listed(t, secrets, a), errors.New("forbidden")
	changes := countChanges(s)
	for _, c := range []struct {
		answer  func()
		changes int
		err     error
	}{
		{func() { require.NoError(t, s.Replace([]any{received(t, a)}, "")) }, 0, nil},
		{func() { s.setFailure(forbidden) }, 1, forbidden},
		{func() { s.setFailure(forbidden) }, 1, forbidden},
		{func() { require.NoError(t, s.Replace(nil, "")) }, 2, nil},
	} {
		c.answer()
		assert.Equal(t, c.changes, *changes)
		assert.ErrorIs(t, s.waitForSync(t.Context()), c.err)
	}
}

func TestAWatchLastsWhileSomeItemReadsIt(t *testing.T) {
	s := listed(t, secrets)
	pool := &Pool{stores: map[Query]*store{secrets: s}}
	var woken []string
	tracker := NewTracker(pool, func(key string) { woken = append(woken, key) })
	for i, c := range []struct {
		key   string
		reads bool
		woken []string
	}{
		{"a", true, []string{"a"}},
		{"a", true, []string{"a"}},
		{"b", true, []string{"a", "b"}},
		{"a", false, []string{"b"}},
		{"b", false, nil},
	} {
		reads := tracker.Begin(c.key)
		if c.reads {
			_, err := reads.Read(t.Context(), secrets)
			require.NoError(t, err)
		}
		reads.End()
		woken = nil
		require.NoError(t, s.Delete(received(t, `metadata: {name: a}`)))
		assert.ElementsMatch(t, c.woken, woken, "step %d", i)
		assert.Equal(t, c.woken != nil, pool.Watching(secrets), "step %d", i)
	}
}

func TestASecretIsDecodedOrItsFaultIsNamed(t *testing.T) {
	query := secrets
	query.Namespace, query.Name = "ns", "a"
	read := func(objects ...string) (provider.Credentials, error) {
		pool := &Pool{stores: map[Query]*store{query: listed(t, query, objects...)}}
		return NewTracker(pool, func(int) {}).Begin(0).Secret(t.Context(),
			provider.SecretRef{Namespace: "ns", Name: "a"})
	}
	credentials, err := read(`data: {key: c2VjcmV0}`)
	require.NoError(t, err)
	assert.Equal(t, provider.Credentials{"key": "secret"}, credentials)
	for want, objects := range map[string][]string{
		"Secret ns/a does not exist; create it":           nil,
		"key key of Secret ns/a is not base64":            {`data: {key: "secret!"}`},
		"the data of Secret ns/a is not a map of strings": {`data: {key: [secret]}`},
	} {
		_, err := read(objects...)
		assert.EqualError(t, err, want)
	}
}

func TestALabelIsReadInEitherForm(t *testing.T) {
	for _, compact := range []bool{false, true} {
		entry := listed(t, Query{Compact: compact}, `metadata: {name: a, labels: {orlop.dev/owner: me}}`).list()[0]
		assert.Equal(t, "me", entry.Label("orlop.dev/owner"))
		assert.Empty(t, entry.Label("orlop"))
		assert.Equal(t, "a", entry.Name().Name)
	}
	assert.Empty(t, (*Entry)(nil).Label("orlop.dev/owner"))
}

func TestCatchingUpTakesAListingThatBeganLater(t *testing.T) {
	s := newStore(secrets, func() {})
	watch := &Watch{store: s}
	attempt, _ := s.beginAttempt(t.Context())
	since := time.Now()
	require.NoError(t, s.Replace(nil, ""))
	assert.False(t, watch.ListedSince(since))

	caughtUp := make(chan error)
	go func() { caughtUp <- watch.CatchUp(t.Context(), since) }()
	<-attempt.Done()
	require.ErrorIs(t, context.Cause(attempt), errRelist)
	s.beginAttempt(t.Context())
	require.NoError(t, s.Replace([]any{received(t, `metadata: {name: a}`)}, ""))
	require.NoError(t, <-caughtUp)
	assert.True(t, watch.ListedSince(since))
	assert.True(t, watch.Changed().After(since))
}
