package realnode

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
	"github.com/orlop-storage/orlop/tools/internal/testbed/node"
	"github.com/orlop-storage/orlop/tools/internal/testbed/s3server"
)

// What every site has.
const (
	// Namespace holds Orlop, and each Backend's Secret under the Backend's name.
	Namespace = e2e.DefaultNamespace
	// AzureBackend is the account Account of [Site.Azurite]. Its volumes mount.
	AzureBackend = "azure"
	Account      = "acct1"
	// VaultBackend is a bucket of the same name on [Site.S3].
	VaultBackend = "vault"
)

// Options adjusts a site.
type Options struct {
	// Providers are those of the image to load besides azure-blob and bucket.
	Providers []string
	// Values are the chart's, as YAML. They hold through every install and upgrade.
	Values string
	// Repository gives [VaultBackend] a restic repository.
	Repository bool
	// Node has binds, and flags for the API server.
	Node node.Options
	// Prepare runs before Orlop is installed, and before any pod can run. It may
	// import images, start daemons, write the node's files and apply CRDs.
	Prepare func(testbed.T, *Site)
}

// Site is a real node on which Orlop runs. Its methods fail the test that it was made for.
type Site struct {
	// Env has the client, the waits, kubectl and the image's orlop. It starts no host.
	*e2e.Env
	Node *node.Node
	// Azurite and S3 answer this process at their URLs, and pods at [node.ForPods].
	Azurite *azurite.Server
	S3      *s3server.Server
	// Image is Orlop's, as REPOSITORY:TAG.
	Image string

	t testbed.T
	// values go before those of each install or upgrade.
	values []string
}

// Start starts a site of t's own, and waits until its Backends are Ready. Call [node.Need] first.
func Start(t testbed.T, opts Options) *Site {
	t.Helper()
	testbed.Must(t, node.Available())
	s := &Site{t: t}
	withImage(t, func(image builtImage) {
		s.Node = node.Start(t, withAzuriteRuntime(t, opts.Node))
		s.Node.ImportLayout(t, image.layout, repository)
		s.Image, s.values = repository+":"+image.tag, []string{baseValues(image.tag, opts.Providers), opts.Values}
	})
	s.importRestic()
	s.Env = e2e.Attach(t, s.Node.Cluster)
	s.CLI = s.newCLI()
	s.showLogsOnFailure()
	s.Azurite = azurite.Start(s.Node.Inside(t), azurite.Options{Accounts: []string{Account}, AnyVersion: true})
	s.S3 = s3server.Start(s.Node.Inside(t))
	s.Apply(blobDriver)
	s.Node.StartBlobDriver(s.Azurite.URL)
	s.Namespace(Namespace, nil)
	if opts.Prepare != nil {
		opts.Prepare(t, s)
	}

	s.release("install", nil)
	s.addBackends()
	// Started now, the garbage collector and quotas know Orlop's kinds at once.
	s.Node.StartControllers()
	s.WaitOrlop()
	s.WaitReady(&v1alpha1.Backend{ObjectMeta: e2e.Named(AzureBackend)})
	s.WaitReady(&v1alpha1.Backend{ObjectMeta: e2e.Named(VaultBackend)})
	if opts.Repository {
		s.AddRepository(VaultBackend, NewKey(t))
	}
	return s
}

// For returns the same site for another test, or for one attempt of [e2e.Eventually].
func (s *Site) For(t testbed.T) *Site {
	bound := *s
	bound.t, bound.Env = t, s.Env.For(t)
	return &bound
}

// withAzuriteRuntime mounts the machine's Node.js into the node.
func withAzuriteRuntime(t testbed.T, opts node.Options) node.Options {
	program, err := azurite.Runtime()
	testbed.Must(t, err)
	prefix := filepath.Dir(filepath.Dir(program))
	binds := map[string]string{prefix: prefix}
	maps.Copy(binds, opts.Binds)
	opts.Binds = binds
	return opts
}

// newCLI runs orlop in the node's network, since only there do Backends' addresses lead to their servers.
func (s *Site) newCLI() *e2e.CLI {
	dir := testbed.TempDir(s.Node.Inside(s.t))
	writeScript(s.t, filepath.Join(dir, "orlop"), "PATH="+quote(resticDir(s.t))+":$PATH",
		"nsenter", "--net="+s.Node.State.Namespace("net"), filepath.Join(imagePrograms(s.t), "orlop"))
	environ := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "KUBECONFIG=" + s.Cluster.Kubeconfig,
	}
	return (&e2e.CLI{Dir: dir, Environ: environ}).For(s.t)
}

// These fields are as the real driver's manifest has them.
const blobDriver = `
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: ` + node.BlobDriver + `}
spec: {attachRequired: false, podInfoOnMount: true, fsGroupPolicy: ReadWriteOnceWithFSType}`

func (s *Site) addBackends() {
	s.addBackend(AzureBackend, "azure-blob", fmt.Sprintf("{endpoint: %q}", node.ForPods(s.Azurite.Endpoint(Account))),
		map[string]string{"azurestorageaccountname": Account, "azurestorageaccountkey": s.Azurite.Key(Account)})
	s.AddStore(VaultBackend)
}

// AddStore makes a bucket on [Site.S3], and a Backend of the same name for it.
func (s *Site) AddStore(name string) {
	s.addBackend(name, "bucket", fmt.Sprintf("{url: %q}", node.ForPods(s.S3.CreateBucket(s.t, name))), s.S3.Credentials)
}

func (s *Site) addBackend(name, provider, config string, secret map[string]string) {
	s.Create(&corev1.Secret{ObjectMeta: e2e.In(Namespace, name), StringData: secret})
	backend := fmt.Sprintf(`
apiVersion: orlop.dev/v1alpha1
kind: Backend
metadata: {name: %[1]s}
spec: {provider: %s, config: %s, secretRef: {namespace: %s, name: %[1]s}}`, name, provider, config, Namespace)
	// Helm does not wait until its CRDs are served.
	testbed.Must(s.t, testbed.Poll(func() error { return s.TryApply(backend) }))
}
