package model

import "fmt"

// pod is a running pod that names one claim.
type pod struct {
	// pv is the key of that claim's PV.
	pv Key
	// mounted is the PV's UID, if the pod ran before Orlop had cause to close it. Any other pod may have come too
	// late, and has no promise. startedAt is the index of the PV's latest desired state at that time.
	mounted   string
	startedAt int
	// tenantDeleted says that its namespace takes it along.
	tenantDeleted bool
}

// PodStarted records that a pod has begun to run on the claim of a PV.
func (m *Model) PodStarted(name string, pv Object) {
	defer m.lock()()
	p := &pod{pv: pv.Key, startedAt: m.history(pv.Key).lastIndex()}
	if object := m.objects[pv.UID]; object != nil && m.isUsable(object) {
		p.mounted = pv.UID
	}
	m.pods[name] = p
	m.counts["pods started"]++
}

// PodStopped records that a pod's node is about to report its end.
func (m *Model) PodStopped(name string) {
	defer m.lock()()
	delete(m.pods, name)
}

// PodDeleted judges the deletion of a pod by anyone but its owner.
func (m *Model) PodDeleted(name string) {
	defer m.lock()()
	p := m.pods[name]
	if p == nil || p.tenantDeleted {
		return
	}
	m.counts["pods that Orlop deleted"]++
	switch {
	case p.mounted == "":
	case !m.deletesPods[p.pv.Name]:
		m.violate(ErrPodHarmed, "pod %s was deleted, though the Share of %s waits for pods", name, p.pv)
	case p.startedAt == m.history(p.pv).lastIndex():
		m.violate(ErrPodHarmed, "pod %s was deleted, though %s is as desired", name, p.pv)
	}
}

// MustDelete reports whether Orlop has to delete a pod. Until it does, the pod is a difference.
func (m *Model) MustDelete(name string) bool {
	defer m.lock()()
	return m.mustDelete(name)
}

func (m *Model) mustDelete(name string) bool {
	p := m.pods[name]
	if p == nil || !m.deletesPods[p.pv.Name] {
		return false
	}
	for _, object := range m.objects {
		// A replacement takes no access away.
		if object.Key == p.pv && object.Closed != "" && object.Closed != "replaced" {
			return true
		}
	}
	return false
}

// CheckNewPod judges the API server's answer to a new pod on the claim of a PV that was seen to be closed. The
// server may learn of that a moment later, so try again after a failure.
func (m *Model) CheckNewPod(pv Object, admitted bool) error {
	defer m.lock()()
	if !admitted {
		m.counts["pods that a closed claim refused"]++
	} else if m.objects[pv.UID] != nil {
		return fmt.Errorf("%w: a pod was admitted to %s", ErrNotClosed, pv.Key)
	}
	return nil
}

// judgeUnmount judges the deletion of an object. A PV must stay for as long as its pods.
func (m *Model) judgeUnmount(object Object) {
	for name, p := range m.pods {
		if p.mounted == object.UID && object.Kind == PV {
			m.violate(ErrPodHarmed, "%s was deleted while pod %s runs on it", object.Key, name)
		}
	}
}

func (m *Model) releasePodsOfDeletedTenants() {
	for _, p := range m.pods {
		if _, exists := m.desired.Tenants[p.pv.Tenant]; !exists {
			p.tenantDeleted = true
		}
	}
}
