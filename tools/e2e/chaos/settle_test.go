package chaos_test

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// settle lets the faults and the pods end, and waits until all is as desired. It returns how long Orlop took.
func (s *site) settle() time.Duration {
	s.t.Helper()
	s.awaitFaultsEnd()
	s.endLifetimes()
	began := time.Now()
	err := s.poll(func() error {
		// The model is asked first since that is free, and last since the rest takes time.
		for _, check := range []func() error{
			s.model.Differences, s.checkDeletionsEnded, s.checkStatuses, s.model.Differences,
		} {
			if err := check(); err != nil {
				return err
			}
		}
		return nil
	})
	took := time.Since(began)
	if err != nil {
		s.t.Log(s.Orlop("status").Stdout)
	}
	testbed.Must(s.t, err)
	testbed.Must(s.t, cmp.Or(s.checkData(), s.model.Violations()))
	s.model.Settled()
	s.trace.Print("settled")
	return took
}

func (s *site) awaitFaultsEnd() {
	s.t.Helper()
	s.await(func() error {
		if len(s.activeFaults) > 0 || slices.ContainsFunc(s.running(), func(r *replica) bool { return r.deposed }) {
			return errors.New("a fault has not ended, or a replica runs on without its Lease")
		}
		return nil
	})
}

// checkDeletionsEnded fails while a deleted Share exists, or a deletion with a short delay is pending. The Share
// records that before it goes, so it is looked for first.
func (s *site) checkDeletionsEnded() error {
	if s.isBeingDeleted("") {
		return errors.New("a Share is still being deleted")
	}
	var backends v1alpha1.BackendList
	s.retry(func() error { return s.Client.List(s.t.Context(), &backends) })
	for _, backend := range backends.Items {
		for _, deletion := range backend.Status.PendingDeletions {
			if time.Until(deletion.After.Time) < time.Hour {
				return fmt.Errorf("Backend %s has yet to carry out %+v", backend.Name, deletion)
			}
		}
	}
	return nil
}

// checkStatuses names something that users wrote, and whose status is not yet what it should be.
func (s *site) checkStatuses() error {
	for _, kind := range []string{
		"orlop.dev/v1alpha1/Share", "orlop.dev/v1alpha1/VolumeOffer", "orlop.dev/v1alpha1/VolumeRequest",
		"orlop.dev/v1alpha1/Backend", "orlop.dev/v1alpha1/HostPolicy", "orlop.dev/v1alpha1/ArrayHost",
		"csi.ceph.io/v1/Driver", "v1/Namespace",
	} {
		for _, object := range s.list(kind) {
			name, ready := object.GetKind()+" "+path.Join(object.GetNamespace(), object.GetName()), readiness(object)
			switch {
			case object.GetDeletionTimestamp() != nil:
				return fmt.Errorf("%s is still being deleted: %v", name, ready)
			case object.GetKind() == "Namespace":
			case ready["observedGeneration"] != object.GetGeneration(),
				!slices.Contains(s.finalReasons(object), fmt.Sprint(ready["reason"])):
				return fmt.Errorf("%s, of generation %d, says %v", name, object.GetGeneration(), ready)
			}
		}
	}
	return nil
}

// finalReasons returns the reasons that an object's Ready condition may have in the end.
func (s *site) finalReasons(object unstructured.Unstructured) []string {
	switch kind, name := object.GetKind(), object.GetName(); {
	case kind == "Driver": // None of its pods runs.
		return []string{v1alpha1.ReasonReady, v1alpha1.ReasonProgressing}
	case kind == "Share" && strings.HasPrefix(name, squatted):
		return []string{v1alpha1.ReasonReady, v1alpha1.ReasonConflict}
	case kind == "VolumeRequest":
		claim := model.Key{Kind: model.Claim, Tenant: object.GetNamespace(), Name: name}
		if _, granted := s.desired.Objects(time.Now())[claim]; !granted || !s.desired.Shares[name].OnRequest {
			return []string{v1alpha1.ReasonNotOffered}
		}
	}
	return []string{v1alpha1.ReasonReady}
}

// numberedContainer matches the containers that only one Share ever leads to.
var numberedContainer = regexp.MustCompile(`^[a-z]+-\d+`)

// checkData then erases the containers that nobody will use again, or each listing would cost more than the last.
func (s *site) checkData() error {
	held, inUse := s.diskUIDs(), map[string]bool{}
	for _, share := range s.desired.Shares {
		inUse[numberedContainer.FindString(share.Volume)] = true
	}
	containers := s.storage.Containers(s.t, account)
	for _, container := range containers {
		held[container] = s.blobsIn(container)
	}
	if err := s.model.CheckData(held); err != nil {
		return err
	}
	for _, container := range containers {
		if stem := numberedContainer.FindString(container); stem != "" && !inUse[stem] {
			_, err := s.storage.Client(s.t, account).DeleteContainer(s.t.Context(), container, nil)
			require.NoError(s.t, err)
			s.model.Erased(container)
		}
	}
	return nil
}

// list takes a kind as group/version/Kind.
func (s *site) list(kind string) []unstructured.Unstructured {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(path.Dir(kind))
	list.SetKind(path.Base(kind) + "List")
	testbed.Must(s.t, testbed.Poll(func() error { return s.Client.List(s.t.Context(), list) }))
	return list.Items
}

func readiness(object unstructured.Unstructured) map[string]any {
	conditions, _, _ := unstructured.NestedSlice(object.Object, "status", "conditions")
	for _, condition := range conditions {
		if fields, ok := condition.(map[string]any); ok && fields["type"] == "Ready" {
			return fields
		}
	}
	return nil
}

// awaitQuiet waits until that many periodic checks have gone by without a write.
func (s *site) awaitQuiet(checks int) {
	s.t.Helper()
	// Each further check gets the whole of the testbed's time limit.
	for done := range checks {
		s.await(func() error { return s.model.Quiet(1 + done) })
	}
}
