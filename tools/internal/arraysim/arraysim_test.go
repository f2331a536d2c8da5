package arraysim

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const iqn = "iqn.1994-05.com.redhat:ab12"

// caller speaks to the simulator with no help from the real client.
type caller struct {
	*Array
	t      *testing.T
	client *http.Client
	root   string
	token  string
}

func connect(t *testing.T, root string, options Options) *caller {
	t.Helper()
	a := New(t, options)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM([]byte(a.CABundle())))
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}}
	c := &caller{Array: a, t: t, root: root, client: &http.Client{Transport: transport}}
	c.logIn()
	return c
}

func (c *caller) logIn() {
	var answer struct{ Token string }
	if status, body := c.post("auth", ""); status == http.StatusOK {
		require.NoError(c.t, json.Unmarshal([]byte(body), &answer))
	}
	c.token = answer.Token
}

func (c *caller) post(path, body string) (int, string) {
	url := fmt.Sprintf("https://%s:%d%s/%s", c.Address(), c.Port(), c.root, path)
	req, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, url, strings.NewReader(body))
	require.NoError(c.t, err)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Auth-Token", c.token)
	req.Header.Set("X-Auth-Username", c.options.Username)
	req.Header.Set("X-Auth-Password", c.options.Password)
	resp, err := c.client.Do(req)
	require.NoError(c.t, err)
	answer, err := io.ReadAll(resp.Body)
	require.NoError(c.t, err)
	require.NoError(c.t, resp.Body.Close())
	return resp.StatusCode, string(answer)
}

func (c *caller) status(path string) int {
	status, _ := c.post(path, "")
	return status
}

func TestAnswers(t *testing.T) {
	const other = `"iscsiname":"iqn.2001-04.com.example:b"`
	tests := []struct {
		quirk      Quirk
		path, body string
		// want is in the answer without the quirk, and quirky with it.
		want, quirky string
	}{
		{path: "mkhost", body: `{"name":"b","fcwwpn":["10000090FA1B2C3D"],"force":true}`, want: "400"},
		{path: "mkhost", body: `{"name":"b","fcwwpn":"10000090FA1B2C3D,10000090FA1B2C3E","force":true}`, want: "5867E"},
		{path: "mkhost", body: `{"name":"b","fcwwpn":"10000090FA1B2C3D"}`, want: "5867E"},
		{path: "mkhost", body: `{"name":"b","nqn":"nqn.2014-08.org:b"}`, want: "5707E"},
		{path: "mkhost", body: `{"name":"b","nqn":"nqn.2014-08.org:b",` + other + `}`, want: "5713E"},
		{path: "mkhost", body: `{"name":"1b",` + other + `}`, want: "6527E"},
		{path: "mkhost", body: `{"name":"b","iogrp":"0,1",` + other + `}`, want: "5729E"},
		{path: "mkhost", body: `{"name":"b","portset":"portset1",` + other + `}`, want: "9699E"},
		{path: "lshost", body: `{"unit":"b"}`, want: "5709E"},
		{path: "lshost/nobody", want: `409 "error code: 1, error text: CMMVC5754E`},
		{path: "lshostiplogin/" + iqn, want: "404"},
		{NoV1Root, "lssystem", "", "200", "404"},
		{MalformedIs500, "lshost", "[", "400", "500"},
		{HTMLErrors, "nothing", "", `404 "`, "404 <html>"},
		{CommandErrorIs500, "lshost/nobody", "", "409", "500"},
		{OtherErrorCodes, "rmhost/a", "", "5871E", "9999E"},
		{TakenIQNIs6581, "mkhost", `{"name":"b","iscsiname":"` + iqn + `"}`, "6578E", "6581E"},
		{WarnsOnWrites, "mkhost", `{"name":"b",` + other + `}`, "Host, id [1], successfully created", "6372W"},
		{AcceptsFalseFlags, "mkhost", `{"name":"b","force":false,` + other + `}`, "400", "200"},
		{NoWildcards, "lshost", `{"filtervalue":"name=a*"}`, `"name":"a"`, "200 []"},
		{BareRow, "lshost", "null", "200 [{", "200 {"},
		{IOGroupsByName, "lshostiogrp/a", "{}", `[{"id":"0"`, `[{"name"`},
		{NamesIgnoreCase, "mkhost", `{"name":"A",` + other + `}`, "200", "6035E"},
		{AcceptsOwnPort, "addhostport/a", `{"iscsiname":"` + iqn + `"}`, "6578E", "200"},
		{NoPortLimits, "addhostport/a", `{"iscsiname":"iqn.1,iqn.2,iqn.3,iqn.4"}`, "6581E", "200"},
		{RemovesMappedPorts, "rmhostport/a", `{"iscsiname":"` + iqn + `"}`, "5871E", "200"},
		{RemovesMappedHosts, "rmhost/a", "", "5871E", "200"},
		{FixedProtocol, "chhost/a", `{"protocol":"nvme"}`, "9331E", "5709E"},
		{ChangesProtocolWithPorts, "chhost/a", `{"protocol":"nvme"}`, "9331E", "200"},
		{EarlyProtocolNames, "chhost/a", `{"protocol":"iscsi"}`, "5709E", "200"},
		{NoIPLoginList, "lshostiplogin/iqn.a%3Ab", "", "5804E", "404"},
		{NoNVMe, "lsnvmefabric", "", "200 []", "7205E"},
	}
	for _, test := range tests {
		t.Run(string(test.quirk)+" "+test.path, func(t *testing.T) {
			answer := func(quirks ...Quirk) string {
				c := connect(t, "/rest/v1", Options{Quirks: quirks})
				require.NoError(t, c.AddHost(Host{Name: "a", IQNs: []string{iqn}, Volumes: []string{"v"}}))
				status, body := c.post(test.path, test.body)
				return fmt.Sprint(status, " ", body)
			}
			assert.Contains(t, answer(), test.want)
			if test.quirk != "" {
				assert.Contains(t, answer(test.quirk), test.quirky)
			}
		})
	}
}

