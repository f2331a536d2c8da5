package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
	"github.com/orlop-storage/orlop/core/internal/backup/selection"
)

const savingData = "save its data"

// collector is the state of the stage Resources.
type collector struct {
	*backupProcessor
	manifest archive.Manifest
	problems report.Report
	// created has the claims with a VolumeBackup, and saved the places in the manifest of those with data.
	created         sets.Set[kube.Key]
	saved           map[kube.Key]int
	items, expected atomic.Int64
}

func (p *backupProcessor) saveResources(ctx context.Context) error {
	volumes, err := p.awaitVolumes(ctx, func(*v1alpha1.VolumeBackup) bool { return false })
	if err != nil {
		return err
	}
	if err := p.finishDuplicates(ctx, volumes); err != nil {
		return err
	}
	folder, err := p.folderToWrite(ctx)
	if err != nil {
		return err
	}
	if err := folder.Claim(ctx, string(p.backup.UID)); err != nil {
		return err
	}
	// After a crash, the manifest may be there already.
	manifest, err := folder.Manifest(ctx)
	if archive.Missing(err) {
		c := &collector{backupProcessor: p, created: sets.New[kube.Key](), saved: map[kube.Key]int{}}
		c.addVolumes(volumes)
		write := func(ctx context.Context, try int32) error { return c.write(ctx, folder.ForUpload(try, 0)) }
		manifest, err = &c.manifest, p.Upload(ctx, &p.backup.Status.Uploads, c.showProgress, write)
	}
	if err != nil {
		return err
	}
	state := &p.backup.Status
	done := summary(manifest)
	if added := state.Progress.BytesAdded; added > 0 {
		done += fmt.Sprintf(", which added %d bytes to repositories", added)
	}
	return p.Complete(ctx, done, func() {
		state.Progress.TotalItems, state.Progress.ItemsBackedUp = manifest.Items(), manifest.Items()
		state.Progress.VolumesBackedUp = int64(len(manifest.Volumes))
		state.CompletionTimestamp = manifest.Completed.DeepCopy()
		report.Of(manifest.Problems).Replace(&state.RunStatus)
	})
}

func summary(manifest *archive.Manifest) string {
	counts := manifest.Status().Progress
	claims := fmt.Sprint(counts.VolumesBackedUp)
	if counts.VolumesBackedUp < counts.TotalVolumes {
		claims += fmt.Sprint(" of ", counts.TotalVolumes)
	}
	return fmt.Sprintf("saved %d objects and the data of %s claims", counts.ItemsBackedUp, claims)
}

func (c *collector) showProgress() {
	progress := &c.backup.Status.Progress
	if items := c.items.Load(); items > progress.ItemsBackedUp {
		progress.ItemsBackedUp, progress.TotalItems = items, max(items, c.expected.Load())
	}
}

func (c *collector) addVolumes(volumes []v1alpha1.VolumeBackup) {
	slices.SortFunc(volumes, func(a, b v1alpha1.VolumeBackup) int {
		return cmp.Or(cmp.Compare(a.Spec.Namespace, b.Spec.Namespace), cmp.Compare(a.Spec.ClaimName, b.Spec.ClaimName))
	})
	named := byName(volumes)
	for _, volume := range volumes {
		key := kube.Key{Resource: kube.Claims, Namespace: volume.Spec.Namespace, Name: volume.Spec.ClaimName}
		c.created.Insert(key)
		claim, state := kube.Claim.Describe(key.Namespace, key.Name), volume.Status
		switch data, saved := savedData(&volume, named); {
		case saved:
			c.saved[key] = len(c.manifest.Volumes)
			c.manifest.Volumes = append(c.manifest.Volumes, data)
			if volume.Spec.CopiedBy == "" {
				c.addLostFiles(claim, state.RunStatus)
			}
			if data.Snapshot != nil {
				c.noteUnmoved(claim, volume.Spec, *data.Snapshot)
			}
		case state.Phase == v1alpha1.PhaseSkipped:
			c.problems.Warnf(claim, savingData, "%s", state.FailureReason)
		default:
			c.problems.Errorf(claim, savingData, "%s", cmp.Or(state.FailureReason, "its copy was deleted"))
		}
	}
	c.manifest.Claims = max(c.backup.Status.Progress.TotalVolumes, int64(len(volumes)))
	if lost := c.backup.Status.Progress.TotalVolumes - int64(len(volumes)); lost > 0 {
		c.problems.Errorf("Backup "+c.backup.Name, "save volumes", "%d of its VolumeBackups were deleted", lost)
	}
}

func (c *collector) addLostFiles(claim string, copied v1alpha1.RunStatus) {
	for _, problem := range copied.Problems {
		c.problems.Errorf(claim, savingData, "%s is left out: %s", problem.Object, problem.Message)
	}
	if more := int(copied.Errors) - len(copied.Problems); more > 0 {
		c.problems.Errorf(claim, savingData, "%d more files are left out", more)
	}
}

