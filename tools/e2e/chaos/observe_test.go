package chaos_test

import (
	"context"
	"slices"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
)

// startWatches shows the model what happens in the cluster, whoever does it.
func (s *site) startWatches() {
	judged := []client.Object{
		&corev1.PersistentVolume{}, &corev1.PersistentVolumeClaim{}, &storagev1.CSIDriver{},
		&appsv1.Deployment{}, &appsv1.DaemonSet{}, &corev1.Service{},
	}
	watches, err := cache.New(s.Cluster.Config, cache.Options{
		Scheme: s.Client.Scheme(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Service{}: {Namespaces: map[string]cache.Config{orlopNamespace: {}}},
			&corev1.Pod{}:     {Label: labels.SelectorFromSet(labels.Set{tenantPodLabel: "true"})},
		},
		DefaultWatchErrorHandler: func(context.Context, *toolscache.Reflector, error) {},
	})
	require.NoError(s.t, err)
	informerOf := func(kind client.Object) cache.Informer {
		informer, err := watches.GetInformer(s.t.Context(), kind)
		require.NoError(s.t, err)
		return informer
	}
	for _, kind := range judged {
		_, err := informerOf(kind).AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { s.saw(model.Object{}, s.objectOf(object)) },
			UpdateFunc: func(before, after any) { s.saw(s.objectOf(before), s.objectOf(after)) },
			DeleteFunc: func(object any) { s.saw(s.objectOf(object), model.Object{}) },
		})
		require.NoError(s.t, err)
	}
	informerOf(&corev1.Pod{})
	for _, kind := range kindsWithHolds {
		owner := &metav1.PartialObjectMetadata{}
		owner.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(kind))
		informerOf(owner)
	}
	go func() { _ = watches.Start(s.t.Context()) }() // The next line reports a failure.
	require.True(s.t, watches.WaitForCacheSync(s.t.Context()))
	s.watches = watches
}

// saw takes the zero value for an object that is absent.
func (s *site) saw(before, after model.Object) {
	if before.UID != "" && before.UID != after.UID {
		s.trace.Printf("  saw %s gone", before.Key)
		s.model.Gone(before.UID)
	}
	if after.UID != "" && after != before {
		s.trace.Printf("  saw %s %.8s %v deleting=%t closed=%q unbound=%t",
			after.Key, after.UID, after.Access, after.Deleting, after.Closed, after.Unbound)
		s.model.Saw(after)
	}
}

// objectOf reads an object as Kubernetes, the admission policy and the CSI driver would, and not by Orlop's marks.
func (s *site) objectOf(event any) model.Object {
	if missed, ok := event.(toolscache.DeletedFinalStateUnknown); ok {
		event = missed.Obj
	}
	live := event.(client.Object)
	object := model.Object{
		Key: model.Key{Name: live.GetName()}, UID: string(live.GetUID()), Deleting: live.GetDeletionTimestamp() != nil,
	}
	switch live := live.(type) {
	case *corev1.PersistentVolume:
		object.Kind, object.Closed = model.PV, live.Labels[v1alpha1.LabelClosed]
		object.Unbound = live.Status.Phase != corev1.VolumeBound
		if claim := live.Spec.ClaimRef; claim != nil {
			object.Tenant, object.Name = claim.Namespace, claim.Name
		}
		object.Access.Volume = live.Spec.CSI.VolumeAttributes["containerName"]
		object.Access.Write = !slices.Contains(live.Spec.MountOptions, "-o ro")
		if live.Spec.CSI.Driver == ibmDriver {
			object.Access.Volume = s.diskOf(live.Spec.CSI.VolumeHandle)
		}
	case *corev1.PersistentVolumeClaim:
		object.Kind, object.Tenant = model.Claim, live.Namespace
		object.Unbound = live.Status.Phase != corev1.ClaimBound
		object.Access.Write = !slices.Equal(live.Spec.AccessModes, readOnlyModes)
	case *storagev1.CSIDriver:
		object.Kind = model.CSIDriver
	case *appsv1.Deployment:
		object.Kind = model.Deployment
	case *appsv1.DaemonSet:
		object.Kind = model.DaemonSet
	case *corev1.Service:
		object.Kind = model.Service
	}
	return object
}

var readOnlyModes = []corev1.PersistentVolumeAccessMode{corev1.ReadOnlyMany}
