package kubeflow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	orlop "github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/api/v1alpha1"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/plan"
)

const (
	internalKey = "fdi-unclassified-internal.json"
	externalKey = "fdi-unclassified-external.json"
)

// cluster plays Orlop's part: it answers needs, and applies what is rendered.
type cluster struct {
	t        require.TestingT
	spec     v1alpha1.KubeflowStorageSpec
	data     map[string]map[string]string // ConfigMaps and Secrets, by name
	shares   map[string]orlop.Share
	backends map[string]orlop.Backend
	last     provider.RenderResponse
}

func newCluster(t require.TestingT) *cluster {
	return &cluster{
		t: t,
		spec: v1alpha1.KubeflowStorageSpec{
			InstancesFrom: &v1alpha1.Reference{Namespace: "site", Name: "own"},
			SharedFrom:    &v1alpha1.Reference{Namespace: "site", Name: "shared"},
			EnvFrom: []v1alpha1.EnvSource{
				{Kind: "Secret", Reference: v1alpha1.Reference{Namespace: "site", Name: "env"}},
			},
		},
		data: map[string]map[string]string{"own": {instancesKey: ""}, "shared": {}, "env": {
			"BLOB_CSI_FDI_UNCLASS_INTERNAL_STORAGE_ACCOUNT": "inside\n",
			"BLOB_CSI_FDI_UNCLASS_EXTERNAL_STORAGE_ACCOUNT": "outside",
			"BLOB_CSI_FDI_UNCLASS_CS_RESOURCE_GROUP":        "group",
			"BLOB_CSI_FDI_UNCLASS_AZURE_STORAGE_AUTH_TYPE":  "spn",
			"BLOB_CSI_FDI_UNCLASS_SPN_SECRET_NAMESPACE":     "csi",
			"BLOB_CSI_FDI_UNCLASS_PV_STORAGE_CAP":           "4",
			"BLOB_CSI_FDI_GLOBAL_SP_TENANTID":               "entra",
			"GEO_SP_AZURE_STORAGE_SPN_CLIENTID":             "geo-client",
		}},
	}
}

func instance(name, secret string, readOnly bool) string {
	return fmt.Sprintf(
		`{"name": %q, "classification": "unclassified", "secretRef": %q, "capacity": 2, `+
			`"readOnly": %t, "owner": "AAW"}`+"\n", name, secret, readOnly)
}

func bucket(pvName, container string, readers ...string) string {
	return fmt.Sprintf(`{"bucketName": %q, "pvName": %q, "readers": ["%s"], "spn": "geo-sp"}`, container,
		pvName, strings.Join(readers, `", "`))
}

func (c *cluster) setOwn(entries ...string) { c.data["own"][instancesKey] = strings.Join(entries, "") }

func (c *cluster) setShared(key string, entries ...string) {
	c.data["shared"][key] = "[\n" + strings.Join(entries, ",\n") + "\n]"
}

func (c *cluster) encode(v any) provider.Object {
	object, err := provider.NewObject(v)
	require.NoError(c.t, err)
	return object
}

func (c *cluster) answer(need provider.Need) provider.Input {
	input := provider.Input{Need: need}
	require.NotEqual(c.t, ProfileKind, need.Kind)
	switch data, exists := c.data[need.Name]; {
	case need.Kind == ShareKind:
		for _, name := range slices.Sorted(maps.Keys(c.shares)) {
			if need.Name == "" || need.Name == name {
				input.Objects = append(input.Objects, c.encode(c.shares[name]))
			}
		}
	case exists && need.Kind == SecretKind:
		input.Objects = append(input.Objects, c.encode(corev1.Secret{StringData: data}))
	case exists:
		input.Objects = append(input.Objects, c.encode(corev1.ConfigMap{Data: data}))
	}
	return input
}

func (c *cluster) render(deleting bool) provider.RenderResponse {
	req := provider.RenderRequest{
		Deleting: deleting,
		Source:   c.encode(v1alpha1.KubeflowStorage{ObjectMeta: metav1.ObjectMeta{Name: "aaw"}, Spec: c.spec}),
	}
	for {
		response, err := Render(req)
		require.NoError(c.t, err)
		answered := provider.NewReader(req.Inputs)
		req.Inputs = nil
		for _, need := range response.Needs {
			answered.Read(need)
			req.Inputs = append(req.Inputs, c.answer(need))
		}
		if !answered.Pending() {
			return response
		}
	}
}

// sync renders and applies, and returns the problems.
func (c *cluster) sync() string {
	c.last = c.render(false)
	shares, backends := map[string]orlop.Share{}, map[string]orlop.Backend{}
	for _, rendered := range c.last.Objects {
		var head metav1.PartialObjectMetadata
		require.NoError(c.t, rendered.Object.Decode(&head))
		require.True(c.t, rendered.Release)
		if head.Kind == ShareKind.Kind {
			shares[head.Name] = applied(c.t, rendered, c.shares[head.Name])
		} else {
			backends[head.Name] = applied(c.t, rendered, c.backends[head.Name])
		}
	}
	c.shares, c.backends = shares, backends
	return text(c.last.Problems)
}

func applied[T any](t require.TestingT, rendered provider.Rendered, live T) (object T) {
	if rendered.Keep {
		return live
	}
	require.NoError(t, rendered.Object.Decode(&object))
	return object
}

func text(notices []provider.Notice) string {
	var lines []string
	for _, notice := range notices {
		lines = append(lines, notice.Reason+": "+notice.Message)
	}
	return strings.Join(lines, "\n")
}

// mounts plans each of a tenant's grants, by PV name.
func (c *cluster) mounts(tenant string) map[string]provider.Mount {
	mounts := map[string]provider.Mount{}
	for share := range maps.Values(c.shares) {
		writes, granted := grantsOf(&share)[tenant]
		if share.Spec.PerTenant {
			writes, granted = share.Spec.Writers != nil, true
		}
		if !granted {
			continue
		}
		name := strings.ReplaceAll(share.Spec.VolumeName, orlop.TenantPlaceholder, tenant)
		require.NotContains(c.t, mounts, name, "two Shares want one PV")
		backend := c.backends[share.Spec.Backend].Spec
		req := provider.PlanVolumeRequest{
			Backend: provider.Backend{Config: backend.Config.Raw}, Tenant: tenant, ReadOnly: !writes,
			PersistentVolume: name,
			Share: provider.Share{
				Name: share.Name, Parameters: share.Spec.Parameters.Raw, PerTenant: share.Spec.PerTenant,
			},
		}
		if ref := backend.SecretRef; ref != nil {
			req.Backend.Secret = provider.SecretRef{Namespace: ref.Namespace, Name: ref.Name}
		}
		planned, err := plan.Volume(req)
		require.NoError(c.t, err)
		mounts[name] = planned.Mount
	}
	return mounts
}
