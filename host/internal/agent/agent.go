// Package agent runs on a node. It publishes the node's storage ports and logs
// in to iSCSI targets. It listens on no port and never sees array credentials.
package agent

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// The API server adds these to the identity of a token that is bound to a node.
const (
	nodeNameClaim = "authentication.kubernetes.io/node-name"
	nodeUIDClaim  = "authentication.kubernetes.io/node-uid"
)

const maxMessage = 1024

// Options configure [Run].
type Options struct {
	NodeName string
	// HostRoot is where the node's file system is mounted.
	HostRoot string
	// Interval is how often the ports are read and failed logins are repeated.
	Interval time.Duration
	Log      *slog.Logger
}

type agent struct {
	Options
	root   hostRoot
	client client.Client
	cache  cache.Cache
	// owners has the garbage collector delete the record with the Node.
	owners []metav1.OwnerReference
}

// Run keeps the node's NodeInitiators and sessions right until ctx ends.
func Run(ctx context.Context, config *rest.Config, opts Options) error {
	a := &agent{Options: opts, root: hostRoot(opts.HostRoot)}
	if err := a.connect(config); err != nil {
		return err
	}
	if err := a.identify(ctx); err != nil {
		return err
	}
	changed, err := a.watch(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return a.cache.Start(ctx) })
	if a.cache.WaitForCacheSync(ctx) {
		a.loop(ctx, changed)
	}
	return group.Wait()
}

func (a *agent) connect(config *rest.Config) error {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(v1alpha1.AddToScheme, authenticationv1.AddToScheme)
	err := builder.AddToScheme(scheme)
	if err != nil {
		return err
	}
	if a.client, err = client.New(config, client.Options{Scheme: scheme, FieldOwner: "orlop-agent"}); err != nil {
		return err
	}
	a.cache, err = cache.New(config, cache.Options{Scheme: scheme, ByObject: map[client.Object]cache.ByObject{
		&v1alpha1.NodeInitiators{}: {Field: fields.OneTermEqualSelector("metadata.name", a.NodeName)},
		&v1alpha1.ArrayHost{}:      {Field: fields.OneTermEqualSelector("spec.nodeName", a.NodeName)},
	}})
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("%w: apply `orlop manifests --crds`", err)
	}
	return err
}

// identify learns the Node's UID from the agent's token, which needs no right to Nodes.
func (a *agent) identify(ctx context.Context) error {
	var review authenticationv1.SelfSubjectReview
	if err := a.client.Create(ctx, &review); err != nil {
		return fmt.Errorf("ask the API server who the agent is: %w", err)
	}
	names, uids := review.Status.UserInfo.Extra[nodeNameClaim], review.Status.UserInfo.Extra[nodeUIDClaim]
	if len(names) > 0 && names[0] != a.NodeName {
		return fmt.Errorf("the agent's token is bound to node %s, not to %s", names[0], a.NodeName)
	}
	if len(uids) > 0 {
		a.owners = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: a.NodeName, UID: types.UID(uids[0])}}
	}
	return nil
}

func (a *agent) watch(ctx context.Context) (<-chan struct{}, error) {
	changed := make(chan struct{}, 1)
	notify := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	handler := toolscache.ResourceEventHandlerFuncs{
		AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, now any) { notify(now) },
	}
	for _, kind := range []client.Object{&v1alpha1.NodeInitiators{}, &v1alpha1.ArrayHost{}} {
		informer, err := a.cache.GetInformer(ctx, kind)
		if err != nil {
			return nil, err
		}
		if _, err := informer.AddEventHandler(handler); err != nil {
			return nil, err
		}
	}
	return changed, nil
}

