package hostdef

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/arrayhost/hostplan"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

func (r *reconciler) syncPolicy(ctx context.Context, name string) (time.Duration, error) {
	if err := r.startArrayLoops(ctx); err != nil {
		return 0, err
	}
	defer r.pendingHosts.requeue(name, r.hosts.Add)
	policy := &v1alpha1.HostPolicy{}
	found, err := r.engine.ReadCached(ctx, r.served, client.ObjectKey{Name: name}, policy)
	if err != nil {
		return 0, err
	}
	records, err := r.records(ctx, byPolicy, name)
	if err != nil {
		return 0, err
	}
	if !found || policy.DeletionTimestamp != nil {
		return 0, r.stopManaging(ctx, name, records)
	}
	ctx = effect.OnBehalfOf(ctx, policy)
	planner, err := r.startPlanning(ctx, policy, records)
	if err != nil {
		r.plans.suspend(name)
		return 0, errors.Join(r.reportStatus(ctx, policy, &policy.Status.CommonStatus,
			status.Explain(err), "", nil), err)
	}
	nodes, complete := r.plans.all(name)
	if !complete {
		return 0, r.reportStart(ctx, policy)
	}
	records = planner.ManagedRecords(records)
	wait, leaving, held := r.reviewDepartures(ctx, planner, records)
	if wait > 0 || status.Stale(held) {
		return wait, held
	}
	if leaving > 0 {
		wait = status.SlowRetry // The brake's admissions expire, and must be renewed.
	}
	return wait, errors.Join(r.reportSummary(ctx, policy, summarize(nodes, records), status.Explain(held)), held)
}

// startPlanning returns a planner for policy, and queues every node if they must be planned again.
func (r *reconciler) startPlanning(
	ctx context.Context, policy *v1alpha1.HostPolicy, records []v1alpha1.ArrayHost,
) (*hostplan.Planner, error) {
	r.plans.register(policy.Name)
	if apply.Paused(policy) {
		return nil, status.Paused(apply.Describe(policy))
	}
	planner, err := hostplan.NewPlanner(r.providers, policy)
	if err != nil || !r.plans.takeReplan(planner) {
		return planner, err
	}
	if err := planner.Check(ctx); err != nil {
		return nil, err
	}
	shared := *planner
	shared.Policy = policy.DeepCopy() // This pass later changes the status of its own copy.
	// From here on, a node that appears is planned; the list has the others.
	r.plans.begin(&shared)
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	existing, err := r.nodeWatches.byNodeName(allNodes).List(ctx)
	if err != nil {
		return nil, err
	}
	nodes := sets.New[string]()
	for _, node := range existing {
		nodes.Insert(node.GetName())
	}
	for i := range records {
		nodes.Insert(records[i].Spec.NodeName)
	}
	for _, node := range r.plans.expect(policy.Name, nodes) {
		r.nodes.Add(nodeKey{Policy: policy.Name, Node: node})
	}
	return planner, nil
}

// stopManaging is for a deleted policy's hosts. Their records stay, so
// that a later policy still knows which hosts Orlop created.
func (r *reconciler) stopManaging(ctx context.Context, name string, records []v1alpha1.ArrayHost) error {
	for _, node := range r.plans.forget(name) {
		r.nodes.Add(nodeKey{Policy: name, Node: node})
	}
	r.nodeWatches.closeIf(func() bool { return len(r.plans.policyNames()) == 0 })
	r.brake.Forget(&v1alpha1.HostPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}})

	problem := status.Waitingf(hostplan.ReasonUnmanaged, "HostPolicy %s has gone; the host stays as it is", name)
	var errs []error
	for _, cached := range records {
		record := &v1alpha1.ArrayHost{}
		found, err := r.engine.ReadCached(ctx, r.served, client.ObjectKey{Name: cached.Name}, record)
		if found && record.Spec.Policy == name {
			err = r.engine.PatchStatus(ctx, record, func() {
				record.Status.Targets = nil
				status.SetReady(&record.Status.CommonStatus, record.Generation, problem, "")
			})
		}
		errs = append(errs, client.IgnoreNotFound(err))
	}
	return errors.Join(errs...)
}
