package render

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
)

// summary is the part of status whose changes get an Event.
type summary struct {
	ready    metav1.Condition
	warnings []string
}

func summarize(state v1alpha1.SourceStatus) summary {
	return summary{ready: status.Ready(state.CommonStatus), warnings: state.Warnings}
}

// reportStatus writes the status fields that the installed CRD allows, if they have
// changed. If it allows no conditions, Events take their place.
func (s *sourceSync) reportStatus(ctx context.Context, done outcome) error {
	if s.gate.Observing() {
		s.logPendingStatus(done)
		return nil
	}
	schema, err := s.readStatusSchema(ctx)
	if err != nil {
		return err
	}
	source := s.source.Object
	stored, _ := source.Object["status"].(map[string]any)
	var state v1alpha1.SourceStatus
	if !schema.hasConditions || runtime.DefaultUnstructuredConverter.FromUnstructured(stored, &state) != nil {
		state = v1alpha1.SourceStatus{}
	}
	before := summarize(state)
	updateStatus(&state, source.GetGeneration(), done)
	s.readiness.Set(s.source.Owner(), status.Ready(state.CommonStatus))

	wanted, err := wantedStatus(schema, stored, state, done)
	if err != nil {
		return err
	}
	err = s.engine.PatchStatus(ctx, source, func() {
		if len(wanted) > 0 {
			source.Object["status"] = wanted
		}
	})
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	if schema.hasConditions {
		s.events.Transition(source, before.ready, status.Ready(state.CommonStatus))
		s.emitNewWarnings(before.warnings, state.Warnings)
	} else {
		s.reportByEvents(ctx, summarize(state), done)
	}
	return nil
}

// wantedStatus leaves the fields of a CRD that was not made for Orlop as they
// are, unless the provider sets them.
func wantedStatus(
	schema statusSchema, stored map[string]any, state v1alpha1.SourceStatus, done outcome,
) (map[string]any, error) {
	wanted := map[string]any{}
	if done.result == nil || !schema.madeForOrlop() {
		maps.Copy(wanted, stored)
	}
	if done.result != nil {
		maps.Copy(wanted, done.result.Status)
	}
	if schema.hasConditions {
		ours, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&state)
		if err != nil {
			return nil, fmt.Errorf("encode status: %w", err)
		}
		for _, optional := range []string{"objectCount", "relatedObjects", "warnings"} {
			delete(wanted, optional)
		}
		maps.Copy(wanted, ours)
	}
	return schema.prune(wanted), nil
}

func (s *sourceSync) emitNewWarnings(before, now []string) {
	for _, warning := range now {
		if reason, message, _ := strings.Cut(warning, ": "); !slices.Contains(before, warning) {
			s.events.Warningf(s.source.Object, reason, "%s", message)
		}
	}
}

// reportByEvents is for a source whose CRD has no conditions.
func (s *sourceSync) reportByEvents(ctx context.Context, now summary, done outcome) {
	if s.state.announced == nil {
		s.state.announced = s.summaryFromEvents(ctx, now)
	}
	before, ready := *s.state.announced, now.ready
	if done.result == nil {
		now.warnings = before.warnings
	}
	s.state.announced = &now
	switch {
	case ready.Reason == before.ready.Reason && (ready.Message == before.ready.Message || isHealthy(ready)):
	case isHealthy(ready):
		s.events.Normalf(s.source.Object, ready.Reason, "%s", ready.Message)
	default:
		s.events.Warningf(s.source.Object, ready.Reason, "%s", ready.Message)
	}
	s.emitNewWarnings(before.warnings, now.warnings)
}

func isHealthy(ready metav1.Condition) bool {
	return ready.Status == metav1.ConditionTrue || ready.Reason == v1alpha1.ReasonProgressing
}

// summaryFromEvents works out from the source's Events what was said before a restart. If
// they cannot be read, it is said again.
func (s *sourceSync) summaryFromEvents(ctx context.Context, now summary) *summary {
	var announced summary
	if isHealthy(now.ready) && !s.wrote {
		announced.ready = now.ready // Nothing has changed, even if the Event has expired.
	}
	var past corev1.EventList
	_ = s.reader.List(ctx, &past, client.InNamespace(eventNamespace(s.source.Object.GetNamespace())),
		client.MatchingFields{"involvedObject.uid": string(s.source.Object.GetUID())})
	for _, event := range past.Items {
		announced.warnings = append(announced.warnings, event.Reason+": "+event.Message)
		if event.Reason == now.ready.Reason && event.Message == now.ready.Message {
			announced.ready = now.ready
		}
	}
	return &announced
}

func eventNamespace(sourceNamespace string) string {
	if sourceNamespace == "" {
		return metav1.NamespaceDefault
	}
	return sourceNamespace
}
