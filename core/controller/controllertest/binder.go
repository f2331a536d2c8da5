// Package controllertest helps to test an operator that embeds Orlop against a bare
// API server, such as envtest's.
package controllertest

import (
	"context"
	"errors"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	claimProtection  = "kubernetes.io/pvc-protection"
	volumeProtection = "kubernetes.io/pv-protection"
	bindCompleted    = "pv.kubernetes.io/bind-completed"
)

// RunBinder does, until ctx ends, the part of kube-controller-manager's work that a
// Share waits for. It binds each claim to the PV that it names, releases a PV whose
// claim has gone, and lets deleted claims and PVs go once nothing uses them. It
// provisions nothing, and matches no claim that names no PV.
//
// config needs an administrator's rights.
func RunBinder(ctx context.Context, config *rest.Config) error {
	mgr, err := manager.New(config, manager.Options{
		Logger:     logr.Discard(),
		Metrics:    server.Options{BindAddress: "0"},
		Controller: ctrlconfig.Controller{SkipNameValidation: new(true)},
	})
	if err != nil {
		return err
	}
	// Reads go to the API server, since a stale "not found" would release a bound PV.
	direct, err := client.New(config, client.Options{Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return err
	}
	claims, volumes := claimReconciler{direct}, volumeReconciler{direct}
	claim, volume := &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}
	err = errors.Join(
		builder.ControllerManagedBy(mgr).For(claim).Watches(volume, related(claimOf)).
			Watches(&corev1.Pod{}, related(claimsOf)).Complete(reconcile.AsReconciler(direct, claims)),
		builder.ControllerManagedBy(mgr).For(volume).Watches(claim, related(volumeOf)).
			Complete(reconcile.AsReconciler(direct, volumes)),
	)
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

type (
	claimReconciler  struct{ client.Client }
	volumeReconciler struct{ client.Client }
)

func (c claimReconciler) Reconcile(ctx context.Context, claim *corev1.PersistentVolumeClaim) (reconcile.Result, error) {
	if claim.DeletionTimestamp != nil {
		return reconcile.Result{}, c.unprotect(ctx, claim)
	}
	if claim.Spec.VolumeName == "" {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(c.bind(ctx, claim))
}

func (c claimReconciler) bind(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	volume := &corev1.PersistentVolume{}
	if err := c.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, volume); err != nil {
		return err
	}
	switch ref := volume.Spec.ClaimRef; {
	case ref == nil, ref.UID == "" && ref.Namespace == claim.Namespace && ref.Name == claim.Name:
		volume.Spec.ClaimRef = &corev1.ObjectReference{
			APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name,
			UID: claim.UID,
		}
		if err := c.Update(ctx, volume); err != nil {
			return err
		}
	case ref.UID != claim.UID:
		return nil
	}
	if claim.Annotations[bindCompleted] == "" {
		claim.SetAnnotations(labels.Merge(claim.Annotations, labels.Set{bindCompleted: "yes"}))
		if err := c.Update(ctx, claim); err != nil {
			return err
		}
	}
	if claim.Status.Phase == corev1.ClaimBound {
		return nil
	}
	claim.Status = corev1.PersistentVolumeClaimStatus{
		Phase: corev1.ClaimBound, AccessModes: volume.Spec.AccessModes, Capacity: volume.Spec.Capacity,
	}
	return c.Status().Update(ctx, claim)
}

// unprotect removes a deleted claim's finalizer, as Kubernetes does, once no scheduled pod names it.
func (c claimReconciler) unprotect(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	pods := &corev1.PodList{}
	if err := c.List(ctx, pods, client.InNamespace(claim.Namespace)); err != nil {
		return err
	}
	used := slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.Spec.NodeName != "" && slices.Contains(claimsOf(&pod), client.ObjectKeyFromObject(claim))
	})
	if used || !controllerutil.RemoveFinalizer(claim, claimProtection) {
		return nil
	}
	return client.IgnoreNotFound(c.Update(ctx, claim))
}

func (v volumeReconciler) Reconcile(ctx context.Context, volume *corev1.PersistentVolume) (reconcile.Result, error) {
	phase, err := v.phase(ctx, volume)
	switch {
	case err != nil:
	case phase != volume.Status.Phase:
		volume.Status.Phase = phase
		err = v.Status().Update(ctx, volume)
	case volume.DeletionTimestamp != nil && phase != corev1.VolumeBound:
		if controllerutil.RemoveFinalizer(volume, volumeProtection) {
			err = v.Update(ctx, volume)
		}
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

func (v volumeReconciler) phase(
	ctx context.Context, volume *corev1.PersistentVolume,
) (corev1.PersistentVolumePhase, error) {
	ref, claim := volume.Spec.ClaimRef, &corev1.PersistentVolumeClaim{}
	if ref == nil || ref.UID == "" {
		return corev1.VolumeAvailable, nil
	}
	if err := v.Get(ctx, claimOf(volume)[0], claim); client.IgnoreNotFound(err) != nil {
		return "", err
	}
	if claim.UID != ref.UID {
		return corev1.VolumeReleased, nil
	}
	return corev1.VolumeBound, nil
}
