package rest

import (
	"cmp"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/config"
)

var errNotPinned = errors.New("it is not the one in config.fingerprint")

func tlsConfig(cfg config.Config) (*tls.Config, error) {
	roots, badBundle := cfg.Roots()
	pins, badPins := cfg.Fingerprints()
	trust := &tls.Config{
		MinVersion:         tls.VersionTLS12,
		RootCAs:            roots,
		InsecureSkipVerify: cfg.InsecureSkipVerify || len(pins) > 0, // The pins take its place.
	}
	if len(pins) > 0 {
		trust.VerifyConnection = func(state tls.ConnectionState) error {
			if slices.Contains(pins, sha256.Sum256(state.PeerCertificates[0].Raw)) {
				return nil
			}
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: errNotPinned}
		}
	}
	return trust, cmp.Or(badBundle, badPins)
}

// untrusted shows a refused certificate and how to trust it. The array's side
// may be what gets fixed, so the code is one that is retried.
func untrusted(address string, refusal *tls.CertificateVerificationError) error {
	cause := "no trusted authority signed it"
	if _, ok := errors.AsType[x509.HostnameError](refusal); ok {
		cause = "it is not for this address"
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](refusal); ok && invalid.Reason == x509.Expired {
		cause = "it has expired, or is not valid yet"
	}
	if errors.Is(refusal, errNotPinned) {
		cause = errNotPinned.Error()
	}
	sum := sha256.Sum256(refusal.UnverifiedCertificates[0].Raw)
	return provider.Errorf(provider.CodeUnavailable,
		"the certificate of the array at %s is not trusted: %s. Its SHA-256 fingerprint is %s. "+
			"If the array shows the same, set config.fingerprint to it; or set config.caBundle to the authority "+
			"that signed it",
		address, cause, strings.ReplaceAll(fmt.Sprintf("% X", sum[:]), " ", ":"))
}
