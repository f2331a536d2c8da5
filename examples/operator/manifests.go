package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	orlopv1alpha1 "github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/examples/operator/api/v1alpha1"
)

// printManifests prints the operator's own CRD and rights, joined with Orlop's.
func printManifests(ctx context.Context, out io.Writer, orlop controller.Options) error {
	crds, err := controller.NeededCRDs(ctx, orlop)
	if err != nil {
		return err
	}
	policy, err := controller.AdmissionPolicy(ctx, orlop)
	if err != nil {
		return err
	}
	rbac, err := controller.Rules(ctx, orlop)
	if err != nil {
		return err
	}
	rbac.Cluster = append(rbac.Cluster,
		allow(v1alpha1.GroupVersion.Group, "workspaces", "get", "list", "watch"),
		allow(v1alpha1.GroupVersion.Group, "workspaces/status", "patch"),
		allow(v1alpha1.GroupVersion.Group, "workspaces/finalizers", "update"),
		allow(orlopv1alpha1.GroupVersion.Group, "shares", "get", "list", "watch", "create", "update", "delete"),
		allow("", "namespaces", "get", "list", "watch", "create"),
	)
	rbac.Namespaced[namespace] = append(rbac.Namespaced[namespace],
		allow("coordination.k8s.io", "leases", "get", "create", "update"))

	var objects []runtime.Object
	for _, object := range slices.Concat(crds, policy) {
		objects = append(objects, object)
	}
	text := v1alpha1.CRD
	for _, object := range append(objects, accessObjects(rbac)...) {
		document, err := yaml.Marshal(object)
		if err != nil {
			return fmt.Errorf("encode a manifest: %w", err)
		}
		text += "---\n" + string(document)
	}
	_, err = io.WriteString(out, text)
	return err
}

func allow(group, resource string, verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs}
}

func accessObjects(rbac controller.RBAC) []runtime.Object {
	kind := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
	}
	in := func(namespace string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: namespace, Name: operatorName}
	}
	role := func(kind string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: operatorName}
	}
	account := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: operatorName}}
	objects := []runtime.Object{
		&corev1.Namespace{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
			ObjectMeta: metav1.ObjectMeta{Name: namespace},
		},
		&corev1.ServiceAccount{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"}, ObjectMeta: in(namespace),
		},
		&rbacv1.ClusterRole{TypeMeta: kind("ClusterRole"), ObjectMeta: in(""), Rules: rbac.Cluster},
		&rbacv1.ClusterRoleBinding{
			TypeMeta: kind("ClusterRoleBinding"), ObjectMeta: in(""), RoleRef: role("ClusterRole"), Subjects: account,
		},
	}
	for _, where := range slices.Sorted(maps.Keys(rbac.Namespaced)) {
		objects = append(objects,
			&rbacv1.Role{TypeMeta: kind("Role"), ObjectMeta: in(where), Rules: rbac.Namespaced[where]},
			&rbacv1.RoleBinding{
				TypeMeta: kind("RoleBinding"), ObjectMeta: in(where), RoleRef: role("Role"), Subjects: account,
			},
		)
	}
	return objects
}
