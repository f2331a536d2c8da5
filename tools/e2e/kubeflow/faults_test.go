package kubeflow_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/profiles"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func share(entry string) *v1alpha1.Share {
	return &v1alpha1.Share{ObjectMeta: e2e.Named("aaw-" + entry)}
}

// waitUnsettled returns what an entry's Share says of a tenant, once it has this reason.
func (c *cluster) waitUnsettled(entry, tenant, reason string) (message string) {
	s := share(entry)
	c.WaitFor(s, func() bool {
		for _, grant := range s.Status.Unsettled {
			if grant.Tenant == tenant && grant.Reason == reason {
				message = grant.Message
			}
		}
		return message != ""
	})
	return message
}

func (c *cluster) assertAbsent(objects ...client.Object) {
	c.t.Helper()
	for _, object := range objects {
		err := c.Client.Get(c.t.Context(), client.ObjectKeyFromObject(object), object)
		assert.True(c.t, apierrors.IsNotFound(err), "%s/%s: %v", object.GetNamespace(), object.GetName(), err)
	}
}

func TestCollidingNamesNeverLeadToAnotherTenantsData(t *testing.T) {
	c := newCluster(t, homeAccount)
	c.addSecret(homeAccount, homeAccount)
	c.configure(instance("home", homeAccount, false)+instance("b-home", homeAccount, false)+
		instance("a-view", homeAccount, true),
		buckets(bucket("maps", []string{"ann, bob"}, []string{"x"})))
	// p-q and p--q came to share a container. r--s has none yet, and sorts before
	// the tenant whose container it would get. x wants the name of x-b's PV.
	for tenant, container := range map[string]string{"p-q": "p-q", "p--q": "p-q", "r-s": "r-s", "x-b": "x-b"} {
		c.addPair(ownPair(c.addProfile(tenant), "home", container))
	}
	for _, container := range []string{"p-q", "r-s", "x-b"} {
		c.addContainer(container)
	}
	c.addProfile("r--s")
	// The PV that holds t-u is of no entry, so no Share asks for its holder first.
	c.addContainer("t-u")
	c.addPair(ownPair(c.addProfile("t-u"), "old", "t-u"))
	c.addProfile("t--u")
	// The Secret that v-w's PV names has been renamed since.
	c.addContainer("v-w")
	outdated := ownPair(c.addProfile("v-w"), "home", "v-w")
	outdated.secret = "former"
	c.addPair(outdated)
	c.addProfile("v--w")
	// Another controller's claim has a Profile for its owner too.
	c.addPair(ownPair(c.addProfile("x"), "other", "elsewhere"))
	c.waitAllBound()
	before := c.uids()

	planned := c.plan(sourceYAML(true, c.storage))
	report := planned.Stdout + planned.Stderr
	assert.Regexp(t, `p--q.*p-q|p-q.*p--q`, report)
	assert.Contains(t, report, "x is in writers only")
	assert.Contains(t, report, `"ann, bob"`)

	host := c.StartHost(e2e.HostOptions{})
	c.Apply(sourceYAML(true, c.storage))
	assert.Contains(t, c.waitUnsettled("home", "r--s", v1alpha1.ReasonConflict), "r-s")
	assert.Contains(t, c.waitUnsettled("b-home", "x", v1alpha1.ReasonConflict), "x-b-home")
	c.waitBound("r-s", "a-view")
	c.waitBound("t-u", "home")
	c.waitBound("x", "home")
	c.waitBound("x", mapsClaim)
	host.WaitIdle()

	for _, gone := range lost(before, c.uids()) {
		assert.Contains(t, gone, "v-w", "only the pair with the outdated Secret is replaced")
	}
	c.waitUnsettled("home", "v--w", v1alpha1.ReasonConflict)
	c.assertAbsent(claim("r--s", "home"), claim("r--s", "b-home"), claim("r--s", "a-view"), claim("x", "b-home"),
		claim("t--u", "home"))
	assert.Contains(t, c.Kubectl("get", "share", "aaw-home", "-o", "yaml").Stdout, v1alpha1.ReasonVolumeShared)
	assert.Contains(t, c.WaitCondition(source(), v1alpha1.ConditionReady, metav1.ConditionFalse).Message,
		"Share aaw-home: tenant p-")
	taken, granted := volume("x-b-home"), volume("x-fdi-unclassified-maps")
	c.Get(taken)
	c.Get(granted)
	assert.Equal(t, "x-b", taken.Spec.ClaimRef.Namespace)
	assert.Equal(t, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}, granted.Spec.AccessModes)

	t.Run("no view is made while the Share that refuses its volume is paused", func(t *testing.T) {
		c := c.For(t)
		for _, maker := range []string{"home", "b-home"} {
			c.Patch(share(maker), `{metadata: {annotations: {orlop.dev/paused: "true"}}}`)
			c.WaitReason(share(maker), v1alpha1.ReasonPaused)
		}
		c.addProfile("r---s")
		c.waitUnsettled("a-view", "r---s", v1alpha1.ReasonPaused)
		c.assertAbsent(claim("r---s", "a-view"))
	})
}

