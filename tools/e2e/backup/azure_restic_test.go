package backup_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	azureblob "github.com/orlop-storage/orlop/providers/azure-blob"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// tunnelTo returns the URL of an HTTPS proxy that leads to one server, whatever name it is asked for.
func tunnelTo(t *testing.T, server string, certificate testbed.Certificate) string {
	target, err := url.Parse(server)
	require.NoError(t, err)
	front := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
	front.TLS = certificate.TLS.Clone()
	front.StartTLS()
	t.Cleanup(front.Close)

	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		far, err := net.Dial("tcp", front.Listener.Addr().String())
		if !assert.NoError(t, err) {
			return
		}
		near, _, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		pipe := func(to, from net.Conn) {
			_, _ = io.Copy(to, from) // Either side may hang up.
			_ = to.Close()
		}
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go pipe(far, near)
		pipe(near, far)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

// restic knows only addresses of the form https://ACCOUNT.blob.SUFFIX, so it reaches Azurite through a proxy.
func TestResticAndTheHostSeeTheSameFilesInAzureBlob(t *testing.T) {
	t.Parallel()
	programs, err := testbed.Restic()
	testbed.Optional(t, err)
	const host, repository = account + ".blob.azure.invalid", "restic/cluster/claims/shop/db"
	blobs, certificate := azureblob.New(), testbed.NewCertificate(t, host)
	backendAt := func(endpoint string) provider.Backend {
		const config = `{"endpoint": %q, "container": "restic-store", "prefix": "site a/", "caBundle": %q}`
		return provider.Backend{
			Name: "vault", Config: fmt.Appendf(nil, config, endpoint, certificate.PEM),
			Credentials: provider.Credentials{
				"azurestorageaccountname": account, "azurestorageaccountkey": storage(t).Key(account),
			},
		}
	}
	located, err := blobs.LocateRepositories(t.Context(),
		provider.LocateRepositoriesRequest{Backend: backendAt("https://" + host)})
	require.NoError(t, err)
	dir := t.TempDir()
	environment := []string{
		"RESTIC_REPOSITORY=" + located.Root + repository, "RESTIC_PASSWORD=password",
		"RESTIC_CACERT=" + testbed.WriteFile(t, dir, "ca.pem", []byte(located.CABundle)),
		"HTTPS_PROXY=" + tunnelTo(t, storage(t).URL, certificate),
	}
	for name, value := range located.Credentials {
		environment = append(environment, name+"="+value)
	}
	restic := func(args ...string) string {
		ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
		defer cancel()
		// Unless it is given a tier, restic sends an empty one, which Azurite refuses.
		args = append(args, "--no-cache", "--option=azure.access-tier=Hot")
		cmd := exec.CommandContext(ctx, filepath.Join(programs, "restic"), args...)
		cmd.Env = environment
		result := e2e.Exec(t, cmd)
		require.Zero(t, result.Code, result.Stderr)
		return result.Stdout
	}

	file := testbed.WriteFile(t, dir, "report", []byte("figures"))
	restic("init")
	restic("backup", file)
	assert.Equal(t, "figures", restic("dump", "latest", file))
	listed, err := blobs.ListFiles(t.Context(), provider.ListFilesRequest{
		Backend: backendAt(storage(t).Endpoint(account)), Prefix: repository + "/snapshots/",
	})
	require.NoError(t, err)
	require.Len(t, listed.Files, 1)
	assert.Equal(t, repository+"/snapshots/"+strings.TrimSpace(restic("list", "snapshots")), listed.Files[0].Key)
}
