package driver_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/providers/ceph/internal/cephtest"
)

const (
	rbd    = "rbd.csi.ceph.com"
	cephfs = "cephfs.csi.ceph.com"
	nfs    = "nfs.csi.ceph.com"
	nvmeof = "nvmeof.csi.ceph.com"

	storage = cephtest.Namespace
	admin   = cephtest.OperatorNamespace
)

var source, configMap, withMeta, toJSON = cephtest.Source, cephtest.ConfigMap, cephtest.WithMeta, cephtest.ToJSON

// world and result add what a Driver's tests need to those of package cephtest.
type (
	world  struct{ *cephtest.World }
	result struct{ cephtest.Result }
)

func newWorld(t testing.TB, documents ...string) world {
	return world{cephtest.NewWorld(t, documents...)}
}

func (w world) configure(settings map[string]string) world { return world{w.Configure(settings)} }
func (w world) put(documents ...string) world              { return world{w.Put(documents...)} }
func (w world) render(source string) result                { return result{w.Render(source)} }
func (w world) renderDeletion(source string) result        { return result{w.RenderDeletion(source)} }

func (w world) try(source string) (result, error) {
	r, err := w.Try(source, false)
	return result{r}, err
}

func decoded[T any](r result, kind, name string) T { return cephtest.Decoded[T](r.Result, kind, name) }

// renderDriver renders a Driver in an otherwise empty cluster.
func renderDriver(t testing.TB, name, spec string) result {
	t.Helper()
	return newWorld(t).render(driver(name, spec))
}

func driver(name, spec string) string { return source("Driver", name, spec) }

func defaults(spec string) string {
	return strings.Replace(source("OperatorConfig", "ceph-csi-operator-config", "driverSpecDefaults: {"+spec+"}"),
		storage, admin, 1)
}

func (r result) deployment(driver string) appsv1.Deployment {
	return decoded[appsv1.Deployment](r, "Deployment", driver+"-ctrlplugin")
}

func (r result) daemonSet(name string) appsv1.DaemonSet {
	return decoded[appsv1.DaemonSet](r, "DaemonSet", name)
}

func (r result) controller(driver string) pod {
	return pod{r.T, r.deployment(driver).Spec.Template.Spec}
}

func (r result) node(driver string) pod {
	return pod{r.T, r.daemonSet(driver + "-nodeplugin").Spec.Template.Spec}
}

func (r result) nodeAddons(driver string) pod {
	return pod{r.T, r.daemonSet(driver + "-nodeplugin-csi-addons").Spec.Template.Spec}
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
