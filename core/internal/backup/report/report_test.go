package report

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

func TestStatusCountsEachProblemOnceAndListsErrorsFirst(t *testing.T) {
	for warnings, wantOverflow := range map[int]int{0: 0, maxInStatus - 1: 0, maxInStatus: maxInStatus + 1} {
		var problems Report
		for i := range warnings {
			problems.Warnf(fmt.Sprint("Pod ", i), "skip", "it has ended")
		}
		problems.Errorf("Secret s", "list", "denied")
		problems.Errorf("Secret s", "list", "denied")

		var status v1alpha1.RunStatus
		assert.Len(t, problems.AddTo(&status), wantOverflow)
		problems.Replace(&status)
		assert.EqualValues(t, 1, status.Errors)
		assert.EqualValues(t, warnings, status.Warnings)
		assert.Len(t, status.Problems, min(warnings+1, maxInStatus))
		assert.Equal(t, "Secret s", status.Problems[0].Object)
	}
}

func TestALongMessageIsCutBetweenCharacters(t *testing.T) {
	var problems Report
	problems.Errorf("file", "read", "a%s", strings.Repeat("ü", maxMessage))
	message := problems.With(nil)[0].Message
	assert.True(t, utf8.ValidString(message))
	assert.LessOrEqual(t, len(message), maxMessage+len("…"))
}
