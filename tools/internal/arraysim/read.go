package arraysim

import (
	"fmt"
	"strconv"
)

const offline = "offline"

func (a *Array) hostRow(host *Host) row {
	r := row{
		"id": strconv.Itoa(host.ID), "name": host.Name, "port_count": strconv.Itoa(len(host.Ports())),
		"iogrp_count": strconv.Itoa(len(host.IOGroups)), "status": offline,
		"site_id": "", "site_name": "", "host_cluster_id": "", "host_cluster_name": "",
	}
	if a.hasProtocols() {
		r["protocol"] = host.Protocol
	}
	return r
}

func (a *Array) lshost(args arguments) (output, error) {
	if args.object == "" {
		out := emptyList()
		for _, host := range a.hosts {
			out.list = append(out.list, a.hostRow(host))
		}
		return out, nil
	}
	host := a.find(args.object)
	if host == nil {
		return output{}, errNoSuchToList
	}
	out := output{object: a.hostRow(host)}
	out.object["type"] = "generic"
	if a.hasPortSets() {
		out.object["portset_id"], out.object["portset_name"] = portSetID(host.PortSet), host.PortSet
	}
	if !a.has(NoNodesKey) {
		out.ports = []row{}
	}
	for _, kind := range portKinds {
		for _, port := range *kind.of(host) {
			out.ports = append(out.ports, row{kind.key: port, "node_logged_in_count": "0", "state": offline})
		}
	}
	return out, nil
}

func (a *Array) lshostiogrp(args arguments) (output, error) {
	host := a.find(args.object)
	if host == nil {
		return output{}, errNoSuchToList
	}
	out := emptyList()
	for _, id := range host.IOGroups {
		r := row{"name": ioGroupName(id)}
		if !a.has(IOGroupsByName) {
			r["id"] = strconv.Itoa(id)
		}
		out.list = append(out.list, r)
	}
	return out, nil
}

func (a *Array) lshostvdiskmap(args arguments) (output, error) {
	host := a.find(args.object)
	if host == nil {
		return output{}, errNoSuchToList
	}
	out := emptyList()
	for lun, volume := range host.Volumes {
		out.list = append(out.list, row{
			"id": strconv.Itoa(host.ID), "name": host.Name, "SCSI_id": strconv.Itoa(lun),
			"vdisk_id": strconv.Itoa(lun), "vdisk_name": volume,
			"vdisk_UID": fmt.Sprintf("600507681081001A28%014X", lun),
		})
	}
	return out, nil
}

// Every host is offline, so the three lookups by login find none. A client that
// relies on them to find a port's owner is wrong.

func (*Array) lshostiplogin(arguments) (output, error) { return output{}, errNoSuchReferent }

func (*Array) lsfabric(arguments) (output, error) { return emptyList(), nil }

func (a *Array) lsnvmefabric(arguments) (output, error) {
	if a.has(NoNVMe) {
		return output{}, errUnsupported
	}
	return emptyList(), nil
}
