package driver

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/csiconfig"
	"github.com/orlop-storage/orlop/providers/ceph/internal/inuse"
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
	requestInputs(in, source)
	registration := readRegistration(in, source.ObjectMeta)
	d, err := resolve(source, settings, in, answer)
	if err != nil || in.Incomplete() {
		return err
	}
	if err := registration.conflict(); err != nil {
		return err
	}
	answer.Add(d.csiDriver(registration), provider.Rendered{
		Ownership: provider.OwnershipMarked, Adopt: true, Recreate: true,
	})
	csiconfig.AddEmpty(in, answer, d.namespace, false)
	d.addLogrotateConfig(answer)
	controller, addons := d.addWorkloads(in, answer)
	d.addNetwork(in, answer, controller, addons)
	if settings.RenderRBAC {
		d.addRBAC(answer)
	}
	d.warnOfImages(answer)
	d.warnRisky(in, answer)
	d.warnIgnored(answer)
	return nil
}

// requestInputs asks in the first call for all that later steps read, which saves further calls.
func requestInputs(in *object.Inputs, source api.Driver) {
	for _, kind := range always(object.Deployment, object.NetworkPolicy) {
		in.Read(provider.Need{Kind: kind, Namespace: source.Namespace, Name: source.Name + controllerSuffix})
	}
	in.Read(provider.Need{Kind: object.DaemonSet, Namespace: source.Namespace, Name: source.Name + nodeSuffix})
	if replicas := source.Spec.ControllerPlugin.Replicas; replicas == nil || *replicas > 1 {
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
		answer.Add(object.Named(object.CSIDriver, "", source.Name), provider.Rendered{
			Ownership: provider.OwnershipMarked, Keep: true,
		})
	} else {
		answer.HoldDeletion = inuse.Hold(in, api.DriverKind, source.ObjectMeta,
			func(volume inuse.Volume) bool { return volume.Driver == source.Name })
		answer.ServeWhileHeld = true
	}
	csiconfig.AddEmpty(in, answer, source.Namespace, true)
	return nil
}

// resolve combines the Driver with the OperatorConfig, the image sets and the cluster's size.
func resolve(source api.Driver, settings Settings, in *object.Inputs, answer *object.Answer) (*driver, error) {
	operatorNamespace := cmp.Or(settings.OperatorNamespace, source.Namespace)
	var config api.OperatorConfigSpec
	found := object.Get[api.OperatorConfig](in, api.ConfigKind, operatorNamespace, settings.ConfigName)
	if found != nil {
		config = found.Spec
	}
	if in.Incomplete() {
		return nil, in.Err()
	}
	d, err := newDriver(source, config, settings)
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
		readImageSet(in, operatorNamespace, config.DriverSpecDefaults.ImageSet,
			"spec.driverSpecDefaults.imageSet of OperatorConfig "+settings.ConfigName),
		readImageSet(in, source.Namespace, source.Spec.ImageSet, "spec.imageSet"),
	), answer)
	if err != nil {
		return nil, err
	}
	return d, d.checkImages()
}

// addWorkloads returns the pods that have a network of their own.
func (d *driver) addWorkloads(in *object.Inputs, answer *object.Answer) (controller, addons pods) {
	note := func(block string, added pods) pods {
		for _, container := range added.wanted.Containers {
			d.containers[block] = append(d.containers[block], container.Name)
		}
		if added.live != nil {
			d.liveAccounts[block] = append(d.liveAccounts[block], added.live.ServiceAccountName)
		}
		return added
	}
	addDaemonSet := func(set *object.WithSpec[appsv1.DaemonSetSpec]) pods {
		return note(nodeBlock, addWorkload(in, answer, object.DaemonSet, set, &set.Spec.Template, nodeBlock))
	}
	deployment := d.controller().deployment()
	controller = note(controllerBlock,
		addWorkload(in, answer, object.Deployment, deployment, &deployment.Spec.Template, controllerBlock))
	addDaemonSet(d.node().daemonSet())
	if !d.addonsSidecars() {
		d.addAbsent(answer, object.DaemonSet, d.name+addonsSuffix)
		return controller, pods{}
	}
	return controller, addDaemonSet(d.nodeAddons().daemonSet())
}

// addAbsent has Orlop remove what a predecessor made for a setting that is now off.
// Pods whose rollout is held still need it, as they do their NetworkPolicy.
func (d *driver) addAbsent(answer *object.Answer, kind provider.Kind, name string) {
	answer.Add(object.Named(kind, d.namespace, name), provider.Rendered{Absent: true, WithRollout: true})
}

func (d *driver) addRBAC(answer *object.Answer) {
	plugin := func(p pod, block string, rights rbac.Rights) rbac.Plugin {
		return rbac.Plugin{
			Rights: rights, Type: d.typ, Workload: p.workload, Namespace: d.namespace,
			ServiceAccount: p.account, LiveAccounts: d.liveAccounts[block],
		}
	}
	rbac.Add(answer,
		plugin(d.controller().pod, controllerBlock, rbac.Controller), plugin(d.node().pod, nodeBlock, rbac.Node))
}
