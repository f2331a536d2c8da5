package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

const (
	account = "acct1"
	// Each tenant has two volumes of its own and two shared ones, a PV and a PVC each.
	objectsPerTenant = 8
	newcomers        = 21
	// quiet is long enough for a host to give back a burst's garbage.
	quiet = 6 * time.Second
)

// tenancy is a site with tenants and a storage account.
type tenancy struct {
	*site
	tenants int
	storage *azurite.Server
	watcher *watcher
}

func newTenancy(t testbed.T, tenants int, binder bool) *tenancy {
	s := &tenancy{
		site: newSite(t, "azure-blob", binder), tenants: tenants, storage: azurite.Start(t, azurite.Options{}),
	}
	each(t, tenants, func(ctx context.Context, i int) error {
		return s.Client.Create(ctx, tenant(fmt.Sprint("tenant-", i)))
	})
	s.Create(accountSecret(s.storage, account))
	s.Apply(fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: bench},
  spec: {provider: azure-blob, secretRef: {namespace: orlop-system, name: %s}, config: {endpoint: %q}}}`,
		account, s.storage.Endpoint(account)))
	s.watcher = s.watchPairs()
	return s
}

func (s *site) watchPairs() *watcher {
	core := corev1.SchemeGroupVersion
	return s.watch(core.WithResource("persistentvolumes"), core.WithResource("persistentvolumeclaims"))
}

func tenant(name string) *corev1.Namespace {
	namespace := &corev1.Namespace{ObjectMeta: e2e.Named(name)}
	namespace.Labels = map[string]string{"tenant": "true"}
	return namespace
}

var shareNames = []string{"home", "scratch", "census", "maps"}

func (s *tenancy) shareSources() []*unstructured.Unstructured {
	var documents string
	for i, name := range shareNames {
		audience := map[bool]string{true: "perTenant: true, writers", false: "readers"}[i < 2]
		documents += fmt.Sprintf(`---
{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: %s},
  spec: {backend: bench, capacity: 1Ti, %s: {selector: {matchLabels: {tenant: "true"}}}}}
`, name, audience)
	}
	return e2e.Decode(s.t, documents)
}

// serve starts a host, and times it from the Shares' creation until all objects exist.
func (s *tenancy) serve(linked bool) time.Duration {
	s.startHost(linked)
	s.WaitReady(&v1alpha1.Backend{ObjectMeta: e2e.Named("bench")})
	return s.watcher.time(s.tenants*objectsPerTenant, func() { s.createSources(s.shareSources()) })
}

func (b *bench) shares(t testbed.T) {
	tenants := b.size(500)
	var plugin, linked, floor, writes, calls samples
	var objects []client.Object
	var containers []string
	for range b.rounds {
		fresh(t, func(t testbed.T) {
			s := newTenancy(t, tenants, false)
			plugin.add(s.serve(false))
			objects, containers = s.record(&corev1.PersistentVolumeList{}, &corev1.PersistentVolumeClaimList{}),
				s.storage.Containers(t, account)
			before := len(s.storage.Requests(t))
			writes = append(writes, s.restartWrites())
			calls = append(calls, float64(len(s.storage.Requests(t))-before))
		})
		fresh(t, func(t testbed.T) {
			s := newTenancy(t, tenants, false)
			makeContainers := spreadContainers(t, s.storage, map[string][]string{account: containers}, len(objects))
			floor.add(s.replay(s.watcher, s.shareSources(), objects, makeContainers))
		})
		fresh(t, func(t testbed.T) { linked.add(newTenancy(t, tenants, false).serve(true)) })
	}
	b.report.ratio(fmt.Sprintf("%d tenants x 4 volumes, against the floor", tenants), 1.3, "Orlop", plugin,
		"floor", floor)
	b.report.ratio("Those tenants, plugin against linked in", 1.05, "plugin", plugin, "linked", linked)
	b.report.add("Writes at a restart with those tenants", writes.percentile(1), 0, "writes", nil)
	b.report.add("Azure calls at that restart", calls.percentile(1), 1, "calls", nil)
}

// growth compares a site with one ten times its size.
func (b *bench) growth(t testbed.T) {
	type readings struct{ all, newcomer, resident, anonymous, burst samples }
	sizes := []int{b.size(500), 10 * b.size(500)}
	var at [2]readings
	allLoad, newcomerLoad := map[string]samples{}, map[string]samples{}
	for range b.rounds {
		for i, tenants := range sizes {
			fresh(t, func(t testbed.T) {
				s, side := newTenancy(t, tenants, false), fmt.Sprint("at ", tenants)
				loadOf(t, func() { at[i].all.add(s.serve(false)) }).addTo(allLoad, side)
				s.host.WaitIdle()
				_, burst := s.memory()
				at[i].burst = append(at[i].burst, burst)
				<-time.After(quiet)
				resident, anonymous := s.memory()
				at[i].resident, at[i].anonymous = append(at[i].resident, resident), append(at[i].anonymous, anonymous)
				loadOf(t, func() {
					for n := range newcomers {
						at[i].newcomer.add(s.watcher.time(objectsPerTenant, func() {
							s.Create(tenant(fmt.Sprint("newcomer-", n)))
						}))
					}
				}).addTo(newcomerLoad, side)
			})
		}
	}
	small, large := fmt.Sprint(sizes[0]), fmt.Sprint(sizes[1])
	b.report.ratio("Ten times the tenants", 11, large, at[1].all, small, at[0].all)
	b.report.explain(allLoad)
	b.report.ratio(fmt.Sprintf("A new tenant among %s, against %s", large, small), 1.2, large, at[1].newcomer,
		small, at[0].newcomer)
	b.report.explain(newcomerLoad)
	for i, most := range []float64{60, 300} {
		b.report.add(fmt.Sprintf("Anonymous memory at rest, %d tenants x 4", sizes[i]),
			at[i].anonymous.median(), most, "MiB",
			map[string]samples{
				"RSS, MiB": at[i].resident, "anonymous, MiB": at[i].anonymous,
				"anonymous as the work ends, MiB": at[i].burst,
			})
	}
}

// binding times new tenants, one after another, with the real binder.
func (b *bench) binding(t testbed.T) {
	s := newTenancy(t, 0, true)
	s.serve(false)
	var took samples
	for n := range b.rounds * b.size(newcomers) {
		name, start := fmt.Sprint("newcomer-", n), time.Now()
		s.Create(tenant(name))
		for _, share := range shareNames {
			claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(name, share)}
			s.WaitFor(claim, func() bool { return claim.Status.Phase == corev1.ClaimBound })
		}
		took.add(time.Since(start))
	}
	b.report.add("A new tenant until its claims are Bound, p95", took.percentile(0.95), 3, "s",
		map[string]samples{"s": took})
}
