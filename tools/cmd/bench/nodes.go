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

// defineNodes measures from a policy's creation until the array has a host for each node.
// The array's rate limit is lifted, or that would be all that is measured.
func defineNodes(t testbed.T, makeSite siteMaker, count int, readings *unitCosts) {
	s := makeSite(t, "ibm-block", false)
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
	policy := e2e.Decode(t, `{apiVersion: orlop.dev/v1alpha1, kind: HostPolicy, metadata: {name: bench},
  spec: {provider: ibm-block, mode: Eager, config: `+array.PolicyConfig()+`}}`)
	s.measureUnits(readings, count, func() time.Duration {
		start := time.Now()
		s.createSources(policy)
		// Counting its writes costs the same at any size, where listing its hosts would not.
		require.Eventually(t, func() bool { return array.Stats().Writes >= count }, longestRun, 5*time.Millisecond)
		return time.Since(start)
	})
	require.Len(t, array.Hosts(), count)
}

func (b *bench) nodes(t testbed.T) {
	tenth := b.size(50)
	count := 10 * tenth
	var now, small, released unitCosts
	for range b.rounds {
		fresh(t, func(t testbed.T) { defineNodes(t, newSite, tenth, &small) })
		fresh(t, func(t testbed.T) { defineNodes(t, newSite, count, &now) })
		fresh(t, func(t testbed.T) { defineNodes(t, newReleasedSite, count, &released) })
	}
	r := &b.report
	r.ratio("Ten times the nodes", 11, fmt.Sprint(count), now.took, fmt.Sprint(tenth), small.took)
	r.ratio("CPU for ten times the nodes", 11, fmt.Sprint(count), now.cpu, fmt.Sprint(tenth), small.cpu)
	r.ratio(fmt.Sprintf("%d nodes, against the release", count), 1, "Orlop", now.took, "the release", released.took)
	r.ratio("CPU for those nodes, against the release", 1, "Orlop", now.cpu, "the release", released.cpu)
	r.unitCounts("node", cost{passes: 15, calls: 12, requests: 8}, now, small, released)
}
