package preview

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/kube/manifest"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
)

// session is one preview.
type session struct {
	options   controller.Options
	instance  apply.Instance
	limits    brake.Limits
	providers *catalog.Catalog
	admission *manifest.Admission
	world     *world
	scheme    *runtime.Scheme
	// whole says that there are no files, so the preview covers the whole cluster.
	whole bool
	// documents are the objects of the files, and order has them as they came.
	documents map[rendering.Ref]manifest.Document
	order     []rendering.Ref
	// unread has the refusal of each kind that is left out, and readAny says that not all are.
	unread  map[string]error
	readAny bool
	// rendered holds the Shares of the sources that the preview covers.
	rendered map[string]renderedShare
	// tenantOwned are the offers that are not in the files, and their Shares. Their faults are only warnings,
	// or any tenant could make an administrator's plan fail.
	tenantOwned sets.Set[rendering.Ref]

	objects ordered[*unstructured.Unstructured]
	writes  ordered[*write]
	// others are the changes without a diff of objects: to pods, volumes and hosts.
	others    ordered[Change]
	warnings  []string
	problems  []error
	jobImages []string
	// reported has the messages so far, so that a Share's fault is not repeated for each of its tenants.
	reported sets.Set[string]
}

func newSession(ctx context.Context, options controller.Options, live *cluster) (*session, error) {
	options.Namespace = cmp.Or(options.Namespace, controller.DefaultNamespace)
	if options.LookupEnv == nil {
		options.LookupEnv = os.LookupEnv
	}
	// This also checks the options, and that every provider is up.
	crds, err := controller.CRDs(ctx, options)
	if err != nil {
		return nil, err
	}
	s := &session{
		options:     options,
		instance:    apply.Instance(options.Instance),
		limits:      brake.LimitsOf(options.RemovalLimit, options.RemovalFraction),
		world:       newWorld(live),
		documents:   map[rendering.Ref]manifest.Document{},
		rendered:    map[string]renderedShare{},
		unread:      map[string]error{},
		tenantOwned: sets.New[rendering.Ref](),
		reported:    sets.New[string](),
	}
	if s.scheme, err = hub.NewScheme(); err != nil {
		return nil, err
	}
	s.providers, err = catalog.New(ctx, options.Providers, catalog.Environment{
		Namespace: options.Namespace, WatchNamespaces: options.WatchNamespaces, LookupEnv: options.LookupEnv,
		Calls: effect.CallOptions{Timeout: options.CallTimeout, Log: options.Logger},
	})
	if err != nil {
		return nil, err
	}
	return s, s.learnKinds(crds)
}

func (s *session) offline() bool { return s.world.live == nil }

// concerned reports whether to show the owner that was just planned. With files, that is so only
// if planning it read something from them.
func (s *session) concerned() bool { return s.whole || s.world.touched }

// inFiles reports whether the files hold an object, or prune it.
func (s *session) inFiles(ref rendering.Ref) bool {
	_, found := s.world.files[ref.Kind][ref]
	return found
}

// serves reports whether the instance would look after an owner.
func (s *session) serves(owner *unstructured.Unstructured) bool {
	switch ref := rendering.RefOf(owner); {
	case !s.instance.Served().Matches(labelsOf(owner)):
		if s.inFiles(ref) {
			s.warnf(ref, "skipped, since its label %s does not name this instance", v1alpha1.LabelInstance)
		}
		return false
	case apply.Paused(owner):
		if s.inFiles(ref) || s.whole {
			s.warnf(ref, "skipped, since it is paused")
		}
		return false
	default:
		return true
	}
}

// fail records why a part of an owner cannot be served, unless err is nil.
func (s *session) fail(owner rendering.Ref, err error) {
	if err == nil {
		return
	}
	if status.Waiting(status.Explain(err).Reason) || s.tenantOwned.Has(owner) {
		s.warnf(owner, "%v", err)
	} else if problem := s.about(owner, err); s.firstTime(problem.Error()) {
		s.problems = append(s.problems, problem)
	}
}

func (s *session) warnf(owner rendering.Ref, format string, args ...any) {
	if warning := s.about(owner, fmt.Errorf(format, args...)).Error(); s.firstTime(warning) {
		s.warnings = append(s.warnings, warning)
	}
}

func (s *session) firstTime(message string) bool {
	defer s.reported.Insert(message)
	return !s.reported.Has(message)
}

func (s *session) about(owner rendering.Ref, err error) error {
	if document, inFiles := s.documents[owner]; inFiles {
		return document.Errorf(fieldOf(err), "%w", err)
	}
	return fmt.Errorf("%s: %w", owner, err)
}

// addObject adds an object to [Result.Objects].
func (s *session) addObject(object *unstructured.Unstructured) {
	s.objects.put(rendering.RefOf(object), withoutServerFields(object))
}

func (s *session) result() (Result, error) {
	result := Result{Objects: s.objects.values, Warnings: s.warnings, Problems: s.problems, jobImages: s.jobImages}
	if s.offline() {
		return result, nil
	}
	for _, w := range s.writes.values {
		change, err := w.change()
		if err != nil {
			return Result{}, err
		}
		// An update of nothing but Orlop's marks is no news.
		if change.Action != Update || change.Diff != "" || len(change.Effects) > 0 {
			result.Changes = append(result.Changes, change)
		}
	}
	result.Changes = append(result.Changes, s.others.values...)
	return result, nil
}

// ordered is a map by object that keeps the order in which keys came.
type ordered[V any] struct {
	values []V
	index  map[rendering.Ref]int
}

func (o *ordered[V]) get(ref rendering.Ref) (value V, found bool) {
	if i, found := o.index[ref]; found {
		return o.values[i], true
	}
	return value, false
}

func (o *ordered[V]) put(ref rendering.Ref, value V) {
	if i, found := o.index[ref]; found {
		o.values[i] = value
		return
	}
	if o.index == nil {
		o.index = map[rendering.Ref]int{}
	}
	o.index[ref], o.values = len(o.values), append(o.values, value)
}
