// Package servingcert makes and renews self-signed serving certificates.
package servingcert

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"slices"
	"time"
)

const (
	lifetime = 365 * 24 * time.Hour
	// clockSkew lets a client whose clock is behind accept a new certificate.
	clockSkew = time.Hour
	// maxFormer bounds the bundle when the names keep changing.
	maxFormer = 2
)

// Material is the content of a kubernetes.io/tls Secret, all PEM.
type Material struct {
	Certificate []byte
	Key         []byte
	// Bundle trusts Certificate, and those that it replaced, which pods serve
	// until they reload.
	Bundle []byte
}

// Placeholder stands for material that only a running Orlop makes.
func Placeholder() Material {
	text := []byte("generated in the cluster by Orlop\n")
	return Material{Certificate: text, Key: text, Bundle: text}
}

// RenewAt returns when two thirds of the certificate's life are over, or the zero
// time if m is damaged or does not serve all the names.
func (m Material) RenewAt(names []string) time.Time {
	pair, err := tls.X509KeyPair(m.Certificate, m.Key)
	if err != nil || slices.ContainsFunc(names, func(name string) bool {
		return pair.Leaf.VerifyHostname(name) != nil
	}) {
		return time.Time{}
	}
	leaf := pair.Leaf
	if !slices.ContainsFunc(parseAll(m.Bundle), func(ca *x509.Certificate) bool {
		return leaf.Equal(ca) || leaf.CheckSignatureFrom(ca) == nil
	}) {
		return time.Time{}
	}
	return leaf.NotAfter.Add(-leaf.NotAfter.Sub(leaf.NotBefore) / 3)
}

// Renew returns new material for names, whose bundle goes on trusting m.
func (m Material) Renew(names []string, now time.Time) (Material, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Material{}, fmt.Errorf("generate a key: %w", err)
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: fmt.Sprintf("orlop@%d", now.UnixNano())},
		DNSNames:              names,
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(lifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true, // Not a CA, so a stolen key can vouch for no other name.
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return Material{}, fmt.Errorf("sign a certificate: %w", err)
	}
	keyBytes, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return Material{}, fmt.Errorf("encode a key: %w", err)
	}
	return Material{
		Certificate: encode("CERTIFICATE", certificate),
		Key:         encode("PRIVATE KEY", keyBytes),
		Bundle:      append(encode("CERTIFICATE", certificate), m.stillTrusted(now)...),
	}, nil
}

func (m Material) stillTrusted(now time.Time) []byte {
	var kept []*x509.Certificate
	var bundle []byte
	for _, former := range slices.Concat(parseAll(m.Certificate), parseAll(m.Bundle)) {
		if len(kept) < maxFormer && former.NotAfter.After(now) && !slices.ContainsFunc(kept, former.Equal) {
			kept, bundle = append(kept, former), append(bundle, encode("CERTIFICATE", former.Raw)...)
		}
	}
	return bundle
}

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func parseAll(text []byte) []*x509.Certificate {
	var certificates []*x509.Certificate
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		}
	}
	return certificates
}
