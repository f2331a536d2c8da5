package array

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/port"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/rest"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/spec"
)

// portSyntax is how one transport's ports appear in the array's answers and commands.
type portSyntax struct{ key, option, separator string }

var portSyntaxes = map[provider.Connectivity]portSyntax{
	provider.ConnectivityFC:     {key: "WWPN", option: "fcwwpn", separator: ":"},
	provider.ConnectivityISCSI:  {key: "iscsi_name", option: "iscsiname", separator: ","},
	provider.ConnectivityNVMeFC: {key: "nqn", option: "nqn", separator: ","},
}

func portOptions(transport provider.Connectivity, ports []string) rest.Options {
	return rest.Options{portSyntaxes[transport].option: strings.Join(ports, portSyntaxes[transport].separator)}
}

// host is a host as the array showed it.
type host struct {
	summary
	ports      port.Set
	protocol   string
	portSetID  string
	groupCount string
	// groups is nil until it is needed.
	groups []int
	read   time.Time
}

// summary is the part of a host that the list of all hosts shows too.
type summary struct{ id, name, portCount string }

func summaryOf(row rest.Row) summary {
	return summary{id: row.Get("id"), name: row.Get("name"), portCount: row.Get("port_count")}
}

// nvme reports whether the host takes NQNs, which excludes all other ports.
func (h *host) nvme() bool {
	if len(h.ports.All()) > 0 {
		return len(h.ports[provider.ConnectivityNVMeFC]) > 0
	}
	return strings.HasSuffix(h.protocol, "nvme")
}

func (h *host) holdsAll(ports []string) bool {
	return h != nil && len(port.Without(ports, h.ports.All())) == 0
}

// describe returns the host for Orlop. It shows the ports of one transport: the
// wanted one, unless it has only others.
func (h *host) describe(want spec.Host) (provider.Host, error) {
	described, err := want.Encode()
	for _, transport := range port.Transports() {
		if len(h.ports[described.Connectivity]) == 0 && len(h.ports[transport]) > 0 {
			described.Connectivity = transport
		}
	}
	described.Name, described.Ports = h.name, port.Keys(h.ports[described.Connectivity])
	return described, err
}

// read asks the array for a host, and notes the answer in the index. It returns
// nil unless there is one with exactly this name.
func (a *Array) read(ctx context.Context, nameOrID string) (*host, error) {
	rows, err := a.client.List(ctx, "lshost", nameOrID, nil)
	if provider.CodeOf(err) == provider.CodeNotFound || err == nil && len(rows) == 0 {
		a.index.forget(nameOrID)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	row := rows[0]
	h := &host{
		summary: summaryOf(row), ports: port.Set{}, read: time.Now(),
		protocol: row.Get("protocol"), portSetID: row.Get("portset_id"), groupCount: row.Get("iogrp_count"),
	}
	entries, err := row.Rows("nodes")
	if err != nil || h.name == "" {
		return nil, provider.Errorf(provider.CodeUnavailable,
			"cannot read the name and ports of host %s in the array's answer", nameOrID)
	}
	for _, entry := range entries {
		for transport, portSyntax := range portSyntaxes {
			if value := entry.Get(portSyntax.key); value != "" {
				h.ports[transport] = append(h.ports[transport], value)
			}
		}
	}
	a.index.forget(nameOrID)
	a.index.put(h)
	return a.index.hosts[nameOrID], nil
}

// groupsOf returns a host's I/O groups. Their count mostly tells, with no command.
func (a *Array) groupsOf(ctx context.Context, h *host) ([]int, error) {
	if h.groupCount == strconv.Itoa(len(spec.AllIOGroups())) {
		return spec.AllIOGroups(), nil
	}
	if h.groups != nil {
		return h.groups, nil
	}
	rows, err := a.client.List(ctx, "lshostiogrp", h.name, nil)
	if err != nil {
		return nil, err
	}
	h.groups = slices.DeleteFunc(spec.AllIOGroups(), func(group int) bool {
		id := strconv.Itoa(group)
		return !slices.ContainsFunc(rows, func(row rest.Row) bool {
			return row.Get("id") == id || row.Get("id") == "" && row.Get("name") == "io_grp"+id
		})
	})
	return h.groups, nil
}

// mapped returns how many volumes are mapped to a host.
func (a *Array) mapped(ctx context.Context, h *host) (int, error) {
	rows, err := a.client.List(ctx, "lshostvdiskmap", h.name, nil)
	return len(rows), err
}

func joinGroups(groups []int) string {
	ids := make([]string, len(groups))
	for i, group := range groups {
		ids[i] = strconv.Itoa(group)
	}
	return strings.Join(ids, ":")
}
