package render_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

func TestRenderRefusesCostlyFilesWithinACap(t *testing.T) {
	const (
		twoGiBAnd25Seconds = `ulimit -d 2097152 && ulimit -t 25 && exec "$@"`
		shareOf            = "apiVersion: orlop.dev/v1alpha1\nkind: Share\nmetadata: {name: a}\nspec:\n  backend: " +
			"b\n  capacity: "
		outOfRange = "<stdin>:6: Share a: spec.capacity: the quantity is out of range"
	)
	env := e2e.Shared(t)
	numbers := "[" + strings.Repeat("1,", 10<<20) + "1]"
	tinyLimit := strings.Replace(pods("Deployment", "tiny", "a"), "0.5", "1e-999999999", 1)
	for name, test := range map[string]struct{ file, want string }{
		"huge quantity":     {shareOf + "1e999999999", outOfRange},
		"tiny quantity":     {shareOf + "'1e-999999999'", outOfRange},
		"long quantity":     {shareOf + strings.Repeat("9", 2<<20) + "Ki", outOfRange},
		"rendered quantity": {bundle("tiny", entry(tinyLimit)), "resources.limits.cpu: the quantity is out of range"},
		"JSON numbers":      {numbers, "more than the limit of 3 million values"},
		"YAML numbers":      {shareOf + numbers, "more than the limit of 3 million values"},
		"huge scalar":       {shareOf + strings.Repeat("x", 20<<20), "larger than the 3 MiB"},
	} {
		capped := env.Command("render", "-f", "-")
		cmd := exec.Command("sh", append([]string{"-c", twoGiBAnd25Seconds, "sh"}, capped.Args...)...)
		cmd.Env, cmd.Stdin = capped.Env, strings.NewReader(test.file)
		result := e2e.Exec(t, cmd)
		assert.Equal(t, 1, result.Code, name)
		assert.Contains(t, result.Stderr, test.want, name)
	}
}

func TestAStoredQuantityThatIsOutOfRangeFailsOnlyItsSource(t *testing.T) {
	env, _ := start(t)
	tinyLimit := strings.Replace(pods("Deployment", "range", "a"), "0.5", "1e-999999999", 1)
	env.Apply(bundle("range", entry(tinyLimit)))
	assert.Contains(t, env.WaitReason(source("range"), string(provider.CodeInvalid)).Message,
		"limits.cpu: the quantity is out of range")

	env.Apply(bundle("range", entry(configMap("range", "commit: '1e999999999'"))))
	env.WaitReady(source("range"))
	edited := configMapNamed("range")
	env.Patch(edited, "{data: {commit: '1e-999999999'}}")
	env.WaitFor(edited, func() bool { return edited.Data["commit"] == "1e999999999" })
}
