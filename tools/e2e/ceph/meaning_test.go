package ceph_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// mergeCase is the recording in which the predecessor overlooked some defaults.
const mergeCase = "defaults-precedence"

var rotatorLoop = regexp.MustCompile(`while true; do logrotate .*/logrotate-config/csi; sleep 15m.*; done$`)

// normalized writes an object as YAML, without what the cluster or Orlop adds, and
// with one spelling for what has several.
func normalized(t testbed.T, obj *unstructured.Unstructured) string {
	obj = obj.DeepCopy()
	for _, field := range []string{
		"status", "spec.clusterIP", "spec.clusterIPs",
		"metadata.uid", "metadata.resourceVersion", "metadata.generation", "metadata.creationTimestamp",
		"metadata.managedFields",
	} {
		unstructured.RemoveNestedField(obj.Object, strings.Split(field, ".")...)
	}
	obj.SetLabels(withoutMarks(obj.GetLabels()))
	obj.SetAnnotations(withoutMarks(obj.GetAnnotations()))
	owners := obj.GetOwnerReferences()
	for i := range owners {
		owners[i].UID = ""
	}
	slices.SortFunc(owners, func(a, b metav1.OwnerReference) int { return cmp.Compare(a.Kind+a.Name, b.Kind+b.Name) })
	obj.SetOwnerReferences(owners)

	editContainers(t, obj, func(c *corev1.Container) {
		if len(c.Command) == 3 && rotatorLoop.MatchString(c.Command[2]) {
			c.Command[2] = "rotate every 15 minutes"
		}
	})
	if data, ok := obj.Object["data"].(map[string]any); ok {
		for key, text := range data {
			data[key] = dataMeaning(t, key, text.(string))
		}
	}
	text, err := yaml.Marshal(obj)
	require.NoError(t, err)
	return string(text)
}

func withoutMarks(marks map[string]string) map[string]string {
	maps.DeleteFunc(marks, func(key, _ string) bool {
		return strings.HasPrefix(key, "orlop.dev/") || key == appsv1.DeprecatedTemplateGeneration ||
			key == "deployment.kubernetes.io/revision"
	})
	if len(marks) == 0 {
		return nil
	}
	return marks
}

func dataMeaning(t testbed.T, key, text string) any {
	if !strings.HasSuffix(key, ".json") {
		lines := strings.Split(text, "\n")
		for i := range lines {
			lines[i] = strings.TrimSpace(lines[i])
		}
		return slices.Sorted(slices.Values(lines))
	}
	var records []any
	require.NoError(t, json.Unmarshal([]byte(text), &records))
	for _, record := range records {
		dropEmpty(record)
	}
	return records
}

// dropEmpty removes empty strings and maps from value, and reports whether it is one itself.
func dropEmpty(value any) bool {
	fields, isMap := value.(map[string]any)
	maps.DeleteFunc(fields, func(_ string, field any) bool { return dropEmpty(field) })
	return value == "" || isMap && len(fields) == 0
}

// correct changes a recording where the predecessor was wrong. Adopted pods
// keep a repeated argument, unless they restart anyway.
func correct(t testbed.T, name string, objects map[string]*unstructured.Unstructured, adopted bool) {
	for _, obj := range objects {
		if !adopted || name == mergeCase {
			editContainers(t, obj, func(c *corev1.Container) {
				seen := map[string]bool{}
				c.Args = slices.DeleteFunc(c.Args, func(arg string) (repeated bool) {
					repeated, seen[arg] = seen[arg], true
					return repeated
				})
			})
		}
	}
	switch name {
	case "liveness":
		correctLiveness(t, objects)
	case mergeCase:
		correctMerge(t, objects)
	case "profile-full":
		edit(t, objects["ConfigMap ceph-csi-config"], func(c *corev1.ConfigMap) {
			c.Data["config.json"] = regexp.MustCompile(`"mirrorCount":(\d+)`).ReplaceAllString(c.Data["config.json"],
				`$0,"mirrorDaemonCount":$1`)
		})
	}
}

func correctLiveness(t testbed.T, objects map[string]*unstructured.Unstructured) {
	var port intstr.IntOrString
	edit(t, objects["Service cephfs-csi-ceph-com-liveness"], func(s *corev1.Service) {
		s.Spec.Selector, port = map[string]string{
			"contains": cephfs + "-nodeplugin-metrics",
		}, s.Spec.Ports[0].TargetPort
	})
	edit(t, objects["NetworkPolicy "+cephfs+"-ctrlplugin"], func(p *networkingv1.NetworkPolicy) {
		p.Spec.Ingress = []networkingv1.NetworkPolicyIngressRule{{
			Ports: []networkingv1.NetworkPolicyPort{{Port: &port, Protocol: new(corev1.ProtocolTCP)}},
		}}
	})
}

func correctMerge(t testbed.T, objects map[string]*unstructured.Unstructured) {
	delete(objects, "NetworkPolicy "+rbd+"-ctrlplugin")
	controller := objects["Deployment "+rbd+"-ctrlplugin"]
	edit(t, controller, func(d *appsv1.Deployment) {
		edit(t, objects["Deployment "+cephfs+"-ctrlplugin"], func(sibling *appsv1.Deployment) {
			d.Spec.Strategy = sibling.Spec.Strategy
		})
		d.Spec.Template.Spec.HostNetwork, d.Spec.Template.Spec.DNSPolicy = true, corev1.DNSClusterFirstWithHostNet
	})
	replacer := strings.NewReplacer("Topology=false", "Topology=true", "deadline=0s", "deadline=60s",
		"period=0s", "period=15s")
	editContainers(t, controller, func(c *corev1.Container) {
		for i := range c.Args {
			c.Args[i] = replacer.Replace(c.Args[i])
		}
	})
	edit(t, objects["DaemonSet "+rbd+"-nodeplugin"], func(d *appsv1.DaemonSet) {
		plugin := &d.Spec.Template.Spec.Containers[0]
		plugin.Args = append(plugin.Args, "--domainlabels="+corev1.LabelTopologyZone)
	})
}

// edit changes an object through its Go type.
func edit[T any](t testbed.T, obj *unstructured.Unstructured, change func(*T)) {
	var typed T
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &typed))
	change(&typed)
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&typed)
	require.NoError(t, err)
	obj.Object = fields
}

// editContainers changes each container of obj, if it is a workload.
func editContainers(t testbed.T, obj *unstructured.Unstructured, change func(*corev1.Container)) {
	containers, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "spec", "template", "spec", "containers")
	list, _ := containers.([]any)
	for i, fields := range list {
		container := &unstructured.Unstructured{Object: fields.(map[string]any)}
		edit(t, container, change)
		list[i] = container.Object
	}
}
