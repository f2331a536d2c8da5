package share

import (
	"context"
	"fmt"
	"hash/maphash"
	"path"
	"strings"

	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// mostMountChanges leaves room for a provider whose mount depends on the present PV.
const mostMountChanges = 2

var seed = maphash.MakeSeed()

// planHistory summarises a grant's plans since its Share last changed.
type planHistory struct {
	specHash, place string
	// question and mount are digests of the last complete plan.
	question, mount uint64
	mountChanges    int
}

// askDeterministic refuses a plan that changes while nothing else does, since each change
// would make a volume or replace a claim. Asking twice catches a random plan before anything
// is made. The grant's history catches one that depends on the time.
func (s *snapshot) askDeterministic(
	ctx context.Context, request provider.PlanVolumeRequest, past *planHistory,
) plan.Answer {
	answer := s.ask(ctx, request)
	if answer.Err != nil {
		return answer
	}
	if !s.deterministic.Load() {
		again := s.ask(ctx, request)
		switch first, then := answer.Plan, again.Plan; {
		case again.Err != nil:
			return again
		case placeOf(first) != placeOf(then):
			return plan.Answer{Err: plan.ErrUnsteady("volume")}
		case sourceOf(first) != sourceOf(then):
			return plan.Answer{Err: plan.ErrUnsteady("mount")}
		case first.Mount.Handle != "":
			s.deterministic.Store(true)
		}
	}
	if err := past.add(s.specHash, request, answer.Plan); err != nil {
		return plan.Answer{Err: err}
	}
	return answer
}

func (h *planHistory) add(
	specHash string, request provider.PlanVolumeRequest, planned provider.PlanVolumeResponse,
) error {
	if h.specHash != specHash {
		*h = planHistory{specHash: specHash, place: placeOf(planned)}
	}
	if h.place != placeOf(planned) {
		return plan.ErrUnsteady("volume")
	}
	if planned.Mount.Handle == "" || planned.Current == provider.VerdictSame {
		return nil
	}
	suffixed := request.HandleSuffix != ""
	question := maphash.String(seed, fmt.Sprintln(request.ReadOnly, request.VolumeID, request.VolumeContext, suffixed))
	if suffixed {
		planned.Mount.Handle = strings.ReplaceAll(planned.Mount.Handle, request.HandleSuffix, "")
	}
	mount := maphash.String(seed, sourceOf(planned))
	if question == h.question && mount != h.mount {
		h.mountChanges++
	}
	if h.question, h.mount = question, mount; h.mountChanges > mostMountChanges {
		return plan.ErrUnsteady("mount")
	}
	return nil
}

func placeOf(planned provider.PlanVolumeResponse) string {
	if planned.Path == "" {
		return planned.Volume
	}
	return path.Join(planned.Volume, planned.Path)
}

func sourceOf(planned provider.PlanVolumeResponse) string { return fmt.Sprint(planned.Mount) }
