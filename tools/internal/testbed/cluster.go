package testbed

import (
	"crypto/rand"
	"fmt"
	"os"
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

// NodeName is the node whose kubelet [Cluster.KubeletKubeconfig] is for.
const NodeName = "worker"

// ServiceRange holds the addresses of Services.
const ServiceRange = "10.96.0.0/16"

const (
	apiServiceAddress = "10.96.0.1"
	managerUser       = "system:kube-controller-manager"
	kubeletUser       = "system:node:" + NodeName
)

// ClusterOptions adjusts a control plane. The zero value suits most tests.
type ClusterOptions struct {
	// AdmitServiceAccounts turns on the ServiceAccount admission plugin, which
	// adds a token volume to each pod, and refuses a pod until its namespace's
	// default account has been made.
	AdmitServiceAccounts bool
	// NodeAddress is where a real node's pods reach the API server. With it, every
	// default admission plugin is on, and a kubelet has its usual rights.
	NodeAddress string
	// APIServerFlags come after the testbed's own.
	APIServerFlags []string
	// Env is the environment of the control plane's programs, as NAME=value.
	Env []string
}

// Cluster is etcd and kube-apiserver, with RBAC and an audit log. Pods run only
// if package node adds a kubelet and a scheduler.
type Cluster struct {
	// Config and Kubeconfig, a file's path, are an administrator's.
	Config     *rest.Config
	Kubeconfig string
	// Dir holds the servers' logs and data.
	Dir string
	// Cert is the API server's, as a server and as a kubelet's client.
	Cert Certificate

	t            T
	env          []string
	apiFlags     []string
	apiServer    *Process
	managerToken string
	kubeletToken string
}

// StartCluster starts a control plane and waits until it is ready.
func StartCluster(t T, opts ClusterOptions) *Cluster {
	t.Helper()
	c := &Cluster{t: t, Dir: TempDir(t), env: opts.Env, managerToken: rand.Text(), kubeletToken: rand.Text()}
	c.Cert = NewCertificate(t, apiServiceAddress)
	port := FreePort(t)
	c.Config = &rest.Config{
		Host:            "https://" + port.Addr(),
		BearerToken:     rand.Text(),
		TLSClientConfig: rest.TLSClientConfig{CAData: c.Cert.PEM},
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
	cmd := exec.Command(path, args...)
	cmd.Env = c.env
	return StartProcess(Outliving(t, c.t), cmd, filepath.Join(c.Dir, program+".log"))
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
	tokens := fmt.Sprintf("%s,%s,1,system:masters\n%s,%s,2,system:masters\n%s,%s,3,system:nodes\n",
		c.Config.BearerToken, AdminUser, c.managerToken, managerUser, c.kubeletToken, kubeletUser)
	return slices.Concat([]string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=" + Loopback, "--secure-port=" + port.String(),
		"--tls-cert-file=" + c.Cert.CertFile, "--tls-private-key-file=" + c.Cert.KeyFile,
		"--token-auth-file=" + WriteFile(c.t, c.Dir, "tokens.csv", []byte(tokens)),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + c.Cert.KeyFile, "--service-account-signing-key-file=" + c.Cert.KeyFile,
		"--service-cluster-ip-range=" + ServiceRange,
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--allow-privileged",
		"--kubelet-preferred-address-types=InternalIP",
		"--audit-policy-file=" + WriteFile(c.t, c.Dir, "audit-policy.yaml", []byte(auditPolicy)),
		"--audit-log-path=" + c.auditPath(), "--audit-log-maxsize=100000",
		"--profiling=false",
	}, c.nodeFlags(opts), opts.APIServerFlags)
}

// nodeFlags are those that depend on whether there is a real node.
func (c *Cluster) nodeFlags(opts ClusterOptions) []string {
	if opts.NodeAddress != "" {
		return []string{
			"--advertise-address=" + opts.NodeAddress,
			"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction",
			"--kubelet-client-certificate=" + c.Cert.CertFile, "--kubelet-client-key=" + c.Cert.KeyFile,
		}
	}
	// Without a kubelet, nothing would take the not-ready taint off a node.
	disabled := "TaintNodesByCondition"
	if !opts.AdmitServiceAccounts {
		disabled += ",ServiceAccount"
	}
	return []string{
		"--advertise-address=" + Loopback, "--endpoint-reconciler-type=none",
		"--authorization-mode=RBAC", "--disable-admission-plugins=" + disabled,
	}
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
		"--kubeconfig="+c.SystemKubeconfig(t),
		"--controllers="+strings.Join(slices.Concat(managerControllers, more), ","),
		"--secure-port=0", "--leader-elect=false",
		"--kube-api-qps=2000", "--kube-api-burst=4000",
		"--root-ca-file="+c.Cert.CertFile, "--service-account-private-key-file="+c.Cert.KeyFile,
		"--flex-volume-plugin-dir="+filepath.Join(c.Dir, "flexvolume"),
	)
	client, err := rest.HTTPClientFor(c.Config)
	Must(t, err)
	Must(t, manager.Await(Answers(client, c.Config.Host+"/api/v1/namespaces/default/serviceaccounts/default")))
	return manager
}

// SystemKubeconfig returns the path of a kubeconfig for a part of Kubernetes
// itself. It may do anything, and the audit log leaves it out.
func (c *Cluster) SystemKubeconfig(t T) string { return c.KubeconfigFor(t, c.managerToken) }

// KubeletKubeconfig returns the path of a kubeconfig for the kubelet of [NodeName].
func (c *Cluster) KubeletKubeconfig(t T) string { return c.KubeconfigFor(t, c.kubeletToken) }

// KubeconfigFor writes a kubeconfig that logs in with token, and returns its path.
func (c *Cluster) KubeconfigFor(t T, token string) string {
	t.Helper()
	const name = "testbed"
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			name: {Server: c.Config.Host, CertificateAuthorityData: c.Cert.PEM},
		},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	Must(t, err)
	dir, err := os.MkdirTemp(c.Dir, "user-")
	Must(t, err)
	return WriteFile(t, dir, "kubeconfig", content)
}
