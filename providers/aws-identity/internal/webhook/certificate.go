package webhook

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/aws-identity/api/v1alpha1"
)

// certificate is what the objects need for the chosen source of the serving certificate.
type certificate struct {
	secretName string
	caBundle   []byte

	serviceAnnotations       map[string]string
	configurationAnnotations map[string]string
	// issuerNamespace is where the certificate's issuer runs. Its pods must start without the webhook.
	issuerNamespace string

	parts []part
	need  *provider.CertificateNeed
}

func (inst *installation) dnsName() string { return name + "." + inst.namespace + ".svc" }

func (inst *installation) chooseCertificate(in *provider.Reader, issued *provider.Certificate) (certificate, error) {
	switch given := inst.spec.Certificate; {
	case given.SecretName != "":
		return inst.givenCertificate(in, given.SecretName)
	case given.CertManager != nil:
		return inst.certManagerCertificate(given.CertManager.IssuerRef), nil
	case inst.openShift:
		return certificate{
			secretName:               name,
			caBundle:                 inst.injectedBundle(),
			serviceAnnotations:       map[string]string{"service.beta.openshift.io/serving-cert-secret-name": name},
			configurationAnnotations: map[string]string{"service.beta.openshift.io/inject-cabundle": "true"},
			issuerNamespace:          "openshift-service-ca",
		}, nil
	}
	cert := certificate{secretName: name + "-tls"}
	cert.need = &provider.CertificateNeed{SecretName: cert.secretName, DNSNames: []string{inst.dnsName()}}
	if issued != nil {
		cert.caBundle = issued.CABundle
	}
	return cert, nil
}

// injectedBundle repeats what an injector has written, so that renaming the
// webhook's entry does not lose it.
func (inst *installation) injectedBundle() []byte { return inst.live.caBundle(inst.entryName()) }

func (inst *installation) givenCertificate(in *provider.Reader, secretName string) (certificate, error) {
	const field = "spec.certificate.secretName"
	var secret corev1.Secret
	found, err := in.Get(secretKind, inst.namespace, secretName, &secret)
	if err != nil {
		return certificate{}, err
	}
	if !found {
		return certificate{}, provider.Invalidf(field,
			"Secret %s/%s does not exist: create it with tls.crt and tls.key", inst.namespace, secretName)
	}
	bundle, err := trustBundle(secret.Data, inst.dnsName())
	if err != nil {
		return certificate{}, provider.Invalidf(field, "Secret %s/%s: %v", inst.namespace, secretName, err)
	}
	return certificate{secretName: secretName, caBundle: bundle}, nil
}

// trustBundle checks that the API server would accept the Secret's certificate,
// and returns what it has to trust.
func trustBundle(data map[string][]byte, dnsName string) ([]byte, error) {
	pair, err := tls.X509KeyPair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, fmt.Errorf("tls.crt and tls.key are not a key pair: %w", err)
	}
	if err := pair.Leaf.VerifyHostname(dnsName); err != nil {
		return nil, fmt.Errorf("tls.crt: %w", err)
	}
	if len(data["ca.crt"]) == 0 {
		return onlyCertificates(data[corev1.TLSCertKey]), nil
	}
	bundle := onlyCertificates(data["ca.crt"])
	if !trusts(bundle, pair.Certificate) {
		return nil, errors.New("ca.crt holds no PEM certificate that signed tls.crt")
	}
	return bundle, nil
}

// trusts reports whether bundle has a certificate of chain, or its signer. It
// leaves dates alone, since rendering must not depend on the time.
func trusts(bundle []byte, chain [][]byte) bool {
	served, err := x509.ParseCertificates(slices.Concat(chain...))
	for block, rest := pem.Decode(bundle); err == nil && block != nil; block, rest = pem.Decode(rest) {
		ca, err := x509.ParseCertificate(block.Bytes)
		if err == nil && slices.ContainsFunc(served, func(c *x509.Certificate) bool {
			return c.Equal(ca) || c.CheckSignatureFrom(ca) == nil
		}) {
			return true
		}
	}
	return false
}

// onlyCertificates keeps a private key that shares the file out of the
// configuration, which anyone may read.
func onlyCertificates(file []byte) []byte {
	var bundle []byte
	for block, rest := pem.Decode(file); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			bundle = slices.Concat(bundle, pem.EncodeToMemory(block))
		}
	}
	return bundle
}

// certManagerObject is an Issuer or a Certificate, with the fields that we set.
type certManagerObject struct {
	*metav1ac.TypeMetaApplyConfiguration
	Metadata *metav1ac.ObjectMetaApplyConfiguration `json:"metadata"`
	Spec     certManagerSpec                        `json:"spec"`
}

type certManagerSpec struct {
	SelfSigned *struct{}                 `json:"selfSigned,omitempty"`
	SecretName string                    `json:"secretName,omitempty"`
	CommonName string                    `json:"commonName,omitempty"`
	DNSNames   []string                  `json:"dnsNames,omitempty"`
	IssuerRef  *v1alpha1.IssuerReference `json:"issuerRef,omitempty"`
}

func (inst *installation) certManagerCertificate(issuer *v1alpha1.IssuerReference) certificate {
	cert := certificate{
		secretName:               name + "-cert",
		caBundle:                 inst.injectedBundle(),
		configurationAnnotations: map[string]string{"cert-manager.io/inject-ca-from": inst.namespace + "/" + name},
		issuerNamespace:          "cert-manager",
	}
	add := func(kind provider.Kind, spec certManagerSpec) {
		cert.parts = append(cert.parts, part{object: certManagerObject{
			TypeMetaApplyConfiguration: metav1ac.TypeMeta().WithAPIVersion(kind.APIVersion).WithKind(kind.Kind),
			Metadata:                   metav1ac.ObjectMeta().WithNamespace(inst.namespace).WithName(name),
			Spec:                       spec,
		}})
	}
	if issuer == nil {
		issuer = &v1alpha1.IssuerReference{Name: name, Kind: issuerKind.Kind}
		add(issuerKind, certManagerSpec{SelfSigned: &struct{}{}})
	}
	add(certificateKind, certManagerSpec{
		SecretName: cert.secretName, CommonName: name, DNSNames: []string{inst.dnsName()}, IssuerRef: issuer,
	})
	return cert
}
