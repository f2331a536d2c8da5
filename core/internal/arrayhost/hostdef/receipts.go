package hostdef

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

// writeReceipts tells other programs that the host is defined, once it is.
func (h *hostSync) writeReceipts(ctx context.Context) error {
	if status.Ready(h.record.Status.CommonStatus).Status != metav1.ConditionTrue {
		return nil
	}
	for _, receipt := range h.target.Receipts {
		if err := h.writeReceipt(ctx, receipt); err != nil {
			if problem := status.Explain(err); !status.Stale(err) {
				h.events.Warningf(h.record, problem.Reason, "%s", problem.Message)
			}
			return err
		}
	}
	return nil
}

func (h *hostSync) writeReceipt(ctx context.Context, receipt provider.Receipt) error {
	key := client.ObjectKey{Namespace: receipt.Namespace, Name: receipt.Name}
	object, err := h.engine.Fetch(ctx, rendering.GVK(receipt.Kind), key)
	if object == nil || err != nil {
		return err
	}
	values, _, _ := unstructured.NestedStringSlice(object.Object, "status", receipt.Field)
	if slices.Contains(values, receipt.Value) {
		return nil
	}
	change := effect.Change{
		Action: string(apply.Update), Kind: receipt.Kind.Kind, Namespace: receipt.Namespace, Name: receipt.Name,
		Reason: "status." + receipt.Field + " lacks " + receipt.Value,
	}
	// The gate allows status writes to paused objects, so the pause is checked here.
	if effect.Would(ctx, change) || h.gate.Admit(effect.OnBehalfOf(ctx, object)) != nil {
		return nil
	}
	written := object.DeepCopy()
	err = unstructured.SetNestedStringSlice(written.Object, append(values, receipt.Value), "status", receipt.Field)
	if err != nil {
		return err
	}
	return h.engine.PatchStatus(ctx, object, func() { object.Object = written.Object })
}
