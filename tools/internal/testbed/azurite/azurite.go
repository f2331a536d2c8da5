// Package azurite runs Azurite, Microsoft's emulator of Azure Blob Storage. It is
// apart from the testbed so that only its users link the Azure SDK.
package azurite

import (
	"context"
	"crypto/rand"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// Options adjusts a server. The zero value is one account, "acct1", over HTTP.
type Options struct {
	Accounts []string
	// TLS serves HTTPS, and accepts the tokens of [Server.Login] besides keys.
	TLS bool
	// Persistent keeps the data on disk, so that it survives Stop and Start.
	Persistent bool
	// AnyVersion accepts service versions newer than Azurite, for a client that cannot
	// be told which to ask for: rclone, or the first release of Orlop.
	AnyVersion bool
}

// Server is a running Azurite.
type Server struct {
	// URL is the server's root. Accounts are folders of it.
	URL string
	// Cert and Login are set with [Options.TLS]. A Go program trusts both servers
	// if SSL_CERT_FILE names Cert.CertFile.
	Cert  testbed.Certificate
	Login *Login
	// HTTP is a client that trusts both.
	HTTP *http.Client

	t       testbed.T
	runtime string
	dir     string
	args    []string
	env     []string
	process *testbed.Process
}

const nodeRemedy = "install Node.js 20 or later, with npm, from https://nodejs.org or your distribution"

// Install installs Azurite if need be, and returns the path of its script.
func Install() (string, error) {
	files := []string{"package.json", "package-lock.json"}
	source, version, err := testbed.Pinned("azurite", files...)
	if err != nil {
		return "", err
	}
	if _, err := testbed.LookPath("node", nodeRemedy); err != nil {
		return "", err
	}
	dir, err := testbed.Install("azurite", version, func(dir string) error {
		npm, err := testbed.LookPath("npm", nodeRemedy)
		if err != nil {
			return err
		}
		if err := os.CopyFS(dir, os.DirFS(source)); err != nil {
			return err
		}
		cmd := exec.Command(npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
		cmd.Dir = dir
		return testbed.Run(cmd)
	})
	return filepath.Join(dir, "node_modules/azurite/dist/src/blob/main.js"), err
}

// Runtime returns the path of Node.js itself. What is on PATH may be a version
// manager's script.
func Runtime() (string, error) {
	var path strings.Builder
	cmd := exec.Command("node", "--print", "process.execPath")
	cmd.Stdout = &path
	err := testbed.Run(cmd)
	return strings.TrimSpace(path.String()), err
}

// Start starts a server and waits until it listens.
func Start(t testbed.T, opts Options) *Server {
	t.Helper()
	script, err := Install()
	testbed.Must(t, err)
	runtime, err := Runtime()
	testbed.Must(t, err)
	port := testbed.FreePort(t)
	s := &Server{
		t: t, runtime: runtime, dir: testbed.TempDir(t), URL: "http://" + port.Addr(), HTTP: testbed.PlainClient,
	}
	s.args = []string{script, "--blobHost", testbed.Loopback, "--blobPort", port.String(), "--disableTelemetry"}
	if opts.AnyVersion {
		s.args = append(s.args, "--skipApiVersionCheck")
	}
	if !opts.Persistent {
		s.args = append(s.args, "--inMemoryPersistence")
	}
	if opts.TLS {
		s.URL, s.Cert = "https://"+port.Addr(), testbed.NewCertificate(t)
		s.HTTP = &http.Client{Transport: &http.Transport{TLSClientConfig: s.Cert.TLS.Clone()}}
		s.Login = startLogin(t, s.Cert)
		s.args = append(s.args, "--oauth", "basic", "--cert", s.Cert.CertFile, "--key", s.Cert.KeyFile)
	}
	if len(opts.Accounts) == 0 {
		opts.Accounts = []string{"acct1"}
	}
	var accounts []string
	for _, account := range opts.Accounts {
		accounts = append(accounts, account+":"+s.Key(account))
	}
	s.env = []string{"AZURITE_ACCOUNTS=" + strings.Join(accounts, ";")}
	s.Start(t)
	return s
}

// Start starts a stopped server again, at the same address.
func (s *Server) Start(t testbed.T) {
	t.Helper()
	const ready = "successfully listens"
	starts := 0
	if s.process != nil {
		starts = strings.Count(s.process.Log(), ready)
	}
	cmd := exec.Command(s.runtime, s.args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	s.process = testbed.StartProcess(testbed.Outliving(t, s.t), cmd, filepath.Join(s.dir, "azurite.log"))
	testbed.Must(t, s.process.Await(func() error {
		if strings.Count(s.process.Log(), ready) == starts {
			return errors.New("it does not listen")
		}
		return nil
	}))
}

// Stop stops the server, as an outage would.
func (s *Server) Stop(t testbed.T) {
	t.Helper()
	testbed.Must(t, s.process.Stop())
}

// Endpoint returns an account's service URL.
func (s *Server) Endpoint(account string) string { return s.URL + "/" + account }

// Key returns an account's key, in base64.
func (s *Server) Key(account string) string {
	key := sha512.Sum512([]byte(s.dir + account))
	return base64.StdEncoding.EncodeToString(key[:])
}

// ConnectionString returns an account's connection string.
func (s *Server) ConnectionString(account string) string {
	scheme, _, _ := strings.Cut(s.URL, ":")
	return fmt.Sprintf("DefaultEndpointsProtocol=%s;AccountName=%s;AccountKey=%s;BlobEndpoint=%s",
		scheme, account, s.Key(account), s.Endpoint(account))
}

// Client returns a client that logs in to an account with its key.
func (s *Server) Client(t testbed.T, account string) *azblob.Client {
	t.Helper()
	client, err := azblob.NewClientFromConnectionString(s.ConnectionString(account), s.ClientOptions())
	testbed.Must(t, err)
	return client
}

// ClientOptions has a client trust the server, and ask for a service version that it knows.
func (s *Server) ClientOptions() *azblob.ClientOptions {
	var opts azblob.ClientOptions
	opts.Transport, opts.PerCallPolicies = s.HTTP, []policy.Policy{knownVersion{}}
	return &opts
}

type knownVersion struct{}

func (knownVersion) Do(req *policy.Request) (*http.Response, error) {
	req.Raw().Header["x-ms-version"] = []string{"2025-11-05"} // The SDK's spelling.
	return req.Next()
}

// Containers returns the names of an account's containers, in order.
func (s *Server) Containers(t testbed.T, account string) []string {
	t.Helper()
	var names []string
	for pager := s.Client(t, account).NewListContainersPager(nil); pager.More(); {
		page, err := pager.NextPage(context.Background())
		testbed.Must(t, err)
		for _, item := range page.ContainerItems {
			names = append(names, *item.Name)
		}
	}
	return names
}

// Request is one request that the server has answered.
type Request struct {
	Method string
	// URI starts with the account, and has the query.
	URI  string
	Code int
}

var requestLine = regexp.MustCompile(`"([A-Z]+) (\S+) HTTP/[\d.]+" (\d+)`)

// Requests returns all requests so far, oldest first. To count those of one
// step, slice off as many as there were before it.
func (s *Server) Requests(t testbed.T) []Request {
	t.Helper()
	// A request is logged after it is answered. Once a later one shows, all
	// earlier ones do.
	barrier := "/barrier/" + strings.ToLower(rand.Text())
	if s.process.Running() {
		_, _ = testbed.Get(s.HTTP, s.URL+barrier) // It is refused, and logged.
		testbed.Must(t, s.process.Await(func() error {
			if !strings.Contains(s.process.Log(), barrier) {
				return errors.New("its log lags")
			}
			return nil
		}))
	}
	var requests []Request
	for _, match := range requestLine.FindAllStringSubmatch(s.process.Log(), -1) {
		if code, _ := strconv.Atoi(match[3]); !strings.HasPrefix(match[2], "/barrier/") {
			requests = append(requests, Request{Method: match[1], URI: match[2], Code: code})
		}
	}
	return requests
}
