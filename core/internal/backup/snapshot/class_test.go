package snapshot

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/internal/backup/kube/kubetest"
)

func TestChoose(t *testing.T) {
	classes := Classes(kubetest.Objects(t,
		`{driver: other, metadata: {name: foreign, creationTimestamp: "2019-01-01T00:00:00Z"}}
---
{driver: d, metadata: {name: newer, creationTimestamp: "2021-01-01T00:00:00Z"}}
---
{driver: d, metadata: {name: oldest, creationTimestamp: "2020-01-01T00:00:00Z"}}
---
{driver: d, metadata: {name: default, creationTimestamp: "2022-01-01T00:00:00Z",
    annotations: {snapshot.storage.kubernetes.io/is-default-class: "true"}}}
---
{driver: d, metadata: {name: labelled, creationTimestamp: "2023-01-01T00:00:00Z",
    labels: {velero.io/csi-volumesnapshot-class: "true"}}}`))
	plain, asking := kubetest.Object(t, "{}"),
		kubetest.Object(t, "metadata: {annotations: {velero.io/csi-volumesnapshot-class: newer}}")
	for i, want := range []string{"", "", "newer", "oldest", "default", "labelled"} {
		got, err := classes[:i].Choose("d", plain, nil)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	onBackup := map[string]string{classKey + "_d": "oldest"}
	got, _ := classes.Choose("d", plain, onBackup)
	assert.Equal(t, "oldest", got)
	got, _ = classes.Choose("d", asking, onBackup)
	assert.Equal(t, "newer", got)
	_, err := classes.Choose("other", asking, nil)
	assert.ErrorContains(t, err, "has none of that name")
}
