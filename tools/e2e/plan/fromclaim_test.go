package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

func TestEachShareOfAClaimAddsAndRemovesItsOwnFinalizer(t *testing.T) {
	s := newStoreSite(t, "finalizers", firstClaim)
	lend := func(name string) string {
		return fmt.Sprintf(`{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: SITE-%s,
  labels: {site: SITE}, annotations: {orlop.dev/release-claims: 'true'}},
  spec: {fromClaim: {namespace: SITE-owner, name: first}, readers: %s}}`, name, ann)
	}
	count := func(planned plan, sign string) int {
		i := slices.IndexFunc(planned.Changes, func(c change) bool { return c.Name == "first" })
		require.NotEqual(t, -1, i, "the plan leaves the first claim alone")
		return strings.Count(planned.Changes[i].Diff, "\n"+sign+"  - "+v1alpha1.FinalizerSharedPrefix)
	}
	assert.Equal(t, 2, count(s.agree([]string{lend("one"), lend("two")}), "+"))

	t.Log("a Share whose claims stay takes its finalizer off all the same")
	planned := s.agree([]string{s.backend("store", "acct1"), lend("two")}, s.shareNamed("one"))
	assert.Equal(t, 1, count(planned, "-"))
}
