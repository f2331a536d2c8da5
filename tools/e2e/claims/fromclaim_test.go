package claims_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// lend binds a claim to a PV that an administrator has written. Both get modes.
func (m *team) lend(name, modes, source string) {
	m.site.Apply(m.site.expand("{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s-%[2]s}, spec: "+
		"{capacity: {storage: 1Gi}, claimRef: {namespace: %[1]s, name: %[2]s}, %[3]s, %[4]s}}",
		m.name, name, modes, source))
	m.site.waitAvailable(m.name + "-" + name)
	m.Apply(m.claimText(name, "storageClassName: '', volumeName: "+m.name+"-"+name+", "+modes))
	m.bound(name)
}

// waitAvailable waits until the binder has seen a PV. A claim that comes sooner waits 15 s for a resync.
func (s *site) waitAvailable(name string) {
	volume := &corev1.PersistentVolume{ObjectMeta: e2e.Named(name)}
	s.WaitFor(volume, func() bool { return volume.Status.Phase == corev1.VolumeAvailable })
}

const (
	many      = "accessModes: [ReadWriteMany]"
	inTreeNFS = "nfs: {server: nfs.invalid, path: /exports/models}"
)

func isGuarded(claim *corev1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(claim.Finalizers, func(finalizer string) bool {
		return strings.HasPrefix(finalizer, v1alpha1.FinalizerSharedPrefix)
	})
}

func TestAShareGivesOthersAClaimsDataAndLeavesItToItsOwner(t *testing.T) {
	t.Parallel()
	s := newSite(t, "from")
	ml, web, etl := s.team("ml"), s.team("web"), s.team("etl")
	const spec = fromMine + "claimName: models, readers: {selector: {matchLabels: {site: $}}}"
	share := s.share("$", spec+", writers: {namespaces: [$-etl]}")
	s.WaitReason(share, v1alpha1.ReasonClaimMissing)
	claim, first := ml.provision("models"), ml.volume("models")
	assert.Contains(t, s.WaitReady(share).Message, "2 of 2", "the owner needs no second claim")

	read, written := web.volume("models"), etl.volume("models")
	for _, second := range []*corev1.PersistentVolume{read, written} {
		assert.Equal(t, first.Name, folderOf(second))
		assert.NotEqual(t, first.Spec.CSI.VolumeHandle, second.Spec.CSI.VolumeHandle)
		assert.Equal(t, corev1.PersistentVolumeReclaimRetain, second.Spec.PersistentVolumeReclaimPolicy)
		assert.NotContains(t, second.Annotations, "pv.kubernetes.io/provisioned-by")
		assert.Equal(t, first.Spec.Capacity, second.Spec.Capacity)
	}
	assert.Equal(t, []string{"ro"}, read.Spec.MountOptions)
	assert.Empty(t, written.Spec.MountOptions)

	s.share("$", spec)
	s.WaitFor(written, func() bool { return written.Spec.CSI.ReadOnly })
	s.WaitReady(share)
	s.Delete(share)
	s.WaitGone(share)
	web.WaitGone(web.claim("models"))
	after := ml.bound("models")
	assert.Equal(t, claim.UID, after.UID)
	assert.False(t, isGuarded(after))
	assert.Equal(t, first.ResourceVersion, ml.volume("models").ResourceVersion, "nothing has written the first PV")
	assert.DirExists(t, driver(t).ClaimDir(s.Env, ml.name, "models"))
}

func TestWhatCannotBeSharedIsRefusedByName(t *testing.T) {
	t.Parallel()
	s := newSite(t, "kinds")
	ml, web := s.team("ml"), s.team("web")
	share := func(claim string) *v1alpha1.Share {
		return s.share("$-"+claim, "fromClaim: {namespace: $-ml, name: "+claim+"}, writers: {namespaces: [$-web]}")
	}
	for name, c := range map[string]struct{ modes, source, want string }{
		"rbd": {many, "csi: {driver: rbd.csi.ceph.com, volumeHandle: kinds-rbd}", "driver rbd.csi.ceph.com"},
		"raw": {
			many + ", volumeMode: Block", "csi: {driver: nfs.csi.k8s.io, volumeHandle: kinds-raw}", "block volume",
		},
		"host": {many, "hostPath: {path: /nowhere}", "hostPath"},
	} {
		ml.lend(name, c.modes, c.source)
		assert.Contains(t, s.WaitReason(share(name), "Unsupported").Message, c.want)
		assert.False(t, isGuarded(ml.bound(name)))
	}

	ml.lend("tree", "accessModes: [ReadOnlyMany]", inTreeNFS)
	tree := share("tree")
	s.WaitReady(tree)
	second := web.volume(tree.Name)
	assert.Equal(t, &corev1.NFSVolumeSource{Server: "nfs.invalid", Path: "/exports/models", ReadOnly: true},
		second.Spec.NFS)
	assert.Equal(t, []string{"ro"}, second.Spec.MountOptions, "a writer gets no more than the claim has")
	assert.Contains(t, strings.Join(tree.Status.Warnings, ""), "spec.writers only read")

	ml.lend("blob", many, "csi: {driver: blob.csi.azure.com, volumeHandle: 'group#account#container##ml#'}")
	s.WaitReady(share("blob"))
	assert.Equal(t, "container", web.volume("kinds-blob").Spec.CSI.VolumeAttributes["containerName"])

	for spec, want := range map[string]string{
		fromMine + "backend: b":             "leave out backend",
		fromMine + "perTenant: true":        "leave out backend",
		fromMine + "deletionPolicy: Delete": "never deletes it",
		"backend: b":                        "spec.capacity: Required value",
		"capacity: 1Gi":                     "spec.backend: Required value",
	} {
		text := s.expand("{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: $}, spec: {%s}}", spec)
		require.ErrorContains(t, s.TryApply(text), want)
	}
	require.ErrorContains(t, s.TryApply(s.expand("{apiVersion: orlop.dev/v1alpha1, kind: Share, "+
		"metadata: {name: $-tree}, spec: {fromClaim: {namespace: $-ml, name: blob}}}")), "keeps to the claim")

	s.MustOrlop("release", "share/"+tree.Name)
	assert.False(t, isGuarded(ml.bound("tree")), "a released Share keeps no claim from being deleted")
}

