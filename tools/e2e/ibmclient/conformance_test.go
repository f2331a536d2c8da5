package ibmclient

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider/providertest"
	ibmblock "github.com/orlop-storage/orlop/providers/ibm-block"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
)

const documents = `
apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: flash}
spec: {provider: ibm-block, secretRef: {namespace: default, name: flash}, config: %[1]s}
---
apiVersion: orlop.dev/v1alpha1
kind: Share
metadata: {name: data}
spec: {backend: flash, capacity: 1Gi, parameters: {pool: p1, storageClass: gold}}
---
apiVersion: v1
kind: Secret
metadata: {name: flash, namespace: default}
stringData: {username: orlop, password: %[3]q, management_address: %[2]s}
---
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
	r := newRig(t, arraysim.Options{Pools: pools})
	r.seed(arraysim.Host{Name: "user", IQNs: []string{iqn("user")}})
	fixture, err := providertest.ParseFixture(fmt.Appendf(nil, documents, r.PolicyConfig(), r.Address(),
		r.Secret()["password"]))
	require.NoError(t, err)
	fixture.Hooks = r.hooks()
	providertest.Run(t, ibmblock.New(),
		"github.com/orlop-storage/orlop/providers/ibm-block/cmd/orlop-provider-ibm-block", fixture)
	assert.Empty(t, r.Volumes())
}

func (r *rig) hooks() providertest.Hooks {
	return providertest.Hooks{
		MakeUnmarked: func(_ context.Context, name string) error {
			return r.AddVolume(arraysim.Volume{Name: name, Bytes: gib})
		},
		Remove: func(_ context.Context, name string) error {
			if uid := r.onArray(name).UID; uid != "" {
				return r.RemoveVolume(uid)
			}
			return nil
		},
		SizeOf: func(_ context.Context, name string) (int64, error) { return r.onArray(name).Bytes, nil },
		SetBusy: func(_ context.Context, name string, busy bool) error {
			if busy {
				return r.Attach(r.onArray(name).UID, "user")
			}
			return r.Unmap("user")
		},
		SetDown: func(_ context.Context, down bool) error {
			r.SetDown(down)
			return nil
		},
		SetDownAfterCreate: func(_ context.Context, down bool) error {
			var made atomic.Bool
			r.SetHook(func(call arraysim.Call) arraysim.Fault {
				if call.Command == "mkvolume" && !made.Swap(true) {
					return arraysim.Fault{}
				}
				return arraysim.Fault{Drop: down && made.Load()}
			})
			return nil
		},
		SetFull: func(_ context.Context, full bool) error {
			if !full {
				return r.RemoveVolume("filler")
			}
			return errors.Join(r.AddVolume(arraysim.Volume{Name: "filler", Bytes: gib}),
				r.EditVolume("filler", func(v *arraysim.Volume) { v.Bytes = pools[0].Bytes }))
		},
		LoseAnswer: func(context.Context) error {
			var lost atomic.Bool
			r.SetHook(func(call arraysim.Call) arraysim.Fault {
				return arraysim.Fault{Drop: call.IsWrite() && !lost.Swap(true), AfterRun: true}
			})
			return nil
		},
	}
}
