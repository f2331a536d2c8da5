package azureblob

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
)

// inMemory answers requests itself, and never opens a connection.
type inMemory http.HandlerFunc

func (handle inMemory) Do(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	handle(recorder, request)
	response := recorder.Result()
	response.Request = request
	return response, nil
}

func TestManagedIdentityAsksForItsOwnToken(t *testing.T) {
	var asked, presented, host string
	p := New()
	p.accounts.Transport = inMemory(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("comp") == "list" {
			presented, host = r.Header.Get("Authorization"), r.URL.Host
			_, _ = w.Write([]byte("<EnumerationResults><Containers/></EnumerationResults>"))
			return
		}
		asked = r.URL.Query().Get("client_id")
		_, _ = w.Write([]byte(`{"access_token": "the-token", "expires_in": "3600", "token_type": "Bearer"}`))
	})

	response, err := p.CheckBackend(t.Context(), provider.CheckBackendRequest{Backend: provider.Backend{
		Name: "main", Config: provider.Config(
			`{"account": "acct1", "cloud": "china", "auth": "managedIdentity", "clientID": "identity-1"}`),
	}})
	require.NoError(t, err)
	assert.Equal(t, "identity-1", asked)
	assert.Equal(t, "Bearer the-token", presented)
	assert.Equal(t, "acct1.blob.core.chinacloudapi.cn", host)
	assert.Equal(t, host, response.ID)
}
