package store

import (
	"net/url"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

func (folder) Restic() (provider.LocateRepositoriesResponse, error) {
	return provider.LocateRepositoriesResponse{}, provider.Invalidf(urlField,
		"is a folder of the host's, which no Job can reach; a repository needs s3://")
}

func (s *s3Store) Restic() (resp provider.LocateRepositoriesResponse, err error) {
	if len(s.credentials) == 0 {
		return resp, provider.Invalidf("config.webIdentity", "is no login for Jobs, which have no token; use secretRef")
	}
	server := url.URL{Scheme: "https", Host: "s3." + s.place.region + ".amazonaws.com"}
	if strings.HasPrefix(s.place.region, "cn-") {
		server.Host += ".cn"
	}
	if s.place.endpoint != "" {
		server.Scheme, server.Host, _ = strings.Cut(s.place.endpoint, "://")
	}
	if strings.Contains(server.Host, "/") {
		return resp, provider.Invalidf(urlField, "has an endpoint with a path, which restic cannot use")
	}
	server.Path = "/" + s.place.bucket + "/" + s.place.prefix
	lookup := "dns"
	if s.place.pathStyle {
		lookup = "path"
	} else if s.place.endpoint == "" {
		lookup = "auto" // It knows that a bucket with a dot needs a path.
	}
	resp = provider.LocateRepositoriesResponse{
		Root: "s3:" + server.String(), CABundle: s.caBundle,
		Options: []string{"s3.region=" + s.place.region, "s3.bucket-lookup=" + lookup},
	}
	resp.Credentials, err = staticKeys(provider.Backend{Credentials: s.credentials})
	return resp, err
}
