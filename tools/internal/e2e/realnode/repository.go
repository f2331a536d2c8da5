package realnode

import (
	"context"
	"io"
	"os/exec"
	"path/filepath"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/node"
)

// MoverNamespace holds the Jobs that move volumes.
const MoverNamespace = Namespace + "-movers"

func resticDir(t testbed.T) string {
	dir, err := testbed.Restic()
	testbed.Must(t, err)
	return dir
}

// importRestic gives the node conda-forge's restic under the name of restic's own image.
func (s *Site) importRestic() {
	files := map[string]string{"/usr/bin/restic": filepath.Join(resticDir(s.t), "restic")}
	s.Node.Import(s.t, node.Image{Name: controller.DefaultMoverImage, Files: files})
}

// NewKey returns what age-keygen prints.
func NewKey(t testbed.T) string {
	key, err := exec.Command(filepath.Join(resticDir(t), "age-keygen")).Output()
	testbed.Must(t, err)
	return string(key)
}

// KeySecret names the Secret in which [Site.AddRepository] puts a store's key.
func KeySecret(store string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: e2e.In(Namespace, store+"-key")}
}

// AddRepository gives a store a repository, and waits until it is Ready.
func (s *Site) AddRepository(store, key string) {
	s.t.Helper()
	secret, backend := KeySecret(store), &v1alpha1.Backend{ObjectMeta: e2e.Named(store)}
	secret.StringData = map[string]string{"identity": key}
	s.Create(secret)
	s.Update(backend, func() {
		ref := v1alpha1.SecretReference{Namespace: secret.Namespace, Name: secret.Name}
		backend.Spec.Repository = &v1alpha1.Repository{KeySecretRef: ref}
	})
	s.WaitReady(backend)
}

// StoredSizes returns the size of each file of a bucket whose key has a prefix.
func (s *Site) StoredSizes(bucket, prefix string) map[string]int64 {
	s.t.Helper()
	sizes := map[string]int64{}
	pages := s3.NewListObjectsV2Paginator(s.S3.Client, &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(context.Background())
		testbed.Must(s.t, err)
		for _, object := range page.Contents {
			sizes[*object.Key] = *object.Size
		}
	}
	return sizes
}

// StoredBytes returns the size of a bucket's files.
func (s *Site) StoredBytes(bucket string) (total int64) {
	s.t.Helper()
	for _, size := range s.StoredSizes(bucket, "") {
		total += size
	}
	return total
}

// Stored returns a file of a bucket.
func (s *Site) Stored(bucket, key string) []byte {
	s.t.Helper()
	object, err := s.S3.Client.GetObject(context.Background(), &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	testbed.Must(s.t, err)
	defer object.Body.Close()
	data, err := io.ReadAll(object.Body)
	testbed.Must(s.t, err)
	return data
}
