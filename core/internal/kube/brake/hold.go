package brake

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// HoldOf returns the hold on an owner, if it has one.
func HoldOf(owner metav1.Object) (v1alpha1.Hold, bool) {
	var hold v1alpha1.Hold
	if json.Unmarshal([]byte(owner.GetAnnotations()[v1alpha1.AnnotationHeld]), &hold) != nil {
		return v1alpha1.Hold{}, false
	}
	return hold, hold.ID != ""
}

// Require returns nil if a person has approved exactly this hold. Otherwise it
// records the hold on owner, and returns a [status.Problem] that says what to do.
// The approval stands until [Brake.Clear].
func (b *Brake) Require(ctx context.Context, owner client.Object, hold v1alpha1.Hold) error {
	if owner.GetAnnotations()[v1alpha1.AnnotationApproved] == hold.ID {
		b.log.Info("change approved", "owner", apply.Describe(owner), "id", hold.ID, "summary", hold.Summary)
		return nil
	}
	if current, _ := HoldOf(owner); current.ID == hold.ID {
		hold = current // Its summary may count what has been added since, which is not worth a write.
	}
	encoded, err := json.Marshal(hold)
	if err != nil {
		return fmt.Errorf("encode hold: %w", err)
	}
	if err := b.annotate(ctx, owner, map[string]string{
		v1alpha1.AnnotationHeld: string(encoded), v1alpha1.AnnotationApproved: "",
	}); err != nil {
		return err
	}
	return status.Waitingf(hold.Reason, "%s is held; if it is meant, run: %s", hold.Summary, approveCommand(owner))
}

// Clear ends owner's hold, if it has one for this reason.
func (b *Brake) Clear(ctx context.Context, owner client.Object, reason string) error {
	if hold, _ := HoldOf(owner); hold.Reason != reason {
		return nil
	}
	return b.annotate(ctx, owner, map[string]string{v1alpha1.AnnotationHeld: "", v1alpha1.AnnotationApproved: ""})
}

// annotate sets annotations, and removes those given as "".
func (b *Brake) annotate(ctx context.Context, owner client.Object, changes map[string]string) error {
	return status.IgnoreObserving(b.engine.Patch(ctx, owner, func() {
		annotations := labels.Merge(owner.GetAnnotations(), changes)
		for key, value := range changes {
			if value == "" {
				delete(annotations, key)
			}
		}
		owner.SetAnnotations(annotations)
	}))
}

func approveCommand(owner client.Object) string {
	kind, _, _ := strings.Cut(apply.Describe(owner), " ")
	command := "orlop approve " + strings.ToLower(kind) + "/" + owner.GetName()
	if namespace := owner.GetNamespace(); namespace != "" {
		command += " -n " + namespace
	}
	return command
}
