// Package embedding_test follows the author of an operator that embeds Orlop.
// An installed host runs in the same cluster throughout.
package embedding_test

import (
	"log"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestMain(m *testing.M) {
	crd, err := os.ReadFile("../../../examples/operator/api/v1alpha1/example.orlop.dev_workspaces.yaml")
	if err != nil {
		log.Fatal(err)
	}
	e2e.Main(m, e2e.Options{
		Providers: []string{"tools/cmd/orlop-provider-assigning"},
		// The garbage collector must know Workspaces from its start.
		Prepare: func(env *e2e.Env) { env.Apply(string(crd)) },
	})
}

// read returns a file of the checkout.
func read(t testbed.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(testbed.Path(t, name))
	require.NoError(t, err)
	return string(content)
}

// waitBound waits until a claim is bound, and returns it and its PV.
func waitBound(env *e2e.Env, namespace, name string) (*corev1.PersistentVolumeClaim, *corev1.PersistentVolume) {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(namespace, name)}
	env.WaitFor(claim, func() bool { return claim.Status.Phase == corev1.ClaimBound })
	volume := &corev1.PersistentVolume{ObjectMeta: e2e.Named(claim.Spec.VolumeName)}
	env.Get(volume)
	return claim, volume
}
