package ibmclient

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider/providertest"
	ibmblock "github.com/orlop-storage/orlop/providers/ibm-block"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
)

const documents = `
apiVersion: orlop.dev/v1alpha1
kind: HostPolicy
metadata: {name: ibm}
spec: {provider: ibm-block, prefix: prod, config: %[1]s}
---
apiVersion: v1
kind: Node
metadata: {name: w1}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: w1}
spec: {drivers: [{name: block.csi.ibm.com, nodeID: "w1;;;iqn.1994-05.com.redhat:ab12"}]}
---
apiVersion: v1
kind: Secret
metadata: {name: array}
stringData: {username: orlop, password: %[3]q, management_address: %[2]s}
---
apiVersion: v1
kind: Secret
metadata: {name: wrong-credentials}
stringData: {username: orlop, password: not-the-password, management_address: %[2]s}
---
apiVersion: csi.ibm.com/v1
kind: HostDefiner
metadata: {name: definer}
spec: {hostDefiner: {prefix: prod}}
---
apiVersion: csi.ibm.com/v1
kind: Config
metadata: {name: config}
spec: {defineHost: true}
`

func TestConformance(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{})
	fixture, err := providertest.ParseFixture(fmt.Appendf(nil, documents, r.PolicyConfig(), r.Address(), r.Secret()["password"]))
	require.NoError(t, err)
	providertest.Run(t, ibmblock.New(), "github.com/orlop-storage/orlop/providers/ibm-block/cmd/orlop-provider-ibm-block", fixture)
}
