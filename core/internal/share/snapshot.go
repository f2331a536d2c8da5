package share

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// snapshot is a Share as its grants are planned against. Only its atomic flags change.
type snapshot struct {
	share    *plan.Share
	name     string
	entry    *catalog.Entry
	provider provider.VolumeProvisioner
	// sharer stands in for entry and provider if the Share has spec.fromClaim.
	sharer provider.VolumeSharer
	// backend is as the snapshot was taken from it, and blank if there is none.
	backend *v1alpha1.Backend

	// specHash is a hash of all but the audience. version also covers the audience.
	specHash, version string
	// commonHash is a hash of what all requests to the provider have in common.
	commonHash string
	taken      time.Time
	generation *generationCheck
	// deterministic is set once the provider has given the same answer to the same request twice.
	deterministic atomic.Bool
	// paired says that some tenant has had its pair, and approved that a person has
	// approved the Share's [plan.Terms.Widening].
	paired, approved atomic.Bool
	// pairsGone says that the Share is deleted, and the API server has shown none of its pairs.
	pairsGone atomic.Bool
}

// accepted returns the access that the next edit is compared with, to see if it widens. Status may not show it yet.
func (s *snapshot) accepted() *v1alpha1.AcceptedReach {
	if s.approved.Load() {
		return s.share.Approved()
	}
	return s.share.Accepted(s.paired.Load())
}

// takeSnapshot keeps what last, which may be nil, knows of the same Share. It may update object.
func (r *reconciler) takeSnapshot(ctx context.Context, object *v1alpha1.Share, last *snapshot) (*snapshot, error) {
	share := &plan.Share{Terms: plan.Compile(r.instance, object.DeepCopy())}
	s := &snapshot{
		share: share, name: object.Name, taken: time.Now(), generation: &generationCheck{firstSeen: time.Now()},
	}
	share.TenantsErr = r.tenants.open(ctx, object.Name, share.TenantKind())
	if object.Spec.OnRequest {
		share.SetRequests(r.requestsBy(ctx, byTarget, plan.TargetOf(object).String()))
	}
	if object.Spec.FromClaim != nil {
		r.followFirstClaim(ctx, s, object)
	} else if s.backend, share.Unplannable = r.monitor.Find(ctx, object.Spec.Backend); share.Unplannable == nil {
		share.Unplannable = r.connect(ctx, s)
	}
	share.FirstBackendID = object.Status.BackendID
	share.Share.Status.Accepted = plan.InheritedReach(share.Share, r.sharesWithKeyOf(ctx, object))
	if last != nil && last.share.Share.UID == object.UID {
		share.FirstBackendID = cmp.Or(share.FirstBackendID, last.share.FirstBackendID)
		if !r.gate.Observing() {
			share.Share.Status.Accepted = last.accepted()
		}
		if last.share.Share.Generation == object.Generation {
			s.generation = last.generation
		}
	}
	share.FirstBackendID = cmp.Or(share.FirstBackendID, share.BackendID)

	share.Successors = r.successorsOf(ctx, share.Terms)
	var successors []any
	for _, successor := range share.Successors {
		successors = append(successors, successor.Share.UID, successor.Share.Generation, successor.TenantsErr,
			successor.SelfServiceDigest())
	}

	spec := object.Spec
	spec.Readers, spec.Writers = nil, nil
	encoded, err := json.Marshal(spec)
	if err != nil {
		return nil, fmt.Errorf("encode Share %s: %w", object.Name, err)
	}
	s.specHash = apply.Hash(fmt.Appendln(encoded, object.UID, share.Deleting(), share.Releasing(), apply.Paused(object),
		share.Err(), s.backend.UID, s.backend.Generation, share.BackendID, share.FirstBackendID,
		share.Unplannable, share.Unreachable, share.Unchecked, share.MountFaults, share.Widening(), successors,
		share.FirstClaimDigest()))
	s.version = fmt.Sprintln(s.specHash, object.Generation, object.Annotations[v1alpha1.AnnotationKeepClaims],
		share.NextExpiry().UnixNano(), share.SelfServiceDigest(), object.Annotations[v1alpha1.AnnotationOffer])
	s.commonHash = apply.Hash(fmt.Appendf(nil, "%#v %#v", share.Backend, share.ForProvider()))
	return s, ctx.Err()
}

// connect finds the provider, and notes how the backend's last check went.
func (r *reconciler) connect(ctx context.Context, s *snapshot) error {
	connection, err := r.monitor.Get(ctx, s.backend.Name)
	if s.share.Unchecked = errors.Is(err, backends.ErrUnchecked); !s.share.Unchecked {
		s.share.Unreachable = err
	}
	s.share.Backend, s.share.BackendID = backends.Describe(s.backend), cmp.Or(connection.ID, s.backend.Status.ID)
	s.share.MountFaults = connection.MountFaults
	if s.entry, err = r.providers.Get(s.backend.Spec.Provider); err != nil {
		return status.Waitingf(status.Explain(err).Reason, "Backend %s: %v", s.backend.Name, err)
	}
	s.provider, err = s.entry.Volumes()
	return err
}

// ask puts a question to the provider.
func (s *snapshot) ask(ctx context.Context, request provider.PlanVolumeRequest) plan.Answer {
	if s.sharer != nil {
		return s.share.AskSharer(ctx, s.sharer, request)
	}
	planned, err := s.provider.PlanVolume(ctx, request)
	return plan.Answer{Plan: planned, Err: err}
}
