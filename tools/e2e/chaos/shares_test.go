package chaos_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

func (s *site) changeShare(random *rand.Rand) {
	name := pick(random, shares...)
	share, exists := s.desired.Shares[name]
	switch draw := random.IntN(12); {
	case !exists:
		s.createShare(random, name)
	case draw == 0 || !share.GraceEnds.IsZero() && draw < 6:
		s.deleteShare(name)
	case draw == 1 && share.HasFirstClaim():
		s.deleteFirstClaim(name)
	case draw == 1 && name == catalog: // Its requests name it, so it is not renamed.
		share.OnRequest = !share.OnRequest
		s.setShare(name, share)
	case draw == 1:
		s.renameShare(name)
	case draw == 2 && share.Source == model.Blob:
		share.Volume = randomContainer(random, name)
		s.setShare(name, share)
	case draw == 3 && share.Source == model.Blob:
		share.GiB, share.DeleteData = share.GiB+1, !share.DeleteData
		s.setShare(name, share)
	case draw < 8 && share.Source != model.Block:
		share.Readers = randomAudience(random)
		s.setShare(name, share)
	default:
		share.Writers = randomAudience(random)
		s.setShare(name, share)
	}
}

// changeContainers gives a Share containers that have yet to be made.
func (s *site) changeContainers(random *rand.Rand) {
	name := pick(random, squatted, "home", catalog)
	if share, exists := s.desired.Shares[name]; exists {
		share.Volume = containerName(name, strconv.Itoa(s.nextNumber()))
		s.setShare(name, share)
	}
}

// changeDisks has volumes on the array made, grown or deleted.
func (s *site) changeDisks(random *rand.Rand) {
	switch share, exists := s.desired.Shares[blockShare]; {
	case !exists:
		s.createShare(random, blockShare)
	case random.IntN(3) == 0:
		s.deleteShare(blockShare)
	default:
		s.diskGiB++
		share.GiB = s.diskGiB
		s.setShare(blockShare, share)
	}
}

func (s *site) createShare(random *rand.Rand, name string) {
	if s.isBeingDeleted(name) {
		return
	}
	share := randomShare(random, name, s.nextNumber())
	if share.Source == model.Block {
		share.GiB = s.diskGiB
	}
	s.addShare(name, share)
}

func (s *site) addShare(name string, share model.Share) {
	s.desired.Shares[name] = share
	s.commit(func() {
		s.createFirstClaim(share)
		s.applyShare(name)
	}, "made Share %s: %+v", name, share)
}

func (s *site) setShare(name string, share model.Share) {
	s.desired.Shares[name] = share
	s.commit(func() { s.applyShare(name) }, "Share %s is %+v", name, share)
}

// isBeingDeleted reports whether a Share with that volumeKey is.
func (s *site) isBeingDeleted(key string) bool {
	return slices.ContainsFunc(s.list("orlop.dev/v1alpha1/Share"), func(share unstructured.Unstructured) bool {
		return share.GetDeletionTimestamp() != nil && strings.HasPrefix(share.GetName(), key)
	})
}

// renameShare changes no desired claim or blob, so the model allows none to go.
func (s *site) renameShare(name string) {
	if s.isBeingDeleted(name) {
		return
	}
	share := s.desired.Shares[name]
	old := &v1alpha1.Share{ObjectMeta: e2e.Named(cmp.Or(share.RenamedTo, name))}
	share.RenamedTo = fmt.Sprint(name, "-", s.nextNumber())
	s.setShare(name, share)
	s.remove(old)
}

// deleteShare deletes its first claim too, if it has one.
func (s *site) deleteShare(name string) {
	if s.isBeingDeleted(name) {
		return
	}
	share := s.desired.Shares[name]
	s.model.Deleting(share, tenants)
	delete(s.desired.Shares, name)
	s.commit(func() {
		if share.Source == model.Offer {
			s.remove(&v1alpha1.VolumeOffer{ObjectMeta: e2e.In(model.Lender, name)})
		} else {
			s.remove(&v1alpha1.Share{ObjectMeta: e2e.Named(cmp.Or(share.RenamedTo, name))})
		}
		if share.HasFirstClaim() {
			s.remove(firstClaimOf(share))
			for _, pv := range s.pvsOf(share.Volume) {
				s.remove(&pv)
			}
		}
	}, "deleted Share %s", name)
}

// deleteSharesWithoutClaim removes what a clean run could not repeat: a Share whose first claim was deleted.
func (s *site) deleteSharesWithoutClaim() {
	for _, name := range shares {
		if !s.desired.Shares[name].GraceEnds.IsZero() {
			s.deleteShare(name)
		}
	}
}

func firstClaimOf(share model.Share) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(model.Lender, share.Volume)}
}

// deleteFirstClaim begins a grace period.
func (s *site) deleteFirstClaim(name string) {
	share, claim := s.desired.Shares[name], firstClaimOf(s.desired.Shares[name])
	// If Orlop sees no other claim just then, it gives no grace period. So any of them may go at once.
	delete(s.desired.Shares, name)
	s.model.Change(s.desired, func() {})

	// The period counts from the second in which the API server gets the request, which is no earlier than this.
	share.GraceEnds = time.Now().Truncate(time.Second).Add(gracePeriod)
	s.desired.Shares[name] = share
	s.commit(func() { s.remove(claim) }, "deleted the first claim of %s", name)
	if !s.isGone(claim) && claim.DeletionTimestamp != nil {
		share.GraceEnds = claim.DeletionTimestamp.Add(gracePeriod)
		s.desired.Shares[name] = share
		s.model.Change(s.desired, func() {})
	}
}

// pvsOf asks the API server for the PVs of the claims with a name.
func (s *site) pvsOf(claim string) []corev1.PersistentVolume {
	var list corev1.PersistentVolumeList
	s.retry(func() error { return s.Client.List(s.t.Context(), &list) })
	return slices.DeleteFunc(list.Items, func(pv corev1.PersistentVolume) bool {
		return pv.Spec.ClaimRef == nil || pv.Spec.ClaimRef.Name != claim
	})
}
