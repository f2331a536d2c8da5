package cli

import (
	"cmp"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/host/internal/install"
)

func (f *controllerFlags) addMoverNamespaceFlag(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.options.Movers.Namespace, "mover-namespace", "",
		"existing `namespace` for the Jobs that move volumes (default: the host's, with the suffix -movers)")
}

// addMoverFlags adds the flags that matter only to a host that runs Jobs.
func (f *controllerFlags) addMoverFlags(cmd *cobra.Command) {
	f.addMoverNamespaceFlag(cmd)
	flags, movers := cmd.Flags(), &f.options.Movers
	flags.IntVar(&movers.Jobs, "mover-jobs", controller.DefaultMoverJobs, "how many Jobs may move volumes at once")
	flags.IntVar(&movers.JobsPerBackend, "mover-jobs-per-backend", controller.DefaultMoverJobsPerBackend,
		"how many of them may use the volumes of one Backend or CSI driver")
	flags.Var((*moverPod)(movers), "mover-pod",
		"the Jobs' resources, env, nodeSelector, tolerations, affinity, priorityClassName and imagePullSecrets")
}

func (f *controllerFlags) moverNamespace(home string) string {
	return cmp.Or(f.options.Movers.Namespace, install.MoverNamespace(home))
}

// moverPod is --mover-pod.
type moverPod controller.Movers

func (*moverPod) Type() string   { return "yaml" }
func (*moverPod) String() string { return "" }

func (m *moverPod) Set(text string) error {
	fields := struct {
		Resources         *corev1.ResourceRequirements   `json:"resources"`
		Env               *[]corev1.EnvVar               `json:"env"`
		NodeSelector      *map[string]string             `json:"nodeSelector"`
		Tolerations       *[]corev1.Toleration           `json:"tolerations"`
		Affinity          **corev1.Affinity              `json:"affinity"`
		PriorityClassName *string                        `json:"priorityClassName"`
		ImagePullSecrets  *[]corev1.LocalObjectReference `json:"imagePullSecrets"`
	}{&m.Resources, &m.Env, &m.NodeSelector, &m.Tolerations, &m.Affinity, &m.PriorityClassName, &m.ImagePullSecrets}
	return yaml.UnmarshalStrict([]byte(text), &fields)
}
