package mover

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
)

// Volume is what a Job mounts, through a claim of its own.
type Volume struct {
	// Backend names the Backend or the CSI driver that has it.
	Backend string
	Claim   corev1.PersistentVolumeClaimSpec
	// Static is the claim's PV. Without it, the claim gets a new volume, which goes with it.
	Static   *corev1.PersistentVolumeSpec
	SubPath  string
	ReadOnly bool
	// Device says that Static is the tenant's own disk, and no new mount of a remote volume.
	Device bool
}

func (r *run) createVolume(ctx context.Context) error {
	v := r.task.Volume
	if v == nil {
		return nil
	}
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: r.metadata(), Spec: *v.Claim.DeepCopy()}
	if v.Static != nil {
		// The selector matches only its own PV. A claim with a volumeName would wait for the binder's next resync.
		claim.Spec.StorageClassName = new("")
		claim.Spec.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{labelTask: r.key.Name}}
	}
	if claim.Spec.DataSource != nil {
		if err := r.refuseFreeVolumes(ctx, claim); err != nil {
			return err
		}
	}
	if err := r.ensure(ctx, claim); err != nil {
		return fmt.Errorf("create its claim: %w", err)
	}
	if v.Static == nil {
		return nil
	}
	volume := &corev1.PersistentVolume{ObjectMeta: r.metadata(), Spec: *v.Static.DeepCopy()}
	volume.Namespace = ""
	volume.Spec.PersistentVolumeReclaimPolicy, volume.Spec.StorageClassName = corev1.PersistentVolumeReclaimRetain, ""
	volume.Spec.ClaimRef = &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	if err := r.ensure(ctx, volume); err != nil {
		return fmt.Errorf("create its PV: %w", err)
	}
	if volume.Spec.ClaimRef == nil || volume.Spec.ClaimRef.UID != claim.UID {
		return errors.Join(errors.New("its PV was made for an earlier claim"), r.delete(ctx, volume))
	}
	return nil
}

// refuseFreeVolumes fails if the binder would give the claim an existing PV, as it does even for a
// claim of a snapshot. That PV would be released with the claim, and its data perhaps deleted.
func (r *run) refuseFreeVolumes(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	claim.Spec.VolumeMode = cmp.Or(claim.Spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	encoded, err := json.Marshal(claim)
	if err != nil {
		return err
	}
	wanted := kube.Parse(kube.Claim, string(encoded))
	return r.base.Cluster.List(ctx, kube.Volume, kube.Query{}, func(volume kube.Object) error {
		if rewrite.IsFree(volume) && rewrite.MayBind(volume, wanted, rewrite.ClassOf(wanted)) {
			return job.Failf("its Job would get the free %s in place of a new volume; give that a claimRef", volume)
		}
		return nil
	})
}

// ensure creates an object, or reads the one that an earlier try made.
func (r *run) ensure(ctx context.Context, object client.Object) error {
	err := r.client.Create(ctx, object)
	if apierrors.IsAlreadyExists(err) {
		if err = r.client.Get(ctx, client.ObjectKeyFromObject(object), object); object.GetDeletionTimestamp() != nil {
			return errors.New("the last one is still being deleted")
		}
	}
	return err
}

// madeFor returns the PV that a provisioner made for a claim and that the claim still has, or nil.
func (m *Mover) madeFor(ctx context.Context, claim *corev1.PersistentVolumeClaim) (*corev1.PersistentVolume, error) {
	volume := &corev1.PersistentVolume{}
	var err error
	if claim.Spec.VolumeName != "" {
		err = m.client.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, volume)
	}
	ref, older := volume.Spec.ClaimRef, volume.CreationTimestamp.Before(&claim.CreationTimestamp)
	if ref == nil || ref.UID != claim.UID || older || volume.Annotations["pv.kubernetes.io/provisioned-by"] == "" {
		return nil, client.IgnoreNotFound(err)
	}
	return volume, nil
}

// checkNewVolume fails if the Job's claim got an existing PV, such as one that was freed meanwhile.
func (r *run) checkNewVolume(ctx context.Context) error {
	if r.task.Volume == nil || r.task.Volume.Static != nil {
		return nil
	}
	claim := &corev1.PersistentVolumeClaim{}
	if err := r.client.Get(ctx, r.key, claim); err != nil {
		return fmt.Errorf("read its Job's claim: %w", err)
	}
	switch volume, err := r.madeFor(ctx, claim); {
	case err != nil:
		return err
	case volume == nil:
		return job.Failf("its Job got the free PV %s in place of a new volume; give that PV a claimRef",
			claim.Spec.VolumeName)
	case r.task.Then != nil:
		return r.task.Then(ctx, volume)
	}
	return nil
}

func (m *Mover) removeVolume(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	var err error
	if claim.Spec.Selector != nil {
		err = m.delete(ctx, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: claim.Name}})
	} else {
		err = m.deleteWithClaim(ctx, claim)
	}
	if err != nil {
		return err
	}
	return m.delete(ctx, claim)
}

// deleteWithClaim keeps a class with Retain from leaving a copy of the data behind each night.
func (m *Mover) deleteWithClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	volume, err := m.madeFor(ctx, claim)
	if volume == nil || volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
		return err
	}
	patch := client.MergeFromWithOptions(volume.DeepCopy(), client.MergeFromWithOptimisticLock{})
	volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimDelete
	return m.client.Patch(ctx, volume, patch)
}