func TestACephFSClaimIsSharedOnlyWithASecretThatCanMountIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, "rook")
	ml, web := s.team("ml"), s.team("web")
	secret := func(name, prefix string) {
		data := map[string]string{prefix + "ID": "node", prefix + "Key": "key"}
		s.Create(&corev1.Secret{ObjectMeta: e2e.In(ml.name, name), StringData: data})
	}
	secret("node", "admin")
	ml.lend("models", many, "csi: {driver: rook.cephfs.csi.ceph.com, volumeHandle: rook-1, "+
		"nodeStageSecretRef: {namespace: $-ml, name: node}, volumeAttributes: {clusterID: c, subvolumePath: /a}}")
	const toReader = fromMine + "readers: {namespaces: [$-web]}"
	share := s.share("$", toReader)
	assert.Contains(t, s.WaitReason(share, v1alpha1.ReasonSecretMissing).Message,
		"userID and userKey into one of the Secrets [rook-ml/node rook-ml/node-user]")
	assert.Empty(t, s.Kubectl("get", "pvc", "-n", web.name, "-o", "name").Stdout)

	secret("node-user", "user")
	assert.Equal(t, "node-user", web.volume("rook").Spec.CSI.NodeStageSecretRef.Name)
	s.WaitReady(share)
	assert.NotContains(t, s.MustOrlop("why", web.name+"/rook"), "To do", "a preview agrees with the host")
}

func TestADeletedClaimWaitsForTheGracePeriodAndForNoReader(t *testing.T) {
	t.Parallel()
	s := newSite(t, "grace")
	ml, web := s.team("ml"), s.team("web")
	first := ml.provision("models")
	offer, request := ml.offer("models", toWeb+", gracePeriod: 1h"), web.request("models", models)
	web.WaitReady(request)
	second := web.volume("models")
	pod := web.hold("models")
	web.Patch(web.claim("models"), "metadata: {annotations: {orlop.dev/paused: 'true'}}")

	ml.Delete(first)
	ml.Get(first)
	end := first.DeletionTimestamp.Add(time.Hour).UTC().Format(time.RFC3339)
	assert.Contains(t, ml.WaitReason(offer, v1alpha1.ReasonClaimDeleting).Message, end)
	assert.Contains(t, web.WaitReason(request, v1alpha1.ReasonClaimDeleting).Message, end)
	assert.Contains(t, ml.event(v1alpha1.ReasonClaimDeleting), end)
	assert.Contains(t, web.event(v1alpha1.ReasonClaimDeleting), end)
	web.bound("models")

	ml.Get(first)
	short := time.Since(first.DeletionTimestamp.Time).Round(time.Second) + 2*time.Second
	ml.offer("models", toWeb+", gracePeriod: "+short.String())
	ml.WaitGone(first)
	assert.False(t, time.Now().Before(first.DeletionTimestamp.Add(short)))
	s.Get(second)
	assert.Equal(t, "withdrawn", second.Labels[v1alpha1.LabelClosed], "it was closed before the first claim went")
	web.WaitReason(request, v1alpha1.ReasonClaimGone)
	assert.Contains(t, web.event("Withdrawn"), "closes the claim to new pods")

	t.Log("a new claim of that name takes a new offer, which does not wait for the old one's pods")
	ml.provision("models")
	ml.WaitFor(offer, func() bool {
		return strings.Contains(offer.Status.Conditions[0].Message, "is not the one that was shared")
	})
	ml.Delete(offer)
	ml.WaitGone(offer)
	etl := s.team("etl")
	ml.offer("models", "claimName: models, readers: {namespaces: [$-etl]}")
	assert.Equal(t, "read", etl.waitAccess(etl.request("models", models)))
	assert.Equal(t, ml.volume("models").Name, folderOf(etl.volume("models")))
	web.Delete(pod)
	s.WaitGone(second)
}

func (m *team) waitAccess(request *v1alpha1.VolumeRequest) string {
	m.WaitReady(request)
	return request.Status.Access
}

func TestAccessEndsAtOnceIfTheFinalizerIsStripped(t *testing.T) {
	t.Parallel()
	s := newSite(t, "strip")
	ml, web := s.team("ml"), s.team("web")
	first, unused := ml.provision("models"), ml.provision("unused")
	offer := ml.offer("models", toWeb+", gracePeriod: 30d")
	web.WaitReady(web.request("models", models))
	ml.Delete(first)
	ml.WaitReason(offer, v1alpha1.ReasonClaimDeleting)
	ml.Patch(first, "metadata: {finalizers: null}")
	web.WaitGone(web.claim("models"))
	ml.WaitReason(offer, v1alpha1.ReasonClaimGone)

	t.Log("a claim that nobody else has does not wait")
	ml.WaitReady(ml.offer("unused", "claimName: unused, gracePeriod: 30d, readers: {namespaces: [$-web]}"))
	require.True(t, isGuarded(ml.bound("unused")))
	ml.Delete(unused)
	ml.WaitGone(unused)
	s.WaitGone(&corev1.PersistentVolume{ObjectMeta: e2e.Named(unused.Spec.VolumeName)})
}
