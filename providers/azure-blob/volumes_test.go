package azureblob

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/orlop-storage/orlop/core/provider"
)

func TestBackendsOnOneAccountShareOneListing(t *testing.T) {
	s := newStub(t)
	var checks sync.WaitGroup
	for i := range 10 {
		checks.Go(func() { assert.NoError(t, s.check(t, s.backend(fmt.Sprint("backend-", i)))) })
	}
	checks.Wait()
	assert.Equal(t, []string{"GET list"}, s.drain())
}

func TestEnsureCreatesOnlyWhatTheListingLacks(t *testing.T) {
	s := newStub(t)
	for _, tenant := range []string{"ann", "bob", "cat"} {
		s.put("home-"+tenant, map[string]string{"Orlop_Tenant": tenant, "orlop_share": "home"})
	}
	require.NoError(t, s.check(t, s.backend("main")))
	s.drain()

	for _, tenant := range []string{"ann", "bob", "cat", "dan", "dan"} {
		require.Nil(t, s.ensure(t, volumeOf("home-"+tenant, tenant)).Err)
	}
	assert.Equal(t, []string{"GET deleted", "PUT home-dan"}, s.drain())
	assert.Equal(t, map[string]string{
		"orlop_share": "home", "orlop_share_uid": "uid-1", "orlop_tenant": "dan",
	}, s.metadata("home-dan"))
}

func TestCheckNoticesADeletedContainer(t *testing.T) {
	s := newStub(t)
	require.True(t, s.ensure(t, volumeOf("census", "")).Created)
	s.with(func() { clear(s.containers) })
	s.wait(1100 * time.Millisecond)
	require.NoError(t, s.check(t, s.backend("main")))
	assert.True(t, s.ensure(t, volumeOf("census", "")).Created)
}

func TestMarksDecideWhoGetsAContainer(t *testing.T) {
	ann := map[string]string{"orlop_share": "other", "orlop_tenant": "ann"}
	for name, tc := range map[string]struct {
		metadata map[string]string
		tenant   string
		adopt    bool
		refusal  string
	}{
		"its own tenant, through another Share": {metadata: ann, tenant: "ann"},
		"another tenant": {
			metadata: ann, tenant: "bob", adopt: true, refusal: "belongs to tenant ann",
		},
		"a tenant's, for everyone": {metadata: ann, refusal: "belongs to tenant ann"},
		"everyone's, for a tenant": {
			metadata: map[string]string{"orlop_share": "census"}, tenant: "ann", adopt: true, refusal: "Share census",
		},
		"unmarked, for everyone": {metadata: map[string]string{"team": "x"}},
		"unmarked, for a tenant": {metadata: map[string]string{}, tenant: "ann", refusal: "set adopt"},
		"backups, for a tenant": {
			metadata: map[string]string{"orlop_backups": "true"}, tenant: "ann", adopt: true, refusal: "holds backups",
		},
	} {
		for _, listed := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s/listed=%t", name, listed), func(t *testing.T) {
				s := newStub(t)
				if !listed {
					require.NoError(t, s.check(t, s.backend("main")))
				}
				s.put("data", tc.metadata)
				volume := volumeOf("data", tc.tenant)
				volume.Adopt = tc.adopt
				result := s.ensure(t, volume)

				assert.False(t, result.Created)
				assert.Equal(t, tc.metadata, s.metadata("data"))
				if tc.refusal == "" {
					assert.Nil(t, result.Err)
					return
				}
				require.NotNil(t, result.Err)
				assert.Equal(t, provider.CodeConflict, result.Err.Code)
				assert.Contains(t, result.Err.Message, tc.refusal)
			})
		}
	}
}

