// Package hostdef keeps nodes defined as hosts on the arrays that they use.
//
// Four loops share the work, so that no array can hold up another:
//
//   - policies starts the watches, puts deleted nodes through the brake, and writes the policy's status;
//   - nodes plans one node, and never calls an array;
//   - arrays reads the id of the array at each address, once for all its nodes;
//   - hosts creates, updates or removes one host, a few at a time on each array.
//
// A record is an ArrayHost object. A departed node is one whose Node object has been deleted.
package hostdef

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	typedstoragev1 "k8s.io/client-go/kubernetes/typed/storage/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/arrayhost/hostplan"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

const name = "host-definition"

const (
	// arrayWorkers is enough for 64 slow arrays at once. They mostly wait, so the
	// configured worker count does not apply to them.
	arrayWorkers = 64 * laneWidth
	// readTimeout bounds the wait for a watch to fill.
	readTimeout = 30 * time.Second
	firstRetry  = 250 * time.Millisecond
)

// The indexes of ArrayHosts.
const (
	byNode        = "spec.nodeName"
	byPolicy      = "spec.policy"
	byResourceKey = "status.holdings"
)

// Controller describes the controller.
func Controller() hub.Controller {
	return hub.Controller{Name: name, Workers: 4, Rules: rules, Setup: setup}
}

func rules(settings hub.Settings, rules *hub.Rules) {
	group := v1alpha1.GroupVersion.Group
	rules.Watch(group, "hostpolicies", "patch")
	rules.Allow(group, "hostpolicies/status", "update")
	rules.Watch(group, "arrayhosts", "create", "patch", "delete")
	rules.Allow(group, "arrayhosts/status", "update")
	for _, entry := range settings.Providers.Described() {
		if !entry.Can(provider.ServesHosts) {
			continue
		}
		rules.Watch(group, "nodeinitiators")
		for _, resource := range []string{"nodes", "persistentvolumes", "secrets"} {
			rules.Watch("", resource)
		}
		rules.Watch("storage.k8s.io", "volumeattachments")
		rules.Watch("storage.k8s.io", "storageclasses")
		for _, kind := range entry.Reads {
			rules.Watch(kind.Group(), kind.Resource)
		}
		for _, kind := range entry.Receipts {
			rules.Allow(kind.Group(), kind.Resource, "get")
			rules.Allow(kind.Group(), kind.Resource+"/status", "update")
		}
	}
}

type nodeKey = hostplan.Claimant

// hostKey is one node on one array.
type hostKey struct {
	nodeKey
	arrayID string
}

type reconciler struct {
	instance        apply.Instance
	defaultInterval time.Duration

	providers    *catalog.Catalog
	client       client.Client
	served       client.Reader
	engine       *apply.Engine
	gate         *effect.Gate
	brake        *brake.Brake
	events       *hub.Events
	reportStatus hub.ReportFunc

	policies *hub.Loop[string]
	nodes    *hub.Loop[nodeKey]
	hosts    *hub.Loop[hostKey]
	// startArrayLoops makes hosts and the probes' loop, once.
	startArrayLoops func(context.Context) error

	nodeWatches  *nodeWatches
	tracker      *inputs.Tracker[nodeKey]
	plans        plans
	ports        hostplan.Ports
	probes       *probes
	lanes        *lanes
	schedule     *schedule
	pendingHosts *pendingHosts
}

