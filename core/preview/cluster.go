package preview

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/paging"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
)

// cluster reads each query once, so that all owners are planned against one state.
// A nil cluster is empty.
type cluster struct {
	// reader cannot write.
	reader  client.Reader
	mapper  meta.RESTMapper
	answers map[inputs.Query]answer
	// byName indexes the lists that find has used.
	byName map[schema.GroupVersionKind]map[rendering.Ref]*unstructured.Unstructured
}

type answer struct {
	objects []*unstructured.Unstructured
	// missing says that the cluster does not have the kind.
	missing bool
	err     error
}

func connect(config *rest.Config) (*cluster, error) {
	config = rest.CopyConfig(config)
	config.WarningHandler = rest.NoWarnings{}
	if config.QPS == 0 {
		config.QPS = -1 // The default is 5 a second.
	}
	direct, err := client.New(config, client.Options{})
	if err != nil {
		return nil, fmt.Errorf("connect to the cluster: %w", err)
	}
	return &cluster{
		reader: direct, mapper: direct.RESTMapper(), answers: map[inputs.Query]answer{},
		byName: map[schema.GroupVersionKind]map[rendering.Ref]*unstructured.Unstructured{},
	}, nil
}

// read answers query from the first version of its kind that the cluster has.
func (c *cluster) read(
	ctx context.Context, query inputs.Query, olderVersions []string,
) ([]*unstructured.Unstructured, error) {
	if c == nil {
		return nil, nil
	}
	for _, version := range append([]string{query.Kind.Version}, olderVersions...) {
		query.Kind.Version = version
		found, asked := c.answers[query]
		if !asked {
			objects, err := c.fetch(ctx, query)
			found = answer{objects: objects, missing: meta.IsNoMatchError(err)}
			if client.IgnoreNotFound(err) != nil && !found.missing {
				found.err = fmt.Errorf("read %s: %w", query, err)
			}
			c.answers[query] = found
		}
		if !found.missing {
			return found.objects, found.err
		}
	}
	return nil, nil
}

// find returns the live version of an object from a file, or nil. It lists the kind,
// if it may, since a request for each of thousands would take longer.
func (c *cluster) find(
	ctx context.Context, object *unstructured.Unstructured, olderVersions []string,
) (*unstructured.Unstructured, error) {
	if c == nil {
		return nil, nil
	}
	query := inputs.Query{Kind: object.GroupVersionKind()}
	if c.byName[query.Kind] == nil {
		all, err := c.read(ctx, query, olderVersions)
		if apierrors.IsForbidden(err) {
			query.Namespace, query.Name = object.GetNamespace(), object.GetName()
			return first(c.read(ctx, query, olderVersions))
		} else if err != nil {
			return nil, err
		}
		c.byName[query.Kind] = make(map[rendering.Ref]*unstructured.Unstructured, len(all))
		for _, live := range all {
			c.byName[query.Kind][rendering.RefOf(live)] = live
		}
	}
	return c.byName[query.Kind][rendering.RefOf(object)], nil
}

func (c *cluster) fetch(ctx context.Context, query inputs.Query) ([]*unstructured.Unstructured, error) {
	if query.Name != "" {
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(query.Kind)
		key := client.ObjectKey{Namespace: query.Namespace, Name: query.Name}
		if err := c.reader.Get(ctx, key, object); err != nil {
			return nil, err
		}
		return []*unstructured.Unstructured{object}, nil
	}
	selector, err := parseSelector(query.Selector)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(query.Kind.GroupVersion().WithKind(query.Kind.Kind + "List"))
	err = paging.Each(ctx, c.reader, list, func(object client.Object) error {
		objects = append(objects, object.(*unstructured.Unstructured))
		return nil
	}, &client.ListOptions{Namespace: query.Namespace, LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	return objects, nil
}
