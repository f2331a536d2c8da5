package csiconfig_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/cephtest"
)

const (
	configName = "ceph-csi-config"
	deleted    = "deletionTimestamp: '2030-01-01T00:00:00Z'"
)

var (
	newWorld, source, withMeta = cephtest.NewWorld, cephtest.Source, cephtest.WithMeta

	connection = source("CephConnection", "lab", "monitors: [m1]")
	rbdDriver  = source("Driver", "rbd.csi.ceph.com", "")
)

func volume(name, driverType, clusterID string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, "+
		"spec: {csi: {driver: %s.csi.ceph.com, volumeAttributes: {clusterID: %s}}}}", name, driverType, clusterID)
}

func profile(name string) string {
	return source("ClientProfile", name, "cephConnectionRef: {name: lab}")
}

func plainRecord(name string) string {
	return `{"clusterID":"` + name + `","monitors":["m1"],"nfs":{}}`
}

func liveConfig(t *testing.T, records string) string {
	return cephtest.ConfigMap(cephtest.Namespace, configName, "config.json: "+cephtest.ToJSON(t, records))
}

func replication(name, created string) string {
	spec := "localClientProfile: a, remoteClientProfile: " + name +
		", rbd: {poolMapping: [{name: fast, remoteID: '9'}]}"
	return withMeta(source("ClientProfileReplication", name, spec), "creationTimestamp: '"+created+"-01-01T00:00:00Z'")
}

func config(r cephtest.Result, key string) string {
	return cephtest.Decoded[corev1.ConfigMap](r, "ConfigMap", configName).Data[key]
}

func phase(r cephtest.Result) string {
	var status struct {
		Phase string `json:"phase"`
	}
	require.NoError(r.T, provider.Object(r.Status).Decode(&status))
	return status.Phase
}

// write stores the rendered ConfigMap, as Orlop would.
func write(w *cephtest.World, r cephtest.Result) {
	w.Put(string(r.Find("ConfigMap", configName).Object))
}

func TestRecordHoldsEveryField(t *testing.T) {
	w := newWorld(t, replication("far", "2030"),
		source("CephConnection", "lab",
			"monitors: [m2, m1], rbdMirrorDaemonCount: 3, readAffinity: {crushLocationLabels: [rack]}"))
	r := w.Render(source("ClientProfile", "a", `cephConnectionRef: {name: lab},
		cephFs: {subVolumeGroup: g, radosNamespace: f, kernelMountOptions: {z: "1", k: ""},
			fuseMountOptions: {u: v}, cephCsiSecrets: {controllerPublishSecret: {name: s1}}},
		rbd: {radosNamespace: r, cephCsiSecrets: {controllerPublishSecret: {name: s2, namespace: keys},
			nodePublishSecret: {name: s3}}},
		nvmeof: {radosNamespace: o, cephCsiSecrets: {controllerPublishSecret: {name: s4}}}`))
	assert.JSONEq(t, `[{
		"clusterID": "a", "monitors": ["m2", "m1"], "nfs": {},
		"cephFS": {"subvolumeGroup": "g", "radosNamespace": "f", "kernelMountOptions": "k,z=1",
			"fuseMountOptions": "u=v", "controllerPublishSecretRef": {"name": "s1"}},
		"rbd": {"radosNamespace": "r", "mirrorCount": 3, "mirrorDaemonCount": 3,
			"controllerPublishSecretRef": {"name": "s2", "namespace": "keys"}, "nodePublishSecretRef": {"name": "s3"}},
		"nvmeof": {"radosNamespace": "o", "controllerPublishSecretRef": {"name": "s4"}},
		"readAffinity": {"enabled": true, "crushLocationLabels": ["rack"]},
		"replicationDestination": {"remoteClusterID": "far", "rbd": {"remotePoolMapping": {"fast": {"poolID": "9"}}}}
	}]`, config(r, "config.json"))
	assert.Equal(t, "Ready", phase(r))
	assert.Equal(t, provider.OwnershipLinked, r.Find("CephConnection", "lab").Ownership)
	assert.NotContains(t, config(w.Render(profile("b")), "config.json"), "mirror", "the count is for profiles with rbd")
}

func TestProfilesAgreeOnTheRecords(t *testing.T) {
	w := newWorld(t, connection, profile("a"), profile("b"), withMeta(profile("leaving"), deleted),
		source("ClientProfile", "broken", ""))
	a := w.Render(profile("a"))
	assert.Equal(t, "["+plainRecord("a")+","+plainRecord("b")+"]", config(a, "config.json"))
	assert.Equal(t, a.Find("ConfigMap", configName), w.Render(profile("b")).Find("ConfigMap", configName))
}

func TestHandWrittenRecordsAreKeptWhole(t *testing.T) {
	const theirs = `{"zeta":"<&>","clusterID":"manual","big":12345678901234567890},{"note":1}`
	w := newWorld(t, connection, liveConfig(t, `[{"clusterID": "a", "monitors": ["edited"]}, `+theirs+"]\r\n"))
	r := w.Render(profile("a"))
	assert.Equal(t, "["+theirs+","+plainRecord("a")+"]", config(r, "config.json"))
	write(w, r)
	assert.JSONEq(t, "["+theirs+"]", config(w.RenderDeletion(profile("a")), "config.json"))
	assert.Equal(t, "["+theirs+","+plainRecord("b")+"]", config(w.Render(profile("b")), "config.json"),
		"a has gone without cleanup")
}

