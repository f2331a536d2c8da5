package testbed

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// AdminUser is the name under which [Cluster.Config] appears in the audit log.
const AdminUser = "admin"

// ClusterOptions adjusts a control plane. The zero value suits most tests.
type ClusterOptions struct {
	// AdmitServiceAccounts turns on the ServiceAccount admission plugin, which
	// adds a token volume to each pod, and refuses a pod until its namespace's
	// default account has been made.
	AdmitServiceAccounts bool
	// APIServerFlags come after the testbed's own.
	APIServerFlags []string
}

// Cluster is etcd and kube-apiserver, with RBAC and an audit log. It has no
// kubelet and no scheduler, so pods never run.
type Cluster struct {
	// Config and Kubeconfig, a file's path, are an administrator's.
	Config     *rest.Config
	Kubeconfig string
	// Dir holds the servers' logs and data.
	Dir string

	t            T
	cert         Certificate
	apiFlags     []string
	apiServer    *Process
	managerToken string
}

// StartCluster starts a control plane and waits until it is ready.
func StartCluster(t T, opts ClusterOptions) *Cluster {
	t.Helper()
	c := &Cluster{t: t, Dir: TempDir(t), cert: NewCertificate(t), managerToken: rand.Text()}
	port := FreePort(t)
	c.Config = &rest.Config{
		Host:            "https://" + port.Addr(),
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAData: c.cert.PEM},
		QPS:             -1,
	}
	c.Kubeconfig = c.KubeconfigFor(t, c.Config.BearerToken)
	c.apiFlags = c.apiServerFlags(port, c.startEtcd(), opts)
	c.StartAPIServer(t)
	return c
}

// start runs a program for as long as the cluster lives, even if t is a shorter test.
func (c *Cluster) start(t T, program string, args ...string) *Process {
	t.Helper()
	path, err := Program(program)
	Must(t, err)
	return StartProcess(Outliving(t, c.t), exec.Command(path, args...), filepath.Join(c.Dir, program+".log"))
}

func (c *Cluster) startEtcd() (url string) {
	url, peerURL := "http://"+FreePort(c.t).Addr(), "http://"+FreePort(c.t).Addr()
	etcd := c.start(c.t, "etcd",
		"--data-dir="+filepath.Join(c.Dir, "etcd"),
		"--listen-client-urls="+url, "--advertise-client-urls="+url,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL,
		"--unsafe-no-fsync", "--quota-backend-bytes=8589934592",
	)
	Must(c.t, etcd.Await(Answers(PlainClient, url+"/health")))
	return url
}

func (c *Cluster) apiServerFlags(port Port, etcdURL string, opts ClusterOptions) []string {
	tokens := fmt.Sprintf("%s,%s,1,system:masters\n%s,%s,2,system:masters\n",
		c.Config.BearerToken, AdminUser, c.managerToken, managerUser)
	// Without a kubelet, nothing would take the not-ready taint off a node.
	disabled := "TaintNodesByCondition"
	if !opts.AdmitServiceAccounts {
		disabled += ",ServiceAccount"
	}
	return append([]string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=" + Loopback, "--secure-port=" + port.String(),
		"--advertise-address=" + Loopback, "--endpoint-reconciler-type=none",
		"--tls-cert-file=" + c.cert.CertFile, "--tls-private-key-file=" + c.cert.KeyFile,
		"--token-auth-file=" + WriteFile(c.t, c.Dir, "tokens.csv", []byte(tokens)),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.cert.KeyFile, "--service-account-signing-key-file=" + c.cert.KeyFile,
		"--service-cluster-ip-range=10.96.0.0/16",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement", "--disable-admission-plugins=" + disabled,
		"--allow-privileged",
		"--kubelet-preferred-address-types=InternalIP",
		"--audit-policy-file=" + WriteFile(c.t, c.Dir, "audit-policy.yaml", []byte(auditPolicy)),
		"--audit-log-path=" + c.auditPath(), "--audit-log-maxsize=100000",
		"--profiling=false",
	}, opts.APIServerFlags...)
}

// StopAPIServer kills the API server. etcd keeps its data.
func (c *Cluster) StopAPIServer() { c.apiServer.Kill() }

// StartAPIServer starts the API server again, at the same address.
func (c *Cluster) StartAPIServer(t T) {
	t.Helper()
	c.apiServer = c.start(t, "kube-apiserver", c.apiFlags...)
	client, err := rest.HTTPClientFor(c.Config)
	Must(t, err)
	Must(t, c.apiServer.Await(Answers(client, c.Config.Host+"/readyz")))
	Must(t, c.apiServer.Await(Answers(client, c.Config.Host+"/api/v1/namespaces/default")))
}

const managerUser = "system:kube-controller-manager"

// The controllers that storage and workloads need. The rest would only cost CPU.
var managerControllers = []string{
	"garbagecollector", "namespace", "serviceaccount", "clusterrole-aggregation",
	"persistentvolume-binder", "pv-protection", "pvc-protection",
	"deployment", "replicaset", "daemonset",
}

// StartControllerManager starts kube-controller-manager with the controllers that
// bind claims, collect garbage and make pods, and any more that are named.
//
// Its garbage collector looks for new kinds only every 30 s, so install CRDs first.
func (c *Cluster) StartControllerManager(t T, more ...string) *Process {
	t.Helper()
	manager := c.start(t, "kube-controller-manager",
		"--kubeconfig="+c.KubeconfigFor(Outliving(t, c.t), c.managerToken),
		"--controllers="+strings.Join(slices.Concat(managerControllers, more), ","),
		"--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=2000", "--kube-api-burst=4000",
		"--root-ca-file="+c.cert.CertFile, "--service-account-private-key-file="+c.cert.KeyFile,
		"--flex-volume-plugin-dir="+filepath.Join(c.Dir, "flexvolume"),
	)
	client, err := rest.HTTPClientFor(c.Config)
	Must(t, err)
	Must(t, manager.Await(Answers(client, c.Config.Host+"/api/v1/namespaces/default/serviceaccounts/default")))
	return manager
}

// KubeconfigFor writes a kubeconfig that logs in with token, and returns its path.
func (c *Cluster) KubeconfigFor(t T, token string) string {
	t.Helper()
	const name = "testbed"
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.Config.Host, CertificateAuthorityData: c.cert.PEM}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	Must(t, err)
	return WriteFile(t, TempDir(t), "kubeconfig", content)
}
