package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

const (
	deletionTimeout = time.Minute
	// sidecarFinalizer keeps a content until csi-snapshotter has deleted its data.
	// The snapshot-controller adds it only to a content that is bound.
	sidecarFinalizer = "snapshot.storage.kubernetes.io/volumesnapshotcontent-bound-protection"
)

// Import makes a VolumeSnapshot from a handle, for a claim beside it to start from.
func (s Objects) Import(ctx context.Context, snapshot v1alpha1.Snapshot) error {
	if err := s.createContent(ctx, snapshot, retain); err != nil {
		return err
	}
	return s.create(ctx, snapshotResource, metav1.ObjectMeta{}, map[string]any{
		"source": map[string]string{"volumeSnapshotContentName": s.Name},
	})
}

// LastError returns the VolumeSnapshot's latest error, if it can be had.
func (s Objects) LastError(ctx context.Context) string {
	snapshot, _, _ := s.cluster.Find(ctx, snapshotResource, s.Namespace, s.Name)
	return snapshot.Text("status.error.message")
}

func (s Objects) createContent(ctx context.Context, snapshot v1alpha1.Snapshot, policy string) error {
	spec := map[string]any{
		"driver": snapshot.Driver, "deletionPolicy": policy,
		"source":            map[string]string{"snapshotHandle": snapshot.Handle},
		"volumeSnapshotRef": map[string]string{"namespace": s.Namespace, "name": s.Name},
	}
	if snapshot.VolumeMode != "" {
		spec["sourceVolumeMode"] = snapshot.VolumeMode
	}
	// A class may hold the driver's credentials, but naming one that is gone is an error.
	if snapshot.ClassName != "" {
		if _, found, err := s.cluster.Find(ctx, classResource, "", snapshot.ClassName); err != nil {
			return err
		} else if found {
			spec["volumeSnapshotClassName"] = snapshot.ClassName
		}
	}
	var metadata metav1.ObjectMeta
	if snapshot.Node != "" {
		metadata.Labels = map[string]string{labelNode: snapshot.Node}
	}
	if policy == remove {
		metadata.Finalizers = []string{sidecarFinalizer}
	}
	if secret := snapshot.DeletionSecret; secret != nil {
		metadata.Annotations = map[string]string{secretName: secret.Name, secretNamespace: secret.Namespace}
	}
	return s.create(ctx, contentResource, metadata, spec)
}

// DeleteAtDriver has the driver delete a snapshot, and waits until it has.
func DeleteAtDriver(ctx context.Context, cluster *kube.Cluster, snapshot v1alpha1.Snapshot) error {
	// It has no backup's label, or DeleteAllObjects would delete it too early.
	s := For(cluster, "", metav1.NamespaceDefault, "expire "+snapshot.Driver+" "+snapshot.Handle)
	if err := s.createContent(ctx, snapshot, remove); err != nil {
		return err
	}
	var lastError string
	err := kube.Poll(ctx, deletionTimeout, func() (bool, error) {
		content, found, err := cluster.Find(ctx, contentResource, "", s.Name)
		if !found {
			return true, err
		}
		lastError = content.Text("status.error.message")
		// Deleted before the sidecar has taken it up, it would go without its data.
		takenUp := content.Text("status.snapshotHandle") != ""
		if !content.Terminating() && (takenUp || strings.Contains(lastError, "can not find snapshot")) {
			return false, cluster.Delete(ctx, content)
		}
		return false, nil
	})
	if errors.Is(err, kube.ErrTimeout) {
		return fmt.Errorf("the driver %s has not deleted the snapshot %s: %s", snapshot.Driver, snapshot.Handle,
			cmp.Or(lastError, "check that its csi-snapshotter and the snapshot-controller run"))
	}
	return err
}

// DeleteAllObjects deletes the VolumeSnapshots and contents that restores of a backup have left.
func DeleteAllObjects(ctx context.Context, cluster *kube.Cluster, backup string) error {
	query := kube.Query{Labels: v1alpha1.LabelBackup + "=" + backup + "," + labelObjects}
	for _, r := range []*kube.Resource{snapshotResource, contentResource} {
		err := cluster.List(ctx, r, query, func(o kube.Object) error { return cluster.Delete(ctx, o) })
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}
