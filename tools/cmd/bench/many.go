package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// deleteOneIn says that one Share in so many is deleted.
const deleteOneIn = 20

// A team has a namespace, and a Share that selects it.
const (
	teamNamespace = `{apiVersion: v1, kind: Namespace, metadata: {name: team-#, labels: {team: t#}}}`
	teamShare     = `{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: data-#},
  spec: {backend: bench, capacity: 1Ti, writers: {selector: {matchLabels: {team: t#}}}}}`
)

// many compares the CPU that many small Shares cost with that of ten times as many.
func (b *bench) many(t testbed.T) {
	type readings struct{ render, restart, relabel, deletion samples }
	sizes := []int{b.size(100), 10 * b.size(100)}
	var at [2]readings
	var passes samples
	for range b.rounds {
		for i, count := range sizes {
			fresh(t, func(t testbed.T) {
				s := newTenancy(t, 0, true)
				at[i].render.add(s.renderCPU(2 * count))
				namespaces := s.createEach(count, teamNamespace)
				s.startHost(false)
				shares := s.createEach(count, teamShare)
				for _, share := range shares {
					s.WaitReady(share)
				}

				s.host.Restart()
				s.host.WaitIdle()
				at[i].restart.add(s.cpu())
				relabel := s.cost(func() { s.relabel(namespaces) })
				at[i].relabel.add(relabel.cpu)
				passes = append(passes, relabel.passes)
				at[i].deletion.add(s.deleteWithData(shares[:max(1, count/deleteOneIn)]).cpu)
			})
		}
	}
	small, large := fmt.Sprint(sizes[0]), fmt.Sprint(sizes[1])
	b.report.ratio("CPU for ten times the Shares: render", 12, fmt.Sprint(2*sizes[1]), at[1].render,
		fmt.Sprint(2*sizes[0]), at[0].render)
	b.report.ratio("CPU for ten times the Shares: a restart", 12, large, at[1].restart, small, at[0].restart)
	b.report.ratio("CPU for ten times the Shares: a label on every namespace", 12, large, at[1].relabel,
		small, at[0].relabel)
	b.report.ratio("CPU for ten times the Shares: deleting a twentieth", 12, large, at[1].deletion, small,
		at[0].deletion)
	b.report.add("Passes for that label", passes.percentile(1), 0, "passes", nil)
}

// renderCPU includes the plugin's, which orlop waits for.
func (s *tenancy) renderCPU(count int) time.Duration {
	namespaces, shares := documents(count, teamNamespace), documents(count, teamShare)
	backend := fmt.Sprintf("{apiVersion: %s, kind: Backend, metadata: {name: bench}, "+
		"spec: {provider: azure-blob, secretRef: {namespace: orlop-system, name: bench}}}\n", v1alpha1.GroupVersion)
	cmd := s.Command("render", "-f",
		testbed.WriteFile(s.t, testbed.TempDir(s.t), "site.yaml", []byte("---\n"+backend+namespaces+shares)))
	result := e2e.Exec(s.t, cmd)
	require.Zero(s.t, result.Code, result.Stderr)
	require.Equal(s.t, count, strings.Count(result.Stdout, "kind: PersistentVolumeClaim\n"))
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

func (s *tenancy) relabel(namespaces []*unstructured.Unstructured) {
	label := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"labels":{"cost-centre":"7"}}}`))
	each(s.t, len(namespaces), func(ctx context.Context, i int) error {
		return s.Client.Patch(ctx, namespaces[i], label)
	})
}

// deleteWithData deletes some Shares with their volumes. Each other Share could lead to one, and so is asked.
func (s *tenancy) deleteWithData(shares []*unstructured.Unstructured) cost {
	for _, share := range shares {
		s.Patch(share, `{spec: {deletionPolicy: Delete}}`)
		s.WaitReady(share)
	}
	return s.cost(func() {
		each(s.t, len(shares), func(ctx context.Context, i int) error { return s.Client.Delete(ctx, shares[i]) })
		for _, share := range shares {
			s.WaitGone(share)
		}
	})
}
