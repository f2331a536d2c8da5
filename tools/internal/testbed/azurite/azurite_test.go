package azurite_test

import (
	"net/http"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

func TestAccountsAreApartCountedAndLasting(t *testing.T) {
	server := azurite.Start(t, azurite.Options{Accounts: []string{"one", "two"}, Persistent: true})
	_, err := server.Client(t, "one").CreateContainer(t.Context(), "census", nil)
	require.NoError(t, err)
	assert.Equal(t, []azurite.Request{
		{Method: http.MethodPut, URI: "/one/census?restype=container", Code: http.StatusCreated},
	}, server.Requests(t))

	server.Stop(t)
	server.Start(t)
	assert.Equal(t, []string{"census"}, server.Containers(t, "one"))
	assert.Empty(t, server.Containers(t, "two"))
}

func TestServicePrincipalLogsIn(t *testing.T) {
	server := azurite.Start(t, azurite.Options{TLS: true})
	server.Login.Allow("app", "right")
	create := func(secret string) error {
		login := azidentity.ClientSecretCredentialOptions{DisableInstanceDiscovery: true}
		login.Cloud.ActiveDirectoryAuthorityHost, login.Transport = server.Login.URL, server.HTTP
		credential, err := azidentity.NewClientSecretCredential("tenant", "app", secret, &login)
		require.NoError(t, err)
		client, err := azblob.NewClient(server.Endpoint("acct1"), credential, server.ClientOptions())
		require.NoError(t, err)
		_, err = client.CreateContainer(t.Context(), "census", nil)
		return err
	}

	require.ErrorContains(t, create("wrong"), "invalid_client")
	require.NoError(t, create("right"))
	assert.Equal(t, 1, server.Login.Issued("app"))
	assert.Equal(t, []string{"census"}, server.Containers(t, "acct1"))
}
