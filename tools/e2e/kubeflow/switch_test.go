package kubeflow_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const mapsClaim = "fdi-maps-unclassified"

// busySite has 30 tenants, each with a pod on its own volume and on a shared one.
type busySite struct {
	*cluster
	host             *e2e.Host
	readers, writers []string
}

func newBusySite(t *testing.T) *busySite {
	s := &busySite{cluster: newCluster(t, homeAccount), writers: []string{"team-00", "team-01"}}
	s.addSecret(homeAccount, homeAccount)
	for i := range 30 {
		tenant := fmt.Sprintf("team-%02d", i)
		s.readers = append(s.readers, tenant)
		owner := s.addProfile(tenant)
		s.addContainer(tenant)
		s.addPair(ownPair(owner, "home", tenant))
		s.addPair(sharedPair(owner, "maps", !slices.Contains(s.writers, tenant)))
		s.addNotebook(tenant, "home", mapsClaim)
	}
	s.configure(instance("home", homeAccount, false), s.mapsFile())
	s.waitAllBound()
	return s
}

func (s *busySite) mapsFile() string { return buckets(bucket("maps", s.readers, s.writers)) }

// step runs a part of the story, and ends the story if that fails.
func (s *busySite) step(t *testing.T, name string, part func(*testing.T, *cluster, *e2e.Host)) {
	if !t.Run(name, func(t *testing.T) { part(t, s.For(t), s.host.For(t)) }) {
		t.FailNow()
	}
}

// survives makes a mistake, waits for its reason, and undoes it. Nothing may be
// lost on the way.
func (s *busySite) survives(t *testing.T, name, reason, message string, spoil, undo func(*cluster)) {
	s.step(t, name, func(t *testing.T, c *cluster, host *e2e.Host) {
		before := c.uids()
		spoil(c)
		assert.Contains(t, c.WaitReason(source(), reason).Message, message)
		host.WaitIdle()
		assert.Empty(t, lost(before, c.uids()))
		undo(c)
		c.waitServed()
		host.WaitIdle()
		assert.Empty(t, lost(before, c.uids()))
	})
}

// lost names the objects that are gone or were made anew.
func lost(before, after map[string]types.UID) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(before)), func(name string) bool {
		return before[name] == after[name]
	})
}

func TestASiteSwitchesOverAndBack(t *testing.T) {
	s := newBusySite(t)
	before := s.uids()
	s.host = s.StartHost(e2e.HostOptions{})

	s.step(t, "everything is adopted", func(t *testing.T, c *cluster, host *e2e.Host) {
		asked := len(c.storage.Requests(t))
		c.Apply(sourceYAML(true, c.storage))
		c.waitServed()
		host.WaitIdle()
		assert.Equal(t, before, c.uids())
		for _, request := range c.storage.Requests(t)[asked:] {
			assert.Less(t, request.Code, 300, "no container is made again: %v", request)
		}
	})
	s.step(t, "a restart sends nothing", func(t *testing.T, c *cluster, host *e2e.Host) {
		mark, asked := c.Mark(), len(c.storage.Requests(t))
		host.Restart()
		host.WaitIdle()
		assert.Empty(t, host.Writes(mark))
		for _, request := range c.storage.Requests(t)[asked:] {
			assert.Contains(t, request.URI, "comp=list")
		}
	})

	restore := func(c *cluster) { c.setKey(sharedConfig(), internalKey, s.mapsFile()) }
	s.survives(t, "a stray comma", "InputUnreadable",
		"ConfigMap daaas-system/fdi-aaw-configuration, key "+internalKey+", line 3, column 1", func(c *cluster) {
			c.setKey(sharedConfig(), internalKey, strings.Replace(s.mapsFile(), "}\n", "},\n", 1))
			c.setKey(sharedConfig(), externalKey, buckets(bucket("tide", []string{"team-05"}, nil)))
			c.waitBound("team-05", "fdi-tide-unclassified")
		}, restore)
	deleted := sharedConfig()
	s.survives(t, "a deleted ConfigMap", "InputMissing", "fdi-aaw-configuration does not exist", func(c *cluster) {
		c.Get(deleted)
		c.Delete(deleted)
	}, func(c *cluster) {
		c.Create(&corev1.ConfigMap{ObjectMeta: sharedConfig().ObjectMeta, Data: deleted.Data})
	})
	s.survives(t, "an emptied key", v1alpha1.ReasonRemovalHeld, "orlop approve", func(c *cluster) {
		c.setKey(sharedConfig(), internalKey, "[]")
	}, restore)
	s.survives(t, "emptied lists", v1alpha1.ReasonRemovalHeld, "orlop approve", func(c *cluster) {
		c.setKey(sharedConfig(), internalKey, buckets(bucket("maps", s.writers, s.writers)))
	}, restore)

	s.step(t, "a new Profile costs work for itself alone", s.newProfile)
	s.step(t, "a reader is removed", s.removeReader)
	s.step(t, "revocation Wait spares pods", s.sparePods)
	s.step(t, "a writer is demoted", s.demoteWriter)
	s.step(t, "a renamed entry is held until it is approved", s.renameEntry)
	s.step(t, "orlop release can be undone", s.releaseAndResume)
	s.step(t, "deleting the source releases every claim", s.release)
}

