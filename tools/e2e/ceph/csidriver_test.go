package ceph_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// handOver runs the command that a conflict's message ends with.
func (s site) handOver(message string) {
	s.t.Helper()
	_, command, found := strings.Cut(message, "run: kubectl ")
	require.True(s.t, found, message)
	result := s.Kubectl(strings.Fields(strings.ReplaceAll(command, "'", ""))...)
	require.Zero(s.t, result.Code, result.Stderr)
}

func TestHelmsCSIDriverIsHandedOver(t *testing.T) {
	s := newSite(t)
	helms := csiDriver(rbd)
	helms.Annotations = map[string]string{"meta.helm.sh/release-name": "ceph-csi-rbd"}
	s.Create(helms)
	before := helms.DeepCopy()

	driver := s.put("Driver", tenantA, rbd, "")
	message := s.WaitReason(driver, "Conflict").Message
	assert.Contains(t, message, "Helm release ceph-csi-rbd")
	assert.Len(t, s.outputs(), 1)
	s.Delete(driver)
	s.WaitGone(driver)
	s.Get(helms)
	assert.Equal(t, before.ResourceVersion, helms.ResourceVersion)

	driver = s.put("Driver", tenantA, rbd, "")
	s.handOver(message)
	s.waitServed(driver)
	s.Get(helms)
	assert.Equal(t, before.UID, helms.UID)
}

func TestDeletedDriverFreesItsName(t *testing.T) {
	s := newSite(t)
	first := s.driver(tenantA, rbd, allObjects)
	second := s.put("Driver", tenantB, rbd, "")
	assert.Contains(t, s.WaitReason(second, "Conflict").Message, "Driver "+tenantA+"/"+rbd)

	s.Delete(first)
	s.waitServed(second)
	s.Delete(second)
	s.Eventually(func(t testbed.T) { assert.Empty(t, s.For(t).outputs()) })
}

func TestCSIDriverHandedToAnotherDriverStays(t *testing.T) {
	s := newSite(t)
	first := s.driver(tenantA, rbd, "")
	second := s.put("Driver", tenantB, rbd, "")
	registered := csiDriver(rbd)
	s.Get(registered)
	uid := registered.UID

	s.handOver(s.WaitReason(second, "Conflict").Message)
	s.WaitReason(first, "Conflict")
	s.Delete(first)
	s.WaitGone(first)
	s.waitServed(second)
	s.Get(registered)
	assert.Equal(t, uid, registered.UID)
}

func TestAttachRequiredRecreatesTheCSIDriver(t *testing.T) {
	s := newSite(t)
	s.driver(tenantA, cephfs, "")
	registered := csiDriver(cephfs)
	s.Patch(registered, "metadata: {labels: {team: storage}, annotations: {note: mine}}")

	s.driver(tenantA, cephfs, "attachRequired: false")
	s.Get(registered)
	assert.False(t, *registered.Spec.AttachRequired)
	assert.Equal(t, "storage", registered.Labels["team"])
	assert.Equal(t, "mine", registered.Annotations["note"])
}
