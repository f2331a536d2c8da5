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
