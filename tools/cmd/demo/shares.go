package main

import (
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// account is the storage account of azure-blob.yaml.
const account = "acct1"

func grantShares(d *demo) {
	d.apply("azure-blob.yaml",
		"REPLACE-WITH-THE-ACCOUNT-KEY", d.azurite.Key(account),
		"http://127.0.0.1:10000", d.azurite.URL)
	require.False(d, d.boundVolume("ingest", "census").Spec.CSI.ReadOnly)
	for _, tenant := range []string{"economics", "health"} {
		require.True(d, d.boundVolume(tenant, "census").Spec.CSI.ReadOnly)
		require.False(d, d.boundVolume(tenant, "scratch").Spec.CSI.ReadOnly)
	}
	d.settleShares(3, 2)
	d.kubectl("get", "pvc", "--all-namespaces", "-o",
		"custom-columns=NAMESPACE:.metadata.namespace,NAME:.metadata.name,STATUS:.status.phase,"+
			"MODES:.status.accessModes[*],VOLUME:.spec.volumeName")

	containers := d.azurite.Containers(d, account)
	require.Equal(d, []string{"census", "scratch-economics", "scratch-health"}, containers)
	d.say("Containers made in Azurite: %s", strings.Join(containers, ", "))
	writes := d.host.Writes(0)
	require.NotEmpty(d, writes)
	d.say("The API server's audit log shows %d writes by Orlop.", len(writes))
}

func relabelTenant(d *demo) {
	d.env.Namespace("visitors", nil)
	d.kubectl("label", "namespace", "visitors", "team=analysts")
	d.boundVolume("visitors", "census")
	d.boundVolume("visitors", "scratch")
	d.say("visitors/census and visitors/scratch are Bound.")

	d.kubectl("label", "namespace", "visitors", "team-")
	d.env.WaitGone(claim("visitors", "census"))
	d.env.WaitGone(claim("visitors", "scratch"))
	require.Contains(d, d.azurite.Containers(d, account), "scratch-visitors")
	d.say("Both claims are gone. The data in scratch-visitors is kept.")
}

func repairClaim(d *demo) {
	const blob, text = "notes.txt", "still here"
	d.writeBlob(d.containerOf("health", "scratch"), blob, text)

	pvc := claim("health", "scratch")
	d.env.Get(pvc)
	deleted := pvc.UID
	d.kubectl("delete", "pvc", "scratch", "--namespace", "health", "--wait=false")
	d.env.WaitFor(pvc, func() bool { return pvc.UID != deleted })

	container := d.containerOf("health", "scratch")
	content := d.readBlob(container, blob)
	require.Equal(d, text, content)
	d.say("A new health/scratch is Bound to %s, whose %s says %q.", container, blob, content)
}

func restartPlugin(d *demo) {
	killed := d.host.KillPlugin("azure-blob")
	d.say("$ kill -9 %d   # orlop-provider-azure-blob", killed)
	d.env.Namespace("climate", map[string]string{"team": "analysts"})
	d.boundVolume("climate", "scratch")
	require.Contains(d, d.azurite.Containers(d, account), "scratch-climate")
	restarted := d.host.PluginPID("azure-blob")
	require.NotEqual(d, killed, restarted)
	d.say("It runs again as process %d, and has made scratch-climate for a new tenant.", restarted)
	d.settleShares(4, 3)
}

func restartHost(d *demo) {
	d.host.WaitIdle()
	mark := d.env.Mark()
	d.host.Restart()
	d.host.WaitIdle()
	require.Empty(d, d.host.Writes(mark))
	d.say("The API server's audit log shows %d reads and no write since the restart.", len(d.host.Requests(mark)))
}

func claim(namespace, name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(namespace, name)}
}

// boundVolume waits until a claim is bound, and returns its volume.
func (d *demo) boundVolume(namespace, name string) *corev1.PersistentVolume {
	pvc := claim(namespace, name)
	d.env.WaitFor(pvc, func() bool { return pvc.Status.Phase == corev1.ClaimBound })
	volume := &corev1.PersistentVolume{ObjectMeta: e2e.Named(pvc.Spec.VolumeName)}
	d.env.Get(volume)
	return volume
}

// settleShares waits until both Shares are Ready, with so many claims bound.
func (d *demo) settleShares(census, scratch int32) {
	for name, bound := range map[string]int32{"census": census, "scratch": scratch} {
		share := &v1alpha1.Share{ObjectMeta: e2e.Named(name)}
		d.env.WaitFor(share, func() bool { return share.Status.Bound == bound })
		d.env.WaitReady(share)
	}
}
