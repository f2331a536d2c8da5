package supervisor_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/plugin/supervisor"
	"github.com/orlop-storage/orlop/core/provider"
)

func writePlugin(t *testing.T, dir, name, content string, mode os.FileMode) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(dir, supervisor.FilePrefix+name), []byte(content), mode))
}

func TestABadFileAffectsOnlyItself(t *testing.T) {
	dir := pluginDir(t, "good", "renamed-other")
	writePlugin(t, dir, "crashing", "#!/bin/sh\necho 'no licence file' >&2\nexit 3\n", 0o700)
	writePlugin(t, dir, "silent", "#!/bin/sh\n", 0o700)
	writePlugin(t, dir, "chatty", "#!/bin/sh\necho 'Usage: chatty'\nexec /bin/sleep 120\n", 0o700)
	writePlugin(t, dir, "future", "#!/bin/sh\necho '1|2|unix|/nowhere|grpc|'\nexec /bin/sleep 120\n", 0o700)
	writePlugin(t, dir, "netrpc", "#!/bin/sh\necho '1|1|unix|/nowhere|netrpc|'\nexec /bin/sleep 120\n", 0o700)
	writePlugin(t, dir, "deaf",
		"#!/bin/sh\necho \"1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/none|grpc|\"\nexec /bin/sleep 120\n", 0o700)
	writePlugin(t, dir, "text", "not a program", 0o700)
	writePlugin(t, dir, "unexecutable", "#!/bin/sh\n", 0o600)
	require.NoError(t, os.Symlink("nowhere", filepath.Join(dir, supervisor.FilePrefix+"dangling")))
	causes := map[string]string{
		"crashing":      `it ended (exit status 3) at its start, saying "no licence file"`,
		"silent":        "it ended (exit status 0) at its start, without a handshake",
		"chatty":        `it printed "Usage: chatty" in place of a handshake`,
		"future":        "it speaks protocol version 2 and this host speaks version 1",
		"netrpc":        `unsupported plugin protocol "netrpc"`,
		"deaf":          "it could not describe itself",
		"text":          "it is not a program for",
		"unexecutable":  "it is not executable",
		"dangling":      "it is missing",
		"renamed-other": `it calls itself "other", so its name must be orlop-provider-other`,
	}

	plugins := start(t, supervisor.Options{Dir: dir}).Plugins()

	require.Len(t, plugins, len(causes)+1)
	for _, p := range plugins {
		_, err := p.Describe(t.Context(), provider.DescribeRequest{})
		if p.Name() == "good" {
			assert.NoError(t, err)
			continue
		}
		assert.Equal(t, provider.CodeProviderDown, provider.CodeOf(err), p.Name())
		assert.ErrorContains(t, err, filepath.Join(dir, supervisor.FilePrefix+p.Name()))
		assert.ErrorContains(t, err, causes[p.Name()])
		assert.ErrorContains(t, p.Status().Err, causes[p.Name()])
	}
}

func TestAPluginThatNeverStartsIsGivenUpOn(t *testing.T) {
	dir := t.TempDir()
	writePlugin(t, dir, "frozen", "#!/bin/sh\n/bin/sleep 600\n", 0o700)

	s := start(t, supervisor.Options{Dir: dir, StartTimeout: 200 * time.Millisecond})

	assert.ErrorContains(t, s.Plugins()[0].Status().Err, "it did not start within 200ms")
}

