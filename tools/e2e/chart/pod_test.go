package chart_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// pod is a replica of the installed Deployment, with processes for containers
// and folders for images and volumes. Paths in arguments are mapped to those
// folders, and the host's two ports to loopback.
type pod struct {
	*testbed.Process
	t       *testing.T
	volumes string
	// ports maps the name of a container's port to its address.
	ports map[string]string
}

func startPod(t *testing.T, env *e2e.Env) *pod {
	t.Helper()
	deployment := &appsv1.Deployment{ObjectMeta: e2e.In(namespace, "orlop")}
	env.Get(deployment)
	spec := deployment.Spec.Template.Spec
	p := &pod{t: t, volumes: testbed.TempDir(t), ports: map[string]string{}}
	for _, volume := range spec.Volumes {
		require.NoError(t, os.Mkdir(filepath.Join(p.volumes, volume.Name), 0o700))
	}
	for _, container := range spec.InitContainers {
		require.NoError(t, testbed.Run(p.command(container)))
	}

	host := spec.Containers[0]
	cmd := p.command(host)
	cmd.Env = append(cmd.Env, "TMPDIR="+p.resolve(host, "/tmp"),
		"KUBECONFIG="+env.KubeconfigAs(namespace, spec.ServiceAccountName, nil))
	help := allPrograms(t).For(t).MustOrlop("run", "--help")
	for _, port := range host.Ports {
		flag := map[string]string{
			"metrics": "--metrics-bind-address", "health": "--health-probe-bind-address",
		}[port.Name]
		require.Regexp(t, flag+` .*default ":`+testbed.Port(port.ContainerPort).String()+`"`, help)
		p.ports[port.Name] = testbed.FreePort(t).Addr()
		cmd.Args = append(cmd.Args, flag+"="+p.ports[port.Name])
	}
	p.Process = testbed.StartProcess(t, cmd, filepath.Join(p.volumes, "orlop.log"))
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.Tail(40))
		}
	})
	for _, probe := range []*corev1.Probe{host.StartupProbe, host.LivenessProbe, host.ReadinessProbe} {
		require.NoError(t, p.Await(testbed.Answers(testbed.PlainClient,
			"http://"+p.ports[probe.HTTPGet.Port.StrVal]+probe.HTTPGet.Path)))
	}
	return p
}

func (p *pod) command(container corev1.Container) *exec.Cmd {
	words := slices.Concat(container.Command, container.Args)
	for i, word := range words {
		if flag, path, ok := strings.Cut(word, "=/"); ok {
			words[i] = flag + "=" + p.resolve(container, "/"+path)
		} else if strings.HasPrefix(word, "/") {
			words[i] = p.resolve(container, word)
		}
	}
	if container.Command == nil {
		require.Equal(p.t, hostImage, container.Image, "only Orlop's image has an entry point")
		words = slices.Insert(words, 0, filepath.Join(hostPrograms(p.t).Dir, "orlop"))
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = []string{"HOME=" + p.volumes}
	for _, variable := range container.Env {
		cmd.Env = append(cmd.Env, variable.Name+"="+variable.Value)
	}
	return cmd
}

// resolve finds a container's path. Outside its volumes, a plugin's image has
// only the plugin.
func (p *pod) resolve(container corev1.Container, path string) string {
	for _, mount := range container.VolumeMounts {
		if rest, within := strings.CutPrefix(path+"/", mount.MountPath+"/"); within {
			return filepath.Join(p.volumes, mount.Name, rest)
		}
	}
	name := strings.TrimSuffix(filepath.Base(container.Image), ":1")
	require.Equal(p.t, "/orlop-provider-"+name, path, "the image %s has no such file", container.Image)
	return pluginFile(p.t, name)
}

func (p *pod) metrics() string {
	body, err := testbed.Get(testbed.PlainClient, "http://"+p.ports["metrics"]+"/metrics")
	require.NoError(p.t, err)
	return string(body)
}

func (p *pod) waitLeading() {
	p.t.Helper()
	e2e.Eventually(p.t, func(t testbed.T) {
		require.Contains(t, p.metrics(), `leader_election_master_status{name="orlop"} 1`)
	})
}
