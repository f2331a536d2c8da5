// Package admin has the administrator's commands for a cluster that runs Orlop: show
// status, list who can reach which data, approve a held change, and release objects.
// It works whether or not a host is running. It talks only to the API server, except
// to list or delete the volumes at a backend.
package admin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/kube/paging"
	"github.com/orlop-storage/orlop/core/provider"
)

// Options may be left zero.
type Options struct {
	// Instance is the name of the Orlop instance, or empty for the default one.
	Instance string
	// Sources are the providers' source kinds, to be covered beside Orlop's own.
	Sources []provider.SourceKind
	// Providers let the planner say which data a Share leads to. Without a Share's,
	// [Client.Why] and [Client.Access] go by the status that the host has written.
	Providers []provider.Provider
	// RemovalLimit and RemovalFraction are the host's, as in controller.Options, and have the
	// same defaults. With them [Client.Why] predicts a hold that the host has yet to make.
	RemovalLimit    int
	RemovalFraction float64
}

// Client administers one instance.
type Client struct {
	client    client.Client
	discovery discovery.DiscoveryInterface
	engine    *apply.Engine
	sources   []provider.SourceKind
	providers []provider.Provider
	limits    brake.Limits
}

// New returns a client that acts with the rights of config.
func New(config *rest.Config, options Options) (*Client, error) {
	scheme, err := hub.NewScheme()
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{} // Release lists every kind, deprecated ones too.
	direct, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	kinds, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	return &Client{
		client: direct, discovery: kinds, engine: apply.NewEngine(apply.Instance(options.Instance), direct),
		sources: options.Sources, providers: options.Providers,
		limits: brake.LimitsOf(options.RemovalLimit, options.RemovalFraction),
	}, nil
}

// Ref names an object.
type Ref struct {
	// Kind is as kubectl takes it: "share", "Shares" or "drivers.csi.ceph.io".
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

func (r Ref) String() string {
	name := strings.ToLower(r.Kind) + "/" + r.Name
	if r.Namespace == "" {
		return name
	}
	return name + " in " + r.Namespace
}

func refOf(object client.Object) Ref {
	return Ref{
		Kind: object.GetObjectKind().GroupVersionKind().Kind, Namespace: object.GetNamespace(), Name: object.GetName(),
	}
}

// ownerKinds returns those of Orlop's and the providers' kinds that the cluster has.
func (c *Client) ownerKinds() ([]*meta.RESTMapping, error) {
	var kinds []schema.GroupKind
	for _, kind := range []string{
		"Backend", "Share", "VolumeOffer", "HostPolicy", "ArrayHost", "Schedule", "Backup", "VolumeBackup", "Restore",
	} {
		kinds = append(kinds, v1alpha1.GroupVersion.WithKind(kind).GroupKind())
	}
	for _, source := range c.sources {
		kinds = append(kinds, schema.GroupKind{Group: source.Kind.Group(), Kind: source.Kind.Kind})
	}
	var mappings []*meta.RESTMapping
	for _, kind := range kinds {
		mapping, err := c.client.RESTMapper().RESTMapping(kind)
		if meta.IsNoMatchError(err) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("look up %s: %w", kind, err)
		}
		mappings = append(mappings, mapping)
	}
	return mappings, nil
}

// owners lists every object that the instance serves.
func (c *Client) owners(ctx context.Context) ([]unstructured.Unstructured, error) {
	kinds, err := c.ownerKinds()
	if err != nil {
		return nil, err
	}
	var all []unstructured.Unstructured
	for _, kind := range kinds {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(kind.GroupVersionKind)
		err := paging.Each(ctx, c.client, &list, func(owner client.Object) error {
			all = append(all, *owner.(*unstructured.Unstructured))
			return nil
		}, client.MatchingLabelsSelector{Selector: c.engine.Served()})
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", kind.Resource.GroupResource(), err)
		}
	}
	return all, nil
}

// find reads the object that a person means. A namespace is needed only where
// the name alone is ambiguous.
func (c *Client) find(ctx context.Context, ref Ref) (*unstructured.Unstructured, error) {
	kind, err := c.resolve(ref.Kind)
	if err != nil {
		return nil, err
	}
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kind)
	named := client.MatchingFields{"metadata.name": ref.Name}
	if err := c.client.List(ctx, &list, client.InNamespace(ref.Namespace), named); err != nil {
		return nil, fmt.Errorf("read %s: %w", ref, err)
	}
	switch len(list.Items) {
	case 0:
		return nil, fmt.Errorf("%s does not exist", ref)
	case 1:
		return &list.Items[0], nil
	default:
		return nil, fmt.Errorf("%s is in namespaces %s and %s; name one", ref, list.Items[0].GetNamespace(),
			list.Items[1].GetNamespace())
	}
}

// resolve prefers the kinds that Orlop serves, since others use the same names.
func (c *Client) resolve(name string) (schema.GroupVersionKind, error) {
	known, err := c.ownerKinds()
	if err != nil {
		return schema.GroupVersionKind{}, err
	}
	wanted := schema.ParseGroupResource(strings.ToLower(name))
	for _, kind := range known {
		names := []string{strings.ToLower(kind.GroupVersionKind.Kind), kind.Resource.Resource}
		if slices.Contains(names, wanted.Resource) && (wanted.Group == "" || wanted.Group == kind.Resource.Group) {
			return kind.GroupVersionKind, nil
		}
	}
	kind, err := c.client.RESTMapper().KindFor(wanted.WithVersion(""))
	if err != nil {
		return kind, fmt.Errorf("the cluster has no kind %q; write another provider's kind with its group: %w",
			name, err)
	}
	return kind, nil
}
