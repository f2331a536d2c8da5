package ceph_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// recording is what ceph-csi-operator made from an input.
type recording struct {
	name, input, expected string
}

func eachRecording(t *testing.T, test func(*testing.T, site, recording)) {
	folder := testbed.SharedPath(t, "reference", "ceph", "cases")
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			read := func(file string) string {
				data, err := os.ReadFile(filepath.Join(folder, entry.Name(), file))
				require.NoError(t, err)
				return string(data)
			}
			test(t, newSite(t), recording{
				name: entry.Name(), input: read("input.yaml"), expected: read("expected.yaml"),
			})
		})
	}
}

// waitMatches waits until the cluster holds the recorded objects, with the
// predecessor's faults corrected, and no others.
func (s site) waitMatches(r recording, adopted bool) {
	want := map[string]*unstructured.Unstructured{}
	for _, obj := range e2e.Decode(s.t, r.expected) {
		want[id(obj)] = obj
	}
	correct(s.t, r.name, want, adopted)
	s.Eventually(func(t testbed.T) {
		got := s.For(t).outputs()
		for _, input := range e2e.Decode(t, r.input) {
			delete(got, id(input))
		}
		require.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(got)))
		for id := range want {
			assert.Equal(t, normalized(t, want[id]), normalized(t, got[id]), id)
		}
	})
}

func TestRecordedCases(t *testing.T) {
	eachRecording(t, func(_ *testing.T, s site, r recording) {
		s.Apply(r.input)
		s.waitMatches(r, false)
	})
}

func TestAdoptingRecordedInstallations(t *testing.T) {
	eachRecording(t, func(t *testing.T, s site, r recording) {
		s.host.Stop()
		sources := s.Apply(r.input)
		before := s.createAsPredecessor(sources, e2e.Decode(t, r.expected))
		s.host.Start()

		for _, source := range sources {
			switch {
			case source.GetKind() != "Driver":
			case r.name == mergeCase && source.GetName() == rbd:
				s.WaitReason(source, "RolloutHeld")
				s.host.WaitIdle()
				s.assertUndisturbed(before)
				s.approve(source)
				s.waitServed(source)
				delete(before, "NetworkPolicy "+rbd+"-ctrlplugin") // Its pods move to the host's network.
				delete(before, "Deployment "+rbd+"-ctrlplugin")
				delete(before, "DaemonSet "+rbd+"-nodeplugin")
			default:
				s.waitServed(source)
			}
		}
		s.waitMatches(r, true)
		s.host.WaitIdle()
		s.assertUndisturbed(before)
	})
}
