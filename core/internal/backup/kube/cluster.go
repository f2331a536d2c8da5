package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// FieldManager differs from the apply engine's, so that nothing restored looks
// as if Orlop managed it.
const FieldManager = "orlop-restore"

// Cluster is an API server.
type Cluster struct {
	discovery *discovery.DiscoveryClient
	id        atomic.Pointer[string]
}

// Connect returns a client. Its callers bound their own concurrency, so it has no rate limit.
func Connect(config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter = -1, nil
	config.Timeout = 2 * time.Minute
	config.WarningHandler, config.WarningHandlerWithContext = rest.NoWarnings{}, nil
	// Compressing a page costs the API server more time than sending it.
	config.DisableCompression = true
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("connect to the API server: %w", err)
	}
	return &Cluster{discovery: client}, nil
}

// Discovery is what a cluster serves.
type Discovery struct {
	// Resources has each listable kind once, at its preferred version.
	Resources []*Resource
	// Skipped lists the group versions that did not answer.
	Skipped []string
	served  map[schema.GroupVersionResource]bool
	kinds   map[schema.GroupKind]*Resource
}

// Serves reports whether the cluster has the resource at that version.
func (d Discovery) Serves(r *Resource) bool {
	return d.served[schema.ParseGroupResource(r.ID).WithVersion(r.Version)]
}

// Find returns the resource of a kind, or nil.
func (d Discovery) Find(kind schema.GroupKind) *Resource { return d.kinds[kind] }

// notKinds are another view of events, and a health check.
var notKinds = []string{"events.events.k8s.io", "componentstatuses"}

// Discover asks what the cluster serves. A group that is down fails nothing else.
func (c *Cluster) Discover() (Discovery, error) {
	found := Discovery{served: map[schema.GroupVersionResource]bool{}, kinds: map[schema.GroupKind]*Resource{}}
	groups, lists, err := c.discovery.ServerGroupsAndResources()
	if partial, ok := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err); ok {
		for version := range partial.Groups {
			found.Skipped = append(found.Skipped, version.String())
		}
	} else if err != nil {
		return found, fmt.Errorf("discover the cluster's kinds: %w", err)
	}
	preferredFirst(groups, lists)
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return found, fmt.Errorf("discover the cluster's kinds: %w", err)
		}
		for _, api := range list.APIResources {
			gvr := version.WithResource(api.Name)
			id, kind := gvr.GroupResource().String(), version.WithKind(api.Kind).GroupKind()
			found.served[gvr] = true
			if found.kinds[kind] != nil || strings.Contains(api.Name, "/") || !slices.Contains(api.Verbs, "list") ||
				slices.Contains(notKinds, id) {
				continue
			}
			found.kinds[kind] = &Resource{
				ID: id, Version: version.Version, Kind: api.Kind, Namespaced: api.Namespaced,
				ListOnly: !slices.Contains(api.Verbs, "create"),
			}
			found.Resources = append(found.Resources, found.kinds[kind])
		}
	}
	slices.SortFunc(found.Resources, func(a, b *Resource) int { return cmp.Compare(a.ID, b.ID) })
	return found, nil
}

// preferredFirst sorts each group's versions as the server prefers them. client-go returns them in any order.
func preferredFirst(groups []*metav1.APIGroup, lists []*metav1.APIResourceList) {
	rank := map[string]int{}
	for _, group := range groups {
		for i, version := range group.Versions {
			rank[version.GroupVersion] = i + 1
		}
		rank[group.PreferredVersion.GroupVersion] = 0
	}
	slices.SortStableFunc(lists, func(a, b *metav1.APIResourceList) int {
		return cmp.Compare(rank[a.GroupVersion], rank[b.GroupVersion])
	})
}

// ID returns the cluster's identity, which is the UID of kube-system. It is read once.
func (c *Cluster) ID(ctx context.Context) (string, error) {
	if known := c.id.Load(); known != nil {
		return *known, nil
	}
	system, err := c.Get(ctx, Namespace, "", metav1.NamespaceSystem)
	if err != nil {
		return "", fmt.Errorf("identify the cluster: %w", err)
	}
	c.id.Store(new(system.Meta("uid")))
	return system.Meta("uid"), nil
}

// Get reads an object.
func (c *Cluster) Get(ctx context.Context, r *Resource, namespace, name string) (Object, error) {
	return send(ctx, r, c.request(http.MethodGet, r, namespace).Name(name))
}

// Find is Get for an object that may be absent.
func (c *Cluster) Find(ctx context.Context, r *Resource, namespace, name string) (Object, bool, error) {
	o, err := c.Get(ctx, r, namespace, name)
	if apierrors.IsNotFound(err) {
		return o, false, nil
	}
	return o, err == nil, err
}

// Create makes an object. It returns its metadata, and the fields that the server did not know.
func (c *Cluster) Create(
	ctx context.Context, r *Resource, namespace string, body []byte,
) (made Object, unknown []string, err error) {
	return c.CreateAs(ctx, "", r, namespace, body)
}

// CreateAs is Create in the name of another field manager, unless that is "".
func (c *Cluster) CreateAs(
	ctx context.Context, manager string, r *Resource, namespace string, body []byte,
) (made Object, unknown []string, err error) {
	result := c.request(http.MethodPost, r, namespace).Param("fieldManager", cmp.Or(manager, FieldManager)).
		SetHeader("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1, application/json").
		SetHeader("Content-Type", "application/json").Body(body).Do(ctx)
	for _, warning := range result.Warnings() {
		if field, ok := strings.CutPrefix(warning.Text, "unknown field "); ok {
			unknown = append(unknown, field)
		}
	}
	made, err = answer(r, result)
	return made, unknown, err
}

// Patch sends a JSON merge patch.
func (c *Cluster) Patch(ctx context.Context, o Object, patch []byte) error {
	_, err := send(ctx, o.Resource, c.request(http.MethodPatch, o.Resource, o.Namespace).Name(o.Name).
		Param("fieldManager", FieldManager).SetHeader("Content-Type", string(types.MergePatchType)).Body(patch))
	return err
}

// Delete removes that very object, if it is still there.
func (c *Cluster) Delete(ctx context.Context, o Object) error {
	options := fmt.Appendf(nil, `{"propagationPolicy":"Background","preconditions":{"uid":%q}}`, o.Meta("uid"))
	_, err := send(ctx, o.Resource, c.request(http.MethodDelete, o.Resource, o.Namespace).Name(o.Name).
		SetHeader("Content-Type", "application/json").Body(options))
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (c *Cluster) request(verb string, r *Resource, namespace string) *rest.Request {
	root := "/apis"
	if r.Group() == "" {
		root = "/api"
	}
	return c.discovery.RESTClient().Verb(verb).AbsPath(root, r.APIVersion()).
		NamespaceIfScoped(namespace, r.Namespaced && namespace != "").Resource(r.Plural()).
		SetHeader("Accept", "application/json")
}

func send(ctx context.Context, r *Resource, request *rest.Request) (Object, error) {
	return answer(r, request.Do(ctx))
}

func answer(r *Resource, result rest.Result) (Object, error) {
	if err := result.Error(); err != nil {
		return Object{}, err
	}
	body, err := result.Raw()
	return Parse(r, string(body)), err
}

// Refused reports whether the API server answered, and its answer was about the
// request. Any other failure would hit the next request too.
func Refused(err error) bool {
	var status apierrors.APIStatus
	return errors.As(err, &status) && !apierrors.IsUnauthorized(err) && !apierrors.IsTooManyRequests(err)
}