func TestOlderRootReportsFailuresWith500(t *testing.T) {
	c := connect(t, "/rest", Options{Firmware: "8.3.1.0"})
	status, body := c.post("lshost/nobody", "")
	assert.Equal(t, http.StatusInternalServerError, status)
	assert.Regexp(t, `^"Command error occurred; error code 1: CMMVC5754E .* "$`, body)
	assert.NotContains(t, c.token, ".")
}

func TestTokens(t *testing.T) {
	c := connect(t, "/rest/v1", Options{})
	first := c.token
	c.logIn()
	c.token = first
	assert.Equal(t, http.StatusOK, c.status("lssystem"), "a new login revokes nothing")
	c.ExpireTokens()
	assert.Equal(t, http.StatusForbidden, c.status("lssystem"))
	c.SetPassword("changed")
	assert.Equal(t, http.StatusForbidden, c.status("auth"))
	assert.Equal(t, Stats{Commands: 2, Logins: 3, FailedLogins: 1}, c.Stats())
}

func TestLimitsAreEnforced(t *testing.T) {
	for name, test := range map[string]struct {
		limits Limits
		call   func(*caller) int
	}{
		"commands": {Limits{}, func(c *caller) int { return c.status("lssystem") }},
		"logins":   {Limits{}, func(c *caller) int { return c.status("auth") }},
		"tokens": {Limits{CommandsPerSecond: 1e6, LoginsPerSecond: 1e6}, func(c *caller) int {
			c.logIn()
			return c.status("lssystem")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := connect(t, "/rest/v1", Options{Limits: test.limits})
			status := http.StatusOK
			for i := 0; i < 1000 && status == http.StatusOK; i++ {
				status = test.call(c)
			}
			assert.Equal(t, http.StatusTooManyRequests, status)
			assert.Equal(t, 1, c.Stats().Violations)
		})
	}
}

func TestWriteSurvivesLostAnswer(t *testing.T) {
	c := connect(t, "/rest/v1", Options{})
	c.FailAfterWrite("mkhost")
	status, _ := c.post("mkhost", `{"name":"a","iscsiname":"`+iqn+`"}`)
	assert.Equal(t, http.StatusBadGateway, status)
	host, _ := c.Host("a")
	assert.Equal(t, []string{iqn}, host.IQNs)
}

func TestListensOnLoopbackOnly(t *testing.T) {
	_, err := Start(Options{Listen: "192.0.2.1:7443"})
	assert.ErrorContains(t, err, "not a loopback address")
}

func TestRealLoginFollowsHosts(t *testing.T) {
	c := connect(t, "/rest/v1", Options{ISCSI: true})
	allowed := func() bool {
		ok, err := c.ISCSILogin(t.Context(), iqn)
		require.NoError(t, err)
		return ok
	}
	assert.False(t, allowed())
	c.post("mkhost", `{"name":"a","iscsiname":"`+iqn+`"}`)
	assert.True(t, allowed())
	c.post("rmhost/a", "")
	assert.False(t, allowed())
}
