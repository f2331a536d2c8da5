package kubeflow

import (
	"maps"
	"slices"

	orlop "github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/providers/azure-blob/api/v1alpha1"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
)

// Several entries may have one name, if they grant it to different tenants.
// This file keeps each with the Share that it had, however the files are
// reordered, since a claim that moved to another Share would be withdrawn first.

// match pairs entries with live Shares, and returns the Shares that are left.
func (s *site) match(live []*orlop.Share) (unmatched []*orlop.Share) {
	type pair struct {
		entry      *entry
		share      *orlop.Share
		similarity int
	}
	byVolume := map[string][]*orlop.Share{}
	for _, share := range live {
		byVolume[share.Spec.VolumeName] = append(byVolume[share.Spec.VolumeName], share)
	}
	var pairs []pair
	for _, e := range s.entries {
		for _, share := range byVolume[volumeTemplate(e.volume)] {
			if share.Annotations[annotationKey] == e.key || !s.mayBeWanted(share) {
				pairs = append(pairs, pair{entry: e, share: share, similarity: similarity(e, share)})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return b.similarity - a.similarity })
	taken := map[*orlop.Share]bool{}
	for _, p := range pairs {
		if p.entry.live == nil && !taken[p.share] {
			p.entry.live, taken[p.share] = p.share, true
		}
	}
	return slices.DeleteFunc(slices.Clone(live), func(share *orlop.Share) bool { return taken[share] })
}

// mayBeWanted reports whether a Share could be that of an entry which cannot be
// read or named. An entry that names no container could be any of its key's.
func (s *site) mayBeWanted(share *orlop.Share) bool {
	key := share.Annotations[annotationKey]
	return s.unreadable[key] || slices.ContainsFunc(s.nameless, func(e *entry) bool {
		container := e.parameters.Container
		return e.key == key && (!config.IsContainerName(container) || container == parametersOf(share).Container)
	})
}

// similarity says how much an entry looks like the one that a Share came from.
func similarity(e *entry, share *orlop.Share) int {
	score := 0
	if sameData(e, share) {
		score++
	}
	if share.Annotations[annotationKey] == e.key {
		score++
	}
	if !e.bad {
		score++
	}
	for tenant := range grantsOf(share) {
		if _, granted := e.grants[tenant]; granted {
			score += 4
		}
	}
	return score
}

// settleConflicts gives each PV name to one entry: the one that holds it now,
// or else the first.
func (s *site) settleConflicts(kept []*orlop.Share) {
	byVolume := map[string][]*entry{}
	for _, e := range s.entries {
		byVolume[e.volume] = append(byVolume[e.volume], e)
	}
	for _, volume := range slices.Sorted(maps.Keys(byVolume)) {
		// holders maps tenants to who has them; "" stands for every tenant.
		holders := map[string]holder{}
		for _, share := range kept {
			if share.Spec.VolumeName == volumeTemplate(volume) {
				hold(holders, share, holder{name: "Share " + share.Name})
			}
		}
		for _, e := range byVolume[volume] {
			hold(holders, e.live, holder{entry: e, name: e.where})
		}
		for _, e := range byVolume[volume] {
			if !e.bad {
				s.dropTaken(e, holders)
			}
		}
	}
}

// holder is an entry, or a Share that is kept without one.
type holder struct {
	entry *entry
	name  string
}

// hold records the tenants that a live Share has and keeps.
func hold(holders map[string]holder, share *orlop.Share, h holder) {
	if share == nil {
		return
	}
	if share.Spec.PerTenant {
		holders[""] = h
	}
	for tenant := range grantsOf(share) {
		if h.entry == nil || h.entry.bad {
			holders[tenant] = h
		} else if _, granted := h.entry.grants[tenant]; granted {
			holders[tenant] = h
		}
	}
}

// dropTaken takes from an entry the tenants that another holds, and records the rest.
func (s *site) dropTaken(e *entry, holders map[string]holder) {
	tenants := slices.Sorted(maps.Keys(e.grants))
	if e.everyone {
		tenants = []string{""}
	}
	for _, tenant := range tenants {
		other, held := holders[tenant]
		if !held {
			other, held = holders[""]
		}
		switch {
		case !held || other.entry == e:
			holders[tenant] = holder{entry: e, name: e.where}
		case e.everyone:
			e.bad = true
			s.problem(v1alpha1.ReasonEntryConflict, "%s: the name is taken by %s; rename one of them",
				e.where, other.name)
		default:
			delete(e.grants, tenant)
			s.problem(v1alpha1.ReasonEntryConflict, "%s: PV %s-%s is taken by %s; give one of them another pvName",
				e.where, tenant, e.volume, other.name)
		}
	}
}
