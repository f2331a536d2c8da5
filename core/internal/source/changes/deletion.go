package changes

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
)

// DeletionHeld returns in hold why a deleted source's objects must stay for now, or nil.
// serve says to keep them up to date meanwhile, by planning with [Source.Serving] set.
func (s Source) DeletionHeld(ctx context.Context, result rendering.Result, cluster Cluster) (serve bool, hold error) {
	if !s.Deleting() || result.HoldDeletion == "" {
		return false, nil
	}
	if result.ServeWhileHeld && s.orphaning(s.owned(ctx, &Plan{}, s.Provider.Writes, cluster)) {
		return false, nil
	}
	// In a foreground deletion the garbage collector takes the objects whatever we do.
	// They are made again once it is done.
	collecting := slices.Contains(s.Object.GetFinalizers(), metav1.FinalizerDeleteDependents)
	return result.ServeWhileHeld && !collecting, status.Waitingf(v1alpha1.ReasonDeleting, "%s", result.HoldDeletion)
}

// ToRender returns the source's object as its provider is to see it.
func (s Source) ToRender() *unstructured.Unstructured {
	if !s.Serving {
		return s.Object
	}
	object := s.Object.DeepCopy()
	object.SetDeletionTimestamp(nil)
	return object
}
