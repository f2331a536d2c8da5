package controller

import (
	"cmp"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/internal/hub"
	"github.com/orlop-storage/orlop/core/internal/source/workload"
)

// The defaults of [Movers].
const (
	DefaultMoverImage          = "docker.io/restic/restic:0.18.1"
	DefaultMoverJobs           = 8
	DefaultMoverJobsPerBackend = 4
)

// Movers says where and how the Jobs run that move volumes. Every field may be left zero.
type Movers struct {
	// Namespace must exist, and allow the baseline Pod Security level. Whoever can read its
	// Secrets or make pods in it can read the stores. Without it no Job runs, no
	// right is asked for, and a store with a repository takes only objects.
	Namespace string
	// Image has restic, of 0.17.1 or later, and busybox's shell and commands.
	Image string
	// Jobs limits how many run at once, and JobsPerBackend how many of them work
	// on the volumes of one Backend or CSI driver.
	Jobs, JobsPerBackend int

	// The rest go into the pod and its container. Without Resources it requests 100m and 256Mi.
	Resources         corev1.ResourceRequirements
	NodeSelector      map[string]string
	Tolerations       []corev1.Toleration
	Affinity          *corev1.Affinity
	PriorityClassName string
	ImagePullSecrets  []corev1.LocalObjectReference
	Env               []corev1.EnvVar
}

// MoverImage returns the image that the Jobs run, as ImageMirrors has it.
func (o Options) MoverImage() string {
	return workload.NewMirrors(o.ImageMirrors).Rewrite(cmp.Or(o.Movers.Image, DefaultMoverImage))
}

func (o Options) movers() hub.Movers {
	m := hub.Movers(o.Movers)
	m.Image = o.MoverImage()
	m.Jobs, m.JobsPerBackend = cmp.Or(m.Jobs, DefaultMoverJobs), cmp.Or(m.JobsPerBackend, DefaultMoverJobsPerBackend)
	if len(m.Resources.Requests)+len(m.Resources.Limits) == 0 {
		m.Resources.Requests = corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("256Mi"),
		}
	}
	return m
}

func (o Options) validateMovers() error {
	switch m, problems := o.Movers, validation.IsDNS1123Label(o.Movers.Namespace); {
	case m.Namespace != "" && len(problems) > 0:
		return fmt.Errorf("the movers' namespace %q: %s", m.Namespace, problems[0])
	case m.Namespace == o.Namespace:
		return errors.New("the movers run as root, so their namespace cannot be the host's own")
	case m.Jobs < 0 || m.JobsPerBackend < 0:
		return errors.New("the number of mover Jobs cannot be negative")
	}
	return nil
}
