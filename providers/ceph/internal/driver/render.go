package driver

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/csiconfig"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
	"github.com/orlop-storage/orlop/providers/ceph/internal/rbac"
)

// Render renders a Driver. Its result counts only if the inputs are complete.
func Render(req provider.RenderRequest, settings Settings, in *object.Inputs, answer *object.Answer) error {
	if req.Deleting {
		return renderDeletion(req, in, answer)
	}
	var source api.Driver
	if err := req.Source.Decode(&source); err != nil {
		return err
	}
	askAhead(in, source)
	registration := readRegistration(in, source.ObjectMeta)
	d, err := resolve(source, settings, in, answer)
	if err != nil || in.Incomplete() {
		return err
	}
	if err := registration.conflict(); err != nil {
		return err
	}
	answer.Add(d.csiDriver(registration), provider.Rendered{Ownership: provider.OwnershipMarked, Adopt: true, Recreate: true})
	csiconfig.AddEmpty(in, answer, d.namespace, false)
	d.addLogrotateConfig(answer)
	d.addWorkloads(in, answer)
	d.addNetwork(answer)
	if settings.RenderRBAC {
		d.addRBAC(answer)
	}
	d.warn(answer)
	return nil
}

// askAhead asks at once for what later steps read, which saves a call for each.
func askAhead(in *object.Inputs, source api.Driver) {
	in.Read(provider.Need{Kind: object.ConfigMap, Namespace: source.Namespace, Name: csiconfig.Name})
	in.Read(provider.Need{Kind: object.Deployment, Namespace: source.Namespace, Name: source.Name + controllerSuffix})
	in.Read(provider.Need{Kind: object.DaemonSet, Namespace: source.Namespace, Name: source.Name + nodeSuffix})
	if source.Spec.ControllerPlugin.Replicas == nil {
		countNodes(in)
	}
}

func countNodes(in *object.Inputs) int {
	return in.Read(provider.Need{Kind: object.Node, Form: provider.FormCount}).Count
}

// renderDeletion reads only the Driver's name, so that no broken setting or
// missing input can stop its deletion.
func renderDeletion(req provider.RenderRequest, in *object.Inputs, answer *object.Answer) error {
	var source object.Header
	if err := req.Source.Decode(&source); err != nil {
		return err
	}
	if readRegistration(in, source.ObjectMeta).conflict() != nil {
		answer.Add(object.Named(object.CSIDriver, "", source.Name), provider.Rendered{Ownership: provider.OwnershipMarked, Keep: true})
	}
	csiconfig.AddEmpty(in, answer, source.Namespace, true)
	return nil
}

// resolve combines the Driver with the OperatorConfig, the image sets and the cluster's size.
func resolve(source api.Driver, settings Settings, in *object.Inputs, answer *object.Answer) (*driver, error) {
	operatorNamespace := cmp.Or(settings.OperatorNamespace, source.Namespace)
	var defaults api.DriverSpec
	if config := object.Get[api.OperatorConfig](in, api.ConfigKind, operatorNamespace, settings.ConfigName); config != nil {
		defaults = config.Spec.DriverSpecDefaults
	}
	if in.Incomplete() {
		return nil, in.Err()
	}
	d, err := newDriver(source, defaults, settings)
	if err != nil {
		return nil, err
	}
	if controller := &d.spec.ControllerPlugin; controller.Replicas == nil {
		controller.Replicas = new(int32(2))
		if countNodes(in) == 1 {
			controller.Replicas = new(int32(1))
		}
	}
	d.images, err = layerImages(slices.Concat(
		readImageSet(in, operatorNamespace, defaults.ImageSet, "spec.driverSpecDefaults.imageSet of OperatorConfig "+settings.ConfigName),
		readImageSet(in, source.Namespace, source.Spec.ImageSet, "spec.imageSet"),
	), answer)
	return d, err
}

func (d *driver) addWorkloads(in *object.Inputs, answer *object.Answer) {
	deployment := d.controller().deployment()
	addWorkload(in, answer, object.Deployment, deployment, &deployment.Spec.Template, "controllerPlugin")

	addDaemonSet := func(daemonSet *object.WithSpec[appsv1.DaemonSetSpec]) {
		addWorkload(in, answer, object.DaemonSet, daemonSet, &daemonSet.Spec.Template, "nodePlugin")
	}
	addDaemonSet(d.node().daemonSet())
	if d.addonsSidecars() {
		addDaemonSet(d.nodeAddons().daemonSet())
	} else {
		d.addAbsent(answer, object.DaemonSet, d.name+addonsSuffix)
	}
}

// addAbsent has Orlop remove what a predecessor made for a setting that is now off.
// Pods whose rollout is held still need it, as they do their NetworkPolicy.
func (d *driver) addAbsent(answer *object.Answer, kind provider.Kind, name string) {
	answer.Add(object.Named(kind, d.namespace, name), provider.Rendered{Absent: true, WithRollout: true})
}

func (d *driver) addRBAC(answer *object.Answer) {
	plugin := func(p pod, rights rbac.Rights) rbac.Plugin {
		return rbac.Plugin{Rights: rights, Type: d.typ, Workload: p.workload, Namespace: d.namespace, ServiceAccount: p.account}
	}
	rbac.Add(answer, plugin(d.controller().pod, rbac.Controller), plugin(d.node().pod, rbac.Node))
}
