package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/core/preview"
)

func TestPlanEndsWithWhatNeedsALook(t *testing.T) {
	result := preview.Result{Changes: []preview.Change{
		{
			Action: preview.Delete, Object: "ConfigMap a/old", Owner: "Lamp a/desk",
			Diff: "@@ -1 +0,0 @@\n-note: \x1b[2J\n",
		},
		{
			Action: preview.Adopt, Object: "PersistentVolumeClaim b/own", Owner: "Share own",
			Effects: []preview.Effect{{Kind: preview.Overlaps, Detail: "with c"}},
		},
	}}
	assert.Equal(t, `delete ConfigMap a/old (for Lamp a/desk)
@@ -1 +0,0 @@
-note: ^[[2J

adopt PersistentVolumeClaim b/own (for Share own)

Shares a volume with another tenant (1):
  PersistentVolumeClaim b/own: with c

Plan: 1 to adopt, 1 to delete.
`, new(planPrinter).format(result))

	assert.NotContains(t, (&planPrinter{brief: true}).format(result), "@@")
	assert.Equal(t, "Plan: incomplete because of errors.\n",
		new(planPrinter).format(preview.Result{Problems: []error{assert.AnError}}))
}
