package cli

import (
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUnsafeLeaseTimingsAreRefused(t *testing.T) {
	for flag, complaint := range map[string]string{
		"--leader-elect-retry-period=0":       "is not above zero",
		"--leader-elect-retry-period=9s":      "must be above 1.2 times",
		"--leader-elect-lease-duration=11.9s": "two replicas could lead at once",
		"--leader-elect-renew-deadline=15s":   "two replicas could lead at once",
	} {
		cmd := &cobra.Command{}
		flags := addLeaderFlags(cmd)
		require.NoError(t, flags.validate())
		require.NoError(t, cmd.ParseFlags([]string{flag}))
		assert.ErrorContains(t, flags.validate(), complaint, flag)
	}
}
