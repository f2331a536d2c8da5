package job

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/paging"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// Finder finds backups, for the controller and the command line alike.
type Finder struct {
	// Objects has no cache, since a Restore may be applied together with what it needs.
	Objects   client.Reader
	Instance  apply.Instance
	Providers *catalog.Catalog
	Open      func(ctx context.Context, backend string) (archive.Store, error)
}

// Found is a backup in a store.
type Found struct {
	Folder   archive.Folder
	Manifest *archive.Manifest
	// Warnings name the newer backups of a Schedule that were passed over, and the stores that could not be read.
	Warnings []v1alpha1.Problem
}

// Find returns the backup that a Restore asks for. While a store cannot be read
// or the backup is being made, the error is one to wait on.
func (f Finder) Find(ctx context.Context, spec v1alpha1.RestoreSpec) (Found, error) {
	backend, err := f.backendOf(ctx, spec)
	if err != nil {
		return Found{}, err
	}
	if backend != "" {
		return f.In(ctx, backend, spec)
	}
	candidates, err := f.stores(ctx)
	if err != nil {
		return Found{}, err
	}
	var found []Found
	var searched []string
	var unread []searchResult
	for _, searchResult := range f.searchAll(ctx, candidates, spec) {
		switch {
		case searchResult.err == nil:
			found, searched = append(found, searchResult.found...), append(searched, searchResult.backend)
		case !NoStore(searchResult.err):
			unread = append(unread, searchResult)
		}
	}
	switch {
	case len(unread) > 0 && len(found) == 0:
		return Found{}, unread[0].err
	case len(searched) == 0:
		return Found{}, status.Waitingf(v1alpha1.ReasonBackendMissing,
			"no Backend of a loaded provider is set up to keep backups; create the one that holds the backup")
	}
	newest, err := f.pick(ctx, found, spec, searched)
	if err != nil {
		return Found{}, err
	}
	for _, searchResult := range unread {
		// Just after a start, a store that is yet to be checked must not count as broken.
		unchecked := errors.Is(searchResult.err, backends.ErrUnchecked)
		if spec.ScheduleName != "" && unchecked && f.lastSeenReady(ctx, searchResult.backend) {
			return Found{}, searchResult.err
		}
		if spec.ScheduleName != "" {
			newest.warnf("Backend "+searchResult.backend, "it cannot be read, so it was passed over")
		}
	}
	return newest, f.checkUnread(ctx, unread, spec.ScheduleName, newest)
}

func (f Finder) lastSeenReady(ctx context.Context, name string) bool {
	var backend v1alpha1.Backend
	err := f.Objects.Get(ctx, client.ObjectKey{Name: name}, &backend)
	return err == nil && status.Ready(backend.Status.CommonStatus).Status != metav1.ConditionFalse
}

// In is Find in one store, whatever Backup objects say.
func (f Finder) In(ctx context.Context, backend string, spec v1alpha1.RestoreSpec) (Found, error) {
	found, err := f.search(ctx, backend, spec)
	if err != nil {
		return Found{}, err
	}
	return f.pick(ctx, found, spec, []string{backend})
}

// NoStore reports whether an error says that a Backend is not set up to keep
// backups, as one that is only for volumes is not.
func NoStore(err error) bool {
	return provider.CodeOf(err) == provider.CodeInvalid || provider.CodeOf(err) == provider.CodeUnsupported
}

func (f Finder) backendOf(ctx context.Context, spec v1alpha1.RestoreSpec) (string, error) {
	var backup v1alpha1.Backup
	if spec.BackupName == "" {
		return spec.Backend, nil
	}
	if err := f.Objects.Get(ctx, client.ObjectKey{Name: spec.BackupName}, &backup); err != nil {
		return spec.Backend, client.IgnoreNotFound(err)
	}
	switch {
	case spec.Backend != "" && spec.Backend != backup.Spec.Backend:
		return spec.Backend, nil
	case backup.Annotations[v1alpha1.AnnotationDeleteArchive] == "true" && backup.DeletionTimestamp != nil:
		return "", &Final{Reason: v1alpha1.ReasonBackupMissing, Message: "Backup " + backup.Name + " is being deleted"}
	case !backup.Status.Phase.Final() && backup.Annotations[v1alpha1.AnnotationImported] == "":
		return "", status.Waitingf(v1alpha1.ReasonBackupMissing, "Backup %s has not finished", backup.Name)
	}
	return backup.Spec.Backend, nil
}

