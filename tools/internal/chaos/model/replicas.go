package model

import (
	"fmt"
	"maps"
	"slices"
)

// Leased records that the API server has accepted a replica's write of the Lease.
func (m *Model) Leased(replica string) {
	defer m.lock()()
	m.leader = replica
}

// Leader returns the last replica to write the Lease.
func (m *Model) Leader() string {
	defer m.lock()()
	return m.leader
}

// Wrote judges any other write that a replica has sent.
func (m *Model) Wrote(replica, request string) {
	defer m.lock()()
	m.lastWrite, m.quietChecks = request, 0
	if replica != m.leader {
		m.violate(ErrTwoWriters, "%s sent %s while the Lease was %q's", replica, request, m.leader)
	}
}

// WroteToBackend records a write to Azure or the array.
func (m *Model) WroteToBackend(request string) {
	defer m.lock()()
	m.lastWrite, m.quietChecks = request, 0
}

// Checked records one of Orlop's periodic checks of a backend.
func (m *Model) Checked() {
	defer m.lock()()
	m.quietChecks++
}

// Quiet fails unless that many checks have gone by since the last write. It counts checks and not seconds, so that a
// slow machine cannot pass for a quiet one.
func (m *Model) Quiet(checks int) error {
	defer m.lock()()
	if m.quietChecks < checks {
		return fmt.Errorf("%w: writes go on; only %d of %d checks have gone by since %s", ErrDiffers,
			m.quietChecks, checks, m.lastWrite)
	}
	return nil
}

// Footprint is what an idle replica holds.
type Footprint struct {
	// Plugins counts its child processes, and Strays the plugins whose host has gone.
	Plugins, Strays int
	// Files counts what is in its temporary folder, where plugins' sockets are made.
	Files int
	// Descriptors counts the open files and sockets of the host and its plugins.
	Descriptors int
	// Goroutines and HeapKiB, which is live memory, are the host's.
	Goroutines, HeapKiB int
}

// A leader may hold this much more than a fresh one, for idle connections and filled caches.
const (
	spareDescriptors = 24
	spareGoroutines  = 16
	spareHeapKiB     = 4 << 10
)

// Leaks compares a leader that has been through faults with a fresh one that
// has the same desired state.
func Leaks(used, fresh Footprint) error {
	var found []string
	for what, c := range map[string]struct{ have, most int }{
		"plugin processes": {used.Plugins, fresh.Plugins},
		"stray processes":  {used.Strays, 0},
		"temporary files":  {used.Files, 0},
		"descriptors":      {used.Descriptors, fresh.Descriptors + spareDescriptors},
		"goroutines":       {used.Goroutines, fresh.Goroutines + spareGoroutines},
		"KiB of heap":      {used.HeapKiB, fresh.HeapKiB + spareHeapKiB},
	} {
		if c.have > c.most {
			found = append(found, fmt.Sprintf("%d %s, where %d would do", c.have, what, c.most))
		}
	}
	return failure(ErrLeak, found)
}

// Compare says how the objects of a run with faults differ from those of a
// clean run. Both are texts by name.
func Compare(faulty, clean map[string]string) error {
	var found []string
	names := maps.Clone(faulty)
	maps.Copy(names, clean)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		a, b := faulty[name], clean[name]
		if a == b {
			continue
		}
		same := 0
		for same < min(len(a), len(b)) && a[same] == b[same] {
			same++
		}
		from := max(0, same-100)
		found = append(found,
			fmt.Sprintf("%s\n  after faults:   %.300s\n  in a clean run: %.300s", name, a[from:], b[from:]))
	}
	return failure(ErrDiffers, found)
}
