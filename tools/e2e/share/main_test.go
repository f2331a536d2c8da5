// Package share_test checks Backends and Shares against a real control plane and Azurite.
package share_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/admin"
	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

const account = "acct1"

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Options{Providers: []string{"azure-blob", "tools/cmd/orlop-provider-assigning"}})
}

var storage = e2e.Once(func(t testbed.T) *azurite.Server { return azurite.Start(t, azurite.Options{}) })

// site is one test's part of the cluster. Its Backend, Secret, Share and tenants
// all take their names from it, and the Share and Backend go with the test.
type site struct {
	*e2e.Env
	t    *testing.T
	host *e2e.Host
	name string
}

func newSite(t *testing.T, name string) *site {
	env := e2e.Shared(t)
	s := &site{Env: env, t: t, host: env.SharedHost(), name: name}
	s.secret(storage(t).Key(account))
	s.backend(storage(t).Endpoint(account))
	t.Cleanup(func() { s.Delete(s.share(), s.backendObject()) })
	return s
}

func (s *site) secret(key string) {
	s.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: orlop-system, name: %s},
  stringData: {azurestorageaccountname: %s, azurestorageaccountkey: %q}}`, s.name, account, key))
}

func (s *site) backend(endpoint string) {
	s.Apply(fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: %[1]s},
  spec: {provider: azure-blob, secretRef: {namespace: orlop-system, name: %[1]s}, config: {endpoint: %[2]q}}}`,
		s.name, endpoint))
}

func (s *site) backendObject() *v1alpha1.Backend {
	return &v1alpha1.Backend{ObjectMeta: e2e.Named(s.name)}
}

func (s *site) share() *v1alpha1.Share { return &v1alpha1.Share{ObjectMeta: e2e.Named(s.name)} }

// manifest is a Share on the site's Backend. In spec, SITE stands for the site's name.
func (s *site) manifest(name, spec string) string {
	return fmt.Sprintf(
		"{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: %s}, spec: {backend: %s, capacity: 1Ti, %s}}",
		name, s.name, strings.ReplaceAll(spec, "SITE", s.name))
}

// grant applies the site's Share.
func (s *site) grant(spec string) *v1alpha1.Share {
	s.Apply(s.manifest(s.name, spec))
	return s.share()
}

// settle applies the site's Share, and waits until it is ready.
func (s *site) settle(spec string) *v1alpha1.Share {
	share := s.grant(spec)
	s.WaitReady(share)
	return share
}

// tenants makes namespaces SITE-0 and on, with the label site=SITE.
func (s *site) tenants(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = s.Namespace(fmt.Sprintf("%s-%d", s.name, i), map[string]string{"site": s.name}).Name
	}
	return names
}

const everyone = "{selector: {matchLabels: {site: SITE}}}"

func (s *site) claim(tenant string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(tenant, s.name)}
}

// pair waits until a tenant's claim is bound, and returns it with its PV.
func (s *site) pair(tenant string) (*corev1.PersistentVolume, *corev1.PersistentVolumeClaim) {
	claim := s.claim(tenant)
	s.WaitFor(claim, func() bool { return claim.Status.Phase == corev1.ClaimBound && claim.DeletionTimestamp == nil })
	volume := &corev1.PersistentVolume{ObjectMeta: e2e.Named(claim.Spec.VolumeName)}
	s.WaitFor(volume, func() bool { return volume.Status.Phase == corev1.VolumeBound })
	return volume, claim
}

// replaced waits until a claim has made way for another, and returns the new pair.
func (s *site) replaced(old *corev1.PersistentVolumeClaim) (*corev1.PersistentVolume, *corev1.PersistentVolumeClaim) {
	claim := s.claim(old.Namespace)
	s.WaitFor(claim, func() bool { return claim.UID != old.UID })
	return s.pair(old.Namespace)
}

// volumes lists the PVs of a Share.
func (s *site) volumes(t testbed.T, share string) []corev1.PersistentVolume {
	var list corev1.PersistentVolumeList
	require.NoError(t, s.Client.List(s.t.Context(), &list, client.HasLabels{v1alpha1.LabelManagedBy}))
	var found []corev1.PersistentVolume
	for _, volume := range list.Items {
		if volume.Annotations[v1alpha1.AnnotationOwner] == "Share.orlop.dev/"+share {
			found = append(found, volume)
		}
	}
	return found
}

// pod returns a scheduled pod that uses a tenant's claim. No kubelet reports on it.
func (s *site) pod(tenant, name string) *corev1.Pod {
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: s.name}}
	return &corev1.Pod{ObjectMeta: e2e.In(tenant, name), Spec: corev1.PodSpec{
		NodeName: "node-1", TerminationGracePeriodSeconds: new(int64(0)),
		Containers: []corev1.Container{{Name: "main", Image: "example.test/main"}},
		Volumes:    []corev1.Volume{{Name: "data", VolumeSource: source}},
	}}
}

// hold makes such a pod. It goes with the test, or it would keep the Share for the later ones.
func (s *site) hold(tenant string) *corev1.Pod {
	pod := s.pod(tenant, "notebook")
	s.Create(pod)
	s.t.Cleanup(func() { s.Delete(pod) })
	return pod
}

// waitRefused waits until the API server refuses a new pod a tenant's claim.
func (s *site) waitRefused(tenant string) {
	s.Eventually(func(t testbed.T) {
		require.ErrorContains(t, s.Client.Create(s.t.Context(), s.pod(tenant, "late"), client.DryRunAll),
			"Share "+s.name)
	})
}

func (s *site) access(tenant string) []admin.Access {
	var all []admin.Access
	require.NoError(s.t, json.Unmarshal([]byte(s.MustOrlop("access", "-n", tenant, "-o", "json")), &all))
	return all
}

// waitEvent waits for an Event about the site's Share, and returns its message.
func (s *site) waitEvent(reason string) (message string) {
	s.Eventually(func(t testbed.T) {
		var events corev1.EventList
		require.NoError(t, s.Client.List(s.t.Context(), &events, client.MatchingFields{
			"involvedObject.name": s.name, "reason": reason,
		}))
		require.NotEmpty(t, events.Items)
		message = events.Items[0].Message
	})
	return message
}

// unchanged requires that an object has not been written since it was read.
func (s *site) unchanged(objects ...client.Object) {
	s.t.Helper()
	for _, object := range objects {
		version := object.GetResourceVersion()
		s.Get(object)
		require.Equal(s.t, version, object.GetResourceVersion(), "%s was written", object.GetName())
	}
}

func container(volume *corev1.PersistentVolume) string {
	return volume.Spec.CSI.VolumeAttributes["containerName"]
}
