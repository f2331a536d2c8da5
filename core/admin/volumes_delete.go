package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/survey"
	"github.com/orlop-storage/orlop/core/provider"
)

// DeleteVolume deletes a volume and its data, if Orlop made it and it is [Volume.Unused].
// confirm, unless it is nil, can stop that with an error. Since it may take long,
// everything is checked again after it.
func (c *Client) DeleteVolume(ctx context.Context, backend, name string, confirm func(Volume) error) error {
	if backend == "" || name == "" {
		return errors.New("name a Backend and a volume")
	}
	gate, err := effect.NewGate(false, slog.New(slog.DiscardHandler), nil)
	if err != nil {
		return err
	}
	providers, err := c.catalog(ctx, gate)
	if err != nil {
		return err
	}
	target, err := c.findDeletable(ctx, providers, backend, name)
	if err != nil {
		return err
	}
	if confirm != nil {
		confirmed := target
		if err := confirm(confirmed.volume); err != nil {
			return err
		}
		if target, err = c.findDeletable(ctx, providers, backend, name); err != nil {
			return err
		}
		if !target.isSame(confirmed) {
			return fmt.Errorf("volume %s/%s is kept, since it is no longer the one that was confirmed", backend, name)
		}
	}
	if err := target.delete(ctx); err != nil {
		return fmt.Errorf("delete volume %s/%s: %w", backend, name, err)
	}
	if err := c.requestChecks(ctx, target.backends); err != nil {
		return fmt.Errorf("volume %s/%s is deleted, but the host learns it only at its next check: %w",
			backend, name, err)
	}
	return nil
}

type deletable struct {
	volume  Volume
	listing survey.Listing
	// backends are all that lead to the volume's account, of any instance.
	backends []client.Object
}

func (c *Client) findDeletable(
	ctx context.Context, providers *catalog.Catalog, backend, name string,
) (found deletable, err error) {
	objects, err := c.backends(ctx, backend)
	if err != nil {
		return found, err
	}
	if found.listing, err = c.list(ctx, providers, &objects[0]); err != nil {
		return found, err
	}
	found.listing.Volumes = slices.DeleteFunc(found.listing.Volumes, func(listed provider.ListedVolume) bool {
		return listed.Name != name
	})
	if len(found.listing.Volumes) == 0 {
		return found, fmt.Errorf("there is no volume %s at Backend %s", name, backend)
	}
	var all v1alpha1.BackendList
	if err := c.client.List(ctx, &all); err != nil {
		return found, fmt.Errorf("list Backends: %w", err)
	}
	for _, other := range all.Items {
		if other.Name == backend || other.Status.ID == found.listing.ID {
			found.backends = append(found.backends, &other)
		}
	}
	usage, err := survey.ReadUsage(ctx, c.client, providers)
	if err != nil {
		return found, err
	}
	found.volume = volumesOf(ctx, usage, found.listing)[0]
	if reason := found.reasonToKeep(); reason != "" {
		return found, fmt.Errorf("volume %s/%s is kept, since %s", backend, name, reason)
	}
	return found, nil
}

func (d deletable) reasonToKeep() string {
	var users []string
	for _, user := range d.volume.Users {
		users = append(users, user.String())
	}
	switch paused := slices.IndexFunc(d.backends, func(backend client.Object) bool { return apply.Paused(backend) }); {
	case d.volume.InUse != "":
		return "it " + d.volume.InUse
	case len(users) > 0:
		return "it is used or named by " + status.FirstFew(slices.Compact(users), 5)
	case !d.volume.MadeByOrlop:
		return "Orlop did not make it"
	case paused >= 0:
		return "Backend " + d.backends[paused].GetName() + " is paused"
	}
	return d.volume.Doubt
}

func (d deletable) isSame(other deletable) bool {
	return d.listing.ID == other.listing.ID && d.listing.Volumes[0] == other.listing.Volumes[0]
}

func (d deletable) delete(ctx context.Context) error {
	volumes, err := d.listing.Provider.Volumes()
	if err != nil {
		return err
	}
	listed := d.listing.Volumes[0]
	_, err = volumes.DeleteVolume(effect.OnBehalfOf(ctx, d.backends...), provider.DeleteVolumeRequest{
		Backend: d.listing.Backend,
		Volume: provider.Volume{
			Name: listed.Name, Share: provider.Share{Name: listed.Share}, ShareUID: listed.ShareUID,
			Tenant: listed.Tenant,
		},
	})
	return err
}

// requestChecks renews what a host's provider remembers of the account. It would
// otherwise give a returning tenant a claim on a volume that has gone.
func (c *Client) requestChecks(ctx context.Context, backends []client.Object) (err error) {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`,
		v1alpha1.AnnotationRecheck, time.Now().UTC().Format(time.RFC3339Nano))
	for _, backend := range backends {
		failure := c.client.Patch(ctx, backend, client.RawPatch(types.MergePatchType, patch))
		err = errors.Join(err, client.IgnoreNotFound(failure))
	}
	return err
}
