package mover

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/kube/pv"
	shareplan "github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// MountShare gives a task what a Share's claim leads to, or a folder of that, through a PV
// of its own. The tenant's PV stays as it is, and its namespace gets nothing.
func (m *Mover) MountShare(
	ctx context.Context, task *Task, claim client.ObjectKey, wanted v1alpha1.ShareVolume, readOnly bool,
) error {
	granted, share, err := m.grantOf(ctx, claim)
	if apierrors.IsNotFound(err) {
		return job.Failf("its claim, PV or Share is gone: %v", err)
	} else if err != nil {
		return err
	}
	if Exclusive(granted.Spec.AccessModes) {
		return m.mountDevice(ctx, task, claim, wanted.Backend, granted, readOnly)
	}
	planned, err := m.plan(ctx, wanted.Backend, provider.PlanVolumeRequest{
		Share: shareplan.Compile(m.base.Instance, share).ForProvider(), Tenant: claim.Namespace, ReadOnly: readOnly,
		PersistentVolume: granted.Name, Current: new(shareplan.MountOf(granted)), HandleSuffix: task.Name(),
		VolumeID:      granted.Annotations[v1alpha1.AnnotationVolumeID],
		VolumeContext: granted.Annotations[v1alpha1.AnnotationVolumeContext], Supports: provider.Features(),
	})
	if err != nil {
		return err
	}
	subPath, within := archive.Within(archive.CleanPath(planned.Path), archive.CleanPath(wanted.Path))
	switch {
	case planned.Volume != wanted.Volume || !within:
		return job.Failf("Share %s no longer leads to the volume %s", share.Name, wanted.Volume)
	case planned.Mount.Handle == "" || planned.Mount.Handle == granted.Spec.CSI.VolumeHandle:
		// A node mounts each handle once, so Job and tenant would get each other's options.
		return job.Failf("no Job can mount it, since the provider of Backend %s has only one handle for it",
			wanted.Backend)
	}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	if readOnly {
		modes[0] = corev1.ReadOnlyMany
	}
	task.Volume = &Volume{
		Backend: wanted.Backend, SubPath: subPath, ReadOnly: readOnly,
		Claim: corev1.PersistentVolumeClaimSpec{
			AccessModes: modes, Resources: corev1.VolumeResourceRequirements{Requests: granted.Spec.Capacity},
		},
		Static: &corev1.PersistentVolumeSpec{
			AccessModes: modes, Capacity: granted.Spec.Capacity, MountOptions: planned.Mount.Options,
			NodeAffinity:           granted.Spec.NodeAffinity,
			PersistentVolumeSource: pv.SourceOf(planned.Mount, readOnly),
		},
	}
	return nil
}

// Exclusive reports whether a volume with these modes is for one node at a time.
func Exclusive[Mode ~string](modes []Mode) bool {
	return slices.Contains(modes, Mode(corev1.ReadWriteOnce)) || slices.Contains(modes, Mode(corev1.ReadWriteOncePod))
}

// InUse is the error for a disk that a tenant's pod has mounted.
type InUse struct{ pod string }

func (u *InUse) Error() string {
	return "no Job can mount it while the pod " + u.pod + " has it; stop that, or map the namespace"
}

// mountDevice gives a task a disk to fill. It keeps the handle, by which Kubernetes attaches it to one node only.
func (m *Mover) mountDevice(
	ctx context.Context, task *Task, claim client.ObjectKey, backend string, granted *corev1.PersistentVolume,
	readOnly bool,
) error {
	if mode := granted.Spec.VolumeMode; mode != nil && *mode == corev1.PersistentVolumeBlock {
		return job.Failf("it is a raw block volume, which has no files for a Job to fill")
	}
	var pods corev1.PodList
	if err := m.client.List(ctx, &pods, client.InNamespace(claim.Namespace)); err != nil {
		return err
	}
	uses := func(v corev1.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.Name
	}
	for _, pod := range pods.Items {
		if !ended(&pod) && slices.ContainsFunc(pod.Spec.Volumes, uses) {
			return &InUse{pod.Name}
		}
	}
	task.Volume = &Volume{
		Backend: backend, Static: &granted.Spec, Device: true, ReadOnly: readOnly,
		Claim: corev1.PersistentVolumeClaimSpec{
			AccessModes: granted.Spec.AccessModes,
			Resources:   corev1.VolumeResourceRequirements{Requests: granted.Spec.Capacity},
		},
	}
	return nil
}

func (m *Mover) grantOf(
	ctx context.Context, key client.ObjectKey,
) (*corev1.PersistentVolume, *v1alpha1.Share, error) {
	claim, volume, share := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}, &v1alpha1.Share{}
	if err := m.client.Get(ctx, key, claim); err != nil {
		return nil, nil, err
	}
	if claim.Status.Phase != corev1.ClaimBound {
		return nil, nil, fmt.Errorf("the claim %s is not bound", key)
	}
	if err := m.client.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, volume); err != nil {
		return nil, nil, err
	}
	grant, _ := shareplan.KeyOf(m.base.Instance, volume)
	if grant.Share == "" || volume.Spec.CSI == nil {
		return nil, nil, job.Failf("the PV %s is not one that a Share of this instance made", volume.Name)
	}
	return volume, share, m.client.Get(ctx, client.ObjectKey{Name: grant.Share}, share)
}

func (m *Mover) plan(
	ctx context.Context, backend string, request provider.PlanVolumeRequest,
) (provider.PlanVolumeResponse, error) {
	connection, err := m.base.Monitor.Get(ctx, backend)
	if err != nil {
		return provider.PlanVolumeResponse{}, err
	}
	planner, err := connection.Provider.Volumes()
	if err != nil {
		return provider.PlanVolumeResponse{}, err
	}
	request.Backend = connection.Backend
	request.Backend.Credentials = nil // Pure methods get none.
	return planner.PlanVolume(ctx, request)
}
