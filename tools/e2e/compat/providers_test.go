package compat_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/released"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

// conformance returns the result of each of a version's checks on a plugin.
func (v version) conformance(t *testing.T, plugin, fixture string) map[string]string {
	run := e2e.Exec(t, v.command(t, fixture, "provider", "test", plugin, "-f", "-", "-o", "json"))
	var checks []struct{ Suite, Check, Result, Detail string }
	require.NoError(t, json.Unmarshal([]byte(run.Stdout), &checks), run.Stderr)
	results := map[string]string{}
	for _, check := range checks {
		results[check.Suite+": "+check.Check] = strings.TrimSpace(check.Result + " " + check.Detail)
	}
	return results
}

func fixtures(t *testing.T) map[string]string {
	storage := azurite.Start(t, azurite.Options{AnyVersion: true})
	array := arraysim.New(t, arraysim.Options{Limits: arraysim.Fast()})
	actual := strings.NewReplacer(
		"http://127.0.0.1:10000", storage.URL, "ACCOUNTKEY00", storage.Key(account), "/var/backups", testbed.TempDir(t),
		"{port: 7443}", array.PolicyConfig(), "PASSWORD", array.Secret()["password"], "ADDRESS", array.Address(),
	)
	all := map[string]string{}
	for provider, file := range map[string]string{
		"aws-identity": "site/aws-identity", "ceph": "site/ceph",
		"azure-blob": "fixtures/azure-blob", "bucket": "fixtures/bucket", "ibm-block": "fixtures/ibm-block",
	} {
		all[provider] = actual.Replace(read(t, "testdata", file+".yaml"))
	}
	return all
}

func TestReleasedPluginsPassTheChecksThatTheyPassed(t *testing.T) {
	t.Parallel()
	eachVersion(t, func(t *testing.T, old version) {
		all := fixtures(t)
		for _, provider := range old.providers {
			plugin := filepath.Join(old.programs, "orlop-provider-"+provider)
			then, now := old.conformance(t, plugin, all[provider]), today(t).conformance(t, plugin, all[provider])
			require.Greater(t, len(then), 10, provider)
			for check, result := range then {
				require.NotContains(t, result, "FAIL", "%s: %s", provider, check)
				assert.Equal(t, result, now[check], "%s: %s", provider, check)
			}
		}
	})
}

func TestTheFirstHostIsRefusedABlockVolume(t *testing.T) {
	t.Parallel()
	const share = `
apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: flash}
spec: {provider: ibm-block, secretRef: {namespace: default, name: array}}
---
apiVersion: orlop.dev/v1alpha1
kind: Share
metadata: {name: scratch}
spec: {backend: flash, capacity: 1Gi, parameters: {pool: p1}, writers: {namespaces: [db]}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: db}}`
	render := []string{"render", "-f", "-", "--plugin-dir", today(t).programs, "--providers", "ibm-block"}

	refused := e2e.Exec(t, releasedVersion(t, released.All[0]).command(t, share, render...))

	assert.NotContains(t, refused.Stdout, "PersistentVolume")
	assert.Regexp(t, `AccessMode.*upgrade Orlop`, refused.Stderr)
	assert.Contains(t, today(t).orlop(t, share, render...), "ReadWriteOnce")
}
