package chaos_test

import (
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
	"github.com/orlop-storage/orlop/tools/internal/chaos/proxy"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

const orlopNamespace = e2e.DefaultNamespace

var providers = []string{"azure-blob", "ceph", "ibm-block"}

// cheapCluster saves CPU where no check looks: the proxy sees Orlop's requests, so no audit log is needed, and the
// throttling comes from the faults.
var cheapCluster = testbed.ClusterOptions{
	APIServerFlags: []string{"--audit-log-path=", "--enable-priority-and-fairness=false"},
	Env:            []string{"GOGC=300"},
}

// site is a cluster, its backends, Orlop's replicas, and the model of them all. Orlop reaches each server through
// something that can inject faults. Only the test's goroutine may use a field that has no lock.
type site struct {
	*e2e.Env
	t       *testing.T
	model   *model.Model
	desired model.Desired
	// watches go past the proxy.
	watches cache.Cache

	api         *proxy.Proxy
	apiCert     testbed.Certificate
	storage     *azurite.Server
	azure       *proxy.Proxy
	array       *arraysim.Array
	arrayFaults proxy.Faults
	// arrayMu keeps readings of the array in order, and guards disks: each volume that it has had, by UID.
	arrayMu sync.Mutex
	disks   map[string]disk
	// checks counts Orlop's listings of the storage account.
	checks atomic.Int64

	replicas     []*replica
	replicaCount int
	// controllers is the replicas' --controllers.
	controllers string
	// logs is the folder of the replicas' logs and of trace, which `go test -artifacts` keeps.
	logs  string
	trace *log.Logger

	activeFaults []activeFault
	pods         map[string]tenantPod
	// approveAt holds the time at which the administrator gets round to a hold, by the owner's name.
	approveAt   map[string]time.Time
	massRemoval massRemoval
	// signature is that of the present SAS. secrets has every credential so far.
	signature string
	secrets   []string
	// lastNumber makes Shares' IDs and the names of ports, pods and blobs unique.
	lastNumber int
	// diskGiB is the capacity of block Shares. It only rises, since a new Share may get an old one's volumes.
	diskGiB            int
	changes, approvals int
}

func newSite(t *testing.T, name string, replicas int) *site {
	s := startSite(t, name, providers, "*,self-service")
	s.replicaCount = replicas
	s.startArray()
	s.startWatches()
	s.keepReplicas()
	return s
}

// startSite starts what every run needs: the cluster and Azure, behind their proxies.
func startSite(t *testing.T, name string, providers []string, controllers string) *site {
	s := &site{
		t: t, model: model.New(time.Now), controllers: controllers, logs: filepath.Join(t.ArtifactDir(), name),
		disks: map[string]disk{}, pods: map[string]tenantPod{}, approveAt: map[string]time.Time{},
		replicaCount: 2, lastNumber: 1, diskGiB: 1,
	}
	s.startTrace()
	s.Env = e2e.Start(t, e2e.Options{
		Providers: providers, Host: e2e.HostOptions{Controllers: controllers}, Cluster: cheapCluster,
	})
	s.startAPIProxy()
	s.startAzure()
	return s
}

func (s *site) startTrace() {
	require.NoError(s.t, os.Mkdir(s.logs, 0o700))
	file, err := os.Create(filepath.Join(s.logs, "trace.log"))
	require.NoError(s.t, err)
	s.trace = log.New(file, "", log.Ltime|log.Lmicroseconds)
	s.t.Cleanup(func() {
		require.NoError(s.t, file.Close())
		if text, err := os.ReadFile(file.Name()); s.t.Failed() && err == nil {
			s.t.Logf("the end of %s:\n%s", file.Name(), text[max(0, len(text)-30_000):])
		}
	})
}

func isLease(request proxy.Request) bool { return strings.Contains(request.Path, "/leases") }

// startAPIProxy tells replicas apart by their tokens, which are their names. It sends Orlop's real token on.
func (s *site) startAPIProxy() {
	config, err := clientcmd.BuildConfigFromFlags("", s.KubeconfigAs(orlopNamespace, "orlop", nil))
	require.NoError(s.t, err)
	transport, err := rest.TransportFor(config)
	require.NoError(s.t, err)
	s.apiCert = testbed.NewCertificate(s.t)
	s.api = proxy.Start(s.t, proxy.Options{
		Target: config.Host, Transport: transport, TLS: s.apiCert.TLS,
		Admit: func(request *http.Request) string {
			defer request.Header.Del("Authorization")
			return strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
		},
		Arrived: func(request proxy.Request) {
			if request.Write && !isLease(request) {
				s.model.Wrote(request.Client, request.String())
			}
		},
		Answered: func(request proxy.Request, status int) {
			if request.Write && isLease(request) && status < http.StatusMultipleChoices {
				s.model.Leased(request.Client)
			}
		},
	})
}

// await polls check, and keeps the site going meanwhile.
func (s *site) await(check func() error) {
	s.t.Helper()
	testbed.Must(s.t, s.poll(check))
}

func (s *site) poll(check func() error) error {
	return testbed.Poll(func() error {
		s.tick()
		return check()
	})
}

// tick fails the test if a promise is broken, and does all that is due.
func (s *site) tick() {
	s.t.Helper()
	testbed.Must(s.t, s.model.Violations())
	s.endFaults()
	s.keepReplicas()
	if s.watches != nil {
		s.approveHolds()
		s.stopPods()
	}
}

func (s *site) nextNumber() int {
	s.lastNumber++
	return s.lastNumber
}

// apply applies manifests. An API server that has just started may refuse at first.
func (s *site) apply(format string, args ...any) {
	s.t.Helper()
	testbed.Must(s.t, testbed.Poll(func() error { return s.TryApply("---\n" + fmt.Sprintf(format, args...)) }))
}

func (s *site) remove(object client.Object, options ...client.DeleteOption) {
	s.retry(func() error { return s.Client.Delete(s.t.Context(), object, options...) })
}

// retry repeats a request until it succeeds, or its object turns out to have gone or changed.
func (s *site) retry(request func() error) {
	testbed.Must(s.t, testbed.Poll(func() error {
		if err := request(); !apierrors.IsConflict(err) {
			return client.IgnoreNotFound(err)
		}
		return nil
	}))
}

func (s *site) isGone(object client.Object) bool {
	return apierrors.IsNotFound(s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(object), object))
}
