package share_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// grantBoth gives every tenant of the site a shared volume and one of its own.
func (s *site) grantBoth() (shared, home *v1alpha1.Share) {
	home = &v1alpha1.Share{ObjectMeta: e2e.Named(s.name + "-home")}
	s.Apply(s.manifest(home.Name, "perTenant: true, writers: "+everyone))
	s.t.Cleanup(func() { s.Delete(home) })
	return s.grant("parameters: {container: SITE}, readers: " + everyone), home
}

// requireServed checks the whole outcome of grantBoth.
func (s *site) requireServed(tenants int, shares ...*v1alpha1.Share) {
	handles, containers := sets.New[string](), sets.New[string]()
	for _, share := range shares {
		s.WaitFor(share, func() bool { return int(share.Status.Bound) == tenants })
		s.WaitReady(share)
		volumes := s.volumes(s.t, share.Name)
		require.Len(s.t, volumes, tenants)
		for _, volume := range volumes {
			assert.Equal(s.t, corev1.VolumeBound, volume.Status.Phase)
			assert.Empty(s.t, volume.OwnerReferences)
			handles.Insert(volume.Spec.CSI.VolumeHandle)
			containers.Insert(container(&volume))
		}
	}
	assert.Len(s.t, handles, 2*tenants)
	assert.Len(s.t, containers, tenants+1)
	assert.Subset(s.t, storage(s.t).Containers(s.t, account), containers.UnsortedList())
}

func TestFiftyTenantsAreBoundAndARestartSendsNothing(t *testing.T) {
	s := newSite(t, "fifty")
	s.tenants(50)
	shared, home := s.grantBoth()
	s.requireServed(50, shared, home)
	s.host.WaitIdle()

	mark, calls := s.Mark(), len(storage(t).Requests(t))
	s.host.Restart()
	s.Eventually(func(t testbed.T) {
		assert.GreaterOrEqual(t, s.host.Metrics().Sum("orlop_reconciles_total", "controller=share-grant",
			"result=success"), 100.0)
	})
	s.host.WaitIdle()
	assert.Empty(t, s.host.Writes(mark))
	assert.Len(t, storage(t).Requests(t)[calls:], 1, "one listing for the account")

	mark = s.Mark()
	s.Namespace("fifty-new", map[string]string{"site": "fifty"})
	s.requireServed(51, shared, home)
	for _, request := range s.host.Requests(mark) {
		if strings.HasPrefix(request.Resource, "persistentvolume") {
			assert.Contains(t, request.Namespace+request.Name, "fifty-new", "a new tenant costs work for it alone")
		}
	}
}

func TestKillInMidWorkEndsInTheSameState(t *testing.T) {
	for name, kill := range map[string]func(*e2e.Host){
		"plugin": func(host *e2e.Host) { host.KillPlugin("azure-blob") },
		"host":   func(host *e2e.Host) { host.Kill(); host.Start() },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, "kill-"+name)
			s.tenants(30)
			s.WaitReady(s.backendObject())
			watch, err := s.Client.Watch(t.Context(), &corev1.PersistentVolumeList{}, e2e.FromCache())
			require.NoError(t, err)
			shared, home := s.grantBoth()
			for event := range watch.ResultChan() {
				if volume, ok := event.Object.(*corev1.PersistentVolume); ok && strings.HasPrefix(volume.Name, s.name) {
					break
				}
			}
			watch.Stop()
			kill(s.host)
			s.requireServed(30, shared, home)
		})
	}
}

