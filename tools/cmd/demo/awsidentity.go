package main

import (
	"crypto/tls"
	"crypto/x509"

	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

func installWebhook(d *demo) {
	const name = "pod-identity-webhook"
	source := d.apply("aws-identity.yaml")[0]
	d.env.WaitReason(source, "Progressing")
	d.kubectl("get", "deployment/"+name, "service/"+name, "secret/"+name+"-tls", "mutatingwebhookconfiguration/"+name,
		"--namespace", source.GetNamespace())

	secret := &corev1.Secret{ObjectMeta: e2e.In(source.GetNamespace(), name+"-tls")}
	configuration := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: e2e.Named(name)}
	d.env.Get(secret)
	d.env.Get(configuration)
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	require.NoError(d, err)
	trusted := x509.VerifyOptions{Roots: x509.NewCertPool(), DNSName: name + "." + source.GetNamespace() + ".svc"}
	trusted.Roots.AppendCertsFromPEM(configuration.Webhooks[0].ClientConfig.CABundle)
	_, err = pair.Leaf.Verify(trusted)
	require.NoError(d, err)
	d.say("The caBundle trusts the certificate for %s. The demo runs no pods, so the source stays Progressing.",
		trusted.DNSName)

	// With no pod behind it, the webhook would slow down every later step that makes one.
	d.kubectl("delete", "podidentitywebhook", name, "--namespace", source.GetNamespace())
	d.env.WaitGone(configuration)
}
