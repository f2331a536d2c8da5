// Package share gives tenants their PVs and PVCs. It decides nothing: it observes,
// asks package plan, and carries the steps out.
//
// Work is split so that its cost follows the change. The share loop turns a Share
// into a [snapshot], puts its losses through the brake and writes status. The grant
// loop serves one tenant of one Share. Only the volume, inspection, cleanup and deletion
// loops wait for a backend.
package share

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	corev1 "k8s.io/api/core/v1"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/share/policy"
	"github.com/orlop-storage/orlop/core/internal/share/references"
)

// Name is the controller's.
const Name = "share"

const claimLockCount = 1024

// Controller describes the controller.
func Controller() hub.Controller {
	return hub.Controller{Name: Name, Workers: 16, Rules: rules, Setup: setup}
}

func rules(settings hub.Settings, rules *hub.Rules) {
	backends.Rules(rules)
	policy.Rules(settings, rules)
	rules.Watch(v1alpha1.GroupVersion.Group, "shares", "patch")
	rules.Allow(v1alpha1.GroupVersion.Group, "shares/status", "update")
	rules.Watch(v1alpha1.GroupVersion.Group, "volumeoffers") // so that they limit their Shares with self-service off
	rules.Watch("", "namespaces")
	rules.Watch("", "persistentvolumes", "create", "patch", "delete")
	rules.Watch("", "persistentvolumeclaims", "create", "patch", "delete")
	rules.Allow("", "pods", "list", "watch", "delete")
	rules.Allow("", "resourcequotas", "list", "watch")
	rules.Allow(v1alpha1.GroupVersion.Group, "backends/status", "update")
	rules.Allow("storage.k8s.io", "storageclasses", "list")
	orphanMarkerRules(settings.Namespace, rules)
	for _, entry := range settings.Providers.Described() {
		for _, kind := range entry.Tenants {
			rules.Watch(kind.Group(), kind.Resource)
			rules.Allow(kind.Group(), kind.Resource+"/finalizers", "update") // for blockOwnerDeletion
		}
	}
}

type reconciler struct {
	instance  apply.Instance
	namespace string
	client    client.Client
	served    cache.Cache
	engine    *apply.Engine
	gate      *effect.Gate
	brake     *brake.Brake
	providers *catalog.Catalog
	monitor   *backends.Monitor
	policy    *policy.Monitor
	events    *hub.Events
	log       *slog.Logger
	report    func(context.Context, client.Object, *v1alpha1.CommonStatus, *status.Problem, string, func()) error

	store       *store
	tenants     *tenants
	table       *stateTable
	orders      *orders
	inspector   *inspector
	grantEvents *grantEvents
	// watches follows the pods and quotas of the few grants that wait for them.
	watches *inputs.Tracker[plan.Key]
	// firstClaims follows the claims that Shares name in spec.fromClaim, and their PVs.
	firstClaims *inputs.Tracker[string]
	// mounted has the grants that a node may still have mounted, even after their Share has gone.
	mounted *utilcache.Expiring
	// deleted has the UIDs of what Orlop has lately deleted itself.
	deleted *utilcache.Expiring
	// claimLocks keeps two Shares that want one claim name from both making a PV.
	claimLocks keymutex.KeyMutex
	exclusive  *exclusiveVolumes
	// plans is for finding which other Shares lead to a volume.
	plans references.PlanCache
	known knownVolumes
	// withOrphanMarker has the UIDs of the Shares that are known to have their orphan marker.
	withOrphanMarker sync.Map

	shares   *hub.Loop[string]
	grants   *hub.Loop[plan.Key]
	cleanups *hub.Loop[string]
	// deletions is by Backend.
	deletions *hub.Loop[string]
	// waitingGrants and waitingCleanups are woken by the work that they wait for.
	waitingGrants   *waiters[plan.Key]
	waitingCleanups *waiters[string]
	selfService     *selfService
}

func setup(h *hub.Hub) error {
	_, err := hub.Shared(h, newReconciler)
	return err
}

