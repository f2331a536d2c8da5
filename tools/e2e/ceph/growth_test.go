package ceph_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// Work that grows with the square of their number shows as five times the count for each.
func TestEachDriverCostsTheSameAmongMore(t *testing.T) {
	s := newSite(t)
	s.host.WaitIdle()
	made := 0
	add := func(count int) map[string]float64 {
		mark, before := s.Mark(), s.host.Metrics()
		var manifests strings.Builder
		for range count {
			made++
			manifests.WriteString(manifest("Driver", operator, fmt.Sprint("d", made, ".", rbd), ""))
		}
		for _, driver := range s.Apply(manifests.String()) {
			s.waitServed(driver)
		}
		s.host.WaitIdle()
		after := s.host.Metrics()
		each := func(metric string) float64 { return (after.Sum(metric) - before.Sum(metric)) / float64(count) }
		return map[string]float64{
			"passes": each("orlop_reconciles_total"), "plugin calls": each("orlop_plugin_calls_total"),
			"requests": float64(len(s.host.Requests(mark))) / float64(count),
		}
	}
	few, many := add(3), add(15)
	t.Log(few, many)
	for what, count := range many {
		assert.Positive(t, count, what)
		assert.LessOrEqual(t, count, 2*few[what], "%s for each Driver", what)
	}
}

func TestARepairTakesOneWrite(t *testing.T) {
	s := newSite(t)
	s.waitSettled(s.driver(operator, rbd, "grpcTimeout: 9, nodePlugin: {priorityClassName: high}"))
	set := daemonSet(operator, rbd)
	s.Get(set)
	image := set.Spec.Template.Spec.Containers[0].Image
	repair := func(verb string, damage func()) {
		mark := s.Mark()
		damage()
		s.Eventually(func(t testbed.T) {
			s.For(t).Get(set)
			assert.Equal(t, image, set.Spec.Template.Spec.Containers[0].Image)
		})
		writes := slices.DeleteFunc(s.writes(mark), func(w string) bool { return !strings.HasSuffix(w, "daemonsets") })
		assert.Equal(t, []string{verb + " daemonsets"}, writes)
	}
	repair("create", func() { s.Delete(set) })
	repair("patch", func() {
		s.Kubectl("-n", operator, "set", "image", "daemonset/"+set.Name, "csi-rbdplugin=example.test/other")
	})

	// The field now belongs both to the create and to the apply, and must still go.
	s.put("Driver", operator, rbd, "grpcTimeout: 9")
	s.Eventually(func(t testbed.T) {
		now := daemonSet(operator, rbd)
		s.For(t).Get(now)
		assert.Empty(t, now.Spec.Template.Spec.PriorityClassName)
	})
}
