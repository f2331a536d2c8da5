package arraysim

import (
	"fmt"
	"slices"
	"strconv"
)

// The simulated system has two nodes in each of the I/O groups 0 and 1. Node 4
// is offline. Groups 2 and 3 are empty.
const (
	nodes       = 4
	offlineNode = 4
	// volumeIOGroup holds every volume.
	volumeIOGroup = 0
)

const (
	iscsiPortSet = "portset0"
	fcPortSet    = "portset64"
	// SecondPortSet is a port set for hosts besides the defaults. It has an
	// address on node 1 alone.
	SecondPortSet = "storage-b"
	// ReplicationPortSet is a port set that is not for hosts.
	ReplicationPortSet = "portset1"
)

type portSet struct{ id, name, kind string }

var portSets = []portSet{
	{"0", iscsiPortSet, "host"},
	{"1", ReplicationPortSet, "replication"},
	{"4", SecondPortSet, "host"},
	{"64", fcPortSet, "host"},
}

func allIOGroups() []int        { return []int{0, 1, 2, 3} }
func ioGroupName(id int) string { return "io_grp" + strconv.Itoa(id) }
func nodeName(id int) string    { return "node" + strconv.Itoa(id) }

// dataAddress is on loopback, so that nothing that believes it leaves the machine.
func dataAddress(portSet, node int) string { return fmt.Sprintf("127.0.%d.%d", portSet, 10+node) }

func findPortSet(object string) (portSet, bool) {
	i := slices.IndexFunc(portSets, func(set portSet) bool { return set.name == object || set.id == object })
	if i < 0 {
		return portSet{}, false
	}
	return portSets[i], true
}

func portSetID(name string) string {
	set, _ := findPortSet(name)
	return set.id
}

// hostPortSet returns the name of the port set that an option asks for, if any.
func hostPortSet(object string) (string, error) {
	set, found := findPortSet(object)
	switch {
	case object == "":
		return "", nil
	case !found:
		return "", errNoSuchEntity
	case set.kind != "host":
		return "", errPortSetType
	}
	return set.name, nil
}

func (a *Array) lssystem(arguments) (output, error) {
	return output{object: row{
		"id": a.options.ID, "id_alias": a.options.ID, "name": a.options.Name, "location": "local",
		"code_level": a.options.Firmware + " (build 157.12.2204111405000)", "product_name": "Simulated FlashSystem",
	}}, nil
}

func (a *Array) countHosts(match func(*Host) bool) string {
	count := 0
	for _, host := range a.hosts {
		if match(host) {
			count++
		}
	}
	return strconv.Itoa(count)
}

func (a *Array) lsiogrp(arguments) (output, error) {
	out := emptyList()
	for _, id := range allIOGroups() {
		out.list = append(out.list, row{
			"id": strconv.Itoa(id), "name": ioGroupName(id), "node_count": strconv.Itoa(min(2, max(0, nodes-2*id))),
			"host_count": a.countHosts(func(h *Host) bool { return slices.Contains(h.IOGroups, id) }),
		})
	}
	if !a.has(NoRecoveryGroup) {
		out.list = append(out.list, row{"id": "4", "name": "recovery_io_grp", "node_count": "0", "host_count": "0"})
	}
	return out, nil
}

func (a *Array) lsnode(arguments) (output, error) {
	out := emptyList()
	for id := 1; id <= nodes; id++ {
		group, status := (id-1)/2, "online"
		if id == offlineNode {
			status = offline
		}
		out.list = append(out.list, row{
			"id": strconv.Itoa(id), "name": nodeName(id), "status": status, "iscsi_name": a.targetIQN(id),
			"IO_group_id": strconv.Itoa(group), "IO_group_name": ioGroupName(group),
		})
	}
	return out, nil
}

func addressRow(node int, address string) row {
	return row{"node_id": strconv.Itoa(node), "node_name": nodeName(node), "IP_address": address}
}

func (*Array) lsip(arguments) (output, error) {
	out := emptyList()
	add := func(set, node int) {
		r := addressRow(node, dataAddress(set, node))
		r["id"], r["portset_id"], r["prefix"] = strconv.Itoa(len(out.list)), strconv.Itoa(set), "8"
		out.list = append(out.list, r)
	}
	for node := 1; node <= nodes; node++ {
		add(0, node)
		add(1, node)
	}
	add(4, 1)
	return out, nil
}

func (*Array) lsportip(arguments) (output, error) {
	out := emptyList()
	add := func(node int, address, state, failover string) {
		r := addressRow(node, address)
		r["id"], r["IP_address_6"], r["state"], r["failover"], r["host"] = "1", "", state, failover, "yes"
		out.list = append(out.list, r)
	}
	for node := 1; node <= nodes; node++ {
		partner := ((node - 1) ^ 1) + 1
		add(node, dataAddress(0, node), "configured", "no")
		add(node, dataAddress(0, partner), "configured", "yes")
		add(node, "", "unconfigured", "no")
	}
	return out, nil
}

func (a *Array) lsportset(arguments) (output, error) {
	out := emptyList()
	for _, set := range portSets {
		out.list = append(out.list, row{
			"id": set.id, "name": set.name, "type": set.kind,
			"host_count": a.countHosts(func(h *Host) bool { return h.PortSet == set.name }),
		})
	}
	return out, nil
}
