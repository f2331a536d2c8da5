package azureblob_test

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	azureblob "github.com/orlop-storage/orlop/providers/azure-blob"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func accountSAS(t *testing.T, key string) string {
	credential, err := azblob.NewSharedKeyCredential(account, key)
	require.NoError(t, err)
	query, err := sas.AccountSignatureValues{
		ExpiryTime: time.Now().UTC().Add(time.Hour),
		Permissions: (&sas.AccountPermissions{
			Read: true, Write: true, Delete: true, List: true, Create: true,
		}).String(),
		ResourceTypes: (&sas.AccountResourceTypes{Service: true, Container: true, Object: true}).String(),
	}.SignWithSharedKey(credential)
	require.NoError(t, err)
	return query.Encode()
}

func TestEachWayToLogIn(t *testing.T) {
	server := storage(t)
	server.Login.Allow("principal", "right-proof")
	server.Login.Allow("workload", "right-proof")
	mount := config{"secretRef": config{"namespace": "csi", "name": "mount"}}

	for name, backendFor := range map[string]func(key, proof string) provider.Backend{
		"key": func(key, _ string) provider.Backend {
			return backendWith(t, nil, provider.Credentials{
				"azurestorageaccountname": account, "azurestorageaccountkey": key + "\n",
			})
		},
		"sas": func(key, _ string) provider.Backend {
			return backendWith(t, config{"auth": "sas"}, provider.Credentials{
				"azurestorageaccountname": account, "azurestorageaccountsastoken": "?" + accountSAS(t, key),
			})
		},
		"connection-key": func(key, _ string) provider.Backend {
			text := strings.Replace(server.ConnectionString(account), server.Key(account), key, 1)
			return backendWith(t, config{"endpoint": "", "mount": mount}, provider.Credentials{
				"azurestorageconnectionstring": text,
			})
		},
		"connection-sas": func(key, _ string) provider.Backend {
			text := "BlobEndpoint=" + server.Endpoint(account) + ";SharedAccessSignature=" + accountSAS(t, key)
			return backendWith(t, config{"endpoint": "", "mount": mount}, provider.Credentials{
				"azurestorageconnectionstring": text,
			})
		},
		"service-principal": func(_, proof string) provider.Backend {
			return backendWith(t,
				config{
					"auth": "servicePrincipal", "account": account, "tenantID": "entra", "clientID": "principal",
					"authorityHost": server.Login.URL,
				},
				provider.Credentials{"azurestoragespnclientsecret": proof})
		},
		"workload-identity": func(string, string) provider.Backend {
			return backendWith(t, config{"auth": "workloadIdentity", "mount": mount}, nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := azureblob.New()
			logIn := func(key, proof string) (provider.Backend, provider.CheckBackendResponse, error) {
				_, err := p.Configure(t.Context(), provider.ConfigureRequest{Settings: map[string]string{
					"AZURE_TENANT_ID": "entra", "AZURE_CLIENT_ID": "workload", "AZURE_AUTHORITY_HOST": server.Login.URL,
					"AZURE_FEDERATED_TOKEN_FILE": testbed.WriteFile(t, t.TempDir(), "token", []byte(proof)),
				}})
				require.NoError(t, err)
				backend := backendFor(key, proof)
				response, err := p.CheckBackend(t.Context(), provider.CheckBackendRequest{Backend: backend})
				return backend, response, err
			}

			const wrongKey = "d3Jvbmcta2V5"
			_, _, err := logIn(wrongKey, "wrong-proof")
			require.Equal(t, provider.CodeDenied, provider.CodeOf(err), "%v", err)
			for _, secret := range []string{wrongKey, "wrong-proof", "sig="} {
				assert.NotContains(t, err.Error(), secret)
			}

			backend, checked, err := logIn(server.Key(account), "right-proof")
			require.NoError(t, err)
			assert.Equal(t, "acct1.blob.core.windows.net", checked.ID)

			volume := provider.Volume{Name: "by-" + name, Share: provider.Share{Name: name}, ShareUID: "uid"}
			ensured, err := p.EnsureVolumes(t.Context(), provider.EnsureVolumesRequest{
				Backend: backend, Volumes: []provider.Volume{volume},
			})
			require.NoError(t, err)
			assert.Equal(t, []provider.VolumeResult{{Created: true}}, ensured.Results)
			assert.Contains(t, server.Containers(t, account), volume.Name)

			_, err = p.DeleteVolume(t.Context(), provider.DeleteVolumeRequest{Backend: backend, Volume: volume})
			require.NoError(t, err)
			assert.NotContains(t, server.Containers(t, account), volume.Name)
		})
	}
	assert.Equal(t, 1, server.Login.Issued("principal"), "a token is reused")
	assert.Equal(t, 1, server.Login.Issued("workload"), "a token is reused")
}

