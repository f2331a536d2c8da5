package driver

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

const (
	reasonInvalidVolumes = "InvalidVolumes"
	reasonWouldNotStart  = "PodsWouldNotStart"
)

// rotatorLoop matches the plain ways to run logrotate every 15 minutes, forever.
var rotatorLoop = regexp.MustCompile(
	`^/bin/(ba)?sh -c while (true|:); do logrotate( -v| --verbose)? /logrotate-config/csi; sleep (15m|900s?); done$`)

// liveWorkload is what matters here of a Deployment or DaemonSet.
type liveWorkload struct {
	Spec struct {
		Selector *metav1.LabelSelector  `json:"selector"`
		Template corev1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
}

// pods holds the template that a workload is to have, and the one that it has, if any.
type pods struct {
	wanted corev1.PodSpec
	live   *corev1.PodSpec
}

// addWorkload adds a workload, whose template it first aligns with the live one.
// block names the part of the Driver's spec that the workload comes from.
func addWorkload[Spec any](in *object.Inputs, answer *object.Answer, kind provider.Kind,
	workload *object.WithSpec[Spec], template *corev1.PodTemplateSpec, block string,
) pods {
	result := pods{wanted: template.Spec}
	live := object.Get[liveWorkload](in, kind, workload.Namespace, workload.Name)
	recognised := live != nil && equality.Semantic.DeepEqual(live.Spec.Selector, selector(workload.Name))
	if recognised {
		result.live = &live.Spec.Template.Spec
	}
	if err := checkMounts(template.Spec); err != nil {
		answer.Add(workload.Header, provider.Rendered{Keep: true})
		answer.Problemf(reasonInvalidVolumes, "%s %s is not written: spec.%s.volumes: %v", kind.Kind,
			workload.Name, block, err)
		return result
	}
	faults := startupFaults(*template, block)
	for _, fault := range faults {
		answer.Warnf(reasonRisky, "%s", fault)
	}
	if recognised && len(faults) > 0 {
		answer.Add(workload.Header, provider.Rendered{Keep: true})
		answer.Problemf(reasonWouldNotStart, "%s %s stays as it is, since new pods would not start: %s",
			kind.Kind, workload.Name, faults[0])
		return result
	}
	if recognised {
		align(template, live.Spec.Template)
	}
	answer.Add(workload, provider.Rendered{Adopt: recognised})
	return result
}

// align avoids a restart that would change nothing: if the live template means the
// same as ours, ours takes its arguments, commands and affinity as they are written.
// After a real change, which restarts the pods anyway, ours stays as it is.
func align(ours *corev1.PodTemplateSpec, live corev1.PodTemplateSpec) {
	if sameSpelling(ours.Spec, live.Spec) || !sameMeaning(*ours, live) {
		return
	}
	// An apply that empties a block of affinity drops it, and the next would put it back.
	ours.Spec.Affinity = live.Spec.Affinity
	for i := range ours.Spec.Containers {
		container := &ours.Spec.Containers[i]
		container.Command, container.Args = live.Spec.Containers[i].Command, live.Spec.Containers[i].Args
	}
}

// sameSpelling compares the parts that align copies.
func sameSpelling(ours, live corev1.PodSpec) bool {
	return slices.EqualFunc(ours.Containers, live.Containers, sameCommandLine) &&
		equality.Semantic.DeepEqual(ours.Affinity, live.Affinity)
}

func sameCommandLine(a, b corev1.Container) bool {
	return slices.Equal(a.Command, b.Command) && slices.Equal(a.Args, b.Args)
}

// sameMeaning is exact about commands, arguments and affinity. Elsewhere it overlooks
// what only live has, which may be the API server's defaults: at worst, an old
// spelling outlasts a change.
func sameMeaning(ours, live corev1.PodTemplateSpec) bool {
	ours, live = normalised(ours), normalised(live)
	return sameSpelling(ours.Spec, live.Spec) && equality.Semantic.DeepDerivative(ours, live)
}

func normalised(template corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	affinity := ptr.Deref(template.Spec.Affinity, corev1.Affinity{})
	template.Spec.Affinity = &corev1.Affinity{
		NodeAffinity:    cmp.Or(affinity.NodeAffinity, &corev1.NodeAffinity{}),
		PodAffinity:     cmp.Or(affinity.PodAffinity, &corev1.PodAffinity{}),
		PodAntiAffinity: cmp.Or(affinity.PodAntiAffinity, &corev1.PodAntiAffinity{}),
	}
	template.Spec.Containers = slices.Clone(template.Spec.Containers)
	for i := range template.Spec.Containers {
		container := &template.Spec.Containers[i]
		// Orlop may move images to a mirror after rendering.
		container.Image = path.Base(container.Image)
		container.Args = normalisedArgs(container.Args)
		if rotatorLoop.MatchString(strings.Join(container.Command, " ")) {
			container.Command = rotatorCommand()
		}
	}
	return template
}

// normalisedArgs sorts mount options, and drops a flag that repeats the value it already has.
func normalisedArgs(args []string) []string {
	var normal []string
	current := map[string]string{}
	for _, arg := range args {
		name, value, assigns := strings.Cut(arg, "=")
		if name == "--"+kernelOptionsFlag || name == "--"+fuseOptionsFlag {
			arg = name + "=" + strings.Join(slices.Sorted(strings.SplitSeq(value, ",")), ",")
		}
		if assigns && strings.HasPrefix(name, "-") && current[name] == arg {
			continue
		}
		current[name] = arg
		normal = append(normal, arg)
	}
	return normal
}
