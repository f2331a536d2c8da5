package share

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

var (
	crdKind  = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}
	shareCRD = "shares." + v1alpha1.GroupVersion.Group
)

func orphanMarkerRules(namespace string, rules *hub.Rules) {
	rules.Add("", rbacv1.PolicyRule{
		APIGroups: []string{crdKind.Group}, Resources: []string{"customresourcedefinitions"},
		ResourceNames: []string{shareCRD}, Verbs: []string{"get"},
	})
	rules.Add(namespace, rbacv1.PolicyRule{
		APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "create", "delete"},
	})
}

// orphanMarkerOf names an empty ConfigMap that a Share owns. A deletion with --cascade=orphan soon
// leaves no trace on the Share, but it takes the owner reference off this marker.
func (r *reconciler) orphanMarkerOf(share *v1alpha1.Share) *corev1.ConfigMap {
	named := metav1.ObjectMeta{Namespace: r.namespace, Name: "orlop-share-" + string(share.UID)}
	return &corev1.ConfigMap{ObjectMeta: named}
}

// ensureOrphanMarker makes the marker of a Share whose data would be deleted with it. If that is
// refused, it returns a warning.
func (r *reconciler) ensureOrphanMarker(ctx context.Context, terms *plan.Terms) (warnings []string, _ error) {
	share := terms.Share
	if _, known := r.withOrphanMarker.Load(share.UID); known || !terms.OwnsData() || terms.Deleting() ||
		apply.Paused(share) || r.gate.Observing() {
		return nil, nil
	}
	marker := r.orphanMarkerOf(share)
	err := r.client.Get(ctx, client.ObjectKeyFromObject(marker), marker)
	if apierrors.IsNotFound(err) {
		marker.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: v1alpha1.GroupVersion.String(), Kind: "Share", Name: share.Name, UID: share.UID},
		}
		err = r.client.Create(ctx, marker)
	}
	switch {
	case apierrors.IsForbidden(err), apierrors.IsNotFound(err):
		return []string{fmt.Sprintf("a deletion with --cascade=orphan may delete the data: %v", err)}, nil
	case err != nil:
		return nil, fmt.Errorf("make %s: %w", apply.Describe(marker), err)
	}
	r.withOrphanMarker.Store(share.UID, true)
	return nil, nil
}

// reasonToKeep says why a Share's deletion is no request to delete its data, or returns "".
func (r *reconciler) reasonToKeep(ctx context.Context, share *v1alpha1.Share) (string, error) {
	marker := r.orphanMarkerOf(share)
	err := r.client.Get(ctx, client.ObjectKeyFromObject(marker), marker)
	switch {
	case controllerutil.ContainsFinalizer(share, metav1.FinalizerOrphanDependents),
		err == nil && len(marker.OwnerReferences) == 0:
		return "it is deleted with --cascade=orphan", nil
	case client.IgnoreNotFound(err) != nil && !apierrors.IsForbidden(err):
		return "", fmt.Errorf("read %s: %w", apply.Describe(marker), err)
	}
	crd, err := r.readMetadata(ctx, crdKind, shareCRD)
	if err != nil || crd.DeletionTimestamp == nil {
		return "", err
	}
	return "it goes only because the CRD " + shareCRD + " is deleted", nil
}
