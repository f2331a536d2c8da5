package ibmclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
)

func retryAfter(err error) time.Duration {
	failure, _ := errors.AsType[*provider.Error](err)
	return failure.RetryAfter
}

func TestWrongPasswordIsTriedOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{})
	right := r.where.Credentials
	wrong := provider.Credentials{"username": right["username"], "password": "not-the-password"}
	for range 3 {
		r.where.Credentials = wrong
		for i := range 5 {
			_, err := r.tryDefine(iscsiNode(fmt.Sprint("w", i)))
			r.requireFailure(err, provider.CodeDenied, "refused the password of user orlop")
			assert.NotContains(t, err.Error(), wrong["password"])
			assert.Positive(t, retryAfter(err))
		}
		r.where.Credentials = right
		r.define(iscsiNode("w1"))
	}
	assert.Equal(t, 1, r.Stats().FailedLogins)
}

func TestRotatedPasswordKeepsIndexAndDropsToken(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{})
	require.NoError(t, r.AddHosts("other", 50))
	r.define(iscsiNode("w1"))
	former, commands := r.where.Credentials, r.Stats().Commands

	r.SetPassword("a new password")
	r.where.Credentials = r.Secret()
	r.where.Credentials["password"] += "\r\n"
	r.define(iscsiNode("w2"))
	assert.Less(t, r.Stats().Commands-commands, 10)

	r.where.Credentials = former
	r.requireFailure(r.identify(), provider.CodeDenied, "refused the password")
}

func TestUserWithoutTheRightIsDenied(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{})
	r.SetHook(func(call arraysim.Call) arraysim.Fault {
		if call.IsWrite() {
			return arraysim.Fault{Status: http.StatusForbidden}
		}
		return arraysim.Fault{}
	})
	_, err := r.tryDefine(iscsiNode("w1"))
	r.requireFailure(err, provider.CodeDenied, "does not let user orlop run mkhost")
	assert.Equal(t, 2, r.Stats().Logins)
}

func TestOutageIsNotAbsence(t *testing.T) {
	t.Parallel()
	faults := map[string]arraysim.Fault{
		"dropped": {Drop: true}, "502": {Status: 502}, "500": {Status: 500}, "no rows": {Status: 200},
	}
	together(t, faults, func(t *testing.T, fault arraysim.Fault) {
		r := newRig(t, arraysim.Options{})
		n := iscsiNode("w1")
		r.define(n)
		r.SetHook(func(arraysim.Call) arraysim.Fault { return fault })
		_, first := r.tryInspect(r.plan(n))
		r.requireFailure(first, provider.CodeUnavailable, "array")
		_, second := r.tryInspect(r.plan(n))
		assert.Equal(t, first.Error(), second.Error(), "the same failure has the same text")
		r.requireFailure(r.undefine(n), provider.CodeUnavailable, "array")
		r.SetHook(nil)
		assert.NotNil(t, r.inspect(n).Found)
	})
}

func TestStoppedArraySaysWhatToOpen(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{})
	r.SetDown(true)
	r.requireFailure(r.identify(), provider.CodeUnavailable, "its REST port must be open")
	r.SetDown(false)
	require.NoError(t, r.identify())
}

func TestLastingThrottleIsHandedBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{})
	r.Throttle(1000)
	err := r.identify()
	r.requireFailure(err, provider.CodeThrottled, "throttling")
	assert.Positive(t, retryAfter(err))
	assert.Equal(t, 3, r.Stats().Logins)
}

