package plan_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/admin"
	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

func decoded[T any](s *site, args ...string) (all []T) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.MustOrlop(append(args, "-o", "json")...)), &all))
	return all
}

func TestWhyGivesTheRuleTheObstacleAndTheRemedy(t *testing.T) {
	s := newStoreSite(t, "why",
		share("selected", "parameters: {container: SITE-one, subdirectory: a}, readers: "+members),
		share("denied", "readers: {selector: {matchLabels: {team: others}}}"),
		share("demoted", "writers: "+ann), share("withdrawn", "writers: "+ann),
		share("twin", "claimName: SITE-selected, readers: "+nobody),
		share("invalid", "parameters: {colour: red}, readers: "+ann),
		strings.Replace(share("homeless", "readers: "+ann), "SITE-store", "SITE-absent", 1))
	s.hold("SITE-ann", "SITE-demoted")
	s.hold("SITE-ann", "SITE-withdrawn")
	s.settle(share("demoted", "readers: "+ann), share("withdrawn", "writers: "+nobody),
		share("twin", "claimName: SITE-selected, readers: "+ann))

	found := map[string]admin.Explanation{}
	for _, explanation := range decoded[admin.Explanation](s, "why", "why-ann") {
		found[strings.TrimPrefix(explanation.Share, "why-")] = explanation
	}
	for name, want := range map[string]struct{ access, granted, rule, reason, message string }{
		"selected":  {"read", "read", "spec.readers.selector {team in (why)} matches it", "", ""},
		"denied":    {"none", "none", "does not match it", "", "add it to the Share's spec.readers"},
		"demoted":   {"write", "read", "spec.readers.namespaces names it", "ReplacementPending", "stop that pod"},
		"withdrawn": {"write", "none", "it is not named", "WithdrawalPending", "pod on-why-withdrawn still holds it"},
		"twin":      {"none", "read", "names it", "Conflict", "belongs to Share.orlop.dev/why-selected"},
		"invalid":   {"none", "read", "names it", "Invalid", "colour"},
		"homeless":  {"none", "read", "names it", "BackendMissing", "why-absent"},
	} {
		got := found[name]
		assert.Equal(t, []string{want.access, want.granted, want.reason}, []string{
			got.Access, got.Granted, got.Reason,
		}, name)
		assert.Contains(t, got.Rule, want.rule, name)
		assert.Contains(t, got.Message, want.message, name)
		if want.reason != "" {
			s.WaitReason(s.shareNamed(name), want.reason)
		}
	}

	text := s.MustOrlop("why", "why-ann/why-selected")
	assert.Equal(t, 2, strings.Count(text, ", claim why-ann/why-selected\n"), text)
	assert.Contains(t, text, "  Access:  read\n  Volume:  why-one/a on Backend why-store\n")
	assert.Contains(t, s.MustOrlop("why", "why-nobody/why-selected"), "there is no Namespace why-nobody")
	assert.Contains(t, s.Orlop("why", "why-ann/absent").Stderr, `No Share has a claim named "absent"`)
	assert.Contains(t, s.Orlop("why", "Why Ann").Stderr, "is not a namespace's name")
}

func TestWhyTellsWhatOnlyTheAPIServerHasSaid(t *testing.T) {
	s := newStoreSite(t, "quota")
	quota := &corev1.ResourceQuota{ObjectMeta: e2e.In("quota-ann", "none")}
	s.Apply(s.files(`{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: SITE-ann, name: none},
  spec: {hard: {persistentvolumeclaims: "0"}}}`))
	s.Get(quota)
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: quota.Spec.Hard}
	require.NoError(t, s.Client.Status().Update(t.Context(), quota))
	s.Apply(s.files(share("data", "readers: "+ann)))
	s.WaitReason(s.shareNamed("data"), v1alpha1.ReasonQuotaExceeded)
	t.Cleanup(func() { s.Delete(s.shareNamed("data")) })

	explained := decoded[admin.Explanation](s, "why", "quota-ann/quota-data")
	require.Len(t, explained, 1)
	assert.Equal(t, []string{"none", v1alpha1.ReasonQuotaExceeded}, []string{explained[0].Access, explained[0].Reason})
	assert.Empty(t, decoded[admin.Access](s, "access", "--share", "quota-data"),
		"a PV without its claim reaches nothing")
	assert.Empty(t, s.plan(s.files(share("other", "readers: "+nobody))).Changes[1:],
		"another Share's backlog is not shown")
}

func TestAccessIsNarrowedByShareAndVolume(t *testing.T) {
	on := func(name, container, audience string) string {
		return share(name, "parameters: {container: SITE-"+container+"}, readers: "+audience)
	}
	copyOf := func(share, original string) string {
		return strings.Replace(share, "labels:",
			"annotations: {orlop.dev/copy-of: SITE-store/SITE-"+original+"}, labels:", 1)
	}
	s := newStoreSite(t, "access", on("first", "one", members), on("second", "one", ann), on("other", "two", ann),
		copyOf(on("copy", "three", ann), "one/reports"), copyOf(on("recopy", "four", ann), "three"))
	for filter, want := range map[string][]string{
		"--share SITE-first":                      {"ann/first", "bob/first"},
		"--share SITE-first -n SITE-bob":          {"bob/first"},
		"--volume SITE-one":                       {"ann/copy", "ann/first", "ann/recopy", "ann/second", "bob/first"},
		"--volume SITE-store/SITE-two":            {"ann/other"},
		"--volume SITE-elsewhere/SITE-two":        nil,
		"--volume SITE-three --share SITE-recopy": {"ann/recopy"},
	} {
		var got []string
		for _, access := range decoded[admin.Access](s, strings.Fields(s.expand("access "+filter))...) {
			got = append(got, strings.ReplaceAll(access.Namespace+"/"+access.Claim, "access-", ""))
		}
		assert.Equal(t, want, got, filter)
	}
}
