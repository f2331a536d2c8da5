package kubeflow_test

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/profiles"
)

const (
	internalKey = "fdi-unclassified-internal.json"
	externalKey = "fdi-unclassified-external.json"
	homeAccount = "homes"
)

func sharedConfig() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: e2e.In(configNamespace, "fdi-aaw-configuration")}
}

func ownConfig() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: e2e.In(configNamespace, "blob-csi-config")}
}

func instance(name, secret string, readOnly bool) string {
	return fmt.Sprintf(
		`{"name": %q, "classification": "unclassified", "secretRef": %q, "capacity": 2, `+
			`"readOnly": %t, "owner": "AAW"}`+"\n",
		name, secret, readOnly)
}

func bucket(name string, readers, writers []string) string {
	list := func(names []string) string { return strings.ReplaceAll(fmt.Sprintf("%q", names), `" "`, `", "`) }
	return fmt.Sprintf(`{"bucketName": %q, "pvName": %[1]q, "readers": %s, "writers": %s, "spn": "geo"}`,
		name, list(readers), list(writers))
}

func buckets(entries ...string) string { return "[\n" + strings.Join(entries, ",\n") + "\n]\n" }

// configure writes a site's files and environment.
func (c *cluster) configure(instances, internal string) {
	own, shared := ownConfig(), sharedConfig()
	own.Data, shared.Data = map[string]string{"instances.json": instances}, map[string]string{internalKey: internal}
	c.Create(own, shared,
		&corev1.ConfigMap{ObjectMeta: e2e.In(configNamespace, "blob-csi-env"), Data: map[string]string{
			"BLOB_CSI_FDI_UNCLASS_INTERNAL_STORAGE_ACCOUNT": "inside",
			"BLOB_CSI_FDI_UNCLASS_EXTERNAL_STORAGE_ACCOUNT": "outside",
			"BLOB_CSI_FDI_UNCLASS_CS_RESOURCE_GROUP":        "group",
			"BLOB_CSI_FDI_UNCLASS_AZURE_STORAGE_AUTH_TYPE":  "spn",
			"BLOB_CSI_FDI_UNCLASS_SPN_SECRET_NAMESPACE":     secretNamespace,
			"BLOB_CSI_FDI_UNCLASS_PV_STORAGE_CAP":           "2",
			"BLOB_CSI_FDI_GLOBAL_SP_TENANTID":               "entra",
			"GEO_AZURE_STORAGE_SPN_CLIENTID":                "geo-client",
		}})
	c.addPrincipal(secretNamespace, "geo-secret")
}

func (c *cluster) setKey(configMap *corev1.ConfigMap, key, text string) {
	c.Update(configMap, func() { configMap.Data[key] = text })
}

// formerPair is a PV and PVC as an early version of the former controller left
// them, with a capacity, attributes and options that it would not write today.
type formerPair struct {
	owner             client.Object
	volume, claim     string
	container, secret string
	readOnly, shared  bool
	// noVolume and noClaim leave out a half, as a failed pass did.
	noVolume, noClaim bool
}

func ownPair(owner client.Object, name, container string) formerPair {
	return formerPair{owner: owner, volume: name, claim: name, container: container, secret: homeAccount}
}

func sharedPair(owner client.Object, name string, readOnly bool) formerPair {
	return formerPair{
		owner: owner, volume: "fdi-unclassified-" + name, claim: "fdi-" + name + "-unclassified",
		container: name, secret: "geo-secret", readOnly: readOnly, shared: true,
	}
}

func (c *cluster) addPair(p formerPair) {
	tenant := p.owner.GetName()
	pv, pvc := volume(tenant+"-"+p.volume), claim(tenant, p.claim)
	size, modes := corev1.ResourceList{
		corev1.ResourceStorage: resource.MustParse("2Ti"),
	}, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	options, attributes := []string{"-o allow_other"}, map[string]string{"containerName": p.container}
	if p.readOnly {
		modes, options = []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}, append(options, "-o ro")
	}
	if p.shared {
		attributes = map[string]string{
			"containerName": p.container, "storageAccount": "inside", "resourceGroup": "older",
			"AzureStorageAADEndpoint": "https://login.example.test",
			"AzureStorageAuthType":    "SPN", "AzureStorageSPNClientID": "geo-client",
			"AzureStorageSPNTenantID": "entra",
		}
	}
	pv.OwnerReferences = []metav1.OwnerReference{
		*metav1.NewControllerRef(p.owner, profiles.Named("").GroupVersionKind()),
	}
	pvc.OwnerReferences = pv.OwnerReferences
	pv.Labels = map[string]string{"data.statcan.gc.ca/classification": "unclassified", "kubeflow-profile": tenant}
	pvc.Labels = map[string]string{
		"data.statcan.gc.ca/classification": "unclassified", "blob.aaw.statcan.gc.ca/automount": "true",
	}
	pv.Spec = corev1.PersistentVolumeSpec{
		Capacity: size, AccessModes: modes, MountOptions: options,
		ClaimRef: &corev1.ObjectReference{Namespace: tenant, Name: p.claim},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{
			Driver: "blob.csi.azure.com", VolumeHandle: pv.Name, ReadOnly: p.readOnly, VolumeAttributes: attributes,
			NodeStageSecretRef: &corev1.SecretReference{Namespace: secretNamespace, Name: p.secret},
		}},
	}
	pvc.Spec = corev1.PersistentVolumeClaimSpec{
		AccessModes: modes, StorageClassName: new(""), VolumeName: pv.Name,
		Resources: corev1.VolumeResourceRequirements{Requests: size},
	}
	if p.noClaim {
		pv.Spec.ClaimRef.UID = "of-a-deleted-claim"
	} else {
		c.createAsFormer(pvc)
	}
	if !p.noVolume {
		c.createAsFormer(pv)
	}
}

func (c *cluster) addContainer(name string) {
	_, err := c.storage.Client(c.t, homeAccount).CreateContainer(c.t.Context(), name, nil)
	require.NoError(c.t, err)
}

func notebook(tenant string) *corev1.Pod { return &corev1.Pod{ObjectMeta: e2e.In(tenant, "notebook")} }

// addNotebook adds a pod that holds claims. With no kubelet, it needs no grace
// period if it is ever to go.
func (c *cluster) addNotebook(tenant string, claims ...string) {
	pod := notebook(tenant)
	pod.Spec = corev1.PodSpec{
		NodeName: "node-1", TerminationGracePeriodSeconds: new(int64(0)),
		Containers: []corev1.Container{{Name: "main", Image: "example.test/notebook"}},
	}
	for _, name := range claims {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
			Name: name, VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
			},
		})
	}
	c.Create(pod)
}

func (c *cluster) waitBound(tenant, name string) {
	pvc := claim(tenant, name)
	c.WaitFor(pvc, func() bool { return pvc.Status.Phase == corev1.ClaimBound && pvc.DeletionTimestamp == nil })
}
