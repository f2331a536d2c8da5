package realnode

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// Unique returns a name that starts with prefix, and that no other test has.
func Unique(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:5]) }

// Tenant makes a namespace in which pods can run, and returns its [Unique] name.
// When the test ends, its pods and Deployments are deleted. If it failed, they
// and the namespace's events are shown first.
func (s *Site) Tenant(prefix string) string {
	s.t.Helper()
	name := s.Namespace(Unique(prefix), nil).Name
	s.t.Cleanup(func() {
		if s.t.Failed() {
			s.showNamespace(name)
		}
		for _, kind := range []client.Object{&appsv1.Deployment{}, &corev1.Pod{}} {
			assert.NoError(s.t, s.Client.DeleteAllOf(context.Background(), kind, client.InNamespace(name)))
		}
	})
	s.WaitExists(&corev1.ServiceAccount{ObjectMeta: e2e.In(name, "default")})
	return name
}

// Share makes a Share with a [Unique] name, which its claims have too, and waits
// until it is Ready. Its spec is YAML, formatted with args. Unless that says
// otherwise, it has 1Gi on [AzureBackend].
func (s *Site) Share(prefix, spec string, args ...any) *v1alpha1.Share {
	s.t.Helper()
	share := &v1alpha1.Share{
		ObjectMeta: e2e.Named(Unique(prefix)),
		Spec:       v1alpha1.ShareSpec{Backend: AzureBackend, Capacity: resource.MustParse("1Gi")},
	}
	require.NoError(s.t, yaml.UnmarshalStrict(fmt.Appendf(nil, spec, args...), &share.Spec))
	s.Create(share)
	s.WaitReady(share)
	return share
}

// WaitBound waits until a claim is bound, and returns it.
func (s *Site) WaitBound(namespace, name string) *corev1.PersistentVolumeClaim {
	s.t.Helper()
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(namespace, name)}
	s.WaitFor(claim, func() bool { return claim.Status.Phase == corev1.ClaimBound })
	return claim
}

func (s *Site) showNamespace(name string) {
	s.t.Logf("in the namespace %s:\n%s", name, s.Kubectl("get", "pods,pvc,events", "--namespace", name).Stdout)
}

func (s *Site) showLogsOnFailure() {
	s.t.Cleanup(func() {
		if !s.t.Failed() {
			return
		}
		orlop := s.Kubectl("logs", "--namespace", Namespace, "-l", "app.kubernetes.io/name=orlop",
			"--tail=40", "--prefix")
		s.t.Logf("the end of Orlop's log:\n%s%s", orlop.Stdout, orlop.Stderr)
		s.t.Logf("the end of the kubelet's log:\n%s", s.Node.KubeletLog(15))
	})
}