func (f Finder) stores(ctx context.Context) ([]string, error) {
	served := client.MatchingLabelsSelector{Selector: f.Instance.Served()}
	all, err := paging.Items[v1alpha1.Backend](ctx, f.Objects, &v1alpha1.BackendList{}, served)
	if err != nil {
		return nil, fmt.Errorf("list Backends: %w", err)
	}
	var names []string
	for _, backend := range all {
		if IsStore(f.Providers, &backend) {
			names = append(names, backend.Name)
		}
	}
	return names, nil
}

// IsStore reports whether a Backend's provider can keep backups.
func IsStore(providers *catalog.Catalog, backend *v1alpha1.Backend) bool {
	return slices.ContainsFunc(providers.Described(), func(entry *catalog.Entry) bool {
		return entry.Name == backend.Spec.Provider && entry.Can(provider.ServesArchives)
	})
}

func (f Finder) search(ctx context.Context, backend string, spec v1alpha1.RestoreSpec) ([]Found, error) {
	store, err := f.Open(ctx, backend)
	if err != nil {
		return nil, err
	}
	if spec.ScheduleName != "" {
		return scheduledIn(ctx, store, spec.ScheduleName)
	}
	folder := store.Folder(spec.BackupName)
	manifest, err := folder.Manifest(ctx)
	switch {
	case archive.Missing(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("backup %s: %w", spec.BackupName, err)
	}
	return []Found{{Folder: folder, Manifest: manifest}}, nil
}

func (f Finder) pick(ctx context.Context, found []Found, spec v1alpha1.RestoreSpec, searched []string) (Found, error) {
	if len(found) == 0 {
		wanted := "backup named " + spec.BackupName
		if spec.ScheduleName != "" {
			wanted = "Completed backup of Schedule " + spec.ScheduleName
		}
		message := fmt.Sprintf("there is no %s in Backend %s", wanted, strings.Join(searched, " or "))
		return Found{}, &Final{Reason: v1alpha1.ReasonBackupMissing, Message: message}
	}
	if spec.ScheduleName != "" {
		return f.latest(ctx, found, spec)
	}
	for _, other := range found {
		if other.Manifest.UID != found[0].Manifest.UID {
			fault := fmt.Sprintf("Backends %s and %s hold different backups named %s; name the backend",
				found[0].Folder.Backend.Name, other.Folder.Backend.Name, spec.BackupName)
			return Found{}, Invalid([]string{fault})
		}
	}
	return found[0], nil
}

func (f *Found) warnf(object, format string, args ...any) {
	f.Warnings = append(f.Warnings, v1alpha1.Problem{
		Severity: v1alpha1.SeverityWarning, Object: object, Operation: "search", Message: fmt.Sprintf(format, args...),
	})
}

// ImportedBackup returns the Backup object for an archive that has none. labels are the instance's.
func (f Found) ImportedBackup(labels map[string]string) *v1alpha1.Backup {
	backup := &v1alpha1.Backup{Spec: f.Manifest.Spec, ObjectMeta: metav1.ObjectMeta{
		Name: f.Folder.Name, Labels: labels,
		Annotations: map[string]string{v1alpha1.AnnotationImported: f.Manifest.UID},
	}}
	backup.Spec.Backend = f.Folder.Backend.Name
	if f.Manifest.Schedule != "" {
		metav1.SetMetaDataLabel(&backup.ObjectMeta, v1alpha1.LabelSchedule, f.Manifest.Schedule)
	}
	return backup
}
