package block_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// killer has the host killed at each call that the array has not had yet: first before
// the command runs and then, if it writes, after it has run and before it is answered.
type killer struct {
	*site
	// due carries a channel to close once the host is dead.
	due chan chan struct{}

	mu     sync.Mutex
	seen   map[string]int
	killed []string
}

func (k *killer) fault(call arraysim.Call) arraysim.Fault {
	key := fmt.Sprint(call)
	// The same read of one volume is another step after each change.
	if call.Object != "" || strings.Contains(call.Body, "filtervalue") {
		key += fmt.Sprint(k.sizes())
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.seen[key]++
	afterRun := k.seen[key] == 2 && call.IsWrite()
	if k.seen[key] > 1 && !afterRun {
		return arraysim.Fault{}
	}
	k.killed = append(k.killed, call.Command)
	if afterRun {
		return arraysim.Fault{Drop: true, AfterRun: true, Then: k.awaitKill}
	}
	k.awaitKill()
	return arraysim.Fault{Drop: true}
}

func (k *killer) awaitKill() {
	dead := make(chan struct{})
	select {
	case k.due <- dead:
		<-dead
	case <-k.t.Context().Done():
	}
}

// until kills and restarts the host whenever the array asks for it, until check passes.
func (k *killer) until(check func(testbed.T)) {
	for passed := false; !passed; {
		k.Eventually(func(t testbed.T) {
			select {
			case dead := <-k.due:
				plugin := k.host.PluginPID("ibm-block")
				k.host.Kill()
				testbed.WaitEnded(k.t, plugin)
				close(dead)
				k.host.Start()
				passed = false
			default:
				passed = true
				check(t)
			}
		})
	}
}

func TestAKillAtAnyCallLeavesOneVolumeOfTheRightSize(t *testing.T) {
	s := newSite(t, "kill", arraysim.Options{})
	k := &killer{site: s, due: make(chan chan struct{}), seen: map[string]int{}}
	s.array.SetHook(k.fault)

	for _, size := range []int64{1, 3} {
		share := s.share(fmt.Sprintf(perTenant+toA+", deletionPolicy: Delete, capacity: %dGi", size))
		k.until(func(t testbed.T) {
			s.For(t).Get(share)
			ready := meta.FindStatusCondition(share.Status.Conditions, v1alpha1.ConditionReady)
			assert.True(t, ready != nil && ready.Status == "True" &&
				ready.ObservedGeneration == share.Generation, ready)
		})
		assert.Equal(t, []int64{size}, s.sizes())
		assert.Equal(t, s.array.Volumes()[0].UID, uidOf(s.bound("a")))
	}
	s.Delete(&v1alpha1.Share{ObjectMeta: e2e.Named("kill")})
	k.until(func(t testbed.T) { assert.Contains(t, s.Kubectl("get", "share", "kill").Stderr, "NotFound") })

	assert.Empty(t, s.array.Volumes())
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, write := range []string{"mkvolume", "expandvdisksize", "rmvolume"} {
		assert.Equal(t, 2, strings.Count(fmt.Sprint(k.killed), write), "the kills were at %v", k.killed)
	}
}
