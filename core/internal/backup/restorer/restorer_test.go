package restorer

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/kube/kubetest"
	shareplan "github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &value))
	return value
}

func TestHandling(t *testing.T) {
	const read, write = shareplan.Read, shareplan.Write
	for name, c := range map[string]struct {
		shareRelation
		want handling
	}{
		"granted":            {shareRelation{served: true, formerTenant: true, access: read}, granted},
		"withdrawn":          {shareRelation{served: true, formerTenant: true}, withdrawn},
		"withdrawn, renamed": {shareRelation{served: true, formerTenant: true, renamed: true}, withdrawn},
		"Share deleted":      {shareRelation{deleted: true, formerTenant: true}, withdrawn},
		"Share never here":   {shareRelation{formerTenant: true}, copied},
		"mapped, no Share":   {shareRelation{deleted: true, renamed: true}, copied},
		"mapped, no grant":   {shareRelation{served: true, renamed: true, nameTaken: true}, copied},
		"prefixed":           {shareRelation{served: true, formerTenant: true, renamed: true, access: write}, copied},
		"mapped to a writer": {
			shareRelation{served: true, renamed: true, nameTaken: true, access: write}, writesOriginal,
		},
		"mapped to a reader": {
			shareRelation{served: true, renamed: true, nameTaken: true, access: read}, readsOriginal,
		},
		"mapped to a tenant with a volume": {
			shareRelation{served: true, renamed: true, nameTaken: true, access: write, perTenant: true}, grantedOwn,
		},
	} {
		assert.Equal(t, c.want, c.handling(), name)
	}
}

func TestRestoresEverything(t *testing.T) {
	for spec, want := range map[string]bool{
		`{}`: true, `{includeNamespaces: ["*"], backendMapping: {a: b}, includeClusterResource: true}`: true,
		`{includeNamespaces: [a]}`: false, `{excludeResources: [{kind: Pod}]}`: false, `{labelSelector: {}}`: false,
		`{namespaceMapping: {a: b}}`: false, `{resourcePrefix: p}`: false, `{paths: [a]}`: false,
		`{includeClusterResource: false}`: false,
	} {
		assert.Equal(t, want, restoresEverything(decoded[v1alpha1.RestoreSpec](t, spec)), spec)
	}
}

func TestALookAtACopyDoesNotPreventARecovery(t *testing.T) {
	const copyFor = "{metadata: {annotations: {" + v1alpha1.AnnotationCopyOf + ": b/v}}, spec: {writers: {namespaces: "
	for shares, want := range map[string]bool{
		"[]":                              true,
		"[" + copyFor + "[shop-look]}}}]": true,
		"[" + copyFor + "[shop]}}}]":      false,
		"[{spec: {writers: {namespaces: [other]}}}]": false,
	} {
		assert.Equal(t, want,
			clusterState{shares: decoded[[]v1alpha1.Share](t, shares)}.hasNoShares(sets.New("shop")), shares)
	}
}

func TestFaults(t *testing.T) {
	assert.NoError(t,
		Validate(decoded[v1alpha1.RestoreSpec](t, `{paths: [/a/, a..b], storageClassMapping: {"": a.b}}`)))
	for spec, want := range map[string]string{
		`{paths: [a/../../b]}`: "paths[0]", `{paths: [a, /]}`: "paths[1]", `{paths: ["a\0"]}`: "paths[0]",
		`{backendMapping: {a: ""}}`: "backendMapping[a]", `{storageClassMapping: {a: B}}`: "storageClassMapping[a]",
	} {
		assert.ErrorContains(t, Validate(decoded[v1alpha1.RestoreSpec](t, spec)), want)
	}
}

func volume(text string) v1alpha1.ShareVolume {
	parts := append(strings.SplitN(text, "/", 3), "")
	return v1alpha1.ShareVolume{Backend: parts[0], Volume: parts[1], Path: parts[2]}
}

func TestOverlap(t *testing.T) {
	saved := archive.Volume{Source: new(volume("old/v/a")), Folder: "a"}
	// Each is where the data goes, and which folder of the stored file that is.
	for live, want := range map[string]string{
		"old/v/a": "old/v/a from a", "new/v/a": "new/v/a from a", "old/v": "old/v/a from a",
		"old/v/a/b": "old/v/a/b from a/b",
		"old/v/ab":  "", "old/w/a": "", "other/v/a": "",
	} {
		got := ""
		if part, at, ok := overlap(saved, volume(live), "new"); ok {
			got = describeVolume(at) + " from " + part.Folder
		}
		assert.Equal(t, want, got, live)
	}
}

