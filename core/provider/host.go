package provider

import "context"

// HostDefiner tells storage arrays which ports belong to which node.
type HostDefiner interface {
	// PlanHost says how a node is to be defined, and on which arrays. It is
	// pure. It gets credentials, since a Secret is what names an array.
	// Orlop also calls it with a Node that has only a name, to check the policy
	// and for a node that has gone: missing ports are a Wait, and not an error.
	PlanHost(ctx context.Context, req PlanHostRequest) (PlanHostResponse, error)

	// InspectArray identifies an array. It changes nothing.
	InspectArray(ctx context.Context, req InspectArrayRequest) (InspectArrayResponse, error)

	// InspectHost finds the host that holds any of the ports, or else the one
	// with the name. Ports on two hosts are a [CodeConflict]. It changes nothing.
	InspectHost(ctx context.Context, req InspectHostRequest) (InspectHostResponse, error)

	// DefineHost makes the named host as described. It adds ports before it
	// removes any, and never takes a port from another host.
	DefineHost(ctx context.Context, req DefineHostRequest) (DefineHostResponse, error)

	// UndefineHost removes a host. It fails with [CodeInUse] while a volume is
	// mapped to it, and with [CodeConflict] if it has ports but none of those given.
	UndefineHost(ctx context.Context, req UndefineHostRequest) (UndefineHostResponse, error)
}

// Connectivity is the transport between a node and an array.
type Connectivity string

// The transports.
const (
	ConnectivityISCSI  Connectivity = "iscsi"
	ConnectivityFC     Connectivity = "fc"
	ConnectivityNVMeFC Connectivity = "nvmeofc"
)

// Initiators are a node's ports, by transport.
type Initiators struct {
	IQNs  []string
	WWPNs []string
	NQNs  []string
}

// HostPolicy is what a provider needs to know of a HostPolicy object.
type HostPolicy struct {
	Name   string
	Prefix string
	// Connectivity is empty if the provider is to choose.
	Connectivity Connectivity
	Config       Config
}

// ArraySecret is a Secret of the CSI driver, which names one array or several.
type ArraySecret struct {
	Secret      SecretRef
	Credentials Credentials
	// VolumeHandle is the attached PV's handle. It is empty for a Secret that a StorageClass names.
	VolumeHandle string
}

// PlanHostRequest is the argument of [HostDefiner.PlanHost].
type PlanHostRequest struct {
	Policy HostPolicy
	// Node is the Node's metadata.
	Node Object
	// Agent is what Orlop's agent found on the node, or nil if none runs there.
	Agent   *Initiators
	Secrets []ArraySecret
	// Current is the transport that the node is defined with now, if any. It is
	// kept unless a user asks for another.
	Current Connectivity
	// Inputs answers the needs of earlier calls. See [Reader].
	Inputs []Input
}

// PlanHostResponse is the plan for one node, or a request for more inputs.
type PlanHostResponse struct {
	// Needs asks for inputs. While one is unanswered, the rest is ignored.
	Needs []Need
	// Wait says why nothing may be done for the node now, such as that its
	// ports are not known yet. What is defined stays.
	Wait *Notice
	// Unmanaged says that the node is not to be defined. What is defined stays.
	Unmanaged bool
	// WaitToUndefine says why a node that has gone may not be undefined now.
	// It is the only answer that counts for such a node.
	WaitToUndefine *Notice

	Host Host
	// Arrays has one entry for each of the request's Secrets, in order.
	Arrays []PlannedArray
	// KeepDefinition forbids undefining the node once it has gone.
	KeepDefinition bool
	// Inherited lists the hosts that a predecessor made for this node, and that
	// the user wants treated as if Orlop had made them.
	Inherited []string
	Warnings  []Notice
}

// PlannedArray is the array that one Secret leads the node to.
type PlannedArray struct {
	// Address is empty if the Secret has no array for this node.
	Address string
	// Entry picks the array's login from a Secret that holds several.
	Entry string
	Err   *Error
	// Receipt is for Orlop to write once the node is defined on this array. Ask for it only while the
	// inputs show that it is missing.
	Receipt *Receipt
}

// Receipt is an entry in a list of strings in the status of another program's
// object. Orlop adds it if the object exists, and never removes it.
type Receipt struct {
	// Kind must be among the provider's Receipts.
	Kind      Kind
	Namespace string
	Name      string
	// Field is the list's key in status.
	Field string
	Value string
}

// Array is how to reach an array.
type Array struct {
	// Address and Entry are those of a [PlannedArray].
	Address string
	Entry   string
	// Config is the HostPolicy's config.
	Config      Config
	Credentials Credentials
}

// Host is a node as an array knows it.
type Host struct {
	Name         string
	Connectivity Connectivity
	// Ports are sorted, and spelt so that equal ports are equal strings.
	Ports []string
	// Partial says that the node may have more ports than are listed, so that
	// DefineHost removes none.
	Partial bool
	// Options are the provider's own, passed from PlanHost to the other methods.
	Options Config
}

// InspectArrayRequest is the argument of [HostDefiner.InspectArray].
type InspectArrayRequest struct {
	Array Array
}

// InspectArrayResponse identifies an array.
type InspectArrayResponse struct {
	// ID is the array's own, whatever address it is reached at.
	ID   string
	Name string
}

// InspectHostRequest is the argument of [HostDefiner.InspectHost].
type InspectHostRequest struct {
	Array Array
	Host  Host
	// Fresh forbids answering from what the provider remembers of the host.
	Fresh bool
	// WantTargets asks for the iSCSI targets that the host should log in to.
	WantTargets bool
}

// InspectHostResponse is what the array has.
type InspectHostResponse struct {
	// Found is nil if the array has no such host. Its Partial says that it has
	// more ports than are listed, which DefineHost might remove.
	Found *Host
	// HoldsNodePorts says that Found has one of the node's ports, even if of another transport than was
	// planned. Where no user asked for a transport, a provider may keep that of a working host, or use
	// one that the array has.
	HoldsNodePorts bool
	// Changes says, for people, what DefineHost would do to Found. None means
	// that it is as wanted, its name aside.
	Changes []string
	Targets []Target
}

// Target is an iSCSI target.
type Target struct {
	IQN string
	// Portal is host:port.
	Portal string
}

// DefineHostRequest is the argument of [HostDefiner.DefineHost].
type DefineHostRequest struct {
	Array Array
	Host  Host
}

// DefineHostResponse is the result of [HostDefiner.DefineHost].
type DefineHostResponse struct {
	// Host is as the array has it now.
	Host Host
	// Pending says what the array would not do yet, such as removing a stale
	// port while volumes are mapped. The host is usable meanwhile.
	Pending string
}

// UndefineHostRequest is the argument of [HostDefiner.UndefineHost].
type UndefineHostRequest struct {
	Array Array
	Host  Host
}

// UndefineHostResponse is the result of [HostDefiner.UndefineHost].
type UndefineHostResponse struct{}
