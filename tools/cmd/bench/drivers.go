package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const (
	// A minimal Driver has a CSIDriver, a Deployment, a DaemonSet and a NetworkPolicy.
	objectsPerDriver = 4
	// Besides, it needs its finalizer, its status, and its owner reference on ceph-csi-config.
	writesPerDriver = objectsPerDriver + 3
	// twinNamespace holds the DaemonSets that get the bare writes.
	twinNamespace = "default"
)

// driverSite is a site for Ceph Drivers.
type driverSite struct {
	*site
	count   int
	watcher *watcher
}

// siteMaker is newSite or newReleasedSite.
type siteMaker func(t testbed.T, provider string, binder bool) *site

func newDriverSite(t testbed.T, makeSite siteMaker, count int) *driverSite {
	s := &driverSite{site: makeSite(t, "ceph", false), count: count}
	s.watcher = s.watch(
		appsv1.SchemeGroupVersion.WithResource("daemonsets"), appsv1.SchemeGroupVersion.WithResource("deployments"),
		storagev1.SchemeGroupVersion.WithResource("csidrivers"),
		networkingv1.SchemeGroupVersion.WithResource("networkpolicies"))
	return s
}

func driverName(i int) string { return fmt.Sprintf("d%d.rbd.csi.ceph.com", i) }

func (s *driverSite) driverSources() []*unstructured.Unstructured {
	sources := make([]*unstructured.Unstructured, s.count)
	for i := range sources {
		sources[i] = e2e.Object("csi.ceph.io/v1", "Driver", e2e.DefaultNamespace, driverName(i))
	}
	return sources
}

// createDrivers returns how long it takes until all their objects exist.
func (s *driverSite) createDrivers() time.Duration {
	return s.watcher.time(s.count*objectsPerDriver, func() { s.createSources(s.driverSources()) })
}

func (s *driverSite) serve(linked bool) time.Duration {
	s.startHost(linked)
	return s.createDrivers()
}

// driverReadings are those of one program at one size.
type driverReadings struct {
	unitCosts
	wastedWrites, peakMemory, memory, restartCPU, restartWrites samples
	repairs                                                     repairs
}

func (s *driverSite) measureCreation(r *driverReadings) {
	s.startHost(false)
	mark := s.Mark()
	s.measureUnits(&r.unitCosts, s.count, s.createDrivers)
	r.wastedWrites = append(r.wastedWrites, float64(max(0, len(s.host.Writes(mark))-s.count*writesPerDriver)))
}

// measureAll goes on to the memory, a restart and the repairs.
func (s *driverSite) measureAll(r *driverReadings) {
	s.measureCreation(r)
	_, anonymous := s.memory()
	r.peakMemory = append(r.peakMemory, anonymous)
	<-time.After(quiet)
	_, anonymous = s.memory()
	r.memory = append(r.memory, anonymous)

	mark := s.Mark()
	s.host.Restart()
	r.restartCPU.add(s.cpuOnceIdle())
	r.restartWrites = append(r.restartWrites, float64(len(s.host.Writes(mark))))
	for i := range min(s.count, 7) {
		s.damage(i, &r.repairs)
	}
}

// repairs are the times from damage to its repair, and those of one bare write.
type repairs struct{ deleted, create, edited, update samples }

// damage deletes and then edits a Driver's DaemonSet. The bare writes go to a twin that is not Orlop's.
func (s *driverSite) damage(i int, r *repairs) {
	w := s.watcher
	set := &appsv1.DaemonSet{ObjectMeta: e2e.In(e2e.DefaultNamespace, driverName(i)+"-nodeplugin")}
	edit := func(set *appsv1.DaemonSet) time.Time {
		set.Spec.Template.Spec.Containers[0].Image = "example.test/other"
		require.NoError(s.t, s.Client.Update(context.Background(), set))
		return w.next(w.edited)
	}
	s.Delete(set)
	gone := w.next(w.deleted)
	r.deleted.add(w.next(w.created).Sub(gone))
	s.host.WaitIdle()

	s.Get(set)
	twin := &appsv1.DaemonSet{ObjectMeta: e2e.In(twinNamespace, set.Name), Spec: *set.Spec.DeepCopy()}
	twin.Labels = map[string]string{v1alpha1.LabelManagedBy: "bench"}
	edited := edit(set)
	r.edited.add(w.next(w.edited).Sub(edited))
	s.host.WaitIdle()

	r.create.add(w.time(1, func() { s.Create(twin) }))
	s.host.WaitIdle()
	start := time.Now()
	r.update.add(edit(twin).Sub(start))
}

