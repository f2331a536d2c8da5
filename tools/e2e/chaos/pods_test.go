package chaos_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// tenantPodLabel tells tenants' pods from those of Drivers.
const tenantPodLabel = "example.test/tenant-pod"

// tenantPod is a Pod object that names a claim. The test does its kubelet's part.
type tenantPod struct {
	namespace string
	stopAt    time.Time
}

// useClaims has tenants store data, start pods, and try to start pods on closed claims.
func (s *site) useClaims(random *rand.Rand) {
	if usable := s.model.Usable(); len(usable) > 0 {
		s.store(pick(random, usable...))
		s.store(pick(random, usable...))
	}
	if live := s.model.Live(model.PV); len(live) > 0 && random.IntN(3) == 0 {
		s.startPod(pick(random, live...), upTo(random, 32*pace))
	}
	if closed := s.model.Closed(); len(closed) > 0 && random.IntN(3) == 0 {
		s.tryClosedClaim(pick(random, closed...))
	}
}

func (s *site) store(pv model.Object) {
	switch share := s.desired.Shares[pv.Name]; {
	case !pv.Access.Write:
	case share.Source == model.Block:
		for _, uid := range s.diskUIDs()[pv.Access.Volume] {
			s.model.Stored(pv.Access.Volume, uid, share.ID)
		}
	default:
		s.storeBlob(pv.Access.Volume, share.ID)
	}
}

func (s *site) podOn(pv model.Object) *corev1.Pod {
	claim := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pv.Name}}
	pod := &corev1.Pod{ObjectMeta: e2e.In(pv.Tenant, fmt.Sprint("pod-", s.nextNumber())), Spec: corev1.PodSpec{
		NodeName:   "worker",
		Containers: []corev1.Container{{Name: "main", Image: "example.test/main"}},
		Volumes:    []corev1.Volume{{Name: "data", VolumeSource: claim}},
	}}
	pod.Labels = map[string]string{tenantPodLabel: "true"}
	return pod
}

// startPod does nothing if the claim has been closed, or its tenant deleted.
func (s *site) startPod(pv model.Object, lifetime time.Duration) {
	pod := s.podOn(pv)
	if pv.Tenant == model.Lender || s.Client.Create(s.t.Context(), pod) != nil {
		return
	}
	running := client.RawPatch(types.MergePatchType, []byte(`{"status": {"phase": "Running"}}`))
	s.retry(func() error { return s.Client.Status().Patch(s.t.Context(), pod, running) })
	s.trace.Printf("started %s on %s", pod.Name, pv.Key)
	s.model.PodStarted(pod.Name, pv)
	s.pods[pod.Name] = tenantPod{namespace: pv.Tenant, stopAt: time.Now().Add(lifetime)}
}

func (s *site) tryClosedClaim(pv model.Object) {
	s.await(func() error {
		err := s.Client.Create(s.t.Context(), s.podOn(pv), client.DryRunAll)
		refused := apierrors.IsForbidden(err) && strings.Contains(err.Error(), "takes no new pods")
		if err != nil && !refused {
			return nil // A refusal for another cause, such as a deleted namespace, shows nothing.
		}
		return s.model.CheckNewPod(pv, !refused)
	})
}

// stopPods ends the pods that have been deleted, and those whose time is up. It leaves those that Orlop must delete.
func (s *site) stopPods() {
	for name, pod := range s.pods {
		object := &corev1.Pod{ObjectMeta: e2e.In(pod.namespace, name)}
		_ = s.watches.Get(s.t.Context(), client.ObjectKeyFromObject(object), object) // The watch may lack a new one.
		switch {
		case object.DeletionTimestamp != nil:
			s.trace.Printf("  saw %s deleted", name)
			s.model.PodDeleted(name)
		case time.Now().Before(pod.stopAt) || s.model.MustDelete(name):
			continue
		}
		s.trace.Printf("stopped %s", name)
		s.model.PodStopped(name)
		s.remove(object, client.GracePeriodSeconds(0))
		delete(s.pods, name)
	}
}

// endLifetimes has every pod stop by itself at the next tick.
func (s *site) endLifetimes() {
	for name, pod := range s.pods {
		s.pods[name] = tenantPod{namespace: pod.namespace}
	}
}
