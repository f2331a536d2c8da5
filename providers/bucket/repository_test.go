package bucket_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/bucket"
)

func TestResticReachesWhatTheURLNames(t *testing.T) {
	locate := func(url string) (provider.LocateRepositoriesResponse, error) {
		return bucket.New().LocateRepositories(t.Context(),
			provider.LocateRepositoriesRequest{Backend: provider.Backend{
				Config: provider.Config(`{"url": "` + url + `"}`),
				Credentials: provider.Credentials{
					// As Notepad and PowerShell save them.
					"AWS_ACCESS_KEY_ID": "\ufeffid\r\n", "other": "x",
					"AWS_SECRET_ACCESS_KEY": "\xff\xfek\x00e\x00y\x00",
				},
			}})
	}
	for url, want := range map[string]string{
		"s3://b?region=eu-west-1":                 "s3:https://s3.eu-west-1.amazonaws.com/b/ eu-west-1 auto",
		"s3://b/x?region=cn-north-1":              "s3:https://s3.cn-north-1.amazonaws.com.cn/b/x/ cn-north-1 auto",
		"s3://b/a%3Fb c?endpoint=http://s.test:9": "s3:http://s.test:9/b/a%3Fb%20c/ us-east-1 path",
	} {
		got, err := locate(url)
		require.NoError(t, err, url)
		options := strings.NewReplacer("s3.region=", "", "s3.bucket-lookup=", "").
			Replace(strings.Join(got.Options, " "))
		assert.Equal(t, want, got.Root+" "+options)
		assert.Equal(t, provider.Credentials{
			"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key",
		}, got.Credentials)
	}
	for url, why := range map[string]string{
		"file:///b": "no Job can reach", "s3://b?endpoint=https://s.test/s3": "path",
	} {
		_, err := locate(url)
		assert.ErrorContains(t, err, why)
		assert.Equal(t, provider.CodeInvalid, provider.CodeOf(err))
	}
}
