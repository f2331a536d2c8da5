package rest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/config"
)

// The simulator tests what an array does. These servers are not arrays, or are
// odder than it can be.
func clientOf(t *testing.T, command http.HandlerFunc) *Client {
	mux := http.NewServeMux()
	mux.HandleFunc("/", command)
	mux.HandleFunc("/rest/v1/auth", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"token":"the-token"}`)
	})
	server := httptest.NewTLSServer(mux)
	t.Cleanup(server.Close)
	cfg := config.Config{InsecureSkipVerify: true, CommandsPerSecond: 1000}
	client, err := NewClient(Endpoint{
		Address: server.Listener.Addr().String(), Username: "u", Password: "hunter2!", Config: cfg,
	}, NewPacer(time.Time{}))
	require.NoError(t, err)
	return client
}

func TestCodeDecidesWhateverTheStatus(t *testing.T) {
	for _, status := range []int{200, 400, 403, 404, 409, 500} {
		client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, `"error code: 1, error text: CMMVC5754E no hunter2! for the-token"`)
		})
		_, err := client.List(t.Context(), "lshost", "a", nil)
		assert.Equal(t, provider.CodeNotFound, provider.CodeOf(err), status)
		assert.EqualError(t, err, "the array refused lshost: CMMVC5754E no [redacted] for [redacted]")
	}
}

func TestHostMayBeNamedLikeACode(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, ` {"name":"CMMVC5754E","id":7}`)
	})
	rows, err := client.List(t.Context(), "lshost", "", nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"CMMVC5754E", "7"}, []string{rows[0].Get("name"), rows[0].Get("id")})
}

func TestRedirectIsNotFollowed(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/rest/v1/lshost/a%20b%3Ac", r.URL.EscapedPath())
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	})
	_, err := client.List(t.Context(), "lshost", "a b:c", nil)
	assert.ErrorContains(t, err, "HTTP 307")
}

func TestLongRetryAfterHoldsEveryCaller(t *testing.T) {
	client := clientOf(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/rest/v1/lshost", r.URL.Path, "nothing is sent during the hold")
		w.Header().Set("Retry-After", "200")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	for _, command := range []string{"lshost", "lssystem"} {
		_, err := client.List(t.Context(), command, "", nil)
		var failure *provider.Error
		require.ErrorAs(t, err, &failure)
		assert.Equal(t, provider.CodeThrottled, failure.Code)
		assert.Greater(t, failure.RetryAfter, time.Minute)
	}
}

func TestPenaltyDoublesUpToItsCap(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	client, err := NewClient(Endpoint{
		Address: server.Listener.Addr().String(),
		Config:  config.Config{InsecureSkipVerify: true, CommandsPerSecond: 1000},
	}, nil)
	require.NoError(t, err)
	for _, minutes := range []time.Duration{2, 4, 8, 16, 30, 30} {
		client.nextLogin = time.Time{}
		client.SetPacer(NewPacer(time.Time{}))
		assert.Equal(t, provider.CodeDenied, provider.CodeOf(client.logIn(t.Context())))
		assert.Equal(t, minutes*time.Minute, client.loginBackoff)
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add([]byte(`{"name":"a","nodes":{"WWPN":"1"}}`))
	f.Add([]byte(`[{"id":2},null]`))
	f.Add([]byte(`"Command error occurred; error code 1: CMMVC5867E text "`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if refusal := parseRefusal("lshost", body); refusal != nil {
			assert.Contains(t, refusal.Text, "CMMVC"+refusal.Code)
		}
		rows, err := parseRows(body)
		if err == nil {
			assert.True(t, json.Valid(body))
		}
		for _, row := range rows {
			if ports, err := row.Rows("nodes"); err != nil {
				assert.Empty(t, ports)
			}
		}
	})
}
