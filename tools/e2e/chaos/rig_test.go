package chaos_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/chaos/model"
	"github.com/orlop-storage/orlop/tools/internal/chaos/proxy"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

const (
	account    = "acct1"
	home       = e2e.DefaultNamespace
	hostPrefix = "k8s"
)

var providers = []string{"azure-blob", "ceph", "ibm-block"}

// rig is a cluster, its backends, two replicas of Orlop, and the model of them
// all. Orlop reaches each server through something that can inject faults.
type rig struct {
	*e2e.Env
	t     *testing.T
	model *model.Model
	wish  model.Wish

	api     *proxy.Proxy
	apiCert testbed.Certificate
	storage *azurite.Server
	azure   *proxy.Proxy
	array   *arraysim.Array
	// arrayView keeps looks at the array in order.
	arrayView   sync.Mutex
	arrayFaults proxy.Faults

	// checks counts Orlop's listings of the account.
	checks atomic.Int64

	replicas []*replica
	// controllers is their --controllers.
	controllers string
	// logs is the folder of the replicas' logs, which `go test -artifacts` keeps.
	logs    string
	endings []ending
	// signature is that of the present SAS. secrets has every credential so far.
	signature string
	secrets   []string
	// serial numbers Shares' lives, ports and blobs.
	serial  int
	changes int
}

func newRig(t *testing.T, name string) *rig {
	r := startRig(t, name, providers, "*")
	r.startArray()
	r.observe()
	r.keepReplicas()
	return r
}

// startRig starts what every run needs: the cluster and Azure, behind their proxies.
func startRig(t *testing.T, name string, providers []string, controllers string) *rig {
	r := &rig{t: t, model: model.New(), controllers: controllers, logs: filepath.Join(t.ArtifactDir(), name)}
	r.Env = e2e.Start(t, e2e.Options{Providers: providers, Host: e2e.HostOptions{Controllers: controllers}})
	require.NoError(t, os.Mkdir(r.logs, 0o700))
	r.startAPIProxy()
	r.startAzure()
	return r
}

func isLease(request proxy.Request) bool { return strings.Contains(request.Path, "/leases") }

// startAPIProxy takes a replica's name for its token, and puts Orlop's in its place.
func (r *rig) startAPIProxy() {
	config, err := clientcmd.BuildConfigFromFlags("", r.KubeconfigAs(home, "orlop", nil))
	require.NoError(r.t, err)
	transport, err := rest.TransportFor(config)
	require.NoError(r.t, err)
	r.apiCert = testbed.NewCertificate(r.t)
	r.api = proxy.Start(r.t, proxy.Options{
		Target: config.Host, Transport: transport, TLS: r.apiCert.TLS,
		Admit: func(request *http.Request) string {
			defer request.Header.Del("Authorization")
			return strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer ")
		},
		Arrived: func(request proxy.Request) {
			if request.Write && !isLease(request) {
				r.model.Wrote(request.Client, request.String())
			}
		},
		Answered: func(request proxy.Request, status int) {
			if request.Write && isLease(request) && status < http.StatusMultipleChoices {
				r.model.Leased(request.Client)
			}
		},
	})
}

func (r *rig) startAzure() {
	r.storage = azurite.Start(r.t, azurite.Options{})
	r.azure = proxy.Start(r.t, proxy.Options{
		Target: r.storage.URL, Transport: r.storage.HTTP.Transport,
		Admit: func(request *http.Request) string { return request.URL.Query().Get("sig") },
		Arrived: func(request proxy.Request) {
			if request.Write {
				r.model.WroteToBackend(request.String())
			} else if path.Base(request.Path) == account {
				r.checks.Add(1)
				r.model.Checked()
			}
		},
		Answered: func(request proxy.Request, status int) {
			isContainer := path.Dir(request.Path) == "/"+account
			if request.Method == http.MethodDelete && status == http.StatusAccepted && isContainer {
				r.model.ContainerDeleted(path.Base(request.Path))
			}
		},
	})
	r.issueSAS()
}

// issueSAS puts a new credential for the account in the Backend's Secret.
func (r *rig) issueSAS() {
	key, err := azblob.NewSharedKeyCredential(account, r.storage.Key(account))
	require.NoError(r.t, err)
	token, err := sas.AccountSignatureValues{
		ExpiryTime: time.Now().UTC().AddDate(0, 0, 7+len(r.secrets)),
		Permissions: (&sas.AccountPermissions{
			Read: true, Write: true, Delete: true, List: true, Create: true,
		}).String(),
		ResourceTypes: (&sas.AccountResourceTypes{Service: true, Container: true, Object: true}).String(),
	}.SignWithSharedKey(key)
	require.NoError(r.t, err)
	r.signature, r.secrets = token.Signature(), append(r.secrets, token.Signature())
	r.put(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: azure},
  stringData: {azurestorageaccountname: %s, azurestorageaccountsastoken: %q}}`, home, account, token.Encode())
}

func (r *rig) startArray() {
	r.array = arraysim.New(r.t, arraysim.Options{ID: "00000204C0FFEE00", Limits: arraysim.Fast()})
	r.array.SetHook(func(call arraysim.Call) arraysim.Fault {
		request := proxy.Request{Method: call.Command, Path: call.Object, Write: call.IsWrite()}
		effect := r.arrayFaults.On(request)
		if request.Write {
			r.model.WroteToBackend(request.String())
		}
		return arraysim.Fault{Delay: effect.Delay, Status: effect.Status, Drop: effect.Drop,
			AfterRun: effect.AfterRun, Then: func() {
				r.lookAtArray()
				if effect.Then != nil {
					effect.Then()
				}
			}}
	})
	r.changePassword()
	r.publishPassword()
}

func (r *rig) changePassword() {
	password := rand.Text()
	r.secrets = append(r.secrets, password)
	r.array.SetPassword(password)
	r.array.ExpireTokens()
}

func (r *rig) publishPassword() {
	secret := r.array.Secret()
	r.put(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: array}, stringData: {username: %q, password: %q, management_address: %q}}`,
		home, secret["username"], secret["password"], secret["management_address"])
}

// put applies a manifest. An API server that has just started may refuse at first.
func (r *rig) put(format string, args ...any) {
	r.t.Helper()
	testbed.Must(r.t, testbed.Poll(func() error { return r.TryApply("---\n" + fmt.Sprintf(format, args...)) }))
}
