package inputs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/go-logr/logr"
	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

// rawObject is an object's JSON, with the little metadata that a reflector reads.
type rawObject struct {
	metav1.PartialObjectMetadata
	json []byte
}

func newRawObject(data []byte) *rawObject {
	metadata := gjson.GetBytes(data, "metadata")
	// A substring would keep all the metadata in memory.
	text := func(field string) string { return strings.Clone(metadata.Get(field).Str) }
	raw := &rawObject{json: data}
	raw.Namespace, raw.Name, raw.ResourceVersion = text("namespace"), text("name"), text("resourceVersion")
	return raw
}

func (r *rawObject) key() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}

// rawClient lists and watches a resource without decoding its objects. client-go's
// dynamic client parses each one several times.
type rawClient struct {
	client    rest.Interface
	resource  schema.GroupVersionResource
	namespace string
}

func (c rawClient) request(options metav1.ListOptions) *rest.Request {
	prefix := []string{"apis", c.resource.Group, c.resource.Version}
	if c.resource.Group == "" {
		prefix = []string{"api", c.resource.Version}
	}
	return c.client.Get().AbsPath(prefix...).NamespaceIfScoped(c.namespace, c.namespace != "").
		Resource(c.resource.Resource).SetHeader("Accept", runtime.ContentTypeJSON).
		SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

func (c rawClient) List(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	result := c.request(options).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	body, _ := result.Raw()
	return splitList(string(body))
}

// splitList refuses anything but a whole list, since a missing item would count as deleted.
func splitList(body string) (runtime.Object, error) {
	items := gjson.Get(body, "items")
	if !gjson.Valid(body) || !items.IsArray() && items.Raw != "null" {
		return nil, errors.New("the API server's answer is not a list in JSON")
	}
	metadata := gjson.Get(body, "metadata")
	list := &internalversion.List{ListMeta: metav1.ListMeta{
		ResourceVersion: strings.Clone(metadata.Get("resourceVersion").Str),
		Continue:        strings.Clone(metadata.Get("continue").Str),
	}}
	for _, item := range items.Array() {
		list.Items = append(list.Items, newRawObject([]byte(item.Raw)))
	}
	return list, nil
}

func (c rawClient) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	stream, err := c.request(options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcherWithLogger(logr.Discard(), newEventDecoder(stream), reporter), nil
}

// eventDecoder implements [watch.Decoder].
type eventDecoder struct {
	stream io.Closer
	events *json.Decoder
}

func newEventDecoder(stream io.ReadCloser) eventDecoder {
	return eventDecoder{stream: stream, events: json.NewDecoder(stream)}
}

func (d eventDecoder) Decode() (watch.EventType, runtime.Object, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object json.RawMessage `json:"object"`
	}
	if err := d.events.Decode(&event); err != nil {
		return "", nil, err
	}
	switch event.Type {
	case watch.Added, watch.Modified, watch.Deleted, watch.Bookmark:
		return event.Type, newRawObject(event.Object), nil
	case watch.Error:
		failure := &metav1.Status{}
		return event.Type, failure, json.Unmarshal(event.Object, failure)
	default:
		return "", nil, fmt.Errorf("a watch event has the unknown type %q", event.Type)
	}
}

func (d eventDecoder) Close() { _ = d.stream.Close() }
