package provider_test

import (
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/orlop-storage/orlop/core/provider"
)

func TestCredentialsDoNotPrint(t *testing.T) {
	backend := provider.Backend{Credentials: provider.Credentials{"key": "hunter2hunter2"}}
	var logs strings.Builder
	for _, handler := range []slog.Handler{slog.NewTextHandler(&logs, nil), slog.NewJSONHandler(&logs, nil)} {
		slog.New(handler).Info("call", "credentials", backend.Credentials, "backend", backend)
	}
	text := fmt.Sprintf("%v %+v %#v %s", backend, backend, backend, logs.String())
	assert.Contains(t, text, "key")
	assert.NotContains(t, text, "hunter2")
}

func TestRedact(t *testing.T) {
	credentials := provider.Credentials{
		"accountName": "research", "key": "a+b/c==d\n", "inner": "a+b/c=", "flag": "true",
	}
	assert.Equal(t, "research: [redacted] and ?k=[redacted] are true",
		credentials.Redact("research: a+b/c==d and ?k=a%2Bb%2Fc%3D%3Dd are true"))
}

func TestRedactKnowsAValueThatWasSavedAsAFile(t *testing.T) {
	credentials := provider.Credentials{"password": "\ufeffhunter2\r\n"}
	assert.Equal(t, "[redacted] is wrong", credentials.Redact("hunter2 is wrong"))
}

func TestAQuantityOutOfRangeIsNotParsed(t *testing.T) {
	const data = `{"quota": "1e-999999999"}`
	var into struct {
		Quota resource.Quantity `json:"quota"`
	}
	for _, err := range []error{provider.Object(data).Decode(&into), provider.Config(data).Decode("config", &into)} {
		require.ErrorContains(t, err, "quota: the quantity is out of range")
		assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err))
	}
}

func TestConfigNamesTheFieldAtFault(t *testing.T) {
	var into struct {
		Folder string `json:"folder"`
		Port   int    `json:"port,omitempty"`
	}
	for config, message := range map[string]string{
		`{"Folder": "a"}`:  `config: unknown field "Folder"; the known keys are folder, port`,
		`{"folder": 2021}`: "config.folder: is a number, but must be a string (put it in quotes)",
		`{"port": "1"}`:    "config.port: is a string, but must be a number",
	} {
		err := provider.Config(config).Decode("config", &into)
		require.EqualError(t, err, message)
		assert.Equal(t, provider.CodeInvalid, provider.CodeOf(fmt.Errorf("wrapped: %w", err)))
	}
	assert.NoError(t, provider.Config(nil).Decode("config", &into))
}

func TestRedactKnowsEncodedValues(t *testing.T) {
	const password = `s3cr?t "pass">>word~`
	credentials := provider.Credentials{"password": password}
	texts := []string{
		fmt.Sprintf("%x", password), fmt.Sprintf("%X", password), fmt.Sprintf("%q", password), url.PathEscape(password),
		`s3cr?t \"pass\"\u003e\u003eword~`,
	}
	for _, around := range []string{"%s", "a:%s", "ab:%s\n", "abc:%s, and more"} {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			texts = append(texts, encoding.EncodeToString(fmt.Appendf(nil, around, password)))
		}
	}
	for _, text := range texts {
		left := strings.Replace(credentials.Redact(text), "[redacted]", "", 1)
		assert.LessOrEqual(t, len(left), len(text)-len(password), "%s became %s", text, left)
	}
}
