// Package config reads the config of a HostPolicy or a Backend.
package config

import (
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

const (
	defaultPort = 7443
	// defaultRate leaves one of an array's ten commands a second to its other clients.
	defaultRate = 9
)

// Nodes says which nodes a policy manages.
type Nodes string

const (
	// NodesAll is every node that the policy selects, and the default.
	NodesAll Nodes = "all"
	// NodesLabelled is the nodes with IBM's manage-node label.
	NodesLabelled Nodes = "labelled"
	// NodesWithDriver is those, and the nodes where IBM's driver runs.
	NodesWithDriver Nodes = "withDriver"
)

// Config is the config of a HostPolicy. A zero field has its default.
type Config struct {
	Port               int    `json:"port,omitempty"`
	InsecureSkipVerify bool   `json:"insecureSkipVerify,omitempty"`
	CABundle           string `json:"caBundle,omitempty"`
	Fingerprint        string `json:"fingerprint,omitempty"`
	CommandsPerSecond  int    `json:"commandsPerSecond,omitempty"`
	PortSet            string `json:"portSet,omitempty"`
	Nodes              Nodes  `json:"nodes,omitempty"`
	TakeOver           bool   `json:"takeOver,omitempty"`
}

// Parse reads and checks a policy's config, and fills in the defaults.
func Parse(raw provider.Config) (Config, error) {
	var c Config
	if err := raw.Decode("config", &c); err != nil {
		return Config{}, err
	}
	c.Port, c.CommandsPerSecond = cmp.Or(c.Port, defaultPort), cmp.Or(c.CommandsPerSecond, defaultRate)
	c.Nodes = cmp.Or(c.Nodes, NodesAll)
	return c, c.Check()
}

// Check returns the first thing that is wrong with c.
func (c Config) Check() error {
	_, badBundle := c.Roots()
	_, badFingerprint := c.Fingerprints()
	switch {
	case c.Port < 0 || c.Port > math.MaxUint16:
		return provider.Invalidf("config.port", "%d is not a TCP port", c.Port)
	case c.CommandsPerSecond < 0:
		return provider.Invalidf("config.commandsPerSecond", "must be at least 1")
	case !slices.Contains([]Nodes{"", NodesAll, NodesLabelled, NodesWithDriver}, c.Nodes):
		return provider.Invalidf("config.nodes", "%q is not %s, %s or %s", c.Nodes, NodesAll, NodesLabelled,
			NodesWithDriver)
	case c.CABundle != "" && c.Fingerprint != "", c.InsecureSkipVerify && c.CABundle+c.Fingerprint != "":
		return provider.Invalidf("config", "set only one of caBundle, fingerprint and insecureSkipVerify")
	}
	return cmp.Or(badBundle, badFingerprint)
}

// Roots returns the authorities to trust, or nil for the system's. The bundle
// is PEM, or PEM in base64 as Kubernetes' own caBundle fields are.
func (c Config) Roots() (*x509.CertPool, error) {
	if c.CABundle == "" {
		return nil, nil
	}
	roots := x509.NewCertPool()
	decoded, _ := base64.StdEncoding.DecodeString(strings.TrimSpace(c.CABundle))
	if !roots.AppendCertsFromPEM([]byte(c.CABundle)) && !roots.AppendCertsFromPEM(decoded) {
		return nil, provider.Invalidf("config.caBundle", "holds no PEM certificate")
	}
	return roots, nil
}

// fingerprintLabel is what openssl and other tools print before the digits.
var fingerprintLabel = regexp.MustCompile(`(?i)sha-?256( fingerprint)?\s*[=:]`)

// Fingerprints returns the SHA-256 sums of the certificates to trust.
func (c Config) Fingerprints() ([][sha256.Size]byte, error) {
	var sums [][sha256.Size]byte
	for field := range strings.FieldsFuncSeq(c.Fingerprint, func(r rune) bool {
		return r == ',' || r == '\r' || r == '\n'
	}) {
		digits := strings.ReplaceAll(fingerprintLabel.ReplaceAllString(field, ""), ":", "")
		sum, err := hex.DecodeString(strings.Join(strings.Fields(digits), ""))
		if err != nil || len(sum) != sha256.Size {
			return nil, provider.Invalidf("config.fingerprint", "%q is not a SHA-256 fingerprint of 64 hex digits; "+
				"put commas between several", strings.TrimSpace(field))
		}
		sums = append(sums, [sha256.Size]byte(sum))
	}
	return sums, nil
}
