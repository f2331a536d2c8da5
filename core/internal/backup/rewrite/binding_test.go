package rewrite_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/core/internal/backup/kube/kubetest"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
)

func TestMayBind(t *testing.T) {
	claim := kubetest.Object(t, `spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`)
	for spec, want := range map[string]bool{
		`storageClassName: a, accessModes: [ReadWriteMany, ReadWriteOnce], capacity: {storage: 2Gi}`:     true,
		`storageClassName: b, accessModes: [ReadWriteOnce], capacity: {storage: 2Gi}`:                    false,
		`storageClassName: a, accessModes: [ReadOnlyMany], capacity: {storage: 2Gi}`:                     false,
		`storageClassName: a, accessModes: [ReadWriteOnce], capacity: {storage: 1G}`:                     false,
		`storageClassName: a, accessModes: [ReadWriteOnce], capacity: {storage: 2Gi}, volumeMode: Block`: false,
	} {
		assert.Equal(t, want, rewrite.MayBind(kubetest.Object(t, "spec: {"+spec+"}"), claim, "a"), spec)
	}
}
