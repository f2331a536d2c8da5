package provider_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/core/provider"
)

func TestAPlanIsRefusedByAHostThatLacksItsFeature(t *testing.T) {
	secret := provider.SecretRef{Name: "expand"}
	for _, test := range []struct {
		feature provider.Feature
		plan    provider.PlanVolumeResponse
	}{
		{provider.FeatureAccessMode, planWith(provider.Mount{AccessMode: provider.ReadWriteOnce})},
		{provider.FeatureBlock, planWith(provider.Mount{Block: true})},
		{provider.FeatureNodeAffinity, planWith(provider.Mount{NodeAffinity: []provider.Nodes{{}}})},
		{provider.FeatureExpandSecrets, planWith(provider.Mount{ControllerExpandSecret: secret})},
		{provider.FeatureExpandSecrets, planWith(provider.Mount{NodeExpandSecret: secret})},
		{provider.FeatureStorageClass, planWith(provider.Mount{StorageClass: "fast"})},
		{provider.FeatureNoReaders, provider.PlanVolumeResponse{NoReaders: true}},
		{provider.FeatureOneTenant, provider.PlanVolumeResponse{OneTenant: true}},
		{provider.FeatureDriverGrows, provider.PlanVolumeResponse{DriverGrows: true}},
		{provider.FeatureContext, provider.PlanVolumeResponse{Requires: []provider.Feature{provider.FeatureContext}}},
	} {
		t.Run(string(test.feature), func(t *testing.T) {
			assert.Equal(t, []provider.Feature{test.feature}, test.plan.Uses())
			assert.NoError(t, test.plan.Supported(provider.Features()))

			err := test.plan.Supported(nil)
			assert.Equal(t, provider.CodeUnsupported, provider.CodeOf(err))
			assert.ErrorContains(t, err, string(test.feature))
		})
	}
}

func TestAPlainPlanSuitsAnyHost(t *testing.T) {
	assert.NoError(t, planWith(provider.Mount{Driver: "nfs.csi.k8s.io", Handle: "a"}).Supported(nil))
}

func planWith(mount provider.Mount) provider.PlanVolumeResponse {
	return provider.PlanVolumeResponse{Mount: mount}
}
