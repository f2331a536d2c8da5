// Package driver reads the formats of IBM's block CSI driver and its operator.
package driver

import "github.com/orlop-storage/orlop/core/provider"

const (
	// Name is the CSI driver's.
	Name = "block.csi.ibm.com"
	// ProviderName is that of the provider that serves the driver.
	ProviderName = "ibm-block"

	apiVersion = "csi.ibm.com/v1"
)

// The kinds that the provider reads. Those of csi.ibm.com belong to IBM's
// installer, and a cluster may have none of them.
var (
	HostDefinerKind    = provider.Kind{APIVersion: apiVersion, Kind: "HostDefiner", Resource: "hostdefiners"}
	ConfigKind         = provider.Kind{APIVersion: apiVersion, Kind: "Config", Resource: "configs"}
	HostDefinitionKind = provider.Kind{
		APIVersion: apiVersion, Kind: "HostDefinition", Resource: "hostdefinitions", ClusterScoped: true,
	}
	NodeInfoKind = provider.Kind{
		APIVersion: apiVersion, Kind: "NodeInfo", Resource: "nodeinfos", ClusterScoped: true,
	}
	CSINodeKind = provider.Kind{
		APIVersion: "storage.k8s.io/v1", Kind: "CSINode", Resource: "csinodes", ClusterScoped: true,
	}
	DeploymentKind = provider.Kind{APIVersion: "apps/v1", Kind: "Deployment", Resource: "deployments"}
	ConfigMapKind  = provider.Kind{APIVersion: "v1", Kind: "ConfigMap", Resource: "configmaps"}
)

// Metadata is as much of an object's as the provider needs.
type Metadata struct {
	Namespace         string            `json:"namespace"`
	Name              string            `json:"name"`
	Labels            map[string]string `json:"labels"`
	Annotations       map[string]string `json:"annotations"`
	DeletionTimestamp string            `json:"deletionTimestamp"`
}

// Object is the part that all kinds share.
type Object struct {
	Kind     string `json:"kind"`
	Metadata `json:"metadata"`
}

// HostDefiner configures IBM's own host definer.
type HostDefiner struct {
	Object
	Spec struct {
		HostDefiner DefinerSettings `json:"hostDefiner"`
	} `json:"spec"`
	Status struct {
		Ready bool `json:"hostDefinerReady"`
	} `json:"status"`
}

// DefinerSettings are the fields of a HostDefiner that say how to define hosts.
type DefinerSettings struct {
	Prefix           string `json:"prefix"`
	ConnectivityType string `json:"connectivityType"`
	PortSet          string `json:"portSet"`
	// AllowDelete defaults to true.
	AllowDelete         *bool `json:"allowDelete"`
	DynamicNodeLabeling bool  `json:"dynamicNodeLabeling"`
}

// Config configures the operator of 2019.
type Config struct {
	Object
	Spec struct {
		DefineHost bool `json:"defineHost"`
	} `json:"spec"`
}

// HostDefinition is the record that IBM's definer keeps of one host.
type HostDefinition struct {
	Spec struct {
		HostDefinition struct {
			NodeName          string   `json:"nodeName"`
			NodeID            string   `json:"nodeId"`
			NodeNameOnStorage string   `json:"nodeNameOnStorage"`
			Ports             []string `json:"ports"`
		} `json:"hostDefinition"`
	} `json:"spec"`
}

// NodeInfo holds the ports that the node agent of 2019 found.
type NodeInfo struct {
	Object
	Status struct {
		IQNs  []string `json:"iqns"`
		WWPNs []string `json:"wwpns"`
		// DefinedOn holds management addresses, as their Secrets spell them.
		DefinedOn []string `json:"definedOnStorages"`
	} `json:"status"`
}

// CSINode lists the drivers that run on a node.
type CSINode struct {
	Spec struct {
		Drivers []struct {
			Name   string `json:"name"`
			NodeID string `json:"nodeID"`
		} `json:"drivers"`
	} `json:"spec"`
}

// NodeID returns the id of IBM's driver, or "" if it does not run on the node.
func (n CSINode) NodeID() string {
	for _, entry := range n.Spec.Drivers {
		if entry.Name == Name {
			return entry.NodeID
		}
	}
	return ""
}
