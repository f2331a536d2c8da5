package job

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
)

func TestChoose(t *testing.T) {
	full := namespaceInventory{objects: 10, volumes: 1}
	held := map[string]inventory{
		"old": {"a": full, "b": full, "c": full}, "twin": {"a": full, "b": full, "c": full},
		"empty":    {},
		"deployed": {"a": {objects: 10}, "b": {objects: 10}, "c": {objects: 10}},
		"begun":    {"a": {objects: 10, volumes: 1, restored: true}},
		"moved":    {"a": {objects: 1, restored: true}, "b": {objects: 1, restored: true}},
	}
	// Backups are newest first, each CLUSTER-N. One that ends in ! is PartiallyFailed.
	for _, c := range []struct{ backups, self, want string }{
		{"old-2 old-1", "old", "old-2"},
		{"old-2! old-1", "other", "old-1"},
		{"empty-2 empty-1 old-2 old-1", "empty", "old-2"},
		{"empty-1 old-1", "other", "old-1"},
		{"deployed-1 old-1", "deployed", "old-1"},
		{"begun-1 old-1", "begun", "old-1"},
		{"moved-1 old-1", "moved", "moved-1"},
		{"empty-1 moved-1 old-1", "empty", "moved-1"},
		{"twin-1 old-1", "old", "old-1"},
		{"twin-1 old-1", "other", "twin-1"},
		{"old-2 empty-1 old-1", "empty", "old-2"},
	} {
		var backups []Found
		for name := range strings.FieldsSeq(c.backups) {
			manifest := &archive.Manifest{Phase: v1alpha1.PhaseCompleted}
			if manifest.Cluster, _, _ = strings.Cut(name, "-"); strings.HasSuffix(name, "!") {
				manifest.Phase = v1alpha1.PhasePartiallyFailed
			}
			backups = append(backups, Found{Folder: archive.Folder{Name: name}, Manifest: manifest})
		}
		chosen, _, err := choose(backups, c.self,
			func(b Found) (inventory, error) { return held[b.Manifest.Cluster], nil })
		require.NoError(t, err)
		assert.Equal(t, c.want, chosen.Folder.Name, "%s, in %s", c.backups, c.self)
	}
}
