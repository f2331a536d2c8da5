package provider

import (
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/textfile"
)

// Backend is one account or system, and how to log in to it.
type Backend struct {
	// Name is the Backend object's name.
	Name   string
	Config Config
	// Secret is where Credentials come from, or zero if the Backend names none.
	Secret SecretRef
	// Credentials are nil in calls to pure methods.
	Credentials Credentials
}

// SecretRef names a Kubernetes Secret.
type SecretRef struct {
	Namespace string
	Name      string
}

func (r SecretRef) String() string { return r.Namespace + "/" + r.Name }

// BackendChecker is the part that [VolumeProvisioner] and [ArchiveStore] share.
type BackendChecker interface {
	// CheckBackend validates the configuration and proves that the credentials
	// work. It is called when either changes, and every few minutes. It renews
	// whatever the provider remembers about the backend's volumes.
	CheckBackend(ctx context.Context, req CheckBackendRequest) (CheckBackendResponse, error)
}

// CheckBackendRequest is the argument of [BackendChecker.CheckBackend].
type CheckBackendRequest struct {
	Backend Backend
}

// CheckBackendResponse identifies a backend.
type CheckBackendResponse struct {
	// ID is the same for all Backends that lead to one account or system,
	// however they spell it and whichever credential they use. It is public.
	ID string
}

// Credentials is the data of a Secret. Printing or logging it shows only keys.
type Credentials map[string]string

func (c Credentials) String() string {
	return "credentials(" + strings.Join(slices.Sorted(maps.Keys(c)), ", ") + ")"
}

// GoString keeps the values out of %#v.
func (c Credentials) GoString() string { return c.String() }

// LogValue keeps the values out of structured logs.
func (c Credentials) LogValue() slog.Value { return slog.StringValue(c.String()) }

// MarshalJSON keeps the values out of a JSON log of a whole request.
func (c Credentials) MarshalJSON() ([]byte, error) { return json.Marshal(c.String()) }

// minSecretLength keeps values such as "1" or "true" from being redacted, since they would match ordinary text.
const minSecretLength = 6

// Redact returns text without the credentials' values, plain, quoted, URL-encoded,
// in base64 or in hex.
// Values whose key ends in "name" or "address" say where and who, which a
// message needs, so they stay.
func (c Credentials) Redact(text string) string {
	var secrets []string
	for key, value := range c {
		if key = strings.ToLower(key); strings.HasSuffix(key, "name") || strings.HasSuffix(key, "address") {
			continue
		}
		// A provider may have read the value as a file.
		decoded, _ := textfile.Decode([]byte(value))
		for _, form := range slices.Compact([]string{strings.TrimSpace(value), strings.TrimSpace(string(decoded))}) {
			if len(form) >= minSecretLength {
				secrets = append(secrets, encodings(form)...)
			}
		}
	}
	// Longest first, or a value inside another would leave the rest of it.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, "[redacted]")
	}
	return text
}
