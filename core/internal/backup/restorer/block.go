package restorer

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/provider"
)

// Only a CSI driver can use a snapshot, and only for a volume of its own making. So the copy
// of a Share's claim that was saved as one is an ordinary claim, with the Share's parameters.

const (
	fsTypeParameter = "csi.storage.k8s.io/fstype"
	snapshotRemedy  = "restore it under a resourcePrefix, or into a namespace that the Share does not grant"
)

// planSnapshotClaims sets apart the claims of Shares that the backup has snapshots of.
func (r *Restorer) planSnapshotClaims(context.Context) error {
	r.plan.shareClaims = slices.DeleteFunc(r.plan.shareClaims, func(c *shareClaim) bool {
		handling := c.handling()
		if c.saved.Snapshot == nil || handling == withdrawn || handling == readsOriginal {
			return false
		}
		if r.plan.snapshotClaims[c.key] = c; handling == copied {
			r.totalItems.Add(1)
		}
		return true
	})
	return nil
}

// restoreSnapshotClaims comes before the workloads, which are left out if their claim fails.
func (r *Restorer) restoreSnapshotClaims(ctx context.Context) error {
	claims := slices.SortedFunc(maps.Values(r.plan.snapshotClaims), func(a, b *shareClaim) int {
		return cmp.Compare(a.String(), b.String())
	})
	return parallel(ctx, r.width(parallelRequests), claims, func(ctx context.Context, c *shareClaim) error {
		return r.failClaims(r.restoreSnapshotClaim(ctx, c), c)
	})
}

func (r *Restorer) restoreSnapshotClaim(ctx context.Context, c *shareClaim) error {
	if c.handling() == grantedOwn {
		return failf("Share %s gives the namespace a volume of its own, which a snapshot cannot fill; %s",
			c.share, snapshotRemedy)
	}
	then := r.archivedPV(c)
	now := then
	if c.served && c.formerTenant && r.DryRun == nil && !apply.Paused(r.plan.shares[c.share].Share) {
		own := c.target
		own.Name = r.plan.shares[c.share].ClaimName(own.Namespace)
		waiter := &volumeRestore{Restorer: r, progressed: time.Now()}
		var err error
		if now, err = waiter.awaitPV(ctx, own, c.share); err != nil {
			return err
		}
	}
	was, is := then.ShareVolume(), now.ShareVolume()
	switch id := then.Annotation(v1alpha1.AnnotationVolumeID); {
	case was.Volume != "" && (is.Volume != was.Volume || is.Path != was.Path):
		return failf("Share %s now leads to %s, and a restore gives no access back; restore it into a namespace "+
			"that the Share does not grant", c.share, describeVolume(is))
	case c.handling() == copied:
		return r.restoreKey(ctx, c.key)
	case id != "" && id != now.Annotation(v1alpha1.AnnotationVolumeID):
		return failf("the volume of Share %s has been made anew, and a snapshot cannot fill it; %s",
			c.share, snapshotRemedy)
	case r.spec.DataPolicy == v1alpha1.DataFillMissing || r.spec.DataPolicy == v1alpha1.DataOverwrite:
		return failf("dataPolicy cannot write a snapshot into the volume of Share %s; %s", c.share, snapshotRemedy)
	}
	r.skip(c.String(), "Share "+c.share+" grants it, with the data as it is now; to get the backup's, "+snapshotRemedy)
	return nil
}

// prepareSnapshotCopy makes an ordinary claim of a Share's.
func (r *Restorer) prepareSnapshotCopy(ctx context.Context, it *item, c *shareClaim) error {
	rewrite.ProvisionNewVolume(it.fields)
	rewrite.LeaveShare(it.fields)
	if c.formerTenant && !c.until.IsZero() {
		it.warnf("it outlasts the temporary grant of Share %s; delete it when that ends", c.share)
	}
	live, found, err := r.Cluster.Find(ctx, kube.Claim, it.target.Namespace, it.target.Name)
	if err != nil {
		return err
	}
	exists := found && !live.Terminating()
	_, class := r.snapshotOf(it.archived)
	mapped := r.spec.StorageClassMapping[rewrite.ClassOf(it.archived)] != ""
	if !exists && r.DryRun == nil && !mapped {
		r.warnIfWithdrawn(c)
		if class, err = r.classLike(ctx, it, c, class); err != nil {
			return err
		}
	}
	if class == "" && !exists && r.DryRun == nil {
		return failf("no StorageClass has the provisioner %s, which has its snapshot; create one",
			c.saved.Snapshot.Driver)
	}
	return r.startFromSnapshot(ctx, it, *c.saved.Snapshot, class, exists)
}

