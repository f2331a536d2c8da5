package chaos_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// rest lets the faults end, and waits until all is as the last wish says.
func (r *rig) rest() {
	r.t.Helper()
	r.awaitFaultsEnd()
	err := r.poll(func() error {
		if err := r.model.Differences(); err != nil {
			return err
		}
		return cmp.Or(r.unfinished(), r.model.Differences())
	})
	if err != nil {
		r.t.Log(r.Orlop("status").Stdout)
	}
	testbed.Must(r.t, cmp.Or(err, r.model.CheckData(r.blobs()), r.model.Violations()))
	r.model.Rest()
}

func (r *rig) awaitFaultsEnd() {
	r.t.Helper()
	r.await(func() error {
		if len(r.endings) > 0 || slices.ContainsFunc(r.running(), func(p *replica) bool { return p.deposed }) {
			return errors.New("a fault has not ended, or a replica runs on without its Lease")
		}
		return nil
	})
}

// unfinished names something that users wrote and Orlop has not seen through.
func (r *rig) unfinished() error {
	// No pod runs, and the squatter's claim may be in the way of one Share.
	restsAt := map[string]string{"Driver": "Progressing", "Share " + squatted: "Conflict"}
	for _, kind := range []string{
		"v1/Namespace", "orlop.dev/v1alpha1/Backend", "orlop.dev/v1alpha1/Share", "orlop.dev/v1alpha1/HostPolicy",
		"orlop.dev/v1alpha1/ArrayHost", "csi.ceph.io/v1/Driver",
	} {
		for _, object := range r.list(kind) {
			key, _, _ := unstructured.NestedString(object.Object, "spec", "volumeKey")
			name, ready := object.GetKind()+" "+cmp.Or(key, object.GetName()), readiness(object)
			switch reason := ready["reason"]; {
			case object.GetDeletionTimestamp() != nil:
				return fmt.Errorf("%s is still being deleted: %v", name, ready)
			case object.GetKind() == "Namespace":
			case ready["observedGeneration"] != object.GetGeneration(),
				reason != "Ready" && reason != cmp.Or(restsAt[name], restsAt[object.GetKind()]):
				return fmt.Errorf("%s, of generation %d, says %v", name, object.GetGeneration(), ready)
			}
		}
	}
	return nil
}

func (r *rig) list(kind string) []unstructured.Unstructured {
	list := &unstructured.UnstructuredList{}
	list.SetAPIVersion(path.Dir(kind))
	list.SetKind(path.Base(kind) + "List")
	testbed.Must(r.t, testbed.Poll(func() error { return r.Client.List(r.t.Context(), list) }))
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
func (r *rig) awaitQuiet(checks int) {
	r.t.Helper()
	// Each step has the testbed's patience to itself, and keeps what has gone by.
	for step := range checks {
		r.await(func() error { return r.model.Quiet(1 + step) })
	}
}

// compared lists, by kind, the fields in which any two runs may differ.
var compared = map[string][]string{
	// A PV that replaces another has a handle of its own.
	"v1/PersistentVolume": {"spec claimRef uid", "spec claimRef resourceVersion", "status lastPhaseTransitionTime",
		"spec csi volumeHandle", "metadata annotations orlop.dev/handle-suffix", "metadata labels orlop.dev/hash"},
	// A claim keeps its first request.
	"v1/PersistentVolumeClaim": {
		"spec resources", "status capacity", "metadata labels orlop.dev/hash", "metadata annotations orlop.dev/nudges",
	},
	"v1/ConfigMap":       nil,
	"v1/Service":         {"spec clusterIP", "spec clusterIPs"},
	"apps/v1/Deployment": {"status", "metadata annotations deployment.kubernetes.io/revision"},
	"apps/v1/DaemonSet":  {"status", "metadata annotations deprecated.daemonset.template.generation"},

	"storage.k8s.io/v1/CSIDriver":        nil,
	"networking.k8s.io/v1/NetworkPolicy": nil,
	"csi.ceph.io/v1/Driver":              nil,
	"orlop.dev/v1alpha1/Share":           {"status history", "status accepted perTenant"},
	"orlop.dev/v1alpha1/Backend":         {"spec config", "status id", "status pendingDeletions"},
	"orlop.dev/v1alpha1/HostPolicy":      {"spec config"},
	"orlop.dev/v1alpha1/ArrayHost":       nil,
}

// state describes the cluster and the array, without what tells any two apart.
func (r *rig) state() map[string]string {
	state := map[string]string{}
	for kind, own := range compared {
		for _, object := range r.list(kind) {
			if object.GetNamespace() == "kube-system" || object.GetName() == "kubernetes" ||
				strings.HasPrefix(object.GetName(), "orlop-share-") { // It is named after a UID.
				continue
			}
			var owners []string
			for _, owner := range object.GetOwnerReferences() {
				owners = append(owners, owner.Kind+" "+owner.Name)
				// It covers the owner's UID.
				unstructured.RemoveNestedField(object.Object, "metadata", "labels", "orlop.dev/hash")
			}
			slices.Sort(owners)
			reason := readiness(object)["reason"]
			for _, field := range append(own, "metadata uid", "metadata resourceVersion", "metadata generation",
				"metadata creationTimestamp",
				"metadata managedFields", "metadata ownerReferences", "status conditions",
				"status observedGeneration") {
				unstructured.RemoveNestedField(object.Object, strings.Fields(field)...)
			}
			text, err := json.Marshal(object.Object)
			require.NoError(r.t, err)
			state[object.GetKind()+" "+path.Join(object.GetNamespace(),
				object.GetName())] = fmt.Sprintf("%s, owned by %v, ready: %v", text, owners, reason)
		}
	}
	for _, host := range r.array.Hosts() {
		host.ID = 0
		state["host "+host.Name] = fmt.Sprintf("%+v", host)
	}
	return state
}
