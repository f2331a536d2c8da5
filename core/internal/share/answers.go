package share

import (
	"context"
	"reflect"

	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// cachedAnswer is a provider's answer, kept so that the same request is not sent twice.
type cachedAnswer struct {
	request planKey
	// current is the request's, and may be nil.
	current *provider.Mount
	plan    provider.PlanVolumeResponse
}

// planKey identifies one of a grant's requests, in less room.
type planKey struct {
	provider                                                provider.VolumeProvisioner
	commonHash                                              string
	readOnly                                                bool
	persistentVolume, volumeID, volumeContext, handleSuffix string
}

func (s *snapshot) planKey(request provider.PlanVolumeRequest) planKey {
	return planKey{
		provider: s.provider, commonHash: s.commonHash, readOnly: request.ReadOnly,
		persistentVolume: request.PersistentVolume, volumeID: request.VolumeID, volumeContext: request.VolumeContext,
		handleSuffix: request.HandleSuffix,
	}
}

// covers reports whether the answer holds for a request. It does if the request differs only by
// a PV that was made from this very answer.
func (a cachedAnswer) covers(request planKey, current *provider.Mount) bool {
	return a.request == request &&
		(reflect.DeepEqual(a.current, current) || a.current == nil && reflect.DeepEqual(&a.plan.Mount, current))
}

func (o *observer) Plan(_ context.Context, request provider.PlanVolumeRequest) plan.Answer {
	s, key := o.snapshot, o.snapshot.planKey(request)
	for _, cached := range o.last.answers {
		if cached.covers(key, request.Current) {
			o.keep(cached)
			return plan.Answer{Plan: cached.plan}
		}
	}
	// A withdrawal must not wait for the answer to a question that no longer matters.
	answer := s.askDeterministic(o.interrupted, request, &o.next.plans)
	switch {
	case o.interrupted.Err() != nil:
		return plan.Answer{Err: plan.ErrNotKnown}
	case answer.Err == nil && s.sharer == nil: // A sharer's answer depends on more than the request.
		o.keep(cachedAnswer{key, request.Current, answer.Plan})
	}
	return answer
}

// keep saves an answer for the next reconcile. It shares its attributes with the cached PV.
func (o *observer) keep(answer cachedAnswer) {
	answer.plan.Mount.Attributes = o.store.compactor.internMap(answer.plan.Mount.Attributes)
	o.next.answers = append(o.next.answers, answer)
}
