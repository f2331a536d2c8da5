package plan

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// Cause says why a claim is closed to new pods. It is stored in a label of the PV.
type Cause string

// The causes. All but Replaced take access away.
const (
	Open      Cause = ""
	Withdrawn Cause = "withdrawn"
	Demoted   Cause = "demoted"
	Narrowed  Cause = "narrowed"
	// Moved is to another backend, volume or folder.
	Moved    Cause = "moved"
	Replaced Cause = "replaced"
)

// CauseOf returns why a PV is closed, or Open.
func CauseOf(volume *corev1.PersistentVolume) Cause {
	return Cause(volume.Labels[v1alpha1.LabelClosed])
}

// Reduces reports whether the cause takes access away.
func (c Cause) Reduces() bool { return c != Open && c != Replaced }

// evicts reports whether running pods are deleted for a cause.
func (t *Terms) evicts(cause Cause) bool {
	if cause == Withdrawn {
		return t.Share.Spec.Revocation == v1alpha1.PodPolicyDelete
	}
	return cause.Reduces() && t.Share.Spec.Demotion == v1alpha1.PodPolicyDelete
}

// closeRecord is stored on a closed PV, as JSON in an annotation.
type closeRecord struct {
	// Request is the old claim's size. The new claim asks for no more, so that it fits
	// the quota that the old one did.
	Request *resource.Quantity `json:"request,omitempty"`
	// Pods held the claim when access was taken away. Any other pod on it is deleted.
	Pods []types.UID `json:"pods,omitempty"`
}

// maxRecordedPods keeps a closeRecord well under the size limit of annotations. If the list is full,
// every pod that has started counts as listed.
const maxRecordedPods = 4000

func closeRecordOf(volume *corev1.PersistentVolume) (record closeRecord) {
	_ = json.Unmarshal([]byte(volume.Annotations[v1alpha1.AnnotationClosure]), &record) // a damaged one lists no pod
	return record
}

func (c closeRecord) allows(pod Pod) bool {
	return pod.Phase != PodStarting && (len(c.Pods) == maxRecordedPods || slices.Contains(c.Pods, pod.UID))
}

// close ends new pods' access to an open PV. The watch event for that PV triggers the next plan.
func (g *grant) close(volume *corev1.PersistentVolume, cause Cause, reason string, dryRun *DryRun) error {
	if _, _, err := g.keepClosed(volume, cause, reason, dryRun); err != nil {
		return err
	}
	return ErrNotKnown
}

// keepClosed blocks each way in which a new pod could mount a PV: the label has the
// admission policy refuse it, the claim's deletion stops the scheduler, and pods
// that got past both are deleted. A tenant's pause of its claim does not count.
// It returns the PV as it will be, and its claim or nil.
func (g *grant) keepClosed(volume *corev1.PersistentVolume, cause Cause, reason string, dryRun *DryRun) (
	*corev1.PersistentVolume, *corev1.PersistentVolumeClaim, error,
) {
	if apply.Paused(volume) {
		return nil, nil, status.Paused(apply.Describe(volume))
	}
	name := g.claimNameOf(volume)
	claim, err := g.claimOn(volume)
	pods, podsErr := g.podsOn(name)
	if err != nil || podsErr != nil {
		return nil, nil, ErrNotKnown
	}
	first := CauseOf(volume) != cause
	if first {
		after, err := closed(volume, cause, claim, pods)
		if err != nil {
			return nil, nil, err
		}
		g.add(Step{
			Action: Close, Live: volume, After: after, Cause: cause, Reason: reason, Confirm: true, DryRun: dryRun,
		})
		volume = after
	}
	if claim != nil {
		g.remove(claim, reason)
	}
	record := closeRecordOf(volume)
	g.out.Memory.Mounted = g.out.Memory.Mounted || cause != Withdrawn || len(record.Pods) > 0
	for _, pod := range pods {
		switch {
		case cause.Reduces() && pod.Holds() && !record.allows(pod):
			g.evict(pod, shortestGrace, "it had not started when claim "+name+" was closed")
		// An unscheduled pod that was made after the closing is left to wait for the new claim.
		case g.share.evicts(cause) && (first || pod.Node != ""):
			g.evict(pod, longestGrace, lostAccess(name))
		case pod.Holds() && pod.disposable():
			g.evict(pod, longestGrace, "claim "+name+" is replaced, and the pod's successor is to get the new one")
		}
	}
	return volume, claim, nil
}

func lostAccess(claim string) string { return "it has lost its access through claim " + claim }

// closed returns a copy of volume that is closed for a cause.
func closed(volume *corev1.PersistentVolume, cause Cause, claim *corev1.PersistentVolumeClaim, pods []Pod) (
	*corev1.PersistentVolume, error,
) {
	after, record := volume.DeepCopy(), closeRecordOf(volume)
	if claim != nil {
		record.Request = claim.Spec.Resources.Requests.Storage()
	}
	if !CauseOf(volume).Reduces() {
		record.Pods = nil
		for _, pod := range pods {
			if pod.Holds() && len(record.Pods) < maxRecordedPods {
				record.Pods = append(record.Pods, pod.UID)
			}
		}
	}
	// A UID in claimRef keeps the binder from giving the PV to a later claim of the same name.
	if ref := after.Spec.ClaimRef; ref != nil && ref.UID == "" {
		if ref.UID = volume.UID; claim != nil {
			ref.UID = claim.UID
		}
	}
	encoded, err := json.Marshal(record)
	if err != nil {
		return nil, fmt.Errorf("encode the closure of %s: %w", volume.Name, err)
	}
	metav1.SetMetaDataLabel(&after.ObjectMeta, v1alpha1.LabelClosed, string(cause))
	metav1.SetMetaDataAnnotation(&after.ObjectMeta, v1alpha1.AnnotationClosure, string(encoded))
	return after, nil
}
