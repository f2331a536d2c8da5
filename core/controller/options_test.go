package controller_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

// mayCreateClaims tells whether the share controller is on.
func mayCreateClaims(t *testing.T, controllers ...string) bool {
	t.Helper()
	rbac, err := controller.Rules(t.Context(), controller.Options{Controllers: controllers})
	require.NoError(t, err)
	for _, rule := range rbac.Cluster {
		if slices.Contains(rule.Resources, "persistentvolumeclaims") && slices.Contains(rule.Verbs, "create") {
			return true
		}
	}
	return false
}

func TestControllersAreChosenByName(t *testing.T) {
	assert.True(t, mayCreateClaims(t))
	assert.True(t, mayCreateClaims(t, "*"))
	assert.True(t, mayCreateClaims(t, "share"))
	assert.True(t, mayCreateClaims(t, "-backend"))
	assert.False(t, mayCreateClaims(t, "backend"))
	assert.False(t, mayCreateClaims(t, "-share"))
	assert.False(t, mayCreateClaims(t, "*", " -share"))
}

func TestEachControllerHasAConstant(t *testing.T) {
	assert.ElementsMatch(t, controller.Names(), []string{
		controller.Backend, controller.Share, controller.SelfService, controller.Render, controller.HostDefinition,
		controller.Backup, controller.Restore, controller.Snapshot, controller.VolumeBackup, controller.Schedule,
	})
}

func TestTheNeededCRDsFollowTheControllers(t *testing.T) {
	needed := func(controllers ...string) (names []string) {
		crds, err := controller.NeededCRDs(t.Context(), controller.Options{Controllers: controllers})
		require.NoError(t, err)
		for _, crd := range crds {
			names = append(names, crd.GetName())
		}
		return names
	}
	assert.Equal(t, []string{"backends.orlop.dev", "shares.orlop.dev"}, needed(controller.Backend))
	assert.Contains(t, needed(controller.HostDefinition), "hostpolicies.orlop.dev")
	assert.NotContains(t, needed(), "backups.orlop.dev")
	assert.Subset(t, needed(controller.Backup), []string{"backups.orlop.dev", "volumebackups.orlop.dev"})
	assert.NotContains(t, needed(controller.Names()...), "nodeinitiators.orlop.dev", "no provider defines hosts")
}

func TestTheDefaultRulesHaveNoWildcard(t *testing.T) {
	rbac, err := controller.Rules(t.Context(), controller.Options{})
	require.NoError(t, err)
	require.NotEmpty(t, rbac.Cluster)
	for _, rule := range rbac.Cluster {
		assert.NotContains(t, slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs), "*")
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	memory := memprovider.New(memprovider.Options{})
	for cause, options := range map[string]controller.Options{
		`unknown controller "shares"; the known ones are backend, share`: {Controllers: []string{"shares"}},
		`unknown controller "nope"`:                                      {Controllers: []string{"*", "-nope"}},
		`workers: unknown controller "x"`:                                {WorkersFor: map[string]int{"x": 1}},
		"-1 workers":                                                     {Workers: -1},
		`instance "Blue"`:                                                {Instance: "Blue"},
		"the default instance":                                           {Instance: "orlop"},
		`namespace "a,b"`:                                                {WatchNamespaces: []string{"a,b"}},
		"above 1":                                                        {RemovalFraction: 50},
		`two providers are named "memory"`: {
			Providers: []provider.Provider{memory, memory},
		},
	} {
		_, err := controller.Rules(t.Context(), options)
		assert.ErrorContains(t, err, cause)
	}
}