func TestWhatTheFormerControllerLeftWrongIsPutRight(t *testing.T) {
	c := newCluster(t)
	readers := []string{"demoted", "moved", "pending", "pending-writer", "released"}
	c.configure("", buckets(bucket("maps", readers, nil)))
	for _, tenant := range readers {
		pair := sharedPair(c.addProfile(tenant), "maps", tenant != "demoted" && tenant != "pending-writer")
		pair.noVolume, pair.noClaim = strings.HasPrefix(tenant, "pending"), tenant == "released"
		if tenant == "moved" {
			pair.container = "old-maps"
		}
		c.addPair(pair)
	}
	for _, tenant := range []string{"demoted", "moved"} {
		c.addNotebook(tenant, mapsClaim)
		c.waitBound(tenant, mapsClaim)
	}
	before := c.uids()
	host := c.StartHost(e2e.HostOptions{})
	c.Apply(sourceYAML(true, nil))

	for _, tenant := range readers[2:] {
		c.waitBound(tenant, mapsClaim)
	}
	for _, tenant := range readers[:2] {
		assert.Contains(t, c.waitUnsettled("fdi-unclassified-maps", tenant,
			v1alpha1.ReasonReplacementPending), "notebook")
	}
	host.WaitIdle()
	writers := []string{
		"PersistentVolumeClaim/demoted/" + mapsClaim, "PersistentVolumeClaim/pending-writer/" + mapsClaim,
	}
	assert.Equal(t, writers, lost(before, c.uids()), "only the claims that could write are deleted at once")
	demoted := volume("demoted-fdi-unclassified-maps")
	c.Get(demoted)
	assert.Contains(t, demoted.Spec.MountOptions, "-o ro")
	assert.Regexp(t, `\(see PV moved-fdi-unclassified-maps\) +- +ReplacementPending +notebook`,
		c.MustOrlop("access", "-n", "moved"))

	c.Delete(notebook("demoted"), notebook("moved"))
	c.waitServed()
	for _, tenant := range readers {
		pv := volume(tenant + "-fdi-unclassified-maps")
		c.Get(pv)
		assert.True(t, pv.Spec.CSI.ReadOnly, tenant)
		assert.Equal(t, "maps", pv.Spec.CSI.VolumeAttributes["containerName"], tenant)
	}

	t.Run("access shows a claim that is still on the bucket from before", func(t *testing.T) {
		c := c.For(t)
		c.addNotebook("moved", mapsClaim)
		c.setKey(sharedConfig(), internalKey,
			strings.Replace(buckets(bucket("maps", readers, nil)), "maps", "atlas", 1))
		c.waitUnsettled("fdi-unclassified-maps", "moved", v1alpha1.ReasonReplacementPending)
		assert.Regexp(t, ` maps +- +ReplacementPending +notebook`, c.MustOrlop("access", "-n", "moved"))
	})
	t.Run("access takes a missing tenant kind for no withdrawal", func(t *testing.T) {
		c := c.For(t)
		host.Stop()
		c.Patch(share("fdi-unclassified-maps"), `{spec: {tenantKind: {kind: Profil}}}`)
		assert.Contains(t, c.MustOrlop("access", "-n", "moved", "-o", "yaml"), "granted: unknown")
	})
}

func TestAFaultStaysWithItsVolumeAndHeals(t *testing.T) {
	c := newCluster(t, homeAccount, "other")
	c.addSecret(homeAccount, homeAccount)
	c.addSecret("other", "other")
	working := instance("home", homeAccount, false) + instance("late", "late", false)
	c.configure(working+instance("view", "other", true),
		buckets(bucket("Mixed", []string{"x1"}, nil), bucket("maps", []string{"x1"}, nil)))
	c.Create(profiles.Named("unborn"))
	c.addProfile("x1")
	c.StartHost(e2e.HostOptions{})
	c.Apply(sourceYAML(true, c.storage))

	for _, name := range []string{"home", "view", mapsClaim} {
		c.waitBound("x1", name)
	}
	assert.Contains(t, c.WaitReason(source(), "EntryInvalid").Message, `entry "Mixed"`)
	assert.Contains(t, c.Kubectl("get", "kubeflowstorage", "aaw", "-o", "jsonpath={.status.warnings}").Stdout,
		"read-only view will be empty")

	t.Run("a missing Secret is named", func(t *testing.T) {
		c := c.For(t)
		c.Eventually(func(t testbed.T) {
			for _, what := range []string{"kubeflowstorages", "shares", "events"} {
				assert.Contains(t, c.Env.For(t).Kubectl("get", what, "-A", "-o", "yaml").Stdout,
					secretNamespace+"/late")
			}
		})
		c.addSecret("late", homeAccount)
		c.waitBound("x1", "late")
	})
	t.Run("a corrected secretRef reaches the PV", func(t *testing.T) {
		c, pv := c.For(t), volume("x1-view")
		c.setKey(ownConfig(), "instances.json", working+instance("view", homeAccount, true))
		c.WaitFor(pv, func() bool { return pv.Spec.CSI.NodeStageSecretRef.Name == homeAccount })
		c.waitBound("x1", "view")
	})
	t.Run("a namespace may come after its Profile", func(t *testing.T) {
		c.For(t).Namespace("unborn", nil)
		c.For(t).waitBound("unborn", "home")
	})
	t.Run("a deleted Profile takes its claims and leaves its container", func(t *testing.T) {
		c := c.For(t)
		c.Delete(profiles.Named("x1"))
		c.WaitGone(claim("x1", "home"))
		c.WaitGone(volume("x1-home"))
		require.Contains(t, c.storage.Containers(t, homeAccount), "x1a")
	})
}