func TestOneTenantAdoptsAndTheContainerIsNeverDeleted(t *testing.T) {
	s := newStub(t)
	s.put("a-b", map[string]string{"cost_centre": "42"})
	var winners atomic.Int32
	var tenants sync.WaitGroup
	for _, tenant := range []string{"a-b", "a--b", "a---b"} {
		tenants.Go(func() {
			// Each through a credential of its own, and so an index of its own.
			backend := s.backend(tenant)
			backend.Credentials["azurestorageaccountkey"] = fmt.Sprintf("key%d", len(tenant))
			volume := volumeOf("a-b", tenant)
			volume.Adopt = true
			response, err := s.EnsureVolumes(t.Context(), provider.EnsureVolumesRequest{
				Backend: backend, Volumes: []provider.Volume{volume},
			})
			if assert.NoError(t, err) && response.Results[0].Err == nil {
				winners.Add(1)
				assert.Equal(t, map[string]string{
					"cost_centre": "42", "orlop_share": "home", "orlop_tenant": tenant,
				}, s.metadata("a-b"))
				assert.Equal(t, provider.CodeConflict, provider.CodeOf(s.delete(t, volume)))
			}
		})
	}
	tenants.Wait()
	assert.EqualValues(t, 1, winners.Load())
}

func TestDeleteNeedsTheSharesUID(t *testing.T) {
	s := newStub(t)
	volume := volumeOf("census", "")
	require.True(t, s.ensure(t, volume).Created)

	namesake := volume
	namesake.ShareUID = "uid-2"
	require.Nil(t, s.ensure(t, namesake).Err)
	assert.Equal(t, provider.CodeConflict, provider.CodeOf(s.delete(t, namesake)))
	assert.NotNil(t, s.metadata("census"))

	require.NoError(t, s.delete(t, volume))
	assert.Nil(t, s.metadata("census"))
	require.NoError(t, s.delete(t, volume))
	assert.True(t, s.ensure(t, volume).Created)
}

func TestAzureErrorsGetTheirCodeAndHeal(t *testing.T) {
	for code, tc := range map[string]struct {
		status int
		want   provider.Code
	}{
		"ContainerBeingDeleted":              {http.StatusConflict, provider.CodeInUse},
		"InvalidResourceName":                {http.StatusBadRequest, provider.CodeInvalid},
		"OutOfRangeInput":                    {http.StatusBadRequest, provider.CodeInvalid},
		"InvalidMetadata":                    {http.StatusBadRequest, provider.CodeInvalid},
		"AuthenticationFailed":               {http.StatusForbidden, provider.CodeDenied},
		"InvalidAuthenticationInfo":          {http.StatusUnauthorized, provider.CodeDenied},
		"NoAuthenticationInformation":        {http.StatusUnauthorized, provider.CodeDenied},
		"AuthorizationFailure":               {http.StatusForbidden, provider.CodeDenied},
		"AuthorizationPermissionMismatch":    {http.StatusForbidden, provider.CodeDenied},
		"KeyBasedAuthenticationNotPermitted": {http.StatusForbidden, provider.CodeDenied},
		"AccountIsDisabled":                  {http.StatusForbidden, provider.CodeDenied},
		"ServerBusy":                         {http.StatusServiceUnavailable, provider.CodeThrottled},
		"OperationTimedOut":                  {http.StatusInternalServerError, provider.CodeUnavailable},
		"InternalError":                      {http.StatusInternalServerError, provider.CodeUnavailable},
	} {
		t.Run(code, func(t *testing.T) {
			t.Parallel()
			s := newStub(t)
			s.fail("PUT", failure{status: tc.status, code: code})
			first := s.ensure(t, volumeOf("census", ""))
			require.NotNil(t, first.Err)
			assert.Equal(t, tc.want, first.Err.Code)
			assert.Contains(t, first.Err.Message, code)

			s.wait(time.Minute)
			assert.Equal(t, first.Err.Message, s.ensure(t, volumeOf("census", "")).Err.Message)

			s.heal()
			s.wait(time.Minute)
			assert.Equal(t, provider.VolumeResult{Created: true}, s.ensure(t, volumeOf("census", "")))
		})
	}
}

