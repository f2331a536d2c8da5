package kubelet_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/kubelet"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestPodRunsAnswersExecAndEnds(t *testing.T) {
	env := e2e.Attach(t, testbed.StartCluster(t, testbed.ClusterOptions{}))
	node := kubelet.Start(t, env)
	pod := env.Apply(`
apiVersion: v1
kind: Pod
metadata: {name: db, namespace: default}
spec: {containers: [{name: main, image: example.test/db}]}
`)[0]
	env.WaitReady(pod)

	assert.Equal(t, e2e.Result{}, env.Kubectl("exec", "db", "--", "freeze", "two words"))
	node.Handle("default", func(context.Context, kubelet.Exec) e2e.Result {
		return e2e.Result{Stdout: "out", Stderr: "busy", Code: 3}
	})
	result := env.Kubectl("exec", "db", "--", "thaw")
	assert.Equal(t, 3, result.Code)
	assert.Equal(t, "out", result.Stdout)
	assert.Contains(t, result.Stderr, "busy")
	assert.Equal(t, []kubelet.Exec{
		{Namespace: "default", Pod: "db", Container: "main", Command: []string{"freeze", "two words"}},
		{Namespace: "default", Pod: "db", Container: "main", Command: []string{"thaw"}},
	}, node.Execs("default"))

	env.Delete(pod)
	env.WaitGone(pod)
}
