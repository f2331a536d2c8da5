package ceph_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

const (
	rbd    = "rbd.csi.ceph.com"
	cephfs = "cephfs.csi.ceph.com"
	nfs    = "nfs.csi.ceph.com"
	nvmeof = "nvmeof.csi.ceph.com"

	// Sources live in storage, and the operator's settings in admin.
	storage = "storage"
	admin   = "admin"
)

// world answers the provider's needs from objects in memory.
type world struct {
	t        testing.TB
	provider *ceph.Provider
	objects  []stored
}

type stored struct {
	object.Header
	json provider.Object
}

func newWorld(t testing.TB, documents ...string) *world {
	w := &world{t: t, provider: ceph.New()}
	return w.configure(nil).put(documents...)
}

func (w *world) configure(settings map[string]string) *world {
	_, err := w.provider.Configure(w.t.Context(), provider.ConfigureRequest{Namespace: admin, Settings: settings})
	require.NoError(w.t, err)
	return w
}

// put adds or replaces objects, given as YAML or JSON.
func (w *world) put(documents ...string) *world {
	for _, document := range documents {
		obj := parse(w.t, document)
		w.objects = append(slices.DeleteFunc(w.objects, func(other stored) bool {
			return other.Kind == obj.Kind && other.Namespace == obj.Namespace && other.Name == obj.Name
		}), obj)
	}
	slices.SortFunc(w.objects, func(a, b stored) int { return cmp.Compare(a.Name, b.Name) })
	return w
}

func parse(t testing.TB, document string) stored {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(document))
	require.NoError(t, err)
	obj := stored{json: data}
	require.NoError(t, obj.json.Decode(&obj.Header))
	return obj
}

func (w *world) try(source string, deleting bool) (result, error) {
	req := provider.RenderRequest{Source: parse(w.t, source).json, Deleting: deleting}
	for range 8 {
		response, err := w.provider.Render(w.t.Context(), req)
		if err != nil || len(response.Needs) <= len(req.Inputs) {
			return result{t: w.t, RenderResponse: response}, err
		}
		req.Inputs = nil
		for _, need := range response.Needs {
			req.Inputs = append(req.Inputs, w.answer(need))
		}
	}
	return result{}, fmt.Errorf("needs do not settle")
}

func (w *world) answer(need provider.Need) provider.Input {
	input := provider.Input{Need: need}
	for _, obj := range w.objects {
		if obj.Kind == need.Kind.Kind && obj.Namespace == need.Namespace && (need.Name == "" || need.Name == obj.Name) {
			input.Objects = append(input.Objects, obj.json)
			input.Count++
		}
	}
	return input
}

func (w *world) render(source string) result {
	w.t.Helper()
	r, err := w.try(source, false)
	require.NoError(w.t, err)
	return r
}

func (w *world) renderDeletion(source string) result {
	w.t.Helper()
	r, err := w.try(source, true)
	require.NoError(w.t, err)
	return r
}

// renderDriver renders a Driver in an otherwise empty cluster.
func renderDriver(t testing.TB, name, spec string) result {
	t.Helper()
	return newWorld(t).render(driver(name, spec))
}

// source writes an object of csi.ceph.io. spec holds flow-style YAML fields.
func source(kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: csi.ceph.io/v1, kind: %s, metadata: {namespace: %s, name: %s}, spec: {%s}}",
		kind, storage, name, spec)
}

func driver(name, spec string) string { return source("Driver", name, spec) }

func defaults(spec string) string {
	return strings.Replace(source("OperatorConfig", "ceph-csi-operator-config", "driverSpecDefaults: {"+spec+"}"),
		storage, admin, 1)
}

func configMap(namespace, name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}, data: {%s}}",
		namespace, name, data)
}

// withMeta adds fields to the metadata of a document that a helper here wrote.
func withMeta(document, fields string) string {
	return strings.Replace(document, "metadata: {", "metadata: {"+fields+", ", 1)
}

func toJSON(t testing.TB, v any) string {
	data, err := json.Marshal(v)
	require.NoError(t, err)
	return string(data)
}

type result struct {
	provider.RenderResponse
	t testing.TB
}

// names lists "Kind name" for the objects that match.
func (r result) names(matches func(provider.Rendered) bool) []string {
	var names []string
	for _, rendered := range r.Objects {
		if obj := parse(r.t, string(rendered.Object)); matches(rendered) {
			names = append(names, obj.Kind+" "+obj.Name)
		}
	}
	return names
}

func (r result) present() []string {
	return r.names(func(o provider.Rendered) bool { return !o.Absent && !o.Keep })
}

func (r result) absent() []string { return r.names(func(o provider.Rendered) bool { return o.Absent }) }
func (r result) kept() []string   { return r.names(func(o provider.Rendered) bool { return o.Keep }) }

func (r result) find(kind, name string) provider.Rendered {
	r.t.Helper()
	i := slices.Index(r.names(func(provider.Rendered) bool { return true }), kind+" "+name)
	require.NotEqual(r.t, -1, i, "no %s %s among %v", kind, name, r.present())
	return r.Objects[i]
}

func decoded[T any](r result, kind, name string) T {
	r.t.Helper()
	var obj T
	require.NoError(r.t, r.find(kind, name).Object.Decode(&obj))
	return obj
}

func (r result) deployment(driver string) appsv1.Deployment {
	return decoded[appsv1.Deployment](r, "Deployment", driver+"-ctrlplugin")
}

func (r result) daemonSet(name string) appsv1.DaemonSet {
	return decoded[appsv1.DaemonSet](r, "DaemonSet", name)
}

func (r result) controller(driver string) pod {
	return pod{r.t, r.deployment(driver).Spec.Template.Spec}
}

func (r result) node(driver string) pod {
	return pod{r.t, r.daemonSet(driver + "-nodeplugin").Spec.Template.Spec}
}

func (r result) nodeAddons(driver string) pod {
	return pod{r.t, r.daemonSet(driver + "-nodeplugin-csi-addons").Spec.Template.Spec}
}

type pod struct {
	t testing.TB
	corev1.PodSpec
}

func (p pod) containerNames() []string {
	return each(p.Containers, func(c corev1.Container) string { return c.Name })
}

func (p pod) volumeNames() []string {
	return each(p.Volumes, func(v corev1.Volume) string { return v.Name })
}

func (p pod) container(name string) corev1.Container {
	p.t.Helper()
	require.Contains(p.t, p.containerNames(), name)
	return p.Containers[slices.Index(p.containerNames(), name)]
}

func (p pod) volume(name string) corev1.Volume {
	p.t.Helper()
	require.Contains(p.t, p.volumeNames(), name)
	return p.Volumes[slices.Index(p.volumeNames(), name)]
}

func (p pod) plugin() corev1.Container { return p.Containers[0] }

func mountPaths(c corev1.Container) []string {
	return each(c.VolumeMounts, func(m corev1.VolumeMount) string { return m.MountPath })
}

func each[T any](list []T, text func(T) string) []string {
	texts := make([]string, len(list))
	for i, item := range list {
		texts[i] = text(item)
	}
	return texts
}

func last[T any](list []T, n int) []T { return list[len(list)-n:] }
