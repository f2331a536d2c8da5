package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/provider"
)

// Warnings names the Share's own settings that have no effect. tenantOf returns nil for
// a tenant that is absent.
func (t *Terms) Warnings(tenantOf func(name string) *Tenant) (warnings []string) {
	spec := t.Share.Spec
	if spec.DeletionDelay != "" && !t.OwnsData() {
		warnings = append(warnings,
			"spec.deletionDelay has no effect, since the data is kept when the Share is deleted")
	}
	if spec.OnRequest && spec.ClaimName != "" {
		warnings = append(warnings, "spec.claimName has no effect, since each claim has the name of its VolumeRequest")
	}
	if spec.FromClaim != nil && spec.Parameters != nil {
		warnings = append(warnings, "spec.parameters has no effect, since the PV of spec.fromClaim says how to mount")
	}
	if notice := t.ReadOnlyNotice(); notice != "" {
		warnings = append(warnings, notice)
	}
	for _, name := range sets.List(sets.New(slices.Concat(temporaryIn(spec.Readers), temporaryIn(spec.Writers))...)) {
		warnings = append(warnings, t.ineffectiveGrants(name, tenantOf(name))...)
	}
	return warnings
}

// Advice returns notes, for a preview, on settings that are valid but may not be intended.
func (t *Terms) Advice() []string {
	advice := t.expiries()
	if t.OwnsData() && t.delay() == 0 {
		advice = append(advice, "deletionPolicy is Delete and there is no deletionDelay, so a deleted or "+
			"pruned Share loses its data at once; set one, such as 72h")
	}
	if widening := t.Widening(); widening != "" {
		advice = append(advice, widening+" is held until `orlop approve`")
	}
	return advice
}

// ProviderWarnings returns a provider's warnings as status shows them.
func ProviderWarnings(planned provider.PlanVolumeResponse) (warnings []string) {
	for _, notice := range planned.Warnings {
		warnings = append(warnings, notice.Reason+": "+notice.Message)
	}
	return warnings
}
