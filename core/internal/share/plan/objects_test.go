package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
)

// The hashes are stored in clusters. If one changed, an upgrade would rewrite every such PV or claim.
func TestAPairKeepsItsHashes(t *testing.T) {
	secret := provider.SecretRef{Namespace: "vault", Name: "key"}
	for name, c := range map[string]struct {
		spec          string
		mount         func(*provider.Mount)
		volume, claim string
	}{
		"a writer": {spec: writer, volume: "b132246ac391f6384632b0f6", claim: "78a28ead6a0304ddf17f45d1"},
		"a reader of a folder": {
			spec:   reader + ", parameters: {folder: in}",
			volume: "9622cea91cf737e4a4e84b9d", claim: "ad0e554d8914d32706e0c3c1",
		},
		"labels and an owner": {
			spec: writer + ", claimLabels: {for: '{tenant}'}, volumeLabels: {a: b}, " +
				"tenantKind: {apiVersion: kubeflow.org/v1, kind: Profile}",
			volume: "1e239e18c1d666eba96d739d", claim: "70e4fb1162b76bc6c3533df6",
		},
		"NFS": {
			spec: reader, volume: "36520f9992471ddb684fcc27", claim: "ad0e554d8914d32706e0c3c1",
			mount: func(m *provider.Mount) {
				m.Driver, m.Attributes = provider.InTreeNFS, map[string]string{"server": "filer", "path": "/a"}
			},
		},
		"every secret, and no attribute": {
			spec: writer, volume: "f92202fb72e185068e26f83f", claim: "78a28ead6a0304ddf17f45d1",
			mount: func(m *provider.Mount) {
				m.NodeStageSecret, m.NodePublishSecret, m.ControllerPublishSecret = secret, secret, secret
				m.ControllerExpandSecret, m.NodeExpandSecret = secret, secret
				m.FSType, m.Attributes, m.Options = "xfs", map[string]string{}, []string{}
			},
		},
		"a raw device on some nodes": {
			spec: writer, volume: "93e0acbfeb830a5f06e0fe76", claim: "bd9a73c3f69e90d4ab9c8fe1",
			mount: func(m *provider.Mount) {
				m.Block, m.AccessMode, m.StorageClass = true, provider.ReadWriteOnce, "fast"
				m.NodeAffinity = []provider.Nodes{
					{Labels: map[string]string{"zone": "a", "rack": "1"}}, {Labels: map[string]string{"zone": "b"}},
				}
			},
		},
	} {
		w := newWorld(t, "").edit(c.spec)
		w.changeMount = c.mount
		w.settle()
		volume, claim := w.pair()
		require.NotNil(t, claim, name)
		assert.Equal(t, c.volume, volume.Labels[v1alpha1.LabelHash], name)
		assert.Equal(t, c.claim, claim.Labels[v1alpha1.LabelHash], name)
	}
}
