package preview_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/preview"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

// lossy names volumes as some backends must, so that two tenants can collide.
type lossy struct{ *memprovider.Provider }

func (l lossy) PlanVolume(ctx context.Context, req provider.PlanVolumeRequest) (provider.PlanVolumeResponse, error) {
	req.Tenant = strings.ReplaceAll(req.Tenant, "--", "-")
	return l.Provider.PlanVolume(ctx, req)
}

const backend = `
apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: vault}
spec: {provider: memory}
`

func share(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: %s}, spec: {backend: "+
		"vault, capacity: 1Gi, %s}}\n", name, spec)
}

func render(t testing.TB, options memprovider.Options, manifests string) preview.Result {
	t.Helper()
	result, err := preview.Render(t.Context(), controller.Options{
		Providers: []provider.Provider{lossy{memprovider.New(options)}},
	},
		preview.Files{Paths: []string{"-"}, Stdin: strings.NewReader(backend + manifests)})
	require.NoError(t, err)
	return result
}

func claims(result preview.Result) []string {
	var names []string
	for _, object := range result.Objects {
		if object.GetKind() == "PersistentVolumeClaim" {
			names = append(names, object.GetNamespace()+"/"+object.GetName())
		}
	}
	return names
}

func own(tenants string) string {
	return share("own", "perTenant: true, adopt: true, writers: {namespaces: ["+tenants+"]}")
}

// site returns the pair that a tenant has already.
func site(t *testing.T, tenant string) string {
	t.Helper()
	var text strings.Builder
	for _, object := range render(t, memprovider.Options{}, own(tenant)).Objects {
		document, err := yaml.Marshal(object)
		require.NoError(t, err)
		fmt.Fprintf(&text, "---\n%s", document)
	}
	return text.String()
}

func TestAVolumeGoesToOneTenant(t *testing.T) {
	view := share("view",
		"perTenant: true, parameters: {volume: own, existing: true}, readers: {namespaces: [a-b, a--b]}")
	result := render(t, memprovider.Options{}, own("a-b, a--b")+view+site(t, "a-b"))
	assert.Equal(t, []string{"a-b/own", "a-b/view"}, claims(result),
		"who has the volume keeps it, though it sorts last")
	require.Len(t, result.Problems, 2)
	assert.ErrorContains(t, result.Problems[0], "Share own: tenant a--b: volume own/a-b is tenant a-b's")
}

func TestTenantsWhoAlreadyShareAreNamedAndKept(t *testing.T) {
	result := render(t, memprovider.Options{}, own("a-b, a--b")+site(t, "a-b")+site(t, "a--b"))
	assert.Empty(t, result.Problems)
	assert.Equal(t, []string{"a--b/own", "a-b/own"}, claims(result))
	require.Len(t, result.Warnings, 1)
	assert.Contains(t, result.Warnings[0], "tenant a-b: its claim leads to volume own/a-b, which is another's")
	assert.Contains(t, result.Warnings[0], "tenant a--b's")
}

func TestTwoSharesCannotHaveOnePV(t *testing.T) {
	result := render(t, memprovider.Options{},
		share("first", "volumeName: '{tenant}-b-data', readers: {namespaces: [a]}")+
			share("second", "volumeName: '{tenant}-data', readers: {namespaces: [a-b]}"))
	assert.Equal(t, []string{"a/first"}, claims(result))
	assert.ErrorContains(t, errors.Join(result.Problems...),
		"PersistentVolume a-b-data belongs to Share.orlop.dev/first")
}

func TestAnAssignedHandleIsShownAsUnknown(t *testing.T) {
	result := render(t, memprovider.Options{AssignHandles: true}, own("a"))
	handle, _, _ := unstructured.NestedString(result.Objects[0].Object, "spec", "csi", "volumeHandle")
	assert.Contains(t, handle, "unknown")
}

func TestNamespacesHaveTheirNameLabelOffline(t *testing.T) {
	result := render(t, memprovider.Options{}, "---\n{apiVersion: v1, kind: Namespace, metadata: {name: lab}}\n"+
		share("by-name", "readers: {selector: {matchLabels: {kubernetes.io/metadata.name: lab}}}"))
	assert.Equal(t, []string{"lab/by-name"}, claims(result))
}

func TestObjectsCountAsFiles(t *testing.T) {
	options := controller.Options{Providers: []provider.Provider{memprovider.New(memprovider.Options{})}}
	census := &v1alpha1.Share{ObjectMeta: metav1.ObjectMeta{Name: "census"}, Spec: v1alpha1.ShareSpec{
		Backend: "vault", Capacity: resource.MustParse("1Gi"),
		Readers: &v1alpha1.Audience{Selector: &v1alpha1.Selector{MatchLabels: map[string]string{"team": "red"}}},
	}}
	lab := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "lab", Labels: map[string]string{"team": "red"}}}
	files := preview.Files{
		Paths: []string{"-"}, Stdin: strings.NewReader(backend), Objects: []client.Object{census, lab},
	}
	untouched := lab.DeepCopy()
	result, err := preview.Render(t.Context(), options, files)
	require.NoError(t, err)
	assert.Equal(t, []string{"lab/census"}, claims(result))
	assert.Equal(t, untouched, lab)

	census.Spec.DeletionPolicy = "Shred"
	for want, object := range map[string]client.Object{
		"deletionPolicy": census, "is nil": nil, "Objects[1] is nil": (*v1alpha1.Share)(nil),
		"Objects[1]": &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"name": "a"}}},
	} {
		_, err = preview.Render(t.Context(), options, preview.Files{Objects: []client.Object{lab, object}})
		assert.ErrorContains(t, err, want)
	}
}

// oneEach returns Shares that each select a namespace of their own.
func oneEach(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "---\n{apiVersion: v1, kind: Namespace, metadata: {name: t%d, labels: {team: t%[1]d}}}\n", i)
		text.WriteString(share(fmt.Sprint("s", i),
			fmt.Sprintf("perTenant: %t, claimName: data, readers: {selector: {matchLabels: {team: t%d}}}",
				i%2 == 0, i)))
	}
	return text.String()
}

func TestTenTimesTheSharesAllocateAtMostTwelveTimesAsMuch(t *testing.T) {
	allocated := func(count int) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		require.Len(t, render(t, memprovider.Options{}, oneEach(count)).Objects, 2*count)
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	allocated(1) // Some things are made once.
	assert.LessOrEqual(t, allocated(2000)/allocated(200), 12.0)
}

// BenchmarkRenderShares shows that the time for a Share does not grow with their number.
func BenchmarkRenderShares(b *testing.B) {
	for _, count := range []int{200, 2000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			manifests := oneEach(count)
			for b.Loop() {
				require.Len(b, render(b, memprovider.Options{}, manifests).Objects, 2*count)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/Share")
		})
	}
}

// BenchmarkRender shows that the time for a tenant does not grow with their number.
func BenchmarkRender(b *testing.B) {
	for _, count := range []int{100, 1000, 10_000} {
		tenants := make([]string, count)
		for i := range tenants {
			tenants[i] = fmt.Sprint("team-", i)
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				require.Len(b, render(b, memprovider.Options{}, own(strings.Join(tenants, ", "))).Objects, 2*count)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/tenant")
		})
	}
}
