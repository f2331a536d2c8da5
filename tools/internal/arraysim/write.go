package arraysim

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var validName = regexp.MustCompile(`^[A-Za-z_]([A-Za-z0-9 ._-]{0,61}[A-Za-z0-9._-])?$`)

func (a *Array) checkName(name string) error {
	switch {
	case !validName.MatchString(name):
		return errBadName
	case a.find(name) != nil:
		return errNameExists
	}
	return nil
}

// checkFabric refuses WWPNs that come without force, since no port is ever
// logged in to the simulated fabric.
func checkFabric(kind *portKind, args arguments) error {
	if kind == wwpnPorts && !args.flags["force"] {
		return errWWPN
	}
	return nil
}

func (a *Array) mkhost(args arguments) (output, error) {
	kind, ports, err := portList(args)
	if err != nil {
		return output{}, err
	}
	host := &Host{Name: args.values["name"], Protocol: cmp.Or(args.values["protocol"], a.defaultProtocol())}
	*kind.of(host) = ports
	if host.Name == "" || kind == nqnPorts && !isNVMe(host.Protocol) {
		return output{}, errMissingOption
	}
	if err := cmp.Or(a.checkProtocol(host.Protocol), checkFabric(kind, args)); err != nil {
		return output{}, err
	}
	if host.IOGroups, err = parseIOGroups(args.values["iogrp"]); err != nil {
		return output{}, err
	}
	if host.PortSet, err = hostPortSet(args.values["portset"]); err != nil {
		return output{}, err
	}
	if err := a.create(host); err != nil || a.has(SilentCreate) {
		return output{}, err
	}
	return output{
		object: row{
			"id": strconv.Itoa(host.ID), "message": fmt.Sprintf("Host, id [%d], successfully created", host.ID),
		},
	}, nil
}

// change runs a command on the host that it names. It has no output.
func (a *Array) change(args arguments, run func(*Host) error) (output, error) {
	host := a.find(args.object)
	if host == nil {
		return output{}, errNoSuchToChange
	}
	return output{}, run(host)
}

func (a *Array) chhost(args arguments) (output, error) {
	return a.change(args, func(host *Host) error {
		name, protocol := args.values["name"], args.values["protocol"]
		portSet, err := hostPortSet(args.values["portset"])
		if len(args.values) == 0 {
			err = errMissingOption
		}
		if name != "" {
			err = cmp.Or(err, a.checkName(name))
		}
		if protocol != "" {
			err = cmp.Or(err, a.checkProtocolChange(host, protocol))
		}
		if err != nil {
			return err
		}
		host.Name, host.Protocol, host.PortSet = cmp.Or(name, host.Name), cmp.Or(protocol, host.Protocol),
			cmp.Or(portSet, host.PortSet)
		return nil
	})
}

func (a *Array) checkProtocolChange(host *Host, protocol string) error {
	if a.has(FixedProtocol) || !a.since(8, 5) {
		return errUnknownOption
	}
	if err := a.checkProtocol(protocol); err != nil {
		return err
	}
	if isNVMe(protocol) != isNVMe(host.Protocol) && len(host.Ports()) > 0 && !a.has(ChangesProtocolWithPorts) {
		return errProtocol
	}
	return nil
}

func (a *Array) rmhost(args arguments) (output, error) {
	return a.change(args, func(host *Host) error {
		if len(host.Volumes) > 0 && !args.flags["force"] && !a.has(RemovesMappedHosts) {
			return errMapped
		}
		a.remove(host)
		return nil
	})
}

func (a *Array) addhostport(args arguments) (output, error) {
	return a.change(args, func(host *Host) error {
		kind, ports, err := portList(args)
		if err := cmp.Or(err, checkFabric(kind, args)); err != nil {
			return err
		}
		return a.addPorts(host, kind, ports)
	})
}

func (a *Array) rmhostport(args arguments) (output, error) {
	return a.change(args, func(host *Host) error {
		kind, ports, err := portList(args)
		if err != nil {
			return err
		}
		list := kind.of(host)
		if slices.ContainsFunc(ports, func(port string) bool { return !containsFold(*list, port) }) {
			return errNoSuchReferent
		}
		if len(host.Volumes) > 0 && !args.flags["force"] && !a.has(RemovesMappedPorts) {
			return errMapped
		}
		*list = slices.DeleteFunc(*list, func(port string) bool { return containsFold(ports, port) })
		if len(host.Ports()) == 0 && a.has(HostGoesWithLastPort) {
			a.remove(host)
		}
		return nil
	})
}

func (a *Array) addhostiogrp(args arguments) (output, error) {
	return a.change(args, func(host *Host) error {
		groups, err := parseIOGroups(args.values["iogrp"])
		switch all := args.flags["iogrpall"]; {
		case err != nil:
			return err
		case all && groups != nil:
			return errExclusive
		case all:
			groups = allIOGroups()
		case groups == nil:
			return errMissingOption
		}
		host.IOGroups = slices.Compact(slices.Sorted(slices.Values(append(groups, host.IOGroups...))))
		return nil
	})
}

func (a *Array) rmhostiogrp(args arguments) (output, error) {
	return a.change(args, func(host *Host) error {
		groups, err := parseIOGroups(args.values["iogrp"])
		switch {
		case err != nil:
			return err
		case groups == nil:
			return errMissingOption
		case len(host.Volumes) > 0 && slices.Contains(groups, volumeIOGroup):
			return errMapped
		}
		host.IOGroups = slices.DeleteFunc(host.IOGroups, func(id int) bool { return slices.Contains(groups, id) })
		return nil
	})
}

// parseIOGroups reads ids or names. It returns nil for an empty list.
func parseIOGroups(list string) ([]int, error) {
	if list == "" {
		return nil, nil
	}
	var groups []int
	for group := range strings.SplitSeq(list, ":") {
		id, err := strconv.Atoi(strings.TrimPrefix(group, "io_grp"))
		if err != nil || !slices.Contains(allIOGroups(), id) {
			return nil, errBadIOGroup
		}
		groups = append(groups, id)
	}
	slices.Sort(groups)
	return slices.Compact(groups), nil
}
