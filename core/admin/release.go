package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/paging"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// pauseWait is how long a host, if one runs, is given to acknowledge a pause.
const (
	pauseWait = 3 * time.Second
	pausePoll = 100 * time.Millisecond
)

// Release lets go of an object and all that Orlop made from it, and returns what
// it let go of. Everything keeps running, without Orlop's marks and finalizers.
// Each owner is left paused, or a running host would take it all back.
func (c *Client) Release(ctx context.Context, ref Ref) ([]Ref, error) {
	owner, err := c.find(ctx, ref)
	if err != nil {
		return nil, err
	}
	if !c.engine.Served().Matches(labels.Set(owner.GetLabels())) {
		return nil, fmt.Errorf("%s belongs to another Orlop instance", ref)
	}
	managed, err := c.managed(ctx)
	if err != nil {
		return nil, err
	}
	owners := []unstructured.Unstructured{*owner}
	for _, object := range managed {
		if kind := object.GroupVersionKind(); kind.Group == v1alpha1.GroupVersion.Group &&
			c.engine.Owns(ownerOf(owner), &object) {
			owners = append(owners, stub(&object))
		}
	}
	hashes := sets.New[string]()
	for i := range owners {
		hashes.Insert(ownerOf(&owners[i]).Hash())
	}
	return c.release(ctx, owners, func(object metav1.Object) bool {
		return hashes.Has(object.GetLabels()[v1alpha1.LabelOwner])
	})
}

// ReleaseAll is [Client.Release] for everything that the instance serves.
func (c *Client) ReleaseAll(ctx context.Context) ([]Ref, error) {
	owners, err := c.owners(ctx)
	if err != nil {
		return nil, err
	}
	return c.release(ctx, owners, func(metav1.Object) bool { return true })
}

// release frees the owners last, those that Orlop rendered among them. So after
// a failure none can be deleted with its objects half released, and a second run
// still finds them all.
func (c *Client) release(
	ctx context.Context, owners []unstructured.Unstructured, owned func(metav1.Object) bool,
) ([]Ref, error) {
	for i := range owners {
		if err := c.edit(ctx, &owners[i], pause); err != nil {
			return nil, err
		}
	}
	c.awaitPause(ctx, owners)
	managed, err := c.managed(ctx)
	if err != nil {
		return nil, err
	}
	isOwner := sets.New[apply.Owner]()
	for i := range owners {
		isOwner.Insert(ownerOf(&owners[i]))
	}
	var objects []unstructured.Unstructured
	for i := range managed {
		if object := stub(&managed[i]); owned(&managed[i]) && !isOwner.Has(ownerOf(&object)) {
			objects = append(objects, object)
		}
	}
	for i := range owners {
		if err := c.releaseFirstClaim(ctx, &owners[i]); err != nil {
			return nil, err
		}
	}
	var released []Ref
	for _, object := range append(objects, owners...) {
		if err := c.edit(ctx, &object, c.unmark); err != nil {
			return released, err
		}
		released = append(released, refOf(&object))
	}
	return released, nil
}

// releaseFirstClaim takes a Share's finalizer off the claim that it shares, which has no marks.
func (c *Client) releaseFirstClaim(ctx context.Context, owner *unstructured.Unstructured) error {
	from, shares, _ := unstructured.NestedStringMap(owner.Object, "spec", "fromClaim")
	if !shares || ownerOf(owner) != plan.OwnerOf(owner.GetName()) {
		return nil
	}
	claim := &unstructured.Unstructured{}
	claim.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"))
	claim.SetNamespace(from["namespace"])
	claim.SetName(from["name"])
	return c.edit(ctx, claim, func(claim *unstructured.Unstructured) {
		controllerutil.RemoveFinalizer(claim, plan.FinalizerOf(c.engine.Instance, owner.GetName()))
	})
}

func pause(object *unstructured.Unstructured) {
	if !apply.Paused(object) {
		object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{v1alpha1.AnnotationPaused: "released"}))
	}
}

func (c *Client) unmark(object *unstructured.Unstructured) {
	apply.Unmark(object)
	ours := func(finalizer string) bool {
		for _, source := range c.sources {
			if source.Kind.Kind == object.GetKind() && source.Finalizer == finalizer {
				return true
			}
		}
		return strings.HasPrefix(finalizer, v1alpha1.GroupVersion.Group+"/")
	}
	if finalizers := object.GetFinalizers(); slices.ContainsFunc(finalizers, ours) {
		object.SetFinalizers(slices.DeleteFunc(finalizers, ours))
	}
}

// edit changes the latest version of an object, if it still exists.
func (c *Client) edit(
	ctx context.Context, object *unstructured.Unstructured, change func(*unstructured.Unstructured),
) error {
	return client.IgnoreNotFound(retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := c.client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return fmt.Errorf("read %s: %w", refOf(object), err)
		}
		return c.engine.Patch(ctx, object, func() { change(object) })
	}))
}

func (c *Client) awaitPause(ctx context.Context, owners []unstructured.Unstructured) {
	// A timeout is fine: it means that no host is running, so none will undo the release.
	_ = wait.PollUntilContextTimeout(ctx, pausePoll, pauseWait, true, func(ctx context.Context) (bool, error) {
		for ; len(owners) > 0; owners = owners[1:] {
			if err := c.client.Get(ctx, client.ObjectKeyFromObject(&owners[0]), &owners[0]); err != nil {
				return false, err
			}
			if state, err := stateOf(&owners[0]); err != nil || state.Reason != v1alpha1.ReasonPaused {
				return false, err
			}
		}
		return true, nil
	})
}

// managed lists the objects of every kind that carry the instance's marks.
func (c *Client) managed(ctx context.Context) ([]metav1.PartialObjectMetadata, error) {
	served, err := discovery.ServerPreferredResources(c.discovery)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) { // a dead aggregated API holds nothing of ours
		return nil, fmt.Errorf("list the cluster's kinds: %w", err)
	}
	var all []metav1.PartialObjectMetadata
	for _, group := range discovery.FilteredBy(discovery.SupportsAllVerbs{Verbs: []string{"list", "patch"}}, served) {
		for _, resource := range group.APIResources {
			kind := schema.FromAPIVersionAndKind(group.GroupVersion, resource.Kind)
			var list metav1.PartialObjectMetadataList
			list.SetGroupVersionKind(kind)
			err := paging.Each(ctx, c.client, &list, func(object client.Object) error {
				object.GetObjectKind().SetGroupVersionKind(kind)
				all = append(all, *object.(*metav1.PartialObjectMetadata))
				return nil
			}, client.MatchingLabelsSelector{Selector: c.engine.Managed()})
			if err != nil {
				return nil, fmt.Errorf("list %s: %w", resource.Name, err)
			}
		}
	}
	return all, nil
}

func stub(object *metav1.PartialObjectMetadata) unstructured.Unstructured {
	var named unstructured.Unstructured
	named.SetGroupVersionKind(object.GroupVersionKind())
	named.SetNamespace(object.Namespace)
	named.SetName(object.Name)
	return named
}

func ownerOf(object *unstructured.Unstructured) apply.Owner {
	return apply.Owner{
		Kind: object.GroupVersionKind().GroupKind(), Namespace: object.GetNamespace(), Name: object.GetName(),
	}
}