func TestABusyAccountIsLeftAloneAndDelaysNoOther(t *testing.T) {
	s, other := newStub(t), newStub(t)
	require.Nil(t, s.ensure(t, volumeOf("known", "")).Err)
	s.fail("PUT", failure{status: http.StatusServiceUnavailable, code: "ServerBusy"})
	assert.Equal(t, time.Second, s.ensure(t, volumeOf("new", "")).Err.RetryAfter)
	s.drain()

	for i := range 50 {
		assert.Equal(t, provider.CodeThrottled, s.ensure(t, volumeOf(fmt.Sprint("new-", i), "")).Err.Code)
	}
	assert.Nil(t, s.ensure(t, volumeOf("known", "")).Err)
	assert.NoError(t, s.check(t, other.backend("other")))
	assert.Empty(t, s.drain())

	s.wait(time.Second)
	assert.Equal(t, 2*time.Second, s.ensure(t, volumeOf("new", "")).Err.RetryAfter)
	s.wait(2 * time.Second)
	s.fail("PUT", failure{status: http.StatusServiceUnavailable, code: "ServerBusy", retryAfter: "20"})
	assert.Equal(t, 20*time.Second, s.ensure(t, volumeOf("new", "")).Err.RetryAfter)
}

func TestACorrectedKeyIsTriedAtOnce(t *testing.T) {
	s := newStub(t)
	s.fail("GET list", failure{status: http.StatusForbidden, code: "AuthenticationFailed"})
	backend := s.backend("main")
	require.Equal(t, provider.CodeDenied, provider.CodeOf(s.check(t, backend)))
	s.heal()
	backend.Credentials["azurestorageaccountkey"] = "bmV3IGtleQ=="
	assert.NoError(t, s.check(t, backend))
}

func TestNoMessageHoldsTheSAS(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	untrusted := httptest.NewTLSServer(nil)
	defer untrusted.Close()
	denying := newStub(t)
	denying.fail("GET list", failure{status: http.StatusForbidden, code: "AuthenticationFailed"})

	for endpoint, want := range map[string]string{
		closed.URL + "/acct1": "refused the connection", untrusted.URL + "/acct1": "caBundle", denying.url: "expired",
	} {
		backend := denying.backend("main")
		backend.Config = provider.Config(`{"auth":"sas","endpoint":"` + endpoint + `"}`)
		backend.Credentials = provider.Credentials{
			"azurestorageaccountname": "acct1", "azurestorageaccountsastoken": "?sv=2024-11-04&sig=signature%2B",
		}
		err := denying.check(t, backend)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "signature")
	}
}

func TestABackendForExistingContainersMakesNoCall(t *testing.T) {
	s := newStub(t)
	backend := provider.Backend{Name: "main", Config: s.backend("main").Config}
	response, err := s.CheckBackend(t.Context(), provider.CheckBackendRequest{Backend: backend})
	require.NoError(t, err)
	assert.Equal(t, "acct1.blob.core.windows.net", response.ID)

	_, err = s.EnsureVolumes(t.Context(), provider.EnsureVolumesRequest{
		Backend: backend, Volumes: []provider.Volume{volumeOf("new", "")},
	})
	require.ErrorContains(t, err, "parameters.existing")
	assert.Empty(t, s.drain())
}

// Kubeflow's names can collide, so this rests on the marks. Both of a tenant's
// entries are on one account, and ask in any order.
func TestTwoProfilesNeverGetOneContainer(t *testing.T) {
	s := newStub(t)
	rapid.Check(t, func(rt *rapid.T) {
		s.with(func() { s.containers = map[string]map[string]string{"aaa": {}} })
		s.wait(time.Minute)
		require.NoError(rt, s.check(t, s.backend("main")))

		holders := map[string]string{}
		for _, tenant := range rapid.SliceOfN(rapid.StringMatching(`a(-{0,2}[ab]){0,2}`), 2, 12).Draw(rt, "tenants") {
			share := provider.Share{
				Name: rapid.SampledFrom([]string{"home", "work"}).Draw(rt, "share"), PerTenant: true,
				Parameters: provider.Config(`{"containerNaming": "kubeflow"}`),
			}
			planned, err := s.PlanVolume(t.Context(), provider.PlanVolumeRequest{
				Backend: s.backend("main"), Share: share, Tenant: tenant,
			})
			require.NoError(rt, err)
			if holders[planned.Volume] == "" {
				holders[planned.Volume] = tenant
			}
			result := s.ensure(t, provider.Volume{
				Name: planned.Volume, Share: share, ShareUID: share.Name, Tenant: tenant, Adopt: true,
			})
			require.Equal(rt, holders[planned.Volume] == tenant, result.Err == nil, "%s on %s: %v", tenant,
				planned.Volume, result.Err)
		}
	})
}
