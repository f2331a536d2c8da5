package rendering

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/internal/source/servingcert"
	"github.com/orlop-storage/orlop/core/internal/source/workload"
	"github.com/orlop-storage/orlop/core/provider"
)

var (
	configMaps = provider.Kind{APIVersion: "v1", Kind: "ConfigMap", Resource: "configmaps"}
	pods       = provider.Kind{APIVersion: "v1", Kind: "Pod", Resource: "pods"}
	drivers    = provider.Kind{
		APIVersion: "storage.k8s.io/v1", Kind: "CSIDriver", Resource: "csidrivers", ClusterScoped: true,
	}
)

type renderFunc func(provider.RenderRequest) provider.RenderResponse

func (f renderFunc) Render(_ context.Context, req provider.RenderRequest) (provider.RenderResponse, error) {
	return f(req), nil
}

type world struct {
	objects []*unstructured.Unstructured
	err     error
}

func (w world) Read(_ context.Context, need provider.Need) (provider.Input, error) {
	input, err := Answer(need, w.objects)
	return input, errors.Join(err, w.err)
}

func (world) Certificate(
	_ context.Context, namespace string, need provider.CertificateNeed,
) (*unstructured.Unstructured, error) {
	return CertificateSecret(namespace, need.SecretName, servingcert.Placeholder()), nil
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	var object unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal([]byte(text), &object))
	return &object
}

func objects(t *testing.T, texts ...string) []provider.Rendered {
	t.Helper()
	rendered := make([]provider.Rendered, len(texts))
	for i, text := range texts {
		data, err := yaml.YAMLToJSON([]byte(text))
		require.NoError(t, err)
		rendered[i].Object = data
	}
	return rendered
}

func render(t *testing.T, w world, f renderFunc) (Result, error) {
	t.Helper()
	renderer := Renderer{
		Provider: f,
		Description: provider.Description{
			Name: "lamps", Reads: []provider.Kind{configMaps}, Writes: []provider.Kind{pods, drivers, Secrets},
		},
		OperatorNamespace: "system",
		Mirrors:           workload.Mirrors{"far.test": "near.test"},
	}
	return renderer.Render(t.Context(),
		parse(t, "{apiVersion: home.test/v1, kind: Lamp, metadata: {namespace: shop, name: desk, uid: u}}"), w)
}

func TestInputsLeadToMoreInputs(t *testing.T) {
	w := world{objects: []*unstructured.Unstructured{
		parse(t, "{kind: ConfigMap, metadata: {namespace: system, name: first}, data: {next: second}}"),
		parse(t, "{kind: ConfigMap, metadata: {namespace: shop, name: second}, data: {image: far.test/a}}"),
	}}
	result, err := render(t, w, func(req provider.RenderRequest) provider.RenderResponse {
		reader := provider.NewReader(req.Inputs)
		var config struct {
			Data map[string]string `json:"data"`
		}
		if found, _ := reader.Get(configMaps, "system", "first", &config); found {
			_, _ = reader.Get(configMaps, "shop", config.Data["next"], &config)
		}
		return provider.RenderResponse{
			Needs:       reader.Needs(),
			Certificate: &provider.CertificateNeed{SecretName: "tls", DNSNames: []string{"a"}},
			Objects: objects(t,
				fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{image: "+
					"%q}]}, status: {}}", config.Data["image"]),
				"{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: d}}"),
		}
	})
	require.NoError(t, err)
	require.Len(t, result.Objects, 3)
	secret, pod, driver := result.Objects[0], result.Objects[1], result.Objects[2]
	assert.Equal(t, "Secret shop/tls", secret.Ref().String())
	assert.Equal(t, parse(t,
		`{apiVersion: v1, kind: Pod, spec: {containers: [{image: near.test/a}]}, metadata: {namespace: shop, name: p,
  ownerReferences: [{apiVersion: home.test/v1, kind: Lamp, name: desk, uid: u,
    controller: true, blockOwnerDeletion: true}]}}`), pod.Desired)
	assert.Equal(t, provider.OwnershipMarked, driver.Ownership)
	assert.Empty(t, driver.Desired.GetOwnerReferences())
}

