package main

import (
	"context"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const ibmDriver = "block.csi.ibm.com"

// defineNodes times a policy's creation until the array has a host for each node.
// The array's rate limit is lifted, or that would be all that is measured.
func defineNodes(t testbed.T, count int) time.Duration {
	s := newSite(t, "ibm-block", false)
	array, err := arraysim.Start(arraysim.Options{Limits: arraysim.Fast()})
	require.NoError(t, err)
	t.Cleanup(func() { testbed.Must(t, array.Close()) })
	s.Create(&corev1.Secret{ObjectMeta: e2e.In("default", "array"), StringData: array.SecretWithPort()},
		&storagev1.StorageClass{ObjectMeta: e2e.Named("array"), Provisioner: ibmDriver, Parameters: map[string]string{
			"csi.storage.k8s.io/secret-name": "array", "csi.storage.k8s.io/secret-namespace": "default",
		}})
	each(t, count, func(ctx context.Context, i int) error {
		name := fmt.Sprint("node-", i)
		if err := s.Client.Create(ctx, &corev1.Node{ObjectMeta: e2e.Named(name)}); err != nil {
			return err
		}
		return s.Client.Create(ctx, &storagev1.CSINode{ObjectMeta: e2e.Named(name), Spec: storagev1.CSINodeSpec{
			Drivers: []storagev1.CSINodeDriver{{Name: ibmDriver, NodeID: name + ";;;iqn.2004-10.test.example:" + name}},
		}})
	})
	s.startHost(false)
	start := time.Now()
	s.Apply(`{apiVersion: orlop.dev/v1alpha1, kind: HostPolicy, metadata: {name: bench}, spec: {provider: ibm-block, mode: Eager, config: ` + array.PolicyConfig() + `}}`)
	s.Eventually(func(t testbed.T) { require.Len(t, array.Hosts(), count) })
	return time.Since(start)
}

func (b *bench) nodes(t testbed.T) {
	count := b.size(50)
	var few, many samples
	for range b.rounds {
		fresh(t, func(t testbed.T) { few.add(defineNodes(t, count)) })
		fresh(t, func(t testbed.T) { many.add(defineNodes(t, 10*count)) })
	}
	b.report.ratio("Ten times the nodes", 11, fmt.Sprint(10*count), many, fmt.Sprint(count), few)
}