func newReconciler(h *hub.Hub) (*reconciler, error) {
	r := &reconciler{
		instance: h.Instance, client: h.Client, served: h.Served, engine: h.Engine, gate: h.Gate, brake: h.Brake,
		providers: h.Providers, events: h.Events, log: h.Log, report: h.Report, namespace: h.Namespace,
		table: newStateTable(), mounted: utilcache.NewExpiring(), deleted: utilcache.NewExpiring(),
		claimLocks: keymutex.NewHashed(claimLockCount),
		exclusive:  newExclusiveVolumes(),
	}
	workers := h.Workers[Name]
	var errs [12]error
	r.monitor, errs[0] = backends.For(h)
	r.store, errs[1] = newStore(h)
	r.shares, errs[2] = hub.NewLoop(h, Name, workers, r.reconcileShare)
	r.grants, errs[3] = hub.NewLoop(h, Name+"-grant", workers, r.reconcileGrant)
	r.cleanups, errs[4] = hub.NewLoop(h, Name+"-cleanup", workers, r.cleanUp)
	r.orders, errs[5] = newOrders(h, r.monitor, r.grants.Add, r.wakeCleanup)
	r.policy, errs[6] = policy.NewMonitor(h, r.policyChanged)
	r.deletions, errs[7] = hub.NewLoop(h, Name+"-deletion", workers, r.reconcileDeletions)
	errs[8] = errors.Join(h.Served.IndexField(context.Background(), &v1alpha1.Share{}, byVolumeKey, volumeKeyOf),
		h.Served.IndexField(context.Background(), &v1alpha1.Share{}, byDeletionPolicy, deletionPolicyOf))
	r.grantEvents, errs[9] = newGrantEvents(h)
	errs[10] = h.Served.IndexField(context.Background(), &v1alpha1.Backend{}, byPendingDeletions, hasPendingDeletions)
	r.inspector = newInspector(r.inspect, r.cleanups.Add)
	var inspections *hub.Loop[string]
	inspections, errs[11] = hub.NewLoop(h, Name+"-inspection", workers, r.inspector.run)
	r.inspector.schedule = inspections.Add
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	r.tenants = newTenants(h.Inputs, h.Client, r.tenantChanged, r.shares.Add)
	r.watches = inputs.NewTracker(h.Inputs, r.grants.Add)
	r.firstClaims = inputs.NewTracker(h.Inputs, r.shares.Add)
	r.providers.Subscribe(r.providerChanged)
	r.waitingGrants, r.waitingCleanups = newWaiters(r.grants.Add), newWaiters(r.cleanups.Add)
	r.monitor.Subscribe(r.backendChecked)

	changed := predicate.Funcs{CreateFunc: r.notOwnCreate}
	audited := predicate.Funcs{CreateFunc: r.notOwnCreate, DeleteFunc: r.auditOthersDeletion}
	return r, errors.Join(
		r.shares.Watch(r.served, &v1alpha1.Share{}, r.shareChanged),
		r.grants.Watch(r.store.cache, &corev1.PersistentVolume{}, r.pairChanged, audited),
		r.grants.Watch(r.store.cache, &corev1.PersistentVolumeClaim{}, r.pairChanged, changed),
		r.shares.Watch(r.store.cache, &corev1.PersistentVolume{}, r.store.strandedFrom),
		r.shares.Watch(r.store.cache, &corev1.PersistentVolume{}, r.shareOfSecond),
		r.shares.WaitFor(r.store.cache, &corev1.PersistentVolumeClaim{}),
		r.cleanups.WaitFor(r.served, &v1alpha1.Share{}),
		r.cleanups.WaitFor(r.store.cache, &corev1.PersistentVolume{}),
		r.deletions.WaitFor(r.store.cache, &corev1.PersistentVolume{}),
		r.cleanups.Watch(r.served, &v1alpha1.Backend{}, r.sharesOn, predicate.AnnotationChangedPredicate{}),
		r.deletions.Watch(r.served, &v1alpha1.Backend{}, hub.ByName),
		r.deletions.Watch(r.served, &v1alpha1.Share{}, r.backendsWithDeletions, predicate.GenerationChangedPredicate{}),
	)
}

// notOwnCreate filters out the watch event of our own create, and lets the engine forget that write.
func (r *reconciler) notOwnCreate(created event.CreateEvent) bool {
	r.engine.NoteCached(created.Object)
	return created.IsInInitialList || !r.instance.JustCreated(created.Object)
}

func (r *reconciler) shareChanged(share client.Object) []string {
	r.table.noteEdit(share)
	return r.withPredecessors(share)
}

func (r *reconciler) sharesOn(backend client.Object) []string {
	return r.table.sharesOn(backend.GetName())
}

func (r *reconciler) pairChanged(object client.Object) []plan.Key {
	r.waitingGrants.wake(topic{pairEvent, client.ObjectKeyFromObject(object).String()})
	r.waitingGrants.wake(topic{pairEvent, plan.PartnerOf(object).String()})
	if volume, ok := object.(*corev1.PersistentVolume); ok {
		for _, name := range plan.PossibleVolumes(volume) {
			r.waitingGrants.wake(topic{volumeUserEvent, name})
		}
	}
	if key, ours := plan.KeyOf(r.instance, object); ours {
		return []plan.Key{key}
	}
	return nil
}

// tenantChanged marks all the grants before it queues any, so that a view never
// overlooks the grant that it must wait for.
func (r *reconciler) tenantChanged(tenant string, shares []string, allGrants bool) {
	for _, share := range r.table.markTenantStale(tenant, shares, allGrants) {
		r.grants.Add(plan.Key{Share: share, Tenant: tenant})
	}
}

func (r *reconciler) backendChecked(backend string) {
	for _, share := range r.table.sharesOn(backend) {
		r.shares.Add(share)
	}
	r.orders.recheck(backend)
	r.deletions.Add(backend)
}

func (r *reconciler) wakeCleanup(share string) { r.waitingCleanups.wake(topic{ordersFinished, share}) }

func (r *reconciler) policyChanged() {
	for _, share := range r.table.sharesOn("") {
		r.shares.Add(share)
	}
}
