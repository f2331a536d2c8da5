package brake

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// rig is a brake with a clock of its own. What a brake writes to a cluster is
// checked end to end.
type rig struct {
	*Brake
	clock time.Time
	owner *v1alpha1.Share
}

func newRig() *rig {
	r := &rig{
		clock: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		owner: &v1alpha1.Share{ObjectMeta: metav1.ObjectMeta{UID: "share"}},
	}
	r.Brake = New(Limits{Count: 10, Fraction: 0.5}, nil, slog.New(slog.DiscardHandler),
		prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "held"}, nil))
	r.now = func() time.Time { return r.clock }
	return r
}

func losses(from, to int) []Loss {
	var all []Loss
	for i := from; i < to; i++ {
		all = append(all, Loss{UID: types.UID(fmt.Sprint("uid-", i)), Name: fmt.Sprint("claim-", i)})
	}
	return all
}

func (r *rig) holds(lost []Loss, total int) bool {
	_, mass := r.admitIfSmall(Removal{Owner: r.owner, Losses: lost, Total: total})
	return mass
}

func TestBothLimitsMustBePassed(t *testing.T) {
	for _, c := range []struct {
		lost, total int
		held        bool
	}{{10, 10, false}, {11, 11, true}, {11, 21, true}, {11, 22, false}, {500, 1000, false}, {501, 1000, true}} {
		r := newRig()
		assert.Equal(t, c.held, r.holds(losses(0, c.lost), c.total), "%+v", c)
		assert.Equal(t, !c.held, r.Admitted("uid-0"), "%+v", c)
	}
}

func TestRemovalsAddUpWithinTheWindow(t *testing.T) {
	r := newRig()
	require.False(t, r.holds(losses(0, 8), 20))
	require.False(t, r.holds(losses(0, 8), 20), "asking again counts nothing twice")
	assert.True(t, r.holds(losses(8, 11), 12))

	r.clock = r.clock.Add(Window)
	assert.False(t, r.holds(losses(8, 11), 12))
}

func TestAHoldOutlastsTimeAndNewClaims(t *testing.T) {
	r := newRig()
	r.owner.Annotations = map[string]string{v1alpha1.AnnotationHeld: `{"id":"x","reason":"RemovalHeld","count":12}`}
	assert.True(t, r.holds(losses(0, 12), 100))
	assert.True(t, r.holds(losses(0, 11), 100))
	assert.False(t, r.holds(losses(0, 2), 100), "the mistake is corrected")
}

func TestAnApprovalOutlastsARestartButNotForEver(t *testing.T) {
	r := newRig()
	approved := admission{until: r.clock.Add(approvalLife), losses: fingerprints(losses(0, 30))}
	r.owner.Annotations = map[string]string{v1alpha1.AnnotationAdmitted: approved.String()}
	assert.False(t, r.holds(losses(5, 30), 25))
	assert.True(t, r.holds(losses(5, 60), 55), "it covers its own set only")

	r.clock = r.clock.Add(approvalLife)
	assert.True(t, r.holds(losses(5, 30), 25))
}

func TestASourcesApprovalReachesItsSharesAfterARestart(t *testing.T) {
	r := newRig()
	approved := admission{until: r.clock.Add(approvalLife), losses: fingerprints(losses(0, 30))}
	source := &v1alpha1.Backend{
		ObjectMeta: metav1.ObjectMeta{
			UID: "source", Annotations: map[string]string{v1alpha1.AnnotationAdmitted: approved.String()},
		},
	}
	r.admitIfSmall(Removal{Owner: source})
	assert.False(t, r.holds(losses(0, 30), 30))
}

func TestADamagedApprovalAdmitsNothing(t *testing.T) {
	for _, text := range []string{"", "soon AAAAAAAA", "2031-01-01T00:00:00Z !", "2031-01-01T00:00:00Z AAAA"} {
		assert.Empty(t, parseAdmission(text).losses, text)
	}
}
