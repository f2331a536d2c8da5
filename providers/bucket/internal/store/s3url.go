package store

import (
	"cmp"
	"io/fs"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// s3Place is what an s3:// URL says. Its parameters have gocloud's names.
type s3Place struct {
	bucket string
	// prefix is empty, or ends in a slash.
	prefix    string
	region    string
	endpoint  string
	pathStyle bool
}

var (
	s3Parameters = []string{"endpoint", "prefix", "region", "use_path_style"}
	plainName    = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9._]*$`)
)

func parseS3(location *url.URL, defaultRegion string) (s3Place, error) {
	query, err := url.ParseQuery(location.RawQuery)
	if err != nil {
		return s3Place{}, provider.Invalidf(urlField, "has parameters that cannot be read; join them with &")
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(s3Parameters, name) || len(query[name]) > 1 {
			return s3Place{}, provider.Invalidf(urlField, "has an unknown or repeated parameter %q; "+
				"the known ones are %s", name, strings.Join(s3Parameters, ", "))
		}
	}
	place := s3Place{bucket: location.Host, region: cmp.Or(query.Get("region"), defaultRegion)}
	if !plainName.MatchString(place.bucket) {
		return s3Place{}, provider.Invalidf(urlField,
			"must have a bucket's name after s3://; a server's address goes in ?endpoint=")
	}
	place.prefix = strings.Trim(strings.TrimSuffix(location.Path, "/")+"/"+query.Get("prefix"), "/")
	if place.prefix != "" {
		if !fs.ValidPath(place.prefix) || place.prefix == "." {
			return s3Place{}, provider.Invalidf(urlField, "has the folder %q, which is not a clean path", place.prefix)
		}
		place.prefix += "/"
	}
	if query.Has("endpoint") {
		if place.endpoint, err = parseEndpoint(query.Get("endpoint")); err != nil {
			return s3Place{}, err
		}
		// Servers other than AWS seldom have regions, or a DNS name per bucket.
		place.region, place.pathStyle = cmp.Or(place.region, "us-east-1"), true
	}
	if query.Has("use_path_style") {
		if place.pathStyle, err = strconv.ParseBool(query.Get("use_path_style")); err != nil {
			return s3Place{}, provider.Invalidf(urlField, "must have true or false for use_path_style")
		}
	}
	if !plainName.MatchString(place.region) {
		return s3Place{}, provider.Invalidf(urlField,
			"needs the bucket's region, as in s3://%s?region=eu-west-1", place.bucket)
	}
	return place, nil
}

func parseEndpoint(text string) (string, error) {
	endpoint, err := url.Parse(text)
	if err != nil || !slices.Contains([]string{"http", "https"}, endpoint.Scheme) || endpoint.Host == "" ||
		endpoint.User != nil || endpoint.RawQuery != "" {
		return "", provider.Invalidf(urlField,
			"must have an endpoint like https://s3.example.com, with no credentials or parameters of its own")
	}
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[endpoint.Scheme]
	endpoint.Host = strings.TrimSuffix(strings.ToLower(endpoint.Host), defaultPort)
	return strings.TrimSuffix(endpoint.String(), "/"), nil
}

// String is the same however the place was spelled, and whichever scheme reaches it.
func (p s3Place) String() string {
	id := "s3://" + path.Join(p.bucket, p.prefix)
	if _, server, custom := strings.Cut(p.endpoint, "://"); custom {
		id += "?endpoint=" + server
	}
	return id
}
