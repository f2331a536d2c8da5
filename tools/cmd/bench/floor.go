package main

import (
	"context"
	"encoding/json"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

// The floor is the least client-go code that does Orlop's writes: typed creates,
// in protobuf, of the very objects that Orlop made in an earlier run, and one
// finalizer and one status write for each source.

// record returns the objects that Orlop has made, ready to be created again.
func (s *site) record(lists ...client.ObjectList) []client.Object {
	var objects []client.Object
	for _, list := range lists {
		require.NoError(s.t, s.Client.List(context.Background(), list, client.HasLabels{v1alpha1.LabelManagedBy}))
		require.NoError(s.t, meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(client.Object)
			object.SetResourceVersion("")
			object.SetUID("")
			object.SetManagedFields(nil)
			object.SetCreationTimestamp(metav1.Time{})
			objects = append(objects, object)
			return nil
		}))
	}
	return objects
}

// replay times the creation of the sources and, as the floor, of all that they
// lead to. also, if not nil, is called before each object's creation.
func (s *site) replay(
	w *watcher, sources []*unstructured.Unstructured, objects []client.Object, also func(context.Context, int) error,
) time.Duration {
	const (
		finalizer = `{"metadata":{"finalizers":["orlop.dev/cleanup"]}}`
		ready     = `{"conditions":[{"type":"Ready","status":"True","reason":"Ready","message":"",
			"lastTransitionTime":"2030-01-01T00:00:00Z"}]}`
	)
	var status map[string]any
	require.NoError(s.t, json.Unmarshal([]byte(ready), &status))
	host := s.hostClient()
	return w.time(len(objects), func() {
		s.createSources(sources)
		each(s.t, len(sources), func(ctx context.Context, i int) error {
			if err := host.Patch(ctx, sources[i],
				client.RawPatch(types.MergePatchType, []byte(finalizer))); err != nil {
				return err
			}
			sources[i].Object["status"] = status
			return host.Status().Update(ctx, sources[i])
		})
		each(s.t, len(objects), func(ctx context.Context, i int) error {
			if also != nil {
				if err := also(ctx, i); err != nil {
					return err
				}
			}
			return host.Create(ctx, objects[i].DeepCopyObject().(client.Object))
		})
	})
}

// spreadContainers returns replay's also for making containers, given by account. They
// are spread among the objects, so that both servers are kept busy.
func spreadContainers(
	t testbed.T, storage *azurite.Server, containers map[string][]string, objects int,
) func(context.Context, int) error {
	var creates []func(context.Context) error
	for account, names := range containers {
		blobs := storage.Client(t, account)
		for _, name := range names {
			creates = append(creates, func(ctx context.Context) error {
				_, err := blobs.CreateContainer(ctx, name, nil)
				return err
			})
		}
	}
	return func(ctx context.Context, i int) error {
		if stride := objects / len(creates); i%stride == 0 && i/stride < len(creates) {
			return creates[i/stride](ctx)
		}
		return nil
	}
}

// hostConfig logs in as the host does. An administrator's requests would skip
// the server's checks of rights and fairness.
func (s *site) hostConfig() *rest.Config {
	config, err := clientcmd.BuildConfigFromFlags("", s.KubeconfigAs(e2e.DefaultNamespace, "orlop", nil))
	require.NoError(s.t, err)
	config.QPS = -1
	return config
}

func (s *site) hostClient() client.Client {
	host, err := client.New(s.hostConfig(), client.Options{Scheme: s.Client.Scheme(), Mapper: s.Client.RESTMapper()})
	require.NoError(s.t, err)
	return host
}

func (s *site) createSources(sources []*unstructured.Unstructured) {
	each(s.t, len(sources), func(ctx context.Context, i int) error { return s.Client.Create(ctx, sources[i]) })
}
