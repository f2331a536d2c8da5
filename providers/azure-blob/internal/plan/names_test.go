package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
)

// Few letters, and long common starts, make near misses likely.
var likelyToClash = rapid.StringMatching(`(a{58})?[ab]([-ab.]{0,3}[ab])?`)

func TestNamesNeverChange(t *testing.T) {
	home := provider.Share{Name: "home", PerTenant: true}
	assert.Equal(t, "home-lab-one-d245e048dc3e72fdf5b5", Parameters{}.container(home, "lab--one"))
	assert.Equal(t, "census-442d4a8128368d1ccc58", Parameters{}.container(provider.Share{Name: "census"}, "ann"))
	assert.Equal(t, "u-ann", Parameters{Container: "u-{tenant}"}.container(home, "ann"))
	assert.Equal(t, "u-a-b-a2b2c9682add8198987c", Parameters{Container: "u-{tenant}"}.container(home, "a--b"))
}

func TestKubeflowNames(t *testing.T) {
	for tenant, want := range map[string]string{
		"ops-east": "ops-east", "q": "qaa", "7b": "7ba", "ops---east": "ops-east", "j.doe": "jdoe", "-Xy-": "a-xya",
		strings.Repeat("k", 62) + "-more": strings.Repeat("k", 62) + "a",
	} {
		assert.Equal(t, want, kubeflowName(tenant))
	}
}

func TestDefaultNamesAreLegalAndNeverCollide(t *testing.T) {
	type owner struct{ instance, share, tenant string }
	rapid.Check(t, func(t *rapid.T) {
		owners := map[string]owner{}
		for range 30 {
			o := owner{
				instance: rapid.SampledFrom([]string{"", "a", "a-b"}).Draw(t, "instance"),
				share:    likelyToClash.Draw(t, "share"),
				tenant:   rapid.OneOf(rapid.Just(""), likelyToClash).Draw(t, "tenant"),
			}
			name := Parameters{}.container(provider.Share{
				Name: o.share, Instance: o.instance, PerTenant: o.tenant != "",
			}, o.tenant)
			require.True(t, config.IsContainerName(name), name)
			if first, taken := owners[name]; taken {
				require.Equal(t, first, o)
			}
			owners[name] = o
		}
	})
}

func TestATemplateNeverGivesTwoTenantsOneContainer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		template := rapid.SampledFrom([]string{"{tenant}", "u-{tenant}", "{tenant}-data"}).Draw(t, "template")
		tenants := rapid.SliceOfN(likelyToClash, 2, 20).Draw(t, "tenants")
		// One more is named after the first one's container.
		tenants = append(tenants, strings.TrimPrefix(templateName(template, tenants[0]), "u-"))
		owners := map[string]string{}
		for _, tenant := range tenants {
			name := templateName(template, tenant)
			require.True(t, config.IsContainerName(name), name)
			if first, taken := owners[name]; taken {
				require.Equal(t, first, tenant)
			}
			owners[name] = tenant
		}
	})
}

func TestKubeflowNamesAreLegal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		require.True(t, config.IsContainerName(kubeflowName(likelyToClash.Draw(t, "tenant"))))
	})
}
