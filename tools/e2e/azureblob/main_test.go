// Package azureblob_test runs the azure-blob provider against Azurite. It needs
// no cluster.
package azureblob_test

import (
	"encoding/json"
	"io"
	"maps"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

const account = "acct1"

func TestMain(m *testing.M) { e2e.Main(m, e2e.Options{}) }

var storage = e2e.Once(func(t testbed.T) *azurite.Server {
	return azurite.Start(t, azurite.Options{TLS: true})
})

type config = map[string]any

// backendWith returns a Backend on Azurite. Secret may be nil.
func backendWith(t *testing.T, more config, secret provider.Credentials) provider.Backend {
	t.Helper()
	all := config{"endpoint": storage(t).Endpoint(account), "caBundle": string(storage(t).Cert.PEM)}
	maps.Copy(all, more)
	encoded, err := json.Marshal(all)
	require.NoError(t, err)
	backend := provider.Backend{Name: "main", Config: encoded, Credentials: secret}
	if secret != nil {
		backend.Secret = provider.SecretRef{Namespace: "orlop-system", Name: "main"}
	}
	return backend
}

func keySecret(t *testing.T) provider.Credentials {
	return provider.Credentials{"azurestorageaccountname": account, "azurestorageaccountkey": storage(t).Key(account)}
}

func containerClient(t *testing.T, name string) *container.Client {
	return storage(t).Client(t, account).ServiceClient().NewContainerClient(name)
}

func newContainer(t *testing.T, name string) *container.Client {
	t.Helper()
	client := containerClient(t, name)
	_, err := client.Create(t.Context(), nil)
	require.NoError(t, err)
	return client
}

func readAll(t *testing.T, body io.ReadCloser) []byte {
	t.Helper()
	defer body.Close()
	data, err := io.ReadAll(body)
	require.NoError(t, err)
	return data
}
