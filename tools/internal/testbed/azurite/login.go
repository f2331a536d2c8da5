package azurite

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// Login stands in for Microsoft Entra ID, for any tenant. Clients must turn
// instance discovery off, or the SDK asks Microsoft about it.
type Login struct {
	// URL is the authority host.
	URL string

	mu     sync.Mutex
	proofs map[string]string
	issued map[string]int
}

func startLogin(t testbed.T, cert testbed.Certificate) *Login {
	l := &Login{proofs: map[string]string{}, issued: map[string]int{}}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{tenant}/v2.0/.well-known/openid-configuration", l.describe)
	mux.HandleFunc("POST /{tenant}/oauth2/v2.0/token", l.issue)
	server := httptest.NewUnstartedServer(mux)
	server.TLS = cert.TLS.Clone()
	server.StartTLS()
	t.Cleanup(server.Close)
	l.URL = server.URL
	return l
}

// Allow lets a client log in with proof, which is its secret or the content of
// its federated token file. It replaces the client's earlier proof.
func (l *Login) Allow(clientID, proof string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.proofs[clientID] = proof
}

// Issued returns the number of tokens that a client was given.
func (l *Login) Issued(clientID string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.issued[clientID]
}

func (l *Login) describe(w http.ResponseWriter, r *http.Request) {
	base := "https://" + r.Host + "/" + r.PathValue("tenant")
	answer(w, http.StatusOK, map[string]string{
		"issuer":                 base + "/v2.0",
		"authorization_endpoint": base + "/oauth2/v2.0/authorize",
		"token_endpoint":         base + "/oauth2/v2.0/token",
	})
}

func (l *Login) issue(w http.ResponseWriter, r *http.Request) {
	if r.PostFormValue("grant_type") != "client_credentials" ||
		!strings.Contains(r.PostFormValue("scope"), audience+"/.default") {
		answer(w, http.StatusBadRequest, map[string]string{
			"error": "invalid_request", "error_description": "wrong grant type or scope",
		})
		return
	}
	if !l.admit(r.PostFormValue("client_id"), r.PostFormValue("client_secret")+r.PostFormValue("client_assertion")) {
		answer(w, http.StatusUnauthorized, map[string]string{
			"error": "invalid_client", "error_description": "AADSTS7000215: Invalid client secret provided.",
		})
		return
	}
	answer(w, http.StatusOK, map[string]any{
		"token_type": "Bearer", "expires_in": lifetime, "access_token": token(r.PathValue("tenant")),
	})
}

func (l *Login) admit(clientID, proof string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if want, known := l.proofs[clientID]; !known || proof != want {
		return false
	}
	l.issued[clientID]++
	return true
}

const (
	audience = "https://storage.azure.com"
	lifetime = 3600 // seconds
)

// token returns a JWT with the claims that Azurite checks. It checks no signature.
func token(tenant string) string {
	now := time.Now().Unix()
	claims := fmt.Sprintf(`{"aud":%q,"iss":%q,"iat":%d,"nbf":%[3]d,"exp":%d}`,
		audience, "https://sts.windows.net/"+tenant+"/", now-60, now+lifetime)
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"RS256","typ":"JWT"}`)) + "." + encode([]byte(claims)) + "." +
		encode([]byte("unsigned"))
}

func answer(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // Only a client that has left can fail this.
}
