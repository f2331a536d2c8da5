package render_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

func backend(name string) string {
	return fmt.Sprintf(
		"{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: %s}, spec: {provider: bundle}}", name)
}

// share is of an existing volume, since one in memory would not outlast a restart.
func share(name, backend, audience string, tenants ...string) string {
	return fmt.Sprintf("{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: %s}, "+
		"spec: {backend: %s, capacity: 1Gi, parameters: {existing: true}, %s: {namespaces: [%s]}}}", name,
		backend, audience, strings.Join(tenants, ", "))
}

func claim(tenant, name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(tenant, name)}
}

// claimUIDs waits for the claims, and returns the UIDs of those that are not going.
func claimUIDs(env *e2e.Env, claims ...*corev1.PersistentVolumeClaim) []types.UID {
	var uids []types.UID
	for _, c := range claims {
		if env.WaitExists(c); c.DeletionTimestamp == nil {
			uids = append(uids, c.UID)
		}
	}
	return uids
}

func TestTheBrakeCountsThroughShares(t *testing.T) {
	env, host := start(t)
	for _, name := range []string{"ann", "bob", "cy"} {
		env.Namespace(name, nil)
	}
	// Neither Share alone loses more than the limit of two.
	src := env.Apply(bundle("chain", entry(backend("chain")),
		entry(share("pruned", "chain", "readers", "ann", "bob")),
		entry(share("changed", "chain", "readers", "ann", "bob"))))[0]
	claims := []*corev1.PersistentVolumeClaim{
		claim("ann", "pruned"), claim("bob", "pruned"), claim("ann", "changed"), claim("bob", "changed"),
	}
	uids := claimUIDs(env, claims...)

	manifest := bundle("chain", entry(backend("chain")), entry(share("changed", "chain", "readers", "cy")))
	planned := plan(t, env, 1, manifest)
	assert.Contains(t, planned, "Withdraws access (4):")
	assert.Contains(t, planned, "Would be held (5):")
	assert.Contains(t, planned,
		"Grants new access (1):\n  PersistentVolumeClaim cy/changed: tenant cy may read volume changed")

	env.Apply(manifest)
	assert.Contains(t, env.WaitReason(src, v1alpha1.ReasonRemovalHeld).Message, "removing 4 of")
	added := claim("cy", "changed")
	env.WaitFor(added, func() bool { return added.Status.Phase == corev1.ClaimBound })
	assertQuietAcrossRestart(t, env, host)
	assert.Equal(t, uids, claimUIDs(env, claims...))

	env.MustOrlop("approve", "bundle/chain", "-n", home)
	for _, c := range claims {
		env.WaitGone(c)
	}
	env.WaitReady(src)
	env.Get(added)
}

func TestDeletingASourceReleasesItsClaims(t *testing.T) {
	env, _ := start(t)
	tenants := []string{"dee", "eve", "fay"}
	var claims []*corev1.PersistentVolumeClaim
	for _, name := range tenants {
		env.Namespace(name, nil)
		claims = append(claims, claim(name, "released"))
	}
	// While it is deleted, this source renders nothing that says to release.
	env.Apply(block(configMap("released", fmt.Sprintf("objects: '[%s, %s]'",
		entry(backend("released"), "release: true"),
		entry(share("released", "released", "writers", tenants...), "release: true")))))
	src := env.Apply(bundleWith("released", "from: {namespace: "+home+", name: released}"))[0]
	uids := claimUIDs(env, claims...)

	env.Delete(src)
	env.WaitGone(src)
	env.WaitGone(&v1alpha1.Share{ObjectMeta: e2e.Named("released")})
	env.WaitGone(&v1alpha1.Backend{ObjectMeta: e2e.Named("released")})
	assert.Equal(t, uids, claimUIDs(env, claims...))
	for _, c := range claims {
		volume := &corev1.PersistentVolume{ObjectMeta: e2e.Named(c.Spec.VolumeName)}
		env.Get(volume)
		assert.Nil(t, volume.DeletionTimestamp)
		assert.Empty(t, volume.Labels)
		assert.Empty(t, c.Labels)
	}
}
