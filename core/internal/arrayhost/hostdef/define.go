package hostdef

import (
	"context"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/arrayhost/hostplan"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// define makes the host as planned, and records the result.
func (h *hostSync) define(ctx context.Context) error {
	before := h.record.Status.Origin
	step, err := h.plan.planner.Compare(ctx, h.plan.Node, h.target.Array, h.record.Status)
	if err != nil {
		return err
	}
	h.loggedIn = true
	holders := func(resourceKey string) ([]v1alpha1.ArrayHost, error) {
		return h.records(ctx, byResourceKey, resourceKey)
	}
	if err := h.plan.CheckNotTaken(h.key.arrayID, step.Want.Name, holders); err != nil {
		return err
	}
	if h.gate.Observing() {
		h.logPendingDefinition(step)
		return h.report(ctx, nil, nil)
	}
	var result provider.DefineHostResponse
	if step.Writes() {
		if result, err = h.write(ctx, &step); err != nil {
			return err
		}
	} else {
		result.Host = *step.Found
	}
	if step.Origin == v1alpha1.OriginAdopted && before != step.Origin {
		h.events.Normalf(h.record, "Adopted", "adopted host %s on array %s; Orlop will never remove it",
			step.Want.Name, h.target.Array.Address)
	}
	if result.Pending != "" {
		if err := h.engine.PatchStatus(ctx, h.record, func() { h.recordResult(step, result.Host) }); err != nil {
			return err
		}
		return status.Failedf(hostplan.ReasonPending, "%s", result.Pending)
	}
	return h.report(ctx, nil, func() { h.recordResult(step, result.Host) })
}

// write changes the array. It updates the record first, so that after a crash the record
// says who created the host, and names every port that the host may have.
func (h *hostSync) write(ctx context.Context, step *hostplan.Step) (provider.DefineHostResponse, error) {
	array, planner := h.target.Array, h.plan.planner
	repeated := h.record.Status.Origin == v1alpha1.OriginCreating && h.record.Status.HostName == step.Want.Name
	if err := h.engine.PatchStatus(ctx, h.record, func() { h.recordIntent(*step) }); err != nil {
		return provider.DefineHostResponse{}, err
	}
	result, err := planner.Definer.DefineHost(ctx, provider.DefineHostRequest{Array: array, Host: step.Want})
	switch {
	case err != nil && step.Found == nil && h.madeNothing(ctx, step.Want, err, repeated):
		// Take the record's claim back, or a host that someone else creates would count as ours.
		if err := h.engine.PatchStatus(ctx, h.record, func() {
			h.record.Status.Origin, h.record.Status.HostName = "", ""
		}); err != nil {
			return result, err
		}
		fallthrough
	case err != nil:
		return result, hostplan.ArrayError(array, err)
	case step.Found == nil:
		step.Origin = v1alpha1.OriginCreated
		h.events.Normalf(h.record, "Defined", "created host %s on array %s with %s", step.Want.Name,
			array.Address, status.FirstFew(result.Host.Ports, 4))
	case result.Pending == "":
		h.events.Normalf(h.record, "Updated", "changed host %s on array %s: %s", step.Want.Name, array.Address,
			strings.Join(step.Changes, "; "))
	}
	if planner.LogsIn(step.Want) {
		answer, err := planner.Inspect(ctx, array, step.Want, false)
		if err != nil {
			return result, err
		}
		step.Targets = answer.Targets
	}
	return result, nil
}

// madeNothing reports whether a failed DefineHost is sure to have created no host.
// repeated says that an earlier call got no answer. That one may have created the
// host after all, and so have caused this call's conflict.
func (h *hostSync) madeNothing(ctx context.Context, want provider.Host, failure error, repeated bool) bool {
	switch code := provider.CodeOf(failure); {
	case code == provider.CodeUnavailable || code == provider.CodeThrottled || code == provider.CodeProviderDown:
		return false
	case code == provider.CodeConflict && !repeated:
		return true
	}
	answer, err := h.plan.planner.Inspect(ctx, h.target.Array, want, true)
	return err == nil && answer.Found == nil
}

func (h *hostSync) recordIntent(step hostplan.Step) {
	known := &h.record.Status
	known.ArrayName, known.HostName, known.Origin = h.target.Identity.Name, step.Want.Name, step.Origin
	known.Ports = sets.List(sets.New(known.Ports...).Insert(h.plan.Host.Ports...))
	known.Options = asStored(step.Want.Options)
	known.KeepDefinition = h.plan.Keep
}

func (h *hostSync) recordResult(step hostplan.Step, actual provider.Host) {
	h.recordIntent(step)
	known := &h.record.Status
	known.Connectivity = v1alpha1.Connectivity(actual.Connectivity)
	known.Ports = sets.List(sets.New(known.Ports...).Intersection(sets.New(actual.Ports...)))
	known.Targets = nil
	for _, target := range step.Targets {
		known.Targets = append(known.Targets, v1alpha1.ISCSITarget(target))
	}
}

// asStored spells options as the API server returns them, or each check would
// seem to change them.
func asStored(options provider.Config) *runtime.RawExtension {
	var fields map[string]any
	if json.Unmarshal(options, &fields) != nil || len(fields) == 0 {
		return nil
	}
	sorted, err := json.Marshal(fields)
	if err != nil {
		return nil
	}
	return &runtime.RawExtension{Raw: sorted}
}
