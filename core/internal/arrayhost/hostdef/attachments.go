package hostdef

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/arrayhost/hostplan"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
)

// attachments watches VolumeAttachments, indexed by node. The server cannot select them
// by driver, so only a few fields of each are kept.
type attachments struct {
	reader   client.Reader
	informer cache.SharedIndexInformer
	stop     context.CancelFunc

	mu sync.Mutex
	// demands remembers each attachment's Secret. A PV's source cannot change, so the PV needs no watch.
	demands map[types.UID]hostplan.Demand
}

func watchAttachments(reader client.Reader, storage cache.Getter, wake func(node string)) (*attachments, error) {
	a := &attachments{reader: reader, demands: map[types.UID]hostplan.Demand{}}
	a.informer = cache.NewSharedIndexInformer(
		cache.NewListWatchFromClient(storage, "volumeattachments", metav1.NamespaceAll, fields.Everything()),
		&storagev1.VolumeAttachment{}, 0,
		cache.Indexers{
			byNode: func(item any) ([]string, error) { return []string{attachmentOf(item).Spec.NodeName}, nil },
		})
	changed := func(item any) { wake(attachmentOf(item).Spec.NodeName) }
	_, err := a.informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: changed,
		UpdateFunc: func(before, after any) {
			// An update is a change of status, unless the name was used again.
			if attachmentOf(before).UID != attachmentOf(after).UID {
				a.forget(before)
				changed(before)
				changed(after)
			}
		},
		DeleteFunc: func(item any) {
			a.forget(item)
			changed(item)
		},
	})
	if err = errors.Join(err, a.informer.SetTransform(trimAttachment)); err != nil {
		return nil, fmt.Errorf("watch VolumeAttachments: %w", err)
	}
	var ctx context.Context
	ctx, a.stop = context.WithCancel(context.Background())
	go a.informer.RunWithContext(ctx)
	return a, nil
}

func attachmentOf(item any) *storagev1.VolumeAttachment {
	if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
		item = missed.Obj
	}
	attachment, _ := item.(*storagev1.VolumeAttachment)
	return attachment
}

func trimAttachment(item any) (any, error) {
	full := attachmentOf(item)
	return &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{
			Name: full.Name, UID: full.UID, ResourceVersion: full.ResourceVersion,
			DeletionTimestamp: full.DeletionTimestamp,
		},
		Spec: full.Spec,
	}, nil
}

func (a *attachments) await(ctx context.Context) error {
	if !cache.WaitForCacheSync(ctx.Done(), a.informer.HasSynced) {
		return errors.New("cannot list VolumeAttachments; check that Orlop's RBAC rules are those of `orlop manifests`")
	}
	return nil
}

func (a *attachments) forget(item any) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.demands, attachmentOf(item).UID)
}

// on returns the drivers' attachments to a node, by name.
func (a *attachments) on(node string, drivers []string) ([]*storagev1.VolumeAttachment, error) {
	items, err := a.informer.GetIndexer().ByIndex(byNode, node)
	var found []*storagev1.VolumeAttachment
	for _, item := range items {
		if attachment := attachmentOf(item); slices.Contains(drivers, attachment.Spec.Attacher) {
			found = append(found, attachment)
		}
	}
	slices.SortFunc(found, func(a, b *storagev1.VolumeAttachment) int { return cmp.Compare(a.Name, b.Name) })
	return found, err
}

// demand returns the Secret of an attachment's PV. It watches a PV only while that is missing.
func (a *attachments) demand(
	ctx context.Context, reads *inputs.Reader, attachment *storagev1.VolumeAttachment,
) hostplan.Demand {
	name := attachment.Spec.Source.PersistentVolumeName
	if name == nil {
		return hostplan.FromAttachment(attachment, nil)
	}
	a.mu.Lock()
	demand, known := a.demands[attachment.UID]
	a.mu.Unlock()
	if known {
		return demand
	}
	volume := &corev1.PersistentVolume{}
	err := a.reader.Get(ctx, client.ObjectKey{Name: *name}, volume)
	if apierrors.IsNotFound(err) {
		found, readErr := reads.Read(ctx,
			inputs.Query{Kind: corev1.SchemeGroupVersion.WithKind("PersistentVolume"), Name: *name})
		if readErr == nil && len(found) == 0 {
			return hostplan.FromAttachment(attachment, nil)
		}
		if err = readErr; err == nil {
			err = hostplan.Decode(found[0], volume)
		}
	}
	if err != nil {
		return hostplan.Demand{Err: fmt.Errorf("read PersistentVolume %s: %w", *name, err)}
	}
	demand = hostplan.FromAttachment(attachment, volume)
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, exists, _ := a.informer.GetStore().Get(attachment); exists {
		a.demands[attachment.UID] = demand
	}
	return demand
}