func TestAnswersAreChecked(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: p}}"
	needs := func(need provider.Need) provider.RenderResponse {
		return provider.RenderResponse{Needs: []provider.Need{need}}
	}
	gives := func(texts ...string) provider.RenderResponse {
		return provider.RenderResponse{Objects: objects(t, texts...)}
	}
	for want, response := range map[string]provider.RenderResponse{
		"provider lamps asked for the kind Node, which it did not declare": needs(provider.Need{
			Kind: provider.Kind{APIVersion: "v1", Kind: "Node"},
		}),
		"cannot read ConfigMap bank/x: this source may read only": needs(provider.Need{
			Kind: configMaps, Namespace: "bank", Name: "x",
		}),
		"cannot read configmaps in all namespaces": needs(provider.Need{Kind: configMaps}),
		"no object can have that name": needs(provider.Need{
			Kind: configMaps, Namespace: "shop", Name: "a/b",
		}),
		"provider lamps returned the kind ConfigMap, which it did not": gives(
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}"),
		"provider lamps returned Pod bank/p, outside its source's namespace": gives(
			"{apiVersion: v1, kind: Pod, metadata: {namespace: bank, name: p}}"),
		"provider lamps returned Pod shop/p twice":                            gives(pod, pod),
		"provider lamps returned an object without an apiVersion, a kind and": gives("[]"),
	} {
		_, err := render(t, world{}, func(provider.RenderRequest) provider.RenderResponse { return response })
		assert.ErrorContains(t, err, want)
	}
}

func TestUnreadableIsNotAbsent(t *testing.T) {
	_, err := render(t, world{err: errors.New("forbidden")}, func(provider.RenderRequest) provider.RenderResponse {
		return provider.RenderResponse{Needs: []provider.Need{{Kind: configMaps, Namespace: "shop", Name: "x"}}}
	})
	assert.EqualError(t, err, "forbidden")
}

func TestEndlessNeedsAreCutOff(t *testing.T) {
	_, err := render(t, world{}, func(req provider.RenderRequest) provider.RenderResponse {
		return provider.RenderResponse{
			Needs: []provider.Need{{Kind: configMaps, Namespace: "shop", Name: fmt.Sprint(len(req.Inputs))}},
		}
	})
	assert.ErrorContains(t, err, "provider lamps still asks for more inputs")
}

func TestOwnershipIsChecked(t *testing.T) {
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: p}}"
	const driver = "{apiVersion: storage.k8s.io/v1, kind: CSIDriver"
	for _, c := range []struct {
		object    string
		ownership provider.Ownership
		want      string
	}{
		{pod, "Borrowed", `the unknown ownership "Borrowed"`},
		{driver + ", metadata: {name: d}}", provider.OwnershipLinked, "cannot have this source as an owner"},
		{driver + ", metadata: {name: d, namespace: shop}}", "", "gave a namespace to the cluster-scoped"},
		{"{apiVersion: v2, kind: Pod, metadata: {name: p}}", "", "returned Pod in v2, but declared v1"},
		{"{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {overhead: {cpu: '1e999'}}}", "", "spec.overhead.cpu"},
	} {
		_, err := render(t, world{}, func(provider.RenderRequest) provider.RenderResponse {
			rendered := objects(t, c.object)
			rendered[0].Ownership = c.ownership
			return provider.RenderResponse{Objects: rendered}
		})
		assert.ErrorContains(t, err, c.want)
	}
}

func TestAReportHasAStatusAndOneOwner(t *testing.T) {
	source := parse(t, "{apiVersion: home.test/v1, kind: Lamp, metadata: {namespace: shop, name: desk}}")
	report := func(ownership provider.Ownership) ([]Object, error) {
		rendered := objects(t, "{apiVersion: v1, kind: Pod, metadata: {name: p}, status: {phase: Running}}")
		rendered[0].Ownership = ownership
		answer := func(provider.RenderRequest) provider.RenderResponse {
			return provider.RenderResponse{Objects: rendered}
		}
		return Renderer{Provider: renderFunc(answer)}.Report(t.Context(), source, []provider.Kind{pods}, world{})
	}
	reports, err := report(provider.OwnershipPlain)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"phase": "Running"}, reports[0].Status)
	assert.NotContains(t, reports[0].Desired.Object, "status")
	_, err = report(provider.OwnershipShared)
	assert.ErrorContains(t, err, "returned the report Pod shop/p as shared")
}

func TestASourcesGroupDecidesOlderVersionsAndWhatMayBeLinked(t *testing.T) {
	home := func(version, kind string) provider.Kind {
		return provider.Kind{APIVersion: "home.test/" + version, Kind: kind}
	}
	lamps, bulbs, meters := home("v1", "Lamp"), home("v1", "Bulb"), home("v1", "Meter")
	description := provider.Description{
		Sources:  []provider.SourceKind{{Kind: lamps, OlderVersions: []string{"v1beta1", "v1beta1"}}},
		Reads:    []provider.Kind{bulbs, meters, configMaps},
		ReadOnly: []provider.Kind{meters},
	}
	assert.Equal(t, []provider.Kind{bulbs, home("v1beta1", "Bulb")}, Versions(description, bulbs))
	assert.Equal(t, []provider.Kind{configMaps}, Versions(description, configMaps))
	assert.Equal(t, []provider.Kind{bulbs, lamps}, Linkable(description))
}
