package store

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
)

func parseText(t *testing.T, text, defaultRegion string) (s3Place, error) {
	t.Helper()
	location, err := url.Parse(text)
	require.NoError(t, err)
	return parseS3(location, defaultRegion)
}

func TestParseS3(t *testing.T) {
	for _, c := range []struct {
		url, defaultRegion string
		want               s3Place
	}{
		{"s3://b?region=r", "host", s3Place{bucket: "b", region: "r"}},
		{"s3://b/", "host", s3Place{bucket: "b", region: "host"}},
		{"s3://b/x/y%20z/", "r", s3Place{bucket: "b", region: "r", prefix: "x/y z/"}},
		{"s3://b?prefix=x/", "r", s3Place{bucket: "b", region: "r", prefix: "x/"}},
		{"s3://b/x/?prefix=y", "r", s3Place{bucket: "b", region: "r", prefix: "x/y/"}},
		{"s3://b?use_path_style=true", "r", s3Place{bucket: "b", region: "r", pathStyle: true}},
		{"s3://b?endpoint=HTTPS://S3.test:443/", "",
			s3Place{bucket: "b", region: "us-east-1", endpoint: "https://s3.test", pathStyle: true}},
		{"s3://b?endpoint=http://s3.test:443/Gate&use_path_style=false", "r",
			s3Place{bucket: "b", region: "r", endpoint: "http://s3.test:443/Gate"}},
		{"s3://b?endpoint=http://[::1]:80", "r",
			s3Place{bucket: "b", region: "r", endpoint: "http://[::1]", pathStyle: true}},
	} {
		got, err := parseText(t, c.url, c.defaultRegion)
		require.NoError(t, err, c.url)
		assert.Equal(t, c.want, got, c.url)
	}
}

func TestParseS3NamesWhatIsWrong(t *testing.T) {
	const badEndpoint = "must have an endpoint like"
	for text, want := range map[string]string{
		"s3://b?region=r;prefix=x":                 "join them with &",
		"s3://b?Region=r":                          `unknown or repeated parameter "Region"`,
		"s3://b?region=r&region=s":                 `unknown or repeated parameter "region"`,
		"s3://b?region=r&secret=hunter2":           `unknown or repeated parameter "secret"`,
		"s3:///x?region=r":                         "must have a bucket's name",
		"s3://s3.test:9000/b?region=r":             "a server's address goes in ?endpoint=",
		"s3://b/x/../y?region=r":                   "not a clean path",
		"s3://b/x//y?region=r":                     "not a clean path",
		"s3://b?region=r&prefix=.":                 "not a clean path",
		"s3://b?region=r&use_path_style=yes":       "true or false",
		"s3://b":                                   "needs the bucket's region",
		"s3://b?region=r/x":                        "needs the bucket's region",
		"s3://b?endpoint=":                         badEndpoint,
		"s3://b?endpoint=s3.test:9000":             badEndpoint,
		"s3://b?endpoint=ftp://s3.test":            badEndpoint,
		"s3://b?endpoint=https://u:hunter2@s.test": badEndpoint,
		"s3://b?endpoint=https://s3.test?hunter2":  badEndpoint,
	} {
		t.Run(text, func(t *testing.T) {
			_, err := parseText(t, text, "")
			require.ErrorContains(t, err, want)
			assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err))
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestAPlaceHasOneIDHoweverItIsSpelled(t *testing.T) {
	for id, spellings := range map[string][]string{
		"s3://b":     {"s3://b", "s3://b/", "s3://b?region=other&use_path_style=true"},
		"s3://b/x/y": {"s3://b/x/y", "s3://b/x/y/", "s3://b/x?prefix=y", "s3://b?prefix=/x/y/"},
		"s3://b?endpoint=s3.test": {
			"s3://b?endpoint=https://s3.test", "s3://b?endpoint=http://S3.test:80/",
		},
		"s3://b?endpoint=s3.test:9000": {"s3://b?endpoint=https://s3.test:9000"},
	} {
		for _, text := range spellings {
			place, err := parseText(t, text, "r")
			require.NoError(t, err, text)
			assert.Equal(t, id, place.String(), text)
		}
	}
}
