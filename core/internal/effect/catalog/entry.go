package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/provider"
)

// Entry is a provider that has described itself and been configured. Its
// accessors return it as an [effect.Provider].
type Entry struct {
	provider.Description
	// Settings are the values that it was given.
	Settings map[string]string
	// OperatorNamespace is the one that all its sources may read from.
	OperatorNamespace string
	// Namespaces are all those in which its namespaced sources are served, sorted.
	Namespaces []string
	// Build identifies the provider's code, so that an upgrade can be detected.
	Build string
	// Reports are the kinds that it renders when it is reporting.
	Reports []provider.Kind

	defaultSources map[provider.Kind]*unstructured.Unstructured
	// bare is never called. It only says which interfaces the provider has.
	bare    provider.Provider
	wrapped *effect.Provider
}

func describeLinked(ctx context.Context, p provider.Provider, environment Environment) (*Entry, error) {
	// Until it has said its name, it has no label for metrics.
	nameless := environment.Calls
	nameless.Metrics = nil
	description, err := effect.Wrap(fmt.Sprintf("%T", p), p, nameless).Describe(ctx, provider.DescribeRequest{})
	if err != nil {
		return nil, err
	}
	return configure(ctx, p, effect.Wrap(description.Name, p, environment.Calls), description, environment)
}

func describe(
	ctx context.Context, p provider.Provider, wrapped *effect.Provider, environment Environment,
) (*Entry, error) {
	description, err := wrapped.Describe(ctx, provider.DescribeRequest{})
	if err != nil {
		return nil, err
	}
	return configure(ctx, p, wrapped, description, environment)
}

func configure(
	ctx context.Context, p provider.Provider, wrapped *effect.Provider,
	description provider.Description, environment Environment,
) (*Entry, error) {
	entry := &Entry{
		Description: description, Settings: map[string]string{}, Build: buildOf(p, description.Version),
		bare: p, wrapped: wrapped,
	}
	for _, setting := range description.Settings {
		if value, set := environment.LookupEnv(setting.Name); set {
			entry.Settings[setting.Name] = value
		}
	}
	var configured provider.ConfigureResponse
	if _, ok := p.(provider.Configurer); ok && (!environment.Borrowing || !isServing(p)) {
		if environment.Serving {
			markServing(p)
		}
		var err error
		request := provider.ConfigureRequest{Namespace: environment.Namespace, Settings: entry.Settings}
		configured, err = wrapped.Configure(ctx, request)
		if err != nil && provider.CodeOf(err) != provider.CodeUnsupported {
			return nil, err
		}
	}
	entry.Writes = slices.Concat(entry.Writes, configured.Writes)
	entry.Grants = slices.Concat(entry.Grants, configured.Grants)
	entry.Reports = configured.Reports
	entry.OperatorNamespace = cmp.Or(configured.OperatorNamespace, environment.Namespace)
	entry.Namespaces = slices.Concat([]string{
		environment.Namespace, entry.OperatorNamespace,
	}, environment.WatchNamespaces, configured.WatchNamespaces)
	slices.Sort(entry.Namespaces)
	entry.Namespaces = slices.Compact(entry.Namespaces)
	if err := entry.setDefaultSources(configured.DefaultSources); err != nil {
		return nil, err
	}
	return entry, nil
}

// buildOf trusts a release's version, which is the same on every platform. Other
// builds share theirs, so a plugin's checksum is added.
func buildOf(p provider.Provider, version string) string {
	program, ok := p.(interface{ Checksum() string })
	if unreleased := version == "" || version == "devel" || strings.HasSuffix(version, "dirty"); ok && unreleased {
		return version + " " + program.Checksum()
	}
	return version
}

// Volumes returns the provider as a VolumeProvisioner.
func (e *Entry) Volumes() (provider.VolumeProvisioner, error) {
	return as[provider.VolumeProvisioner](e, provider.ServesVolumes)
}

// Lister returns the provider as a VolumeLister.
func (e *Entry) Lister() (provider.VolumeLister, error) {
	return as[provider.VolumeLister](e, provider.ServesListing)
}

// Locator returns the provider as a VolumeLocator.
func (e *Entry) Locator() (provider.VolumeLocator, error) {
	return as[provider.VolumeLocator](e, provider.ServesLocations)
}

// Folders returns the provider as a FolderDeleter.
func (e *Entry) Folders() (provider.FolderDeleter, error) {
	return as[provider.FolderDeleter](e, provider.ServesFolders)
}

// MountChecker returns the provider as a MountChecker.
func (e *Entry) MountChecker() (provider.MountChecker, error) {
	return as[provider.MountChecker](e, provider.ServesMountChecks)
}

// Hosts returns the provider as a HostDefiner.
func (e *Entry) Hosts() (provider.HostDefiner, error) {
	return as[provider.HostDefiner](e, provider.ServesHosts)
}

// Renderer returns the provider as a DriverRenderer.
func (e *Entry) Renderer() (provider.DriverRenderer, error) {
	return as[provider.DriverRenderer](e, provider.ServesDrivers)
}

// Archives returns the provider as an ArchiveStore.
func (e *Entry) Archives() (provider.ArchiveStore, error) {
	return as[provider.ArchiveStore](e, provider.ServesArchives)
}

// Repositories returns the provider as a RepositoryLocator.
func (e *Entry) Repositories() (provider.RepositoryLocator, error) {
	return as[provider.RepositoryLocator](e, provider.ServesRepositories)
}

// Copier returns the provider as a VolumeCopier.
func (e *Entry) Copier() (provider.VolumeCopier, error) {
	return as[provider.VolumeCopier](e, provider.ServesCopies)
}

// Checker returns the provider if Backends can name it.
func (e *Entry) Checker() (provider.BackendChecker, error) {
	if e.Can(provider.ServesArchives) {
		return e.Archives()
	}
	return e.Volumes()
}

func as[T any](e *Entry, capability provider.Capability) (T, error) {
	_, implemented := e.bare.(T)
	wrapped, covered := provider.Provider(e.wrapped).(T)
	if !implemented || !covered || !e.Can(capability) {
		var none T
		return none, provider.Errorf(provider.CodeUnsupported, "provider %s is not a %s", e.Name, capability)
	}
	return wrapped, nil
}
