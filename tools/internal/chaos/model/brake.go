package model

// Orlop is to run with these as --removal-limit and --removal-fraction.
const (
	RemovalLimit    = 2
	RemovalFraction = 0.5
)

// Editing says that the change which is being applied edits a Share that has these PVs, and that Orlop has seen
// them all. If that is a mass removal, none of it may happen until [Model.Approved].
func (m *Model) Editing(pvs []Object) (isMassRemoval bool) {
	defer m.lock()()
	var lost []string
	for _, pv := range pvs {
		// A claim that would lead to other data counts as removed.
		if m.history(pv.Key).last().access.Volume != pv.Access.Volume {
			lost = append(lost, pv.UID)
		}
	}
	if len(lost) <= RemovalLimit || float64(len(lost)) <= RemovalFraction*float64(len(pvs)) {
		return false
	}
	m.held = lost
	m.counts["mass removals that had to be held"]++
	return true
}

// Approved says that an administrator is about to approve the mass removal.
func (m *Model) Approved() {
	defer m.lock()()
	m.held = nil
}
