package drivers_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/realnode"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestAnOfferedCephFSClaimIsReadElsewhereUntilItIsWithdrawn(t *testing.T) {
	t.Parallel()
	ceph := startCephFS(t, "offers")
	site := ceph.site
	ml, web := site.Tenant("ml"), site.Tenant("web")
	owner, reader := site.As("edit", ml), site.As("edit", web)
	run := func(team *e2e.Env, pod *corev1.Pod) *corev1.Pod {
		team.Create(pod)
		site.WaitRunning(pod)
		return pod
	}

	owner.Apply(fmt.Sprintf(cephClaim, ml, "models", ceph.name))
	writing := run(owner, realnode.Pod(ml, "writer", "models"))
	site.MustSh(writing, "echo 42 > /data/answer; sync")
	offer := &v1alpha1.VolumeOffer{ObjectMeta: e2e.In(ml, "models"), Spec: v1alpha1.VolumeOfferSpec{
		ClaimName: "models", Readers: &v1alpha1.Audience{Namespaces: []string{web}},
	}}
	request := &v1alpha1.VolumeRequest{ObjectMeta: e2e.In(web, "weights"), Spec: v1alpha1.VolumeRequestSpec{
		Offer: &v1alpha1.OfferReference{Namespace: ml, Name: "models"},
	}}
	owner.Create(offer)
	reader.Create(request)
	reader.WaitReady(request)
	reading := run(reader, realnode.Pod(web, "reader", "weights"))
	assert.Equal(t, "42\n", site.MustSh(reading, "cat /data/answer"))
	assert.False(t, site.CanWrite(reading))
	assert.True(t, site.CanWrite(writing))

	t.Log("withdrawn, while a pod keeps the volume staged")
	owner.Patch(offer, "spec: {readers: null}")
	owner.WaitFor(offer, func() bool { return len(offer.Status.Users) == 1 && offer.Status.Users[0].Closed })
	for _, options := range [][]realnode.PodOption{nil, {realnode.Unscheduled}} {
		site.Eventually(func(attempt testbed.T) {
			err := reader.Client.Create(t.Context(), realnode.Pod(web, "late", "weights", options...), client.DryRunAll)
			require.ErrorContains(attempt, err, "claim weights takes no new pods")
		})
	}
	reader.Delete(reading)
	reader.WaitGone(&corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(web, "weights")})
	owner.WaitFor(offer, func() bool { return offer.Status.UserCount == 0 })
	assert.Equal(t, "42\n", site.MustSh(writing, "cat /data/answer"), "the data stays its owner's")
}
