package driver_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestLiveTemplateIsLeftAloneIfItMeansTheSame(t *testing.T) {
	const spec = "kernelMountOptions: {a: '1', b: '2'}, log: {rotation: {periodicity: daily}}"
	const options, reordered = "--kernelmountoptions=a=1,b=2", "--kernelmountoptions=b=2,a=1"
	setOptions := func(p *corev1.PodSpec, arg string) {
		p.Containers[0].Args[slices.Index(p.Containers[0].Args, options)] = arg
	}
	addArgs := func(args ...string) func(*corev1.PodSpec) {
		return func(p *corev1.PodSpec) { p.Containers[0].Args = append(p.Containers[0].Args, args...) }
	}
	rotateEvery := func(period string) func(*corev1.PodSpec) {
		return func(p *corev1.PodSpec) {
			p.Containers[2].Command[2] = "while :; do logrotate -v /logrotate-config/csi; sleep " + period + "; done"
		}
	}
	for name, c := range map[string]struct {
		edit func(*corev1.PodSpec)
		same bool
	}{
		"a repeated argument":    {addArgs("--pidlimit=-1"), true},
		"options in other order": {func(p *corev1.PodSpec) { setOptions(p, reordered) }, true},
		"another loop":           {rotateEvery("900"), true},
		"server defaults and a mirror": {func(p *corev1.PodSpec) {
			setOptions(p, reordered)
			p.SchedulerName, p.Containers[0].TerminationMessagePath = "default-scheduler", "/dev/termination-log"
			p.Containers[0].Image = strings.Replace(p.Containers[0].Image, "quay.io", "mirror.test/quay", 1)
		}, true},
		"a flag with a new value": {addArgs("--pidlimit=5"), false},
		"one more argument":       {addArgs("--debug"), false},
		"another option":          {func(p *corev1.PodSpec) { setOptions(p, "--kernelmountoptions=b=3,a=1") }, false},
		"another period":          {rotateEvery("1h"), false},
		"an added affinity": {func(p *corev1.PodSpec) {
			setOptions(p, reordered)
			p.Affinity = &corev1.Affinity{
				NodeAffinity: &corev1.NodeAffinity{
					RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{},
				},
			}
		}, false},
		"one container less": {func(p *corev1.PodSpec) { p.Containers = p.Containers[:2] }, false},
		"a real change beside it": {func(p *corev1.PodSpec) {
			setOptions(p, reordered)
			p.Containers[1].Image = "registrar:old"
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			fresh := renderDriver(t, cephfs, spec)
			live := fresh.daemonSet(cephfs + "-nodeplugin")
			c.edit(&live.Spec.Template.Spec)
			want := fresh.node(cephfs).Containers
			if c.same {
				want = live.Spec.Template.Spec.Containers
			}
			r := newWorld(t, toJSON(t, live)).render(driver(cephfs, spec))
			commandLine := func(c corev1.Container) string { return toJSON(t, slices.Concat(c.Command, c.Args)) }
			assert.Equal(t, each(want, commandLine), each(r.node(cephfs).Containers, commandLine))
			assert.True(t, r.Find("DaemonSet", live.Name).Adopt)
		})
	}
}

func TestRestoringAFlagIsAChange(t *testing.T) {
	live := renderDriver(t, rbd, "nodePlugin: {containerExtraArgs: {driver-registrar: [--v=5]}}").
		daemonSet(rbd + "-nodeplugin")
	r := newWorld(t, toJSON(t, live)).render(driver(rbd,
		"nodePlugin: {containerExtraArgs: {driver-registrar: [--v=5, --v=0]}}"))
	assert.Equal(t, []string{"--v=5", "--v=0"}, last(r.node(rbd).container("driver-registrar").Args, 2))
}

func TestWorkloadWithAnotherSelectorIsNotAdopted(t *testing.T) {
	live := renderDriver(t, rbd, "").deployment(rbd)
	live.Spec.Selector.MatchLabels["release"] = "theirs"
	assert.False(t, newWorld(t, toJSON(t, live)).render(driver(rbd, "")).Find("Deployment", live.Name).Adopt)
}