func TestHistory(t *testing.T) {
	h := historyOf(decoded[[]v1alpha1.Restore](t, `
- metadata: {name: later, creationTimestamp: "2026-01-02T00:00:00Z"}
  spec: {}
  status: {phase: Failed, recoveredShares: [b], volumes: [{backend: b, volume: mended, filled: true}]}
- metadata: {name: earlier, creationTimestamp: "2026-01-01T00:00:00Z"}
  spec: {}
  status:
    phase: PartiallyFailed
    recoveredShares: [a]
    volumes: [{backend: b, volume: mended, path: x}, {backend: b, volume: half, path: x}]`))
	assert.Equal(t, []string{"a"}, h.recovered.UnsortedList())
	for at, want := range map[string]string{
		"b/mended/x": "", "b/half": "earlier", "b/half/x/y": "earlier", "b/half/z": "",
	} {
		assert.Equal(t, want, h.unfinished(volume(at)), at)
	}
}

func TestGrantsAndLabels(t *testing.T) {
	share := func(name, spec string) *shareplan.Terms {
		return shareplan.Compile("",
			&v1alpha1.Share{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: decoded[v1alpha1.ShareSpec](t, spec)})
	}
	team := share("team", `{writers: {namespaces: [a, absent]}, readers: {selector: {matchLabels: {team: x}}}}`)
	others := share("others",
		`{readers: {selector: {matchLabels: {site: s}, matchExpressions: [{key: team, operator: DoesNotExist}]}}}`)
	assert.Equal(t, "write access to a; read access to b",
		describeGrants(team, tenants{"a": {}, "b": {"team": "x"}, "c": {}}))

	set := labels.Set{"team": "x", "site": "s", "own": "1"}
	assert.Equal(t, map[string]string{"team": "team", "site": "others"},
		dropSelecting(set, []*shareplan.Terms{others, team}))
	assert.Equal(t, labels.Set{"own": "1"}, set)
}

func TestCopyKeepsHowToMountAndNotWhat(t *testing.T) {
	var onlyPerTenant bool
	planVolume := func(share provider.Share) (resp provider.PlanVolumeResponse, err error) {
		var p map[string]string
		require.NoError(t, share.Parameters.Decode("parameters", &p))
		if p["options"] != "" && p["protocol"] == "" || onlyPerTenant && !share.PerTenant {
			return resp, provider.Invalidf("parameters", "refused")
		}
		return provider.PlanVolumeResponse{
			Volume: share.Name + p["container"], Path: p["folder"], Existing: p["existing"] != "",
		}, nil
	}
	for _, onlyPerTenant = range []bool{false, true} {
		share := &v1alpha1.Share{ObjectMeta: metav1.ObjectMeta{Name: "copy"}}
		original := `{"container": "c", "existing": "yes", "folder": "f", "options": "o", "protocol": "nfs"}`
		require.NoError(t, fitToProvider(share, original, planVolume))
		assert.JSONEq(t, `{"options": "o", "protocol": "nfs"}`, string(share.Spec.Parameters.Raw))
		assert.Equal(t, onlyPerTenant, share.Spec.PerTenant)
	}
	down := provider.Errorf(provider.CodeProviderDown, "down")
	assert.ErrorIs(t, fitToProvider(&v1alpha1.Share{}, "{}", func(provider.Share) (provider.PlanVolumeResponse, error) {
		return provider.PlanVolumeResponse{}, down
	}), down)
}

func TestCopyKeepsARequiredParameter(t *testing.T) {
	share := &v1alpha1.Share{ObjectMeta: metav1.ObjectMeta{Name: "copy"}}
	err := fitToProvider(share, `{"name": "n", "pool": "p1", "thin": "yes"}`,
		func(share provider.Share) (resp provider.PlanVolumeResponse, _ error) {
			var p map[string]string
			require.NoError(t, share.Parameters.Decode("parameters", &p))
			if p["pool"] == "" {
				return resp, provider.Invalidf("parameters.pool", "is required")
			}
			return provider.PlanVolumeResponse{Volume: share.Name + p["name"]}, nil
		})
	require.NoError(t, err)
	assert.JSONEq(t, `{"pool": "p1", "thin": "yes"}`, string(share.Spec.Parameters.Raw))
	assert.False(t, share.Spec.PerTenant)
}

func TestAClassGetsASharesParametersAndFileSystem(t *testing.T) {
	type parameters = map[string]string
	class := parameters{"pool": "a", "tier": "gold"}
	assert.Equal(t, class, overlay(class, parameters{"pool": "a"}, "ext4"))
	assert.Equal(t, parameters{"pool": "b", "tier": "gold", fsTypeParameter: "xfs"},
		overlay(class, parameters{"pool": "b"}, "xfs"))
	assert.Equal(t, parameters{fsTypeParameter: "ext4"}, overlay(parameters{fsTypeParameter: "xfs"}, nil, "ext4"))
	assert.Equal(t, parameters{"pool": "a"}, overlay(class, parameters{"tier": "", "group": ""}, "ext4"))
	assert.Equal(t, parameters{"pool": "a", "tier": "gold"}, class)
}

