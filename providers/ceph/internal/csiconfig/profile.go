package csiconfig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/api"
	"github.com/orlop-storage/orlop/providers/ceph/internal/inuse"
	"github.com/orlop-storage/orlop/providers/ceph/internal/object"
)

const (
	reasonConnectionMissing = "ConnectionMissing"
	reasonUnreadable        = "ConfigUnreadable"
	reasonIgnored           = "SettingIgnored"
)

// namespace is all that one namespace's records are made from.
type namespace struct {
	name         string
	config       configMap
	profiles     []api.ClientProfile
	connections  map[string]api.CephConnectionSpec
	replications replications
	// inUse says, of each profile that is being deleted, why it must wait for volumes.
	inUse map[string]string
}

// RenderProfile renders a ClientProfile.
func RenderProfile(req provider.RenderRequest, in *object.Inputs, answer *object.Answer) error {
	var profile api.ClientProfile
	if err := req.Source.Decode(&profile); err != nil {
		return err
	}
	ns := &namespace{
		name:   profile.Namespace,
		config: readConfigMap(in, profile.Namespace, req.Deleting),
		profiles: withSource(object.List[api.ClientProfile](in, api.ProfileKind, profile.Namespace),
			&profile, req.Deleting),
		connections:  map[string]api.CephConnectionSpec{},
		replications: byProfile(object.List[api.ClientProfileReplication](in, api.ReplicationKind, profile.Namespace)),
	}
	for _, connection := range object.List[api.CephConnection](in, api.ConnectionKind, ns.name) {
		ns.connections[connection.Name] = connection.Spec
	}
	ns.findUsers(in)
	ns.addRecords(answer)
	if req.Deleting {
		answer.HoldDeletion, answer.ServeWhileHeld = ns.holdDeletion(profile, answer.Problems), true
		return nil
	}
	ns.link(profile, answer)
	warnIgnored(profile.Spec, answer)
	setPhase(answer, api.PhaseFailed, "the record is in ConfigMap "+Name)
	return nil
}

// findUsers finds the volumes that still need the record of a profile that is being deleted.
func (ns *namespace) findUsers(in *object.Inputs) {
	ns.inUse = map[string]string{}
	for _, profile := range ns.profiles {
		if profile.DeletionTimestamp == nil {
			continue
		}
		drivers := object.List[object.Header](in, api.DriverKind, ns.name)
		ns.inUse[profile.Name] = inuse.Hold(in, api.ProfileKind, profile.ObjectMeta, func(volume inuse.Volume) bool {
			return volume.Attributes.ClusterID == profile.Name &&
				slices.ContainsFunc(drivers, func(driver object.Header) bool { return driver.Name == volume.Driver })
		})
	}
}

func warnIgnored(spec api.ClientProfileSpec, answer *object.Answer) {
	const ignored = "spec.%s.cephCsiSecrets.nodePublishSecret has no effect: it is for rbd"
	if spec.CephFS.Secrets.NodePublishSecret.Name != "" {
		answer.Warnf(reasonIgnored, ignored, "cephFs")
	}
	if spec.NVMeoF.Secrets.NodePublishSecret.Name != "" {
		answer.Warnf(reasonIgnored, ignored, "nvmeof")
	}
}

func (ns *namespace) addRecords(answer *object.Answer) {
	text, profiles, err := ns.records()
	if err != nil {
		answer.Add(object.Named(object.ConfigMap, ns.name, Name), provider.Rendered{
			Ownership: provider.OwnershipShared, Keep: true,
		})
		answer.Problemf(reasonUnreadable, "%s of ConfigMap %s/%s is not a JSON list (%v); "+
			"it may hold hand-written records, so correct it or remove the key",
			recordsKey, ns.name, Name, err)
		return
	}
	ns.config.add(answer, map[string]string{recordsKey: text}, map[string]string{
		profilesAnnotation: strings.Join(profiles, ","),
	})
}

// link makes the profile an owner of its connection, or says why it has none.
func (ns *namespace) link(profile api.ClientProfile, answer *object.Answer) {
	name := profile.Spec.CephConnectionRef.Name
	connection, exists := ns.connections[name]
	switch {
	case name == "":
		answer.Problemf(reasonConnectionMissing,
			"spec.cephConnectionRef.name is not set; name a CephConnection in namespace %s", ns.name)
	case !exists:
		answer.Problemf(reasonConnectionMissing,
			"CephConnection %s/%s does not exist; create it, or name another", ns.name, name)
	case len(connection.Monitors) == 0:
		answer.Problemf(reasonConnectionMissing,
			"CephConnection %s/%s has no monitors; set spec.monitors", ns.name, name)
	}
	if exists {
		answer.Add(object.Named(api.ConnectionKind, ns.name, name), provider.Rendered{
			Ownership: provider.OwnershipLinked,
		})
	}
}

func (ns *namespace) holdDeletion(profile api.ClientProfile, problems []provider.Notice) string {
	if blocking := ns.replications[profile.Name]; len(blocking) > 0 {
		return fmt.Sprintf("ClientProfileReplication %s/%s names this profile; delete it first", ns.name,
			blocking[0].Name)
	}
	if len(problems) > 0 {
		return problems[0].Message
	}
	return ns.inUse[profile.Name]
}

func (ns *namespace) connection(profile api.ClientProfile) (connection api.CephConnectionSpec, usable bool) {
	connection = ns.connections[profile.Spec.CephConnectionRef.Name]
	return connection, len(connection.Monitors) > 0
}

// leaving reports whether a profile is being deleted, and nothing holds it.
func (ns *namespace) leaving(profile api.ClientProfile) bool {
	return profile.DeletionTimestamp != nil && len(ns.replications[profile.Name]) == 0 && ns.inUse[profile.Name] == ""
}

// setPhase sets the phase that other tools wait for: Ready with message, or
// failure with what is wrong.
func setPhase(answer *object.Answer, failure, message string) {
	status := api.PhasedStatus{Phase: api.PhaseReady, Message: message}
	if len(answer.Problems) > 0 {
		status = api.PhasedStatus{Phase: failure, Message: answer.Problems[0].Message}
	}
	answer.SetStatus(status)
}
