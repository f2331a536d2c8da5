package azureblob

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/orlop-storage/orlop/core/provider"
)

const (
	nameKey = "azurestorageaccountname"
	keyKey  = "azurestorageaccountkey"
	sasKey  = "azurestorageaccountsastoken"
)

func TestSecretsThatNoPodCouldMountWith(t *testing.T) {
	type data = provider.Credentials
	sas := func(query string) data { return data{sasKey: "?sig=signature&" + query} }
	ref := provider.SecretRef{Namespace: "csi", Name: "mount"}
	for name, tc := range map[string]struct {
		auth        string
		secret      data
		fault       string
		writersOnly bool
	}{
		"a key":                   {secret: data{keyKey: testKey + "\n"}},
		"the driver's other keys": {secret: data{"AccountName": "acct1", "accountkey": testKey}},
		"a principal, unsaid":     {secret: data{"azurestoragespnclientsecret": "proof"}},
		"an account SAS":          {auth: "sas", secret: sas("ss=bf&srt=co&sp=rwl&se=2999-01-01")},
		"a stored policy":         {auth: "sas", secret: sas("sr=c&si=policy")},
		"empty":                   {secret: data{}, fault: "has no key " + keyKey},
		"a key for a SAS":         {auth: "sas", secret: data{keyKey: testKey}, fault: "has no key " + sasKey},
		"no principal":            {auth: "servicePrincipal", secret: data{keyKey: testKey}, fault: "spnclientsecret"},
		"not base64":              {secret: data{keyKey: "not base64"}, fault: "not base64"},
		"another account":         {secret: data{nameKey: "acct2", keyKey: testKey}, fault: "another account"},
		"a byte-order mark":       {secret: data{keyKey: "\ufeff" + testKey}, fault: "byte-order mark"},
		"a URL": {
			auth: "sas", secret: data{sasKey: "https://a/?sig=signature"}, fault: "not a query string",
		},
		"no objects":    {auth: "sas", secret: sas("ss=b&srt=sc&sp=rwdlc"), fault: "srt=o"},
		"no containers": {auth: "sas", secret: sas("ss=b&srt=o&sp=rwdlc"), fault: "srt=c"},
		"files only":    {auth: "sas", secret: sas("ss=f&srt=sco&sp=rwdlc"), fault: "ss=b"},
		"one blob":      {auth: "sas", secret: sas("sr=b&sp=rwl"), fault: "one blob"},
		"no listing":    {auth: "sas", secret: sas("sr=c&sp=rw"), fault: "sp=rl"},
		"expired": {
			auth: "sas", secret: sas("sr=c&sp=rwl&se=2020-01-01T10%3A00Z"), fault: "expired at 2020-01-01T10:00:00Z",
		},
		"too early": {
			auth: "sas", secret: sas("sr=c&sp=rwl&st=2999-01-01T00:00:00Z"), fault: "not valid until",
		},
		"read-only": {auth: "sas", secret: sas("sr=c&sp=rl"), fault: "sp=w", writersOnly: true},
	} {
		t.Run(name, func(t *testing.T) {
			config := `{"account": "acct1", "mount": {"auth": "` + tc.auth +
				`", "secretRef": {"namespace": "csi", "name": "mount"}}}`
			resp, err := New().CheckMounts(t.Context(), provider.CheckMountsRequest{
				Backend: provider.Backend{Config: provider.Config(config)},
				Secrets: []provider.MountSecret{{Secret: ref, Credentials: tc.secret}},
			})
			require.NoError(t, err)
			assert.Equal(t, []provider.SecretRef{ref}, resp.Needs)
			if tc.fault == "" {
				assert.Empty(t, resp.Faults)
				return
			}
			require.Len(t, resp.Faults, 1)
			assert.ErrorContains(t, resp.Faults[0].Err, tc.fault)
			assert.NotContains(t, resp.Faults[0].Err.Message, "signature")
			assert.Equal(t, tc.writersOnly, resp.Faults[0].WritersOnly)
		})
	}
}

func TestASASWithoutObjectsServesOnlyToMakeContainers(t *testing.T) {
	s := newStub(t)
	check := func(more string) error {
		backend := s.backend("main")
		backend.Config = provider.Config(`{"auth": "sas", "endpoint": "` + s.url + `"` + more + `}`)
		backend.Credentials = provider.Credentials{nameKey: "acct1", sasKey: "ss=b&srt=sc&sp=rwdlc&sig=signature"}
		return s.check(t, backend)
	}
	const mount = `, "mount": {"auth": "managedIdentity", "clientID": "nodes"}`
	assert.ErrorContains(t, check(""), "srt=o")
	assert.ErrorContains(t, check(mount+`, "container": "backups"`), "srt=o")
	assert.NoError(t, check(mount))
}

func TestCredentialsAsEditorsSaveThemLogOrlopInAndNotTheDriver(t *testing.T) {
	wide := func(text string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text + "\r\n")
		require.NoError(t, err)
		return encoded
	}
	for _, saved := range []func(string) string{wide, func(text string) string { return "\ufeff" + text + "\r\n" }} {
		s := newStub(t)
		backend := s.backend("main")
		backend.Credentials = provider.Credentials{nameKey: saved("acct1"), keyKey: saved(testKey)}
		require.NoError(t, s.check(t, backend))

		resp, err := s.CheckMounts(t.Context(), provider.CheckMountsRequest{Backend: backend})
		require.NoError(t, err)
		assert.ErrorContains(t, resp.Faults.For(provider.Mount{NodeStageSecret: backend.Secret}, true), "plain UTF-8")
	}
}
