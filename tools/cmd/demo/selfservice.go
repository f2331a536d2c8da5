package main

import (
	"fmt"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

const (
	modelsClaim = `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: models, namespace: ml}
spec: {storageClassName: nfs, accessModes: [ReadWriteMany], resources: {requests: {storage: 1Ti}}}`
	// No provisioner runs in the demo, so this is the PV that one would make for the claim's UID.
	modelsVolume = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: pvc-%[1]s, annotations: {pv.kubernetes.io/provisioned-by: nfs.csi.k8s.io}}
spec:
  storageClassName: nfs
  accessModes: [ReadWriteMany]
  capacity: {storage: 1Ti}
  claimRef: {namespace: ml, name: models, uid: %[1]s}
  csi:
    driver: nfs.csi.k8s.io
    volumeHandle: pvc-%[1]s
    volumeAttributes: {server: nfs.invalid, share: /exports, subdir: pvc-%[1]s}`
	uninvited = `
apiVersion: orlop.dev/v1alpha1
kind: VolumeRequest
metadata: {name: models, namespace: guests}
spec: {offer: {namespace: ml, name: models}}`
)

func offerClaim(d *demo) {
	teams := map[string]*e2e.Env{}
	for _, name := range []string{"ml", "web", "guests"} {
		d.env.Namespace(name, nil)
		teams[name] = d.env.As("edit", name)
	}
	first := teams["ml"].Apply(modelsClaim)[0]
	volume := d.env.Apply(fmt.Sprintf(modelsVolume, first.GetUID()))[0]
	d.say("ml has an NFS claim. Each team has only the role edit, in its own namespace.")

	objects := e2e.Decode(d, d.manifest("self-service.yaml", "gracePeriod: 1h", "gracePeriod: 3s"))
	offer, request := objects[0], objects[1]
	teams["ml"].Create(offer)
	teams["web"].Create(request)
	d.say("web: %s", teams["web"].WaitReady(request).Message)
	second := d.boundVolume("web", "models")
	require.Equal(d, volume.GetName(), second.Spec.CSI.VolumeAttributes["subdir"])
	require.Contains(d, second.Spec.MountOptions, "ro")
	refused := teams["guests"].WaitReason(teams["guests"].Apply(uninvited)[0], v1alpha1.ReasonNotOffered)
	d.say("guests: %s", refused.Message)
	require.Contains(d, d.orlop("access", "--volume", volume.GetName()), "(claim ml/models)")

	teams["ml"].Delete(first)
	teams["ml"].WaitGone(first)
	teams["web"].WaitGone(claim("web", "models"))
	d.say("ml deletes its claim, and after the grace period web's goes too.")
	d.kubectl("get", "events", "--namespace", "web", "--no-headers", "-o", "custom-columns=:reason,:message",
		"--field-selector", "type=Warning,involvedObject.kind=PersistentVolumeClaim")

	ended := &v1alpha1.VolumeOffer{ObjectMeta: e2e.In("ml", "models")}
	d.env.Get(ended)
	d.env.Delete(offer, volume)
	d.env.WaitGone(&v1alpha1.Share{ObjectMeta: e2e.Named(ended.Status.Share)})
	for name := range teams {
		d.env.Delete(&corev1.Namespace{ObjectMeta: e2e.Named(name)})
	}
	for name := range teams {
		d.env.WaitGone(&corev1.Namespace{ObjectMeta: e2e.Named(name)})
	}
}
