package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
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
				assert.LessOrEqual(t, count, mostGrowth*few[what]+1, "%s for each claim", what)
			}
		})
	}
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
