package chart_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// promtool runs in a folder of its own, which holds the given files.
func promtool(t *testing.T, files map[string][]byte, args ...string) {
	t.Helper()
	program, err := exec.LookPath("promtool")
	if err != nil {
		testbed.Optional(t, fmt.Errorf("%w; install the package prometheus", err))
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = t.TempDir()
	for name, content := range files {
		testbed.WriteFile(t, cmd.Dir, name, content)
	}
	result := e2e.Exec(t, cmd)
	require.Zero(t, result.Code, result.Stdout+result.Stderr)
}

func TestTheAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	objects := byName(t, mustSucceed(t, template(t, nil,
		"{crds: {install: false}, monitoring: {serviceMonitor: true, alerts: true, backupHours: 2}}")))
	spec, _, err := unstructured.NestedMap(objects["PrometheusRule storage/orlop"].Object, "spec")
	require.NoError(t, err)
	rules, err := yaml.Marshal(spec)
	require.NoError(t, err)
	cases, err := os.ReadFile("testdata/alerts.yaml")
	require.NoError(t, err)

	for line := range strings.Lines(string(rules)) {
		if _, alert, found := strings.Cut(line, "alert: "); found {
			assert.Contains(t, string(cases), "alertname: "+alert, "an alert has no case")
		}
	}
	// The labels that the ServiceMonitor's scrape adds.
	scraped := strings.ReplaceAll(string(cases), "OURS", `namespace="storage", job="orlop"`)
	promtool(t, map[string][]byte{"rules.yaml": rules, "cases.yaml": []byte(scraped)}, "test", "rules", "cases.yaml")
}

func TestThePanelsHaveValidQueries(t *testing.T) {
	t.Parallel()
	content, err := os.ReadFile(testbed.Path(t, "host/chart/dashboard.json"))
	require.NoError(t, err)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal(content, &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	rules := "groups:\n- name: panels\n  rules:\n"
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			rules += "  - record: panel\n    expr: |\n      " +
				strings.ReplaceAll(target.Expr, "$__rate_interval", "5m") + "\n"
		}
	}
	promtool(t, map[string][]byte{"rules.yaml": []byte(rules)}, "check", "rules", "rules.yaml")
}
