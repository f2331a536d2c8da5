package restorer

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
	"github.com/orlop-storage/orlop/core/internal/backup/snapshot"
)

type importedClaim struct {
	target   kube.Key
	scaffold snapshot.Scaffold
}

// snapshotOf returns what a claim starts from, if anything. Without a class, nothing would provision it.
func (r *Restorer) snapshotOf(claim kube.Object) *v1alpha1.Snapshot {
	if claim.Text("spec.storageClassName") == "" {
		return nil
	}
	return r.plan.saved[claim.Key()].Snapshot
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
		if volume.Name == "" || r.plan.chosen.Has(volume) && r.snapshotOf(claim) == nil {
			return nil
		}
		live, found, err := r.Cluster.Find(ctx, kube.Volume, "", volume.Name)
		// An administrator may have set the volume up for the claim beforehand.
		waiting := found && live.Text("status.phase") == "Available" && !r.rules.Copies(claim.Namespace)
		if !waiting || r.snapshotOf(claim) != nil {
			r.plan.anew.Insert(claim.Key())
		}
		return err
	})
}

func (r *Restorer) whyNotVolume(ctx context.Context, volume kube.Object) (string, error) {
	key := rewrite.ClaimOf(volume)
	if claim, err := r.contents.Get(key); err == nil && r.snapshotOf(claim) != nil {
		return "its claim starts from a snapshot", nil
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
		r.Problems.Warnf(volume.String(), "restore", "it has no snapshot, so it leads to the same storage as in the cluster that was backed up")
	}
	return "", nil
}

func (r *Restorer) prepareClaim(ctx context.Context, it *item) error {
	if !r.plan.anew.Has(it.archived.Key()) {
		return nil
	}
	saved := r.snapshotOf(it.archived)
	scaffold := snapshot.For(r.Cluster, r.Manifest.Name, it.target.Namespace, string(r.Restore.UID)+"/"+it.String())
	rewrite.ProvisionAnew(it.fields, scaffold.Name, saved)
	if saved == nil {
		it.note = "it gets a new, empty volume: the backup has no data for it, and its old volume is not to be had"
		it.made = func() { r.Problems.Warnf(it.String(), "restore", "%s", it.note) }
		return nil
	}
	it.note = "from the snapshot " + saved.Handle
	it.made = func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unbound = append(r.unbound, importedClaim{it.target, scaffold})
	}
	live, found, err := r.Cluster.Find(ctx, kube.Claim, it.target.Namespace, it.target.Name)
	if err != nil || r.DryRun != nil || found && !live.Terminating() {
		return err
	}
	return scaffold.Import(ctx, *saved)
}

// awaitClaims waits for the claims that start from snapshots, and clears up after them.
func (r *Restorer) awaitClaims(ctx context.Context) error {
	deadline := time.Now().Add(r.timeout)
	return parallel(ctx, parallelRequests, r.unbound, func(ctx context.Context, claim importedClaim) error {
		name := kube.Claim.Describe(claim.target.Namespace, claim.target.Name)
		err := kube.Poll(ctx, time.Until(deadline), func() (bool, error) {
			live, err := r.Cluster.Get(ctx, kube.Claim, claim.target.Namespace, claim.target.Name)
			if err != nil {
				return false, err
			}
			if live.Text("status.phase") == "Bound" {
				return true, claim.scaffold.Dismantle(ctx)
			}
			class, err := r.Cluster.Get(ctx, kube.StorageClass, "", live.Text("spec.storageClassName"))
			if err != nil || class.Text("volumeBindingMode") != "WaitForFirstConsumer" {
				return false, err
			}
			r.Problems.Warnf(name, "bind", "it gets its data once a pod uses it; until then keep the backup and the VolumeSnapshot %s", claim.scaffold.Name)
			return true, nil
		})
		if errors.Is(err, kube.ErrTimeout) {
			err = failf("it is not bound after %s: %s", r.timeout, cmp.Or(claim.scaffold.Complaint(ctx), "see its events, and check that its CSI driver runs"))
		}
		return r.blame(name, "bind", err)
	})
}
