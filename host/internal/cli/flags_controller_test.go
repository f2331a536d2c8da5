package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/controller"
)

func TestFlagsReachTheOptions(t *testing.T) {
	cmd := &cobra.Command{}
	flags := addControllerFlags(cmd)
	flags.addDecisionFlags(cmd)
	flags.addRuntimeFlags(cmd)
	flags.addMoverFlags(cmd)
	require.NoError(t, cmd.ParseFlags(strings.Fields(`-n home --watch-namespaces a,b --watch-namespaces c
		--controllers *,-share --instance blue --workers 8,share=16 --check-interval 1m --allow-rollouts
		--removal-limit 0 --removal-fraction 0 --image-mirror a.test=m.test/a --image-mirror b.test=m.test/b
		--mover-jobs 3 --mover-jobs-per-backend 2 --mover-pod {"nodeSelector":{"pool":"backup"}}`)))

	options, err := flags.build(cmd, nil)

	require.NoError(t, err)
	assert.Equal(t, controller.Options{
		Namespace: "home", WatchNamespaces: []string{"a", "b", "c"}, Controllers: []string{"*", "-share"},
		Instance: "blue",
		Workers:  8, WorkersFor: map[string]int{"share": 16}, CheckInterval: time.Minute, AllowRollouts: true,
		RemovalLimit: -1, RemovalFraction: -1, // Zero would mean the default.
		ImageMirrors: map[string]string{"a.test": "m.test/a", "b.test": "m.test/b"},
		Movers: controller.Movers{
			Namespace: "home-movers", Image: controller.DefaultMoverImage, Jobs: 3, JobsPerBackend: 2,
			NodeSelector: map[string]string{"pool": "backup"},
		},
	}, options)
}

func TestThePluginTimeoutReachesTheSupervisor(t *testing.T) {
	cmd := &cobra.Command{}
	flags := addPluginFlags(cmd)

	require.NoError(t, cmd.ParseFlags([]string{"--plugin-timeout", "10m"}))

	assert.Equal(t, 10*time.Minute, flags.options.CallTimeout)
}
