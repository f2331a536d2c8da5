package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
)

func TestResticGetsAKeyOrASASAndNothingElse(t *testing.T) {
	const url = "https://acct.blob.core.windows.net"
	got, err := Backend{Container: "vault", Prefix: "/site/a/"}.Restic(Login{Account: "acct", URL: url, SAS: "sig=x"})
	require.NoError(t, err)
	assert.Equal(t, "azure:vault:/site/a/", got.Root)
	assert.Equal(t, provider.Credentials{
		"AZURE_ACCOUNT_NAME": "acct", "AZURE_ENDPOINT_SUFFIX": "core.windows.net", "AZURE_ACCOUNT_SAS": "sig=x",
	}, got.Credentials)

	for field, login := range map[string]Login{
		"secretRef":       {Account: "acct", URL: url, Auth: AuthManagedIdentity},
		"config.endpoint": {Account: "acct", URL: "http://127.0.0.1:10000/acct", Key: "a2V5"},
	} {
		_, err := Backend{Container: "vault"}.Restic(login)
		assert.ErrorContains(t, err, field)
	}
}
