package share_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

func TestABadBackendIsNamedLosesNothingAndHeals(t *testing.T) {
	s := newSite(t, "badend")
	tenant := s.tenants(1)[0]
	share, backend := s.settle("perTenant: true, writers: "+everyone), s.backendObject()
	volume, claim := s.pair(tenant)
	secret := &corev1.Secret{ObjectMeta: e2e.In("orlop-system", s.name)}
	wrongKey := base64.StdEncoding.EncodeToString([]byte("not the account's key"))

	for _, fault := range []struct {
		name, reason, cause string
		make                func()
	}{
		{"missing Secret", v1alpha1.ReasonSecretMissing, "orlop-system/badend", func() { s.Delete(secret) }},
		{
			"missing key", string(provider.CodeInvalid), "azurestorageaccountkey", func() {
				s.Patch(secret, "{data: {azurestorageaccountkey: null}}")
			},
		},
		{"wrong key", string(provider.CodeDenied), "AuthorizationFailure", func() { s.secret(wrongKey) }},
		{
			"unknown provider", v1alpha1.ReasonUnknownProvider, "azure-blob", func() {
				s.Patch(backend, "{spec: {provider: azure}}")
			},
		},
		{
			"unknown config key", string(provider.CodeInvalid), "endpont", func() {
				s.Patch(backend, "{spec: {config: {endpont: x}}}")
			},
		},
	} {
		t.Log(fault.name)
		fault.make()
		assert.Contains(t, s.WaitReason(backend, fault.reason).Message, fault.cause)
		s.WaitFor(share, func() bool { return share.Status.Conditions[0].Status == "False" })
		assert.Contains(t, share.Status.Conditions[0].Message, fault.cause)

		s.secret(storage(t).Key(account))
		s.Patch(backend, "{spec: {provider: azure-blob, config: {endpont: null}}}")
		s.WaitReady(backend)
		s.WaitReady(share)
		s.unchanged(volume, claim)
	}
	assert.NotContains(t, s.host.Logs(), wrongKey)
	assert.NotContains(t, s.host.Logs(), storage(t).Key(account))
}

