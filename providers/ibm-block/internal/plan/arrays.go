package plan

import (
	"cmp"
	"slices"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/driver"
)

func (p *planner) arrays() []provider.PlannedArray {
	var arrays []provider.PlannedArray
	for _, secret := range p.Secrets {
		array, err := p.array(secret)
		if err != nil {
			array = provider.PlannedArray{Err: provider.Errorf(provider.CodeOf(err), "%v", err)}
		}
		arrays = append(arrays, array)
	}
	return arrays
}

func (p *planner) array(secret provider.ArraySecret) (provider.PlannedArray, error) {
	id, badHandle := driver.SystemOfVolume(secret.VolumeHandle)
	systems, badSecret := driver.ParseSecret(secret.Credentials)
	if err := cmp.Or(badHandle, badSecret); err != nil {
		return provider.PlannedArray{}, err
	}
	system, found := systems.ForNode(p.node.Labels)
	if id != "" {
		system, found = systems.ByID(id)
	}
	switch {
	case found:
		address, badAddress := system.Address()
		_, _, badLogin := system.Login()
		receipt := p.receipt(system.ManagementAddress)
		return provider.PlannedArray{Address: address, Entry: system.ID, Receipt: receipt}, cmp.Or(badAddress, badLogin)
	case id != "":
		return provider.PlannedArray{}, provider.Errorf(provider.CodeInvalid,
			"key config lacks system %q, which holds the attached volume", id)
	case secret.VolumeHandle != "":
		return provider.PlannedArray{}, provider.Errorf(provider.CodeInvalid,
			"the attached volume names no system, and no supported_topologies in key config match the "+
				"labels of node %s", p.node.Name)
	}
	return provider.PlannedArray{}, nil
}

// receipt records an array in the node's NodeInfo, as the operator of 2019 did.
func (p *planner) receipt(address string) *provider.Receipt {
	if p.nodeInfo.Name == "" || slices.Contains(p.nodeInfo.Status.DefinedOn, address) {
		return nil
	}
	return &provider.Receipt{Kind: driver.NodeInfoKind, Name: p.node.Name, Field: "definedOnStorages", Value: address}
}
