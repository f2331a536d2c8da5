package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/driver"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/port"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/spec"
)

const (
	reasonNoPorts  = "PortsUnknown"
	reasonBadPorts = "PortsInvalid"
)

// portSource is one place that lists a node's ports.
type portSource struct {
	name  string
	ports port.Set
	// full says that WWPNs may be missing because the node id had no room for them.
	full bool
	err  error
}

// portSources returns them all, the most trusted first.
func (p *planner) portSources(id driver.NodeID) []portSource {
	var agent port.Set
	if p.Agent != nil {
		agent = port.Set{
			provider.ConnectivityISCSI: p.Agent.IQNs, provider.ConnectivityFC: p.Agent.WWPNs,
			provider.ConnectivityNVMeFC: p.Agent.NQNs,
		}
	}
	annotated, err := driver.ParseInitiators(p.node.Annotations[driver.InitiatorsAnnotation])
	info := p.nodeInfo.Status
	return []portSource{
		{name: "NodeInitiators " + p.node.Name, ports: agent},
		{name: "annotation " + driver.InitiatorsAnnotation + " of Node " + p.node.Name, ports: annotated, err: err},
		{name: "the node id in CSINode " + p.node.Name, ports: id.Ports, full: id.Full},
		{
			name:  "NodeInfo " + p.node.Name,
			ports: port.Set{provider.ConnectivityISCSI: info.IQNs, provider.ConnectivityFC: info.WWPNs},
		},
	}
}

// choosePorts returns a host with its transport and ports, or why there is none.
func (p *planner) choosePorts(id driver.NodeID) (spec.Host, *provider.Notice) {
	asked := p.askedTransport()
	required := cmp.Or(asked, p.Current)
	for _, from := range p.portSources(id) {
		if from.err != nil {
			// A less trusted source may be out of date, and would undo what this one said.
			return spec.Host{}, notice(reasonBadPorts, "%s: %v", from.name, from.err)
		}
		from.ports = withoutBlanks(from.ports)
		transport := cmp.Or(required, preferredTransport(from.ports))
		if len(from.ports[transport]) > 0 {
			return p.checkPorts(from, transport, asked == "")
		}
	}
	missing, remedy := "port", ""
	if required != "" {
		missing, remedy = port.Noun(required), ", or choose another transport with its label "+driver.ConnectivityLabel
	}
	return spec.Host{}, notice(reasonNoPorts,
		"no %s of node %s is known; run IBM's CSI node plugin or Orlop's agent on it%s", missing, p.node.Name, remedy)
}

func (p *planner) checkPorts(
	from portSource, transport provider.Connectivity, flexible bool,
) (spec.Host, *provider.Notice) {
	host := spec.Host{Transport: transport, Options: spec.Options{Ports: port.Set{}, Flexible: flexible}}
	for _, each := range port.Transports() {
		ports, err := port.ParseAll(each, from.ports[each])
		switch {
		case err != nil && each == transport:
			return spec.Host{}, notice(reasonBadPorts, "%s: %v", from.name, err)
		case err != nil:
			p.warn(reasonBadPorts, "%s: %v", from.name, err)
		case len(ports) > 0:
			host.Ports[each] = ports
		}
	}
	// A node has one IQN and one NQN, so only its WWPNs can be there in part. They
	// also stand in for NVMe on an array that has none.
	mayUseWWPNs := transport == provider.ConnectivityFC || transport == provider.ConnectivityNVMeFC && flexible
	host.Partial = from.full && mayUseWWPNs && len(host.Ports[provider.ConnectivityFC]) > 0
	return host, nil
}

// askedTransport returns the transport that a user asked for, if any.
func (p *planner) askedTransport() provider.Connectivity {
	labelled, err := driver.ParseConnectivity(p.node.Labels[driver.ConnectivityLabel])
	if err != nil {
		p.warn("LabelIgnored", "label %s is ignored: %v", driver.ConnectivityLabel, err)
	}
	return cmp.Or(labelled, p.Policy.Connectivity)
}

// preferredTransport puts NVMe last, where IBM's definer has it first. IBM's driver
// does not support it, and most nodes have an NQN only because nvme-cli is installed.
func preferredTransport(ports port.Set) provider.Connectivity {
	for _, transport := range []provider.Connectivity{
		provider.ConnectivityFC, provider.ConnectivityISCSI, provider.ConnectivityNVMeFC,
	} {
		if len(ports[transport]) > 0 {
			return transport
		}
	}
	return ""
}

func withoutBlanks(ports port.Set) port.Set {
	kept := port.Set{}
	for transport, list := range ports {
		kept[transport] = slices.DeleteFunc(slices.Clone(list), func(text string) bool {
			return strings.TrimSpace(text) == ""
		})
	}
	return kept
}
