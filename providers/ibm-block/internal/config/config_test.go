package config

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
)

func TestDefaults(t *testing.T) {
	c, err := Parse(nil)
	require.NoError(t, err)
	assert.Equal(t, Config{Port: 7443, CommandsPerSecond: 9, Nodes: NodesAll}, c)
}

func TestRefusals(t *testing.T) {
	for raw, want := range map[string]string{
		`{"prot":7443}`:                                  "the known keys are caBundle",
		`{"port":"7443"}`:                                "config.port",
		`{"port":70000}`:                                 "config.port",
		`{"commandsPerSecond":-1}`:                       "config.commandsPerSecond",
		`{"nodes":"some"}`:                               "config.nodes",
		`{"caBundle":"text"}`:                            "config.caBundle",
		`{"fingerprint":"AB:CD"}`:                        "config.fingerprint",
		`{"fingerprint":" "}`:                            "config.fingerprint",
		`{"fingerprint":"AB","insecureSkipVerify":true}`: "only one of",
	} {
		_, err := Parse(provider.Config(raw))
		assert.ErrorContains(t, err, want, raw)
		assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err), raw)
	}
}

func TestFingerprintSpellings(t *testing.T) {
	sum := sha256.Sum256(nil)
	plain, spaced := fmt.Sprintf("%x", sum), fmt.Sprintf("% X", sum[:])
	colons := strings.ReplaceAll(spaced, " ", ":")
	for text, count := range map[string]int{
		plain: 1, spaced: 1, colons: 1, "sha256:" + plain: 1, "sha256 Fingerprint=" + colons + "\n": 1,
		plain + ", " + colons: 2, plain + "\r\n" + colons + "\r\n": 2, plain + ",\n" + colons + ",\n": 2,
	} {
		sums, err := Config{Fingerprint: text}.Fingerprints()
		require.NoError(t, err, text)
		require.Len(t, sums, count, text)
		assert.Equal(t, sum, sums[count-1], text)
	}
}

func TestBundleMayBeBase64(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	server.Close()
	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	plain, err := Config{CABundle: string(bundle)}.Roots()
	require.NoError(t, err)
	encoded, err := Config{CABundle: base64.StdEncoding.EncodeToString(bundle)}.Roots()
	require.NoError(t, err)
	assert.True(t, plain != nil && plain.Equal(encoded))
}
