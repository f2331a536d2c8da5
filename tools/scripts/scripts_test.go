// Package scripts_test checks how the script behind `make unit` and `make test` chooses and judges packages.
package scripts_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// tinyModule has a planner with full coverage, one with half, one without tests, and a test that
// reaches the testbed through a helper.
func tinyModule(t *testing.T) string {
	const testOfA = `package p; import "testing"; func TestA(*testing.T) { A() }`
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"go.mod":                      "module tiny\ngo 1.26.0",
		"full/p.go":                   "package p; func A() { print() }",
		"full/p_test.go":              testOfA,
		"half/p.go":                   "package p; func A() { print() }; func B() { print() }",
		"half/p_test.go":              testOfA,
		"untested/p.go":               "package p; func A() { print() }",
		"tools/internal/testbed/p.go": "package p",
		"tools/helper/p.go":           `package p; import _ "tiny/tools/internal/testbed"`,
		"served/p_test.go":            `package p; import _ "tiny/tools/helper"`,
	} {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, files))
	return dir
}

func TestTheTestScript(t *testing.T) {
	script, err := filepath.Abs("test")
	require.NoError(t, err)
	module := tinyModule(t)
	for name, test := range map[string]struct {
		planners    string
		args        []string
		fails       bool
		want, avoid string
	}{
		"unit leaves out servers": {"./full", []string{"--unit", "./..."}, false, `ok\s+tiny/half`, "tiny/served"},
		"all runs each once":      {"./full", []string{"./..."}, false, `ok\s+tiny/served`, `(?s)/full.*/full`},
		"unit checks coverage":    {"./full ./half", []string{"--unit", "./..."}, true, `FAIL\s+tiny/half`, "served"},
		"all checks coverage":     {"./full ./half", []string{"./..."}, true, `tiny/half: .*80%`, "tiny/full:"},
		"a planner without tests": {"./untested", []string{"--unit", "./untested"}, true, "tiny/untested: ", "ok "},
		"a planner that moved":    {"./gone", []string{"./full"}, true, "gone", "ok "},
		"only other packages":     {"./half", []string{"./full"}, false, `ok\s+tiny/full`, "tiny/half"},
		"only some tests":         {"./half", []string{"./half", "-run", "TestA"}, false, "50.0%", "FAIL"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.Command("sh", append(append([]string{script}, test.args...), "-vet=off")...)
			cmd.Dir, cmd.Env = module, append(os.Environ(), "GOWORK=off", "PLANNERS="+test.planners)

			output, err := cmd.CombinedOutput()

			assert.Equal(t, test.fails, err != nil, "%s", output)
			assert.Regexp(t, test.want, string(output))
			assert.NotRegexp(t, test.avoid, string(output))
		})
	}
}
