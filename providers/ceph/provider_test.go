package ceph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/validation"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/providertest"
	"github.com/orlop-storage/orlop/providers/ceph"
	"github.com/orlop-storage/orlop/providers/ceph/internal/cephtest"
)

func configure(t *testing.T, settings map[string]string) (provider.ConfigureResponse, error) {
	return ceph.New().Configure(t.Context(), provider.ConfigureRequest{Namespace: "host", Settings: settings})
}

func TestConformance(t *testing.T) {
	fixture := providertest.Fixture{
		Namespace: cephtest.OperatorNamespace,
		Settings:  map[string]string{"WATCH_NAMESPACE": cephtest.Namespace, "CSI_RENDER_RBAC": "true"},
	}
	const everything = `imageSet: {name: images}, deployCsiAddons: true, generateOMapInfo: true,
		snapshotPolicy: volumeGroupSnapshot, liveness: {metricsPort: 9500}, encryption: {configMapName: {name: vault}},
		log: {rotation: {periodicity: weekly}}, kernelMountOptions: {b: "1", a: ""},
		controllerPlugin: {volumes: [{volume: {name: tls-key, secret: {secretName: tls}}}]}`
	const pair = "localClientProfile: a, remoteClientProfile: far"
	for _, document := range []string{
		cephtest.ConfigMap(cephtest.Namespace, "images", "plugin: site/plugin"),
		cephtest.Source("Driver", "rbd.csi.ceph.com", everything),
		cephtest.Source("Driver", "nfs.csi.ceph.com", ""),
		cephtest.Source("CephConnection", "lab", "monitors: [m1]"),
		cephtest.Source("ClientProfile", "a", "cephConnectionRef: {name: lab}"),
		cephtest.Source("ClientProfileReplication", "far", pair),
		cephtest.Source("ClientProfileMapping", "dr", "mappings: [{"+pair+"}]"),
	} {
		object, err := yaml.YAMLToJSON([]byte(document))
		require.NoError(t, err)
		fixture.Objects = append(fixture.Objects, object)
	}
	fixture.Objects = append(fixture.Objects, provider.Object(cephFSVolume))
	providertest.Run(t, ceph.New(), "./cmd/orlop-provider-ceph", fixture)
}

func TestCRDsFitClientSideApply(t *testing.T) {
	description, err := ceph.New().Describe(t.Context(), provider.DescribeRequest{})
	require.NoError(t, err)
	require.Len(t, description.CRDs, 6)
	for _, crd := range description.CRDs {
		assert.Less(t, len(crd), validation.TotalAnnotationSizeLimitB*3/4)
	}
}

func TestNamespaceSettings(t *testing.T) {
	response, err := configure(t, map[string]string{"WATCH_NAMESPACE": ""})
	require.NoError(t, err)
	assert.Equal(t, provider.ConfigureResponse{OperatorNamespace: "host"}, response)

	response, err = configure(t, map[string]string{"OPERATOR_NAMESPACE": "ceph", "WATCH_NAMESPACE": " a, b,,a\n"})
	require.NoError(t, err)
	assert.Equal(t, provider.ConfigureResponse{
		OperatorNamespace: "ceph", WatchNamespaces: []string{"a", "b"},
	}, response)
}

func TestBadSettingsAreNamed(t *testing.T) {
	for name, value := range map[string]string{
		"OPERATOR_NAMESPACE": "a/b", "WATCH_NAMESPACE": "a;b", "OPERATOR_CONFIG_NAME": "",
		"CSI_SERVICE_ACCOUNT_PREFIX": "Ceph_", "CSI_RENDER_RBAC": "please",
	} {
		_, err := configure(t, map[string]string{name: value})
		assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err))
		assert.ErrorContains(t, err, name)
	}
}