func TestClasses(t *testing.T) {
	known := classes{
		"a": {provisioner: "csi"}, "b": {provisioner: "csi", isDefault: true}, "other": {provisioner: "other"},
		"local": {provisioner: "kubernetes.io/no-provisioner"}, "gp2": {provisioner: "kubernetes.io/aws-ebs"},
	}
	for wanted, want := range map[string]string{"a": "a", "": "b", "local": "b", "other": "b", "gp2": "gp2"} {
		assert.Equal(t, want, known.forSnapshot(wanted, "csi"), wanted)
	}
	assert.Empty(t, known.forSnapshot("", "unknown"))

	for _, c := range []struct {
		claim, reclaim, want string
		supplied             bool
	}{
		{`spec: {storageClassName: ""}`, "Retain", "", false},
		{`spec: {}`, "Retain", "b", true},
		{`spec: {storageClassName: a}`, "Retain", "a", true},
		{`spec: {storageClassName: local}`, "Retain", "local", false},
		{`spec: {storageClassName: local}`, "Delete", "local", true},
		{`spec: {storageClassName: absent}`, "Retain", "absent", false},
		{`spec: {storageClassName: absent}, metadata: {annotations: {volume.kubernetes.io/storage-provisioner: x}}`,
			"Retain", "absent", true},
	} {
		claim := kubetest.Object(t, "{"+c.claim+"}")
		name, supplied := known.forEmpty(claim.Text("spec.storageClassName"), claim,
			kubetest.Object(t, "spec: {persistentVolumeReclaimPolicy: "+c.reclaim+"}"))
		assert.Equal(t, c.want, name, c.claim)
		assert.Equal(t, c.supplied, supplied, c.claim)
	}
}

func TestMounted(t *testing.T) {
	const volumes = `{template: {spec: {volumes: [{persistentVolumeClaim: {claimName: files}}]}}}`
	for text, want := range map[string]string{
		`{metadata: {namespace: a}, spec: {notebook: ` + volumes + `}}`:                                  "a/files",
		`{metadata: {namespace: b}, spec: ` + volumes + `}`:                                              "",
		`{metadata: {namespace: a, name: db}, spec: {volumeClaimTemplates: [{metadata: {name: data}}]}}`: "a/data-db-1",
		`{metadata: {namespace: a, name: files}}`:                                                        "",
	} {
		assert.Equal(t, want, mounted(kubetest.Object(t, text), []string{"a/data-db-1", "a/files"}), text)
	}
}

func TestVersionsOf(t *testing.T) {
	const versions = `versions: [{name: v1, served: true}, {name: v0, served: false}]`
	saved := &kube.Resource{Version: "v2"}
	assert.Equal(t, []string{"v2", "v1"}, versionsOf(saved, kubetest.Object(t, "spec: {"+versions+"}")))
	assert.Equal(t, []string{"v2"},
		versionsOf(saved, kubetest.Object(t, "spec: {conversion: {strategy: Webhook}, "+versions+"}")))
	assert.Equal(t, []string{"v2"}, versionsOf(saved, kube.Object{}))
}

func TestLabel(t *testing.T) {
	long := strings.Repeat("a.", 40)
	assert.Equal(t, "drill", Label("drill"))
	assert.Empty(t, validation.IsValidLabelValue(Label(long+"1")))
	assert.NotEqual(t, Label(long+"1"), Label(long+"2"))
}

func TestRetry(t *testing.T) {
	down := provider.Errorf(provider.CodeProviderDown, "killed")
	// copying moves a byte a minute, and fails at the end of each length but the last.
	copying := func(minutes ...int) func(context.Context, func(int64)) error {
		return func(_ context.Context, progress func(int64)) error {
			for range minutes[0] {
				time.Sleep(time.Minute)
				progress(1)
			}
			if minutes = minutes[1:]; len(minutes) > 0 {
				return down
			}
			return nil
		}
	}
	failing := func(err error) func(context.Context, func(int64)) error {
		return func(context.Context, func(int64)) error { return err }
	}
	for name, c := range map[string]struct {
		attempt func(context.Context, func(int64)) error
		failure string
		takes   time.Duration
	}{
		"long copies are cut off":  {copying(50, 20, 55, 30, 60), "", 215 * time.Minute},
		"it never gets further":    {copying(20, 20, 20, 20), "killed", time.Hour},
		"an outage has the limit":  {failing(down), "killed", 10 * time.Minute},
		"a refusal has less":       {failing(provider.Errorf(provider.CodeDenied, "no")), "no", 20 * time.Second},
		"damage is not tried anew": {failing(archive.ErrDamaged), "damaged", 0},
		"a stall": {func(context.Context, func(int64)) error {
			time.Sleep(10 * time.Minute)
			return down
		}, "no progress for 10m", 10 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, err := New(Options{Restore: &v1alpha1.Restore{}})
			require.NoError(t, err)
			start := time.Now()
			if err = r.retry(t.Context(), "claim", c.attempt); c.failure == "" {
				assert.NoError(t, err, name)
			} else {
				assert.ErrorContains(t, err, c.failure, name)
				assert.ErrorAs(t, err, new(objectError), name)
			}
			assert.InDelta(t, c.takes.Seconds(), time.Since(start).Seconds(), 15, name)
		})
	}
}
