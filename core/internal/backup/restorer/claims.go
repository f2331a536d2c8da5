package restorer

import (
	"cmp"
	"context"
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
	"github.com/orlop-storage/orlop/core/internal/backup/snapshot"
)

type importedClaim struct {
	target          kube.Key
	snapshotObjects snapshot.Objects
}

// classOf returns the class that a claim is to have, as far as the backup and the mapping say.
func (r *Restorer) classOf(claim kube.Object) string {
	volume, _ := r.volumeOf(claim)
	return r.rules.Class(cmp.Or(rewrite.ClassOf(claim), rewrite.ClassOf(volume)))
}

// snapshotOf returns what a claim can start from, if anything, and the class that it takes.
func (r *Restorer) snapshotOf(claim kube.Object) (*v1alpha1.Snapshot, string) {
	saved := r.plan.saved[claim.Key()].Snapshot
	if saved == nil {
		return nil, ""
	}
	class := r.plan.classes.forSnapshot(r.classOf(claim), saved.Driver)
	if class == "" {
		return nil, ""
	}
	return saved, class
}

func (r *Restorer) listClasses(ctx context.Context) error {
	err := r.each(kube.StorageClasses, func(o kube.Object) error {
		r.plan.classes[r.rules.Class(o.Name)] = classFrom(o)
		return nil
	})
	return cmp.Or(err, r.Cluster.List(ctx, kube.StorageClass, kube.Query{}, func(o kube.Object) error {
		r.plan.classes[o.Name] = classFrom(o)
		return nil
	}))
}

