package hub

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilcache "k8s.io/apimachinery/pkg/util/cache"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/tools/reference"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// Events tells people what happened, in the log and as an Event. The log has
// everything; Events are thinned when there are many. Each is a write request,
// so say only what has changed.
type Events struct {
	broadcaster record.EventBroadcaster
	recorder    record.EventRecorder
	core        typedcorev1.EventsGetter
	scheme      *runtime.Scheme
	source      corev1.EventSource
	log         *slog.Logger
	// told holds what an observing instance last logged of each object. Others have none.
	told *utilcache.Expiring
}

func newEvents(h *Hub) (*Events, error) {
	core, err := typedcorev1.NewForConfigAndClient(h.Config, h.HTTPClient)
	if err != nil {
		return nil, fmt.Errorf("make event client: %w", err)
	}
	logged := logr.NewContext(context.Background(), logr.FromSlogHandler(h.Log.Handler()))
	broadcaster := record.NewBroadcaster(record.WithContext(logged),
		record.WithCorrelatorOptions(record.CorrelatorOptions{
			// The default of 4,096 comes to hold megabytes. An Event that repeats stays among the latest.
			LRUCacheSize: 512,
			// By reason, so that many routine Events do not crowd out a rare one.
			SpamKeyFunc: func(event *corev1.Event) string {
				return event.Namespace + "/" + string(event.InvolvedObject.UID) + event.Reason
			},
		}))
	var told *utilcache.Expiring
	if h.Gate.Observing() {
		told = utilcache.NewExpiring()
	} else {
		broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: core.Events("")})
	}
	source := corev1.EventSource{Component: h.Instance.FieldManager()}
	recorder := broadcaster.NewRecorder(h.Client.Scheme(), source)
	return &Events{
		broadcaster: broadcaster, recorder: recorder, core: core, scheme: h.Client.Scheme(), source: source,
		log: h.Log, told: told,
	}, nil
}

// Start waits for ctx to end, and then stops sending Events.
func (e *Events) Start(ctx context.Context) error {
	<-ctx.Done()
	e.broadcaster.Shutdown()
	return nil
}

// NeedLeaderElection has Events stopped after the controllers that use them.
func (*Events) NeedLeaderElection() bool { return false }

// Normalf reports something that went as it should.
func (e *Events) Normalf(about client.Object, reason, format string, args ...any) {
	if e.told != nil {
		return // Nothing happens in an observing instance.
	}
	e.emit(about, corev1.EventTypeNormal, slog.LevelInfo, reason, fmt.Sprintf(format, args...))
}

// Warningf reports something that needs a look.
func (e *Events) Warningf(about client.Object, reason, format string, args ...any) {
	e.emit(about, corev1.EventTypeWarning, slog.LevelWarn, reason, fmt.Sprintf(format, args...))
}

// Record is [Events.Normalf] without the log line, for a caller that writes its own.
func (e *Events) Record(about client.Object, reason, message string) {
	e.recorder.Event(about, corev1.EventTypeNormal, reason, status.Clip(message))
}

// RecordWarning is [Events.Warningf] without the log line.
func (e *Events) RecordWarning(about client.Object, reason, message string) {
	e.recorder.Event(about, corev1.EventTypeWarning, reason, status.Clip(message))
}

// RecordNow is [Events.Record] for a caller with a queue of its own. It waits for the write,
// so none is dropped when there are many.
func (e *Events) RecordNow(ctx context.Context, about client.Object, reason, message string) error {
	involved, err := reference.GetReference(e.scheme, about)
	if err != nil {
		return err
	}
	now := metav1.Now()
	_, err = e.core.Events(about.GetNamespace()).Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{GenerateName: about.GetName() + "-"},
		InvolvedObject: *involved, Type: corev1.EventTypeNormal, Reason: reason, Message: status.Clip(message),
		Source: e.source, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}, metav1.CreateOptions{})
	return err
}

func (e *Events) emit(about client.Object, kind string, level slog.Level, reason, message string) {
	e.log.Log(context.Background(), level, message, "object", apply.Describe(about), "reason", reason)
	e.recorder.Event(about, kind, reason, status.Clip(message))
}

// Transition reports a Ready condition that has gained a problem or lost one.
func (e *Events) Transition(about client.Object, before, after metav1.Condition) {
	routine := func(c metav1.Condition) bool {
		return c.Status != metav1.ConditionFalse || status.Routine(c.Reason)
	}
	switch {
	case before.Reason == after.Reason:
	case !routine(after):
		e.Warningf(about, after.Reason, "%s", after.Message)
	case !routine(before) && after.Status == metav1.ConditionTrue:
		e.Normalf(about, after.Reason, "%s is over", before.Reason)
	}
}

// reminder is how often an observing instance logs a problem that lasts.
const reminder = 24 * time.Hour

// WouldReport logs, for an observing instance, a problem that status would show.
func (e *Events) WouldReport(about client.Object, ready metav1.Condition) {
	name := apply.Describe(about)
	if ready.Status != metav1.ConditionFalse || status.Routine(ready.Reason) {
		e.told.Delete(name)
	} else if last, _ := e.told.Get(name); last != ready.Message {
		e.told.Set(name, ready.Message, reminder)
		e.log.Warn("would report", "object", name, "reason", ready.Reason, "message", ready.Message)
	}
}

// ReportFunc is [Hub.Report], for a reconciler's field.
type ReportFunc func(
	ctx context.Context, object client.Object, common *v1alpha1.CommonStatus,
	problem *status.Problem, readyMessage string, change func(),
) error

// Report sets the Ready condition in common, which is part of object's status,
// after calling change, if given, for the other fields. It writes status only if
// that changes it, and reports a transition. An observing instance only logs a problem.
func (h *Hub) Report(
	ctx context.Context, object client.Object, common *v1alpha1.CommonStatus, problem *status.Problem,
	readyMessage string, change func(),
) error {
	if h.Gate.Observing() {
		var unwritten v1alpha1.CommonStatus
		status.SetReady(&unwritten, object.GetGeneration(), problem, readyMessage)
		h.Events.WouldReport(object, status.Ready(unwritten))
		return nil
	}
	before := status.Ready(*common)
	err := h.Engine.PatchStatus(ctx, object, func() {
		if change != nil {
			change()
		}
		status.SetReady(common, object.GetGeneration(), problem, readyMessage)
	})
	if err == nil {
		h.Events.Transition(object, before, status.Ready(*common))
	}
	return client.IgnoreNotFound(err)
}