func (b *bench) drivers(t testbed.T) {
	count, tenth := b.size(100), b.size(10)
	var now, small, released driverReadings
	var linked, floor samples
	var objects []client.Object
	for range b.rounds {
		fresh(t, func(t testbed.T) {
			s := newDriverSite(t, newSite, count)
			s.measureAll(&now)
			objects = s.record(&storagev1.CSIDriverList{}, &appsv1.DeploymentList{}, &appsv1.DaemonSetList{},
				&networkingv1.NetworkPolicyList{})
			objects = slices.DeleteFunc(objects, func(o client.Object) bool {
				return o.GetNamespace() == twinNamespace
			})
		})
		fresh(t, func(t testbed.T) { newDriverSite(t, newReleasedSite, count).measureAll(&released) })
		fresh(t, func(t testbed.T) {
			s := newDriverSite(t, newSite, count)
			floor.add(s.replay(s.watcher, s.driverSources(), objects, nil))
		})
		fresh(t, func(t testbed.T) { linked.add(newDriverSite(t, newSite, count).serve(true)) })
		fresh(t, func(t testbed.T) { newDriverSite(t, newSite, tenth).measureCreation(&small) })
	}
	r := &b.report
	r.add(fmt.Sprintf("%d Ceph Drivers, against the floor", count), now.took.median()/floor.median(), 1.3, "x",
		map[string]samples{"Orlop, s": now.took, "floor, s": floor, "the release, s": released.took})
	r.ratio("Those Drivers, plugin against linked in", 1.05, "plugin", now.took, "linked", linked)
	r.ratio("CPU for those Drivers, against the release", 0.5, "Orlop", now.cpu, "the release", released.cpu)
	r.add("Anonymous memory with them, against the release", now.memory.median()/released.memory.median(), 0.5, "x",
		map[string]samples{
			"Orlop, MiB": now.memory, "Orlop as the work ends, MiB": now.peakMemory,
			"the release, MiB": released.memory, "the release as the work ends, MiB": released.peakMemory,
		})
	r.unitCounts("Driver", cost{passes: 4, calls: 6, requests: 12}, now.unitCosts, small.unitCosts, released.unitCosts)
	r.add("Wasted writes for those Drivers", now.wastedWrites.percentile(1), 0, "writes", nil)
	r.add("Writes at a restart with those Drivers", now.restartWrites.percentile(1), 0, "writes", nil)
	r.ratio("CPU for that restart, against the release", 0.5, "Orlop", now.restartCPU,
		"the release", released.restartCPU)
	addRepair := func(what string, repair, bare, byRelease samples) {
		r.add("Repair of "+what+", against one bare write", repair.median()/bare.median(), 3, "x",
			map[string]samples{"repair, s": repair, "bare write, s": bare, "the release, s": byRelease})
	}
	addRepair("a deleted DaemonSet", now.repairs.deleted, now.repairs.create, released.repairs.deleted)
	addRepair("an edited DaemonSet", now.repairs.edited, now.repairs.update, released.repairs.edited)
	r.ratio("Ten times the Drivers", 11, fmt.Sprint(count), now.took, fmt.Sprint(tenth), small.took)
}

// clutter measures what ConfigMaps that are none of Orlop's business cost it.
func (b *bench) clutter(t testbed.T) {
	count := b.size(5000)
	var resident, anonymous [2]samples
	sites := [2]*driverSite{newDriverSite(t, newSite, 1), newDriverSite(t, newSite, 1)}
	data := strings.Repeat("x", 10_000)
	each(t, count, func(ctx context.Context, i int) error {
		unrelated := &corev1.ConfigMap{
			ObjectMeta: e2e.In(e2e.DefaultNamespace, fmt.Sprint("unrelated-", i)),
			Data:       map[string]string{"data": data},
		}
		unrelated.Annotations = map[string]string{
			corev1.LastAppliedConfigAnnotation: fmt.Sprintf(`{"data":{"data":%q}}`, data),
		}
		return sites[1].Client.Create(ctx, unrelated)
	})
	for _, s := range sites {
		s.serve(false)
	}
	for range b.rounds {
		for i, s := range sites {
			require.Zero(t, s.restartWrites())
			all, own := s.memory()
			resident[i], anonymous[i] = append(resident[i], all), append(anonymous[i], own)
		}
	}
	b.report.add(fmt.Sprintf("More RSS with %d unrelated ConfigMaps", count), resident[1].median()-resident[0].median(),
		10, "MiB", map[string]samples{
			"RSS without, MiB": resident[0], "RSS with, MiB": resident[1], "anonymous without, MiB": anonymous[0],
			"anonymous with, MiB": anonymous[1],
		})
}
