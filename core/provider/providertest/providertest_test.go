package providertest

import (
	"context"
	_ "embed"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/orlop-storage/orlop/core/plugin"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
	"github.com/orlop-storage/orlop/core/provider/providertest/internal/sample"
)

//go:embed testdata/fixture.yaml
var sampleDocuments string

// TestMain lets the test binary be a plugin that misbehaves as only a process can.
func TestMain(m *testing.M) {
	if name, ok := strings.CutPrefix(filepath.Base(os.Args[0]), "orlop-provider-"); ok {
		plugin.Serve(careless{memprovider.New(memprovider.Options{Name: name}), name})
		return
	}
	os.Exit(m.Run())
}

type careless struct {
	*memprovider.Provider
	name string
}

func (c careless) CheckBackend(
	ctx context.Context, req provider.CheckBackendRequest,
) (provider.CheckBackendResponse, error) {
	if c.name == "crashing" {
		os.Exit(1)
	}
	slog.Debug("logging in", "password", req.Backend.Credentials["password"])
	return c.Provider.CheckBackend(ctx, req)
}

func sampleFixture(t *testing.T) Fixture {
	t.Helper()
	fixture, err := ParseFixture([]byte(sampleDocuments))
	require.NoError(t, err)
	return fixture
}

// failures returns the failed checks' errors, by suite and name.
func failures(results []Result) map[string]error {
	failed := map[string]error{}
	for _, result := range results {
		if result.Err != nil {
			failed[result.Suite+"/"+result.Check] = result.Err
		}
	}
	return failed
}

func TestASoundProviderPasses(t *testing.T) {
	p := sample.New()

	Run(t, p, "./internal/orlop-provider-sample", sampleFixture(t))

	assert.Empty(t, p.Volumes(), "the suites left volumes behind")
	left, err := p.ListFiles(t.Context(), provider.ListFilesRequest{Backend: sampleFixture(t).ArchiveBackend})
	require.NoError(t, err)
	assert.Empty(t, left.Files, "the suites left files behind")
}

func TestAFullFixtureSkipsNothing(t *testing.T) {
	block, fixture := newArray("")
	ran := map[string]bool{}
	results := append(Check(t.Context(), sample.New(), sampleFixture(t)), Check(t.Context(), block, fixture)...)
	for _, result := range results {
		assert.NoError(t, result.Err, result.Check)
		ran[result.Check] = ran[result.Check] || result.Skipped == ""
	}
	for check, ran := range ran {
		assert.True(t, ran, check)
	}
}

func TestTheInMemoryProviderPassesWithNoFixture(t *testing.T) {
	assert.Empty(t, failures(Check(t.Context(), memprovider.New(memprovider.Options{}), Fixture{})))
}

func TestAnInterfaceWithoutAFixtureFails(t *testing.T) {
	fixture := Fixture{Only: []provider.Capability{provider.ServesHosts, provider.ServesDrivers}}

	failed := failures(Check(t.Context(), sample.New(), fixture))

	require.Len(t, failed, 2)
	for _, err := range failed {
		assert.ErrorContains(t, err, "the fixture")
	}
}

func TestAHostThatIsDefinedAlreadyIsLeftAlone(t *testing.T) {
	p, fixture := sample.New(), sampleFixture(t)
	fixture.Only = []provider.Capability{provider.ServesHosts}
	inUse := provider.Host{Name: "in-use", Ports: fixture.Host.Agent.IQNs}
	_, err := p.DefineHost(t.Context(), provider.DefineHostRequest{Host: inUse})
	require.NoError(t, err)

	assert.Len(t, failures(Check(t.Context(), p, fixture)), 1)

	resp, err := p.InspectHost(t.Context(), provider.InspectHostRequest{Host: inUse})
	require.NoError(t, err)
	assert.Equal(t, &inUse, resp.Found)
}

func TestFaultsOfAProcessAreFound(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	fixture := sampleFixture(t)
	fixture.WrongCredentials = nil
	for name, check := range map[string]string{
		"chatty":   "Plugin/no credential appears in the log",
		"crashing": "Plugin/the process stays up",
	} {
		path := filepath.Join(t.TempDir(), "orlop-provider-"+name)
		require.NoError(t, os.Symlink(self, path))

		results, err := CheckPlugin(t.Context(), path, fixture)

		require.NoError(t, err)
		require.Contains(t, failures(results), check)
		assert.NotContains(t, failures(results)[check].Error(), sample.Password)
	}
}

func TestParseFixture(t *testing.T) {
	fixture := sampleFixture(t)
	login := provider.Credentials{"password": sample.Password}
	secret := provider.SecretRef{Namespace: "orlop-system", Name: "login"}

	assert.Equal(t, provider.Backend{Name: "research", Secret: secret, Credentials: login}, fixture.Backend)
	assert.JSONEq(t, `{"account": "backups"}`, string(fixture.ArchiveBackend.Config))
	assert.JSONEq(t, `{"existing": false}`, string(fixture.Parameters))
	assert.Equal(t, provider.Credentials{"password": "battery-staple"}, fixture.WrongCredentials)
	assert.Equal(t, provider.HostPolicy{Name: "sample", Prefix: "prod"}, fixture.Host.Policy)
	require.Len(t, fixture.Host.Secrets, 1)
	assert.Equal(t, "array", fixture.Host.Secrets[0].Secret.Name)
	assert.Len(t, fixture.Objects, 12)
}

func TestFixturesAsPeopleSaveThem(t *testing.T) {
	windows := strings.ReplaceAll(sampleDocuments, "\n", "\r\n")
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for _, text := range []string{"\ufeff" + windows, wide, "---\n# Nothing.\n---\n" + sampleDocuments + "---\n"} {
		fixture, err := ParseFixture([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, sampleFixture(t), fixture)
	}
}

func TestABadFixtureNamesItsFault(t *testing.T) {
	for want, edit := range map[string][2]string{
		`document 1: unknown field "spec.confg"`:         {"config:", "confg:"},
		"document 3: it is not an object":                {"kind: Share", ""},
		"the Secret orlop-system/login of Backend vault": {"metadata: {name: login}", "metadata: {name: logon}"},
		"the Backend reserch of Share census":            {"backend: research", "backend: reserch"},
	} {
		_, err := ParseFixture([]byte(strings.Replace(sampleDocuments, edit[0], edit[1], 1)))
		assert.ErrorContains(t, err, want)
	}
}
