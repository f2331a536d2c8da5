// Package install describes the host's pod, as the Helm chart does, and holds
// what its init containers run. An end-to-end test compares it with the chart.
package install

import (
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	policyv1ac "k8s.io/client-go/applyconfigurations/policy/v1"

	"github.com/orlop-storage/orlop/core/plugin/supervisor"
)

const (
	pluginDir = "/plugins"
	caDir     = "/etc/orlop/ca"
	imageUser = 65532
)

// Name names an instance's Deployment, roles, bindings and Lease. Those of a host
// that only observes differ, so that it can run beside the real one.
func Name(instance string, observe bool) string {
	name := strings.TrimSuffix("orlop-"+instance, "-")
	if observe {
		return name + "-observer"
	}
	return name
}

// ServiceAccount returns the name of the host's service account.
func ServiceAccount(observe bool) string { return Name("", observe) }

// MoverNamespace returns the default namespace for the mover Jobs of a host that runs in the namespace home.
func MoverNamespace(home string) string {
	const suffix, longest = "-movers", 63
	return home[:min(len(home), longest-len(suffix))] + suffix
}

// Labels mark what uninstalling removes, so CRDs and the namespace lack them.
func Labels() map[string]string { return map[string]string{"app.kubernetes.io/name": "orlop"} }

// Host says how the host is deployed.
type Host struct {
	Namespace, Instance, Image string
	Replicas                   int32
	Observe                    bool
	// Providers are all that are loaded, sorted. Those not in Plugins are in Image.
	Providers                    []string
	Plugins                      map[string]Plugin
	Controllers, WatchNamespaces []string
	MoverNamespace               string
	// Args are more flags for `orlop run`.
	Args        []string
	Settings    map[string]string
	PullSecrets []string
	// CABundle names a ConfigMap of PEM files.
	CABundle string
	// AssignedUser is for clusters that choose each pod's user, and refuse any other.
	AssignedUser bool
}

// Plugin is a provider at the root of an image of its own.
type Plugin struct {
	Image string
	// Sums are the SHA-256 sums that it may have. None allows any.
	Sums []string
}

// Manifests returns the Deployment and, for several replicas, its disruption budget.
func (h Host) Manifests() []any {
	name, labels := Name(h.Instance, h.Observe), Labels()
	labels["app.kubernetes.io/instance"] = name
	selector := metav1ac.LabelSelector().WithMatchLabels(labels)
	pod := h.pod().WithTopologySpreadConstraints(corev1ac.TopologySpreadConstraint().
		WithMaxSkew(1).WithTopologyKey(corev1.LabelHostname).WithWhenUnsatisfiable(corev1.ScheduleAnyway).
		WithLabelSelector(selector))
	template := corev1ac.PodTemplateSpec().WithLabels(labels).WithSpec(pod)
	spec := appsv1ac.DeploymentSpec().WithReplicas(h.Replicas).WithSelector(selector).WithTemplate(template)
	objects := []any{appsv1ac.Deployment(name, h.Namespace).WithLabels(Labels()).WithSpec(spec)}
	if h.Replicas < 2 {
		return objects
	}
	return append(objects, policyv1ac.PodDisruptionBudget(name, h.Namespace).WithLabels(Labels()).
		WithSpec(policyv1ac.PodDisruptionBudgetSpec().
			WithMaxUnavailable(intstr.FromInt32(1)).WithUnhealthyPodEvictionPolicy(policyv1.AlwaysAllow).
			WithSelector(selector)))
}

func (h Host) pod() *corev1ac.PodSpecApplyConfiguration {
	host := h.hostContainer().WithVolumeMounts(mount("tmp", "/tmp"))
	pod := corev1ac.PodSpec().
		WithServiceAccountName(ServiceAccount(h.Observe)).
		WithSecurityContext(corev1ac.PodSecurityContext().WithRunAsNonRoot(true).
			WithSeccompProfile(corev1ac.SeccompProfile().WithType(corev1.SeccompProfileTypeRuntimeDefault))).
		// The host gives its controllers 30 s to end, and then gives up its Lease.
		WithTerminationGracePeriodSeconds(45).
		WithNodeSelector(map[string]string{corev1.LabelOSStable: "linux"}).
		WithVolumes(emptyDir("tmp"))
	for _, secret := range h.PullSecrets {
		pod.WithImagePullSecrets(corev1ac.LocalObjectReference().WithName(secret))
	}
	if len(h.Plugins) > 0 {
		pod.WithInitContainers(h.stagingContainers()...).WithVolumes(emptyDir("plugins"))
		host.WithVolumeMounts(mount("plugins", pluginDir).WithReadOnly(true))
		// A plugin's image may name no user.
		if !h.AssignedUser {
			pod.SecurityContext.WithRunAsUser(imageUser)
		}
	}
	if h.CABundle != "" {
		bundle := corev1ac.ConfigMapVolumeSource().WithName(h.CABundle)
		pod.WithVolumes(corev1ac.Volume().WithName("ca").WithConfigMap(bundle))
		host.WithVolumeMounts(mount("ca", caDir).WithReadOnly(true)).
			WithEnv(corev1ac.EnvVar().WithName("SSL_CERT_DIR").WithValue(caDir))
	}
	return pod.WithContainers(host)
}