func TestHungArrayDelaysNoOther(t *testing.T) {
	t.Parallel()
	hung, healthy := newRig(t, arraysim.Options{}), newRig(t, arraysim.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reached := make(chan struct{})
	hung.SetHook(func(arraysim.Call) arraysim.Fault {
		close(reached)
		return arraysim.Fault{Delay: time.Hour}
	})
	failure := make(chan error, 1)
	go func() {
		_, err := hung.provider.InspectArray(ctx, provider.InspectArrayRequest{Array: hung.where})
		failure <- err
	}()
	<-reached
	healthy.define(iscsiNode("w1"))
	assert.Empty(t, failure, "the other array is still being waited for")
	cancel()
	assert.Equal(t, provider.CodeUnavailable, provider.CodeOf(<-failure))
}

// TestCrashAtAnyCall ends the provider before and after each call of a change,
// and has a new one carry on.
func TestCrashAtAnyCall(t *testing.T) {
	t.Parallel()
	type crash struct {
		before   []string
		after    node
		at       int64
		afterRun bool
	}
	twoPaths := node{name: "w1", ports: provider.Initiators{WWPNs: []string{wwpn("a"), wwpn("b")}}}
	changes := map[string]crash{
		"create":   {after: twoPaths},
		"replace":  {before: []string{wwpn("a"), wwpn("old")}, after: twoPaths},
		"protocol": {before: []string{wwpn("w1")}, after: fullNode("w1", nvme)},
	}
	crashes := map[string]crash{}
	for name, c := range changes {
		r := newRig(t, arraysim.Options{})
		if c.before != nil {
			r.seed(arraysim.Host{Name: "w1", WWPNs: c.before})
		}
		r.define(c.after)
		for c.at = range int64(len(r.Calls())) {
			for _, c.afterRun = range []bool{false, true} {
				crashes[fmt.Sprint(name, " call ", c.at, " run ", c.afterRun)] = c
			}
		}
	}
	together(t, crashes, func(t *testing.T, c crash) {
		r := newRig(t, arraysim.Options{})
		if c.before != nil {
			r.seed(arraysim.Host{Name: "w1", WWPNs: c.before})
		}
		var calls atomic.Int64
		r.SetHook(func(arraysim.Call) arraysim.Fault {
			call := calls.Add(1) - 1
			return arraysim.Fault{Drop: call >= c.at, AfterRun: call == c.at && c.afterRun}
		})
		_, err := r.tryDefine(c.after)
		require.Error(t, err)

		r.SetHook(nil)
		r.restart()
		r.define(c.after)
		require.Len(t, r.Hosts(), 1)
		assert.ElementsMatch(t, r.plan(c.after).Ports, r.host("w1").Ports())
	})
}

func TestRefusedSwitchRestoresTheHost(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{})
	r.define(fullNode("w1", fc))
	r.seed(arraysim.Host{Name: "clone", NQNs: []string{nqn("w1")}})
	_, err := r.tryDefine(fullNode("w1", nvme))
	r.requireFailure(err, provider.CodeConflict, "host clone")
	assert.Equal(t, []string{wwpn("w1")}, r.host("w1").Ports())
	assert.Equal(t, "scsi", r.host("w1").Protocol)
}

func TestPartialHostLosesNoPort(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{})
	r.seed(arraysim.Host{Name: "w1", WWPNs: []string{wwpn("did not fit")}})
	host := r.plan(fullNode("w1", fc))
	host.Partial = true
	_, err := r.provider.DefineHost(t.Context(), provider.DefineHostRequest{Array: r.where, Host: host})
	require.NoError(t, err)
	assert.Equal(t, []string{wwpn("did not fit"), wwpn("w1")}, r.host("w1").Ports())
}

func TestBadHostIsNeverSent(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{})
	for _, host := range []provider.Host{
		{Name: "17", Connectivity: iscsi, Ports: []string{iqn("a")}},
		{Name: "a/../b", Connectivity: iscsi, Ports: []string{iqn("a")}},
		{Name: "a", Connectivity: iscsi, Ports: []string{iqn("a") + "," + iqn("b")}},
		{Name: "a", Connectivity: fc, Ports: []string{"10000090fa1b2c"}},
		{Name: "a", Connectivity: "sas", Ports: []string{wwpn("a")}},
		{Name: "a", Connectivity: fc},
	} {
		_, err := r.provider.DefineHost(t.Context(), provider.DefineHostRequest{Array: r.where, Host: host})
		assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err), "%+v", host)
	}
	assert.Empty(t, r.Calls())
}

func TestTrust(t *testing.T) {
	t.Parallel()
	stranger := arraysim.New(t, arraysim.Options{})
	type trust struct {
		key     string
		value   func(*rig) any
		refusal string
	}
	together(t, map[string]trust{
		"default": {"caBundle", func(*rig) any { return nil }, "no trusted authority signed it"},
		"other bundle": {
			"caBundle", func(*rig) any { return stranger.CABundle() }, "no trusted authority signed it",
		},
		"other fingerprint": {
			"fingerprint", func(*rig) any { return stranger.Fingerprint() }, "not the one in config.fingerprint",
		},
		"bundle": {"caBundle", func(r *rig) any { return r.CABundle() }, ""},
		"two fingerprints": {
			"fingerprint", func(r *rig) any { return stranger.Fingerprint() + ", " + r.Fingerprint() }, "",
		},
		"insecure": {"insecureSkipVerify", func(*rig) any { return true }, ""},
	}, func(t *testing.T, c trust) {
		r := newRig(t, arraysim.Options{})
		r.configure("fingerprint", nil)
		r.configure(c.key, c.value(r))
		err := r.identify()
		if c.refusal == "" {
			require.NoError(t, err)
			return
		}
		assert.ErrorContains(t, err, c.refusal)
		assert.ErrorContains(t, err, r.Fingerprint()+". If the array shows the same, set config.fingerprint")
		assert.Empty(t, r.Calls(), "the password was not sent")
	})
}

func TestRealLoginFollowsTheDefinition(t *testing.T) {
	t.Parallel()
	r := newRig(t, arraysim.Options{ISCSI: true})
	n := iscsiNode("Mixed-Case")
	allowed := func() bool {
		ok, err := r.ISCSILogin(t.Context(), n.ports.IQNs[0])
		require.NoError(t, err)
		return ok
	}
	assert.False(t, allowed())
	r.define(n)
	assert.True(t, allowed())
	require.NoError(t, r.undefine(n))
	assert.False(t, allowed())
}
