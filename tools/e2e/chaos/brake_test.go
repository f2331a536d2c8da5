package chaos_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// The brake holds changes of every Share. But what it must hold depends on what Orlop has seen, so the model can be
// sure only of brakeShare: its tenants never change, and it is edited only while it is Ready.
const brakeShare = "wide"

var brakeTenants = []string{"wide-1", "wide-2", "wide-3", "wide-4"}

func fullBrakeShare() model.Share {
	return model.Share{Volume: brakeShare + "-x", GiB: 1, ID: 1, Writers: model.Audience{Names: brakeTenants}}
}

// massRemoval is the last such edit of brakeShare.
type massRemoval struct {
	// before is the Share as it was, for as long as the edit can be undone.
	before *model.Share
	undone bool
}

// changeBrakeShare makes a mass removal, undoes one that is not yet approved, or gives all tenants their claims back.
func (s *site) changeBrakeShare(random *rand.Rand) {
	switch share := s.desired.Shares[brakeShare]; {
	case s.massRemoval.before != nil:
		if random.IntN(2) == 0 {
			s.setShare(brakeShare, *s.massRemoval.before)
			s.massRemoval = massRemoval{undone: true}
		}
	case !s.brakeShareIsReady():
	case len(share.Writers.Names) < len(brakeTenants):
		share.Writers.Names = brakeTenants
		s.setShare(brakeShare, share)
	case pick(random, true, false):
		share.Writers.Names = brakeTenants[:1]
		s.removeEnMasse(share)
	default:
		share.Volume = fmt.Sprint(brakeShare, "-", s.nextNumber())
		s.removeEnMasse(share)
	}
}

func (s *site) brakeShareIsReady() bool {
	var share v1alpha1.Share
	s.retry(func() error { return s.Client.Get(s.t.Context(), client.ObjectKey{Name: brakeShare}, &share) })
	ready := meta.FindStatusCondition(share.Status.Conditions, v1alpha1.ConditionReady)
	return ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == share.Generation &&
		share.Annotations[v1alpha1.AnnotationHeld] == ""
}

func (s *site) removeEnMasse(edited model.Share) {
	var pvs []model.Object
	for _, pv := range s.pvsOf(brakeShare) {
		pvs = append(pvs, s.objectOf(&pv))
	}
	s.massRemoval = massRemoval{before: new(s.desired.Shares[brakeShare])}
	s.desired.Shares[brakeShare] = edited
	s.commit(func() {
		require.True(s.t, s.model.Editing(pvs), "Share %s is Ready with the PVs %v", brakeShare, pvs)
		s.applyShare(brakeShare)
	}, "mass removal: Share %s is %+v", brakeShare, edited)
}

// kindsWithHolds are watched for their metadata.
var kindsWithHolds = []string{"Share", "HostPolicy"}

// approveHolds is the administrator, who approves each hold after a moment.
func (s *site) approveHolds() {
	for _, kind := range kindsWithHolds {
		owners := &metav1.PartialObjectMetadataList{}
		owners.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind + "List"))
		require.NoError(s.t, s.watches.List(s.t.Context(), owners))
		for _, owner := range owners.Items {
			var hold v1alpha1.Hold
			held := json.Unmarshal([]byte(owner.Annotations[v1alpha1.AnnotationHeld]), &hold) == nil
			undone := owner.Name == brakeShare && s.massRemoval.undone
			switch due, noticed := s.approveAt[owner.Name]; {
			case !held || undone || owner.Annotations[v1alpha1.AnnotationApproved] == hold.ID:
				delete(s.approveAt, owner.Name)
			case !noticed && owner.Name == brakeShare: // Long enough for several faults to meet the hold.
				s.approveAt[owner.Name] = time.Now().Add(upTo(randomFor(s.changes), 12*pace))
			case !noticed:
				s.approveAt[owner.Name] = time.Now().Add(upTo(randomFor(s.changes), 2*pace))
			case time.Now().After(due):
				delete(s.approveAt, owner.Name)
				s.approve(kind, owner.ObjectMeta, hold)
			}
		}
	}
}

// approve writes what `orlop approve` does. Like that, it has no effect if the owner has changed since it was read.
func (s *site) approve(kind string, owner metav1.ObjectMeta, hold v1alpha1.Hold) {
	if owner.Name == brakeShare {
		s.massRemoval.before = nil
		s.model.Approved()
	}
	s.trace.Printf("approving %s %s: %s", kind, owner.Name, hold.Summary)
	object := e2e.Object(v1alpha1.GroupVersion.String(), kind, "", owner.Name)
	s.patch(object, `{"metadata": {"resourceVersion": %q, "annotations": {%q: %q}}}`,
		owner.ResourceVersion, v1alpha1.AnnotationApproved, hold.ID)
	if object.GetUID() != "" {
		s.approvals++
	}
}
