package plan_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

func TestRule(t *testing.T) {
	terms := compile(t, "census",
		"readers: {selector: {matchLabels: {team: a}}, namespaces: [guest]}, writers: {namespaces: [lead]}")
	member, stranger := &plan.Tenant{Labels: labels.Set{"team": "a"}}, &plan.Tenant{}
	for _, c := range []struct {
		name   string
		tenant *plan.Tenant
		access plan.Access
		rule   string
	}{
		{"x", member, plan.Read, "spec.readers.selector {team in (a)} matches it"},
		{"guest", stranger, plan.Read, "spec.readers.namespaces names it"},
		{"lead", member, plan.Write, "spec.writers.namespaces names it"},
		{"x", stranger, plan.None, "it is not named, and spec.readers.selector {team in (a)} does not match it"},
		{"lead", nil, plan.None, "there is no Namespace lead"},
	} {
		assert.Equal(t, plan.Decision{Access: c.access, AtMost: c.access}, terms.Rule(c.name, c.tenant))
		assert.Equal(t, c.rule, terms.Explain(c.name, c.tenant))
	}
	assert.Equal(t, []string{"team"}, terms.SelectingLabels(member.Labels))
	assert.Equal(t, plan.Read, compile(t, "all", "readers: {selector: {}}").Rule("x", stranger).Access)
	assert.Equal(t, plan.None, compile(t, "none", "readers: {}").Rule("x", stranger).Access)

	terms.TenantsErr = errors.New("no such kind")
	assert.Equal(t, plan.Decision{AtMost: plan.Write}, terms.Rule("lead", nil))
	assert.Equal(t, plan.Decision{AtMost: plan.Read}, terms.Rule("x", nil))
}

func TestAnOutageEndsNoAccessThatASelectorMayGive(t *testing.T) {
	const expired = "temporary: [{namespace: x, until: '2001-01-01T00:00:00Z'}]"
	outage, mistake := errors.New("the server is unavailable"), plan.ErrKindMissing(plan.NamespaceKind())
	for _, c := range []struct {
		writers string
		err     error
		atMost  plan.Access
	}{
		{expired + ", selector: {matchLabels: {team: a}}", outage, plan.Write},
		{expired + ", selector: {matchLabels: {team: a}}", mistake, plan.None},
		{expired + ", selector: {matchLabels: {'no key': a}}", outage, plan.None},
		{expired, outage, plan.None},
	} {
		terms := compile(t, "data", "writers: {"+c.writers+"}")
		terms.TenantsErr = c.err
		assert.Equal(t, plan.Decision{AtMost: c.atMost}, terms.Rule("x", nil), "%s: %v", c.writers, c.err)
	}
}

// PVs in clusters have these names, so they can never change.
func TestVolumeNamesAreStable(t *testing.T) {
	assert.Equal(t, "census-team-a-bfca11099fc95094", compile(t, "census", "").VolumeName("team-a"))
}

func TestVolumeNamesAreValidAndNeverCollide(t *testing.T) {
	word := rapid.StringMatching(`[ab](-{0,2}[ab]){0,3}`)
	rapid.Check(t, func(t *rapid.T) {
		padding := strings.Repeat("n.", rapid.SampledFrom([]int{0, 47, 48, 120}).Draw(t, "padding"))
		seen := map[string][2]string{}
		for range 30 {
			share, tenant := padding+word.Draw(t, "share"), word.Draw(t, "tenant")
			name := compile(t, share, "").VolumeName(tenant)
			require.Empty(t, validation.IsDNS1123Subdomain(name))
			if other, taken := seen[name]; taken {
				require.Equal(t, [2]string{share, tenant}, other)
			}
			seen[name] = [2]string{share, tenant}
		}
	})
}