func TestHandWrittenRecordsSaveTheConfigMap(t *testing.T) {
	for records, saved := range map[string]bool{
		"": false, `[{"clusterID": "a"}]`: false, `[{"clusterID": "manual"}]`: true, "[oops": true,
	} {
		w := newWorld(t, withMeta(liveConfig(t, records), "annotations: {orlop.dev/ceph-profiles: a}"))
		assert.Equal(t, saved, w.RenderDeletion(rbdDriver).Find("ConfigMap", configName).Release, records)
	}
}

func TestProfileThatNeverHadARecordLeavesTheNamesake(t *testing.T) {
	const theirs = `[{"clusterID":"a","monitors":["manual"]}]`
	w := newWorld(t, liveConfig(t, theirs))
	write(w, w.Render(profile("a")))
	assert.JSONEq(t, theirs, config(w.RenderDeletion(profile("a")), "config.json"))
}

func TestUnreadableRecordsAreNotEmpty(t *testing.T) {
	w := newWorld(t, connection, liveConfig(t, `[{"clusterID": "manual",}]`))
	r := w.Render(profile("a"))
	assert.Equal(t, []string{"ConfigMap " + configName}, r.Kept())
	assert.Equal(t, "Failed", phase(r))
	assert.Contains(t, w.RenderDeletion(profile("a")).HoldDeletion, "config.json")
}

func TestProfileWithoutItsConnection(t *testing.T) {
	adopted := withMeta(liveConfig(t, "["+plainRecord("a")+"]"),
		"ownerReferences: [{apiVersion: csi.ceph.io/v1, kind: ClientProfile, name: a}]")
	w := newWorld(t, adopted)
	r := w.Render(profile("a"))
	assert.Equal(t, "Failed", phase(r))
	assert.Contains(t, r.Problems[0].Message, "CephConnection storage/lab does not exist")
	assert.Equal(t, "["+plainRecord("a")+"]", config(r, "config.json"), "mounted volumes still need the record")

	write(w, r)
	r = w.RenderDeletion(profile("a"))
	assert.Empty(t, r.HoldDeletion)
	assert.Equal(t, "[]", config(r, "config.json"))
	assert.Empty(t, newWorld(t).RenderDeletion(profile("a")).Objects, "a namespace that is going gets no new ConfigMap")
}

func TestOldestReplicationIsInForce(t *testing.T) {
	young, old, twin := replication("b-young", "2031"), replication("c-old", "2030"), replication("d-twin", "2030")
	w := newWorld(t, connection, young, old, twin)
	assert.Equal(t, "Rejected", phase(w.Render(old)), "its profile is missing")

	w.Put(profile("a"))
	for replication, want := range map[string]string{young: "Rejected", old: "Ready", twin: "Rejected"} {
		assert.Equal(t, want, phase(w.Render(replication)), replication)
	}
	write(w, w.Render(profile("a")))
	held := w.RenderDeletion(profile("a"))
	assert.Contains(t, held.HoldDeletion, "c-old")
	assert.Contains(t, config(held, "config.json"), `"remoteClusterID":"c-old"`)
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
		{"clusterIdMapping": {"a": "west"}}]`, config(w.Render(first), "cluster-mapping.json"))
	assert.Equal(t, "[]", config(newWorld(t, first, liveConfig(t, "")).RenderDeletion(first), "cluster-mapping.json"))
}

func TestAProfileKeepsItsRecordForItsVolumes(t *testing.T) {
	going := withMeta(profile("a"), deleted)
	w := newWorld(t, connection, going, rbdDriver, volume("elsewhere", "cephfs", "a"), volume("other", "rbd", "b"))
	recordsOfSibling := func() string {
		return config(w.Render(profile("b")), "config.json")
	}
	assert.Empty(t, w.RenderDeletion(going).HoldDeletion)
	assert.NotContains(t, recordsOfSibling(), `"clusterID":"a"`)

	w.Put(volume("data", "rbd", "a"))
	assert.Contains(t, w.RenderDeletion(going).HoldDeletion, "are deleted: data;")
	assert.Contains(t, recordsOfSibling(), `"clusterID":"a"`)
	assert.Empty(t, w.RenderDeletion(withMeta(going, "annotations: {orlop.dev/delete-in-use: 'true'}")).HoldDeletion)
}

func BenchmarkProfile(b *testing.B) {
	for _, n := range []int{1, 10, 100} {
		b.Run(fmt.Sprintf("among %d", n), func(b *testing.B) {
			w := newWorld(b, connection)
			for i := range n {
				w.Put(profile(fmt.Sprint("p", i)))
			}
			for b.Loop() {
				w.Render(profile("p0"))
			}
		})
	}
}
