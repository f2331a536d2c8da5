package controller

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
)

// TenantRoles returns the ClusterRoles that add VolumeOffers and VolumeRequests to Kubernetes'
// roles admin, edit and view. Without the self-service controller, or to observe, there are none.
func TenantRoles(ctx context.Context, options Options) ([]rbacv1.ClusterRole, error) {
	settings, chosen, err := options.resolve(ctx, catalog.Environment{})
	if err != nil || options.Observe || !isChosen(chosen, SelfService) {
		return nil, err
	}
	role := func(name string, verbs []string, into ...string) rbacv1.ClusterRole {
		labels := map[string]string{}
		for _, builtIn := range into {
			labels["rbac.authorization.k8s.io/aggregate-to-"+builtIn] = "true"
		}
		return rbacv1.ClusterRole{
			TypeMeta:   metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: "ClusterRole"},
			ObjectMeta: metav1.ObjectMeta{Name: settings.Instance.FieldManager() + ":" + name, Labels: labels},
			Rules: []rbacv1.PolicyRule{{
				APIGroups: []string{v1alpha1.GroupVersion.Group},
				Resources: []string{"volumeoffers", "volumerequests"}, Verbs: verbs,
			}},
		}
	}
	return []rbacv1.ClusterRole{
		role("self-service-edit", []string{"create", "delete", "deletecollection", "patch", "update"}, "admin", "edit"),
		role("self-service-view", []string{"get", "list", "watch"}, "admin", "edit", "view"),
	}, nil
}
