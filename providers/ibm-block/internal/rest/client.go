// Package rest speaks to the REST service of a Storage Virtualize array.
package rest

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/config"
)

const (
	requestTimeout = 30 * time.Second
	largestAnswer  = 16 << 20
	// throttledTries is how often a throttled request is sent before the caller
	// is told to come back.
	throttledTries = 3
	longestRetry   = 5 * time.Minute
)

// Endpoint is where an array is, and how to log in.
type Endpoint struct {
	// Address is host:port.
	Address            string
	Username, Password string
	Config             config.Config
}

// dial takes the IPv4 address of an array that has both kinds, since its REST
// service is on no other. A proxy is reached as usual.
func (e Endpoint) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if address == e.Address {
		network = "tcp4"
	}
	return (&net.Dialer{Timeout: requestTimeout}).DialContext(ctx, network, address)
}

// Options are a command's. A value is a string, or true for a flag.
type Options map[string]any

// Client runs commands with one login.
type Client struct {
	endpoint Endpoint
	http     *http.Client
	pacer    atomic.Pointer[Pacer]

	// busy guards session, and so allows one login at a time.
	busy *semaphore.Weighted
	session
}

// NewClient returns a client that has sent nothing yet.
func NewClient(endpoint Endpoint, pacer *Pacer) (*Client, error) {
	trust, err := tlsConfig(endpoint.Config)
	if err != nil {
		return nil, err
	}
	c := &Client{endpoint: endpoint, busy: semaphore.NewWeighted(1), http: &http.Client{
		Timeout: requestTimeout,
		// A redirect would take the password elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		// HTTP/1.1 gives up a connection when a request on it times out.
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DialContext: endpoint.dial, TLSClientConfig: trust,
			IdleConnTimeout: time.Minute,
		},
	}}
	c.SetPacer(pacer)
	return c, nil
}

// SetPacer makes the client share a pacer, once it is known to share an array.
func (c *Client) SetPacer(pacer *Pacer) { c.pacer.Store(pacer) }

// Rate returns the most commands that the client sends in a second.
func (c *Client) Rate() int { return c.endpoint.Config.CommandsPerSecond }

// List runs a command that reads. The object may be empty.
func (c *Client) List(ctx context.Context, command, object string, options Options) ([]Row, error) {
	body, err := c.run(ctx, command, object, options)
	if err != nil {
		return nil, err
	}
	return rowsOf(command, body)
}

// ListAny is [Client.List] for a list that may be empty, which some arrays send as no body.
func (c *Client) ListAny(ctx context.Context, command, object string, options Options) ([]Row, error) {
	body, err := c.run(ctx, command, object, options)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return nil, err
	}
	return rowsOf(command, body)
}

func rowsOf(command string, body []byte) ([]Row, error) {
	rows, err := parseRows(body)
	if err != nil {
		return nil, provider.Errorf(provider.CodeUnavailable, "cannot read the array's answer to %s: %v", command, err)
	}
	return rows, nil
}

// Write runs a command that changes something. It is never repeated if it may
// have happened, so read the result back. See [Refused].
func (c *Client) Write(ctx context.Context, command, object string, options Options) error {
	_, err := c.run(ctx, command, object, options)
	return err
}

func (c *Client) run(ctx context.Context, command, object string, options Options) ([]byte, error) {
	if err := c.busy.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.busy.Release(1)

	answer, err := c.sendLoggedIn(ctx, command, object, options)
	if err == nil && answer.denied() {
		c.token = ""
		answer, err = c.sendLoggedIn(ctx, command, object, options)
	}
	switch {
	case err != nil:
		return nil, err
	case answer.refusal != nil:
		return nil, answer.refusal
	case answer.status == http.StatusOK:
		return answer.body, nil
	case answer.status == http.StatusNotFound:
		return nil, &Refusal{Command: command, Text: "its firmware has no such command"}
	case answer.denied():
		return nil, provider.Errorf(provider.CodeDenied,
			"the array does not let user %s run %s; give the user a role that manages hosts and volumes",
			c.endpoint.Username, command)
	}
	return nil, c.unexpected(command, answer)
}

func (c *Client) sendLoggedIn(ctx context.Context, command, object string, options Options) (answer, error) {
	if err := c.logIn(ctx); err != nil {
		return answer{}, err
	}
	req := request{
		command: command, path: c.root + command,
		header: http.Header{tokenHeader: {c.token}, "Content-Type": {"application/json"}},
	}
	if object != "" {
		// QueryEscape, unlike PathEscape, also escapes colons.
		req.path += "/" + strings.ReplaceAll(url.QueryEscape(object), "+", "%20")
	}
	if len(options) > 0 {
		var err error
		if req.body, err = json.Marshal(options); err != nil {
			return answer{}, err
		}
	}
	return c.send(ctx, req)
}

type request struct {
	command, path string
	header        http.Header
	body          []byte
}

type answer struct {
	status  int
	body    []byte
	refusal *Refusal
	// retryAfter is zero unless the array named a delay.
	retryAfter time.Duration
}

func (a answer) denied() bool {
	return a.refusal == nil && (a.status == http.StatusUnauthorized || a.status == http.StatusForbidden)
}

// send paces a request, and repeats it while the array throttles it.
func (c *Client) send(ctx context.Context, req request) (answer, error) {
	var hold time.Duration
	for try := range throttledTries {
		var got answer
		var failure error
		err := c.pacer.Load().do(ctx, c.Rate(), req.header.Get(tokenHeader), func() time.Duration {
			hold = 0
			if got, failure = c.post(ctx, req); got.status == http.StatusTooManyRequests {
				hold = max(got.retryAfter, time.Second<<try)
			}
			return hold
		})
		if err != nil {
			return answer{}, err
		}
		if hold == 0 {
			return got, failure
		}
	}
	return answer{}, throttled(hold)
}

func (c *Client) post(ctx context.Context, req request) (answer, error) {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+c.endpoint.Address+req.path,
		bytes.NewReader(req.body))
	if err != nil {
		return answer{}, provider.Errorf(provider.CodeInvalid, "%q is not an array's address", c.endpoint.Address)
	}
	post.Header = req.header
	resp, err := c.http.Do(post)
	if refusal, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return answer{}, untrusted(c.endpoint.Address, refusal)
	}
	if err != nil {
		return answer{}, unreachable(c.endpoint.Address, err)
	}
	defer func() { _ = resp.Body.Close() }()

	got := answer{status: resp.StatusCode}
	if got.body, err = io.ReadAll(io.LimitReader(resp.Body, largestAnswer)); err != nil {
		return answer{}, unreachable(c.endpoint.Address, err)
	}
	if seconds, err := strconv.ParseUint(resp.Header.Get("Retry-After"), 10, 16); err == nil {
		got.retryAfter = min(time.Duration(seconds)*time.Second, longestRetry)
	}
	// A host's name may look like a code, so rows are not searched for one.
	if got.status != http.StatusOK || !looksLikeRows(got.body) {
		got.refusal = parseRefusal(req.command, got.body)
	}
	if got.refusal != nil {
		got.refusal.Text = provider.Credentials{
			"password": c.endpoint.Password, "token": c.token,
		}.Redact(got.refusal.Text)
	}
	return got, nil
}

func (c *Client) unexpected(command string, got answer) error {
	return provider.Errorf(provider.CodeUnavailable, "the array at %s answered %s with HTTP %d %s",
		c.endpoint.Address, command, got.status, http.StatusText(got.status))
}