func (c *collector) write(ctx context.Context, folder archive.Folder) error {
	resources, err := c.discover(ctx)
	if err != nil {
		return err
	}
	omitted := omissions{}
	take := func(w *archive.Writer, o kube.Object) error {
		if o.Resource.ID == kube.Pods && c.savesVolumes() && hasUnsavedData(o) {
			omitted.note(&c.problems, o, "it has a volume that is no claim, and only claims' data is saved")
		}
		return c.take(w, o)
	}
	err = folder.WriteObjects(ctx, &c.manifest, func(w *archive.Writer) error {
		return selection.Walk{
			Filter: c.filter, Source: c.Cluster, Resources: resources, Saving: true,
			Take:       func(o kube.Object) error { return take(w, o) },
			Expect:     func(count int64) { c.expected.Store(c.items.Load() + count) },
			Unlistable: c.unlistable,
			LeftOut:    func(o kube.Object, why string) { omitted.note(&c.problems, o, why) },
		}.Run(ctx)
	})
	if err != nil {
		return err
	}
	omitted.summarize(&c.problems)
	c.warnIfKeyIsUnused(ctx, folder.Store)
	overflow, err := folder.Results(ctx, string(c.backup.UID))
	if err != nil {
		return err
	}
	m, state := &c.manifest, &c.backup.Status
	m.UID, m.Cluster = string(c.backup.UID), state.Cluster
	m.Schedule, m.Spec = c.backup.Labels[v1alpha1.LabelSchedule], c.backup.Spec
	m.Started, m.Completed, m.Phase = *state.StartTimestamp, metav1.Now(), v1alpha1.PhaseCompleted
	m.Problems = c.problems.With(slices.Concat(state.Problems, overflow))
	if len(m.Problems) > 0 && m.Problems[0].Severity == v1alpha1.SeverityError {
		m.Phase = v1alpha1.PhasePartiallyFailed
	}
	return folder.WriteManifest(ctx, m)
}

// warnIfKeyIsUnused notices a Backend that has lost its repository, as by the apply of an old manifest.
func (c *collector) warnIfKeyIsUnused(ctx context.Context, store archive.Store) {
	if store.Repository != nil {
		return
	}
	if recipient, err := store.FirstRecipient(ctx); err == nil {
		c.problems.Warnf("Backup "+c.backup.Name, "encrypt", "it is in the clear, since Backend %s has no repository, "+
			"though its store has been encrypted for %.70q", store.Backend.Name, recipient)
	}
}

func (c *collector) unlistable(r *kube.Resource, namespace string, err error) {
	object := strings.TrimSuffix(r.ID+" in "+namespace, " in ")
	if apierrors.IsNotFound(err) {
		c.problems.Warnf(object, "list", "the kind was removed while the backup ran")
	} else {
		c.problems.Errorf(object, "list", "%v", err)
	}
}

// discover returns the cluster's kinds, and notes what the filters name in vain.
func (c *collector) discover(ctx context.Context) ([]*kube.Resource, error) {
	found, err := c.Cluster.Discover()
	if err != nil {
		return nil, err
	}
	for _, group := range found.Skipped {
		c.problems.Warnf(group, "discover", "the API group does not answer, so its objects are left out")
	}
	included, excluded := c.filter.UnknownKinds(found.Resources)
	for _, kind := range included {
		c.problems.Errorf(kind, "filter", "includeResources names it, and the cluster has no such kind")
	}
	for _, kind := range excluded {
		c.problems.Warnf(kind, "filter", "excludeResources names it, and the cluster has no such kind")
	}
	return found.Resources, c.checkNamespaces(ctx)
}

func (c *collector) checkNamespaces(ctx context.Context) error {
	spec, chosen := c.backup.Spec, c.backup.Status.Namespaces
	for _, name := range chosen.Excluded {
		c.problems.Warnf("Namespace "+name, "skip",
			"it is labelled exclude-from-backup or being deleted, so all that it contains is left out")
	}
	if spec.NamespaceSelector != nil && len(chosen.Selected)+len(chosen.Excluded) == 0 {
		c.problems.Errorf("Backup "+c.backup.Name, "filter", "namespaceSelector matches no namespace")
	}
	for _, name := range spec.IncludeNamespaces {
		if name == "*" || slices.Contains(chosen.Excluded, name) {
			continue
		}
		switch _, exists, err := c.Cluster.Find(ctx, kube.Namespace, "", name); {
		case err != nil:
			return err
		case !exists:
			c.problems.Errorf("Namespace "+name, "filter", "includeNamespaces names it, and it does not exist")
		case !c.filter.CoversNamespace(name):
			c.problems.Warnf("Namespace "+name, "filter", "includeNamespaces names it, and another filter does not")
		}
	}
	return nil
}

func (c *collector) take(w *archive.Writer, o kube.Object) error {
	if o.Terminating() {
		c.problems.Warnf(o.String(), "archive", "it is being deleted, and is backed up because it is still in use")
		var err error
		if o, err = o.Undeleted(); err != nil {
			return err
		}
	}
	switch err := w.Add(o); {
	case errors.Is(err, archive.ErrNotArchivable) && o.Resource.ListOnly:
		c.problems.Warnf(o.String(), "archive", "%v", err) // No restore would have created it.
		return nil
	case errors.Is(err, archive.ErrNotArchivable):
		c.problems.Errorf(o.String(), "archive", "%v", err)
		return nil
	case err != nil:
		return err
	}
	if o.Resource.ID == kube.Claims && c.savesVolumes() && !c.created.Has(o.Key()) {
		c.problems.Warnf(o.String(), savingData, "it came after the volumes were saved")
	}
	if i, ok := c.saved[o.Key()]; ok {
		volume := &c.manifest.Volumes[i]
		volume.Share, volume.Access = o.Share(), archive.ReadWrite
		if slices.Equal(o.Texts("spec.accessModes"), []string{"ReadOnlyMany"}) {
			volume.Access = archive.ReadOnly
		}
	}
	c.items.Add(1)
	return nil
}
