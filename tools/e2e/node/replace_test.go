package node_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/realnode"
)

func TestAPromotedDeploymentsSuccessorWrites(t *testing.T) {
	for replicas, advice := range map[int32]string{1: "stop that pod", 2: "stop them all"} {
		t.Run(fmt.Sprint(replicas, " replicas"), func(t *testing.T) {
			t.Parallel()
			g := newGrant(t, "readers", v1alpha1.PodPolicyDelete)
			deployment := g.RunDeployment(g.tenant, "web", g.share.Name, replicas)
			pods := g.PodsOf(deployment)
			report := g.pod("report", realnode.Script("ls /data"), func(spec *corev1.PodSpec) {
				spec.RestartPolicy = corev1.RestartPolicyNever
			})

			g.give("writers")
			assert.Contains(t, g.WaitReason(g.share, v1alpha1.ReasonReplacementPending).Message, advice)
			g.Create(report)
			g.WaitFor(report, func() bool { return report.Status.Phase == corev1.PodSucceeded }) // The tenant works on.

			for _, pod := range pods {
				g.Delete(pod)
			}
			g.waitReplaced()
			for _, successor := range g.WaitRolledOut(deployment) {
				assert.True(t, g.CanWrite(successor))
			}
			g.Get(report) // A pod that has finished neither keeps the old claim nor is deleted.
		})
	}
}

func TestAReplacementNeverLeavesATenantWithoutAClaim(t *testing.T) {
	t.Parallel()
	g := newGrant(t, "readers", v1alpha1.PodPolicyWait)
	quota := &corev1.ResourceQuota{ObjectMeta: e2e.In(g.tenant, "storage")}
	limit := func(hard string) {
		g.Apply(fmt.Sprintf(`{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: %s, name: storage},
  spec: {hard: {requests.storage: %s}}}`, g.tenant, hard))
		g.WaitFor(quota, func() bool {
			allowed, used := quota.Status.Hard[corev1.ResourceRequestsStorage],
				quota.Status.Used[corev1.ResourceRequestsStorage]
			return allowed.String() == hard && !used.IsZero()
		})
	}

	limit("500Mi") // less than the claim has
	g.Patch(g.share, "spec: {capacity: 1Ti}")
	g.give("writers")
	assert.Contains(t, g.WaitReason(g.share, v1alpha1.ReasonQuotaExceeded).Message,
		"ResourceQuota "+g.tenant+"/storage")
	reader := g.run("reader")
	assert.False(t, g.CanWrite(reader))
	g.Delete(reader)

	limit("1500Mi") // room for the old claim or the new, and not for the Share's capacity
	g.waitReplaced()
	assert.True(t, g.CanWrite(g.run("writer")))
}
