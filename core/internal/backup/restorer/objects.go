package restorer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
)

const (
	parallelRequests = 16
	// settleTime is how long a refusal that usually passes is retried.
	settleTime = 5 * time.Second
)

// objectError is one object's failure, which stops nothing else.
type objectError struct{ error }

func failf(format string, args ...any) error { return objectError{fmt.Errorf(format, args...)} }

// blame notes an object's own failure, and returns any other.
func (r *Restorer) blame(object, operation string, err error) error {
	if kube.Refused(err) || errors.As(err, new(objectError)) {
		r.Problems.Errorf(object, operation, "%v", err)
		return nil
	}
	return err
}

func parallel[T any](ctx context.Context, limit int, items []T, do func(context.Context, T) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, item := range items {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error { return do(groupCtx, item) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// item is one object on its way into the cluster.
type item struct {
	archived kube.Object
	fields   rewrite.Fields
	target   kube.Key
	// note is for a dry run.
	note string
	// made, if set, is called once the object is known to be this restore's.
	made func()
}

func (i *item) String() string {
	return i.archived.Resource.Describe(i.target.Namespace, i.target.Name)
}

func (r *Restorer) restoreStep(ctx context.Context, s step) error {
	limit := parallelRequests
	if r.DryRun != nil {
		limit = 1 // for a stable order
	}
	served := r.discovery.Serves(s.resource) || r.DryRun != nil && r.plan.chosen.Has(kube.Key{Resource: kube.CRDs, Name: s.resource.ID})
	return parallel(ctx, limit, s.keys, func(ctx context.Context, key kube.Key) error {
		archived, err := r.contents.Get(key)
		if err != nil {
			return err
		}
		it := &item{archived: archived, target: r.rules.Target(key)}
		if served {
			err = r.restore(ctx, it)
		} else {
			err = failf("the cluster does not serve %s in %s", s.resource.Plural(), s.resource.APIVersion())
		}
		if err == nil {
			r.items.Add(1)
		}
		return r.blame(it.String(), "restore", err)
	})
}

func (r *Restorer) restore(ctx context.Context, it *item) error {
	var err error
	if it.fields, err = r.rules.Apply(it.archived); err != nil {
		return objectError{err}
	}
	it.target.Name = it.fields.Name()
	switch it.archived.Resource.ID {
	case kube.Namespaces:
		r.keepFromShares(it)
	case kube.Claims:
		err = r.prepareClaim(ctx, it)
	case kube.Pods:
		err = r.addInit(it)
	}
	if err != nil {
		return err
	}
	live, isNew, err := r.createOrFind(ctx, it)
	if err != nil {
		return err
	}
	ours := isNew || r.created(live)
	r.recordOwners(it, live, ours)
	if !ours {
		return r.reconcileExisting(ctx, it, live)
	}
	r.note(Create, it.String(), it.note)
	if it.made != nil {
		it.made()
	}
	return nil
}

// createOrFind returns the object that has the name in the end.
func (r *Restorer) createOrFind(ctx context.Context, it *item) (live kube.Object, isNew bool, err error) {
	resource := it.archived.Resource
	if r.DryRun != nil {
		live, found, err := r.Cluster.Find(ctx, resource, it.target.Namespace, it.target.Name)
		return live, !found || live.Terminating(), err
	}
	start := time.Now()
	err = kube.Poll(ctx, r.timeout, func() (bool, error) {
		body, err := it.fields.With(r.marks(), r.knownOwners(it.archived)).Encode()
		if err != nil {
			return false, err
		}
		var refusal error
		var unknown []string
		if live, unknown, refusal = r.Cluster.Create(ctx, resource, it.target.Namespace, body); !kube.Refused(refusal) {
			if isNew = true; len(unknown) > 0 {
				r.Problems.Warnf(it.String(), "restore", "the cluster dropped what its schema lacks: %s", strings.Join(unknown, ", "))
			}
			return true, refusal
		}
		// Quotas and port allocation answer before the name is looked at, so any refusal may hide it.
		var found bool
		if live, found, err = r.Cluster.Find(ctx, resource, it.target.Namespace, it.target.Name); found || err != nil {
			return !live.Terminating(), err
		}
		if apierrors.IsAlreadyExists(refusal) || r.yieldPorts(it, refusal) || passes(refusal) && time.Since(start) < settleTime {
			return false, nil
		}
		return false, refusal
	})
	if errors.Is(err, kube.ErrTimeout) {
		err = failf("an object of that name is still being deleted after %s", r.timeout)
	}
	return live, isNew, err
}

func (r *Restorer) marks() map[string]string {
	return map[string]string{v1alpha1.AnnotationRestoreName: r.Restore.Name, v1alpha1.AnnotationRestoreUID: string(r.Restore.UID)}
}

// passes reports whether a refusal is of a kind that ends within moments.
func passes(refusal error) bool {
	if apierrors.IsForbidden(refusal) {
		// Controllers have yet to give a new namespace its account, or to count its quota.
		return strings.Contains(refusal.Error(), "error looking up service account") || strings.Contains(refusal.Error(), "status unknown for quota")
	}
	return apierrors.IsConflict(refusal) || apierrors.IsServerTimeout(refusal) || apierrors.IsTimeout(refusal) || apierrors.IsServiceUnavailable(refusal)
}

// yieldPorts lets a Service whose chosen ports are taken, by its original perhaps, have others.
func (r *Restorer) yieldPorts(it *item, refusal error) bool {
	const note = "its node ports are taken, so the cluster chose others"
	if it.target.Resource != kube.Services || r.spec.PreserveNodePort || it.note == note || !strings.Contains(refusal.Error(), "port is already allocated") {
		return false
	}
	rewrite.DropNodePorts(it.fields)
	it.note = note
	r.Problems.Warnf(it.String(), "restore", note)
	return true
}

// createBareNamespaces makes the namespaces whose own objects are not restored.
func (r *Restorer) createBareNamespaces(ctx context.Context) error {
	for _, name := range sets.List(r.plan.namespaces) {
		key := kube.Key{Resource: kube.Namespaces, Name: name}
		if r.plan.chosen.Has(key) {
			continue
		}
		bare := kube.Parse(kube.Namespace, fmt.Sprintf(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":%q}}`, name))
		it := &item{archived: bare, target: r.rules.Target(key)}
		if err := r.blame(it.String(), "restore", r.restore(ctx, it)); err != nil {
			return err
		}
	}
	return nil
}

// awaitKinds waits until the kinds of the restored CRDs are served.
func (r *Restorer) awaitKinds(ctx context.Context) error {
	var awaited []*kube.Resource
	for _, s := range r.plan.steps {
		if r.DryRun != nil || r.discovery.Serves(s.resource) || !r.plan.chosen.Has(kube.Key{Resource: kube.CRDs, Name: s.resource.ID}) {
			continue
		}
		crd, found, err := r.Cluster.Find(ctx, kube.CRD, "", s.resource.ID)
		if err != nil {
			return err
		}
		if found && slices.Contains(crd.Texts("spec.versions.#(served==true)#.name"), s.resource.Version) {
			awaited = append(awaited, s.resource)
		}
	}
	if len(awaited) == 0 {
		return nil
	}
	// Discovery lists a CRD only once it is Established.
	err := kube.Poll(ctx, r.timeout, func() (done bool, err error) {
		r.discovery, err = r.Cluster.Discover()
		awaited = slices.DeleteFunc(awaited, r.discovery.Serves)
		return len(awaited) == 0, err
	})
	if errors.Is(err, kube.ErrTimeout) {
		return nil // Each object of such a kind is reported.
	}
	return err
}
