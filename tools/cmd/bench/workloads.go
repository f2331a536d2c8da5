package main

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

// workload is one way in which Shares are used.
type workload struct {
	name string
	// size is the larger of the two at which it is measured.
	size int
	// serve sets up a site of a size, and returns what serving it costs and how many claims it has.
	serve func(t testbed.T, size int) (spent cost, claims int)
}

var workloads = []workload{
	{"a new Kubeflow site", kubeflowProfiles, serveNewKubeflowSite},
	{"an adopted Kubeflow site", kubeflowProfiles, adoptKubeflowSite},
	{"many small Shares", 1000, serveSmallShares},
	{"a few large Shares", 1000, serveLargeShares},
	{"Shares from claims", 200, serveSharedClaims},
	{"block volumes", 200, serveBlockVolumes},
	{"many Backends", 200, serveManyBackends},
}

// perClaim returns a workload's counts for each claim, and its whole CPU.
func (w workload) perClaim(t testbed.T, size int) (each cost) {
	fresh(t, func(t testbed.T) {
		spent, claims := w.serve(t, size)
		n := float64(claims)
		each = cost{cpu: spent.cpu, passes: spent.passes / n, calls: spent.calls / n, requests: spent.requests / n}
	})
	return each
}

// counts names what is counted for each claim.
func (c cost) counts() map[string]float64 {
	return map[string]float64{"passes": c.passes, "plugin calls": c.calls, "requests": c.requests}
}

// mostGrowth is how much more of a count each claim may need in a larger site. Timing
// decides how many passes and status writes fall together, so the counts vary a little.
const mostGrowth = 1.5

// workloads measures each at two sizes, ten times apart.
func (b *bench) workloads(t testbed.T) {
	for _, w := range workloads {
		small := b.size(w.size / 10)
		sizes, readings := []int{small, 10 * small}, map[string]samples{}
		name := func(what string, size int) string { return fmt.Sprintf("%s at %d", what, size) }
		for range b.rounds {
			for _, size := range sizes {
				each := w.perClaim(t, size)
				values := each.counts()
				values["CPU-seconds"] = each.cpu.Seconds()
				for what, value := range values {
					readings[name(what, size)] = append(readings[name(what, size)], value)
				}
			}
		}
		growth := func(what string) float64 {
			return readings[name(what, sizes[1])].median() / readings[name(what, sizes[0])].median()
		}
		b.report.add("CPU for ten times the size: "+w.name, growth("CPU-seconds"), 12, "x", readings)
		b.report.add("Most growth of a count for each claim: "+w.name,
			max(growth("passes"), growth("plugin calls"), growth("requests")), mostGrowth, "x", nil)
	}
}

// documents fills a template, in which # stands for the number, for each number below count.
func documents(count int, template string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString("---\n" + strings.ReplaceAll(template, "#", fmt.Sprint(i)) + "\n")
	}
	return all.String()
}

func (s *site) createEach(count int, template string) []*unstructured.Unstructured {
	objects := e2e.Decode(s.t, documents(count, template))
	s.createSources(objects)
	return objects
}

// serveShares makes Shares, each of which leads to some claims, and waits until all those exist.
func (s *site) serveShares(count, claimsEach int, template string) (cost, int) {
	pairs := s.watchPairs()
	return s.cost(func() {
		pairs.time(2*count*claimsEach, func() { s.createEach(count, template) })
	}), count * claimsEach
}

func serveSmallShares(t testbed.T, count int) (cost, int) {
	s := newTenancy(t, 0, false)
	s.createEach(count, teamNamespace)
	s.startHost(false)
	return s.serveShares(count, 1, teamShare)
}

func serveLargeShares(t testbed.T, tenants int) (cost, int) {
	s := newTenancy(t, tenants, false)
	s.startHost(false)
	return s.cost(func() {
		s.watcher.time(tenants*objectsPerTenant, func() { s.createSources(s.shareSources()) })
	}), tenants * len(shareNames)
}

// serveSharedClaims shows each team's NFS claim to two other namespaces.
func serveSharedClaims(t testbed.T, count int) (cost, int) {
	s := newSite(t, "nfs-claims", true)
	s.Create(tenant("web"), tenant("reports"))
	s.createEach(count, teamNamespace)
	s.createEach(count, `{apiVersion: v1, kind: PersistentVolume, metadata: {name: export-#}, spec: {
  capacity: {storage: 1Gi}, accessModes: [ReadWriteMany], nfs: {server: nas.test, path: /export/#},
  claimRef: {namespace: team-#, name: data}}}`)
	for _, made := range s.createEach(count, `{apiVersion: v1, kind: PersistentVolumeClaim,
  metadata: {namespace: team-#, name: data},
  spec: {volumeName: export-#, accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}`) {
		claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(made.GetNamespace(), made.GetName())}
		s.WaitFor(claim, func() bool { return claim.Status.Phase == corev1.ClaimBound })
	}
	s.startHost(false)
	return s.serveShares(count, 2, `{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: data-#},
  spec: {fromClaim: {namespace: team-#, name: data}, readers: {namespaces: [web, reports]}}}`)
}

// serveBlockVolumes gives each tenant a volume on an array whose rate limit is lifted.
func serveBlockVolumes(t testbed.T, tenants int) (cost, int) {
	s := newSite(t, "ibm-block", false)
	array, err := arraysim.Start(arraysim.Options{Limits: arraysim.Fast()})
	require.NoError(t, err)
	t.Cleanup(func() { testbed.Must(t, array.Close()) })
	s.Create(&corev1.Secret{ObjectMeta: e2e.In("default", "array"), StringData: array.Secret()})
	s.Apply(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: array},
  spec: {provider: ibm-block, secretRef: {namespace: default, name: array}, config: ` + array.PolicyConfig() + `}}`)
	s.createEach(tenants, teamNamespace)
	s.startHost(false)
	s.WaitReady(&v1alpha1.Backend{ObjectMeta: e2e.Named("array")})
	return s.serveShares(1, tenants, `{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: disk},
  spec: {backend: array, capacity: 1Gi, perTenant: true, parameters: {pool: p1},
    writers: {selector: {matchExpressions: [{key: team, operator: Exists}]}}}}`)
}

// serveManyBackends gives each team a storage account of its own. Their first checks count too.
func serveManyBackends(t testbed.T, count int) (cost, int) {
	s := newSite(t, "azure-blob", false)
	accounts := make([]string, count)
	for i := range accounts {
		accounts[i] = fmt.Sprint("team", i)
	}
	storage := azurite.Start(t, azurite.Options{Accounts: accounts})
	for _, name := range accounts {
		s.Create(accountSecret(storage, name))
	}
	s.createEach(count, teamNamespace)
	s.startHost(false)
	pairs := s.watchPairs()
	return s.cost(func() {
		pairs.time(2*count, func() {
			s.createEach(count, `{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: team#},
  spec: {provider: azure-blob, secretRef: {namespace: orlop-system, name: team#},
    config: {endpoint: "`+storage.Endpoint("team#")+`"}}}`)
			s.createEach(count, strings.Replace(teamShare, "backend: bench", "backend: team#", 1))
		})
	}), count
}

func accountSecret(storage *azurite.Server, account string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: e2e.In(e2e.DefaultNamespace, account), StringData: map[string]string{
		"azurestorageaccountname": account, "azurestorageaccountkey": storage.Key(account),
	}}
}
