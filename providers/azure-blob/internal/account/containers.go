package account

import (
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
)

// Ensure makes a volume's container if the index lacks it. Call [Account.Load] first.
func (a *Account) Ensure(ctx context.Context, v provider.Volume) provider.VolumeResult {
	unlock, failure := a.lock(ctx, v.Name)
	if failure != nil {
		return provider.VolumeResult{Err: failure}
	}
	defer unlock()

	found, present := a.index.get(v.Name)
	if !present && !v.ReplaceDeleted {
		if held := a.guardUndelete(ctx, v.Name); held.Err != nil {
			return held
		}
	}
	if !present {
		created, failure := a.create(ctx, v.Name, mark{share: v.Share.Name, shareUID: v.ShareUID, tenant: v.Tenant})
		if created || failure != nil {
			return provider.VolumeResult{Created: created, Err: failure}
		}
	}
	// The container exists, but it may be another's.
	if !present || found.needsMarkFor(v) {
		if found, failure = a.claim(ctx, v); failure != nil {
			return provider.VolumeResult{Err: failure}
		}
	}
	if reason := found.reasonToRefuse(v); reason != "" {
		return provider.VolumeResult{Err: a.conflict(v.Name, reason)}
	}
	return provider.VolumeResult{}
}

// EnsureForBackups makes a container for backups unless it exists. Backups hold
// Secrets, so a container that tenants can mount is refused.
func (a *Account) EnsureForBackups(ctx context.Context, name string) *provider.Error {
	unlock, failure := a.lock(ctx, name)
	if failure != nil {
		return failure
	}
	defer unlock()

	metadata, present, failure := a.read(ctx, name)
	if failure == nil && !present {
		var created bool
		if created, failure = a.create(ctx, name, mark{backups: "true"}); failure == nil && !created {
			metadata, _, failure = a.read(ctx, name)
		}
	}
	if failure != nil && failure.Code == provider.CodeDenied && !present && a.login.SAS != "" {
		// A SAS for one container may write its blobs, yet not read its metadata.
		return nil
	}
	if share := markIn(metadata).share; share != "" {
		return a.conflict(name, "is a volume of Share "+share+
			", whose tenants could read the backups; use another container")
	}
	return failure
}

// CheckContainer proves that the credential can list one container, which may
// not exist yet. It needs no right on the account as a whole.
func (a *Account) CheckContainer(ctx context.Context, name string) *provider.Error {
	return a.call(ctx, "list container "+name, func(ctx context.Context) error {
		_, err := a.Container(name).NewListBlobsFlatPager(&container.ListBlobsFlatOptions{MaxResults: new(int32(1))}).
			NextPage(ctx)
		if bloberror.HasCode(err, bloberror.ContainerNotFound) {
			return nil
		}
		return err
	})
}

// lock is for all credentials of the account, so that two Backends cannot both
// adopt one container.
func (a *Account) lock(ctx context.Context, name string) (unlock func(), failure *provider.Error) {
	if !config.IsContainerName(name) {
		return nil, provider.Errorf(provider.CodeInvalid, "%q is not a container's name: use %s", name,
			config.ContainerRule)
	}
	unlock, err := a.locks.lock(ctx, a.login.ID()+"/"+name)
	if err != nil {
		return nil, a.Explain("reach container "+name, err)
	}
	return unlock, nil
}

// create makes a private container. The mark is part of the same request, so no
// crash leaves one without it.
func (a *Account) create(ctx context.Context, name string, m mark) (created bool, failure *provider.Error) {
	failure = a.call(ctx, "create container "+name, func(ctx context.Context) error {
		_, err := a.Container(name).Create(ctx, &container.CreateOptions{Metadata: m.addedTo(nil)})
		if created = err == nil; bloberror.HasCode(err, bloberror.ContainerAlreadyExists) {
			return nil
		}
		return err
	})
	if created {
		a.index.put(name, m)
	}
	return created, failure
}

func (a *Account) read(
	ctx context.Context, name string,
) (metadata map[string]*string, present bool, failure *provider.Error) {
	properties, present, failure := a.properties(ctx, name)
	return properties.Metadata, present, failure
}

func (a *Account) properties(
	ctx context.Context, name string,
) (properties container.GetPropertiesResponse, present bool, failure *provider.Error) {
	failure = a.call(ctx, "read container "+name, func(ctx context.Context) (err error) {
		properties, err = a.Container(name).GetProperties(ctx, nil)
		if present = err == nil; bloberror.HasCode(err, bloberror.ContainerNotFound, bloberror.ContainerBeingDeleted) {
			return nil
		}
		return err
	})
	if present {
		a.index.put(name, markIn(properties.Metadata))
	} else if failure == nil {
		a.index.remove(name)
	}
	return properties, present, failure
}

// claim reads a container's mark afresh, and marks it if v adopts it.
func (a *Account) claim(ctx context.Context, v provider.Volume) (mark, *provider.Error) {
	metadata, present, failure := a.read(ctx, v.Name)
	if failure != nil {
		return mark{}, failure
	}
	if !present {
		return mark{}, provider.Errorf(provider.CodeInUse,
			"account %s: container %s has just been deleted, and will be made again", a.login.Account, v.Name)
	}
	if found := markIn(metadata); !found.needsMarkFor(v) {
		return found, nil
	}
	adopted := mark{share: v.Share.Name, tenant: v.Tenant}
	failure = a.call(ctx, "mark container "+v.Name, func(ctx context.Context) error {
		_, err := a.Container(v.Name).SetMetadata(ctx,
			&container.SetMetadataOptions{Metadata: adopted.addedTo(metadata)})
		return err
	})
	if failure == nil {
		a.index.put(v.Name, adopted)
	}
	return adopted, failure
}

func (a *Account) conflict(name, reason string) *provider.Error {
	return provider.Errorf(provider.CodeConflict, "account %s: container %s %s", a.login.Account, name, reason)
}
