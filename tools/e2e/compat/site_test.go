package compat_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/kubelet"
	"github.com/orlop-storage/orlop/tools/internal/e2e/profiles"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

const account = "acct1"

// allControllers is the value of --controllers that leaves out none of the first release's.
const allControllers = "*,backup,restore,snapshot,volume-backup,schedule"

// site is a cluster and its backends, served by one version of Orlop after another.
type site struct {
	*e2e.Env
	t       *testing.T
	host    *e2e.Host
	azurite *azurite.Server
	array   *arraysim.Array
}

// newSite has a release set up all of testdata/site.
func newSite(t *testing.T, old version) *site {
	storage := azurite.Start(t, azurite.Options{AnyVersion: true})
	s := &site{t: t, azurite: storage, array: arraysim.New(t, arraysim.Options{})}
	// Nothing serves the AWS webhook. With this flag the API server finds that it
	// has no endpoints, and does not dial the Service's address.
	options := testbed.ClusterOptions{APIServerFlags: []string{"--enable-aggregator-routing"}}
	s.Env = e2e.Attach(t, testbed.StartCluster(t, options))
	s.CLI = e2e.BuildCLI(t, old.providers...)
	s.Environ = append(s.Environ, "KUBECONFIG="+s.Cluster.Kubeconfig, "CSI_RENDER_RBAC=true")
	s.Apply(profiles.CRD)
	s.run(old, old)
	s.Cluster.StartControllerManager(t)
	kubelet.Start(t, s.Env)

	s.Create(&corev1.Secret{ObjectMeta: e2e.In("default", "array"), StringData: s.array.Secret()})
	actual := strings.NewReplacer(
		"http://127.0.0.1:10000", s.azurite.URL,
		"ACCOUNTKEY00", s.azurite.Key(account),
		"{port: 7443}", s.array.PolicyConfig(),
		"NODE", kubelet.NodeName,
		"/var/backups", testbed.TempDir(t),
	)
	files, err := filepath.Glob("testdata/site/*.yaml")
	require.NoError(t, err)
	for _, file := range files {
		s.Apply(actual.Replace(read(t, file)))
	}
	// This makes the last of the Shares.
	s.WaitReady(e2e.Object("azureblob.orlop.dev/v1alpha1", "KubeflowStorage", "", "kubeflow"))
	for _, owner := range s.owners() {
		s.WaitReady(owner)
	}
	s.waitHostDefined()
	return s
}

// run applies a host's manifests and starts it, with the plugins of any version.
func (s *site) run(host, plugins version) {
	s.Dir = host.programs
	pluginDir := []string{"--plugin-dir", plugins.programs}
	s.host = s.StartHost(e2e.HostOptions{
		Controllers: allControllers,
		InstallArgs: pluginDir,
		Args:        append(pluginDir, "--removal-limit", "2"),
	})
}

// switchTo changes the programs, and waits until they have served every owner.
func (s *site) switchTo(host, plugins version) {
	s.host.Stop()
	// A condition that comes back shows that the new host has done its work.
	owners := s.owners()
	for _, owner := range owners {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"status": {"conditions": null}}`))
		require.NoError(s.t, s.Client.Status().Patch(s.t.Context(), owner, patch))
	}
	s.run(host, plugins)
	for _, owner := range owners {
		s.Eventually(func(t testbed.T) {
			s.For(t).Get(owner)
			require.Contains(t, expectedReasons(owner), readyReason(owner),
				"%s: %v", describe(owner), owner.Object["status"])
		})
	}
	s.waitHostDefined()
	s.host.WaitIdle()
}

// workloadProviders names the provider of each kind of source that runs pods.
var workloadProviders = map[string]string{"Driver": "ceph", "PodIdentityWebhook": "aws-identity"}

func expectedReasons(owner *unstructured.Unstructured) []string {
	if owner.GetName() == heldShare {
		return []string{v1alpha1.ReasonRemovalHeld}
	}
	if _, corrected := correctedTemplates[workloadProviders[owner.GetKind()]]; corrected {
		return []string{v1alpha1.ReasonReady, v1alpha1.ReasonRolloutHeld}
	}
	return []string{v1alpha1.ReasonReady}
}

func readyReason(owner *unstructured.Unstructured) string {
	conditions, _, _ := unstructured.NestedSlice(owner.Object, "status", "conditions")
	for _, condition := range conditions {
		if fields := condition.(map[string]any); fields["type"] == v1alpha1.ConditionReady {
			return fields["reason"].(string)
		}
	}
	return ""
}

// owners returns the objects that Orlop makes others for.
func (s *site) owners() []*unstructured.Unstructured {
	return slices.Concat(
		s.list("orlop.dev/v1alpha1", "Share"),
		s.list("orlop.dev/v1alpha1", "HostPolicy"),
		s.list("azureblob.orlop.dev/v1alpha1", "KubeflowStorage"),
		s.list("csi.ceph.io/v1", "Driver"),
		s.list("csi.ceph.io/v1", "ClientProfile"),
		s.list("aws.orlop.dev/v1alpha1", "PodIdentityWebhook"),
	)
}

// list returns the objects of a kind, of which there must be some.
func (s *site) list(apiVersion, kind string, opts ...client.ListOption) (objects []*unstructured.Unstructured) {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(apiVersion)
	list.SetKind(kind + "List")
	require.NoError(s.t, s.Client.List(s.t.Context(), list, opts...))
	require.NotEmpty(s.t, list.Items, kind)
	for _, obj := range list.Items {
		objects = append(objects, &obj)
	}
	return objects
}

func (s *site) waitHostDefined() {
	policy := &v1alpha1.HostPolicy{ObjectMeta: e2e.Named("ibm")}
	s.WaitFor(policy, func() bool { return policy.Status.Defined == 1 })
}

// boundVolume waits until a claim is bound, and returns its PV.
func (s *site) boundVolume(namespace, name string) *corev1.PersistentVolume {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(namespace, name)}
	s.WaitFor(claim, func() bool { return claim.Status.Phase == corev1.ClaimBound })
	volume := &corev1.PersistentVolume{ObjectMeta: e2e.Named(claim.Spec.VolumeName)}
	s.Get(volume)
	return volume
}
