package e2e

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// DefaultNamespace is the host's namespace unless another is chosen.
const DefaultNamespace = "orlop-system"

// Options says what to build and install.
type Options struct {
	// Providers are as for [BuildCLI].
	Providers []string
	// Programs is a folder with an orlop and its plugins, such as a release's, to run in place of today's.
	Programs string
	// Host is what [Env.SharedHost] runs with, and what is installed at the start.
	Host HostOptions
	// Cluster adjusts the API server.
	Cluster testbed.ClusterOptions
	// CRDs are applied before Orlop is installed. Admission knows these kinds at once, and later ones within 30 s.
	CRDs string
	// Prepare runs before kube-controller-manager starts. The garbage collector
	// knows CRDs that are applied here at once, and later ones within 30 s.
	Prepare func(*Env)
	// NoControllerManager saves CPU where no claim need bind and no garbage go.
	NoControllerManager bool
	// KubeControllers are more controllers for kube-controller-manager to run.
	KubeControllers []string
}

// Env is a cluster in which Orlop is installed. Its CLI and Client act as an
// administrator.
type Env struct {
	*CLI
	Cluster *testbed.Cluster
	// Client reads from the API server, not from a cache. Its scheme has the
	// built-in kinds, CRDs and orlop.dev.
	Client client.WithWatch

	t      testbed.T
	shared *sharedState
}

// sharedState is what every test's view of an Env has in common.
type sharedState struct {
	owner testbed.T
	opts  Options

	mu   sync.Mutex
	host *Host
}

// Start starts a cluster of t's own and installs Orlop in it. It starts no host.
func Start(t testbed.T, opts Options) *Env {
	t.Helper()
	cli := BuildCLI(t, opts.Providers...)
	cli.Dir = cmp.Or(opts.Programs, cli.Dir)
	env := Attach(t, testbed.StartCluster(t, opts.Cluster))
	env.CLI, env.shared.opts = cli, opts
	cli.Environ = append(cli.Environ, "KUBECONFIG="+env.Cluster.Kubeconfig)
	if opts.CRDs != "" {
		env.Apply(opts.CRDs)
	}
	env.Install(opts.Host)
	if opts.Prepare != nil {
		opts.Prepare(env)
	}
	if !opts.NoControllerManager {
		env.Cluster.StartControllerManager(t, opts.KubeControllers...)
	}
	return env
}

// Attach gives the client and the waits for a cluster without Orlop. The result
// has no CLI, and can start no host.
func Attach(t testbed.T, cluster *testbed.Cluster) *Env {
	t.Helper()
	ctrllog.SetLogger(logr.Discard())
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme, v1alpha1.AddToScheme)
	require.NoError(t, builder.AddToScheme(scheme))
	admin, err := client.NewWithWatch(cluster.Config, client.Options{Scheme: scheme})
	require.NoError(t, err)
	return &Env{Cluster: cluster, Client: admin, t: t, shared: &sharedState{owner: t}}
}

// For returns the same cluster for another test.
func (e *Env) For(t testbed.T) *Env {
	bound := *e
	bound.t = t
	if e.CLI != nil {
		bound.CLI = e.CLI.For(t)
	}
	return &bound
}

// Install applies what `orlop manifests` prints for a host with these options,
// after making the namespaces that it watches.
func (e *Env) Install(opts HostOptions) {
	e.t.Helper()
	cmd := e.Command(slices.Concat([]string{"manifests"}, e.selectionFlags(opts), opts.InstallArgs)...)
	cmd.Env = append(cmd.Env, opts.Env...)
	result := Exec(e.t, cmd)
	require.Zero(e.t, result.Code, "orlop manifests: %s", result.Stderr)
	for _, obj := range Decode(e.t, result.Stdout) {
		if obj.GetKind() == "Role" {
			watched := &corev1.Namespace{ObjectMeta: Named(obj.GetNamespace())}
			require.NoError(e.t, client.IgnoreAlreadyExists(e.Client.Create(context.Background(), watched)))
		}
	}
	e.Apply(result.Stdout)
}

// selectionFlags are those that `orlop manifests` and `orlop run` have in common.
func (e *Env) selectionFlags(opts HostOptions) []string {
	flags := []string{"--namespace", opts.namespace()}
	providers := opts.Providers
	if providers == nil {
		providers = e.providers
	}
	if len(providers) > 0 {
		flags = append(flags, "--providers", strings.Join(providers, ","))
	}
	if opts.Controllers != "" {
		flags = append(flags, "--controllers", opts.Controllers)
	}
	if opts.Observe {
		flags = append(flags, "--observe")
	}
	return flags
}

// KubeconfigAs returns the path of a kubeconfig for an existing service account.
// If boundTo, a Node or a Pod, is not nil, the token is bound to it and names
// the node.
func (e *Env) KubeconfigAs(namespace, serviceAccount string, boundTo client.Object) string {
	e.t.Helper()
	request := &authenticationv1.TokenRequest{}
	request.Spec.ExpirationSeconds = new(int64((30 * 24 * time.Hour).Seconds()))
	if boundTo != nil {
		e.Get(boundTo)
		request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{
			APIVersion: "v1", Kind: e.kindOf(boundTo).Kind, Name: boundTo.GetName(), UID: boundTo.GetUID(),
		}
	}
	account := &corev1.ServiceAccount{ObjectMeta: In(namespace, serviceAccount)}
	require.NoError(e.t, e.Client.SubResource("token").Create(context.Background(), account, request))
	return e.Cluster.KubeconfigFor(e.t, request.Status.Token)
}

// As returns the same cluster with the Client of a user who has only one of Kubernetes' own
// roles, such as edit, and that only in one namespace. The CLI and kubectl stay an administrator's.
func (e *Env) As(role, namespace string) *Env {
	e.t.Helper()
	user := namespace + "-" + role
	e.Create(&rbacv1.RoleBinding{
		ObjectMeta: In(namespace, user),
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
	})
	e.Eventually(func(t testbed.T) { require.True(t, e.Can(user, "get", "", "pods", namespace)) })
	config, tenant := rest.CopyConfig(e.Cluster.Config), e.For(e.t)
	config.Impersonate.UserName = user
	narrow, err := client.NewWithWatch(config, client.Options{Scheme: e.Client.Scheme(), Mapper: e.Client.RESTMapper()})
	require.NoError(e.t, err)
	tenant.Client = narrow
	return tenant
}

// Kubectl runs kubectl as an administrator, whatever its exit code.
func (e *Env) Kubectl(args ...string) Result {
	e.t.Helper()
	kubectl, err := testbed.Program("kubectl")
	testbed.Must(e.t, err)
	cmd := exec.Command(kubectl, args...)
	cmd.Env = []string{"KUBECONFIG=" + e.Cluster.Kubeconfig, "HOME=" + e.Cluster.Dir, "PATH=" + os.Getenv("PATH")}
	return Exec(e.t, cmd)
}

// Mark returns the present end of the audit log.
func (e *Env) Mark() testbed.Mark {
	e.t.Helper()
	return e.Cluster.AuditMark(e.t)
}
