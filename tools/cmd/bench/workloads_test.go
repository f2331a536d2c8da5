package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// A cost that grows with the square of the size shows here as five times the count.
func TestEachClaimCostsTheSameInALargerSite(t *testing.T) {
	const small, large = 10, 50
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			few, many := w.perClaim(t, small).counts(), w.perClaim(t, large).counts()
			t.Log(few, many)
			for what, count := range many {
				assert.Positive(t, count, what)
				assert.LessOrEqual(t, count, mostGrowth*few[what]+0.5, "%s for each claim", what)
				if strings.Contains(w.name, "new Kubeflow site") {
					assert.LessOrEqual(t, count, mostForAClaim, "%s for each claim", what)
				}
			}
		})
	}
}

func TestALabelThatNoShareSelectsByCostsNoPass(t *testing.T) {
	t.Parallel()
	s := newTenancy(t, 0, false)
	namespaces := s.createEach(5, teamNamespace)
	s.startHost(false)
	shares := s.createEach(5, teamShare)
	for _, share := range shares {
		s.WaitReason(share, v1alpha1.ReasonBinding)
	}
	assert.Zero(t, s.cost(func() { s.relabel(namespaces) }).passes)
}

func TestDeletingSeveralSharesAsksAboutTheOthersOnce(t *testing.T) {
	t.Parallel()
	const count, deleted = 60, 10
	s := newTenancy(t, 0, true)
	s.createEach(count, teamNamespace)
	s.startHost(false)
	shares := s.createEach(count, teamShare)
	for _, share := range shares {
		s.WaitReady(share)
	}
	assert.Less(t, s.deleteWithData(shares[:deleted]).calls, float64(count+10*deleted))
	assert.Len(t, s.storage.Containers(t, account), count-deleted)
}
