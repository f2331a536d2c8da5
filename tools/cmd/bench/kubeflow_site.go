package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/profiles"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

const (
	kubeflowProfiles = 500
	protectedAccount = "acct2"
	// Each Profile has two writable volumes, a view of one of them, and one bucket.
	claimsPerProfile = 4
	bucketTenants    = 10
)

var kubeflowAccounts = []string{account, protectedAccount}

// kubeflowSite has Profiles, and the files of StatCan's controller.
type kubeflowSite struct {
	*site
	claims  int
	storage *azurite.Server
	watcher *watcher
}

func newKubeflowSite(t testbed.T, tenants int) *kubeflowSite {
	return withProfiles(newSite(t, "azure-blob", false), tenants)
}

func withProfiles(empty *site, tenants int) *kubeflowSite {
	s, t := &kubeflowSite{site: empty, claims: tenants * claimsPerProfile}, empty.t
	s.storage = azurite.Start(t, azurite.Options{Accounts: kubeflowAccounts, AnyVersion: true})
	name := func(i int) string { return fmt.Sprint("tenant-", i) }
	each(t, tenants, func(ctx context.Context, i int) error { return s.Client.Create(ctx, tenant(name(i))) })
	each(t, tenants, func(ctx context.Context, i int) error { return s.Client.Create(ctx, profiles.Named(name(i))) })

	type bucket struct {
		BucketName string   `json:"bucketName"`
		PVName     string   `json:"pvName"`
		Readers    []string `json:"readers"`
		Writers    []string `json:"writers"`
		SPN        string   `json:"spn"`
	}
	var buckets []bucket
	for i := range tenants {
		if i%bucketTenants == 0 {
			container := fmt.Sprint("bucket", len(buckets))
			buckets = append(buckets, bucket{
				BucketName: container, PVName: container, Writers: []string{name(i)}, SPN: "geo",
			})
		}
		last := &buckets[len(buckets)-1]
		last.Readers = append(last.Readers, name(i))
	}
	shared, err := json.Marshal(buckets)
	require.NoError(t, err)
	entry := func(name, secret string, readOnly bool) string {
		return fmt.Sprintf(
			`{"name": %q, "classification": "unclassified", "secretRef": "%s/orlop-system", "capacity": 10, `+
				`"readOnly": %t, "owner": "AAW"}`+"\n", name, secret, readOnly)
	}
	s.Create(accountSecret(s.storage, account), accountSecret(s.storage, protectedAccount))
	files := s.Namespace("daaas-system", nil).Name
	s.Create(
		&corev1.ConfigMap{ObjectMeta: e2e.In(files, "instances"), Data: map[string]string{
			"instances.json": entry("standard", account, false) + entry("view", account, true) +
				entry("protected", protectedAccount, false),
		}},
		&corev1.ConfigMap{ObjectMeta: e2e.In(files, "fdi-aaw-configuration"), Data: map[string]string{
			"fdi-unclassified-internal.json": string(shared),
		}},
		&corev1.ConfigMap{ObjectMeta: e2e.In(files, "env"), Data: map[string]string{
			"BLOB_CSI_FDI_UNCLASS_INTERNAL_STORAGE_ACCOUNT": "inside",
			"BLOB_CSI_FDI_UNCLASS_CS_RESOURCE_GROUP":        "group",
			"BLOB_CSI_FDI_UNCLASS_AZURE_STORAGE_AUTH_TYPE":  "spn",
			"BLOB_CSI_FDI_UNCLASS_SPN_SECRET_NAMESPACE":     e2e.DefaultNamespace,
			"BLOB_CSI_FDI_UNCLASS_PV_STORAGE_CAP":           "2",
			"BLOB_CSI_FDI_GLOBAL_SP_TENANTID":               "entra",
			"GEO_AZURE_STORAGE_SPN_CLIENTID":                "geo-client",
		}},
		&corev1.Secret{ObjectMeta: e2e.In(e2e.DefaultNamespace, "geo-secret")},
	)
	s.awaitOwnerKind(name(0))
	s.watcher = s.watchPairs()
	return s
}