func TestAMissingTokenFileIsNamed(t *testing.T) {
	p := azureblob.New()
	path := t.TempDir() + "/absent"
	_, err := p.Configure(t.Context(), provider.ConfigureRequest{
		Settings: map[string]string{"AZURE_FEDERATED_TOKEN_FILE": path},
	})
	require.NoError(t, err)
	_, err = p.CheckBackend(t.Context(), provider.CheckBackendRequest{Backend: backendWith(t, config{
		"auth": "workloadIdentity", "tenantID": "entra", "clientID": "other", "authorityHost": storage(t).Login.URL,
		"container": "unused",
	}, nil)})
	assert.ErrorContains(t, err, path+" cannot be read")
}

func TestAnUnknownAccountIsNamed(t *testing.T) {
	secret := keySecret(t)
	secret["azurestorageaccountname"] = "nobody"
	_, err := azureblob.New().CheckBackend(t.Context(), provider.CheckBackendRequest{
		Backend: backendWith(t, config{"endpoint": storage(t).URL + "/{account}"}, secret),
	})
	require.ErrorContains(t, err, "account nobody")
	assert.Equal(t, provider.CodeNotFound, provider.CodeOf(err))
}

// ensureHomes asks as Orlop does, with a call for each tenant and all at once.
// It returns the containers that were made.
func ensureHomes(t *testing.T, p *azureblob.Provider, backend provider.Backend, tenants []string) (created []string) {
	var mu sync.Mutex
	var calls sync.WaitGroup
	share := provider.Share{Name: "home", PerTenant: true}
	for _, tenant := range tenants {
		planned, err := p.PlanVolume(t.Context(), provider.PlanVolumeRequest{
			Backend: backend, Share: share, Tenant: tenant,
		})
		require.NoError(t, err)
		calls.Go(func() {
			ensured, err := p.EnsureVolumes(t.Context(), provider.EnsureVolumesRequest{
				Backend: backend, Volumes: []provider.Volume{
					{Name: planned.Volume, Share: share, ShareUID: "uid", Tenant: tenant},
				},
			})
			if assert.NoError(t, err) && assert.Nil(t, ensured.Results[0].Err) && ensured.Results[0].Created {
				mu.Lock()
				defer mu.Unlock()
				created = append(created, planned.Volume)
			}
		})
	}
	calls.Wait()
	return created
}

func TestOneListingServesEveryTenant(t *testing.T) {
	server, backend := storage(t), backendWith(t, nil, keySecret(t))
	tenants := []string{"a", "aaa", "a-b", "a--b", strings.Repeat("n", 63), strings.Repeat("n", 62) + "m"}
	for i := range 40 {
		tenants = append(tenants, fmt.Sprint("team-", i))
	}
	created := ensureHomes(t, azureblob.New(), backend, tenants)
	require.Len(t, created, len(tenants))

	restarted, before := azureblob.New(), len(server.Requests(t))
	assert.Empty(t, ensureHomes(t, restarted, backend, tenants))
	requests := server.Requests(t)[before:]
	require.Len(t, requests, 1)
	listing, err := url.Parse(requests[0].URI)
	require.NoError(t, err)
	assert.Equal(t, "list", listing.Query().Get("comp"))

	_, err = containerClient(t, created[0]).Delete(t.Context(), nil)
	require.NoError(t, err)
	e2e.Eventually(t, func(attempt testbed.T) {
		_, err := restarted.CheckBackend(t.Context(), provider.CheckBackendRequest{Backend: backend})
		require.NoError(attempt, err)
		assert.Equal(attempt, created[:1], ensureHomes(t, restarted, backend, tenants))
	})
}
