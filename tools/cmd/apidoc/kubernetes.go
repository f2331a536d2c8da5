package main

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// kubernetesTypes are those that the CRDs embed. A CRD does not name them, so
// they are known by their fields.
var kubernetesTypes = []reflect.Type{
	reflect.TypeFor[appsv1.DaemonSetUpdateStrategy](),
	reflect.TypeFor[appsv1.DeploymentStrategy](),
	reflect.TypeFor[corev1.Affinity](),
	reflect.TypeFor[corev1.EnvVar](),
	reflect.TypeFor[corev1.PodSecurityContext](),
	reflect.TypeFor[corev1.ResourceRequirements](),
	reflect.TypeFor[corev1.SecurityContext](),
	reflect.TypeFor[corev1.Toleration](),
	reflect.TypeFor[corev1.TopologySpreadConstraint](),
	reflect.TypeFor[corev1.Volume](),
	reflect.TypeFor[corev1.VolumeMount](),
	reflect.TypeFor[metav1.Condition](),
	reflect.TypeFor[metav1.LabelSelector](),
}

// kubernetesType names the Kubernetes type that has just the fields of s, if any.
func kubernetesType(s schema) string {
	fields := slices.Sorted(maps.Keys(s.Properties))
	for _, candidate := range kubernetesTypes {
		if slices.Equal(fields, slices.Sorted(slices.Values(jsonFields(candidate)))) {
			return "Kubernetes " + candidate.Name()
		}
	}
	return ""
}

func jsonFields(of reflect.Type) []string {
	var names []string
	for field := range of.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		} else if field.Anonymous {
			names = append(names, jsonFields(field.Type)...)
		}
	}
	return names
}
