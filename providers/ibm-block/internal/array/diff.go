package array

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/port"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/spec"
)

// difference is what keeps a host from being as wanted.
type difference struct {
	// protocol says that the host has to change between SCSI and NVMe.
	protocol                bool
	add                     []string
	remove                  port.Set
	addGroups, removeGroups []int
}

func (a *Array) diff(ctx context.Context, h *host, want spec.Host) (difference, error) {
	groups, err := a.groupsOf(ctx, h)
	d := difference{
		protocol:     h.nvme() != (want.Transport == provider.ConnectivityNVMeFC),
		add:          port.Without(want.Wanted(), h.ports.All()),
		remove:       port.Set{},
		addGroups:    without(want.Groups(), groups),
		removeGroups: without(groups, want.Groups()),
	}
	for transport, ports := range h.ports {
		// Unless a user chose the transport, ports of other transports stay.
		if !want.Partial && (transport == want.Transport || !want.Flexible || d.protocol) {
			d.remove[transport] = port.Without(ports, want.Wanted())
		}
	}
	return d, err
}

func without(groups, others []int) []int {
	return slices.DeleteFunc(slices.Clone(groups), func(group int) bool { return slices.Contains(others, group) })
}

func (d difference) describe(want spec.Host) []string {
	var changes []string
	note := func(format, subject string) {
		if subject != "" {
			changes = append(changes, fmt.Sprintf(format, subject))
		}
	}
	if d.protocol {
		note("switch to %s", string(want.Transport))
	}
	note("add %s", listPorts(d.add))
	note("remove %s", listPorts(d.remove.All()))
	note("join I/O groups %s", joinGroups(d.addGroups))
	note("leave I/O groups %s", joinGroups(d.removeGroups))
	return changes
}

func listPorts(ports []string) string { return strings.Join(port.Keys(ports), ", ") }
