package chaos_test

import (
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
	"github.com/orlop-storage/orlop/tools/internal/chaos/proxy"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/s3server"
)

// encryptedStore names a Backend with a repository, and its bucket. It gets only objects, since the Jobs that move
// volumes need a real node.
const encryptedStore = "encrypted"

var ageIdentity = regexp.MustCompile(`AGE-SECRET-KEY-\w+`)

// startEncryptedStore does nothing if the S3 server or age, which are optional parts, cannot be had.
func (s *backupSite) startEncryptedStore() {
	var ageDir string
	s.t.Run("the parts for a store with a repository", func(t *testing.T) {
		s3server.Need(t)
		dir, err := testbed.Restic()
		testbed.Optional(t, err)
		ageDir = dir
	})
	if ageDir == "" {
		return
	}
	keyFile, err := exec.Command(filepath.Join(ageDir, "age-keygen")).Output()
	require.NoError(s.t, err)

	s.bucket = s3server.Start(s.t)
	s.bucket.CreateBucket(s.t, encryptedStore)
	s.bucketProxy = proxy.Start(s.t, proxy.Options{
		Target: s.bucket.Endpoint, Transport: testbed.PlainClient.Transport,
		Admit: func(*http.Request) string { return "" },
	})
	id, secret := s.bucket.Credentials["AWS_ACCESS_KEY_ID"], s.bucket.Credentials["AWS_SECRET_ACCESS_KEY"]
	s.secrets = append(s.secrets, secret, string(ageIdentity.Find(keyFile)))
	s.apply(`{apiVersion: v1, kind: Secret, metadata: {namespace: %[1]s, name: %[2]s},
  stringData: {AWS_ACCESS_KEY_ID: %[3]q, AWS_SECRET_ACCESS_KEY: %[4]q}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: %[1]s, name: key}, stringData: {identity: %[5]q}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: %[2]s}, spec: {provider: bucket,
  secretRef: {namespace: %[1]s, name: %[2]s}, config: {url: "s3://%[2]s?endpoint=%[6]s"},
  repository: {keySecretRef: {namespace: %[1]s, name: key}}}}`,
		orlopNamespace, encryptedStore, id, secret, keyFile, s.bucketProxy.URL)
}

func (s *backupSite) checkEncrypted() {
	files, bucket := map[string]string{}, new(encryptedStore)
	pages := s3.NewListObjectsV2Paginator(s.bucket.Client, &s3.ListObjectsV2Input{Bucket: bucket})
	for pages.HasMorePages() {
		page, err := pages.NextPage(s.t.Context())
		require.NoError(s.t, err)
		for _, item := range page.Contents {
			object, err := s.bucket.Client.GetObject(s.t.Context(), &s3.GetObjectInput{Bucket: bucket, Key: item.Key})
			require.NoError(s.t, err)
			content, err := io.ReadAll(object.Body)
			require.NoError(s.t, err)
			require.NoError(s.t, object.Body.Close())
			files[*item.Key] = string(content)
		}
	}
	require.NotEmpty(s.t, files)
	testbed.Must(s.t, model.CheckEncrypted(files))
}
