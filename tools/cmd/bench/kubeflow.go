package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/e2e/profiles"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// mostForAClaim is the target for the passes, the plugin calls and the requests of a new site.
const mostForAClaim = 5.0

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

// kubeflow compares a new Kubeflow site with the floor. Two more sides lie between the two, and
// show what the difference is for: a bare controller, and Orlop with no plugin process.
func (b *bench) kubeflow(t testbed.T) {
	tenants := b.size(kubeflowProfiles)
	var orlop, linked, floor, bare, cpu, floorCPU, memory, passes, calls, requests samples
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
			took, floorLoad := newKubeflowSite(t, tenants).replay(made)
			floor.add(took)
			// The benchmark also watches, on both sides.
			floorCPU = append(floorCPU, floorLoad[ownProgram]-orlopLoad[ownProgram])
			floorLoad.addTo(loads, "for the floor")
			orlopLoad.addTo(loads, "for Orlop")
		})
		fresh(t, func(t testbed.T) {
			s := newKubeflowSite(t, tenants)
			s.startHost(true)
			linked.add(s.serve())
		})
		fresh(t, func(t testbed.T) {
			s := newKubeflowSite(t, tenants)
			s.cacheAsAController()
			took, _ := s.replay(made.pairByPair())
			bare.add(took)
		})
	}
	b.report.ratio(fmt.Sprintf("A new Kubeflow site of %d, against the floor", tenants), 1.1,
		"Orlop", orlop, "floor", floor)
	b.report.explain(map[string]samples{"Orlop linked in, s": linked, "bare controller, s": bare})
	loads["Orlop, s"], loads["floor, s"] = cpu, floorCPU
	b.report.add("Its CPU, against the floor's", cpu.median()/floorCPU.median(), 2, "x", loads)
	b.report.add("Its anonymous memory at rest", memory.median(), 50, "MiB", nil)
	b.report.add("Passes for each of its claims", passes.median(), mostForAClaim, "passes", nil)
	b.report.add("Plugin calls for each of its claims", calls.median(), mostForAClaim, "calls", nil)
	b.report.add("API requests for each of its claims", requests.median(), mostForAClaim, "requests", nil)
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
