package share

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
)

func TestEveryEditButADeletionOutdatesAnInspection(t *testing.T) {
	at := func(generation int64, deleted bool) *v1alpha1.Share {
		share := shareOn("here", "a")
		if share.Generation = generation; deleted {
			share.DeletionTimestamp = new(metav1.Now())
		}
		return share
	}
	for name, c := range map[string]struct {
		known, seen *v1alpha1.Share
		edits       int
	}{
		"new":                     {nil, at(1, false), 1},
		"its status":              {at(1, false), at(1, false), 0},
		"edited":                  {at(1, false), at(2, false), 1},
		"deleted":                 {at(1, false), at(2, true), 0},
		"deleted before a start":  {nil, at(2, true), 0},
		"edited while it goes":    {at(2, true), at(3, true), 1},
		"deleted and then edited": {at(1, false), at(3, true), 1},
	} {
		table := newStateTable()
		if c.known != nil {
			table.install(&snapshot{name: "a", share: &plan.Share{Terms: plan.Compile("", c.known)}})
		}
		table.noteEdit(c.seen)
		assert.Equal(t, c.edits, table.editCount(), name)
	}
}
