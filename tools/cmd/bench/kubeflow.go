package main

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/profiles"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

const (
	protectedAccount = "acct2"
	// Each Profile has two writable volumes, a view of one of them, and one bucket.
	claimsPerProfile = 4
	bucketTenants    = 10
)

// kubeflowSite has Profiles, and the files of StatCan's controller.
type kubeflowSite struct {
	*site
	claims  int
	storage *azurite.Server
	watcher *watcher
}

func newKubeflowSite(t testbed.T, tenants int) *kubeflowSite {
	s := &kubeflowSite{site: newSite(t, "azure-blob", false), claims: tenants * claimsPerProfile}
	s.storage = azurite.Start(t, azurite.Options{Accounts: []string{account, protectedAccount}})
	s.Apply(profiles.CRD)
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
	for _, a := range []string{account, protectedAccount} {
		s.Create(&corev1.Secret{ObjectMeta: e2e.In(e2e.DefaultNamespace, a), StringData: map[string]string{
			"azurestorageaccountname": a, "azurestorageaccountkey": s.storage.Key(a),
		}})
	}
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

// awaitOwnerKind waits until admission knows the kind Profile, which takes it up to 30 s.
func (s *kubeflowSite) awaitOwnerKind(tenant string) {
	trial := e2e.Decode(s.t, fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim,
  metadata: {namespace: %s, name: trial, ownerReferences: [
    {apiVersion: kubeflow.org/v1, kind: Profile, name: %[1]s, uid: any, blockOwnerDeletion: true}]},
  spec: {accessModes: [ReadOnlyMany], resources: {requests: {storage: 1Gi}}}}`, tenant))[0]
	host := s.hostClient()
	s.Eventually(func(t testbed.T) { require.NoError(t, host.Create(context.Background(), trial, client.DryRunAll)) })
}

func (s *kubeflowSite) sources() []*unstructured.Unstructured {
	return e2e.Decode(s.t,
		fmt.Sprintf(`{apiVersion: azureblob.orlop.dev/v1alpha1, kind: KubeflowStorage, metadata: {name: aaw}, spec: {
  envFrom: [{kind: ConfigMap, namespace: daaas-system, name: env}], instancesFrom: {namespace: daaas-system, name: instances},
  endpoint: "%s/{account}"}}`, s.storage.URL))
}

// kubeflow times a new Kubeflow site, and counts the work for each of its claims.
func (b *bench) kubeflow(t testbed.T) {
	tenants := b.size(500)
	var orlop, floor, cpu, passes, calls, requests samples
	var objects []client.Object
	containers := map[string][]string{}
	for range b.rounds {
		fresh(t, func(t testbed.T) {
			s := newKubeflowSite(t, tenants)
			s.startHost(false)
			var took time.Duration
			cost := s.cost(func() { took = s.watcher.time(2*s.claims, func() { s.createSources(s.sources()) }) })
			orlop.add(took)
			cpu.add(cost.cpu)
			claims := float64(s.claims)
			passes, calls = append(passes, cost.passes/claims), append(calls, cost.calls/claims)
			requests = append(requests, cost.requests/claims)
			objects = s.record(&corev1.PersistentVolumeList{}, &corev1.PersistentVolumeClaimList{})
			for _, a := range []string{account, protectedAccount} {
				containers[a] = s.storage.Containers(t, a)
			}
		})
		fresh(t, func(t testbed.T) {
			s := newKubeflowSite(t, tenants)
			floor.add(s.replay(s.watcher, s.sources(), objects,
				spreadContainers(t, s.storage, containers, len(objects))))
		})
	}
	b.report.ratio(fmt.Sprintf("A new Kubeflow site of %d, against the floor", tenants), 1.2, "Orlop",
		orlop, "floor", floor)
	b.report.add("Passes for each of its claims", passes.median(), 5, "passes", map[string]samples{
		"CPU of host and plugin, s": cpu,
	})
	b.report.add("Plugin calls for each of its claims", calls.median(), 5, "calls", nil)
	b.report.add("API requests for each of its claims", requests.median(), 5, "requests", nil)
}
