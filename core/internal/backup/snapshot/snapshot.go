// Package snapshot takes, imports and deletes CSI snapshots. A backup keeps only
// a snapshot's handle. The Kubernetes objects exist only while a job needs them,
// so a snapshot outlives its namespace and its cluster.
package snapshot

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
)

// Group is the snapshot API's.
const Group = "snapshot.storage.k8s.io"

const (
	// labelObjects finds a content after its VolumeSnapshot has gone.
	labelObjects    = "orlop.dev/snapshot"
	secretName      = "snapshot.storage.kubernetes.io/deletion-secret-name"
	secretNamespace = "snapshot.storage.kubernetes.io/deletion-secret-namespace"
	// labelNode gives a content to the csi-snapshotter of one node.
	labelNode = "snapshot.storage.kubernetes.io/managed-by"
	retain    = "Retain"
	remove    = "Delete"
)

var (
	classResource    = &kube.Resource{ID: kube.SnapshotClasses, Version: "v1", Kind: "VolumeSnapshotClass"}
	contentResource  = &kube.Resource{ID: kube.SnapshotContents, Version: "v1", Kind: "VolumeSnapshotContent"}
	snapshotResource = &kube.Resource{ID: kube.Snapshots, Version: "v1", Kind: "VolumeSnapshot", Namespaced: true}
)

// Objects is a VolumeSnapshot and its content.
type Objects struct {
	Namespace, Name string
	cluster         *kube.Cluster
	backup          string
}

// For names the objects of a job. The same purpose gives the same name, so a
// job that is repeated after a crash finds what it made.
func For(cluster *kube.Cluster, backup, namespace, purpose string) Objects {
	return Objects{
		Namespace: namespace, Name: "orlop-" + apply.Hash([]byte(purpose)), cluster: cluster, backup: backup,
	}
}

func (s Objects) labels() map[string]string {
	return map[string]string{v1alpha1.LabelBackup: s.backup, labelObjects: s.Name}
}

func (s Objects) create(ctx context.Context, r *kube.Resource, metadata metav1.ObjectMeta, spec map[string]any) error {
	metadata.Name, metadata.Labels = s.Name, labels.Merge(metadata.Labels, s.labels())
	body, err := json.Marshal(map[string]any{
		"apiVersion": r.APIVersion(), "kind": r.Kind, "metadata": metadata, "spec": spec,
	})
	if err != nil {
		return err
	}
	if _, _, err = s.cluster.Create(ctx, r, s.Namespace, body); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create %s %s: %w", r.Kind, s.Name, err)
	}
	return nil
}

// Cut asks for a snapshot of a claim.
func (s Objects) Cut(ctx context.Context, claim, class string) error {
	return s.create(ctx, snapshotResource, metav1.ObjectMeta{}, map[string]any{
		"volumeSnapshotClassName": class, "source": map[string]string{"persistentVolumeClaimName": claim},
	})
}

// Progress is how far a snapshot has come.
type Progress struct {
	// Asked says that the VolumeSnapshot exists.
	Asked bool
	// Snapshot is nil until it is cut.
	Snapshot *v1alpha1.Snapshot
	// LastError is the latest error. The snapshot controllers go on trying.
	LastError string
}

// Follow looks at the snapshot and, once it is cut, keeps it from going with its objects.
func (s Objects) Follow(ctx context.Context) (Progress, error) {
	asked, content, err := s.find(ctx)
	if err != nil || asked == nil {
		return Progress{}, err
	}
	progress := Progress{Asked: true, LastError: asked.Text("status.error.message")}
	if content == nil {
		return progress, nil
	}
	progress.LastError = cmp.Or(content.Text("status.error.message"), progress.LastError)
	if content.Text("status.snapshotHandle") == "" {
		return progress, nil
	}
	progress.Snapshot = &v1alpha1.Snapshot{
		Driver: content.Text("spec.driver"), Handle: content.Text("status.snapshotHandle"),
		RestoreSize: content.Int("status.restoreSize"), VolumeMode: content.Text("spec.sourceVolumeMode"),
		ClassName:  content.Text("spec.volumeSnapshotClassName"),
		ReadyToUse: content.Text("status.readyToUse") == "true",
		Node:       content.Labels()[labelNode],
	}
	if name := content.Annotation(secretName); name != "" {
		progress.Snapshot.DeletionSecret = &v1alpha1.SecretReference{
			Namespace: content.Annotation(secretNamespace), Name: name,
		}
	}
	return progress, s.setPolicy(ctx, *content, retain)
}

func (s Objects) find(ctx context.Context) (asked, content *kube.Object, err error) {
	snapshot, found, err := s.cluster.Find(ctx, snapshotResource, s.Namespace, s.Name)
	if !found {
		return nil, nil, err
	}
	name := snapshot.Text("status.boundVolumeSnapshotContentName")
	if name == "" {
		return &snapshot, nil, nil
	}
	bound, found, err := s.cluster.Find(ctx, contentResource, "", name)
	// Whoever can write in the namespace could point a VolumeSnapshot at another's content.
	if !found || bound.Text("spec.volumeSnapshotRef.uid") != snapshot.Meta("uid") ||
		bound.Text("spec.source.volumeHandle") == "" {
		return &snapshot, nil, err
	}
	return &snapshot, &bound, nil
}

func (s Objects) setPolicy(ctx context.Context, content kube.Object, policy string) error {
	if content.Text("spec.deletionPolicy") == policy && content.Labels()[labelObjects] == s.Name {
		return nil
	}
	patch, err := json.Marshal(map[string]any{
		"metadata": map[string]any{"labels": s.labels()}, "spec": map[string]string{"deletionPolicy": policy},
	})
	if err != nil {
		return err
	}
	return s.cluster.Patch(ctx, content, patch)
}

func (s Objects) eachContent(ctx context.Context, visit func(kube.Object) error) error {
	err := s.cluster.List(ctx, contentResource, kube.Query{Labels: labelObjects + "=" + s.Name}, visit)
	return client.IgnoreNotFound(err)
}

// Delete deletes the objects. A snapshot that Follow has returned stays.
func (s Objects) Delete(ctx context.Context) error {
	snapshot, found, err := s.cluster.Find(ctx, snapshotResource, s.Namespace, s.Name)
	if found {
		err = s.cluster.Delete(ctx, snapshot)
	}
	if err != nil {
		return err
	}
	return s.eachContent(ctx, func(content kube.Object) error { return s.cluster.Delete(ctx, content) })
}

// DeleteWithSnapshot deletes the objects, and with them the snapshot that Cut asked for.
func (s Objects) DeleteWithSnapshot(ctx context.Context) error {
	setDeletePolicy := func(content kube.Object) error { return s.setPolicy(ctx, content, remove) }
	_, content, err := s.find(ctx)
	if content != nil {
		err = setDeletePolicy(*content)
	} else if err == nil {
		err = s.eachContent(ctx, setDeletePolicy)
	}
	if err != nil {
		return err
	}
	return s.Delete(ctx)
}
