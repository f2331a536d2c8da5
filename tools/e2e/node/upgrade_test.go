package node_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/e2e/realnode"
)

// keepWriting ends its container at the first write that fails.
const keepWriting = "trap 'exit 0' TERM; while date > /data/now; do sleep 1; done"

func TestNoPodNoticesWhatBecomesOfOrlop(t *testing.T) {
	site := realnode.Shared(t)
	tenant := site.Tenant("shop")
	// With these, Orlop would delete the pod if it took the claim for outdated.
	share := site.Share("stock", "{writers: {namespaces: [%s]}, revocation: DeletePods, demotion: DeletePods}", tenant)
	deployment := site.RunDeployment(tenant, "till", share.Name, 1, realnode.Script(keepWriting))
	pod, volume := site.PodsOf(deployment)[0], site.WaitBound(tenant, share.Name).Spec.VolumeName
	state := func() string {
		const columns = "custom-columns=:.kind,:.metadata.uid,:.metadata.deletionTimestamp," +
			":..restartCount,:..containerID"
		result := site.Kubectl("get", "pod/"+pod.Name, "pvc/"+share.Name, "pv/"+volume, "-n", tenant, "-o", columns)
		require.Zero(t, result.Code, result.Stderr)
		return result.Stdout
	}
	before := state()

	var readers []string
	assertUndisturbed := func() {
		t.Helper()
		// Once a new reader is served, the new leader has been through the Share.
		readers = append(readers, site.Tenant("reader"))
		site.Patch(share, "spec: {readers: {namespaces: ["+strings.Join(readers, ", ")+"]}}")
		site.WaitReady(share)
		site.WaitBound(readers[len(readers)-1], share.Name)
		assert.Equal(t, before, state())
		assert.True(t, site.CanWrite(pod))
	}

	t.Log("a change of leader")
	leader := site.Leader()
	site.Delete(leader)
	assert.NotEqual(t, leader.Name, site.Leader().Name)
	assertUndisturbed()

	t.Log("an upgrade that replaces Orlop's pods")
	site.HelmUpgrade("podAnnotations: {upgraded: 'yes'}")
	assert.Equal(t, "yes", site.Leader().Annotations["upgraded"])
	assertUndisturbed()

	t.Log("an uninstall and a new install")
	site.HelmUninstall()
	assert.True(t, site.CanWrite(pod))
	site.HelmInstall()
	assertUndisturbed()
	assert.Contains(t, site.OrlopLog(), "azure-blob")
}
