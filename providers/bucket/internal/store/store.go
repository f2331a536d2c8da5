// Package store opens the place that a Backend's URL names.
package store

import (
	"context"
	"io"
	"net/url"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// Store is one folder or bucket. Its methods are as in [provider.ArchiveStore],
// but take only valid keys, and list in any order.
type Store interface {
	ID() string
	Check(ctx context.Context) error
	Put(ctx context.Context, key string, body io.Reader, sizeHint int64) error
	Get(ctx context.Context, key string) (io.ReadCloser, error)
	List(ctx context.Context, prefix string) ([]provider.File, error)
	Delete(ctx context.Context, key string) error
	// Restic says how restic reaches the store, or why it cannot.
	Restic() (provider.LocateRepositoriesResponse, error)
}

type config struct {
	URL string `json:"url"`
	// WebIdentity logs in to S3 as the host's pod, in place of a Secret.
	WebIdentity bool `json:"webIdentity"`
	// CABundle holds the PEM certificates to trust, in place of the system's.
	CABundle string `json:"caBundle"`
}

const (
	urlField = "config.url"
	urlForms = "write file:///var/backups or s3://bucket/folder?region=eu-west-1"
)

// Open checks a Backend's configuration. It touches neither disk nor network.
func Open(ctx context.Context, backend provider.Backend, settings map[string]string) (Store, error) {
	var cfg config
	if err := backend.Config.Decode("config", &cfg); err != nil {
		return nil, err
	}
	// A URL may hold a password, so no message repeats it.
	location, err := url.Parse(strings.TrimSpace(cfg.URL))
	switch {
	case cfg.URL == "":
		return nil, provider.Invalidf(urlField, "is required; %s", urlForms)
	case err != nil:
		return nil, provider.Invalidf(urlField, "is not a URL; %s", urlForms)
	case location.User != nil:
		return nil, provider.Invalidf(urlField, "must hold no credentials; put them in the Secret that secretRef names")
	case location.Fragment != "":
		return nil, provider.Invalidf(urlField, "has a #; write it as %%23")
	case location.Scheme == "file":
		return openFolder(location, cfg)
	case location.Scheme == "s3":
		return openS3(ctx, location, cfg, backend, settings)
	default:
		return nil, provider.Invalidf(urlField, "must start with file:// or s3://; %s", urlForms)
	}
}
