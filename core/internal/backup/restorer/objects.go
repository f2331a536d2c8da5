package restorer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/panics"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

const (
	parallelRequests = 16
	// settleTime is how long a refusal that usually passes is retried.
	settleTime = 5 * time.Second
)

// objectError is one object's failure, which stops nothing else.
type objectError struct{ error }

func failf(format string, args ...any) error { return objectError{fmt.Errorf(format, args...)} }

// recordFailure records an error that concerns only one object. It returns any other, which ends the pass.
func (r *Restorer) recordFailure(object, operation string, err error) error {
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
		group.Go(panics.Guard(func() error { return do(groupCtx, item) }))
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
	// warnings count only if this restore makes the object.
	warnings []string
	// made, if set, is called once the object is known to be this restore's.
	made func()
}

func (i *item) String() string {
	return i.archived.Resource.Describe(i.target.Namespace, i.target.Name)
}

func (i *item) warnf(format string, args ...any) {
	i.warnings = append(i.warnings, fmt.Sprintf(format, args...))
}

// width is how many things to do at once. A dry run does one, for a stable order.
func (r *Restorer) width(limit int) int {
	if r.DryRun != nil {
		return 1
	}
	return limit
}

func (r *Restorer) restoreSteps(ctx context.Context, now func(*kube.Resource) bool) error {
	for _, s := range r.plan.steps {
		if !now(s.resource) {
			continue
		}
		err := parallel(ctx, r.width(parallelRequests), s.keys, func(ctx context.Context, key kube.Key) error {
			target := r.rules.Target(key)
			return r.try(ctx, task{
				object: s.resource.Describe(target.Namespace, target.Name), operation: "restore",
				run: func(ctx context.Context) error { return r.restoreKey(ctx, key) },
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *Restorer) restoreKey(ctx context.Context, key kube.Key) error {
	archived, err := r.contents.Get(key)
	if err != nil {
		return err
	}
	if archived.Resource, err = r.servedAs(archived.Resource); err != nil {
		return err
	}
	if err = r.restore(ctx, &item{archived: archived, target: r.rules.Target(key)}); err == nil {
		r.items.Add(1)
	}
	if key.Resource == kube.Claims {
		r.noteClaim(key, err)
	}
	return err
}

func (r *Restorer) restore(ctx context.Context, it *item) error {
	if err := r.prepare(ctx, it); err != nil {
		return err
	}
	live, isNew, err := r.createOrFind(ctx, it)
	if err != nil {
		return err
	}
	if !isNew && !r.created(live) {
		r.recordOwners(it, live, false)
		return r.reconcileExisting(ctx, it, live)
	}
	if err := r.restoreManagers(ctx, it, live, false); err != nil {
		return err
	}
	r.recordOwners(it, live, true)
	r.note(Create, it.String(), cmp.Or(it.note, strings.Join(it.warnings, "; ")))
	for _, warning := range it.warnings {
		r.Problems.Warnf(it.String(), "restore", "%s", warning)
	}
	if it.made != nil {
		it.made()
	}
	return nil
}

// prepare makes the object to create.
func (r *Restorer) prepare(ctx context.Context, it *item) (err error) {
	resource := it.archived.Resource
	if it.fields, err = r.rules.Apply(it.archived); err != nil {
		return objectError{err}
	}
	it.target.Name = it.fields.Name()
	it.fields.Set(resource.APIVersion(), "apiVersion")
	if err := cmp.Or(r.failIfDataMissing(ctx, it), r.awaitOwnClaims(it.archived)); err != nil {
		return err
	}
	if err := r.avoidConflicts(ctx, it); err != nil {
		return err
	}
	switch {
	case r.isTenant(resource):
		r.keepFromShares(it)
	case resource.ID == kube.Shares && r.plan.unapproved[it.target.Name] != "":
		it.fields.Set("true", "metadata", "annotations", v1alpha1.AnnotationPaused)
	case resource.ID == kube.Claims:
		return r.prepareClaim(ctx, it)
	case resource.ID == kube.Pods:
		return r.addInit(it)
	case r.rules.Copies(it.archived.Namespace) && rewrite.IsRelease(it.archived):
		return r.moveRelease(ctx, it)
	}
	return nil
}

// restoreManagers gives an object's fields to those who had set them, so that their next apply works as before.
func (r *Restorer) restoreManagers(ctx context.Context, it *item, live kube.Object, merged bool) error {
	managers := rewrite.ManagersOf(it.archived)
	if r.DryRun != nil || managers.Own(live) {
		return nil
	}
	err := client.IgnoreNotFound(r.Cluster.Patch(ctx, live, managers.RestorePatch(live, merged)))
	if kube.Refused(err) && !unanswered(err) {
		r.Problems.Warnf(it.String(), "restore its field managers", "a server-side apply may report conflicts: %v", err)
		return nil
	}
	return err
}

// createOrFind creates the object, or returns the one that already has its name.
func (r *Restorer) createOrFind(ctx context.Context, it *item) (live kube.Object, isNew bool, err error) {
	resource := it.archived.Resource
	marks := r.marks()
	marks.OwnerReferences = r.knownOwners(it.archived)
	body, err := it.fields.With(marks).Encode()
	if err != nil {
		return live, false, err
	}
	if paths := r.rules.StaleNamespaceReferences(resource.ID, body); len(paths) > 0 {
		it.warnf("it still names the namespace that was mapped, and may reach the original: see %s",
			status.FirstFew(paths, 5))
	}
	if r.DryRun != nil {
		live, found, err := r.Cluster.Find(ctx, resource, it.target.Namespace, it.target.Name)
		return live, !found || live.Terminating(), err
	}
	start, manager := time.Now(), rewrite.ManagersOf(it.archived).Sole()
	err = kube.Poll(ctx, r.timeout, func() (done bool, err error) {
		var refusal error
		var unknown []string
		live, unknown, refusal = r.Cluster.CreateAs(ctx, manager, resource, it.target.Namespace, body)
		if !kube.Refused(refusal) {
			if isNew = true; len(unknown) > 0 {
				r.Problems.Warnf(it.String(), "restore", "the cluster dropped what its schema lacks: %s",
					strings.Join(unknown, ", "))
			}
			return true, refusal
		}
		// Quotas and port allocation answer before the name is looked at, so any refusal may hide it.
		var found bool
		if live, found, err = r.Cluster.Find(ctx, resource, it.target.Namespace, it.target.Name); found || err != nil {
			return !live.Terminating(), err
		}
		if r.dropTakenPorts(it, refusal) {
			body, err = it.fields.With(marks).Encode()
			return false, err
		}
		if apierrors.IsAlreadyExists(refusal) || isTransient(refusal) && time.Since(start) < settleTime {
			return false, nil
		}
		return false, refusal
	})
	if errors.Is(err, kube.ErrTimeout) {
		err = failf("an object of that name is still being deleted after %s", r.timeout)
	}
	return live, isNew, err
}

func (r *Restorer) marks() metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Labels: map[string]string{v1alpha1.LabelRestore: Label(r.Restore.Name)},
		Annotations: map[string]string{
			v1alpha1.AnnotationRestoreName: r.Restore.Name, v1alpha1.AnnotationRestoreUID: string(r.Restore.UID),
		},
	}
}

// Label returns the value of [v1alpha1.LabelRestore] for the Restore of that name.
func Label(restore string) string {
	if len(restore) <= validation.LabelValueMaxLength {
		return restore
	}
	hash := apply.Hash([]byte(restore))
	return restore[:validation.LabelValueMaxLength-len(hash)-1] + "-" + hash
}

// isTransient reports whether a refusal usually ends within seconds.
func isTransient(refusal error) bool {
	if apierrors.IsForbidden(refusal) {
		// Controllers have yet to give a new namespace its account, or to count its quota.
		return strings.Contains(refusal.Error(), "error looking up service account") ||
			strings.Contains(refusal.Error(), "status unknown for quota")
	}
	return apierrors.IsConflict(refusal)
}

// portTaken must match the error's text: for a health check's port the status is 500, with no cause.
func portTaken(refusal error) bool {
	return strings.Contains(refusal.Error(), "port is already allocated")
}

// dropTakenPorts has the cluster choose new node ports for a Service whose own are in use.
func (r *Restorer) dropTakenPorts(it *item, refusal error) bool {
	const note = "its node ports are taken, so the cluster chose others"
	if it.target.Resource != kube.Services || r.spec.PreserveNodePort || it.note == note || !portTaken(refusal) {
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
		bare := kube.Parse(kube.Namespace,
			fmt.Sprintf(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":%q}}`, name))
		err := r.try(ctx, task{object: "Namespace " + r.rules.Namespace(name), operation: "restore",
			run: func(ctx context.Context) error {
				return r.restore(ctx, &item{archived: bare, target: r.rules.Target(key)})
			},
		})
		if err != nil {
			return err
		}
	}
	return nil
}
