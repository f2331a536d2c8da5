package ceph_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const handWritten = `{"clusterID": "manual", "monitors": ["m9"], "futureKey": {"a": 1}}`

func (s site) profile(name string) *unstructured.Unstructured {
	return s.put("ClientProfile", tenantA, name, "cephConnectionRef: {name: lab}")
}

func record(name, monitor string) string {
	return fmt.Sprintf(`{"clusterID": %q, "monitors": [%q], "nfs": {}}`, name, monitor)
}

func list(records ...string) string { return "[" + strings.Join(records, ",") + "]" }

func TestProfileOutlivesItsConnection(t *testing.T) {
	s := newSite(t)
	s.driver(tenantA, rbd, "")
	profile := s.profile("a")
	s.waitPhase(profile, "Failed")
	connection := s.put("CephConnection", tenantA, "lab", "monitors: [m1]")
	s.waitPhase(profile, "Ready")
	assert.Equal(t, []string{"csi.ceph.com/cleanup"}, profile.GetFinalizers())
	s.WaitFor(connection, func() bool { return len(connection.GetOwnerReferences()) == 1 })

	s.Patch(csiConfig(tenantA), "data: {config.json: '[]'}")
	s.waitRecords(tenantA, list(record("a", "m1")))

	s.Delete(connection)
	s.waitPhase(profile, "Failed")
	s.waitRecords(tenantA, list(record("a", "m1")))
	s.Delete(profile)
	s.WaitGone(profile)
	s.waitRecords(tenantA, "[]")
}

func TestDeletedProfileLeavesItsConnection(t *testing.T) {
	s := newSite(t)
	old, current := s.put("CephConnection", tenantA, "lab", "monitors: [m1]"),
		s.put("CephConnection", tenantA, "new", "monitors: [m2]")
	profile := s.profile("a")
	s.WaitReady(profile)
	s.Patch(profile, "spec: {cephConnectionRef: {name: new}}")
	s.waitRecords(tenantA, list(record("a", "m2")))

	s.Delete(profile)
	s.WaitGone(profile)
	s.WaitGone(csiConfig(tenantA))
	for _, connection := range []*unstructured.Unstructured{old, current} {
		s.Get(connection)
		assert.Empty(t, connection.GetOwnerReferences())
	}
}

func TestManyProfilesShareOneWrite(t *testing.T) {
	s := newSite(t)
	connection := s.put("CephConnection", tenantA, "lab", "monitors: [m1]")
	var profiles []*unstructured.Unstructured
	var records []string
	for i := range 12 {
		name := fmt.Sprintf("p%02d", i)
		profiles, records = append(profiles, s.profile(name)), append(records, record(name, "m2"))
	}
	for _, profile := range profiles {
		s.WaitReady(profile)
	}
	s.host.WaitIdle()
	mark := s.Mark()
	s.Patch(connection, "spec: {monitors: [m2]}")
	s.waitRecords(tenantA, list(records...))
	assert.Equal(t, []string{"patch configmaps"}, s.writes(mark))

	for _, profile := range slices.Backward(profiles[1:]) {
		s.Delete(profile)
	}
	s.waitRecords(tenantA, list(records[0]))
}

func TestHandMadeConfigIsKept(t *testing.T) {
	s := newSite(t)
	config := csiConfig(tenantA)
	config.Data = map[string]string{"config.json": list(handWritten), "other": "mine"}
	s.Create(config)
	driver := s.driver(tenantA, rbd, "")
	s.put("CephConnection", tenantA, "lab", "monitors: [m1]")
	profile := s.profile("a")
	s.waitRecords(tenantA, list(handWritten, record("a", "m1")))

	s.Patch(config, "data: {config.json: '[{oops'}")
	s.WaitReason(profile, "ConfigUnreadable")
	s.Update(config, func() { config.Data["config.json"] = list(handWritten) })
	s.WaitReady(profile)

	s.Delete(driver, profile)
	s.WaitGone(driver)
	s.WaitGone(profile)
	s.waitRecords(tenantA, list(handWritten))
	s.Get(config)
	assert.Empty(t, config.OwnerReferences)
	assert.Equal(t, "mine", config.Data["other"])
}

func TestHandWrittenRecordOutlivesTheLastOwner(t *testing.T) {
	s := newSite(t)
	driver := s.driver(tenantA, rbd, "")
	config := csiConfig(tenantA)
	s.Update(config, func() { config.Data = map[string]string{"config.json": list(handWritten)} })
	s.put("CephConnection", tenantA, "lab", "monitors: [m1]")
	profile := s.profile("a")
	s.waitRecords(tenantA, list(handWritten, record("a", "m1")))

	for _, owner := range []*unstructured.Unstructured{profile, driver} {
		s.Delete(owner)
		s.WaitGone(owner)
	}
	s.waitRecords(tenantA, list(handWritten))
	s.Get(config)
	assert.Empty(t, config.OwnerReferences)
}

func TestReplicationHoldsItsProfile(t *testing.T) {
	s := newSite(t)
	replicate := func(name string) *unstructured.Unstructured {
		return s.put("ClientProfileReplication", tenantA, name, "localClientProfile: a, remoteClientProfile: "+name)
	}
	waitDestination := func(name string) {
		t.Helper()
		s.waitRecords(tenantA,
			`[{"clusterID": "a", "monitors": ["m1"], "nfs": {}, "replicationDestination": {"remoteClusterID": "`+
				name+`"}}]`)
	}
	first := replicate("east")
	s.waitPhase(first, "Rejected")
	s.put("CephConnection", tenantA, "lab", "monitors: [m1]")
	profile, second := s.profile("a"), replicate("west")
	s.waitPhase(first, "Ready")
	s.waitPhase(second, "Rejected")
	waitDestination("east")

	s.Delete(first)
	s.waitPhase(second, "Ready")
	s.Delete(profile)
	assert.Contains(t, s.WaitReason(profile, "Deleting").Message, "west")
	waitDestination("west")
	s.put("CephConnection", tenantA, "lab", "monitors: [m2]")
	s.waitRecords(tenantA,
		`[{"clusterID": "a", "monitors": ["m2"], "nfs": {}, "replicationDestination": {"remoteClusterID": "west"}}]`)
	s.Delete(second)
	s.WaitGone(profile)
}

func TestLastMappingLeavesAnEmptyList(t *testing.T) {
	s := newSite(t)
	s.driver(tenantA, rbd, "")
	mapping := s.put("ClientProfileMapping", tenantA, "dr",
		"mappings: [{localClientProfile: a, remoteClientProfile: b}]")
	s.WaitReady(mapping)
	config := csiConfig(tenantA)
	s.Get(config)
	assert.Equal(t, map[string]string{"cluster-mapping.json": `[{"clusterIdMapping":{"a":"b"}}]`}, config.Data)

	s.Delete(mapping)
	s.WaitGone(mapping)
	s.Get(config)
	assert.Equal(t, map[string]string{"cluster-mapping.json": "[]"}, config.Data)
	assert.Len(t, config.OwnerReferences, 1)
}