func (a *agent) loop(ctx context.Context, changed <-chan struct{}) {
	for ctx.Err() == nil {
		err := a.sync(ctx)
		// A write that lost a race is repeated when the winner's event arrives.
		lostRace := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
		if err != nil && ctx.Err() == nil && !lostRace {
			a.Log.ErrorContext(ctx, "Cannot publish the node's ports", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(a.Interval):
		}
	}
}

func (a *agent) sync(ctx context.Context) error {
	record := &v1alpha1.NodeInitiators{ObjectMeta: metav1.ObjectMeta{Name: a.NodeName}}
	if err := a.cache.Get(ctx, client.ObjectKeyFromObject(record), record); client.IgnoreNotFound(err) != nil {
		return err
	}
	if value, paused := record.Annotations[v1alpha1.AnnotationPaused]; paused && value != "false" {
		return a.report(ctx, record, record.Status.Sessions, v1alpha1.ReasonPaused,
			"remove the annotation "+v1alpha1.AnnotationPaused+" to resume")
	}
	ports, readErr := a.root.ports(record.Spec)
	if err := a.publish(ctx, record, ports); err != nil {
		return err
	}
	targets, err := a.targets(ctx)
	if err != nil {
		return err
	}
	sessions, loginErr := a.root.login(ctx, targets)
	switch {
	case readErr != nil:
		return a.report(ctx, record, sessions, "PortsUnreadable", readErr.Error())
	case loginErr != nil:
		return a.report(ctx, record, sessions, "LoginFailed", loginErr.Error())
	case len(ports.IQNs)+len(ports.WWPNs)+len(ports.NQNs) == 0:
		return a.report(ctx, record, sessions, "NoPorts",
			fmt.Sprintf("the node has no name in %s or %s, and no adapter in %s", iqnFile, nqnFile, fcHosts))
	}
	return a.report(ctx, record, sessions, v1alpha1.ReasonReady, "the node's ports are published")
}

func (a *agent) publish(ctx context.Context, record *v1alpha1.NodeInitiators, ports v1alpha1.NodeInitiatorsSpec) error {
	before := record.DeepCopy()
	record.Spec = ports
	if record.UID != "" && equality.Semantic.DeepEqual(before, record) {
		return nil
	}
	a.Log.InfoContext(ctx, "Publishing ports", "iqns", ports.IQNs, "wwpns", ports.WWPNs, "nqns", ports.NQNs)
	if record.UID == "" {
		// Only at creation: some clusters let only those who may delete an object change its owners.
		record.OwnerReferences = a.owners
		return a.client.Create(ctx, record)
	}
	return a.client.Update(ctx, record)
}

// targets lists what the node's ArrayHosts ask it to log in to.
func (a *agent) targets(ctx context.Context) ([]v1alpha1.ISCSITarget, error) {
	var hosts v1alpha1.ArrayHostList
	if err := a.cache.List(ctx, &hosts); err != nil {
		return nil, err
	}
	var targets []v1alpha1.ISCSITarget
	for _, host := range hosts.Items {
		targets = append(targets, host.Status.Targets...)
	}
	slices.SortFunc(targets, func(a, b v1alpha1.ISCSITarget) int {
		return cmp.Or(cmp.Compare(a.IQN, b.IQN), cmp.Compare(a.Portal, b.Portal))
	})
	return slices.Compact(targets), nil
}

func (a *agent) report(
	ctx context.Context, record *v1alpha1.NodeInitiators, sessions []v1alpha1.ISCSITarget, reason, message string,
) error {
	before := record.Status.DeepCopy()
	ready := metav1.Condition{
		Type: v1alpha1.ConditionReady, Status: metav1.ConditionFalse, ObservedGeneration: record.Generation,
		Reason: reason, Message: fmt.Sprintf("%.*s", maxMessage, strings.ReplaceAll(message, "\n", "; ")),
	}
	if reason == v1alpha1.ReasonReady {
		ready.Status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&record.Status.Conditions, ready)
	record.Status.ObservedGeneration, record.Status.Sessions = record.Generation, sessions
	if equality.Semantic.DeepEqual(before, &record.Status) {
		return nil
	}
	a.Log.InfoContext(ctx, "Status changed", "reason", reason, "message", ready.Message, "sessions", len(sessions))
	return a.client.Status().Update(ctx, record)
}
