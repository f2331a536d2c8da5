package gitops_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// addDeletingShares adds Shares that delete their data, each a container of its name with one blob.
func (s *site) addDeletingShares(names ...string) (blobs map[string][]string) {
	for _, name := range names {
		s.shares[name] = "deletionPolicy: Delete, parameters: {container: SITE-" + name + "}, writers: " + members
	}
	s.settle()
	for _, name := range names {
		s.store("SITE-"+name, "blob")
	}
	return s.blobs(s.t)
}

func byHand(name, source string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s}, spec: {capacity: {storage: 1Gi},
  accessModes: [ReadWriteMany], storageClassName: by-hand, csi: {%s}}}`, name, source)
}

func TestOnlyTheSharesFolderIsDeleted(t *testing.T) {
	s := newSite(t, "folder", "ann")
	s.shares["data"] = "deletionPolicy: Delete, parameters: {container: SITE-all, subdirectory: a}, writers: " + members
	assert.Contains(t, s.plan(), "there is no deletionDelay")
	s.settle()
	s.store("SITE-all", "a/own", "a/b/own", "ab/other", "top")
	s.prune("data")
	assert.Equal(t, map[string][]string{"folder-all": {"ab/other", "top"}}, s.blobs(t))
}

func TestWhateverElseNamesAVolumeKeepsIt(t *testing.T) {
	s := newSite(t, "named", "ann")
	want := s.addDeletingShares("handle", "class", "free")
	s.Apply(byHand("named", `driver: blob.csi.azure.com, volumeHandle: "rg#acct1#named-handle"`) + "\n---\n" +
		byHand("named-elsewhere", `driver: blob.csi.azure.com, volumeHandle: "rg#acct2#named-free"`) + `
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: named}, provisioner: blob.csi.azure.com,
  parameters: {containerName: named-class}}`)
	clear(s.shares)
	assert.Contains(t, s.plan(), "volume named-handle is kept, since PersistentVolume named uses or names it")
	s.prune("handle", "class", "free")
	delete(want, "named-free")
	assert.Equal(t, want, s.blobs(t))
}

func TestAPVWithTheSameAssignedHandleKeepsAVolume(t *testing.T) {
	s := newSite(t, "assigned", "ann")
	s.Patch(s.backend(), "spec: {provider: assigning, secretRef: null, config: null}")
	const spec = "deletionPolicy: Delete, writers: " + members
	s.shares["used"], s.shares["free"] = spec, spec
	s.settle()
	source := s.volumeOf(s.claim("ann", "used")).Spec.CSI
	s.Apply(byHand("assigned", fmt.Sprintf("driver: %s, volumeHandle: %q", source.Driver, source.VolumeHandle)))
	s.prune("used", "free")
	outcomes := map[string]string{}
	for _, l := range s.logged("volume") {
		outcomes[l.Volume] = l.Msg
	}
	assert.Equal(t, map[string]string{"assigned-used": "volume kept", "assigned-free": "volume deleted"}, outcomes)
}

func TestAnOrphaningDeletionKeepsTheData(t *testing.T) {
	s := newSite(t, "orphan", "ann")
	want := s.addDeletingShares("seen", "unseen", "foreground")
	remove := func(name string, policy metav1.DeletionPropagation) *v1alpha1.Share {
		require.NoError(t, s.Client.Delete(t.Context(), s.share(name), client.PropagationPolicy(policy)))
		return s.share(name)
	}
	s.WaitGone(remove("seen", metav1.DeletePropagationOrphan))
	s.WaitGone(remove("foreground", metav1.DeletePropagationForeground))

	t.Log("the garbage collector takes the sign away while Orlop is down")
	s.host.Stop()
	unseen := remove("unseen", metav1.DeletePropagationOrphan)
	s.WaitFor(unseen, func() bool { return len(unseen.Finalizers) == 1 })
	s.host.Start()
	s.WaitGone(unseen)
	s.WaitGone(&corev1.ConfigMap{ObjectMeta: e2e.In("orlop-system", "orlop-share-"+string(unseen.UID))})
	delete(want, "orphan-foreground")
	assert.Equal(t, want, s.blobs(t))
}

func TestAPausedBackendLosesNoData(t *testing.T) {
	s := newSite(t, "paused", "ann")
	want := s.addDeletingShares("data")
	s.Patch(s.backend(), `metadata: {annotations: {orlop.dev/paused: "true"}}`)
	s.Delete(s.share("data"))
	assert.Contains(t, s.WaitReason(s.share("data"), v1alpha1.ReasonPaused).Message, "Backend paused is paused")
	assert.Equal(t, want, s.blobs(t))

	s.Patch(s.backend(), `metadata: {annotations: {orlop.dev/paused: null}}`)
	s.WaitGone(s.share("data"))
	assert.Empty(t, s.blobs(t))
}

func TestARetainShareKeepsItsDataWhicheverGoesFirst(t *testing.T) {
	s := newSite(t, "both", "ann")
	want := s.addDeletingShares("first", "last", "together")
	for container := range want {
		s.shares["keeps-"+container] = "parameters: {container: " + container + "}, readers: " + members
	}
	s.settle()
	s.prune("first", "keeps-both-last", "together", "keeps-both-together")
	s.prune("keeps-both-first", "last")
	assert.Equal(t, want, s.blobs(t))
}

func TestTheLogSaysWhatBecameOfEachTenantsVolume(t *testing.T) {
	s := newSite(t, "each", "ann", "gone")
	s.shares["home"] = "perTenant: true, deletionPolicy: Delete, parameters: {container: 'SITE-of-{tenant}'}, " +
		"writers: " + members
	s.settle()
	gone := &corev1.Namespace{ObjectMeta: e2e.Named("each-gone")}
	s.Delete(gone)
	s.WaitGone(gone)
	s.prune("home")
	var said []string
	for _, l := range s.logged("volume ") {
		if l.Msg != "volume made" {
			said = append(said, l.Msg+" "+l.Volume+": "+l.Reason)
		}
	}
	assert.Equal(t, []string{
		"volume deleted each-of-each-ann: the Share is deleted, and its deletionPolicy is Delete",
		"volume kept each-of-each-gone: its tenant each-gone no longer exists",
	}, said)
}

func TestDeletingTheCRDDeletesNoData(t *testing.T) {
	// It takes every Share with it, so it has a cluster of its own.
	env := e2e.Start(t, e2e.Options{Providers: []string{"azure-blob"}})
	s := siteIn(t, env, "crd", "ann")
	want := s.addDeletingShares("one", "two")
	crd := e2e.Object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "shares.orlop.dev")
	s.Delete(crd)
	s.WaitGone(crd)
	assert.Equal(t, want, s.blobs(t))
}