func TestAnAccountInTroubleDelaysNoOther(t *testing.T) {
	healthy := newSite(t, "healthy")
	s := newSite(t, "troubled")
	target, err := url.Parse(storage(t).URL)
	require.NoError(t, err)
	var throttled, frozen atomic.Bool
	thaw := make(chan struct{})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if frozen.Load() {
			select {
			case <-thaw:
			case <-r.Context().Done():
			}
		}
		if throttled.Load() {
			w.Header().Set("x-ms-error-code", "ServerBusy")
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	s.backend(front.URL + "/" + account)
	s.WaitReady(s.backendObject())
	tenants := s.tenants(20) // more than there are workers

	frozen.Store(true)
	share := s.grant("perTenant: true, writers: " + everyone)
	healthy.tenants(1)
	healthy.settle("perTenant: true, writers: " + everyone)
	assert.Empty(t, s.volumes(t, s.name))

	throttled.Store(true)
	close(thaw)
	assert.Contains(t, s.WaitReason(share, string(provider.CodeThrottled)).Message, "ServerBusy")
	throttled.Store(false)
	s.WaitReady(share)
	_, claim := s.pair(tenants[0])

	// With the account down, claims are still repaired and withdrawn.
	front.Close()
	s.Patch(&corev1.Secret{ObjectMeta: e2e.In("orlop-system", s.name)}, "{stringData: {note: rotated}}")
	s.WaitReason(s.backendObject(), string(provider.CodeUnavailable))
	s.Delete(claim)
	s.replaced(claim)
	s.Patch(&corev1.Namespace{ObjectMeta: e2e.Named(tenants[1])}, "{metadata: {labels: {site: null}}}")
	s.WaitGone(s.claim(tenants[1]))
}

func TestABadShareIsNamedLosesNothingAndHeals(t *testing.T) {
	s := newSite(t, "badshare")
	tenant := s.tenants(1)[0]
	good := "readers: " + everyone
	s.settle(good)
	volume, claim := s.pair(tenant)

	invalid := string(provider.CodeInvalid)
	for spec, want := range map[string]struct{ reason, cause string }{
		"readers: {selector: {matchLabels: {site: 'a b'}}}":          {invalid, "spec.readers.selector"},
		good + ", claimLabels: {'a b': c}":                           {invalid, "spec.claimLabels"},
		good + ", parameters: {containor: x}":                        {invalid, "containor"},
		good + ", parameters: {subdirectory: 'a --tmp-path=/'}":      {invalid, "parameters.subdirectory"},
		good + ", parameters: {subdirectory: 2021}":                  {invalid, "quotes"},
		good + ", tenantKind: {apiVersion: v1, kind: Pod}":           {invalid, "namespaced"},
		good + ", tenantKind: {apiVersion: no.test/v1, kind: Tribe}": {v1alpha1.ReasonTenantKindMissing, "Tribe"},
	} {
		assert.Contains(t, s.WaitReason(s.grant(spec), want.reason).Message, want.cause)
		s.settle(good)
		s.unchanged(volume, claim)
	}
	s.Patch(s.share(), "{spec: {backend: nowhere}}")
	assert.Contains(t, s.WaitReason(s.share(), v1alpha1.ReasonBackendMissing).Message, "nowhere")
	s.settle(good)
	s.unchanged(volume, claim)
}

func TestTheSchemaRefusesWhatItCan(t *testing.T) {
	s := newSite(t, "schema")
	for spec, cause := range map[string]string{
		"revocation: Evict":                 "spec.revocation",
		"claimName: Upper":                  "spec.claimName",
		"volumeName: fixed":                 "spec.volumeName",
		"readers: {namespaces: ['a, b']}":   "spec.readers.namespaces[0]",
		"reader: {}":                        "reader",
		"readers: {selector: {site: typo}}": "site",
		"readers: {selector: {matchExpressions: [{key: a, operator: In}]}}": "need values",
	} {
		assert.ErrorContains(t, s.TryApply(s.manifest(s.name, spec)), cause)
	}
	for _, capacity := range []string{"0", `"0Gi"`, `"-1Gi"`, "lots", "10E", `"1e999999999"`, `"1e-999999999"`} {
		err := s.TryApply(`{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: schema},
  spec: {backend: b, capacity: ` + capacity + `}}`)
		assert.ErrorContains(t, err, "spec.capacity")
	}
}

func TestATakenNameIsLeftAlone(t *testing.T) {
	s := newSite(t, "taken")
	tenants := s.tenants(3)
	theirs := s.Apply(`
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: taken-0, name: taken},
  spec: {accessModes: [ReadOnlyMany], storageClassName: "", resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: pv-taken-1},
  spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteMany],
  claimRef: {namespace: taken-1, name: taken}, csi: {driver: blob.csi.azure.com, volumeHandle: x,
    volumeAttributes: {containerName: theirs}}}}`)
	mark := s.Mark()
	share := s.grant("volumeName: 'pv-{tenant}', readers: " + everyone)
	s.pair(tenants[2])
	s.WaitFor(share, func() bool { return share.Status.Bound == 1 })
	s.WaitReason(share, v1alpha1.ReasonConflict)
	require.Len(t, share.Status.Unsettled, 2)
	assert.Contains(t, share.Status.Unsettled[0].Message, "PersistentVolumeClaim taken-0/taken")
	assert.Contains(t, share.Status.Unsettled[1].Message, "PersistentVolume pv-taken-1")
	for _, write := range s.host.Writes(mark) {
		assert.NotRegexp(t, "taken-[01]", write.Namespace+write.Name)
	}

	s.Delete(theirs[0], theirs[1])
	s.WaitReady(share)
	s.waitVolumes(3)
}

func TestInBulkOneListingFindsTheTakenNames(t *testing.T) {
	s := newSite(t, "bulk")
	tenants := s.tenants(80)
	var taken []string
	for i := 0; i < len(tenants); i += 10 {
		taken = append(taken, tenants[i])
		s.Apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: ` + tenants[i] + `, name: bulk},
  spec: {accessModes: [ReadOnlyMany], storageClassName: "", resources: {requests: {storage: 1Gi}}}}`)
	}
	s.WaitReady(s.backendObject())
	s.host.WaitIdle()
	mark := s.Mark()
	share := s.grant("readers: " + everyone)
	s.WaitFor(share, func() bool { return int(share.Status.Bound) == len(tenants)-len(taken) })
	assert.Len(t, s.volumes(t, s.name), len(tenants)-len(taken))
	looked := sets.New[string]()
	for _, request := range s.host.Requests(mark) {
		assert.False(t, request.IsWrite() && slices.Contains(taken, request.Namespace), "%v", request)
		if request.Verb == "get" && request.Resource == "persistentvolumes" && request.Code == http.StatusNotFound {
			looked.Insert(request.Name)
		}
	}
	assert.Less(t, looked.Len(), len(tenants)-len(taken), "only the first and the last few are looked for by name")

	t.Run("newcomers cost no listing", func(t *testing.T) {
		mark := s.Mark()
		for i := range 20 {
			s.For(t).WaitExists(s.claim(s.Namespace(fmt.Sprint("bulk-late-", i),
				map[string]string{"site": s.name}).Name))
		}
		for _, request := range s.host.Requests(mark) {
			assert.False(t, request.Verb == "list" &&
				strings.HasPrefix(request.Resource, "persistentvolume"), "%v", request)
		}
	})
}

func TestATerminatingNamespaceIsNamed(t *testing.T) {
	s := newSite(t, "ending")
	tenants := s.tenants(2)
	ending := &corev1.Namespace{ObjectMeta: e2e.Named(tenants[0])}
	s.Patch(ending, "{metadata: {finalizers: [example.test/keep]}}")
	s.Delete(ending)

	share := s.grant("readers: " + everyone)
	s.pair(tenants[1])
	assert.Contains(t, s.WaitReason(share, v1alpha1.ReasonNamespaceTerminating).Message, tenants[0])
	s.Patch(ending, "{metadata: {finalizers: null}}")
	s.WaitReady(share)
	s.waitVolumes(1)
}
