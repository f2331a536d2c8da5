package arraysim

import (
	"crypto/hmac"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"
)

const loginCommand = "auth"

type token struct {
	expires time.Time
	used    time.Time
}

// SetPassword changes the password. Tokens stay valid.
func (a *Array) SetPassword(password string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.password = password
}

// ExpireTokens ends every token.
func (a *Array) ExpireTokens() {
	a.mu.Lock()
	defer a.mu.Unlock()
	clear(a.tokens)
}

func (a *Array) login(req request) reply {
	if req.Body != "" {
		return a.malformed("a login has no body")
	}
	if req.header.Get("X-Auth-Username") != a.options.Username || req.header.Get("X-Auth-Password") != a.password {
		a.stats.FailedLogins++
		return a.refusal(http.StatusForbidden)
	}
	now := time.Now()
	expires := now.Add(a.options.Limits.TokenLife)
	text := strings.ToLower(randomHex(32))
	if req.v1 && !a.has(OpaqueTokens) {
		text = a.jwt(now, expires)
	}
	a.tokens[text] = &token{expires: expires}
	return jsonReply(http.StatusOK, row{"token": text})
}

func (a *Array) jwt(issued, expires time.Time) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"iat":%d,"exp":%d,"jti":%q,"sv":{"user":%q}}`,
		issued.Unix(), expires.Unix(), randomHex(16), a.options.Username)
	signed := encode([]byte(`{"alg":"HS512","typ":"JWT"}`)) + "." + encode(claims)
	mac := hmac.New(sha512.New, a.signingKey)
	mac.Write([]byte(signed))
	return signed + "." + encode(mac.Sum(nil))
}

// checkToken returns the status that refuses a command's token, or 0.
func (a *Array) checkToken(text string) int {
	now := time.Now()
	presented := a.tokens[text]
	if presented == nil || now.After(presented.expires) {
		if text == "" || a.has(ExpiryIs401) {
			return http.StatusUnauthorized
		}
		return http.StatusForbidden
	}
	others := 0
	for _, other := range a.tokens {
		if other != presented && now.Sub(other.used) < time.Second {
			others++
		}
	}
	if others >= a.options.Limits.TokensInUse {
		a.stats.Violations++
		return http.StatusTooManyRequests
	}
	presented.used = now
	return 0
}