func setup(h *hub.Hub) error {
	r := &reconciler{
		instance: h.Instance, defaultInterval: h.CheckInterval,
		providers: h.Providers, client: h.Client, served: h.Served, engine: h.Engine,
		gate: h.Gate, brake: h.Brake, events: h.Events, reportStatus: h.Report,
		plans: plans{byPolicy: map[string]*policyPlan{}}, schedule: newSchedule(),
		pendingHosts: newPendingHosts(h.Gate),
	}
	var errs [2]error
	r.policies, errs[0] = hub.NewLoop(h, name, h.Workers[name], r.syncPolicy)
	r.nodes, errs[1] = hub.NewLoop(h, name+"-nodes", h.Workers[name], r.syncNode)
	r.probes = newProbes(r.nodes)
	var once sync.Once
	var startErr error
	r.startArrayLoops = func(ctx context.Context) error {
		once.Do(func() { startErr = r.addArrayLoops(ctx, h) })
		return startErr
	}
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	storage, err := typedstoragev1.NewForConfigAndClient(h.Config, h.HTTPClient)
	if err != nil {
		return fmt.Errorf("make storage client: %w", err)
	}
	r.nodeWatches = newNodeWatches(h.Inputs, h.Client, storage.RESTClient(), r.wakeNode)
	r.tracker = inputs.NewTracker(h.Inputs, r.nodes.Add)
	r.lanes = newLanes(func(key hostKey) { r.hosts.Add(key) })
	h.Providers.Subscribe(func(string) {
		for _, policy := range r.plans.policyNames() {
			r.policies.Add(policy)
		}
	})
	return errors.Join(
		h.Add(r.nodeWatches),
		index(h.Served, byNode, func(record *v1alpha1.ArrayHost) []string { return []string{record.Spec.NodeName} }),
		index(h.Served, byPolicy, func(record *v1alpha1.ArrayHost) []string { return []string{record.Spec.Policy} }),
		index(h.Served, byResourceKey, func(record *v1alpha1.ArrayHost) []string {
			return hostplan.ResourceKeys(record.Spec.ArrayID, record.Status.HostName, record.Status.Ports)
		}),
		r.policies.Watch(h.Served, &v1alpha1.HostPolicy{}, hub.ByName),
		r.policies.Watch(h.Served, &v1alpha1.ArrayHost{}, r.recordChanged),
	)
}

// addArrayLoops is called at the first policy. Most clusters have none, and the stacks of
// hundreds of idle workers take megabytes.
func (r *reconciler) addArrayLoops(ctx context.Context, h *hub.Hub) (err error) {
	if r.hosts, err = hub.NewLoop(h, name+"-hosts", arrayWorkers, r.syncHost); err != nil {
		return err
	}
	if r.probes.loop, err = hub.NewLoop(h, name+"-arrays", arrayWorkers/laneWidth, r.probes.sync); err != nil {
		return err
	}
	// A loop drops what is added before it runs.
	started := make(chan struct{}, 2)
	signal := func() { started <- struct{}{} }
	if err := errors.Join(r.hosts.AtStart(signal), r.probes.loop.AtStart(signal)); err != nil {
		return err
	}
	for range cap(started) {
		select {
		case <-started:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func index(in client.FieldIndexer, field string, keys func(*v1alpha1.ArrayHost) []string) error {
	return in.IndexField(context.Background(), &v1alpha1.ArrayHost{}, field, func(object client.Object) []string {
		if record, ok := object.(*v1alpha1.ArrayHost); ok {
			return keys(record)
		}
		return nil
	})
}

// recordChanged queues the record's node, whose reconcile then queues the policy.
// A policy without a planner is queued directly, since its nodes are not planned.
func (r *reconciler) recordChanged(object client.Object) []string {
	record, ok := object.(*v1alpha1.ArrayHost)
	if !ok {
		return nil
	}
	r.wakeNode(record.Spec.NodeName)
	if r.plans.planner(record.Spec.Policy) == nil {
		return []string{record.Spec.Policy}
	}
	return nil
}

// wakeNode queues a node under every policy or, given "", every policy's nodes.
func (r *reconciler) wakeNode(node string) {
	for _, policy := range r.plans.policyNames() {
		if node == "" {
			r.plans.invalidate(policy)
			r.policies.Add(policy)
		} else {
			r.nodes.Add(nodeKey{Policy: policy, Node: node})
		}
	}
}

// records returns ArrayHosts from the cache. They must not be changed.
func (r *reconciler) records(ctx context.Context, index, key string) ([]v1alpha1.ArrayHost, error) {
	var list v1alpha1.ArrayHostList
	if err := r.served.List(ctx, &list, client.MatchingFields{index: key}, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("list ArrayHosts: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b v1alpha1.ArrayHost) int { return cmp.Compare(a.Name, b.Name) })
	return list.Items, nil
}

func (r *reconciler) checkInterval(policy *v1alpha1.HostPolicy) time.Duration {
	if interval := policy.Spec.CheckInterval; interval != nil {
		return interval.Duration
	}
	return r.defaultInterval
}

func newBackoff[K comparable]() workqueue.TypedRateLimiter[K] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[K](firstRetry, status.SlowRetry)
}
