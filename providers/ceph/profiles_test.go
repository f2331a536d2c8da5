package ceph_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/provider"
)

const (
	configName = "ceph-csi-config"
	deleted    = "deletionTimestamp: '2030-01-01T00:00:00Z'"
)

var connection = source("CephConnection", "lab", "monitors: [m1]")

func profile(name string) string {
	return source("ClientProfile", name, "cephConnectionRef: {name: lab}")
}

func plainRecord(name string) string {
	return `{"clusterID":"` + name + `","monitors":["m1"],"nfs":{}}`
}

func liveConfig(t *testing.T, records string) string {
	return configMap(storage, configName, "config.json: "+toJSON(t, records))
}

func replication(name, created string) string {
	spec := "localClientProfile: a, remoteClientProfile: " + name +
		", rbd: {poolMapping: [{name: fast, remoteID: '9'}]}"
	return withMeta(source("ClientProfileReplication", name, spec), "creationTimestamp: '"+created+"-01-01T00:00:00Z'")
}

func (r result) config(key string) string {
	return decoded[corev1.ConfigMap](r, "ConfigMap", configName).Data[key]
}

func (r result) phase() string {
	var status struct {
		Phase string `json:"phase"`
	}
	require.NoError(r.t, provider.Object(r.Status).Decode(&status))
	return status.Phase
}

// write stores the rendered ConfigMap, as Orlop would.
func (w *world) write(r result) { w.put(string(r.find("ConfigMap", configName).Object)) }

func TestRecordHoldsEveryField(t *testing.T) {
	w := newWorld(t, replication("far", "2030"),
		source("CephConnection", "lab",
			"monitors: [m2, m1], rbdMirrorDaemonCount: 3, readAffinity: {crushLocationLabels: [rack]}"))
	r := w.render(source("ClientProfile", "a", `cephConnectionRef: {name: lab},
		cephFs: {subVolumeGroup: g, radosNamespace: f, kernelMountOptions: {z: "1", k: ""}, fuseMountOptions: {u: v}, cephCsiSecrets: {controllerPublishSecret: {name: s1}}},
		rbd: {radosNamespace: r, cephCsiSecrets: {controllerPublishSecret: {name: s2, namespace: keys}, nodePublishSecret: {name: s3}}},
		nvmeof: {radosNamespace: o, cephCsiSecrets: {controllerPublishSecret: {name: s4}}}`))
	assert.JSONEq(t, `[{
		"clusterID": "a", "monitors": ["m2", "m1"], "nfs": {},
		"cephFS": {"subvolumeGroup": "g", "radosNamespace": "f", "kernelMountOptions": "k,z=1", "fuseMountOptions": "u=v", "controllerPublishSecretRef": {"name": "s1"}},
		"rbd": {"radosNamespace": "r", "mirrorCount": 3, "mirrorDaemonCount": 3,
			"controllerPublishSecretRef": {"name": "s2", "namespace": "keys"}, "nodePublishSecretRef": {"name": "s3"}},
		"nvmeof": {"radosNamespace": "o", "controllerPublishSecretRef": {"name": "s4"}},
		"readAffinity": {"enabled": true, "crushLocationLabels": ["rack"]},
		"replicationDestination": {"remoteClusterID": "far", "rbd": {"remotePoolMapping": {"fast": {"poolID": "9"}}}}
	}]`, r.config("config.json"))
	assert.Equal(t, "Ready", r.phase())
	assert.Equal(t, provider.OwnershipLinked, r.find("CephConnection", "lab").Ownership)
	assert.NotContains(t, w.render(profile("b")).config("config.json"), "mirror", "the count is for profiles with rbd")
}

func TestProfilesAgreeOnTheRecords(t *testing.T) {
	w := newWorld(t, connection, profile("a"), profile("b"), withMeta(profile("leaving"), deleted),
		source("ClientProfile", "broken", ""))
	a := w.render(profile("a"))
	assert.Equal(t, "["+plainRecord("a")+","+plainRecord("b")+"]", a.config("config.json"))
	assert.Equal(t, a.find("ConfigMap", configName), w.render(profile("b")).find("ConfigMap", configName))
}

func TestHandWrittenRecordsAreKeptWhole(t *testing.T) {
	const theirs = `{"zeta":"<&>","clusterID":"manual","big":12345678901234567890},{"note":1}`
	w := newWorld(t, connection, liveConfig(t, `[{"clusterID": "a", "monitors": ["edited"]}, `+theirs+"]\r\n"))
	r := w.render(profile("a"))
	assert.Equal(t, "["+theirs+","+plainRecord("a")+"]", r.config("config.json"))
	w.write(r)
	assert.JSONEq(t, "["+theirs+"]", w.renderDeletion(profile("a")).config("config.json"))
	assert.Equal(t, "["+theirs+","+plainRecord("b")+"]", w.render(profile("b")).config("config.json"),
		"a has gone without cleanup")
}

