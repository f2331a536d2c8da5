package rest

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
)

const (
	tokenHeader = "X-Auth-Token"

	// A refused password waits this long for its next try, doubling. An array
	// can be set to lock an account after a few. A changed Secret gets a new
	// client, and so does not wait.
	firstLoginBackoff   = 2 * time.Minute
	longestLoginBackoff = 30 * time.Minute
)

type session struct {
	token string
	root  string

	loginBackoff time.Duration
	nextLogin    time.Time
}

// logIn gets a token unless there is one. Its expiry is not parsed: the
// array refuses an expired one, and the client then logs in again.
func (c *Client) logIn(ctx context.Context) error {
	if c.token != "" {
		return nil
	}
	if time.Now().Before(c.nextLogin) {
		return c.loginRefused()
	}
	header := http.Header{"X-Auth-Username": {c.endpoint.Username}, "X-Auth-Password": {c.endpoint.Password}}
	for _, root := range []string{"/rest/v1/", "/rest/"} {
		got, err := c.send(ctx, request{command: "auth", path: root + "auth", header: header})
		switch {
		case err != nil:
			return err
		case got.status == http.StatusNotFound:
			continue
		case got.denied() || got.refusal != nil:
			c.loginBackoff = min(max(2*c.loginBackoff, firstLoginBackoff), longestLoginBackoff)
			c.nextLogin = time.Now().Add(c.loginBackoff)
			return c.loginRefused()
		case got.status != http.StatusOK:
			return c.unexpected("the login", got)
		}
		var issued struct {
			Token string `json:"token"`
		}
		if json.Unmarshal(got.body, &issued) != nil || issued.Token == "" {
			break
		}
		c.session = session{token: issued.Token, root: root}
		return nil
	}
	return provider.Errorf(provider.CodeUnavailable,
		"%s is not the REST service of a Storage Virtualize array; check management_address and config.port, "+
			"and that the firmware is 8.1.3 or later", c.endpoint.Address)
}

func (c *Client) loginRefused() error {
	err := provider.Errorf(provider.CodeDenied,
		"the array at %s refused the password of user %s; correct the Secret, which is tried at once. "+
			"This password is tried again only slowly, so as not to lock the account",
		c.endpoint.Address, c.endpoint.Username)
	err.RetryAfter = time.Until(c.nextLogin)
	return err
}
