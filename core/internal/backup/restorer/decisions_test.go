package restorer

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/kube/kubetest"
	shareplan "github.com/orlop-storage/orlop/core/internal/share/plan"
)

// restorerFor returns a restorer that has no cluster and no archive.
func restorerFor(t *testing.T, spec string) *Restorer {
	t.Helper()
	restore := &v1alpha1.Restore{Spec: decoded[v1alpha1.RestoreSpec](t, spec)}
	restore.UID = "restore-uid"
	r, err := New(Options{Restore: restore, Manifest: &archive.Manifest{Name: "shop-1"}})
	require.NoError(t, err)
	r.plan.rendered = sets.New[string]()
	return r
}

// problemsOf returns the severity and the object of each problem.
func problemsOf(r *Restorer) (problems []string) {
	for _, problem := range r.Problems.With(nil) {
		problems = append(problems, fmt.Sprint(problem.Severity, " ", problem.Object))
	}
	return problems
}

// grantedClaim is one that its Share still grants, and whose data a repository has.
func grantedClaim(namespace string, access shareplan.Access, at string) *shareClaim {
	key := kube.Key{Resource: kube.Claims, Namespace: namespace, Name: "files"}
	return &shareClaim{
		shareRelation: shareRelation{served: true, formerTenant: true, access: access},
		key:           key, target: key, share: "files",
		saved: archive.Volume{Source: new(volume(at)), Restic: &v1alpha1.ResticSnapshot{}},
	}
}

func TestNoJobWritesThroughAReadersClaim(t *testing.T) {
	reader := func(change func(*shareClaim)) *shareClaim {
		c := grantedClaim("reader", shareplan.Read, "b/v/a")
		change(c)
		return c
	}
	plain := reader(func(*shareClaim) {})
	const warned, refused = "Warning PersistentVolumeClaim reader/files", "Error PersistentVolumeClaim reader/files"
	for name, c := range map[string]struct {
		spec, recovered string
		claims          []*shareClaim
		filled, want    []string
	}{
		"alone":               {claims: []*shareClaim{plain}, want: []string{warned}},
		"asked to be filled":  {spec: "dataPolicy: FillMissing", claims: []*shareClaim{plain}, want: []string{refused}},
		"in a recovered site": {recovered: "files", claims: []*shareClaim{plain}, filled: []string{"reader"}},
		"as a copy": {
			claims: []*shareClaim{reader(func(c *shareClaim) { c.renamed = true })}, filled: []string{"reader"},
		},
		"from a store without a repository": {
			claims: []*shareClaim{reader(func(c *shareClaim) { c.saved.Restic = nil })}, filled: []string{"reader"},
		},
		"beside a writer of the whole volume": {
			spec: "dataPolicy: Overwrite", claims: []*shareClaim{plain, grantedClaim("writer", shareplan.Write, "b/v")},
			filled: []string{"writer"},
		},
		"beside a writer of another folder": {
			spec:   "dataPolicy: Overwrite",
			claims: []*shareClaim{plain, grantedClaim("writer", shareplan.Write, "b/v/b")},
			filled: []string{"writer"}, want: []string{refused},
		},
	} {
		r := restorerFor(t, c.spec)
		r.plan.recovered = sets.New(c.recovered)
		var filled []string
		for _, claim := range r.withoutReaders(c.claims) {
			filled = append(filled, claim.target.Namespace)
		}
		assert.Equal(t, c.filled, filled, name)
		assert.Equal(t, c.want, problemsOf(r), name)
	}
}

func TestOnlyAWriterOrANamedClaimOverwrites(t *testing.T) {
	const overwrite = "{dataPolicy: Overwrite"
	for _, c := range []struct {
		spec   string
		access shareplan.Access
		want   v1alpha1.DataPolicy
	}{
		{"{}", shareplan.Write, v1alpha1.DataFillEmpty},
		{overwrite + "}", shareplan.Write, v1alpha1.DataOverwrite},
		{overwrite + "}", shareplan.Read, v1alpha1.DataFillMissing},
		{overwrite + ", includeResources: [{kind: pvc}]}", shareplan.Read, v1alpha1.DataFillMissing},
		{overwrite + ", includeResources: [{kind: pvc, name: files}]}", shareplan.Read, v1alpha1.DataOverwrite},
	} {
		d := &destination{claims: []*shareClaim{grantedClaim("shop", c.access, "b/v")}}
		assert.Equal(t, c.want, restorerFor(t, c.spec).policyFor(d), "%s for %s", c.spec, c.access)
	}
}

func TestWhyAClaimGetsNoData(t *testing.T) {
	for want, change := range map[string]func(*shareClaim){
		"^$":                     func(*shareClaim) {},
		"data of claim ml/first": func(c *shareClaim) { c.fromClaim = "ml/first" },
		"no longer grants it":    func(c *shareClaim) { c.access = shareplan.None },
		"was deleted": func(c *shareClaim) {
			c.shareRelation = shareRelation{deleted: true, formerTenant: true}
		},
		"original's data":    func(c *shareClaim) { c.renamed, c.nameTaken, c.access = true, true, shareplan.Read },
		"has no data for it": func(c *shareClaim) { c.saved.Restic = nil },
		// A tenant can mark any claim as a Share's.
		"it is a claim of Share": func(c *shareClaim) { c.saved.Source = nil },
	} {
		claim := grantedClaim("shop", shareplan.Write, "b/v")
		change(claim)
		assert.Regexp(t, want, claim.whyNoData())
	}
}