func TestWhatTheBrakeCounts(t *testing.T) {
	volume := func(tenant string, change func(*metav1.ObjectMeta)) *corev1.PersistentVolume {
		v := &corev1.PersistentVolume{}
		metav1.SetMetaDataAnnotation(&v.ObjectMeta, v1alpha1.AnnotationTenant, tenant)
		if change != nil {
			change(&v.ObjectMeta)
		}
		return v
	}
	volumes := []*corev1.PersistentVolume{
		volume("kept", nil), volume("moved", nil), volume("dropped", nil), volume("deleted", nil),
		volume("ending", nil),
		volume("going", func(m *metav1.ObjectMeta) { m.DeletionTimestamp = &metav1.Time{} }),
		volume("closed", func(m *metav1.ObjectMeta) { metav1.SetMetaDataLabel(m, v1alpha1.LabelClosed, "withdrawn") }),
	}
	tenants := func(name string) *plan.Tenant {
		if name == "deleted" {
			return nil
		}
		return &plan.Tenant{Deleting: name == "ending"}
	}
	removal := compile(t, "s", "readers: {namespaces: [kept, moved]}").Removal(volumes, tenants,
		func(name string) bool { return name == "moved" })
	require.Len(t, removal.Losses, 2)
	assert.Equal(t, []any{"moved/s", "dropped/s", 5}, []any{
		removal.Losses[0].Name, removal.Losses[1].Name, removal.Total,
	})

	mistyped := compile(t, "s", "tenantKind: {apiVersion: v1, kind: Node}, readers: {selector: {}}")
	assert.True(t, mistyped.CountsAsLoss(volumes[0], nil), "the tenant only seems to be gone")
}

func TestTheTenantIndexAgreesWithAScan(t *testing.T) {
	names, keys := []string{"a", "b", "c"}, []string{"team", "tier"}
	requirement := rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf("{key: %s, operator: %s}", rapid.SampledFrom(keys).Draw(t, "key"),
			rapid.SampledFrom([]string{
				"In, values: [p]", "In, values: [p, q]", "NotIn, values: [q]", "Exists", "DoesNotExist",
			}).Draw(t, "operator"))
	})
	audience := rapid.Custom(func(t *rapid.T) string {
		named := "namespaces: [" +
			strings.Join(rapid.SliceOfN(rapid.SampledFrom(names), 0, 1).Draw(t, "named"), ",") + "]"
		if rapid.Bool().Draw(t, "only names") {
			return "{" + named + "}"
		}
		return fmt.Sprintf("{%s, selector: {matchExpressions: [%s]}}", named,
			strings.Join(rapid.SliceOfN(requirement, 0, 2).Draw(t, "all"), ","))
	})
	rapid.Check(t, func(t *rapid.T) {
		directory, shares := plan.NewTenantIndex(), map[string]*plan.Terms{}
		t.Repeat(map[string]func(*rapid.T){
			"share": func(t *rapid.T) {
				name := rapid.SampledFrom(names).Draw(t, "share")
				terms := compile(t, name, "readers: "+audience.Draw(t, "readers")+", writers: "+
					audience.Draw(t, "writers"))
				shares[name] = terms
				directory.SetShare(name, terms)
				want := terms.Named()
				for _, tenant := range directory.Names() {
					if terms.Rule(tenant, directory.Tenant(tenant)).Access != plan.None {
						want.Insert(tenant)
					}
				}
				require.Equal(t, sets.List(want), sets.List(directory.Audience(terms)))
			},
			"tenant": func(t *rapid.T) {
				name := rapid.SampledFrom(names).Draw(t, "tenant")
				var tenant *plan.Tenant
				if rapid.IntRange(0, 3).Draw(t, "exists") > 0 {
					tenant = &plan.Tenant{
						Labels: rapid.MapOfN(rapid.SampledFrom(keys), rapid.SampledFrom([]string{"p", "q", ""}), 0, 2).
							Draw(t, "labels"),
					}
				}
				want := sets.New[string]()
				for share, terms := range shares {
					if terms.Rule(name, directory.Tenant(name)) != terms.Rule(name, tenant) {
						want.Insert(share)
					}
				}
				require.Equal(t, sets.List(want), directory.SetTenant(name, tenant))
			},
		})
	})
}

func TestTheTallyKeepsTheGravestGrants(t *testing.T) {
	var tally plan.Tally
	require.True(t, tally.Empty())
	tally.Add("later", plan.GrantStatus{State: plan.Absent})
	tally.Add("fine", plan.GrantStatus{State: plan.Bound, Access: plan.Read})
	assert.Nil(t, tally.Problem())
	assert.Equal(t, "1 of 1 claims are bound; named, but not in the cluster: later", tally.ReadyMessage())

	for i := range 30 {
		tally.Add(fmt.Sprint("t", i), plan.GrantStatus{
			State: plan.Unsettled, Problem: status.Waitingf(v1alpha1.ReasonBinding, "soon"),
		})
	}
	tally.Add("z", plan.GrantStatus{State: plan.Unsettled, Problem: status.Failedf(v1alpha1.ReasonConflict, "taken")})
	assert.Len(t, tally.Unsettled, 20)
	assert.Equal(t, "tenant z: taken (and 30 more in status.unsettled)", tally.Problem().Message)
}
