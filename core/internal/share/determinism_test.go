package share

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// counting plans by the number of the call.
type counting struct {
	provider.VolumeProvisioner
	calls int
	plan  func(call int) (volume, attribute int)
}

func (c *counting) PlanVolume(context.Context, provider.PlanVolumeRequest) (provider.PlanVolumeResponse, error) {
	volume, attribute := c.plan(c.calls)
	c.calls++
	return provider.PlanVolumeResponse{
		Volume: fmt.Sprint(volume),
		Mount:  provider.Mount{Handle: "h", Attributes: map[string]string{"a": fmt.Sprint(attribute)}},
	}, nil
}

func TestAPlanThatKeepsChangingIsStopped(t *testing.T) {
	const looks = 10
	for name, c := range map[string]struct {
		plan   func(call int) (int, int)
		passed int
	}{
		"steady":               {func(int) (int, int) { return 0, 0 }, looks},
		"a random name":        {func(call int) (int, int) { return call, 0 }, 0},
		"a random attribute":   {func(call int) (int, int) { return 0, call }, 0},
		"the time in its name": {func(call int) (int, int) { return call / 2, 0 }, 1},
		"the time in a mount":  {func(call int) (int, int) { return 0, call / 2 }, 5},
	} {
		s, past, passed := &snapshot{specHash: "one", provider: &counting{plan: c.plan}}, planHistory{}, 0
		for range looks {
			if err := s.askDeterministic(t.Context(), provider.PlanVolumeRequest{}, &past).Err; err == nil {
				passed++
			} else {
				assert.Equal(t, v1alpha1.ReasonPlanUnsteady, status.Explain(err).Reason, name)
			}
		}
		assert.Equal(t, c.passed, passed, name)
	}
}
