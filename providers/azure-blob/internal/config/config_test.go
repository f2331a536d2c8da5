package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
)

const key = "c2VjcmV0LWtleQ=="

type data = provider.Credentials

// resolve makes every check that needs no call.
func resolve(config string, secret data) (Login, error) {
	backend := provider.Backend{Name: "main", Config: provider.Config(config), Credentials: secret}
	if secret != nil {
		backend.Secret = provider.SecretRef{Namespace: "ns", Name: "creds"}
	}
	b, err := Parse(backend.Config)
	if err != nil {
		return Login{}, err
	}
	login, err := b.Login(backend, nil)
	if err != nil {
		return Login{}, err
	}
	return login, b.CheckMount(backend, login)
}

func TestLoginFindsTheAccount(t *testing.T) {
	const mount = `"mount": {"secretRef": {"namespace": "ns", "name": "mount"}}`
	byKey := data{KeyAccountName: "acct1\n", keyAccountKey: key + "\r\n"}
	for name, tc := range map[string]struct {
		config  string
		secret  data
		url, id string
	}{
		"public": {``, byKey, "https://acct1.blob.core.windows.net", "acct1.blob.core.windows.net"},
		"sovereign": {
			`{"cloud": "usGovernment"}`, byKey, "https://acct1.blob.core.usgovcloudapi.net",
			"acct1.blob.core.usgovcloudapi.net",
		},
		"emulator": {
			`{"endpoint": "http://127.0.0.1:1/{account}/"}`, byKey, "http://127.0.0.1:1/acct1",
			"acct1.blob.core.windows.net",
		},
		"private endpoint": {
			`{"endpoint": "https://acct1.privatelink.blob.core.chinacloudapi.cn"}`, byKey,
			"https://acct1.privatelink.blob.core.chinacloudapi.cn", "acct1.blob.core.chinacloudapi.cn",
		},
		"connection string in any case": {
			`{` + mount + `}`, data{
				keyConnectionString: "accountname=acct1; ACCOUNTKEY=" + key + ";EndpointSuffix=core.chinacloudapi.cn;",
			},
			"https://acct1.blob.core.chinacloudapi.cn", "acct1.blob.core.chinacloudapi.cn",
		},
		"connection string with a SAS": {
			`{` + mount + `}`, data{
				keyConnectionString: "BlobEndpoint=https://acct1.blob.core.windows.net/;" +
					"SharedAccessSignature=sv=1&sig=x",
			},
			"https://acct1.blob.core.windows.net", "acct1.blob.core.windows.net",
		},
	} {
		t.Run(name, func(t *testing.T) {
			login, err := resolve(tc.config, tc.secret)
			require.NoError(t, err)
			assert.Equal(t, tc.url, login.URL)
			assert.Equal(t, tc.id, login.ID())
		})
	}
}

func TestBadBackendsNameTheirFault(t *testing.T) {
	byKey := data{KeyAccountName: "acct1", keyAccountKey: key}
	principal := data{KeyAccountName: "acct1", keyClientSecret: "hidden", keyClientID: "c", keyTenantID: "t"}
	for _, tc := range []struct {
		config string
		secret data
		want   string
	}{
		{`{"endpiont": "x"}`, byKey, "endpiont"},
		{`{"endpoint": "acct1.example"}`, byKey, "config.endpoint"},
		{`{"endpoint": "https://acct1.blob.example/?sig=hidden"}`, byKey, "a SAS belongs in the Secret"},
		{
			`{"endpoint": "http://127.0.0.1:1/acct2"}`, byKey,
			"is for account acct1, but the config leads to account acct2",
		},
		{`{"account": "acct2"}`, byKey, "is for account acct1"},
		{`{"account": "evil.example/"}`, byKey, "config.account"},
		{`{"cloud": "moon"}`, byKey, "config.cloud"},
		{`{"auth": "password"}`, byKey, "config.auth"},
		{`{"caBundle": "text"}`, byKey, "config.caBundle"},
		{`{"authorityHost": "http://login.example"}`, byKey, "config.authorityHost"},
		{`{"container": "Backups"}`, byKey, "config.container"},
		{`{"container": "backups", "prefix": "../x"}`, byKey, "config.prefix"},
		{``, nil, "config.account: is required"},
		{``, data{}, "Secret ns/creds has no key azurestorageaccountkey"},
		{``, data{keyAccountKey: key}, "Secret ns/creds has no key azurestorageaccountname"},
		{``, data{KeyAccountName: "hidden/key=", keyAccountKey: key}, "does not name a storage account"},
		{``, data{KeyAccountName: "acct1", keyAccountKey: "hidden!"}, "not base64"},
		{`{"auth": "sas"}`, byKey, "has no key azurestorageaccountsastoken"},
		{
			`{"auth": "sas"}`, data{
				KeyAccountName: "acct1", keySAS: "https://x.example/?sv=1&sig=hidden",
			}, "not the whole URL",
		},
		{``, data{keyConnectionString: "AccountName=acct1;AccountKey="}, "neither AccountKey nor"},
		{`{"auth": "servicePrincipal"}`, data{KeyAccountName: "acct1", keyClientSecret: "hidden"}, "config.clientID"},
		{`{"auth": "servicePrincipal", "endpoint": "http://127.0.0.1:1/acct1"}`, principal, "must be https"},
		{`{"auth": "workloadIdentity", "account": "acct1"}`, nil, "AZURE_FEDERATED_TOKEN_FILE"},

		// These could provision, and the CSI driver could not mount with them.
		{``, data{KeyAccountName: "acct1", keySAS: "sig=hidden"}, "config.auth: must be sas"},
		{``, principal, "config.auth: must be servicePrincipal"},
		{``, data{keyConnectionString: "AccountName=acct1;AccountKey=" + key}, "config.mount: is required"},
		{`{"endpoint": "http://127.0.0.1:1/acct1"}`, data{keyAccountKey: key}, "which the CSI driver needs"},
		{`{"auth": "managedIdentity", "account": "acct1"}`, nil, "config.mount: is required"},
		{`{"mount": {}}`, byKey, "config.mount.secretRef"},
		{`{"readerMount": {"auth": "connectionString"}}`, byKey, "config.readerMount.auth"},
		{`{"mount": {"auth": "workloadIdentity"}}`, byKey, "config.mount.clientID"},
		{
			`{"mount": {"auth": "managedIdentity", "clientID": "c", "attributes": {"ContainerName": "x"}}}`,
			byKey, "Orlop's to set",
		},
		{
			`{"mount": {"auth": "managedIdentity", "clientID": "c", "attributes": {"a": "1", "A": "2"}}}`,
			byKey, "two spellings",
		},
	} {
		t.Run(tc.want, func(t *testing.T) {
			_, err := resolve(tc.config, tc.secret)
			require.ErrorContains(t, err, tc.want)
			assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err))
			assert.NotContains(t, err.Error(), "hidden")
		})
	}
}
