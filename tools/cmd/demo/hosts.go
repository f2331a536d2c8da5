package main

import (
	"context"
	"fmt"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

const initiator = "iqn.1993-08.org.debian:01:worker-1"

// sanNode is a node that runs IBM's CSI driver, and a volume of that driver.
const sanNode = `
apiVersion: v1
kind: Node
metadata: {name: worker-1}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: worker-1}
spec: {drivers: [{name: block.csi.ibm.com, nodeID: "worker-1;;;` + initiator + `"}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: ledger}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  csi:
    driver: block.csi.ibm.com
    volumeHandle: "SVC:1;600507"
    controllerPublishSecretRef: {namespace: default, name: array}
`

const sanAttachment = `
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: ledger-on-worker-1}
spec: {attacher: block.csi.ibm.com, nodeName: worker-1, source: {persistentVolumeName: ledger}}
`

func defineHost(d *demo) {
	noTarget := arraysim.ISCSIAvailable()
	if noTarget != nil {
		d.say("Without real iSCSI logins: %v", noTarget)
	}
	array, err := arraysim.Start(arraysim.Options{ISCSI: noTarget == nil})
	require.NoError(d, err)
	d.Cleanup(func() { require.NoError(d, array.Close()) })
	expect := func(defined bool) {
		_, found := array.Host("prod_worker-1")
		require.Equal(d, defined, found)
		outcome := fmt.Sprintf("Hosts on the array: %d.", len(array.Hosts()))
		if noTarget == nil {
			admitted, err := array.ISCSILogin(context.Background(), initiator)
			require.NoError(d, err)
			require.Equal(d, defined, admitted)
			outcome += " A real iSCSI login with the node's IQN is " +
				map[bool]string{true: "accepted.", false: "refused."}[admitted]
		}
		d.say("%s", outcome)
	}

	d.env.Create(&corev1.Secret{ObjectMeta: e2e.In("default", "array"), StringData: array.Secret()})
	d.env.Apply(sanNode)
	d.apply("ibm-block.yaml", "{port: 7443}", array.PolicyConfig())
	policy := &v1alpha1.HostPolicy{ObjectMeta: e2e.Named("ibm")}
	d.env.WaitReady(policy)
	expect(false)

	d.say("A volume is attached to worker-1.")
	d.env.Apply(sanAttachment)
	d.env.WaitFor(policy, func() bool { return policy.Status.Defined == 1 })
	d.kubectl("get", "arrayhosts")
	expect(true)

	d.kubectl("delete", "node", "worker-1")
	d.env.WaitFor(policy, func() bool { return policy.Status.Hosts == 0 })
	expect(false)
}
