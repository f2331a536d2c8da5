package mover

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// lastWarning returns the latest warning Event of the Job, its pod or its claim.
func (r *run) lastWarning(ctx context.Context) string {
	var events corev1.EventList
	if err := r.client.List(ctx, &events, client.InNamespace(r.key.Namespace)); err != nil {
		return "cannot read its events: " + err.Error()
	}
	claimPending := r.claimPending(ctx)
	var last *corev1.Event
	for i, event := range events.Items {
		about := event.InvolvedObject
		// The scheduler says no more of a claim than that it is not bound.
		isCause := claimPending && about.Kind == "PersistentVolumeClaim" && event.Reason != "WaitForFirstConsumer"
		switch {
		case !strings.HasPrefix(about.Name, r.key.Name) || event.Type != corev1.EventTypeWarning && !isCause:
		case last == nil || weight(&event, claimPending) >= weight(last, claimPending):
			last = &events.Items[i]
		}
	}
	if last == nil {
		return ""
	}
	return last.Reason + ": " + last.Message
}

// weight orders events by time, with those of a claim that is not bound above all others, and its warnings first.
func weight(event *corev1.Event, claimPending bool) int64 {
	const above = 1 << 40
	at := max(event.LastTimestamp.Unix(), event.EventTime.Unix())
	if claimPending && event.InvolvedObject.Kind == "PersistentVolumeClaim" {
		if at += above; event.Type == corev1.EventTypeWarning {
			at += above
		}
	}
	return at
}

func (r *run) claimPending(ctx context.Context) bool {
	claim := &corev1.PersistentVolumeClaim{}
	return r.client.Get(ctx, r.key, claim) == nil && claim.Status.Phase != corev1.ClaimBound
}