func TestHandWrittenRecordsSaveTheConfigMap(t *testing.T) {
	for records, saved := range map[string]bool{
		"": false, `[{"clusterID": "a"}]`: false, `[{"clusterID": "manual"}]`: true, "[oops": true,
	} {
		w := newWorld(t, withMeta(liveConfig(t, records), "annotations: {orlop.dev/ceph-profiles: a}"))
		assert.Equal(t, saved, w.renderDeletion(driver(rbd, "")).find("ConfigMap", configName).Release, records)
	}
}

func TestProfileThatNeverHadARecordLeavesTheNamesake(t *testing.T) {
	const theirs = `[{"clusterID":"a","monitors":["manual"]}]`
	w := newWorld(t, liveConfig(t, theirs))
	w.write(w.render(profile("a")))
	assert.JSONEq(t, theirs, w.renderDeletion(profile("a")).config("config.json"))
}

func TestUnreadableRecordsAreNotEmpty(t *testing.T) {
	w := newWorld(t, connection, liveConfig(t, `[{"clusterID": "manual",}]`))
	r := w.render(profile("a"))
	assert.Equal(t, []string{"ConfigMap " + configName}, r.kept())
	assert.Equal(t, "Failed", r.phase())
	assert.Contains(t, w.renderDeletion(profile("a")).HoldDeletion, "config.json")
}

func TestProfileWithoutItsConnection(t *testing.T) {
	adopted := withMeta(liveConfig(t, "["+plainRecord("a")+"]"),
		"ownerReferences: [{apiVersion: csi.ceph.io/v1, kind: ClientProfile, name: a}]")
	w := newWorld(t, adopted)
	r := w.render(profile("a"))
	assert.Equal(t, "Failed", r.phase())
	assert.Contains(t, r.Problems[0].Message, "CephConnection storage/lab does not exist")
	assert.Equal(t, "["+plainRecord("a")+"]", r.config("config.json"), "mounted volumes still need the record")

	w.write(r)
	r = w.renderDeletion(profile("a"))
	assert.Empty(t, r.HoldDeletion)
	assert.Equal(t, "[]", r.config("config.json"))
	assert.Empty(t, newWorld(t).renderDeletion(profile("a")).Objects, "a namespace that is going gets no new ConfigMap")
}

func TestOldestReplicationIsInForce(t *testing.T) {
	young, old, twin := replication("b-young", "2031"), replication("c-old", "2030"), replication("d-twin", "2030")
	w := newWorld(t, connection, young, old, twin)
	assert.Equal(t, "Rejected", w.render(old).phase(), "its profile is missing")

	w.put(profile("a"))
	assert.Equal(t, []string{
		"Rejected", "Ready", "Rejected",
	}, each([]string{young, old, twin}, func(s string) string { return w.render(s).phase() }))
	w.write(w.render(profile("a")))
	held := w.renderDeletion(profile("a"))
	assert.Contains(t, held.HoldDeletion, "c-old")
	assert.Contains(t, held.config("config.json"), `"remoteClusterID":"c-old"`)
}

func TestMappingsAreCombined(t *testing.T) {
	mapping := func(name, remote, pools string) string {
		return source("ClientProfileMapping", name,
			"mappings: [{localClientProfile: a, remoteClientProfile: "+remote+", blockPoolIdMapping: ["+pools+"]}]")
	}
	first := mapping("m1", "east", "['5', '6']")
	w := newWorld(t, mapping("m2", "west", ""), mapping("m3", "east", "['7', '8'], ['5', '6']"))
	assert.JSONEq(t, `[
		{"clusterIdMapping": {"a": "east"}, "RBDPoolIDMapping": [{"5": "6"}, {"7": "8"}]},
		{"clusterIdMapping": {"a": "west"}}]`, w.render(first).config("cluster-mapping.json"))
	assert.Equal(t, "[]", newWorld(t, first, liveConfig(t, "")).renderDeletion(first).config("cluster-mapping.json"))
}

func BenchmarkProfile(b *testing.B) {
	for _, n := range []int{1, 10, 100} {
		b.Run(fmt.Sprintf("among %d", n), func(b *testing.B) {
			w := newWorld(b, connection)
			for i := range n {
				w.put(profile(fmt.Sprint("p", i)))
			}
			for b.Loop() {
				w.render(profile("p0"))
			}
		})
	}
}
