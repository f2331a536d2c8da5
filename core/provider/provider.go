package provider

import (
	"context"
	"slices"
)

// Provider is the one interface that every provider implements.
type Provider interface {
	// Describe says what the provider is and needs. It is pure, and does not
	// depend on settings.
	Describe(ctx context.Context, req DescribeRequest) (Description, error)
}

// DescribeRequest is the argument of [Provider.Describe].
type DescribeRequest struct{}

// Description is a provider's account of itself. Orlop derives its RBAC rules
// from it, and refuses an answer that goes beyond it.
type Description struct {
	// Name is a DNS label. A plugin's file is named orlop-provider-<Name>.
	Name    string
	Version string
	// Summary is one line for people.
	Summary string
	// Serves lists the interfaces that the provider implements.
	Serves []Capability
	// Settings lists the environment variables that Configure receives.
	Settings []Setting

	// Sources are the kinds that a DriverRenderer renders.
	Sources []SourceKind
	// Reads are the kinds that Render and PlanHost may ask for, besides
	// Sources and Writes.
	Reads []Kind
	// ReadOnly lists the kinds of Reads that Render never returns with [OwnershipLinked]. Orlop
	// otherwise asks for the right to patch every kind that it reads from a source's API group.
	ReadOnly []Kind
	// Writes are the kinds that Render may return.
	Writes []Kind
	// Grants are the rights that rendered Roles and ClusterRoles hand out.
	// Kubernetes lets Orlop hand out only what it holds itself.
	Grants []Rule
	// Tenants are the kinds that rendered Shares name as their tenantKind.
	Tenants []Kind
	// CRDs are the CustomResourceDefinitions that the provider ships.
	CRDs []Object

	// CSIDrivers are the drivers whose attachments a HostDefiner follows.
	CSIDrivers []string
	// Receipts are the kinds in whose status a HostDefiner leaves a [Receipt].
	Receipts []Kind
	// SharedDrivers are the drivers whose volumes a VolumeSharer shares. A leading *
	// stands for any prefix.
	SharedDrivers []string
}

// Can reports whether the provider serves c.
func (d Description) Can(c Capability) bool { return slices.Contains(d.Serves, c) }

// Capability names one of the optional interfaces.
type Capability string

// The capabilities, each named after its interface.
const (
	ServesVolumes  Capability = "VolumeProvisioner"
	ServesHosts    Capability = "HostDefiner"
	ServesDrivers  Capability = "DriverRenderer"
	ServesArchives Capability = "ArchiveStore"
	ServesCopies   Capability = "VolumeCopier"

	ServesListing     Capability = "VolumeLister"
	ServesLocations   Capability = "VolumeLocator"
	ServesFolders     Capability = "FolderDeleter"
	ServesMountChecks Capability = "MountChecker"
	ServesSharing     Capability = "VolumeSharer"

	ServesRepositories Capability = "RepositoryLocator"
)

// Rule is an RBAC rule.
type Rule struct {
	Groups    []string
	Resources []string
	Verbs     []string
	// OnlyInRoles says that no ClusterRole has the rule, so that Orlop needs it
	// only in the namespaces that it serves.
	OnlyInRoles bool
}

// Setting is an environment variable of the host that a provider may see.
type Setting struct {
	Name    string
	Summary string
}

// Configurer is a provider with settings.
type Configurer interface {
	// Configure is called before any method but Describe. It may be called
	// again with the same request.
	Configure(ctx context.Context, req ConfigureRequest) (ConfigureResponse, error)
}

// ConfigureRequest is the argument of [Configurer.Configure].
type ConfigureRequest struct {
	// Namespace is the one that the host runs in.
	Namespace string
	// Settings holds the declared settings that are set, empty ones included.
	Settings map[string]string
}

// ConfigureResponse says what follows from the settings.
type ConfigureResponse struct {
	// OperatorNamespace is watched, and every source may read from it. Empty
	// means the host's namespace.
	OperatorNamespace string
	// WatchNamespaces are watched as well.
	WatchNamespaces []string
	// Writes and Grants add to the description's. They are for what a setting
	// turns on, so that Orlop holds those rights only where they are wanted.
	Writes []Kind
	Grants []Rule
	// DefaultSources are created whenever Orlop serves no source of their kind,
	// and are never changed or deleted. A kind has at most one.
	DefaultSources []Object
	// Reports are the kinds that Render may return for [RenderRequest.Reporting]. They must not be
	// among Writes. If there are none, Reporting is never set.
	Reports []Kind
}

// Supervised is a provider that can go down and come back, as a plugin process
// does. Provider authors do not implement it.
type Supervised interface {
	Provider
	// Name is known even while the provider is down.
	Name() string
	// Notify has changed called whenever the provider goes down or comes up.
	// While it is down, every method fails with [CodeProviderDown].
	Notify(changed func())
}
