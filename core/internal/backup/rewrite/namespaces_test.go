package rewrite

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/kube/kubetest"
)

var mapping = Rules{Namespaces: map[string]string{"shop": "copy"}}

func TestKnownFieldsFollowTheMapping(t *testing.T) {
	for _, text := range []string{
		`{apiVersion: v1, kind: ConfigMap,
  metadata: {name: shop, namespace: $NS, annotations: {meta.helm.sh/release-namespace: $NS,
  kubectl.kubernetes.io/last-applied-configuration: "{\"metadata\":{\"namespace\":\"$NS\"}}\n"}}}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: b}, subjects: [
  {kind: Group, name: "system:serviceaccounts:$NS"}, {kind: User, name: "system:serviceaccount:$NS:shop"},
  {kind: User, name: shop}]}`,
		`{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p, namespace: $NS}, spec: {
  ingress: [{from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS, team: shop}}}]}],
  egress: [{to: [{namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name,
  values: [$NS, other]}]}}]}]}}`,
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: d, namespace: $NS}, spec: {template: {spec: {
  affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{namespaces: [$NS]}]}}}}}}`,
		`{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: w},
  webhooks: [{clientConfig: {service: {namespace: $NS, name: shop}}}]}`,
	} {
		saved := kubetest.Object(t, strings.ReplaceAll(text, "$NS", "shop"))
		got, err := mapping.Apply(saved)
		require.NoError(t, err)
		assertFields(t, strings.ReplaceAll(text, "$NS", "copy"), got)
		assert.True(t, mapping.Alters(saved))
		body, err := got.Encode()
		require.NoError(t, err)
		assert.Empty(t, mapping.StaleNamespaceReferences(saved.Resource.ID, body))
	}
	assert.False(t, mapping.Alters(kubetest.Object(t,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: shop, namespace: other}}`)))
}

func TestLeftovers(t *testing.T) {
	for fields, want := range map[string][]string{
		`spec: {targetNamespace: shop, namespaces: [a, shop], name: shop}`: {
			"spec.namespaces.1", "spec.targetNamespace",
		},
		`data: {a: "http://db.shop.svc.cluster.local", b: "db.shop:5432", c: "www.shop.test"}`: {"data.a", "data.b"},
		`data: {a: db.workshop.svc, b: db.shop-2.svc, c: "image/shop:1"}`:                      nil,
		`env: [{name: WATCH_NAMESPACE, value: shop}, {name: TITLE, value: shop}]`:              {"env.0.value"},
		`args: [--namespace=shop, --namespace=shopping], text: "namespace: shop"`:              {"args.0", "text"},
	} {
		o := kubetest.Object(t, "{apiVersion: x.test/v1, kind: T, "+fields+"}")
		assert.Equal(t, want, mapping.StaleNamespaceReferences(o.Resource.ID, []byte(o.JSON)), fields)
	}
	assert.Equal(t, []string{"data.url"},
		mapping.StaleNamespaceReferences(kube.Secrets, []byte(`{"data":{"url":"ZGIuc2hvcC5zdmM="}}`)))
	swap := Rules{Namespaces: map[string]string{"a": "b", "b": "a"}}
	assert.Empty(t, swap.StaleNamespaceReferences(kube.ConfigMaps, []byte(`{"metadata":{"namespace":"b"}}`)))
}

func TestReleaseMoves(t *testing.T) {
	const role = "apiVersion: v1\nkind: ClusterRole\nmetadata:\n  name: "
	const settings = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n  namespace: "
	packed, err := packRelease(Fields{
		"namespace": "shop",
		"manifest": "---\n# Source: a\n" + settings + "shop\n---\n# empty\n---\n" + role + "taken\n---\n" + role +
			"free\n",
		"hooks": []any{map[string]any{"manifest": settings + "shop"}, map[string]any{"manifest": role + "taken"}},
	}, 2)
	require.NoError(t, err)
	move := func(record string) (Fields, *Release, error) {
		saved := kubetest.Object(t, `{apiVersion: v1, kind: Secret, data: {release: `+record+`},
  metadata: {name: r, namespace: shop, labels: {owner: helm}}}`)
		require.True(t, IsRelease(saved))
		f, err := mapping.Apply(saved)
		require.NoError(t, err)
		release := &Release{
			Rules: mapping,
			Resource: func(kind schema.GroupKind) *kube.Resource {
				return &kube.Resource{Kind: kind.Kind, Namespaced: kind.Kind == "ConfigMap"}
			},
			Originals: func(_ *kube.Resource, _, name string) (bool, error) { return name != "free", nil },
		}
		return f, release, release.Move(f, saved)
	}

	f, release, err := move(packed)
	require.NoError(t, err)
	f.each("data", func(data Fields) { packed = data.text("release") })
	got, err := unpackRelease(packed, 2)
	require.NoError(t, err)
	assert.Equal(t, Fields{
		"namespace": "copy", "manifest": "---\n" + settings + "copy\n---\n" + role + "free\n",
		"hooks": []any{map[string]any{"manifest": "---\n" + settings + "copy\n"}},
	}, got)
	assert.Contains(t, release.Dropped, "ClusterRole taken")

	_, _, err = move("bm90IEhlbG0ncw==")
	assert.ErrorContains(t, err, "read Helm's record")
}
