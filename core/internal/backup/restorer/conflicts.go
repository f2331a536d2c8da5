package restorer

import (
	"context"
	"slices"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// avoidConflicts keeps an object from taking another's role as the default class, or its addresses.
func (r *Restorer) avoidConflicts(ctx context.Context, it *item) error {
	if rewrite.IsDefault(it.archived) {
		return r.keepClusterDefault(ctx, it)
	}
	if r.rules.Copies(it.archived.Namespace) {
		return r.avoidAddressConflicts(ctx, it)
	}
	if it.target.Resource == kube.Services && !r.spec.PreserveClusterIPAddr {
		if address := rewrite.ChosenClusterIP(it.archived); address != "" {
			it.warnf("it gets another address than %s, which was set by hand; preserveClusterIpAddr keeps it", address)
		}
	}
	return nil
}

// keepClusterDefault leaves the cluster the default class that it has. Snapshot classes have one for each driver.
func (r *Restorer) keepClusterDefault(ctx context.Context, it *item) error {
	otherDefault, isDefaultAlready := "", false
	err := r.Cluster.List(ctx, it.archived.Resource, kube.Query{}, func(live kube.Object) error {
		switch {
		case !rewrite.IsDefault(live) || live.Text("driver") != it.archived.Text("driver") || r.created(live):
		case live.Name == it.target.Name:
			isDefaultAlready = true
		default:
			otherDefault = live.Name
		}
		return nil
	})
	if otherDefault != "" && !isDefaultAlready {
		rewrite.DropDefault(it.fields, it.target.Resource)
		it.warnf("it is no default, since this cluster's is %s", otherDefault)
	}
	return err
}

// avoidAddressConflicts keeps a copy from taking the traffic of its original, or warns that it may.
func (r *Restorer) avoidAddressConflicts(ctx context.Context, it *item) error {
	addresses := rewrite.PublicAddresses(it.archived)
	if len(addresses) == 0 {
		return nil
	}
	original, found, err := r.Cluster.Find(ctx, it.archived.Resource, it.archived.Namespace, it.archived.Name)
	if !found {
		return err
	}
	taken := rewrite.PublicAddresses(original)
	addresses = slices.DeleteFunc(addresses, func(address string) bool { return !slices.Contains(taken, address) })
	switch {
	case len(addresses) == 0:
	case it.target.Resource == kube.Services:
		rewrite.DropPublicAddresses(it.fields)
		it.warnf("it goes without externalIPs and loadBalancerIP, since the original has %s",
			status.FirstFew(addresses, 5))
	default:
		it.warnf("it answers for %s, as the original does, and may get its traffic", status.FirstFew(addresses, 5))
	}
	return nil
}

// dropUnserved leaves out each API service and webhook configuration that would only fail the cluster's requests.
func (r *Restorer) dropUnserved(ctx context.Context) error {
	for _, s := range r.plan.steps {
		if !rewrite.Intercepts(s.resource) {
			continue
		}
		if err := r.each(s.resource.ID, func(o kube.Object) error { return r.dropIfUnserved(ctx, o) }); err != nil {
			return err
		}
	}
	return nil
}

func (r *Restorer) dropIfUnserved(ctx context.Context, o kube.Object) error {
	for _, service := range rewrite.NeededServices(o) {
		if r.plan.chosen.Has(service) {
			continue
		}
		namespace := r.rules.Namespace(service.Namespace)
		_, found, err := r.Cluster.Find(ctx, kube.Service, namespace, service.Name)
		if err != nil {
			return err
		}
		if !found {
			r.plan.chosen.Delete(o.Key())
			r.skip(o.String(), "it would fail the cluster's requests, since "+
				kube.Service.Describe(namespace, service.Name)+" is neither there nor restored")
			return nil
		}
	}
	return nil
}
