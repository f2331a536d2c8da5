package share

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	utilcache "k8s.io/apimachinery/pkg/util/cache"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

// exclusiveFor is far longer than the cache takes to show a new PV to the planner.
const exclusiveFor = time.Hour

// exclusiveVolumes remembers the PV that was last made on each volume that takes only one.
type exclusiveVolumes struct {
	mu   sync.Mutex
	last *utilcache.Expiring
}

func newExclusiveVolumes() *exclusiveVolumes { return &exclusiveVolumes{last: utilcache.NewExpiring()} }

// createExclusive makes a PV, unless another grant has made one on its volume since the plan.
func (p *grantSync) createExclusive(ctx context.Context, step plan.Step) error {
	p.exclusive.mu.Lock()
	defer p.exclusive.mu.Unlock()
	id := plan.VolumeID{BackendID: p.snapshot.share.BackendID, Volume: step.ExclusiveVolume}
	name := step.Object().GetName()
	if last, found := p.exclusive.last.Get(id); found && last != name {
		other, err := p.store.volume(ctx, last.(string))
		if err != nil {
			return err
		}
		if other != nil && other.Annotations[v1alpha1.AnnotationVolume] == step.ExclusiveVolume {
			return errOutdated
		}
	}
	p.exclusive.last.Set(id, name, exclusiveFor)
	_, err := p.engine.Apply(ctx, step.Desired, nil)
	return err
}

// knownVolumes holds the ids and formats of each Share's block volumes, as read from its PVs,
// until its status has them.
type knownVolumes struct {
	mu      sync.Mutex
	byShare map[types.UID]plan.Known
}

// note adds the volumes of some PVs, and returns all of the Share's.
func (k *knownVolumes) note(share *plan.Share, volumes map[string]*corev1.PersistentVolume) plan.Known {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.byShare == nil {
		k.byShare = map[types.UID]plan.Known{}
	}
	known := k.byShare[share.Share.UID]
	for _, volume := range volumes {
		known = known.With(share, volume)
	}
	if known != nil {
		k.byShare[share.Share.UID] = known
	}
	return known
}

func (k *knownVolumes) of(share types.UID) plan.Known {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.byShare[share]
}

func (k *knownVolumes) forget(share types.UID) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.byShare, share)
}