func TestAPathIsAbsentOnlyIfNoClaimHadIt(t *testing.T) {
	for name, c := range map[string]struct {
		absentFromEach [][]string
		errors         int
	}{
		"no claim was filled": {nil, 0},
		"one lacked both":     {[][]string{{"a", "b"}}, 2},
		"each had one":        {[][]string{{"a"}, {"b"}}, 0},
		"both lacked one":     {[][]string{{"a", "b"}, {"b"}}, 1},
		"the first had both":  {[][]string{nil, {"a", "b"}}, 0},
	} {
		r := restorerFor(t, "paths: [a, b]")
		for _, absent := range c.absentFromEach {
			r.notePaths(absent)
		}
		r.reportPaths()
		assert.Len(t, problemsOf(r), c.errors, name)
	}
}

func TestAMovedClaimThatExistsIsNeverFilled(t *testing.T) {
	const ours = `metadata: {annotations: {` + v1alpha1.AnnotationRestoreUID + `: restore-uid}}`
	theirs := kubetest.Object(t, "metadata: {name: db}")
	assert.NoError(t, restorerFor(t, "{}").keepMoved(theirs))
	assert.NoError(t, restorerFor(t, "dataPolicy: Overwrite").keepMoved(kubetest.Object(t, ours)))
	assert.ErrorAs(t, restorerFor(t, "dataPolicy: Overwrite").keepMoved(theirs), new(objectError))
}

func TestAJobsClaimCanBeWrittenAndHasRoomForTheOldVolume(t *testing.T) {
	for _, c := range []struct{ mode, capacity, want string }{
		{"ReadWriteOnce", "1Gi", "[ReadWriteOnce] 2Gi"},
		{"ReadWriteMany", "5Gi", "[ReadWriteMany] 5Gi"},
		{"ReadOnlyMany", "", "[ReadWriteOnce ReadOnlyMany] 2Gi"},
		{"ReadWriteOnce", "1e999999999", "[ReadWriteOnce] 2Gi"},
	} {
		claim := kubetest.Object(t, "spec: {accessModes: ["+c.mode+"], resources: {requests: {storage: 2Gi}}}")
		spec := claimForJob(claim, kubetest.Object(t, `spec: {capacity: {storage: "`+c.capacity+`"}}`), "fast")
		assert.Equal(t, c.want, fmt.Sprint(spec.AccessModes, " ", spec.Resources.Requests.Storage()))
		assert.Equal(t, "fast", *spec.StorageClassName)
	}
}

func TestWhichObjectsAreRestored(t *testing.T) {
	const (
		schedule = "{apiVersion: orlop.dev/v1alpha1, kind: Schedule, metadata: {name: nightly}}"
		class    = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: old}}"
		snapshot = "{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {namespace: a, name: s}"
	)
	for _, c := range []struct {
		spec, object     string
		restored, warned bool
	}{
		{object: "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: a, name: c}}", restored: true},
		{object: "{apiVersion: v1, kind: Event, metadata: {namespace: a, name: e}}"},
		{object: "{apiVersion: v1, kind: PersistentVolume, metadata: {name: v, annotations: {orlop.dev/volume: v}}}"},
		{object: class, restored: true},
		{object: class, spec: "storageClassMapping: {old: new}"},
		{object: schedule, warned: true},
		{object: schedule, spec: "includeResources: [{kind: Schedule}]", restored: true},
		{object: snapshot + ", status: {readyToUse: true}}", restored: true},
		{object: snapshot + "}", warned: true},
		{
			object:   "{apiVersion: orlop.dev/v1alpha1, kind: VolumeRequest, metadata: {namespace: a, name: r}}",
			restored: true,
		},
		{
			object: "{apiVersion: v1, kind: Secret, metadata: {name: s, labels: {orlop.dev/managed-by: orlop}}}",
			warned: true,
		},
	} {
		r := restorerFor(t, c.spec)
		assert.Equal(t, c.restored, r.shouldRestore(kubetest.Object(t, c.object)), c.object)
		assert.Equal(t, c.warned, len(problemsOf(r)) > 0, c.object)
	}
}

