package main

import (
	"context"
	"fmt"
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
)

// fleet is a site for Ceph Drivers.
type fleet struct {
	*site
	count   int
	watcher *watcher
}

func newFleet(t testbed.T, count int) *fleet {
	s := &fleet{site: newSite(t, "ceph", false), count: count}
	s.watcher = s.watch(
		appsv1.SchemeGroupVersion.WithResource("daemonsets"), appsv1.SchemeGroupVersion.WithResource("deployments"),
		storagev1.SchemeGroupVersion.WithResource("csidrivers"),
		networkingv1.SchemeGroupVersion.WithResource("networkpolicies"))
	return s
}

func driverName(i int) string { return fmt.Sprintf("d%d.rbd.csi.ceph.com", i) }

func (s *fleet) driverSources() []*unstructured.Unstructured {
	sources := make([]*unstructured.Unstructured, s.count)
	for i := range sources {
		sources[i] = e2e.Object("csi.ceph.io/v1", "Driver", e2e.DefaultNamespace, driverName(i))
	}
	return sources
}

func (s *fleet) serve(linked bool) time.Duration {
	s.startHost(linked)
	return s.watcher.time(s.count*objectsPerDriver, func() { s.createSources(s.driverSources()) })
}

// repairs are the times from damage to its repair, and those of one bare write.
type repairs struct{ deleted, create, edited, update samples }

// damage deletes and then edits a Driver's DaemonSet. The bare writes go to a twin that is not Orlop's.
func (s *fleet) damage(i int, r *repairs) {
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
	twin := &appsv1.DaemonSet{ObjectMeta: e2e.In("default", set.Name), Spec: *set.Spec.DeepCopy()}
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
	count := b.size(100)
	var plugin, linked, floor, tenth, wasted, writes samples
	var repaired repairs
	var objects []client.Object
	for range b.rounds {
		fresh(t, func(t testbed.T) {
			s := newFleet(t, count)
			mark := s.Mark()
			plugin.add(s.serve(false))
			s.host.WaitIdle()
			wasted = append(wasted, float64(max(0, len(s.host.Writes(mark))-count*writesPerDriver)))
			objects = s.record(&storagev1.CSIDriverList{}, &appsv1.DeploymentList{}, &appsv1.DaemonSetList{},
				&networkingv1.NetworkPolicyList{})
			writes = append(writes, s.restartWrites())
			for i := range min(count, 7) {
				s.damage(i, &repaired)
			}
		})
		fresh(t, func(t testbed.T) {
			s := newFleet(t, count)
			floor.add(s.replay(s.watcher, s.driverSources(), objects, nil))
		})
		fresh(t, func(t testbed.T) { linked.add(newFleet(t, count).serve(true)) })
		fresh(t, func(t testbed.T) { tenth.add(newFleet(t, b.size(10)).serve(false)) })
	}
	b.report.ratio(fmt.Sprintf("%d Ceph Drivers, against the floor", count), 1.3, "Orlop", plugin, "floor", floor)
	b.report.ratio("Those Drivers, plugin against linked in", 1.05, "plugin", plugin, "linked", linked)
	b.report.add("Wasted writes for those Drivers", wasted.percentile(1), 0, "writes", nil)
	b.report.add("Writes at a restart with those Drivers", writes.percentile(1), 0, "writes", nil)
	b.report.ratio("Repair of a deleted DaemonSet, against one bare write", 3, "repair", repaired.deleted,
		"create", repaired.create)
	b.report.ratio("Repair of an edited DaemonSet, against one bare write", 3, "repair", repaired.edited,
		"update", repaired.update)
	b.report.ratio("Ten times the Drivers", 11, fmt.Sprint(count), plugin, fmt.Sprint(b.size(10)), tenth)
}

// clutter measures what ConfigMaps that are none of Orlop's business cost it.
func (b *bench) clutter(t testbed.T) {
	count := b.size(5000)
	var resident, anonymous [2]samples
	fleets := [2]*fleet{newFleet(t, 1), newFleet(t, 1)}
	data := strings.Repeat("x", 10_000)
	each(t, count, func(ctx context.Context, i int) error {
		unrelated := &corev1.ConfigMap{
			ObjectMeta: e2e.In(e2e.DefaultNamespace, fmt.Sprint("unrelated-", i)),
			Data:       map[string]string{"data": data},
		}
		unrelated.Annotations = map[string]string{
			corev1.LastAppliedConfigAnnotation: fmt.Sprintf(`{"data":{"data":%q}}`, data),
		}
		return fleets[1].Client.Create(ctx, unrelated)
	})
	for _, s := range fleets {
		s.serve(false)
	}
	for range b.rounds {
		for i, s := range fleets {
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
