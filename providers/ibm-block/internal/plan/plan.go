// Package plan decides how a node is to be defined, and on which arrays.
package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/config"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/driver"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/spec"
)

// planner holds what is known of one node.
type planner struct {
	provider.PlanHostRequest
	config   config.Config
	inputs   *provider.Reader
	node     driver.Object
	csiNode  driver.CSINode
	nodeInfo driver.NodeInfo
	warnings []provider.Notice
}

// Host is [provider.HostDefiner.PlanHost].
func Host(req provider.PlanHostRequest) (provider.PlanHostResponse, error) {
	cfg, err := config.Parse(req.Policy.Config)
	p := &planner{PlanHostRequest: req, config: cfg, inputs: provider.NewReader(req.Inputs)}
	if err := cmp.Or(err, spec.CheckPrefix(req.Policy.Prefix), req.Node.Decode(&p.node)); err != nil {
		return provider.PlanHostResponse{}, err
	}
	resp, err := p.plan()
	if p.inputs.Pending() {
		return provider.PlanHostResponse{Needs: p.inputs.Needs()}, nil
	}
	resp.Needs, resp.Warnings = p.inputs.Needs(), p.warnings
	return resp, err
}

func (p *planner) plan() (provider.PlanHostResponse, error) {
	_, badCSINode := p.inputs.Get(driver.CSINodeKind, "", p.node.Name, &p.csiNode)
	_, badNodeInfo := p.inputs.Get(driver.NodeInfoKind, "", p.node.Name, &p.nodeInfo)
	definer, badDefiner := p.runningDefiner()
	inherited, formerPorts, badDefinitions := p.inherited()
	if err := cmp.Or(badCSINode, badNodeInfo, badDefiner, badDefinitions); err != nil {
		return provider.PlanHostResponse{}, err
	}

	resp := provider.PlanHostResponse{
		Unmanaged: p.excluded() || p.awaitsDriver(),
		// A driver that has left is no reason to keep a host: nodes shut down so.
		KeepDefinition: p.excluded() || p.labelled(driver.KeepLabel) || p.labelled(driver.DocumentedKeepLabel),
		Arrays:         p.arrays(),
		WaitToUndefine: definer,
	}
	if resp.Unmanaged {
		return resp, nil
	}
	if definer != nil {
		resp.Wait = definer
		return resp, nil
	}
	id := driver.ParseNodeID(p.csiNode.NodeID())
	host, wait := p.choosePorts(id)
	if wait != nil {
		resp.Wait = wait
		return resp, nil
	}
	host.Name = spec.Name(p.Policy.Prefix, cmp.Or(id.Name, p.node.Name))
	host.IOGroups, host.PortSet, host.Former = p.ioGroups(), p.config.PortSet, formerPorts
	var err error
	resp.Host, err = host.Encode()
	resp.Inherited = inherited
	return resp, err
}

func (p *planner) labelled(label string) bool { return strings.EqualFold(p.node.Labels[label], "true") }

// excluded reports whether the node's labels keep it from being managed.
func (p *planner) excluded() bool {
	return strings.EqualFold(p.node.Labels[driver.ManageLabel], "false") ||
		p.config.Nodes == config.NodesLabelled && !p.labelled(driver.ManageLabel)
}

func (p *planner) awaitsDriver() bool {
	return p.config.Nodes == config.NodesWithDriver && !p.labelled(driver.ManageLabel) && p.csiNode.NodeID() == ""
}

func (p *planner) ioGroups() []int {
	var groups []int
	for _, label := range slices.Sorted(maps.Keys(p.node.Labels)) {
		suffix, isGroup := strings.CutPrefix(label, driver.IOGroupLabelPrefix)
		if !isGroup || !p.labelled(label) {
			continue
		}
		i := slices.IndexFunc(spec.AllIOGroups(), func(id int) bool { return strconv.Itoa(id) == suffix })
		if i < 0 {
			p.warn("LabelIgnored", "label %s is ignored: the I/O groups are 0 to 3", label)
			continue
		}
		groups = append(groups, spec.AllIOGroups()[i])
	}
	return groups
}

func (p *planner) warn(reason, format string, args ...any) {
	p.warnings = append(p.warnings, *notice(reason, format, args...))
}

func notice(reason, format string, args ...any) *provider.Notice {
	return &provider.Notice{Reason: reason, Message: fmt.Sprintf(format, args...)}
}