// planVolumes decides which claims get a new volume, and which PVs come back.
func (r *Restorer) planVolumes(ctx context.Context) error {
	err := r.each(kube.Volumes, func(volume kube.Object) error {
		why, err := r.whyNotVolume(ctx, volume)
		if why != "" {
			r.plan.chosen.Delete(volume.Key())
			r.note(Skip, volume.String(), why)
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.each(kube.Claims, func(claim kube.Object) error {
		volume := kube.Key{Resource: kube.Volumes, Name: claim.Text("spec.volumeName")}
		if volume.Name == "" {
			return nil
		}
		live, found, err := r.Cluster.Find(ctx, kube.Volume, "", r.rules.Target(volume).Name)
		// An administrator may have set the volume up for the claim beforehand.
		reserved := rewrite.ClaimOf(live)
		waiting := found && !r.rules.Copies(claim.Namespace) &&
			(reserved == claim.Key() && live.Text("status.phase") != "Released" ||
				reserved.Name == "" && live.Text("status.phase") == "Available")
		switch saved, _ := r.snapshotOf(claim); {
		case saved != nil || r.moved(claim.Key()) || !waiting && !r.plan.chosen.Has(volume):
			r.plan.newVolume.Insert(claim.Key())
		case found:
			r.plan.boundClass[claim.Key()] = rewrite.ClassOf(live)
		default:
			r.plan.boundClass[claim.Key()] = r.classOf(claim)
		}
		return err
	})
}

func (r *Restorer) whyNotVolume(ctx context.Context, volume kube.Object) (string, error) {
	key := rewrite.ClaimOf(volume)
	if claim, err := r.contents.Get(key); err == nil {
		if saved, _ := r.snapshotOf(claim); saved != nil {
			return "its claim starts from a snapshot", nil
		} else if r.moved(key) {
			return "its claim gets the backup's files in a new volume", nil
		}
	}
	if volume.Text("spec.persistentVolumeReclaimPolicy") == "Delete" {
		return "its reclaim policy is Delete, so its claim gets a new one", nil
	}
	live, found, err := r.Cluster.Find(ctx, kube.Volume, "", volume.Name)
	switch {
	case err != nil:
		return "", err
	case found && rewrite.ClaimOf(live).Name == "" && !r.rules.Copies(key.Namespace):
	case found && (r.rules.Prefix != "" || rewrite.ClaimOf(live) != r.rules.Target(key)):
		return "it exists, and holds another claim's data", nil
	case r.rules.Copies(key.Namespace):
		r.Problems.Warnf(volume.String(), "restore",
			"it has no snapshot, so it leads to the same storage as in the cluster that was backed up")
	}
	return "", nil
}

func (r *Restorer) prepareClaim(ctx context.Context, it *item) error {
	key := it.archived.Key()
	if c := r.plan.snapshotClaims[key]; c != nil {
		return r.prepareSnapshotCopy(ctx, it, c)
	}
	unusable := r.plan.saved[key].Snapshot
	if class, keepsVolume := r.plan.boundClass[key]; keepsVolume {
		// A claim binds only a PV of its own class.
		if rewrite.SetClass(it.fields, class); unusable != nil {
			it.warnf("it gets its old volume as it is now: no StorageClass of %s can use its snapshot", unusable.Driver)
		}
		return nil
	}
	if !r.plan.newVolume.Has(key) {
		if class := r.classOf(it.archived); class != "" {
			rewrite.SetClass(it.fields, class)
		}
		return nil
	}
	rewrite.ProvisionNewVolume(it.fields)
	live, found, err := r.Cluster.Find(ctx, kube.Claim, it.target.Namespace, it.target.Name)
	if err != nil {
		return err
	}
	exists := found && !live.Terminating()
	switch saved, class := r.snapshotOf(it.archived); {
	case r.moved(key) && exists:
		return r.keepMoved(live)
	case r.moved(key):
		return r.startFromRepository(ctx, it)
	case saved != nil:
		return r.startFromSnapshot(ctx, it, *saved, class, exists)
	case unusable != nil && !exists:
		return failf("no StorageClass has the provisioner %s, which has its snapshot; create one", unusable.Driver)
	}
	old, _ := r.volumeOf(it.archived)
	class, supplied := r.plan.classes.forEmpty(r.classOf(it.archived), it.archived, old)
	if rewrite.SetClass(it.fields, class); !supplied {
		rewrite.Reserve(it.fields)
		it.warnf("it stays Pending: the backup has no data for it, its old volume is not to be had, and any other " +
			"PV may hold someone's data; create a PV whose claimRef names it")
		return nil
	}
	it.warnf("it gets a new, empty volume: the backup has no data for it, and its old volume is not to be had")
	if exists {
		return nil
	}
	return r.refuseFreeVolumes(ctx, it, class, true)
}

func (r *Restorer) startFromSnapshot(
	ctx context.Context, it *item, saved v1alpha1.Snapshot, class string, exists bool,
) error {
	snapshotObjects := snapshot.For(r.Cluster, r.Manifest.Name, it.target.Namespace,
		string(r.Restore.UID)+"/"+it.String())
	rewrite.SetClass(it.fields, class)
	rewrite.StartFrom(it.fields, snapshotObjects.Name, saved)
	if wanted := r.classOf(it.archived); wanted != "" && !r.plan.classes[wanted].serves(saved.Driver) {
		it.warnf("it gets the class %s, since %s cannot use a snapshot of %s", class, wanted, saved.Driver)
	}
	if len(r.spec.Paths) > 0 {
		it.warnf("it gets all of its snapshot; paths counts only for data that is in the store")
	}
	it.note = "from the snapshot " + saved.Handle
	it.made = func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unbound = append(r.unbound, importedClaim{it.target, snapshotObjects})
	}
	if exists {
		return nil
	}
	if err := r.refuseFreeVolumes(ctx, it, class, false); err != nil || r.DryRun != nil {
		return err
	}
	return snapshotObjects.Import(ctx, saved)
}

// refuseFreeVolumes fails a claim that the binder would give a PV in place of a new volume. It prefers any
// that fits, even for a claim with a data source, and no provisioner takes a claim with a selector.
func (r *Restorer) refuseFreeVolumes(ctx context.Context, it *item, class string, blankWillDo bool) error {
	r.listFree.Do(func() {
		r.freeErr = r.Cluster.List(ctx, kube.Volume, kube.Query{}, func(o kube.Object) error {
			if rewrite.IsFree(o) {
				r.free = append(r.free, kube.Parse(o.Resource, strings.Clone(o.JSON)))
			}
			return nil
		})
	})
	for _, volume := range r.free {
		blank := volume.Text("spec.persistentVolumeReclaimPolicy") != "Retain"
		if rewrite.MayBind(volume, it.archived, class) && (!blank || !blankWillDo) {
			return failf("it would be bound to %s, which has other data; give that a claimRef, "+
				"or use storageClassMapping", volume)
		}
	}
	return r.freeErr
}

// awaitClaims waits for the claims that start from snapshots, and clears up after them.
func (r *Restorer) awaitClaims(ctx context.Context) error {
	// The timeout counts from when the last of them was bound.
	var progressed atomic.Pointer[time.Time]
	progressed.Store(new(time.Now()))
	return parallel(ctx, parallelRequests, r.unbound, func(ctx context.Context, claim importedClaim) error {
		name := kube.Claim.Describe(claim.target.Namespace, claim.target.Name)
		err := kube.Poll(ctx, math.MaxInt64, func() (bool, error) {
			live, err := r.Cluster.Get(ctx, kube.Claim, claim.target.Namespace, claim.target.Name)
			if err != nil {
				return false, err
			}
			if live.Text("status.phase") == "Bound" {
				progressed.Store(new(time.Now()))
				return true, claim.snapshotObjects.Delete(ctx)
			}
			class, err := r.Cluster.Get(ctx, kube.StorageClass, "", live.Text("spec.storageClassName"))
			if err != nil || class.Text("volumeBindingMode") != "WaitForFirstConsumer" {
				if err == nil && time.Since(*progressed.Load()) >= r.timeout {
					err = kube.ErrTimeout
				}
				return false, err
			}
			r.Problems.Warnf(name, "bind", "it gets its data once a pod uses it; "+
				"until then keep the backup and the VolumeSnapshot %s", claim.snapshotObjects.Name)
			return true, nil
		})
		if errors.Is(err, kube.ErrTimeout) {
			err = failf("it is not bound after %s: %s", r.timeout,
				cmp.Or(claim.snapshotObjects.LastError(ctx), "see its events, and check that its CSI driver runs"))
		}
		return r.recordFailure(name, "bind", err)
	})
}
