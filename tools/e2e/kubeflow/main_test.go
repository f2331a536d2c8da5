// Package kubeflow_test switches Kubeflow sites over to Orlop. Every Profile
// gets a site's own volumes, so the tests take turns on the cluster.
package kubeflow_test

import (
	"context"
	"fmt"
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/profiles"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

const (
	configNamespace = "daaas-system"
	secretNamespace = "azure-blob-csi-system"
	// formerManager is the field manager of what the former controller made.
	formerManager = "profiles-controller"
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Options{Providers: []string{"azure-blob"}, Prepare: func(env *e2e.Env) {
		env.Apply(profiles.CRD)
		env.Namespace(configNamespace, nil)
		env.Namespace(secretNamespace, nil)
	}})
}

// cluster is the package's cluster, for as long as one site is on it.
type cluster struct {
	*e2e.Env
	t       *testing.T
	storage *azurite.Server
}

// newCluster has no host yet, and clears the site away when the test ends.
func newCluster(t *testing.T, accounts ...string) *cluster {
	c := &cluster{Env: e2e.Shared(t), t: t}
	if len(accounts) > 0 {
		c.storage = azurite.Start(t, azurite.Options{Accounts: accounts})
	}
	t.Cleanup(c.clear)
	return c
}

func (c *cluster) For(t *testing.T) *cluster {
	return &cluster{Env: c.Env.For(t), t: t, storage: c.storage}
}

// clear runs after the host has stopped, so it takes the finalizers off itself.
func (c *cluster) clear() {
	ctx := context.Background()
	for _, kind := range []*unstructured.Unstructured{
		source(), e2e.Object(v1alpha1.GroupVersion.String(), "Share", "", ""),
		e2e.Object(v1alpha1.GroupVersion.String(), "Backend", "", ""),
		e2e.Object("v1", "Pod", "", ""), e2e.Object("v1", "PersistentVolumeClaim", "", ""),
		e2e.Object("v1", "PersistentVolume", "", ""), profiles.Named(""),
	} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.GroupVersionKind())
		require.NoError(c.t, c.Client.List(ctx, list))
		for _, object := range list.Items {
			require.NoError(c.t, client.IgnoreNotFound(c.Client.Delete(ctx, &object, client.GracePeriodSeconds(0))))
			require.NoError(c.t, client.IgnoreNotFound(c.Client.Patch(ctx, &object,
				client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`)))))
		}
	}
	require.NoError(c.t, c.Client.DeleteAllOf(ctx, &corev1.ConfigMap{}, client.InNamespace(configNamespace)))
	require.NoError(c.t, c.Client.DeleteAllOf(ctx, &corev1.Secret{}, client.InNamespace(secretNamespace)))
}

func source() *unstructured.Unstructured {
	return e2e.Object("azureblob.orlop.dev/v1alpha1", "KubeflowStorage", "", "aaw")
}

func claim(tenant, name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(tenant, name)}
}

func volume(name string) *corev1.PersistentVolume {
	return &corev1.PersistentVolume{ObjectMeta: e2e.Named(name)}
}

// sourceYAML is the one object that a site needs.
func sourceYAML(hasInstances bool, storage *azurite.Server) string {
	text := `apiVersion: azureblob.orlop.dev/v1alpha1
kind: KubeflowStorage
metadata: {name: aaw}
spec:
  envFrom: [{kind: ConfigMap, namespace: daaas-system, name: blob-csi-env}]
`
	if hasInstances {
		text += "  instancesFrom: {namespace: daaas-system, name: blob-csi-config}\n"
	}
	if storage != nil {
		text += "  endpoint: \"" + storage.URL + "/{account}\"\n"
	}
	return text
}

// addProfile does Kubeflow's part too, and makes the namespace.
func (c *cluster) addProfile(name string) *unstructured.Unstructured {
	require.NoError(c.t,
		client.IgnoreAlreadyExists(c.Client.Create(c.t.Context(), &corev1.Namespace{ObjectMeta: e2e.Named(name)})))
	created := profiles.Named(name)
	c.Create(created)
	return created
}

func (c *cluster) addSecret(name, account string) {
	c.Create(&corev1.Secret{
		ObjectMeta: e2e.In(secretNamespace, name),
		StringData: map[string]string{
			"azurestorageaccountname": account, "azurestorageaccountkey": c.storage.Key(account),
		},
	})
}

// addPrincipal makes the Secret that nodes mount a shared volume with, unless it is there.
func (c *cluster) addPrincipal(namespace, name string) {
	for _, object := range []client.Object{
		&corev1.Namespace{ObjectMeta: e2e.Named(namespace)},
		&corev1.Secret{
			ObjectMeta: e2e.In(namespace, name), StringData: map[string]string{"azurestoragespnclientsecret": "proof"},
		},
	} {
		require.NoError(c.t, client.IgnoreAlreadyExists(c.Client.Create(c.t.Context(), object)))
	}
}

// createAsFormer creates an object as the former controller did.
func (c *cluster) createAsFormer(object client.Object) {
	require.NoError(c.t, c.Client.Create(c.t.Context(), object, client.FieldOwner(formerManager)))
}

// waitAllBound touches claims that the binder has missed, to spare its resync.
func (c *cluster) waitAllBound() {
	nudge := 0
	c.Eventually(func(t testbed.T) {
		var claims corev1.PersistentVolumeClaimList
		require.NoError(t, c.Client.List(c.t.Context(), &claims))
		claims.Items = slices.DeleteFunc(claims.Items, func(pvc corev1.PersistentVolumeClaim) bool {
			return pvc.Status.Phase == corev1.ClaimBound
		})
		nudge++
		for _, pvc := range claims.Items {
			c.Patch(&pvc, fmt.Sprintf(`{metadata: {annotations: {example.test/nudge: "%d"}}}`, nudge))
		}
		require.Empty(t, claims.Items, "unbound claims")
	})
}

// uids returns the PVs, PVCs and pods that exist and are not being deleted.
func (c *cluster) uids() map[string]types.UID {
	uids := map[string]types.UID{}
	for _, kind := range []string{"PersistentVolume", "PersistentVolumeClaim", "Pod"} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind(kind))
		require.NoError(c.t, c.Client.List(c.t.Context(), list))
		for _, object := range list.Items {
			if object.GetDeletionTimestamp() == nil {
				uids[nameOf(&object)] = object.GetUID()
			}
		}
	}
	return uids
}

func nameOf(object *unstructured.Unstructured) string {
	return path.Join(object.GetKind(), object.GetNamespace(), object.GetName())
}

// waitServed waits until the source and all of its Shares are Ready.
func (c *cluster) waitServed() {
	c.WaitReady(source())
	var shares v1alpha1.ShareList
	require.NoError(c.t, c.Client.List(c.t.Context(), &shares))
	require.NotEmpty(c.t, shares.Items)
	for _, share := range shares.Items {
		c.WaitReady(&share)
	}
}

func (c *cluster) plan(source string) e2e.Result {
	return c.Orlop("plan", "-f", testbed.WriteFile(c.t, c.t.TempDir(), "kubeflowstorage.yaml", []byte(source)))
}