func (h Host) hostContainer() *corev1ac.ContainerApplyConfiguration {
	host := container("orlop", h.Image).WithArgs(h.args()...).
		WithPorts(
			corev1ac.ContainerPort().WithName("metrics").WithContainerPort(8080),
			corev1ac.ContainerPort().WithName("health").WithContainerPort(8081),
		).
		// A plugin that hangs delays the start.
		WithStartupProbe(probe("/healthz").WithPeriodSeconds(2).WithFailureThreshold(90)).
		WithLivenessProbe(probe("/healthz").WithTimeoutSeconds(5)).
		WithReadinessProbe(probe("/readyz").WithTimeoutSeconds(5))
	for _, name := range slices.Sorted(maps.Keys(h.Settings)) {
		host.WithEnv(corev1ac.EnvVar().WithName(name).WithValue(h.Settings[name]))
	}
	return host
}

func (h Host) args() []string {
	args := []string{"run", "--leader-elect"}
	add := func(flag string, values ...string) {
		if value := strings.Join(values, ","); value != "" {
			args = append(args, "--"+flag+"="+value)
		}
	}
	add("namespace", h.Namespace)
	add("providers", h.Providers...)
	add("controllers", h.Controllers...)
	add("watch-namespaces", h.WatchNamespaces...)
	add("instance", h.Instance)
	if h.MoverNamespace != MoverNamespace(h.Namespace) {
		add("mover-namespace", h.MoverNamespace)
	}
	if h.Observe {
		args = append(args, "--observe")
	}
	if len(h.Plugins) > 0 {
		add("plugin-dir", pluginDir)
		add("plugin-pins", path.Join(pluginDir, pinFile))
	}
	return append(args, h.Args...)
}

// stagingContainers gather the plugins. A plugin's image may hold nothing else,
// so the first container brings the program that copies.
func (h Host) stagingContainers() []*corev1ac.ContainerApplyConfiguration {
	first := container("stage", h.Image).WithArgs("stage", "host", pluginDir)
	containers := []*corev1ac.ContainerApplyConfiguration{first}
	for _, name := range h.Providers {
		if plugin, ownImage := h.Plugins[name]; ownImage {
			containers = append(containers,
				container("plugin-"+name, plugin.Image).WithCommand(path.Join(pluginDir, "orlop")).
					WithArgs("stage", "plugin", pluginDir, name, "/"+supervisor.FilePrefix+name).
					WithArgs(plugin.Sums...))
		} else {
			first.WithArgs(name)
		}
	}
	for _, c := range containers {
		c.WithVolumeMounts(mount("plugins", pluginDir))
	}
	return containers
}

func container(name, image string) *corev1ac.ContainerApplyConfiguration {
	return corev1ac.Container().WithName(name).WithImage(image).
		WithResources(corev1ac.ResourceRequirements().WithRequests(corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("256Mi"),
		})).
		WithSecurityContext(corev1ac.SecurityContext().WithAllowPrivilegeEscalation(false).
			WithReadOnlyRootFilesystem(true).
			WithCapabilities(corev1ac.Capabilities().WithDrop("ALL"))).
		WithTerminationMessagePolicy(corev1.TerminationMessageFallbackToLogsOnError)
}

func probe(path string) *corev1ac.ProbeApplyConfiguration {
	return corev1ac.Probe().WithHTTPGet(corev1ac.HTTPGetAction().WithPath(path).WithPort(intstr.FromString("health")))
}

func mount(name, path string) *corev1ac.VolumeMountApplyConfiguration {
	return corev1ac.VolumeMount().WithName(name).WithMountPath(path)
}

func emptyDir(name string) *corev1ac.VolumeApplyConfiguration {
	return corev1ac.Volume().WithName(name).WithEmptyDir(corev1ac.EmptyDirVolumeSource())
}
