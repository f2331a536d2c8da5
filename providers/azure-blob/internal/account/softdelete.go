package account

import (
	"context"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"

	"github.com/orlop-storage/orlop/core/provider"
)

const (
	// A deletion counts as Orlop's only within markLife of metaDeletedAt. That metadata
	// outlives an undelete, and says nothing of who deletes the container next.
	markLife = time.Minute
	// undeleteCheck is how often to look whether a container has been brought back.
	undeleteCheck = 10 * time.Second
)

// guardUndelete refuses a volume whose container someone else deleted and Azure still
// has: it restores none over a container of the same name. The listing is fresh, since
// the deletion may be more recent than the index.
func (a *Account) guardUndelete(ctx context.Context, name string) provider.VolumeResult {
	deleted, failure := a.lastDeleted(ctx, name)
	if failure != nil || deleted == nil || deletedByOrlop(deleted) {
		return provider.VolumeResult{Err: failure}
	}
	failure = provider.Errorf(provider.CodeNotFound, "account %[1]s: container %[2]s was deleted, and not by Orlop. "+
		"An empty one would keep Azure from restoring it, so none is made. To undelete it, run: "+
		"az storage container restore --account-name %[1]s --name %[2]s --deleted-version %[3]s",
		a.login.Account, name, *deleted.Version)
	failure.RetryAfter = undeleteCheck
	return provider.VolumeResult{SoftDeleted: true, Err: failure}
}

// lastDeleted returns the container of a name that was deleted last, or nil if
// there is none or the name is in use.
func (a *Account) lastDeleted(ctx context.Context, name string) (last *service.ContainerItem, _ *provider.Error) {
	if a.neverUsed(ctx, name) {
		return nil, nil
	}
	items, failure := a.listWithDeleted(ctx, name)
	for _, item := range items {
		switch {
		case item.Name == nil || *item.Name != name:
		case item.Deleted == nil || !*item.Deleted || item.Version == nil:
			return nil, nil
		case last == nil || deletedAt(item).After(deletedAt(last)):
			last = item
		}
	}
	return last, failure
}

// neverUsed reports whether a recent listing shows that no container, deleted or not, has a name.
func (a *Account) neverUsed(ctx context.Context, name string) bool {
	return a.used.neverUsed(name, a.now(), a.index.size(), func() (names []string, listed bool) {
		items, failure := a.listWithDeleted(ctx, "")
		for _, item := range items {
			if item.Name != nil {
				names = append(names, *item.Name)
			}
		}
		return names, failure == nil
	})
}

func (a *Account) listWithDeleted(
	ctx context.Context, prefix string,
) (items []*service.ContainerItem, _ *provider.Error) {
	options := &service.ListContainersOptions{Include: service.ListContainersInclude{Metadata: true, Deleted: true}}
	if prefix != "" {
		options.Prefix = &prefix
	}
	pager := a.client.NewListContainersPager(options)
	for pager.More() && !a.lacksSoftDelete.Load() {
		if failure := a.call(ctx, listAction, func(ctx context.Context) error {
			page, err := pager.NextPage(withVersion(ctx, softDeleteVersion))
			// A service that is older than soft delete has none.
			if bloberror.HasCode(err, bloberror.InvalidHeaderValue, bloberror.InvalidQueryParameterValue) {
				a.lacksSoftDelete.Store(true)
				return nil
			}
			items = append(items, page.ContainerItems...)
			return err
		}); failure != nil {
			return nil, failure
		}
	}
	return items, nil
}

func deletedAt(item *service.ContainerItem) time.Time {
	if item.Properties == nil || item.Properties.DeletedTime == nil {
		return time.Time{}
	}
	return *item.Properties.DeletedTime
}

func deletedByOrlop(item *service.ContainerItem) bool {
	for name, value := range item.Metadata {
		if strings.EqualFold(name, metaDeletedAt) && value != nil {
			marked, err := time.Parse(time.RFC3339, *value)
			return err == nil && deletedAt(item).Sub(marked).Abs() <= markLife
		}
	}
	return false
}
