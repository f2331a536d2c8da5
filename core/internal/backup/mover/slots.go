package mover

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/backup/job"
)

// reservationTime is how long a slot stays reserved for a task that has not taken it yet.
const reservationTime = time.Minute

// slot is a task's place within the limits on Jobs.
type slot struct {
	name  string
	owner types.UID
	// backend is where its volume is.
	backend, repository string
	purpose             Purpose
	wake                func()
	taken               bool
}

// slots limits the Jobs, and serves tasks in the order that they came.
type slots struct {
	total, perBackend int

	mu      sync.Mutex
	held    map[string]*slot
	waiting []*slot
}

func newSlots(total, perBackend int) *slots {
	return &slots{total: total, perBackend: perBackend, held: map[string]*slot{}}
}

// take reports whether a task may run. If not, it is woken once a slot is reserved for it.
func (s *slots) take(wanted *slot) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held[wanted.name] != nil || s.fits(wanted) {
		wanted.taken, s.held[wanted.name] = true, wanted
		return true
	}
	if i := slices.IndexFunc(s.waiting, func(other *slot) bool { return other.name == wanted.name }); i >= 0 {
		s.waiting[i] = wanted
	} else {
		s.waiting = append(s.waiting, wanted)
	}
	return false
}

func (s *slots) fits(wanted *slot) bool {
	onBackend := 0
	for _, other := range s.held {
		if other.repository == wanted.repository && conflict(other.purpose, wanted.purpose) {
			return false
		}
		if other.backend == wanted.backend {
			onBackend++
		}
	}
	return len(s.held) < s.total && onBackend < s.perBackend
}

// conflict reports whether two tasks must take turns on a repository. Two backups could both run
// `restic init` on a new one, and corrupt it. Pruning needs restic's exclusive lock, and a Job that
// waited for that lock would look stalled and time out.
func conflict(a, b Purpose) bool { return a == Prunes || b == Prunes || a == Adds && b == Adds }

// reserve holds a slot until its task takes it, or reservationTime passes. The caller has locked mu.
func (s *slots) reserve(reserved *slot) {
	s.held[reserved.name] = reserved
	time.AfterFunc(reservationTime, func() {
		s.drop(func(other *slot) bool { return other == reserved && !other.taken })
	})
}

func (s *slots) release(name string) { s.drop(func(other *slot) bool { return other.name == name }) }

func (s *slots) releaseAll(owner types.UID) {
	s.drop(func(other *slot) bool { return other.owner == owner })
}

func (s *slots) drop(matches func(*slot) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, held := range s.held {
		if matches(held) {
			delete(s.held, name)
		}
	}
	s.waiting = slices.DeleteFunc(slices.DeleteFunc(s.waiting, matches), func(next *slot) bool {
		fits := s.fits(next)
		if fits {
			s.reserve(next)
			next.wake()
		}
		return fits
	})
}

func (t Task) slot() *slot {
	s := &slot{
		name: t.Name(), owner: t.Owner.UID, backend: t.Store.Backend.Name, wake: t.Wake,
		repository: t.Store.Repository.Restic.Root + t.Repository, purpose: t.Purpose,
	}
	if t.Volume != nil {
		s.backend = t.Volume.Backend
	}
	return s
}

// purposeNames is indexed by [Purpose].
var purposeNames = []string{Reads: "reads", Adds: "adds", Prunes: "prunes"}

// annotations record the slot on its Job, for the next leader.
func (s *slot) annotations() map[string]string {
	return map[string]string{annotationSlot: s.backend + " " + s.repository, annotationPurpose: purposeNames[s.purpose]}
}

func slotOf(running *batchv1.Job) *slot {
	held := &slot{name: running.Name, owner: types.UID(running.Labels[labelOwner])}
	held.backend, held.repository, _ = strings.Cut(running.Annotations[annotationSlot], " ")
	if i := slices.Index(purposeNames, running.Annotations[annotationPurpose]); i >= 0 {
		held.purpose = Purpose(i)
	} else if held.repository != "" {
		held.purpose = Adds // An older release's Job has no purpose, and names a repository only if it writes.
	}
	return held
}

func (m *Mover) awaitSlot(ctx context.Context, task Task) error {
	if err := m.countRunning(ctx); err != nil {
		return err
	}
	wanted, woken := task.slot(), make(chan struct{}, 1)
	if task.Wake == nil {
		wanted.wake = func() { woken <- struct{}{} }
	}
	for !m.slots.take(wanted) {
		if task.Wake != nil {
			return job.ErrQueued
		}
		select {
		case <-woken:
		case <-ctx.Done():
			m.slots.release(wanted.name)
			return ctx.Err()
		}
	}
	return nil
}

// countRunning gives the Jobs of an earlier leader their slots, once.
func (m *Mover) countRunning(ctx context.Context) error {
	m.counting.Lock()
	defer m.counting.Unlock()
	if m.counted {
		return nil
	}
	var jobs batchv1.JobList
	own := client.MatchingLabels{labelMover: m.base.Instance.Name()}
	if err := m.client.List(ctx, &jobs, client.InNamespace(m.settings.Namespace), own); err != nil {
		return fmt.Errorf("list the Jobs in the namespace %s: %w", m.settings.Namespace, err)
	}
	m.slots.mu.Lock()
	defer m.slots.mu.Unlock()
	for _, running := range jobs.Items {
		m.slots.reserve(slotOf(&running))
	}
	m.counted = true
	return nil
}
