// Package claims_test shares claims that a real provisioner has made. Teams act with the role
// edit in their own namespace, and no more.
package claims_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/csi"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

var (
	hostOptions = e2e.HostOptions{
		Controllers: "backend,share,self-service,backup,restore,snapshot",
		Args:        []string{"--removal-limit", "3"},
	}
	cluster *e2e.Env
	driver  = e2e.Once(func(t testbed.T) *csi.Driver {
		driver := csi.NewStandIn(t, csi.NFSDriverName)
		driver.Attach(t, cluster)
		return driver
	})
)

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Options{
		Providers: []string{"nfs-claims", "bucket", "azure-blob", "ceph"}, Host: hostOptions,
		Prepare: func(env *e2e.Env) { cluster = env },
	})
}

// site is one test's part of the cluster, as an administrator. In texts, $ stands for its name.
type site struct {
	*e2e.Env
	t    *testing.T
	name string
	host *e2e.Host
}

func newSite(t *testing.T, name string) *site {
	s := &site{Env: e2e.Shared(t), t: t, name: name}
	s.host = s.SharedHost()
	driver(t)
	return s
}

func (s *site) expand(format string, args ...any) string {
	return strings.ReplaceAll(fmt.Sprintf(format, args...), "$", s.name)
}

func (s *site) share(name, spec string) *v1alpha1.Share {
	s.Apply(s.expand("{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: %s}, spec: {%s}}", name, spec))
	return &v1alpha1.Share{ObjectMeta: e2e.Named(s.expand("%s", name))}
}

// team is a namespace, as one who may edit it.
type team struct {
	*e2e.Env
	site *site
	name string
}

// team makes the namespace $-NAME, with the label site: $.
func (s *site) team(name string) *team {
	name = s.Namespace(s.name+"-"+name, map[string]string{"site": s.name}).Name
	return &team{Env: s.As("edit", name), site: s, name: name}
}

func (m *team) object(apiVersion, kind, name, spec string) string {
	return m.site.expand("{apiVersion: %s, kind: %s, metadata: {namespace: %s, name: %s}, spec: {%s}}",
		apiVersion, kind, m.name, name, spec)
}

const provisioned = "storageClassName: " + csi.StorageClass + ", accessModes: [ReadWriteMany]"

func (m *team) claimText(name, spec string) string {
	return m.object("v1", "PersistentVolumeClaim", name, spec+", resources: {requests: {storage: 1Gi}}")
}

func (m *team) claim(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(m.name, name)}
}

// provision returns a new claim, bound.
func (m *team) provision(name string) *corev1.PersistentVolumeClaim {
	m.Apply(m.claimText(name, provisioned))
	return m.bound(name)
}

func (m *team) bound(name string) *corev1.PersistentVolumeClaim {
	claim := m.claim(name)
	m.WaitFor(claim, func() bool { return claim.Status.Phase == corev1.ClaimBound && claim.DeletionTimestamp == nil })
	return claim
}

// volume returns the PV of a claim, which only an administrator can read.
func (m *team) volume(claim string) *corev1.PersistentVolume {
	volume := &corev1.PersistentVolume{ObjectMeta: e2e.Named(m.bound(claim).Spec.VolumeName)}
	m.site.Get(volume)
	return volume
}

func (m *team) offer(name, spec string) *v1alpha1.VolumeOffer {
	m.Apply(m.object("orlop.dev/v1alpha1", "VolumeOffer", name, spec))
	return &v1alpha1.VolumeOffer{ObjectMeta: e2e.In(m.name, name)}
}

func (m *team) request(name, spec string) *v1alpha1.VolumeRequest {
	m.Apply(m.object("orlop.dev/v1alpha1", "VolumeRequest", name, spec))
	return &v1alpha1.VolumeRequest{ObjectMeta: e2e.In(m.name, name)}
}

// hold makes a pod that keeps a claim, as one that runs does.
func (m *team) hold(claim string) *corev1.Pod {
	m.WaitExists(&corev1.ServiceAccount{ObjectMeta: e2e.In(m.name, "default")})
	m.Apply(m.object("v1", "Pod", "holder", "nodeName: node, terminationGracePeriodSeconds: 0, "+
		"containers: [{name: c, image: test.invalid/c}], "+
		"volumes: [{name: v, persistentVolumeClaim: {claimName: "+claim+"}}]"))
	pod := &corev1.Pod{ObjectMeta: e2e.In(m.name, "holder")}
	m.Get(pod)
	pod.Status.Phase = corev1.PodRunning
	require.NoError(m.site.t, m.site.Client.Status().Update(m.site.t.Context(), pod))
	return pod
}

// event waits for an Event about a claim, and returns its message.
func (m *team) event(reason string) string {
	var events corev1.EventList
	m.Eventually(func(t testbed.T) {
		require.NoError(t, m.Client.List(m.site.t.Context(), &events, client.InNamespace(m.name),
			client.MatchingFields{"reason": reason, "involvedObject.kind": "PersistentVolumeClaim"}))
		require.NotEmpty(t, events.Items)
	})
	return events.Items[0].Message
}

func folderOf(volume *corev1.PersistentVolume) string {
	return volume.Spec.CSI.VolumeAttributes["subdir"]
}

const (
	models   = "offer: {namespace: $-ml, name: models}"
	toWeb    = "claimName: models, readers: {namespaces: [$-web]}"
	fromMine = "fromClaim: {namespace: $-ml, name: models}, "
)
