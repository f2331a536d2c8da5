package plan

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/driver"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/port"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/spec"
)

const (
	reasonDefinerRunning = "IBMDefinerRunning"
	// definerSelector matches the Deployment that IBM's operator makes.
	definerSelector = "app.kubernetes.io/component in (hostdefiner,host-definer)"
)

type deployment struct {
	driver.Object
	Spec struct {
		Replicas *int `json:"replicas"`
	} `json:"spec"`
	Status struct {
		Replicas int `json:"replicas"`
	} `json:"status"`
}

func (d deployment) stopped() bool {
	return d.Spec.Replicas != nil && *d.Spec.Replicas == 0 && d.Status.Replicas == 0
}

// runningDefiner says why to wait for IBM's definer, or returns nil. A stopped
// Deployment overrules a HostDefiner's status, which nothing updates once IBM's
// operator is stopped too.
func (p *planner) runningDefiner() (*provider.Notice, error) {
	deployments := p.inputs.Read(provider.Need{Kind: driver.DeploymentKind, Selector: definerSelector})
	definers := p.inputs.Read(provider.Need{Kind: driver.HostDefinerKind})
	stoppedIn := map[string]bool{}
	for _, object := range deployments.Objects {
		var d deployment
		if err := object.Decode(&d); err != nil {
			return nil, err
		}
		if !d.stopped() {
			return notice(reasonDefinerRunning,
				"IBM's host definer is running as Deployment %s/%s, and two definers would undo each other's work; "+
					"stop IBM's operator, then scale that Deployment to 0", d.Namespace, d.Name), nil
		}
		stoppedIn[d.Namespace] = true
	}
	for _, object := range definers.Objects {
		var d driver.HostDefiner
		if err := object.Decode(&d); err != nil {
			return nil, err
		}
		if d.Status.Ready && !stoppedIn[d.Namespace] {
			return notice(reasonDefinerRunning, "IBM's host definer is running, says HostDefiner %s/%s, "+
				"and two definers would undo each other's work; "+
				"stop it, and if status.hostDefinerReady stays true, set it to false", d.Namespace, d.Name), nil
		}
	}
	return nil, nil
}

// inherited returns the hosts that IBM's definer made for the node, and their
// ports, if the user wants them taken over. It records an administrator's hosts
// in the same way, so only those with the name that it would have given count.
func (p *planner) inherited() (hosts, ports []string, err error) {
	if !p.config.TakeOver {
		return nil, nil, nil
	}
	for _, object := range p.inputs.Read(provider.Need{Kind: driver.HostDefinitionKind}).Objects {
		// Every node is given every record, so decode few.
		if !bytes.Contains(object, []byte(`"`+p.node.Name+`"`)) {
			continue
		}
		var definition driver.HostDefinition
		if err := object.Decode(&definition); err != nil {
			return nil, nil, err
		}
		record := definition.Spec.HostDefinition
		id := driver.ParseNodeID(record.NodeID)
		given := spec.IBMName(p.Policy.Prefix, cmp.Or(id.Name, record.NodeName))
		switch {
		case record.NodeName != p.node.Name || record.NodeNameOnStorage == "":
		case record.NodeNameOnStorage == given:
			hosts, ports = append(hosts, given), slices.Concat(ports, record.Ports, id.Ports.All())
		default:
			p.warn("NotTakenOver", "host %s is not taken over: IBM's definer would have named it %s, "+
				"so someone else may have made it", record.NodeNameOnStorage, given)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), slices.Compact(port.Keys(ports)), nil
}