func TestStartEndsWithItsContext(t *testing.T) {
	dir := t.TempDir()
	writePlugin(t, dir, "frozen", "#!/bin/sh\nexec /bin/sleep 600\n", 0o700)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()

	_, err := supervisor.Start(ctx, supervisor.Options{Dir: dir, StartTimeout: time.Hour})

	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestAMendedFileIsPickedUp(t *testing.T) {
	dir := t.TempDir()
	writePlugin(t, dir, "good", "half a download", 0o600)
	p := start(t, supervisor.Options{Dir: dir}).Plugins()[0]
	require.Error(t, p.Status().Err)

	require.NoError(t, os.Rename(link(t, filepath.Join(dir, "new")), p.Status().Path))

	awaitNewProcess(t, p, 0)
}

func TestFindingPlugins(t *testing.T) {
	dir := pluginDir(t, "a", "b", "a.sha256", "Upper", "")
	require.NoError(t, os.Mkdir(filepath.Join(dir, supervisor.FilePrefix+"folder"), 0o700))

	plugins := start(t, supervisor.Options{Dir: dir, Names: []string{"b", "b"}}).Plugins()
	require.Len(t, plugins, 1)
	assert.Equal(t, "b", plugins[0].Name())

	for want, options := range map[string]supervisor.Options{
		`unknown provider "c": ` + dir + " has a, b": {Dir: dir, Names: []string{"a", "c"}},
		"has no plugins":         {Dir: t.TempDir(), Names: []string{"a"}},
		"read the plugin folder": {Dir: filepath.Join(dir, "absent")},
		"read the pin file":      {Dir: dir, PinFile: filepath.Join(dir, "absent")},
		"is negative":            {Dir: dir, CallTimeout: -time.Second},
		"the path of its socket": {Dir: dir, Attach: map[string]string{"a": ""}},
	} {
		_, err := supervisor.Start(t.Context(), options)
		assert.ErrorContains(t, err, want)
	}
}

func TestPinsAreCheckedAtEveryStart(t *testing.T) {
	dir := pluginDir(t, "good", "unlisted")
	path, pinFile := filepath.Join(dir, supervisor.FilePrefix+"good"), filepath.Join(dir, "pins")
	pin := func() {
		program, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(pinFile, fmt.Appendf(nil, "%x  %s\n", sha256.Sum256(program), path), 0o600))
	}
	pin()
	plugins := start(t, supervisor.Options{Dir: dir, PinFile: pinFile}).Plugins()
	good, unlisted := plugins[0], plugins[1]
	require.NoError(t, good.Status().Err)
	assert.ErrorContains(t, unlisted.Status().Err, "it has no checksum in "+pinFile)

	ran := filepath.Join(dir, "ran")
	require.NoError(t, os.Remove(path))
	writePlugin(t, dir, "good", fmt.Sprintf("#!/bin/sh\n: > %q\nexec %q\n", ran,
		filepath.Join(pluginDir(t, "good"), filepath.Base(path))), 0o700)
	require.NoError(t, syscall.Kill(good.Status().PID, syscall.SIGKILL))
	require.Eventually(t, func() bool {
		return strings.Contains(fmt.Sprint(good.Status().Err), "its checksum is")
	}, patience, tick)
	assert.NoFileExists(t, ran)

	pin()
	awaitNewProcess(t, good, 0)
	assert.FileExists(t, ran)
}

func TestAPluginSeesOnlyProxyAndCAVariables(t *testing.T) {
	t.Setenv("AZURE_CLIENT_SECRET", "the host's")
	t.Setenv("PLUGIN_UNIX_SOCKET_GROUP", "nobody")
	t.Setenv("NO_PROXY", "example.test")
	t.Setenv("SSL_CERT_FILE", "/ca.pem")
	_, p := startOne(t, supervisor.Options{})

	environment, err := ask(t.Context(), p, "environment")

	require.NoError(t, err)
	assert.Subset(t, strings.Split(environment, "\n"), []string{"NO_PROXY=example.test", "SSL_CERT_FILE=/ca.pem"})
	assert.Contains(t, environment, "PLUGIN_CLIENT_CERT=-----BEGIN CERTIFICATE-----", "the connection uses mutual TLS")
	for _, name := range []string{"AZURE_CLIENT_SECRET=", "PLUGIN_UNIX_SOCKET_GROUP=", "HOME=", "PATH="} {
		assert.NotContains(t, environment, name)
	}
}

func TestALongTemporaryFolderStillWorks(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("x", 120))
	require.NoError(t, os.Mkdir(long, 0o700))
	t.Setenv("TMPDIR", long)

	_, p := startOne(t, supervisor.Options{})

	_, err := ask(t.Context(), p, "")
	assert.NoError(t, err)
}
