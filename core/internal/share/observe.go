package share

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// observer is the [plan.Reader] of a pass. Whatever it reads wakes the grant when
// it changes, for as long as the grant is not settled.
type observer struct {
	*grantSync
	// lockClaim takes the lock on the claim's name, until the pass ends.
	lockClaim func()
}

func (o *observer) Volume(ctx context.Context, name string) (*corev1.PersistentVolume, error) {
	o.waitingGrants.wait(o.key, topic{pairEvent, client.ObjectKey{Name: name}.String()})
	volume, err := o.store.volume(ctx, name)
	if volume == nil || isManaged(o.instance, volume) {
		return volume, err
	}
	// The cache has only part of it.
	volume = &corev1.PersistentVolume{}
	if err := o.client.Get(ctx, client.ObjectKey{Name: name}, volume); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return volume, nil
}

func (o *observer) Claim(ctx context.Context, name string) (*corev1.PersistentVolumeClaim, error) {
	share, key := o.snapshot.share, client.ObjectKey{Namespace: o.key.Tenant, Name: name}
	if o.waitingGrants.wait(o.key, topic{pairEvent, key.String()}); name == share.ClaimName(o.key.Tenant) {
		o.lockClaim()
	}
	// For a new pair in bulk, one listing made since the last change replaces a GET of each name.
	if volume, read := o.facts.Volumes[share.VolumeName(o.key.Tenant)]; read && volume == nil &&
		len(o.facts.Volumes) == 1 && o.table.inBulk() {
		claim, err := o.store.claim(ctx, key)
		scope := apply.Scope{Kind: corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim")}
		if claim != nil || err != nil || o.engine.NameIsFree(ctx, scope, key, o.lastChange()) {
			return claim, err
		}
	}
	return read[corev1.PersistentVolumeClaim](ctx, o.engine.Read, o.store.cache, key)
}

func (o *observer) PairMembers(ctx context.Context, partner client.ObjectKey) (members []plan.PairMember, _ error) {
	o.waitingGrants.wait(o.key, topic{pairEvent, partner.String()})
	index := o.store.volumeIndex
	if partner.Namespace == "" {
		index = o.store.claimIndex
	}
	for _, object := range lookUp[client.Object](index, byPartner, partner.String()) {
		key, _ := plan.KeyOf(o.instance, object)
		share, err := read[v1alpha1.Share](ctx, o.engine.ReadCached, o.served, client.ObjectKey{Name: key.Share})
		if err != nil {
			return nil, err
		}
		if share != nil {
			members = append(members, plan.PairMember{Object: object, Owner: plan.Compile(o.instance, share)})
		}
	}
	return members, nil
}

func (o *observer) Pods(ctx context.Context) ([]plan.Pod, error) {
	// A claim that is closed spares only the pods that are known then, so the watch must not lag behind the cause.
	if o.openAccess() != plan.None {
		watch := o.reads.Watch(o.queryFor("Pod", plan.PodFields))
		if err := watch.CatchUp(ctx, o.lastChange()); err != nil {
			return nil, err
		}
	}
	found, err := watched[corev1.Pod](ctx, o.grantSync, "Pod", plan.PodFields)
	pods := make([]plan.Pod, len(found))
	for i := range found {
		pods[i] = plan.PodFrom(&found[i])
	}
	return pods, err
}

// queryFor asks for some fields of the objects of a core kind in the tenant's namespace.
func (p *grantSync) queryFor(kind, fields string) inputs.Query {
	return inputs.Query{Kind: corev1.SchemeGroupVersion.WithKind(kind), Namespace: p.key.Tenant, Fields: fields}
}

// Quotas finds none where older manifests give no right to. The dry run of the new
// claim then keeps the old one.
func (o *observer) Quotas(ctx context.Context) ([]corev1.ResourceQuota, error) {
	quotas, err := watched[corev1.ResourceQuota](ctx, o.grantSync, "ResourceQuota", "spec status")
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	return quotas, err
}

// watched reads what queryFor asks for, and has a change of it wake the grant.
func watched[T any](ctx context.Context, p *grantSync, kind, fields string) ([]T, error) {
	query := p.queryFor(kind, fields)
	found, err := p.reads.Read(ctx, query)
	objects := make([]T, len(found))
	for i, object := range found {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &objects[i]); err != nil {
			return nil, fmt.Errorf("decode %s: %w", query, err)
		}
	}
	return objects, err
}

func (o *observer) Users(_ context.Context, volume string) ([]*corev1.PersistentVolume, error) {
	o.waitingGrants.wait(o.key, topic{volumeUserEvent, volume})
	return o.store.volumes(byVolume, volume), nil
}

func (o *observer) Siblings(volume string) plan.Siblings {
	o.waitingGrants.wait(o.key, topic{siblingEvent, o.key.Tenant})
	var grants []plan.Sibling
	awaited := o.waitingGrants.waitForShare(o.key, func(preferred string) (awaited string) {
		grants, awaited = o.table.siblings(o.key, preferred)
		return awaited
	})
	if awaited != "" {
		return plan.Siblings{Grants: []plan.Sibling{{Share: awaited, Unchecked: true}}}
	}
	return plan.Siblings{Grants: grants, Holder: o.orders.otherHolder(o.snapshot.share.BackendID, volume, o.key.Tenant)}
}

func (o *observer) OrderResult(volume provider.Volume) plan.OrderResult {
	return o.orders.answer(o.snapshot, volume)
}
