package v1alpha1_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

func TestDurationOr(t *testing.T) {
	const fallback, day = 7 * time.Second, 24 * time.Hour
	for text, want := range map[v1alpha1.Duration]time.Duration{
		"":             fallback,
		"0s":           fallback,
		"0d0h":         fallback,
		"250ms":        250 * time.Millisecond,
		"1h30m":        90 * time.Minute,
		"14d":          14 * day,
		"1d12h":        36 * time.Hour,
		"0d5m":         5 * time.Minute,
		"9999d99999h":  9999*day + 99999*time.Hour,
		"1d1h1m1s1ms":  day + time.Hour + time.Minute + time.Second + time.Millisecond,
		"not a number": fallback,
	} {
		assert.Equal(t, want, text.Or(fallback), text)
	}
}

func TestPhaseFinal(t *testing.T) {
	for phase, want := range map[v1alpha1.Phase]bool{
		"":                            false,
		v1alpha1.PhasePending:         false,
		v1alpha1.PhaseInProgress:      false,
		v1alpha1.PhaseCompleted:       true,
		v1alpha1.PhasePartiallyFailed: true,
		v1alpha1.PhaseFailed:          true,
		v1alpha1.PhaseSkipped:         true,
	} {
		assert.Equal(t, want, phase.Final(), phase)
	}
}
