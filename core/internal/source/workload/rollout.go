package workload

import (
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// State is how far a rollout has come.
type State int

// The states, from best to worst.
const (
	Complete State = iota
	Progressing
	// Unavailable means that a Deployment rolled out, and has lost pods since.
	Unavailable
	// Stalled means that the workload's controller has given up.
	Stalled
)

// Rollout is a workload's state. The message has no counts, so that status is
// written once for a rollout and not once for each pod.
type Rollout struct {
	State   State
	Message string
}

// RolloutOf returns the state of a live object that [Rolls].
func RolloutOf(live *unstructured.Unstructured) Rollout {
	state, detail := stateOf(live)
	return Rollout{
		State: state, Message: fmt.Sprintf("%s %s/%s %s", live.GetKind(), live.GetNamespace(), live.GetName(), detail),
	}
}

const rollingOut = "is waiting for its pods to be up to date and available"

func stateOf(live *unstructured.Unstructured) (State, string) {
	if count(live, "status", "observedGeneration") < live.GetGeneration() {
		return Progressing, rollingOut
	}
	switch live.GroupVersionKind().GroupKind() {
	case deployment:
		return deploymentState(live)
	case daemonSet:
		return setState(live, count(live, "status", "desiredNumberScheduled"), "updatedNumberScheduled",
			"numberAvailable")
	default:
		partition := count(live, "spec", "updateStrategy", "rollingUpdate", "partition")
		return setState(live, count(live, "spec", "replicas")-partition, "updatedReplicas", "availableReplicas")
	}
}

func deploymentState(live *unstructured.Unstructured) (State, string) {
	var finished bool
	for _, condition := range mapsAt(live.Object, "status", "conditions") {
		switch {
		case condition["reason"] == "ProgressDeadlineExceeded":
			return Stalled, "has passed its progress deadline; look at its pods' events"
		case condition["type"] == "ReplicaFailure" && condition["status"] == "True":
			return Stalled, "cannot create its pods; its ReplicaFailure condition says why"
		case condition["reason"] == "NewReplicaSetAvailable":
			finished = true
		}
	}
	wanted, updated := count(live, "spec", "replicas"), count(live, "status", "updatedReplicas")
	current := updated >= wanted && count(live, "status", "replicas") <= updated
	switch {
	case current && count(live, "status", "availableReplicas") >= wanted:
		return Complete, "is rolled out"
	case current && finished:
		return Unavailable, "has pods that are not available; look at their events and logs"
	default:
		return Progressing, rollingOut
	}
}

// setState cannot tell a lost pod from a new one: these kinds do not record that
// a rollout ended.
func setState(live *unstructured.Unstructured, wanted int64, updatedField, availableField string) (State, string) {
	strategy, _, _ := unstructured.NestedString(live.Object, "spec", "updateStrategy", "type")
	outdated := strategy != "OnDelete" && count(live, "status", updatedField) < wanted
	if outdated || count(live, "status", availableField) < wanted {
		return Progressing, rollingOut
	}
	return Complete, "is rolled out"
}

func count(object *unstructured.Unstructured, path ...string) int64 {
	value, _, _ := unstructured.NestedInt64(object.Object, path...)
	return value
}
