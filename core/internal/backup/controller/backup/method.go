package backup

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/snapshot"
	shareplan "github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// servedBy names the controller of each method.
var servedBy = map[v1alpha1.VolumeMethod]string{
	v1alpha1.MethodSnapshot: "snapshot", v1alpha1.MethodCopy: "volume-backup",
}

// notSaved is why a claim's data is not saved, and the phase that goes with it.
type notSaved struct {
	phase v1alpha1.Phase
	why   string
}

func (u *notSaved) Error() string { return u.why }

func skippedf(format string, args ...any) error {
	return &notSaved{v1alpha1.PhaseSkipped, fmt.Sprintf(format, args...)}
}

func failedf(format string, args ...any) error {
	return &notSaved{v1alpha1.PhaseFailed, fmt.Sprintf(format, args...)}
}

// methodChooser decides how each claim's data is saved.
type methodChooser struct {
	*backupProcessor
	classes snapshot.Classes
	shares  map[string]shareFacts
	// provisioners has that of each StorageClass, if the store has a repository.
	provisioners map[string]string
}

// shareFacts is what a backup needs to know of a claim's Share.
type shareFacts struct {
	// backendID is the account of each of its PVs that names no other.
	backendID string
	excluded  bool
}

func (p *backupProcessor) newMethodChooser(ctx context.Context) (methodChooser, error) {
	classes, err := snapshot.ListClasses(ctx, p.Cluster)
	if err != nil {
		return methodChooser{}, fmt.Errorf("list VolumeSnapshotClasses: %w", err)
	}
	m := methodChooser{backupProcessor: p, classes: classes, shares: map[string]shareFacts{}}
	err = p.Cluster.List(ctx, kube.Share, kube.Query{}, func(share kube.Object) error {
		m.shares[share.Name] = shareFacts{share.Text("status.backendID"), p.filter.ExcludesContents(share)}
		return nil
	})
	if client.IgnoreNotFound(err) != nil {
		return m, fmt.Errorf("list Shares: %w", err)
	}
	m.provisioners, err = p.listProvisioners(ctx)
	return m, err
}

// choose fills in spec, or returns a [notSaved].
func (m methodChooser) choose(ctx context.Context, claim kube.Object, spec *v1alpha1.VolumeBackupSpec) error {
	if claim.Text("status.phase") != "Bound" {
		return skippedf("it is not bound, so it has no data")
	}
	volume, found, err := m.Cluster.Find(ctx, kube.Volume, "", claim.Text("spec.volumeName"))
	switch {
	case err != nil:
		return err
	case !found:
		return failedf("its PersistentVolume is gone")
	case m.filter.ExcludesContents(volume):
		return skippedf("%s is excluded", volume)
	case m.shares[volume.Share()].excluded:
		return skippedf("Share %s is excluded", volume.Share())
	case volume.Annotation(v1alpha1.AnnotationFromClaim) != "":
		return skippedf("its data is that of claim %s, and is saved where a backup includes that",
			volume.Annotation(v1alpha1.AnnotationFromClaim))
	case volume.ShareVolume().Volume != "":
		err = m.chooseForShare(ctx, claim, volume, spec)
	default:
		if err = m.chooseSnapshot(claim, volume, spec); err == nil && m.backup.Spec.MoveSnapshotData {
			m.moveSnapshot(volume, spec)
		}
	}
	if controller := servedBy[spec.Method]; err == nil && m.Workers[controller] == 0 {
		return failedf("the controller %s is off; name it in --controllers", controller)
	}
	return err
}

