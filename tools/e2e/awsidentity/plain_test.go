package awsidentity_test

import (
	"crypto/tls"
	"crypto/x509"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// waitTrusted waits until the API server would accept the certificate that the
// pods mount, and returns its Secret.
func (c *cluster) waitTrusted() *corev1.Secret {
	c.t.Helper()
	c.WaitExists(c.deployment)
	secret := &corev1.Secret{
		ObjectMeta: e2e.In(namespace, c.deployment.Spec.Template.Spec.Volumes[0].Secret.SecretName),
	}
	c.Eventually(func(t testbed.T) {
		c.For(t).Get(secret)
		c.For(t).Get(c.configuration)
		pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
		require.NoError(t, err)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(c.configuration.Webhooks[0].ClientConfig.CABundle)
		_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name + "." + namespace + ".svc"})
		require.NoError(t, err)
	})
	return secret
}

func TestPlainKubernetesGetsACertificateThatTheAPIServerTrusts(t *testing.T) {
	c := newCluster(t)
	c.Apply(sourceYAML + "spec: {failurePolicy: Fail}")
	secret := c.waitTrusted()
	assert.Equal(t, admissionv1.Ignore, *c.configuration.Webhooks[0].FailurePolicy)
	c.rollOut()
	c.WaitReady(c.source)
	c.WaitFor(c.configuration, func() bool { return *c.configuration.Webhooks[0].FailurePolicy == admissionv1.Fail })
	c.WaitGone(c.role)

	c.host.WaitIdle()
	mark := c.Mark()
	c.host.Restart()
	c.host.WaitIdle()
	assert.Empty(t, c.host.Writes(mark))

	lost := secret.UID
	c.Delete(secret)
	assert.NotEqual(t, lost, c.waitTrusted().UID)

	c.Delete(c.source)
	c.WaitGone(c.source)
	c.WaitGone(c.configuration)
	c.WaitGone(&rbacv1.ClusterRoleBinding{ObjectMeta: e2e.Named(name)})
}

func TestAMissingSecretKeepsWhatRunsUntilItAppears(t *testing.T) {
	c := newCluster(t)
	c.Apply(sourceYAML)
	issued := c.waitTrusted()

	c.Patch(c.source, `{spec: {certificate: {secretName: mine}}}`)
	assert.Contains(t, c.WaitReason(c.source, "Invalid").Message, "/mine does not exist")
	assert.Equal(t, issued.UID, c.waitTrusted().UID)

	c.Create(&corev1.Secret{ObjectMeta: e2e.In(namespace, "mine"), Data: issued.Data})
	c.WaitFor(c.deployment, func() bool {
		return c.deployment.Spec.Template.Spec.Volumes[0].Secret.SecretName == "mine"
	})
	c.waitTrusted()
}

func TestHeldPodsStayTrusted(t *testing.T) {
	c := newCluster(t)
	c.predecessor("kubectl")
	c.Apply(sourceYAML)
	c.WaitReason(c.source, "RolloutHeld")
	c.host.WaitIdle()
	c.assertOneEntryWithItsBundle(serviceCABundle)
	c.Get(c.role)

	c.MustOrlop("approve", "podidentitywebhook/"+name, "-n", namespace)
	c.WaitFor(c.deployment, func() bool { return c.deployment.Generation > 1 })
	c.waitTrusted()
	c.WaitGone(c.role)
}
