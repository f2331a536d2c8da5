package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	orlopv1alpha1 "github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/examples/operator/api/v1alpha1"
)

const labelWorkspace = "example.orlop.dev/workspace"

var errTaken = errors.New("it exists, and is not this Workspace's; choose another name")

// workspaces makes a namespace, and a Share for each volume. Orlop does the rest.
type workspaces struct{ client.Client }

func setupWorkspaces(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.Workspace{}).
		Owns(&corev1.Namespace{}).
		Owns(&orlopv1alpha1.Share{}).
		Complete(reconcile.AsReconciler(mgr.GetClient(), workspaces{mgr.GetClient()}))
}

func (w workspaces) Reconcile(ctx context.Context, workspace *v1alpha1.Workspace) (ctrl.Result, error) {
	if workspace.DeletionTimestamp != nil {
		return ctrl.Result{}, nil // The garbage collector removes what it owns.
	}
	shares, err := w.provide(ctx, workspace)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return ctrl.Result{}, err // The cache is stale. Retry, and leave status alone.
	}
	ready := readiness(shares, err)
	ready.Type, ready.ObservedGeneration = orlopv1alpha1.ConditionReady, workspace.Generation
	before := workspace.DeepCopy()
	if meta.SetStatusCondition(&workspace.Status.Conditions, ready) {
		err = errors.Join(err, w.Status().Patch(ctx, workspace, client.MergeFrom(before)))
	}
	return ctrl.Result{}, err
}

func (w workspaces) provide(ctx context.Context, workspace *v1alpha1.Workspace) ([]*orlopv1alpha1.Share, error) {
	home := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: workspace.Name}}
	if err := w.ensure(ctx, workspace, home, func() {}); err != nil {
		return nil, fmt.Errorf("namespace %s: %w", workspace.Name, err)
	}
	var shares []*orlopv1alpha1.Share
	for _, volume := range workspace.Spec.Volumes {
		// Neither name has a dot, so no two volumes come to the same Share.
		share := &orlopv1alpha1.Share{ObjectMeta: metav1.ObjectMeta{Name: workspace.Name + "." + volume.Name}}
		err := w.ensure(ctx, workspace, share, func() {
			metav1.SetMetaDataLabel(&share.ObjectMeta, orlopv1alpha1.LabelInstance, instance)
			metav1.SetMetaDataLabel(&share.ObjectMeta, labelWorkspace, workspace.Name)
			// The other fields are left to their defaults, and to administrators.
			share.Spec.Backend, share.Spec.Capacity, share.Spec.ClaimName = volume.Backend, volume.Capacity, volume.Name
			share.Spec.Writers = &orlopv1alpha1.Audience{Namespaces: []string{workspace.Name}}
		})
		if err != nil {
			return nil, fmt.Errorf("share %s: %w", share.Name, err)
		}
		shares = append(shares, share)
	}
	return shares, w.prune(ctx, workspace, shares)
}

// ensure creates or updates an object. It never takes over one that exists, since that would then be
// deleted with the Workspace.
func (w workspaces) ensure(
	ctx context.Context, workspace *v1alpha1.Workspace, object client.Object, fill func(),
) error {
	_, err := ctrl.CreateOrUpdate(ctx, w.Client, object, func() error {
		if object.GetUID() != "" && !metav1.IsControlledBy(object, workspace) {
			return errTaken
		}
		fill()
		return ctrl.SetControllerReference(workspace, object, w.Scheme())
	})
	return err
}

// prune deletes the Shares of volumes that are no longer listed. Their data stays.
func (w workspaces) prune(ctx context.Context, workspace *v1alpha1.Workspace, wanted []*orlopv1alpha1.Share) error {
	var all orlopv1alpha1.ShareList
	if err := w.List(ctx, &all, client.MatchingLabels{labelWorkspace: workspace.Name}); err != nil {
		return err
	}
	for _, share := range all.Items {
		listed := slices.ContainsFunc(wanted, func(other *orlopv1alpha1.Share) bool { return other.Name == share.Name })
		if listed || share.DeletionTimestamp != nil || !metav1.IsControlledBy(&share, workspace) {
			continue
		}
		if err := w.Delete(ctx, &share, client.Preconditions{UID: &share.UID}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete share %s: %w", share.Name, err)
		}
	}
	return nil
}

// readiness passes on what Orlop says of the first Share that is not ready.
func readiness(shares []*orlopv1alpha1.Share, err error) metav1.Condition {
	notReady := func(reason, message string) metav1.Condition {
		return metav1.Condition{Status: metav1.ConditionFalse, Reason: reason, Message: message}
	}
	if errors.Is(err, errTaken) {
		return notReady(orlopv1alpha1.ReasonConflict, err.Error())
	}
	if err != nil {
		return notReady(orlopv1alpha1.ReasonAPIError, err.Error())
	}
	for _, share := range shares {
		ready := cmp.Or(meta.FindStatusCondition(share.Status.Conditions, orlopv1alpha1.ConditionReady),
			&metav1.Condition{})
		if ready.ObservedGeneration != share.Generation {
			return notReady(orlopv1alpha1.ReasonProgressing, "Share "+share.Name+" is not served yet")
		}
		if ready.Status != metav1.ConditionTrue {
			return notReady(ready.Reason, "Share "+share.Name+": "+ready.Message)
		}
	}
	return metav1.Condition{
		Status: metav1.ConditionTrue, Reason: orlopv1alpha1.ReasonReady, Message: "every claim is bound",
	}
}