// classLike returns a class that makes volumes like the Share's: base, which may be "", or else one made from it.
func (r *Restorer) classLike(ctx context.Context, it *item, c *shareClaim, base string) (string, error) {
	volume := r.archivedPV(c)
	wanted, err := r.classParameters(ctx, it, c, volume)
	if err != nil || base == "" && len(wanted) == 0 {
		return "", err
	}
	class := storagev1.StorageClass{Provisioner: c.saved.Snapshot.Driver, AllowVolumeExpansion: new(true)}
	if base != "" {
		live, err := r.Cluster.Get(ctx, kube.StorageClass, "", base)
		if err != nil {
			return "", err
		}
		class = storagev1.StorageClass{}
		if err := live.Decode(&class); err != nil {
			return "", err
		}
	}
	parameters := overlay(class.Parameters, wanted, volume.Text("spec.csi.fsType"))
	if maps.Equal(parameters, class.Parameters) {
		return base, nil
	}
	class.TypeMeta = metav1.TypeMeta{APIVersion: kube.StorageClass.APIVersion(), Kind: kube.StorageClass.Kind}
	class.ObjectMeta, class.Parameters = r.marks(), parameters
	class.Name = "orlop-" + apply.Hash([]byte(string(r.Restore.UID) + " " + c.share + " " + base))[:12]
	body, err := json.Marshal(class)
	if err == nil {
		_, _, err = r.Cluster.Create(ctx, kube.StorageClass, "", body)
	}
	return class.Name, client.IgnoreAlreadyExists(err)
}

// overlay returns a class's parameters with a Share's, and with the file system that its volume has.
func overlay(class, share map[string]string, fsType string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, class)
	// Drivers make ext4 unless they are told otherwise.
	if fsType != "" && fsType != cmp.Or(class[fsTypeParameter], "ext4") {
		merged[fsTypeParameter] = fsType
	}
	for key, value := range share {
		if merged[key] = value; value == "" {
			delete(merged, key)
		}
	}
	return merged
}

// classParameters asks the provider what the Share's parameters are called in a StorageClass.
func (r *Restorer) classParameters(
	ctx context.Context, it *item, c *shareClaim, volume kube.Object,
) (wanted map[string]string, _ error) {
	name := r.rules.Backend(volume.ShareVolume().Backend)
	parameters, known := r.parametersOf(c)
	if !known || !r.current.backends.Has(name) {
		it.warnf("it has only its class's parameters, since Share %s or its Backend is missing", c.share)
		return nil, nil
	}
	capacity, _ := volume.Quantity("spec.capacity.storage")
	err := r.retry(ctx, c.String(), func(ctx context.Context, _ func(int64)) error {
		planner, backend, err := r.Planner(ctx, name)
		if err != nil {
			return err
		}
		share := provider.Share{
			Name: c.share, Instance: string(r.Instance), Parameters: provider.Config(parameters),
			PerTenant: r.wasPerTenant(c), CapacityBytes: capacity.Value(),
		}
		planned, err := planner.PlanVolume(ctx, provider.PlanVolumeRequest{
			Backend: backend, Share: share, Tenant: c.key.Namespace, PersistentVolume: volume.Name,
			Supports: provider.Features(),
		})
		wanted = planned.ClassParameters
		return err
	})
	return wanted, err
}

func (r *Restorer) wasPerTenant(c *shareClaim) bool {
	if archived, err := r.contents.Get(kube.Key{Resource: kube.Shares, Name: c.savedShare}); err == nil {
		return archived.Text("spec.perTenant") == "true"
	}
	return c.perTenant
}

// archivedPV is zero if the backup lacks it.
func (r *Restorer) archivedPV(c *shareClaim) kube.Object {
	claim, _ := r.contents.Get(c.key)
	volume, _ := r.volumeOf(claim)
	return volume
}
