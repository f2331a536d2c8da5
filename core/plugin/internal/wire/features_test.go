package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
)

func TestAnOlderHostGetsAnErrorForAResultThatItWouldMisread(t *testing.T) {
	results := []provider.VolumeResult{
		{Created: true, Pending: "it is being formatted"}, {
			ResizeErr: provider.Invalidf("spec.capacity", "too low"),
		}, {},
	}
	client := connect(t, stub{results: results})

	old, err := client.EnsureVolumes(t.Context(), provider.EnsureVolumesRequest{})
	require.NoError(t, err)
	now, err := client.EnsureVolumes(t.Context(), provider.EnsureVolumesRequest{Supports: provider.Features()})
	require.NoError(t, err)

	assert.True(t, old.Results[0].Created)
	assert.Equal(t, provider.CodeInUse, old.Results[0].Err.Code)
	assert.Equal(t, provider.CodeInvalid, old.Results[1].Err.Code)
	assert.Nil(t, old.Results[2].Err)
	for _, result := range now.Results {
		assert.Nil(t, result.Err)
	}
}
