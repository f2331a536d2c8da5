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

// soleFor is far longer than the cache takes to show a new PV to the planner.
const soleFor = time.Hour

// soleVolumes remembers the PV that was last made on each volume that takes only one.
type soleVolumes struct {
	mu   sync.Mutex
	last *utilcache.Expiring
}

func newSoleVolumes() *soleVolumes { return &soleVolumes{last: utilcache.NewExpiring()} }

// createSole makes a PV, unless another grant has made one on its volume since the plan.
func (p *grantPass) createSole(ctx context.Context, step plan.Step) error {
	p.sole.mu.Lock()
	defer p.sole.mu.Unlock()
	id, name := plan.VolumeID{
		BackendID: p.snapshot.share.BackendID, Volume: step.ExclusiveVolume,
	}, step.Object().GetName()
	if last, found := p.sole.last.Get(id); found && last != name {
		other, err := p.store.volume(ctx, last.(string)) //nolint:forcetypeassert // Only names are stored.
		if err != nil {
			return err
		}
		if other != nil && other.Annotations[v1alpha1.AnnotationVolume] == step.ExclusiveVolume {
			return errOutdated
		}
	}
	p.sole.last.Set(id, name, soleFor)
	_, err := p.engine.Apply(ctx, step.Desired, nil)
	return err
}

// knownVolumes keeps what each Share's PVs have said. Its status has that only later.
type knownVolumes struct {
	mu      sync.Mutex
	byShare map[types.UID]plan.Known
}

// note adds what some PVs say, and returns all that is known of the Share's volumes.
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
