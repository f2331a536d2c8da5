// Package s3server runs SeaweedFS, a real S3 server that checks signatures.
package s3server

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const identities = `{"identities": [{"name": "orlop", "credentials": [{"accessKey": %q, "secretKey": %q}],
  "actions": ["Admin", "Read", "Write", "List"]}]}`

// Server is a running S3 server.
type Server struct {
	Endpoint string
	// Credentials are the data of a Secret for the bucket provider.
	Credentials map[string]string
	Client      *s3.Client
	Process     *testbed.Process
}

// Install installs SeaweedFS if need be, and returns its program's path. Without
// micromamba it gives a [testbed.MissingError].
func Install() (string, error) {
	dir, err := testbed.InstallConda("seaweedfs", "seaweedfs=4.18")
	return filepath.Join(dir, "weed"), err
}

// Need skips a test if the server, which is an optional part, cannot be had.
func Need(t testing.TB) {
	t.Helper()
	_, err := Install()
	testbed.Optional(t, err)
}

// Start starts a server without buckets. Call [Need] first.
func Start(t testbed.T) *Server {
	t.Helper()
	weed, err := Install()
	testbed.Must(t, err)
	dir, id, secret := testbed.TempDir(t), rand.Text(), rand.Text()
	args := []string{
		"-logtostderr", "server", "-dir=" + dir, "-ip=" + testbed.Loopback, "-ip.bind=" + testbed.Loopback,
		"-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=1000",
		"-volume.minFreeSpace=0",
		"-filer", "-filer.localSocket=" + filepath.Join(dir, "filer.sock"),
		"-s3", "-s3.localSocket=" + filepath.Join(dir, "s3.sock"), "-s3.port.iceberg=0",
		"-s3.config=" + testbed.WriteFile(t, dir, "s3.json", fmt.Appendf(nil, identities, id, secret)),
	}
	s := &Server{Credentials: map[string]string{"AWS_ACCESS_KEY_ID": id, "AWS_SECRET_ACCESS_KEY": secret}}
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		port, grpcPort := testbed.FreePort(t), testbed.FreePort(t)
		args = append(args, fmt.Sprintf("-%s.port=%s", part, port), fmt.Sprintf("-%s.port.grpc=%s", part, grpcPort))
		// No flag moves these sockets.
		t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%s.sock", part, grpcPort)) })
		if part == "s3" {
			s.Endpoint = "http://" + port.Addr()
		}
	}
	cmd := exec.Command(weed, args...)
	cmd.Dir = dir
	s.Process = testbed.StartProcess(t, cmd, filepath.Join(dir, "weed.log"))
	s.Client = s3.New(s3.Options{
		BaseEndpoint: &s.Endpoint, Region: "us-east-1", UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(id, secret, ""), HTTPClient: testbed.PlainClient,
	})
	testbed.Must(t, s.Process.Await(func() error {
		_, err := s.Client.ListBuckets(context.Background(), nil)
		return err
	}))
	return s
}

// CreateBucket creates a bucket, and returns its [Server.URL].
func (s *Server) CreateBucket(t testbed.T, name string) string {
	t.Helper()
	_, err := s.Client.CreateBucket(context.Background(), &s3.CreateBucketInput{Bucket: &name})
	testbed.Must(t, err)
	return s.URL(name)
}

// URL returns the bucket provider's config.url for a bucket, or bucket/folder.
func (s *Server) URL(place string) string { return "s3://" + place + "?endpoint=" + s.Endpoint }
