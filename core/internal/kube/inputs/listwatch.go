package inputs

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/orlop-storage/orlop/core/provider"
)

// No event says that a kind was installed or a right granted, so a failed listing is retried often.
const (
	firstRetry   = 250 * time.Millisecond
	longestRetry = 5 * time.Second
)

func (p *Pool) startStore(query Query) *store {
	// Readers report failures in status; the reflector would log each retry.
	ctx, stop := context.WithCancel(logr.NewContext(context.Background(), logr.Discard()))
	s := newStore(query, stop)
	go p.keepSynced(ctx, s)
	return s
}

func (p *Pool) keepSynced(ctx context.Context, s *store) {
	for wait := firstRetry; ; wait = min(2*wait, longestRetry) {
		attempt, end := s.beginAttempt(ctx)
		err := p.listAndWatch(attempt, s)
		end(nil)
		switch {
		case errors.Is(context.Cause(attempt), errRelist):
			wait = firstRetry
			continue
		case err == nil:
			wait = firstRetry
		case meta.IsNoMatchError(err), apierrors.IsNotFound(err):
			s.setFailure(ErrKindMissing)
		case apierrors.IsForbidden(err), !s.hasSynced():
			// Any other failure keeps the last listing, as every cache does.
			s.setFailure(err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// listAndWatch returns when the watch cannot go on.
func (p *Pool) listAndWatch(ctx context.Context, s *store) error {
	mapping, err := p.mapper.RESTMapping(s.query.Kind.GroupKind(), s.query.Kind.Version)
	if err != nil {
		return err
	}
	var source cache.ListerWatcher
	if s.query.Form == provider.FormWhole {
		source = listerWatcher(s.query, rawClient{p.client, mapping.Resource, s.query.Namespace})
	} else {
		source = listerWatcher(s.query, p.metadata.Resource(mapping.Resource).Namespace(s.query.Namespace))
	}
	return cache.NewReflectorWithOptions(source, nil, s, cache.ReflectorOptions{Name: s.query.String()}).
		ListAndWatchWithContext(ctx)
}

type resourceClient[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// plainListing turns off streamed lists, which retry for ever when the server is
// down. A reader needs the error.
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
