package share

import (
	"hash/fnv"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
	"unique"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// orders is the queue of volumes to make or check. It sends them in batches, in shards of each
// backend's own and apart from the grant loop, so that a slow backend delays only itself.
type orders struct {
	monitor *backends.Monitor
	events  *hub.Events
	log     *slog.Logger
	loop    *hub.Loop[shard]
	// onAnswer gets each grant whose order has a new answer.
	onAnswer func(plan.Key)
	// onCallsDone gets each Share whose last call in flight has ended.
	onCallsDone func(share string)

	mu        sync.Mutex
	byKey     map[orderKey]*order
	byGrant   map[plan.Key]*order
	byBackend plan.Index[string, *order]
	// due holds the orders that are to be sent, each from its time on.
	due map[shard]map[*order]time.Time
	// holders has the orders that each per-tenant volume was given to.
	holders plan.Index[plan.VolumeID, *order]
	// sending counts the orders in flight, by Share.
	sending map[string]int
}

// shard is a part of a backend's volumes. One volume is always in one shard.
type shard struct {
	backend string
	number  uint32
}

const (
	shardsPerBackend = 8
	// shardWorkers lets many backends hang before any other has to wait.
	shardWorkers = 256
)

// orderKey holds all that an answer depends on.
type orderKey struct {
	plan.VolumeID
	backend           string
	backendGeneration int64
	tenant, shareUID  string
	adopt, keepSize   bool
	parameters        unique.Handle[string]
	capacity          int64
}

func keyOf(s *snapshot, volume provider.Volume) orderKey {
	return orderKey{
		VolumeID: plan.VolumeID{BackendID: s.share.BackendID, Volume: volume.Name},
		backend:  s.backend.Name, backendGeneration: s.backend.Generation,
		tenant: volume.Tenant, shareUID: volume.ShareUID, adopt: volume.Adopt, keepSize: volume.KeepSize,
		parameters: unique.Make(string(volume.Share.Parameters)), capacity: volume.Share.CapacityBytes,
	}
}

// order is a volume that some grants need, and what last came of it.
type order struct {
	plan.Order
	key   orderKey
	share *v1alpha1.Share
	users sets.Set[plan.Key]

	made     plan.OrderResult
	failures int
	// replace says that a person has approved making it in spite of [plan.OrderResult.SoftDeleted].
	replace bool
}

func (o *order) shard() shard {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(o.key.Volume)) // it never fails
	return shard{o.key.backend, hash.Sum32() % shardsPerBackend}
}

func newOrders(
	h *hub.Hub, monitor *backends.Monitor, onAnswer func(plan.Key), onCallsDone func(string),
) (*orders, error) {
	v := &orders{
		monitor: monitor, events: h.Events, log: h.Log, onAnswer: onAnswer, onCallsDone: onCallsDone,
		byKey: map[orderKey]*order{}, byGrant: map[plan.Key]*order{}, due: map[shard]map[*order]time.Time{},
		byBackend: plan.Index[string, *order]{}, holders: plan.Index[plan.VolumeID, *order]{},
		sending: map[string]int{},
	}
	var err error
	v.loop, err = hub.NewLoop(h, Name+"-volume", shardWorkers, v.send)
	return v, err
}

// answer returns the backend's last answer for a volume.
func (v *orders) answer(s *snapshot, volume provider.Volume) plan.OrderResult {
	v.mu.Lock()
	defer v.mu.Unlock()
	if o := v.byKey[keyOf(s, volume)]; o != nil {
		return o.made
	}
	return plan.OrderResult{Err: plan.ErrNotKnown}
}

// place orders the volume that a grant needs. The grant is queued whenever the backend's answer
// differs from seen.
func (v *orders) place(user plan.Key, s *snapshot, wanted plan.Order, seen plan.OrderResult) {
	v.mu.Lock()
	defer v.mu.Unlock()
	key := keyOf(s, wanted.Volume)
	o := v.byKey[key]
	if o == nil {
		o = &order{Order: wanted, key: key, users: sets.New[plan.Key](), made: plan.OrderResult{Err: plan.ErrNotKnown}}
		v.byKey[key] = o
		v.byBackend.Add(key.backend, o)
		v.schedule(o, 0)
	}
	if v.byGrant[user] != o {
		v.leave(user)
		v.byGrant[user] = o
		o.users.Insert(user)
	}
	if o.share, o.Expected = s.share.Share, o.Expected || wanted.Expected; o.made != seen {
		v.onAnswer(user)
	}
}

// replaceDeleted has a grant's volume made anew, though the backend could bring the old one back.
func (v *orders) replaceDeleted(user plan.Key) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if o := v.byGrant[user]; o != nil && o.made.SoftDeleted {
		o.replace, o.made = true, plan.OrderResult{Err: plan.ErrNotKnown}
		v.schedule(o, 0)
	}
}

// release says that a grant needs no volume.
func (v *orders) release(user plan.Key) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.leave(user)
}

func (v *orders) leave(user plan.Key) {
	o := v.byGrant[user]
	if o == nil {
		return
	}
	delete(v.byGrant, user)
	if o.users.Delete(user).Len() == 0 {
		delete(v.byKey, o.key)
		v.byBackend.Remove(o.key.backend, o)
		delete(v.due[o.shard()], o)
		v.holders.Remove(o.key.VolumeID, o)
	}
}

func (v *orders) schedule(o *order, wait time.Duration) {
	if v.due[o.shard()] == nil {
		v.due[o.shard()] = map[*order]time.Time{}
	}
	v.due[o.shard()][o] = time.Now().Add(wait)
	v.loop.AddAfter(o.shard(), wait)
}

// recheck asks again about every volume of a backend that has just been checked.
// That is how one that was deleted there is found.
func (v *orders) recheck(backend string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for o := range v.byBackend[backend] {
		v.schedule(o, 0)
	}
}

// otherHolder returns a further tenant that a per-tenant volume was given to, if
// any. Without a backend's id, it looks on every backend.
func (v *orders) otherHolder(backendID, volume, tenant string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	candidates := slices.Values([]plan.VolumeID{{BackendID: backendID, Volume: volume}})
	if backendID == "" {
		candidates = maps.Keys(v.holders)
	}
	for candidate := range candidates {
		if holder := v.holderOf(candidate); candidate.Volume == volume && holder != "" && holder != tenant {
			return holder
		}
	}
	return ""
}

func (v *orders) holderOf(volume plan.VolumeID) string {
	for o := range v.holders[volume] {
		return o.key.tenant
	}
	return ""
}

// busy reports whether a call for a Share's volumes is in flight.
func (v *orders) busy(share string) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.sending[share] > 0
}
