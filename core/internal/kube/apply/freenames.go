package apply

import (
	"context"
	"errors"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/paging"
)

const (
	// burst is how many names of one kind are asked about before a listing pays.
	burst = 16
	// listedPerRequest is how many listed objects cost about as much as one request.
	listedPerRequest = 50
	listingPage      = 200
	// listingIdle is how long a listing is kept unused.
	listingIdle = 10 * time.Second
)

// Scope is the objects of a kind in a namespace or, given "", in all.
type Scope struct {
	Kind      schema.GroupVersionKind
	Namespace string
}

// nameListing holds the names in a scope that objects without our marks have taken.
type nameListing struct {
	mu sync.Mutex
	// asked counts the names asked about since the last listing. The next one is made when it reaches due.
	asked, due int
	listed     time.Time
	taken      sets.Set[client.ObjectKey]
	expiry     *time.Timer
}

type nameListings struct {
	mu      sync.Mutex
	byScope map[Scope]*nameListing
}

func (s *nameListings) of(scope Scope) *nameListing {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byScope[scope] == nil {
		s.byScope[scope] = &nameListing{due: burst, expiry: time.AfterFunc(listingIdle, func() { s.drop(scope.Kind) })}
	}
	s.byScope[scope].expiry.Reset(listingIdle)
	return s.byScope[scope]
}

func (s *nameListings) drop(kind schema.GroupVersionKind) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for scope, dropped := range s.byScope {
		if scope.Kind == kind {
			dropped.expiry.Stop()
			delete(s.byScope, scope)
		}
	}
}

// NameIsFree reports whether a name that no cached object has was seen to be free
// after since. False means that the server must be asked. In bulk, one listing
// answers for every name, where a request each would add a third to the cost.
//
// The name may have been taken meanwhile, so rely on it only for a create.
func (e *Engine) NameIsFree(ctx context.Context, scope Scope, key client.ObjectKey, since time.Time) bool {
	if e.MayHaveMade(scope.Kind.Kind, key) {
		return false
	}
	s := e.nameListings.of(scope)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.listed.After(since) {
		if s.asked++; s.asked < s.due {
			return false
		}
		start := time.Now()
		taken, complete := e.listUnmarked(ctx, scope, s.asked*listedPerRequest)
		if !complete {
			s.due *= 2
			return false
		}
		s.asked, s.listed, s.taken = 0, start, taken
	}
	return !s.taken.Has(key)
}

var errTooManyToList = errors.New("a listing would cost more than it saves")

// listUnmarked gives up if there are more than most objects, or on an error, which the caller's own GET then meets.
func (e *Engine) listUnmarked(
	ctx context.Context, scope Scope, most int,
) (names sets.Set[client.ObjectKey], complete bool) {
	names = sets.New[client.ObjectKey]()
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(scope.Kind)
	unmarked := &metav1.ListOptions{LabelSelector: v1alpha1.LabelManagedBy + "!=" + e.Name()}
	err := paging.Each(ctx, e.client, list, func(object client.Object) error {
		if names.Insert(client.ObjectKeyFromObject(object)).Len() > most {
			return errTooManyToList
		}
		return nil
	}, &client.ListOptions{Namespace: scope.Namespace, Limit: listingPage, Raw: unmarked})
	return names, err == nil
}
