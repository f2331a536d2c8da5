package status

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSeverity(t *testing.T) {
	last := -1
	for _, test := range []struct {
		reason                     string
		routine, waiting, ownFault bool
	}{
		{"Binding", true, true, false},
		{"Deleting", true, true, false},
		{"NamespaceMissing", false, true, false},
		{"WithdrawalPending", false, true, false},
		{"RemovalHeld", false, true, false},
		{"BackendNotReady", false, false, false},
		{"AProvidersOwn", false, false, true},
	} {
		assert.Greater(t, Severity(test.reason), last, test.reason)
		assert.Equal(t, test.routine, Routine(test.reason), test.reason)
		assert.Equal(t, test.waiting, Waiting(test.reason), test.reason)
		assert.Equal(t, test.ownFault, OwnFault(test.reason), test.reason)
		last = Severity(test.reason)
	}
}
