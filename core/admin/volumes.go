package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/share/survey"
	"github.com/orlop-storage/orlop/core/provider"
)

// Volume is a volume at a backend, and who uses it.
type Volume struct {
	Backend string `json:"backend"`
	Name    string `json:"name"`
	// ID is the backend's own, where it assigns one.
	ID            string `json:"id,omitempty"`
	CapacityBytes int64  `json:"capacityBytes,omitempty"`

	// MadeByOrlop, Share and Tenant are from the mark at the backend. The Share may
	// have gone, or be in another cluster.
	MadeByOrlop bool   `json:"madeByOrlop"`
	Share       string `json:"share,omitempty"`
	Tenant      string `json:"tenant,omitempty"`

	// Users are the objects that use or name the volume, of any instance.
	Users []VolumeUser `json:"users"`
	// InUse is a use that only the backend shows, such as "holds backups".
	InUse string `json:"inUse,omitempty"`
	// Doubt says why Users may be incomplete.
	Doubt string `json:"doubt,omitempty"`
	// Unused says that there is no user, no such use and no doubt.
	Unused bool `json:"unused"`
	// PendingDeletion is set while the deletionDelay of a deleted Share runs.
	PendingDeletion *PendingDeletion `json:"pendingDeletion,omitempty"`
}

// PendingDeletion says when a volume goes, unless a Share leads to it by then.
type PendingDeletion struct {
	Share string    `json:"share"`
	After time.Time `json:"after"`
	// Path is set if only that folder goes.
	Path string `json:"path,omitempty"`
}

// VolumeUser is a Share, a PersistentVolume, a StorageClass, or a Pod with an inline volume.
type VolumeUser struct {
	Ref
	// Tenant is the namespace that a PV is for, or to which a Share gives a volume of its own.
	Tenant string `json:"tenant,omitempty"`
	// Share is the one that made a PV, if any.
	Share string `json:"share,omitempty"`
	// Path is the folder that it is limited to.
	Path string `json:"path,omitempty"`
}

// Inventory is what the backends hold.
type Inventory struct {
	// Volumes are sorted. Backends that lead to one account each list all of it.
	Volumes []Volume
	// Skipped name the Backends that cannot list their volumes, and Problems those that failed to.
	Skipped, Problems []error
}

// Volumes lists the volumes at a Backend or, given "", at each of the instance's.
// It logs in to them from here, so it needs [Options.Providers] and the Backends' Secrets.
func (c *Client) Volumes(ctx context.Context, backend string) (Inventory, error) {
	providers, err := c.catalog(ctx, nil)
	if err != nil {
		return Inventory{}, err
	}
	objects, err := c.backends(ctx, backend)
	if err != nil {
		return Inventory{}, err
	}
	// A Backend that only keeps backups has no volumes, so skipping it needs no warning.
	objects = slices.DeleteFunc(objects, func(object v1alpha1.Backend) bool {
		entry, err := providers.Get(object.Spec.Provider)
		return backend == "" && err == nil && !entry.Can(provider.ServesVolumes)
	})
	listings, failures := make([]survey.Listing, len(objects)), make([]error, len(objects))
	var calls sync.WaitGroup
	for i := range objects {
		calls.Go(func() { listings[i], failures[i] = c.list(ctx, providers, &objects[i]) })
	}
	calls.Wait()
	// The cluster is read last, so that no volume is newer than what is known of its users.
	usage, err := survey.ReadUsage(ctx, c.client, providers)
	if err != nil {
		return Inventory{}, err
	}
	inventory := Inventory{Volumes: []Volume{}}
	for i, failure := range failures {
		switch {
		case failure == nil:
			inventory.Volumes = append(inventory.Volumes, volumesOf(ctx, usage, listings[i])...)
		case backend == "" && provider.CodeOf(failure) == provider.CodeUnsupported:
			inventory.Skipped = append(inventory.Skipped, failure)
		default:
			inventory.Problems = append(inventory.Problems, failure)
		}
	}
	return inventory, nil
}

