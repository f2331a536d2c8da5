package controllertest

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// related queues the objects that a changed one names.
func related[T client.Object](keys func(T) []client.ObjectKey) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []reconcile.Request {
		var requests []reconcile.Request
		for _, key := range keys(object.(T)) {
			requests = append(requests, reconcile.Request{NamespacedName: key})
		}
		return requests
	})
}

func claimOf(volume *corev1.PersistentVolume) []client.ObjectKey {
	if ref := volume.Spec.ClaimRef; ref != nil {
		return []client.ObjectKey{{Namespace: ref.Namespace, Name: ref.Name}}
	}
	return nil
}

func volumeOf(claim *corev1.PersistentVolumeClaim) []client.ObjectKey {
	if claim.Spec.VolumeName == "" {
		return nil
	}
	return []client.ObjectKey{{Name: claim.Spec.VolumeName}}
}

func claimsOf(pod *corev1.Pod) (keys []client.ObjectKey) {
	for _, volume := range pod.Spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			keys = append(keys, client.ObjectKey{Namespace: pod.Namespace, Name: claim.ClaimName})
		}
	}
	return keys
}
