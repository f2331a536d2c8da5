package rendering

import (
	"context"
	"encoding/base64"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/internal/source/servingcert"
	"github.com/orlop-storage/orlop/core/provider"
)

// Secrets is the kind that certificates are kept in.
var Secrets = provider.Kind{APIVersion: "v1", Kind: "Secret", Resource: "secrets"}

func (s *renderSession) answerCertificate(ctx context.Context, need provider.CertificateNeed) error {
	if _, declared := Find(s.Description.Writes, GVK(Secrets).GroupKind()); !declared {
		return s.providerBug("asked for a certificate, and did not declare that it writes Secrets")
	}
	if s.source.GetNamespace() == "" || need.SecretName == "" || len(need.DNSNames) == 0 {
		return s.providerBug("asked for a certificate without a namespaced source, a Secret's name and DNS names")
	}
	if s.request.Deleting {
		s.request.Certificate = &provider.Certificate{CABundle: servingcert.Placeholder().Bundle}
		return nil
	}
	secret, err := s.world.Certificate(ctx, s.source.GetNamespace(), need)
	if err != nil {
		return fmt.Errorf("serving certificate: %w", err)
	}
	s.secret, s.request.Certificate = secret, &provider.Certificate{CABundle: MaterialOf(secret).Bundle}
	return nil
}

// CertificateSecret returns the Secret that holds material.
func CertificateSecret(namespace, name string, material servingcert.Material) *unstructured.Unstructured {
	encode := base64.StdEncoding.EncodeToString
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": Secrets.APIVersion,
		"kind":       Secrets.Kind,
		"metadata":   map[string]any{"namespace": namespace, "name": name},
		"type":       "kubernetes.io/tls",
		"data": map[string]any{
			"tls.crt": encode(material.Certificate), "tls.key": encode(material.Key), "ca.crt": encode(material.Bundle),
		},
	}}
}

// MaterialOf returns what secret holds. It may be nil.
func MaterialOf(secret *unstructured.Unstructured) servingcert.Material {
	if secret == nil {
		return servingcert.Material{}
	}
	read := func(key string) []byte {
		text, _, _ := unstructured.NestedString(secret.Object, "data", key)
		data, _ := base64.StdEncoding.DecodeString(text) // Damaged material is renewed.
		return data
	}
	return servingcert.Material{Certificate: read("tls.crt"), Key: read("tls.key"), Bundle: read("ca.crt")}
}

// SecretObject returns a certificate's Secret as one of source's objects.
func SecretObject(source, secret *unstructured.Unstructured) Object {
	secret = secret.DeepCopy()
	secret.SetOwnerReferences([]metav1.OwnerReference{OwnerReference(source, provider.OwnershipController)})
	return Object{Kind: Secrets, Desired: secret}
}
