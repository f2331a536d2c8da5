package inputs

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/orlop-storage/orlop/core/provider"
)

// No watch reports a new kind or a new right, so a failed one is tried often.
const (
	firstRetry   = 250 * time.Millisecond
	longestRetry = 5 * time.Second
)

func (p *Pool) startMirror(query Query) *mirror {
	// Readers report failures in status; the reflector would log each retry.
	ctx, stop := context.WithCancel(logr.NewContext(context.Background(), logr.Discard()))
	m := &mirror{query: query, stop: stop, answered: make(chan struct{}), subscribers: map[*Watch]struct{}{}}
	go p.follow(ctx, m)
	return m
}

func (p *Pool) follow(ctx context.Context, m *mirror) {
	for wait := firstRetry; ; wait = min(2*wait, longestRetry) {
		attempt, end := m.begin(ctx)
		err := p.reflect(attempt, m)
		end(nil)
		switch {
		case errors.Is(context.Cause(attempt), errRelist):
			wait = firstRetry
			continue
		case err == nil:
			wait = firstRetry
		case meta.IsNoMatchError(err), apierrors.IsNotFound(err):
			m.answer(map[types.NamespacedName]*unstructured.Unstructured{}, ErrKindMissing)
		case apierrors.IsForbidden(err), !m.hasAnswered():
			// An outage keeps the last answer, as any cache does.
			m.answer(map[types.NamespacedName]*unstructured.Unstructured{}, err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// reflect lists and then watches, until the watch cannot go on.
func (p *Pool) reflect(ctx context.Context, m *mirror) error {
	mapping, err := p.mapper.RESTMapping(m.query.Kind.GroupKind(), m.query.Kind.Version)
	if err != nil {
		return err
	}
	var source cache.ListerWatcher
	if m.query.Form == provider.FormWhole {
		source = listerWatcher(m.query, p.whole.Resource(mapping.Resource).Namespace(m.query.Namespace))
	} else {
		source = listerWatcher(m.query, p.metadata.Resource(mapping.Resource).Namespace(m.query.Namespace))
	}
	return cache.NewReflectorWithOptions(source, nil, m, cache.ReflectorOptions{Name: m.query.String()}).
		ListAndWatchWithContext(ctx)
}

type resourceClient[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// plainListing turns off streamed lists, which retry for ever when the server is
// down, where a reader needs an answer.
type plainListing struct{ *cache.ListWatch }

func (plainListing) IsWatchListSemanticsUnSupported() bool { return true }

func listerWatcher[List runtime.Object](query Query, resource resourceClient[List]) cache.ListerWatcher {
	narrow := func(options metav1.ListOptions) metav1.ListOptions {
		options.LabelSelector = query.Selector
		if query.Name != "" {
			options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, query.Name).String()
		}
		return options
	}
	return plainListing{&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			// The reflector would accept a stale list, and "absent" must be true.
			if options.Continue == "" {
				options.ResourceVersion = ""
			}
			return resource.List(ctx, narrow(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return resource.Watch(ctx, narrow(options))
		},
	}}
}