func TestWhyAnObjectThatDiffersIsNotUpdated(t *testing.T) {
	const (
		update = "existingResourcePolicy: update"
		plain  = "{apiVersion: v1, kind: Secret, metadata: {namespace: a, name: plain}}"
		login  = "{apiVersion: v1, kind: Secret, metadata: {namespace: a, name: login}}"
	)
	for _, c := range []struct{ spec, object, want string }{
		{"", plain, "update would change it"},
		{update, plain, "^$"},
		{"", "{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: a, name: web}}", "^$"},
		{update, "{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: s}}", "never changes a Share"},
		{update, "{apiVersion: v1, kind: Secret, metadata: {labels: {orlop.dev/managed-by: orlop}}}", "Orlop manages"},
		{update, login, "Backend vault reads it"},
		{update + ", includeResources: [{kind: Secret, name: login}]", login, "^$"},
		{
			update + ", namespaceMapping: {a: b}",
			"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: r}}", "the originals use",
		},
	} {
		r, live := restorerFor(t, "{"+c.spec+"}"), kubetest.Object(t, c.object)
		r.current.inputs = map[types.NamespacedName]string{{Namespace: "a", Name: "login"}: "Backend vault"}
		assert.Regexp(t, c.want, r.whyNotUpdate(&item{archived: live, target: live.Key()}, live), c.object)
	}
}

func TestReferencesAreFoundAtAnyDepth(t *testing.T) {
	spec := `{"secretRef": {"namespace": "a", "name": "login"}, "name": "alone",
		"repository": {"keys": [{"namespace": "a", "name": "key"}]}}`
	assert.Equal(t, "[a/login a/key]", fmt.Sprint(referencesIn(gjson.Parse(spec))))
}

func TestCopiesOfEveryReleaseAreKnown(t *testing.T) {
	const restored = "annotations: {" + v1alpha1.AnnotationRestoreUID + ": u}"
	for share, want := range map[string]bool{
		"{metadata: {annotations: {" + v1alpha1.AnnotationCopyOf + ": b/v}}, spec: {}}":     true,
		"{metadata: {name: files-0123456789ab, " + restored + "}, spec: {perTenant: true}}": true,
		"{metadata: {name: files, " + restored + "}, spec: {perTenant: true}}":              false,
		"{metadata: {name: files-0123456789ab}, spec: {perTenant: true}}":                   false,
	} {
		assert.Equal(t, want, isCopy(new(decoded[v1alpha1.Share](t, share))), share)
	}
}

func TestWhichRefusalsAreTriedAgain(t *testing.T) {
	forbidden := func(why string) error { return apierrors.NewForbidden(schema.GroupResource{}, "x", errors.New(why)) }
	for _, c := range []struct {
		err         error
		soon, later bool
	}{
		{err: forbidden("error looking up service account a/default"), soon: true},
		{err: forbidden("status unknown for quota: q"), soon: true},
		{err: forbidden("exceeded quota: q")},
		{err: apierrors.NewConflict(schema.GroupResource{}, "x", errors.New("changed")), soon: true},
		{err: apierrors.NewInternalError(errors.New("failed calling webhook")), later: true},
		{err: apierrors.NewInternalError(errors.New("provided port is already allocated"))},
		{err: errNotServedYet, later: true},
	} {
		assert.Equal(t, c.soon, isTransient(c.err), c.err)
		assert.Equal(t, c.later, unanswered(c.err), c.err)
	}
}

func TestAVolumeWithOnlyFoldersIsEmpty(t *testing.T) {
	for kinds, want := range map[string]bool{"": true, "55": true, "50": false, "2": false} {
		var data bytes.Buffer
		entries := tar.NewWriter(&data)
		for _, kind := range []byte(kinds) {
			require.NoError(t, entries.WriteHeader(&tar.Header{Name: "entry", Typeflag: kind}))
		}
		require.NoError(t, entries.Close())
		empty, err := hasNoFile(&data)
		require.NoError(t, err)
		assert.Equal(t, want, empty, "type flags %q", kinds)
	}
}

func TestAnObjectIsCreatedWithOwnersOnlyIfAllAreRestored(t *testing.T) {
	r := restorerFor(t, "{}")
	r.owners["restored"] = owner{key: kube.Key{Name: "p-web"}, uid: "new", ours: true}
	r.owners["existing"] = owner{key: kube.Key{Name: "db"}, uid: "live"}
	owners := func(list string) (refs []string) {
		for _, ref := range r.knownOwners(kubetest.Object(t, "metadata: {ownerReferences: "+list+"}")) {
			refs = append(refs, ref.Name+" "+string(ref.UID))
		}
		return refs
	}
	assert.Equal(t, []string{"p-web new"}, owners("[{name: web, uid: restored}]"))
	assert.Empty(t, owners("[{name: web, uid: restored}, {name: db, uid: existing}]"))
	assert.Empty(t, owners("[{name: later, uid: unknown}]"))
}

func TestAStatefulSetWaitsForItsOwnClaims(t *testing.T) {
	r := restorerFor(t, "{}")
	set := kubetest.Object(t, "{metadata: {namespace: a, name: db}, "+
		"spec: {volumeClaimTemplates: [{metadata: {name: data}}]}}")
	refused := errors.New("over quota")
	claim := func(name string) kube.Key { return kube.Key{Resource: kube.Claims, Namespace: "a", Name: name} }
	r.noteClaim(claim("data-web-0"), refused)
	require.NoError(t, r.awaitOwnClaims(set))
	r.noteClaim(claim("data-db-1"), refused)
	require.ErrorIs(t, r.awaitOwnClaims(set), refused)
	r.noteClaim(claim("data-db-1"), nil)
	assert.NoError(t, r.awaitOwnClaims(set))
}