func (m methodChooser) chooseForShare(
	ctx context.Context, claim, volume kube.Object, spec *v1alpha1.VolumeBackupSpec,
) error {
	// A restore would hand the tenant what it has lost.
	closed := shareplan.Cause(volume.Labels()[v1alpha1.LabelClosed])
	if closed == shareplan.Withdrawn || closed == shareplan.Narrowed {
		return skippedf("its access has been %s, and only pods that were running still have it", closed)
	}
	source := volume.ShareVolume()
	spec.SourceID = cmp.Or(volume.Annotation(v1alpha1.AnnotationBackendID), m.shares[volume.Share()].backendID)
	var err error
	if source.Backend, err = m.backendOf(ctx, source.Backend, spec.SourceID); err != nil {
		return err
	}
	if !m.hasRepository() && !m.mayCopy(ctx, source.Backend, volume) {
		return m.chooseShareSnapshot(claim, volume, spec, "its provider cannot copy")
	}
	// If the Backend is down, the VolumeBackup waits for it.
	if connection, err := m.Monitor.Get(ctx, source.Backend); err == nil {
		spec.SourceID = cmp.Or(spec.SourceID, connection.ID)
	}
	spec.Method, spec.Source = v1alpha1.MethodCopy, &source
	if m.hasRepository() {
		return m.moveShare(claim, volume, spec)
	}
	return nil
}

// mayCopy goes by the provider's description, since a snapshot needs neither it nor its Backend to be up.
func (m methodChooser) mayCopy(ctx context.Context, name string, volume kube.Object) bool {
	if backend, err := m.Monitor.Find(ctx, name); err == nil {
		for _, entry := range m.Providers.Described() {
			if entry.Name == backend.Spec.Provider {
				return entry.Can(provider.ServesCopies)
			}
		}
	}
	return volume.Annotation(v1alpha1.AnnotationSizedFor) == ""
}

// chooseShareSnapshot fails where another claim would be skipped, since a Share's data is Orlop's to save.
func (m methodChooser) chooseShareSnapshot(
	claim, volume kube.Object, spec *v1alpha1.VolumeBackupSpec, why string,
) error {
	const remedy = "mend that, or leave the claim out with excludeResources"
	if volume.ShareVolume().Path != "" {
		return failedf("%s, and a snapshot would hold more than its folder; %s", why, remedy)
	}
	if err := m.chooseSnapshot(claim, volume, spec); err != nil {
		return failedf("%s, and %v; %s", why, err, remedy)
	}
	return nil
}

// backendOf returns the Backend by which to reach an account: the one named,
// unless it has been deleted or pointed elsewhere and another leads there.
func (m methodChooser) backendOf(ctx context.Context, named, account string) (string, error) {
	leadsThere := func(b *v1alpha1.Backend) bool {
		connection, err := m.Monitor.Outcome(b)
		return connection.ID == account || err != nil && b.Status.ID == account
	}
	if backend, err := m.Monitor.Find(ctx, named); account == "" || err == nil && leadsThere(backend) {
		return named, nil
	}
	var list v1alpha1.BackendList
	if err := m.Served.List(ctx, &list); err != nil {
		return "", fmt.Errorf("list Backends: %w", err)
	}
	slices.SortFunc(list.Items, func(a, b v1alpha1.Backend) int { return cmp.Compare(a.Name, b.Name) })
	for _, backend := range list.Items {
		if leadsThere(&backend) {
			return backend.Name, nil
		}
	}
	return named, nil // The copy says what is wrong with it.
}

func (m methodChooser) chooseSnapshot(claim, volume kube.Object, spec *v1alpha1.VolumeBackupSpec) (err error) {
	driver := volume.Text("spec.csi.driver")
	if driver == "" {
		return skippedf("%s is not a CSI volume, so it has no snapshots", volume)
	}
	if claim.Terminating() {
		return skippedf("it is being deleted, and Kubernetes takes no snapshot of such a claim")
	}
	if spec.SnapshotClassName, err = m.classes.Choose(driver, claim, m.backup.Annotations); err != nil {
		return failedf("%v", err)
	}
	if spec.SnapshotClassName == "" {
		return skippedf("the driver %s has no VolumeSnapshotClass", driver)
	}
	spec.Method = v1alpha1.MethodSnapshot
	return nil
}