// awaitOwnerKind waits until admission knows the kind Profile.
func (s *kubeflowSite) awaitOwnerKind(tenant string) {
	trial := e2e.Decode(s.t, fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim,
  metadata: {namespace: %s, name: trial, ownerReferences: [
    {apiVersion: kubeflow.org/v1, kind: Profile, name: %[1]s, uid: any, blockOwnerDeletion: true}]},
  spec: {accessModes: [ReadOnlyMany], resources: {requests: {storage: 1Gi}}}}`, tenant))[0]
	host := s.hostClient()
	s.Eventually(func(t testbed.T) { require.NoError(t, host.Create(context.Background(), trial, client.DryRunAll)) })
}

func (s *kubeflowSite) sources() []*unstructured.Unstructured {
	return e2e.Decode(s.t, `{apiVersion: azureblob.orlop.dev/v1alpha1, kind: KubeflowStorage, metadata: {name: aaw},
  spec: {envFrom: [{kind: ConfigMap, namespace: daaas-system, name: env}],
    instancesFrom: {namespace: daaas-system, name: instances}, endpoint: "`+s.storage.URL+`/{account}"}}`)
}

// serve returns the time from the KubeflowStorage's creation until all pairs exist.
func (s *kubeflowSite) serve() time.Duration {
	return s.watcher.time(2*s.claims, func() { s.createSources(s.sources()) })
}

// cacheAsAController starts the informers that any controller of this site needs.
func (s *kubeflowSite) cacheAsAController() {
	ctx, stop := context.WithCancel(context.Background())
	s.t.Cleanup(stop)
	caches, err := cache.New(s.hostConfig(), cache.Options{Scheme: s.Client.Scheme(), Mapper: s.Client.RESTMapper()})
	require.NoError(s.t, err)
	for _, kind := range []client.Object{
		&corev1.PersistentVolume{}, &corev1.PersistentVolumeClaim{}, &v1alpha1.Share{}, &v1alpha1.Backend{},
	} {
		_, err := caches.GetInformer(ctx, kind)
		require.NoError(s.t, err)
	}
	go func() { _ = caches.Start(ctx) }() // It fails only if it was started before.
	require.True(s.t, caches.WaitForCacheSync(ctx))
}

// result is what a served site has: Orlop's own kinds, the pairs, and the containers by account.
type result struct {
	rendered   []*unstructured.Unstructured
	pairs      []client.Object
	containers map[string][]string
}

func (s *kubeflowSite) result() result {
	r := result{
		pairs:      s.record(&corev1.PersistentVolumeList{}, &corev1.PersistentVolumeClaimList{}),
		containers: map[string][]string{},
	}
	for _, kind := range []string{"BackendList", "ShareList"} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
		for _, object := range s.record(list) {
			object.SetFinalizers(nil)
			r.rendered = append(r.rendered, object.(*unstructured.Unstructured))
		}
	}
	for _, a := range kubeflowAccounts {
		r.containers[a] = s.storage.Containers(s.t, a)
	}
	return r
}

// pairByPair puts each claim after its PV, as a controller makes them. The floor makes all of one
// kind first, which costs the servers less.
func (r result) pairByPair() result {
	claims, all := map[string]client.Object{}, r.pairs
	for _, object := range all {
		if claim, ok := object.(*corev1.PersistentVolumeClaim); ok {
			claims[claim.Spec.VolumeName] = claim
		}
	}
	r.pairs = nil
	for _, object := range all {
		if volume, ok := object.(*corev1.PersistentVolume); ok {
			r.pairs = append(r.pairs, volume, claims[volume.Name])
		}
	}
	return r
}

// replay has the floor make what Orlop made.
func (s *kubeflowSite) replay(made result) (took time.Duration, spent load) {
	makeContainers := spreadContainers(s.t, s.storage, made.containers, len(made.pairs))
	sources := s.sources()
	for _, rendered := range made.rendered {
		sources = append(sources, rendered.DeepCopy())
	}
	spent = loadOf(s.t, func() { took = s.site.replay(s.watcher, sources, made.pairs, makeContainers) })
	return took, spent
}