// backends returns the instance's Backend of a name or, given "", all.
func (c *Client) backends(ctx context.Context, name string) ([]v1alpha1.Backend, error) {
	var list v1alpha1.BackendList
	if err := c.client.List(ctx, &list, client.MatchingLabelsSelector{Selector: c.engine.Served()}); err != nil {
		return nil, fmt.Errorf("list Backends: %w", err)
	}
	found := slices.DeleteFunc(list.Items, func(backend v1alpha1.Backend) bool { return !matches(name, backend.Name) })
	if name != "" && len(found) == 0 {
		return nil, fmt.Errorf("instance %s has no Backend %s", c.engine.Name(), name)
	}
	return found, nil
}

func (c *Client) list(
	ctx context.Context, providers *catalog.Catalog, object *v1alpha1.Backend,
) (listing survey.Listing, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the volumes of Backend %s cannot be listed: %w", object.Name, err)
		}
	}()
	if listing.Provider, err = providers.Get(object.Spec.Provider); err != nil {
		return listing, err
	}
	lister, listerErr := listing.Provider.Lister()
	checker, checkerErr := listing.Provider.Volumes()
	if err := cmp.Or(listerErr, checkerErr); err != nil {
		return listing, err
	}
	if listing.Backend, err = c.withCredentials(ctx, object); err != nil {
		return listing, err
	}
	checked, err := checker.CheckBackend(ctx, provider.CheckBackendRequest{Backend: listing.Backend})
	if err != nil {
		return listing, err
	}
	listed, err := lister.ListVolumes(ctx, provider.ListVolumesRequest{Backend: listing.Backend})
	listing.ID, listing.Volumes = checked.ID, listed.Volumes
	return listing, err
}

func (c *Client) withCredentials(ctx context.Context, object *v1alpha1.Backend) (provider.Backend, error) {
	backend := backends.Describe(object)
	if object.Spec.SecretRef == nil {
		return backend, nil
	}
	var secret corev1.Secret
	if err := c.client.Get(ctx, client.ObjectKey(backend.Secret), &secret); err != nil {
		return backend, fmt.Errorf("read Secret %s: %w", backend.Secret, err)
	}
	backend.Credentials = provider.Credentials{}
	for key, value := range secret.Data {
		backend.Credentials[key] = string(value)
	}
	return backend, nil
}

func volumesOf(ctx context.Context, usage *survey.Usage, listing survey.Listing) []Volume {
	users, doubt := usage.Users(ctx, listing)
	var volumes []Volume
	for _, listed := range listing.Volumes {
		volume := Volume{
			Backend: listing.Backend.Name, Name: listed.Name, ID: listed.ID, CapacityBytes: listed.CapacityBytes,
			MadeByOrlop: listed.ShareUID != "", Share: listed.Share, Tenant: listed.Tenant,
			Users: []VolumeUser{}, InUse: listed.InUse,
			Unused: len(users[listed.Name]) == 0 && listed.InUse == "" && doubt == nil,
		}
		for _, user := range users[listed.Name] {
			ref := Ref{Kind: user.Kind, Namespace: user.Namespace, Name: user.Name}
			volume.Users = append(volume.Users, VolumeUser{
				Ref: ref, Tenant: user.Tenant, Share: user.Share, Path: user.Path,
			})
		}
		if deletion, part := usage.PendingDeletion(listing, listed.Name); deletion != nil {
			volume.PendingDeletion = &PendingDeletion{
				Share: deletion.Share, After: deletion.After.UTC(), Path: part.Path,
			}
		}
		if doubt != nil {
			volume.Doubt = doubt.Error()
		}
		volumes = append(volumes, volume)
	}
	slices.SortFunc(volumes, func(a, b Volume) int { return cmp.Compare(a.Name, b.Name) })
	return volumes
}
