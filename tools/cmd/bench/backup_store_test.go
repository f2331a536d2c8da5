package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEachBackupCostsTheSameInAStoreOfAnySize(t *testing.T) {
	const few, many = 5, 50
	s := newSeededVault(t)
	small, large := s.storeCosts("small", few), s.storeCosts("large", many)
	// A sync that falls due meanwhile, or a write that meets a conflict, adds a little.
	const slack = 1.25
	for _, job := range []string{firstSync, retention} {
		assert.Positive(t, large[job].calls, job)
		assert.LessOrEqual(t, large[job].requests/many, slack*small[job].requests/few, "requests of %s", job)
		assert.LessOrEqual(t, large[job].calls/many, slack*small[job].calls/few, "plugin calls of %s", job)
	}
	for _, job := range []string{laterSync, listObjects, listManifests} {
		assert.Less(t, large[job].requests+large[job].calls, float64(many)/4, "%s does nothing for each backup", job)
	}
}
