package chaos_test

import (
	"context"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
)

// observe shows the model what happens in the cluster, whoever does it. Its
// watches go past the proxy.
func (r *rig) observe() {
	atHome := cache.ByObject{Namespaces: map[string]cache.Config{home: {}}}
	kinds := map[client.Object]cache.ByObject{
		&corev1.PersistentVolume{}: {}, &corev1.PersistentVolumeClaim{}: {}, &storagev1.CSIDriver{}: {},
		&appsv1.Deployment{}: atHome, &appsv1.DaemonSet{}: atHome, &corev1.Service{}: atHome,
	}
	watches, err := cache.New(r.Cluster.Config, cache.Options{
		ByObject: kinds, DefaultWatchErrorHandler: func(context.Context, *toolscache.Reflector, error) {},
	})
	require.NoError(r.t, err)
	for kind := range kinds {
		informer, err := watches.GetInformer(r.t.Context(), kind)
		require.NoError(r.t, err)
		_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: func(object any) { r.model.Saw(thingOf(object)) },
			UpdateFunc: func(before, after any) {
				if uid := thingOf(before).UID; uid != thingOf(after).UID {
					r.model.Gone(uid)
				}
				r.model.Saw(thingOf(after))
			},
			DeleteFunc: func(object any) { r.model.Gone(thingOf(object).UID) },
		})
		require.NoError(r.t, err)
	}
	go func() { _ = watches.Start(r.t.Context()) }() // The next line reports a failure.
	require.True(r.t, watches.WaitForCacheSync(r.t.Context()))
}

// thingOf reads an object as Kubernetes and the CSI driver would, and not by
// Orlop's marks.
func thingOf(event any) model.Thing {
	if missed, ok := event.(toolscache.DeletedFinalStateUnknown); ok {
		event = missed.Obj
	}
	object := event.(client.Object)
	thing := model.Thing{
		Key: model.Key{Name: object.GetName()}, UID: string(object.GetUID()),
		Going: object.GetDeletionTimestamp() != nil,
	}
	switch object := object.(type) {
	case *corev1.PersistentVolume:
		thing.Kind, thing.Unbound = model.Volume, object.Status.Phase != corev1.VolumeBound
		if claim := object.Spec.ClaimRef; claim != nil {
			thing.Tenant, thing.Name = claim.Namespace, claim.Name
		}
		thing.Reach = model.Reach{
			Container: object.Spec.CSI.VolumeAttributes["containerName"],
			Write:     !slices.Contains(object.Spec.MountOptions, "-o ro"),
		}
	case *corev1.PersistentVolumeClaim:
		thing.Kind, thing.Tenant, thing.Unbound = model.Claim, object.Namespace,
			object.Status.Phase != corev1.ClaimBound
		thing.Reach.Write = slices.Contains(object.Spec.AccessModes, corev1.ReadWriteMany)
	case *storagev1.CSIDriver:
		thing.Kind = model.CSIDriver
	case *appsv1.Deployment:
		thing.Kind = model.Deployment
	case *appsv1.DaemonSet:
		thing.Kind = model.DaemonSet
	case *corev1.Service:
		thing.Kind = model.Service
	}
	return thing
}

func (r *rig) lookAtArray() {
	r.arrayView.Lock()
	defer r.arrayView.Unlock()
	hosts := map[string][]string{}
	for _, host := range r.array.Hosts() {
		hosts[strings.TrimPrefix(host.Name, hostPrefix+"_")] = host.Ports()
	}
	r.model.SawHosts(hosts)
}

// blobs lists the account, by container.
func (r *rig) blobs() map[string][]string {
	blobs, storage := map[string][]string{}, r.storage.Client(r.t, account)
	for _, container := range r.storage.Containers(r.t, account) {
		blobs[container] = nil
		for pager := storage.NewListBlobsFlatPager(container, nil); pager.More(); {
			page, err := pager.NextPage(r.t.Context())
			require.NoError(r.t, err)
			for _, blob := range page.Segment.BlobItems {
				blobs[container] = append(blobs[container], *blob.Name)
			}
		}
	}
	return blobs
}
