package render

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/source/changes"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

// serveWhileHeld keeps the objects of a source whose deletion waits up to date, as
// if it were not being deleted.
func (s *sourceSync) serveWhileHeld(ctx context.Context, hold error) outcome {
	s.source.Serving = true
	defer func() { s.source.Serving = false }()
	result, err := s.render(ctx)
	done := failed(err)
	if err == nil {
		done = s.converge(ctx, result)
	}
	done.problems = slices.Insert(done.problems, 0, hold)
	return done
}

func (s *sourceSync) namespaceTerminating(ctx context.Context) bool {
	var namespace corev1.Namespace
	name := s.source.Object.GetNamespace()
	return name != "" && s.reader.Get(ctx, client.ObjectKey{Name: name}, &namespace) == nil &&
		namespace.DeletionTimestamp != nil
}

// cleanUpClusterScoped is for a source in a terminating namespace. Its inputs, and Orlop's rights there,
// may already be gone, and Kubernetes deletes the namespaced objects anyway.
func (s *sourceSync) cleanUpClusterScoped(ctx context.Context, tried outcome) outcome {
	if apply.Paused(s.source.Object) {
		return tried
	}
	var result rendering.Result
	if tried.result != nil {
		result = *tried.result
	}
	plan := s.source.Plan(ctx, result.Objects, clusterScoped{s})
	plan.Steps = slices.DeleteFunc(plan.Steps, func(step changes.Step) bool { return !step.Kind.ClusterScoped })
	return s.execute(ctx, result, plan)
}

// clusterScoped is the cluster without its namespaced objects.
type clusterScoped struct{ changes.Cluster }

func (c clusterScoped) Owned(ctx context.Context, kind provider.Kind) ([]*unstructured.Unstructured, error) {
	if !kind.ClusterScoped {
		return nil, nil
	}
	return c.Cluster.Owned(ctx, kind)
}
