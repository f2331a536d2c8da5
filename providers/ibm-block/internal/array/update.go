package array

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/port"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/rest"
)

// update adds before it removes, so that the node always has a path. It never
// sends force with a removal, and never removes the host.
func (d *hostChange) update(ctx context.Context) error {
	diff, err := d.diff(ctx, d.host, d.want)
	if err != nil {
		return err
	}
	if diff.protocol {
		return d.switchProtocol(ctx)
	}
	if err := d.addPorts(ctx, d.want.Transport, diff.add); err != nil {
		return d.explainPortRefusal(ctx, err)
	}
	if err := d.changeGroups(ctx, "addhostiogrp", diff.addGroups, true); err != nil {
		return err
	}
	if err := d.removeStalePorts(ctx, diff.remove); err != nil {
		return err
	}
	err = d.changeGroups(ctx, "rmhostiogrp", diff.removeGroups, false)
	return d.postponeIfMapped(ctx, err, "leaving I/O groups "+joinGroups(diff.removeGroups))
}

func (d *hostChange) addPorts(ctx context.Context, transport provider.Connectivity, ports []string) error {
	if len(ports) == 0 {
		return nil
	}
	options := portOptions(transport, ports)
	options["force"] = true
	return d.write(ctx, "addhostport", options, func() bool { return d.host.holdsAll(ports) })
}

func (d *hostChange) removePorts(ctx context.Context, ports port.Set) error {
	for _, transport := range port.Transports() {
		if len(ports[transport]) == 0 || d.host == nil {
			continue
		}
		gone := func() bool { return d.host == nil || !port.Overlap(d.host.ports.All(), ports[transport]) }
		if err := d.write(ctx, "rmhostport", portOptions(transport, ports[transport]), gone); err != nil {
			return err
		}
	}
	return nil
}

func (d *hostChange) removeStalePorts(ctx context.Context, stale port.Set) error {
	change := "removing " + listPorts(stale.All())
	// Ports that the node still has may carry I/O, and not every array refuses to remove them.
	if port.Overlap(stale.All(), d.want.Ports.All()) {
		if busy, err := d.postponeWhileMapped(ctx, change); busy || err != nil {
			return err
		}
	}
	err := d.removePorts(ctx, stale)
	if d.host == nil && err == nil {
		return d.vanished()
	}
	return d.postponeIfMapped(ctx, err, change)
}

// changeGroups joins or leaves I/O groups.
func (d *hostChange) changeGroups(ctx context.Context, command string, groups []int, member bool) error {
	if len(groups) == 0 {
		return nil
	}
	var unread error
	err := d.write(ctx, command, rest.Options{"iogrp": joinGroups(groups)}, func() bool {
		if d.host == nil {
			return false
		}
		var now []int
		now, unread = d.groupsOf(ctx, d.host)
		return !slices.ContainsFunc(groups, func(group int) bool { return slices.Contains(now, group) != member })
	})
	return cmp.Or(unread, err)
}

// postponeIfMapped makes a refusal pending if mappings explain it. The array is
// asked for them, since its code for this is not certain.
func (d *hostChange) postponeIfMapped(ctx context.Context, failure error, change string) error {
	if _, refused := rest.Refused(failure); !refused || d.host == nil {
		return failure
	}
	if busy, err := d.postponeWhileMapped(ctx, change); busy || err != nil {
		return err
	}
	return failure
}

func (d *hostChange) postponeWhileMapped(ctx context.Context, change string) (bool, error) {
	volumes, err := d.mapped(ctx, d.host)
	if volumes > 0 {
		d.postpone("%s waits until no volume is mapped to the host", change)
	}
	return volumes > 0, err
}

// switchProtocol changes an idle host between SCSI and NVMe. It is the one
// change for which ports must go first, since a host cannot have both kinds.
func (d *hostChange) switchProtocol(ctx context.Context) error {
	change := "switching to " + string(d.want.Transport)
	if busy, err := d.postponeWhileMapped(ctx, change); busy || err != nil {
		return err
	}
	former := d.host.ports
	if d.want.Partial && len(former.All()) > 0 {
		d.postpone("%s would remove ports that Orlop must leave alone; remove the host on the array, "+
			"and it is made anew", change)
		return nil
	}

	// Asking first shows whether the firmware can do it, while nothing is lost.
	err := d.setProtocol(ctx, d.want.Transport)
	refusal, refused := rest.Refused(err)
	switch {
	case refused && refusal.Code == rest.CodeUnknownOption && len(former.All()) > 0:
		d.postpone("%s is beyond the array's firmware; remove the host on the array, and it is made anew", change)
		return nil
	case err != nil && !refused:
		return err
	}
	err = d.replacePorts(ctx, d.want.Transport, d.want.Wanted())
	if _, refused := rest.Refused(err); refused {
		return errors.Join(d.explainPortRefusal(ctx, err), d.restore(ctx, former))
	}
	if err != nil {
		return err
	}
	return d.update(ctx)
}

func (d *hostChange) setProtocol(ctx context.Context, transport provider.Connectivity) error {
	protocol := d.protocol(transport)
	return d.write(ctx, "chhost", rest.Options{"protocol": protocol}, func() bool {
		return d.host != nil && d.host.protocol == protocol
	})
}

// replacePorts empties the host, and gives it ports of another protocol.
func (d *hostChange) replacePorts(ctx context.Context, transport provider.Connectivity, ports []string) error {
	if d.host != nil {
		if err := d.removePorts(ctx, d.host.ports); err != nil {
			return err
		}
	}
	if d.host == nil {
		// Some arrays may drop a host with its last port.
		want := d.want
		defer func() { d.want = want }()
		d.want.Transport, d.want.Ports = transport, port.Set{transport: ports}
		return d.create(ctx)
	}
	if d.host.protocol != d.protocol(transport) {
		if err := d.setProtocol(ctx, transport); err != nil {
			return err
		}
	}
	return d.addPorts(ctx, transport, ports)
}

// restore gives a host its former ports back after a switch was refused halfway.
func (d *hostChange) restore(ctx context.Context, former port.Set) error {
	for _, transport := range port.Transports() {
		var err error
		switch ports := former[transport]; {
		case len(ports) == 0 || d.host.holdsAll(ports):
		case d.host == nil || len(d.host.ports.All()) == 0:
			err = d.replacePorts(ctx, transport, ports)
		default:
			err = d.addPorts(ctx, transport, ports)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *hostChange) vanished() error {
	return provider.Errorf(provider.CodeUnavailable, "host %s vanished from array %s while it was being changed",
		d.want.Name, d.Name)
}
