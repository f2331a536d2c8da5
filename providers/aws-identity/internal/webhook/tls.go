package webhook

import (
	"crypto/tls"
	"fmt"
	"slices"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/aws-identity/api/v1alpha1"
)

// suite is a cipher suite under the OpenSSL name that OpenShift uses.
type suite struct {
	openSSL string
	id      uint16
}

// suites holds those that Go has. Each of OpenShift's profiles is a prefix.
var suites = []suite{
	{"TLS_AES_128_GCM_SHA256", tls.TLS_AES_128_GCM_SHA256},
	{"TLS_AES_256_GCM_SHA384", tls.TLS_AES_256_GCM_SHA384},
	{"TLS_CHACHA20_POLY1305_SHA256", tls.TLS_CHACHA20_POLY1305_SHA256},

	{"ECDHE-ECDSA-AES128-GCM-SHA256", tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256},
	{"ECDHE-RSA-AES128-GCM-SHA256", tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256},
	{"ECDHE-ECDSA-AES256-GCM-SHA384", tls.TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384},
	{"ECDHE-RSA-AES256-GCM-SHA384", tls.TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384},
	{"ECDHE-ECDSA-CHACHA20-POLY1305", tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256},
	{"ECDHE-RSA-CHACHA20-POLY1305", tls.TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256},

	{"ECDHE-ECDSA-AES128-SHA256", tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256},
	{"ECDHE-RSA-AES128-SHA256", tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256},
	{"ECDHE-ECDSA-AES128-SHA", tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA},
	{"ECDHE-RSA-AES128-SHA", tls.TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA},
	{"ECDHE-ECDSA-AES256-SHA", tls.TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA},
	{"ECDHE-RSA-AES256-SHA", tls.TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA},
	{"AES128-GCM-SHA256", tls.TLS_RSA_WITH_AES_128_GCM_SHA256},
	{"AES256-GCM-SHA384", tls.TLS_RSA_WITH_AES_256_GCM_SHA384},
	{"AES128-SHA256", tls.TLS_RSA_WITH_AES_128_CBC_SHA256},
	{"AES128-SHA", tls.TLS_RSA_WITH_AES_128_CBC_SHA},
	{"AES256-SHA", tls.TLS_RSA_WITH_AES_256_CBC_SHA},
	{"DES-CBC3-SHA", tls.TLS_RSA_WITH_3DES_EDE_CBC_SHA},
}

const (
	tls13 = "VersionTLS13"

	modernSuites       = 3
	intermediateSuites = 9
)

// tlsProfile is the tlsSecurityProfile of OpenShift's APIServer.
type tlsProfile struct {
	Type   string `json:"type"`
	Custom struct {
		Ciphers       []string `json:"ciphers"`
		MinTLSVersion string   `json:"minTLSVersion"`
	} `json:"custom"`
}

// chooseTLS returns the user's settings, or else those that OpenShift makes
// every component follow.
func chooseTLS(in *provider.Reader, given *v1alpha1.TLS, c cluster) (v1alpha1.TLS, error) {
	if given != nil {
		if err := checkSuites(given.CipherSuites); err != nil {
			return v1alpha1.TLS{}, err
		}
		if !servesHTTP2(*given) {
			return v1alpha1.TLS{}, provider.Invalidf("spec.tls.cipherSuites",
				"%s; add one, or set minVersion to %s", lacksHTTP2Suite, tls13)
		}
		return *given, nil
	}
	if !c.openShift {
		return v1alpha1.TLS{}, nil
	}
	var server struct {
		Spec struct {
			Adherence string     `json:"tlsAdherence"`
			Profile   tlsProfile `json:"tlsSecurityProfile"`
		} `json:"spec"`
	}
	if _, err := in.Get(apiServerKind, "", "cluster", &server); err != nil {
		return v1alpha1.TLS{}, err
	}
	if adherence := server.Spec.Adherence; adherence == "" || adherence == "LegacyAdheringComponentsOnly" {
		return v1alpha1.TLS{}, nil
	}
	settings, err := server.Spec.Profile.settings()
	if err == nil && !servesHTTP2(settings) {
		err = provider.Errorf(provider.CodeInvalid,
			"the TLS profile of APIServer cluster %s; add one, or set spec.tls", lacksHTTP2Suite)
	}
	return settings, err
}

const lacksHTTP2Suite = "has neither TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 nor " +
	"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, without which the webhook's HTTP/2 server exits"

// servesHTTP2 applies the rule of Go's server, which follows RFC 7540, section 9.2.2.
func servesHTTP2(settings v1alpha1.TLS) bool {
	has := func(id uint16) bool { return slices.Contains(settings.CipherSuites, tls.CipherSuiteName(id)) }
	return len(settings.CipherSuites) == 0 || settings.MinVersion == tls13 ||
		has(tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256) || has(tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256)
}

func (p tlsProfile) settings() (v1alpha1.TLS, error) {
	switch p.Type {
	case "Modern":
		return v1alpha1.TLS{MinVersion: tls13, CipherSuites: ianaNames(suites[:modernSuites])}, nil
	case "Intermediate", "":
		return v1alpha1.TLS{MinVersion: "VersionTLS12", CipherSuites: ianaNames(suites[:intermediateSuites])}, nil
	case "Old":
		return v1alpha1.TLS{MinVersion: "VersionTLS10", CipherSuites: ianaNames(suites)}, nil
	case "Custom":
		var chosen []suite
		for _, cipher := range p.Custom.Ciphers {
			// Profiles also serve OpenSSL, so they may name suites that Go lacks.
			if i := slices.IndexFunc(suites, func(s suite) bool {
				return s.openSSL == cipher || tls.CipherSuiteName(s.id) == cipher
			}); i >= 0 {
				chosen = append(chosen, suites[i])
			}
		}
		return v1alpha1.TLS{MinVersion: p.Custom.MinTLSVersion, CipherSuites: ianaNames(chosen)}, nil
	}
	return v1alpha1.TLS{}, provider.Errorf(provider.CodeInvalid,
		"APIServer cluster has the unknown TLS profile %q: set spec.tls", p.Type)
}

func ianaNames(list []suite) []string {
	names := make([]string, len(list))
	for i, s := range list {
		names[i] = tls.CipherSuiteName(s.id)
	}
	return names
}

func checkSuites(names []string) error {
	known := ianaNames(suites)
	for i, given := range names {
		if !slices.Contains(known, given) {
			return provider.Invalidf(fmt.Sprintf("spec.tls.cipherSuites[%d]", i),
				"%q is not the IANA name of a suite that the webhook has, such as %s", given, known[modernSuites])
		}
	}
	return nil
}
