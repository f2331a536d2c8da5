package account

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/lease"

	"github.com/orlop-storage/orlop/core/provider"
)

// leaseSeconds is the shortest lease that Azure gives.
const leaseSeconds = 15

// Delete removes a container that Orlop made for this very Share and tenant.
func (a *Account) Delete(ctx context.Context, v provider.Volume) (provider.Outcome, *provider.Error) {
	unlock, failure := a.lock(ctx, v.Name)
	if failure != nil {
		return "", failure
	}
	defer unlock()

	properties, present, failure := a.madeFor(ctx, v)
	if failure != nil {
		return "", failure
	}
	if !present {
		return provider.OutcomeAbsent, nil
	}
	outcome := provider.OutcomeDeleted
	failure = a.call(ctx, "delete container "+v.Name, func(ctx context.Context) error {
		err := a.markAndDelete(ctx, v, properties)
		if bloberror.HasCode(err, bloberror.ContainerNotFound, bloberror.ContainerBeingDeleted) {
			outcome, err = provider.OutcomeAbsent, nil
		}
		return err
	})
	if failure != nil {
		return "", failure
	}
	a.index.remove(v.Name)
	return outcome, nil
}

// MadeFor reports whether a volume's container exists, and fails unless Orlop made
// it for this very Share and tenant.
func (a *Account) MadeFor(ctx context.Context, v provider.Volume) (present bool, failure *provider.Error) {
	_, present, failure = a.madeFor(ctx, v)
	return present, failure
}

// madeFor asks Azure, since the index may be minutes old.
func (a *Account) madeFor(
	ctx context.Context, v provider.Volume,
) (properties container.GetPropertiesResponse, present bool, failure *provider.Error) {
	properties, present, failure = a.properties(ctx, v.Name)
	found := markIn(properties.Metadata)
	if present && (found.shareUID == "" || found.shareUID != v.ShareUID || found.tenant != v.Tenant) {
		failure = a.conflict(v.Name, "was not made for this Share "+v.Share.Name+", so it is kept")
	}
	return properties, present, failure
}

// markAndDelete notes on the container that it is Orlop who deletes it; see deletedByOrlop.
// A request that is held up, as by a frozen replica, must not hit a later container of
// this name. Setting metadata takes no condition that would stop it, but it takes a lease.
func (a *Account) markAndDelete(ctx context.Context, v provider.Volume, read container.GetPropertiesResponse) error {
	client := a.Container(v.Name)
	leases, err := lease.NewContainerClient(client, &lease.ContainerClientOptions{LeaseID: new(leaseID(v))})
	if err != nil {
		return err
	}
	leased, err := leases.AcquireLease(ctx, leaseSeconds, &lease.ContainerAcquireOptions{
		ModifiedAccessConditions: &lease.ModifiedAccessConditions{IfUnmodifiedSince: read.LastModified},
	})
	if err != nil {
		return err
	}
	held := &container.LeaseAccessConditions{LeaseID: leases.LeaseID()}
	// Azure's clock, since Azure's time of deletion is compared with it.
	metadata, now := mark{}.addedTo(read.Metadata), a.now()
	if leased.Date != nil {
		now = *leased.Date
	}
	metadata[metaDeletedAt] = new(now.UTC().Format(time.RFC3339))
	marked, err := client.SetMetadata(ctx,
		&container.SetMetadataOptions{Metadata: metadata, LeaseAccessConditions: held})
	if err != nil {
		return err
	}
	_, err = client.Delete(ctx, &container.DeleteOptions{AccessConditions: &container.AccessConditions{
		LeaseAccessConditions:    held,
		ModifiedAccessConditions: &container.ModifiedAccessConditions{IfUnmodifiedSince: marked.LastModified},
	}})
	return err
}

// leaseID is the same for each try, so that one after a crash need not wait.
func leaseID(v provider.Volume) string {
	sum := sha256.Sum256([]byte(v.ShareUID + "/" + v.Name))
	return fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
}