func (s *busySite) newProfile(t *testing.T, c *cluster, host *e2e.Host) {
	mark, asked := c.Mark(), len(c.storage.Requests(t))
	reconciles := host.Metrics().Sum("controller_runtime_reconcile_total")
	c.addProfile("new--comer")
	c.waitBound("new--comer", "home")
	host.WaitIdle()

	for _, request := range host.Requests(mark) {
		if !slices.Contains([]string{"shares", "kubeflowstorages", "events"}, request.Resource) {
			assert.Contains(t, request.URI+request.Name, "new--comer", "%v", request)
		}
	}
	assert.Less(t, host.Metrics().Sum("controller_runtime_reconcile_total")-reconciles, float64(len(s.readers)))
	requests := c.storage.Requests(t)[asked:]
	require.Len(t, requests, 2)
	assert.Contains(t, requests[0].URI, "prefix=new-comer")
	assert.Contains(t, requests[1].URI, "/new-comer?")
}

func (s *busySite) dropReader(c *cluster, tenant string) {
	s.readers = slices.DeleteFunc(s.readers, func(reader string) bool { return reader == tenant })
	c.setKey(sharedConfig(), internalKey, s.mapsFile())
}

func (s *busySite) removeReader(t *testing.T, c *cluster, host *e2e.Host) {
	before := c.uids()
	s.dropReader(c, "team-17")
	c.WaitGone(claim("team-17", mapsClaim))
	c.WaitGone(volume("team-17-fdi-unclassified-maps"))
	host.WaitIdle()
	assert.Equal(t, []string{
		"PersistentVolume/team-17-fdi-unclassified-maps", "PersistentVolumeClaim/team-17/" + mapsClaim,
		"Pod/team-17/notebook",
	}, lost(before, c.uids()))
}

func (s *busySite) demoteWriter(t *testing.T, c *cluster, host *e2e.Host) {
	before, pv := c.uids(), volume("team-01-fdi-unclassified-maps")
	s.writers = s.writers[:1]
	c.setKey(sharedConfig(), internalKey, s.mapsFile())
	c.WaitFor(pv, func() bool { return slices.Contains(pv.Spec.MountOptions, "-o ro") })
	c.WaitReason(share("fdi-unclassified-maps"), v1alpha1.ReasonReplacementPending)
	host.WaitIdle()
	assert.NotContains(t, lost(before, c.uids()), "Pod/team-01/notebook")

	c.Patch(source(), `{spec: {demotion: DeletePods}}`)
	c.WaitGone(notebook("team-01"))
	c.WaitFor(pv, func() bool { return pv.Spec.CSI.ReadOnly })
	c.waitBound("team-01", mapsClaim)
}

func (s *busySite) sparePods(t *testing.T, c *cluster, host *e2e.Host) {
	c.Patch(source(), `{spec: {revocation: Wait}}`)
	s.dropReader(c, "team-18")
	assert.Contains(t, c.waitUnsettled("fdi-unclassified-maps", "team-18",
		v1alpha1.ReasonWithdrawalPending), "notebook")
	host.WaitIdle()
	assert.Contains(t, c.uids(), "Pod/team-18/notebook")

	c.Patch(source(), `{spec: {revocation: null}}`)
	c.WaitGone(notebook("team-18"))
	c.waitServed()
}

func (s *busySite) renameEntry(t *testing.T, c *cluster, host *e2e.Host) {
	before := c.uids()
	c.setKey(ownConfig(), "instances.json", instance("work", homeAccount, false))
	c.WaitReason(source(), v1alpha1.ReasonRemovalHeld)
	c.WaitReady(share("work"))
	host.WaitIdle()
	require.Empty(t, lost(before, c.uids()))

	c.MustOrlop("approve", "kubeflowstorage/aaw")
	c.WaitGone(share("home"))
	c.assertAbsent(claim("team-02", "home"), volume("team-02-home"), notebook("team-02"))
	assert.Contains(t, c.storage.Containers(t, homeAccount), "team-02")
	c.addNotebook("team-02", "work", mapsClaim)
	c.waitServed()
}

func (s *busySite) releaseAndResume(t *testing.T, c *cluster, host *e2e.Host) {
	before := c.uids()
	released := c.MustOrlop("release", "kubeflowstorage/aaw")
	assert.Greater(t, strings.Index(released, " share/"), strings.LastIndex(released, " persistentvolume"),
		"a Share leads a second run to its claims")
	host.WaitIdle()
	assert.NotContains(t, c.Kubectl("get", "pv,pvc", "-A", "-o", "yaml").Stdout, "orlop.dev/")

	require.Empty(t,
		c.Kubectl("annotate", "kubeflowstorages,shares,backends", "--all", v1alpha1.AnnotationPaused+"-").Stderr)
	c.waitServed()
	host.WaitIdle()
	assert.Equal(t, before, c.uids())
	assert.Empty(t,
		c.Kubectl("get", "pv,pvc,shares,backends", "-A", "-l", "!"+v1alpha1.LabelManagedBy, "-o", "name").Stdout)
}

func (s *busySite) release(t *testing.T, c *cluster, host *e2e.Host) {
	before := c.uids()
	c.Delete(sharedConfig(), source())
	c.WaitGone(source())
	c.Eventually(func(t testbed.T) {
		assert.Empty(t, c.Env.For(t).Kubectl("get", "shares,backends", "-o", "name").Stdout)
	})
	host.WaitIdle()
	assert.Equal(t, before, c.uids())
	assert.NotContains(t, c.Kubectl("get", "pv,pvc", "-A", "-o", "yaml").Stdout, "orlop.dev/")

	// The former controller knows its objects by these, so they must stay.
	pv := volume("team-02-fdi-unclassified-maps")
	c.Get(pv)
	assert.Equal(t, "team-02", pv.Labels["kubeflow-profile"])
	require.Len(t, pv.OwnerReferences, 1)
	assert.Equal(t, "Profile", pv.OwnerReferences[0].Kind)
	assert.Contains(t, pv.Spec.MountOptions, "-o ro")
}
