package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	s.Apply(profiles.CRD)
	// A new API server knows the kind at once, and a running one within 30 s.
	s.Cluster.StopAPIServer()
	s.Cluster.StartAPIServer(t)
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

func serveNewKubeflowSite(t testbed.T, tenants int) (cost, int) {
	s := newKubeflowSite(t, tenants)
	s.startHost(false)
	return s.cost(func() { s.serve() }), s.claims
}

// adoptKubeflowSite starts from what StatCan's controller leaves: the same pairs and containers, without marks.
func adoptKubeflowSite(t testbed.T, tenants int) (cost, int) {
	var made result
	fresh(t, func(t testbed.T) {
		s := newKubeflowSite(t, tenants)
		s.startHost(false)
		s.serve()
		made = s.result()
	})
	s := newKubeflowSite(t, tenants)
	makeContainers := spreadContainers(t, s.storage, made.containers, len(made.pairs))
	each(t, len(made.pairs), func(ctx context.Context, i int) error {
		object := made.pairs[i]
		for _, marks := range []map[string]string{object.GetLabels(), object.GetAnnotations()} {
			maps.DeleteFunc(marks, func(key, _ string) bool { return strings.HasPrefix(key, "orlop.dev/") })
		}
		owner := &object.GetOwnerReferences()[0]
		profile := profiles.Named(owner.Name)
		err := s.Client.Get(ctx, client.ObjectKeyFromObject(profile), profile)
		owner.UID = profile.GetUID()
		return errors.Join(err, s.Client.Create(ctx, object), makeContainers(ctx, i))
	})
	s.startHost(false)
	return s.cost(func() { s.serve() }), s.claims
}

// kubeflow compares a new Kubeflow site with the floor.
func (b *bench) kubeflow(t testbed.T) {
	tenants := b.size(kubeflowProfiles)
	var orlop, floor, cpu, floorCPU, memory, passes, calls, requests samples
	loads := map[string]samples{}
	for range b.rounds {
		var made result
		var orlopLoad load
		fresh(t, func(t testbed.T) {
			s := newKubeflowSite(t, tenants)
			s.startHost(false)
			spent := s.cost(func() { orlopLoad = loadOf(t, func() { orlop.add(s.serve()) }) })
			cpu.add(spent.cpu)
			claims := float64(s.claims)
			passes, calls = append(passes, spent.passes/claims), append(calls, spent.calls/claims)
			requests = append(requests, spent.requests/claims)
			<-time.After(quiet)
			_, anonymous := s.memory()
			memory, made = append(memory, anonymous), s.result()
		})
		fresh(t, func(t testbed.T) {
			s := newKubeflowSite(t, tenants)
			makeContainers := spreadContainers(t, s.storage, made.containers, len(made.pairs))
			floorLoad := loadOf(t, func() {
				floor.add(s.replay(s.watcher, append(s.sources(), made.rendered...), made.pairs, makeContainers))
			})
			// The benchmark also watches, on both sides.
			floorCPU = append(floorCPU, floorLoad[ownProgram]-orlopLoad[ownProgram])
			floorLoad.addTo(loads, "for the floor")
			orlopLoad.addTo(loads, "for Orlop")
		})
	}
	b.report.ratio(fmt.Sprintf("A new Kubeflow site of %d, against the floor", tenants), 1.1,
		"Orlop", orlop, "floor", floor)
	loads["Orlop, s"], loads["floor, s"] = cpu, floorCPU
	b.report.add("Its CPU, against the floor's", cpu.median()/floorCPU.median(), 2, "x", loads)
	b.report.add("Its anonymous memory at rest", memory.median(), 50, "MiB", nil)
	b.report.add("Passes for each of its claims", passes.median(), 5, "passes", nil)
	b.report.add("Plugin calls for each of its claims", calls.median(), 5, "calls", nil)
	b.report.add("API requests for each of its claims", requests.median(), 5, "requests", nil)
}

// kubeflowBefore compares a Kubeflow site with the release, which needs five minutes for the full size.
func (b *bench) kubeflowBefore(t testbed.T) {
	tenants := b.size(kubeflowProfiles / 5)
	var cpu [2]samples
	for range b.rounds {
		for i, start := range []func(testbed.T, string, bool) *site{newSite, newReleasedSite} {
			fresh(t, func(t testbed.T) {
				s := withProfiles(start(t, "azure-blob", false), tenants)
				s.startHost(false)
				cpu[i].add(s.cost(func() { s.serve() }).cpu)
			})
		}
	}
	b.report.ratio(fmt.Sprintf("CPU for a new Kubeflow site of %d, against v0.1.0", tenants), 1,
		"Orlop", cpu[0], "v0.1.0", cpu[1])
}
