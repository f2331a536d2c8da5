package backup

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/mover"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
)

func (p *backupProcessor) hasRepository() bool { return p.backup.Status.Recipient != "" }

func (p *backupProcessor) listProvisioners(ctx context.Context) (map[string]string, error) {
	provisioners := map[string]string{}
	if !p.hasRepository() {
		return provisioners, nil
	}
	err := p.Cluster.List(ctx, kube.StorageClass, kube.Query{}, func(class kube.Object) error {
		provisioners[class.Name] = class.Text("provisioner")
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list StorageClasses: %w", err)
	}
	return provisioners, nil
}

// moveShare sends a Share's volume to its repository. No Job can mount a disk
// beside its tenant, so that goes by way of a snapshot.
func (m methodChooser) moveShare(claim, volume kube.Object, spec *v1alpha1.VolumeBackupSpec) error {
	at := locationOf(*spec)
	if isRaw(volume) || mover.Exclusive(volume.Texts("spec.accessModes")) {
		err := m.chooseShareSnapshot(claim, volume, spec, "no Job can mount it beside its tenant")
		if err != nil || !m.moveSnapshot(volume, spec) {
			return err
		}
	}
	spec.Repository = archive.ShareRepository(m.backup.Status.Cluster, m.Instance, at.account, at.volume, at.path)
	return nil
}

// moveSnapshot has a Job read the snapshot, and reports whether one can.
func (m methodChooser) moveSnapshot(volume kube.Object, spec *v1alpha1.VolumeBackupSpec) bool {
	own, driver := rewrite.ClassOf(volume), volume.Text("spec.csi.driver")
	candidates := append([]string{own}, slices.Sorted(maps.Keys(m.provisioners))...)
	i := slices.IndexFunc(candidates, func(class string) bool { return m.provisioners[class] == driver })
	if i < 0 || isRaw(volume) {
		return false
	}
	capacity, _ := volume.Quantity("spec.capacity.storage") // The API server checked it.
	spec.StorageClassName, spec.Capacity = candidates[i], capacity.Value()
	spec.Repository = archive.ClaimRepository(m.backup.Status.Cluster, m.Instance, spec.Namespace, spec.ClaimName)
	return true
}

func isRaw(volume kube.Object) bool {
	return volume.Text("spec.volumeMode") == string(corev1.PersistentVolumeBlock)
}

// noteUnmoved names a snapshot that was to go into a repository. That is an error only if the Backup asked for it.
func (c *collector) noteUnmoved(claim string, spec v1alpha1.VolumeBackupSpec, snapshot v1alpha1.Snapshot) {
	const moving, format = "move its data", "%s; its snapshot stays with the driver"
	if c.backup.Spec.MoveSnapshotData {
		c.problems.Errorf(claim, moving, format, whyUnmoved(snapshot))
	} else if spec.Source != nil {
		c.problems.Warnf(claim, moving, format, whyUnmoved(snapshot))
	}
}

func whyUnmoved(snapshot v1alpha1.Snapshot) string {
	if snapshot.VolumeMode == string(corev1.PersistentVolumeBlock) {
		return "it is a raw block volume, which has no files for a Job to read"
	}
	return "no StorageClass has the provisioner " + snapshot.Driver + ", to make a claim for a Job"
}