func TestAReadersPVSaysReadOnlyInAllThreeWays(t *testing.T) {
	s := newSite(t, "modes")
	tenants := s.tenants(2)
	s.settle(`parameters: {container: SITE, subdirectory: "2021"}, readers: {namespaces: [SITE-0]},
		writers: {namespaces: [SITE-1, not-yet]}`)

	reader, claim := s.pair(tenants[0])
	assert.Equal(t, []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}, reader.Spec.AccessModes)
	assert.True(t, reader.Spec.CSI.ReadOnly)
	assert.Subset(t, reader.Spec.MountOptions, []string{"-o ro", "--subdirectory=2021"})
	assert.Equal(t, corev1.PersistentVolumeReclaimRetain, reader.Spec.PersistentVolumeReclaimPolicy)
	nudges, _ := strconv.Atoi(claim.Annotations[v1alpha1.AnnotationNudges])
	assert.LessOrEqual(t, nudges, 3)

	writer, _ := s.pair(tenants[1])
	assert.Equal(t, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}, writer.Spec.AccessModes)
	assert.False(t, writer.Spec.CSI.ReadOnly)
	assert.NotContains(t, writer.Spec.MountOptions, "-o ro")

	assert.Contains(t, s.WaitReady(s.share()).Message, "not-yet")
	assert.Regexp(t, `modes-0 +modes +read +modes +modes +2021`, s.MustOrlop("access"))
	assert.Regexp(t, `Share +- +modes +True +Ready`, s.MustOrlop("status"))
}

func TestRelabellingGrantsAndWithdraws(t *testing.T) {
	s := newSite(t, "relabel")
	tenant := s.Namespace("relabel-a", nil)
	s.settle("perTenant: true, writers: " + everyone)

	s.Patch(tenant, "{metadata: {labels: {site: relabel}}}")
	volume, claim := s.pair(tenant.Name)
	data := container(volume)

	s.Patch(tenant, "{metadata: {labels: {site: null}}}")
	s.WaitGone(claim)
	s.WaitGone(volume)
	assert.Contains(t, storage(t).Containers(t, account), data, "a withdrawal keeps the data")
	assert.Regexp(t, `access granted.*relabel-a(?s:.*)access withdrawn.*relabel-a`, s.host.Logs())

	s.Patch(tenant, "{metadata: {labels: {site: relabel}}}")
	volume, _ = s.pair(tenant.Name)
	assert.Equal(t, data, container(volume))
}

func TestLookalikeTenantsGetVolumesOfTheirOwn(t *testing.T) {
	s := newSite(t, "alike")
	names := []string{"a", "aaa", "a-b", "a--b", strings.Repeat("n", 62) + "x", strings.Repeat("n", 62) + "y"}
	for _, name := range names {
		s.Namespace(name, map[string]string{"site": s.name})
	}
	s.settle("perTenant: true, writers: " + everyone)
	containers := sets.New[string]()
	for _, name := range names {
		volume, _ := s.pair(name)
		containers.Insert(container(volume))
	}
	assert.Len(t, containers, len(names))
}

func TestHandlesThatTheBackendAssigns(t *testing.T) {
	s := newSite(t, "assigned")
	tenants := s.tenants(2)
	s.Apply(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: assigned}, spec: {provider: assigning}}`)
	s.settle("perTenant: true, writers: " + everyone)
	first, claim := s.pair(tenants[0])
	second, _ := s.pair(tenants[1])
	assert.NotEqual(t, first.Spec.CSI.VolumeHandle, second.Spec.CSI.VolumeHandle)

	// This backend forgets its volumes with its process, and assigns new handles.
	s.host.KillPlugin("assigning")
	assert.Contains(t, s.waitEvent("VolumeRecreated"), "made again")
	s.WaitReady(s.share())
	s.Delete(claim)
	again, _ := s.replaced(claim)
	assert.NotEmpty(t, again.Spec.CSI.VolumeHandle)
}

func TestTwoSharesWithOneClaimNameMakeOnePV(t *testing.T) {
	s := newSite(t, "clash")
	tenants := s.tenants(5)
	rival := &v1alpha1.Share{ObjectMeta: e2e.Named("clash-rival")}
	t.Cleanup(func() { s.Delete(rival) })
	s.Apply(fmt.Sprintf("%s\n---\n%s", s.manifest(s.name, "readers: "+everyone),
		s.manifest(rival.Name, "claimName: SITE, readers: "+everyone)))
	for _, tenant := range tenants {
		s.pair(tenant)
	}
	s.Eventually(func(t testbed.T) {
		own := s.share()
		s.For(t).Get(own)
		s.For(t).Get(rival)
		assert.Len(t, append(own.Status.Unsettled, rival.Status.Unsettled...), len(tenants))
		assert.EqualValues(t, len(tenants), own.Status.Bound+rival.Status.Bound)
	})
	assert.Len(t, append(s.volumes(t, s.name), s.volumes(t, rival.Name)...), len(tenants))
}
