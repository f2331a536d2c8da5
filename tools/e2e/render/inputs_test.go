package render_test

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

func TestABrokenInputKeepsTheLastGoodObjects(t *testing.T) {
	env, _ := start(t)
	src := env.Apply(bundleWith("input", "from: {namespace: "+home+", name: input}"))[0]
	assert.Contains(t, env.WaitReason(src, "NotFound").Message, "orlop-system/input does not exist")

	env.Apply(block(configMap("input", fmt.Sprintf("objects: '[%s]'", entry(configMap("input-made", "a: b"))))))
	env.WaitReady(src)
	made := configMapNamed("input-made")
	env.Get(made)
	uid := made.UID

	env.Patch(configMapNamed("input"), `{data: {objects: "[,"}}`)
	env.WaitReason(src, "Invalid")
	env.Delete(configMapNamed("input"))
	env.WaitReason(src, "NotFound")
	env.Patch(src, `{spec: {from: {namespace: kube-system}}}`)
	assert.Contains(t, env.WaitReason(src, "Invalid").Message, "may read only from its own namespace")
	env.Apply(bundle("input", entry(`{apiVersion: v1, kind: Pod, metadata: {name: p}}`)))
	env.Patch(src, `{spec: {from: null}}`)
	assert.Contains(t, env.WaitReason(src, "Internal").Message,
		"provider bundle returned the kind Pod, which it did not declare")

	env.Get(made)
	assert.Equal(t, uid, made.UID)
}

func foreignCRD(group, kind, scope, version string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]ss.%[1]s}
spec:
  group: %[1]s
  scope: %[4]s
  names: {kind: %[2]s, plural: %[3]ss}
  versions:
  - name: %[5]s
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status: {type: object, properties: {phase: {type: string}}}
`, group, kind, strings.ToLower(kind), scope, version)
}

func TestLateCRDsAndAStatusWithoutRoom(t *testing.T) {
	env, host := start(t)
	host.WaitIdle()
	mark := env.Mark()
	env.Apply(foreignCRD("old.example.test", "Relic", "Namespaced", "v1"))
	relic := env.Apply(fmt.Sprintf(`
apiVersion: old.example.test/v1
kind: Relic
metadata: {namespace: %s, name: late}
spec:
  warnings: [{reason: Dated, message: this format is old}]
  objects: [%s, %s]`, home, entry(configMap("late", "")),
		entry(`{apiVersion: late.example.test/v1, kind: Gadget, metadata: {name: late}}`)))[0]
	env.WaitExists(configMapNamed("late"))
	waitEvent(t, env, relic, v1alpha1.ReasonKindMissing)
	waitEvent(t, env, relic, "Dated")
	assertQuietAcrossRestart(t, env, host)

	env.Apply(foreignCRD("late.example.test", "Gadget", "Namespaced", "v1"))
	env.WaitExists(e2e.Object("late.example.test/v1", "Gadget", home, "late"))
	waitEvent(t, env, relic, v1alpha1.ReasonReady)
	assertQuietAcrossRestart(t, env, host)
	assert.NotContains(t, describeAll(host.Writes(mark)), "update relics/status")
}

func TestACertificateIsMadeOnceAndRenewedWithOverlap(t *testing.T) {
	env, host := start(t)
	withNames := func(names string) string {
		return bundleWith("cert", fmt.Sprintf("certificate: {secretName: cert, dnsNames: [%s]}, objects: [%s]",
			names, entry(configMap("cert", "ca: $CA"))))
	}
	secret, published := &corev1.Secret{ObjectMeta: e2e.In(home, "cert")}, configMapNamed("cert")
	check := func(name string) {
		env.WaitReady(source("cert"))
		env.Get(secret)
		env.Get(published)
		pair, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
		require.NoError(t, err)
		require.NoError(t, pair.Leaf.VerifyHostname(name))
		assert.Equal(t, base64.StdEncoding.EncodeToString(secret.Data["ca.crt"]), published.Data["ca"])
	}
	env.Apply(withNames("one.test"))
	check("one.test")
	first := string(secret.Data["tls.crt"])
	assertQuietAcrossRestart(t, env, host)

	env.Apply(withNames("two.test"))
	check("two.test")
	assert.Equal(t, string(secret.Data["tls.crt"])+first, string(secret.Data["ca.crt"]))
}
