package preview

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backends"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/controller/schedule"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/restorer"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/share/survey"
	"github.com/orlop-storage/orlop/core/internal/source/rendering"
	"github.com/orlop-storage/orlop/core/provider"
)

var (
	backendKind = v1alpha1.GroupVersion.WithKind("Backend")
	backupKind  = v1alpha1.GroupVersion.WithKind("Backup")
)

// checkOwners validates Backends, Schedules, Backups and Restores, as their controllers would.
func (s *session) checkOwners(ctx context.Context) error {
	return errors.Join(
		checkEach(ctx, s, backendKind, s.checkBackend),
		checkEach(ctx, s, v1alpha1.GroupVersion.WithKind("Schedule"), s.checkSchedule),
		checkEach(ctx, s, backupKind, s.checkBackup),
		checkEach(ctx, s, v1alpha1.GroupVersion.WithKind("Restore"), s.checkRestore),
	)
}

// checkEach checks the objects of a kind that are in the files, or name a Backend that is.
func checkEach[T any](
	ctx context.Context, s *session, kind schema.GroupVersionKind,
	check func(context.Context, rendering.Ref, *T) []error,
) error {
	if !s.whole && len(s.world.files[kind.GroupKind()])+len(s.world.files[backendKind.GroupKind()]) == 0 {
		return nil
	}
	objects, err := s.owners(ctx, kind, nil)
	for _, object := range objects {
		ref := rendering.RefOf(object)
		covered := s.whole || s.inFiles(ref) || s.inFiles(backendRef(backendOf(object)))
		if !covered || object.GetDeletionTimestamp() != nil || !s.serves(object) {
			continue
		}
		typed, err := decode[T](object)
		if err != nil {
			return err
		}
		for _, fault := range check(ctx, ref, typed) {
			s.fail(ref, fault)
		}
	}
	return err
}

func backendRef(name string) rendering.Ref {
	return rendering.Ref{Kind: backendKind.GroupKind(), Name: name}
}

func backendOf(object *unstructured.Unstructured) string {
	name, named, _ := unstructured.NestedString(object.Object, "spec", "backend")
	if !named {
		name, _, _ = unstructured.NestedString(object.Object, "spec", "template", "backend")
	}
	return name
}

// unlessOffline takes an error about a missing Backend or provider. Offline it warns and returns nil,
// since nothing is rendered from what is missing, and the cluster may have it.
func (s *session) unlessOffline(ref rendering.Ref, err error) error {
	if !s.offline() {
		return err
	}
	s.warnf(ref, "%v", err)
	return nil
}

// checkBackend goes as far as it can without logging in.
func (s *session) checkBackend(ctx context.Context, ref rendering.Ref, backend *v1alpha1.Backend) []error {
	if backend.Spec.Repository != nil {
		s.jobImages = []string{s.options.MoverImage()}
	}
	entry, err := s.providers.Get(backend.Spec.Provider)
	if err != nil {
		return []error{s.unlessOffline(ref, err)}
	}
	if _, err := entry.Repositories(); err != nil && backend.Spec.Repository != nil {
		return []error{fmt.Errorf("repository: %w", err)}
	}
	if _, err := entry.Checker(); err != nil {
		return []error{err}
	}
	if secret := backend.Spec.SecretRef; secret != nil {
		s.warnIfMissing(ctx, ref, *secret)
	}
	if repository := backend.Spec.Repository; repository != nil {
		s.warnIfMissing(ctx, ref, repository.KeySecretRef)
	}
	volumes, err := entry.Volumes()
	if err != nil {
		return nil
	}
	// PlanVolume is the only pure method that checks the configuration, so call it for an empty Share.
	anyShare := &plan.Share{
		Terms:   plan.Compile(s.instance, &v1alpha1.Share{ObjectMeta: metav1.ObjectMeta{Name: "any-share"}}),
		Backend: backends.Describe(backend),
	}
	_, err = volumes.PlanVolume(ctx, anyShare.Probe(plan.AnyTenant))
	if fault, ok := errors.AsType[*provider.Error](err); ok && strings.HasPrefix(fault.Field+".", "config.") {
		return []error{err}
	}
	return nil
}

// warnIfMissing looks for a Secret that a Backend in the files needs. It says nothing if it may not read it.
func (s *session) warnIfMissing(ctx context.Context, backend rendering.Ref, secret v1alpha1.SecretReference) {
	if s.offline() || !s.inFiles(backend) {
		return
	}
	if err := (reader{s}).Get(ctx, client.ObjectKey(secret), &corev1.Secret{}); apierrors.IsNotFound(err) {
		s.warnf(backend, "it is not ready until Secret %s/%s exists", secret.Namespace, secret.Name)
	}
}

// checkStore says why a Backend cannot take a new backup or, given nil, cannot be restored from.
func (s *session) checkStore(
	ctx context.Context, ref rendering.Ref, field, name string, backup *v1alpha1.BackupSpec,
) error {
	object, err := s.world.get(ctx, backendKind, "", name)
	if err != nil {
		return err
	}
	if object == nil || !s.instance.Served().Matches(labelsOf(object)) {
		return s.unlessOffline(ref, survey.ErrBackendMissing(field, name))
	}
	backend, err := decode[v1alpha1.Backend](object)
	if err != nil {
		return err
	}
	entry, err := s.providers.Get(backend.Spec.Provider)
	if err != nil {
		return s.unlessOffline(ref, err)
	}
	if _, err := entry.Archives(); err != nil || backup == nil {
		return err
	}
	store := archive.Store{Backend: backends.Describe(backend), ReadOnly: backend.Spec.ReadOnly}
	return job.CheckStore(*backup, store, backend.Spec.Repository != nil)
}

func (s *session) checkSchedule(ctx context.Context, ref rendering.Ref, object *v1alpha1.Schedule) []error {
	expired, err := schedule.Foresee(ctx, reader{s}, s.instance, object, time.Now())
	for i := range expired {
		before, err := s.encode(&expired[i])
		if err != nil {
			return []error{err}
		}
		w := s.record(ref, Delete, before, nil)
		w.reason = "it is past the Schedule's retention"
		w.affect(DeletesData, "its archive and snapshots go, since "+w.reason)
	}
	if err != nil && status.Waiting(status.Explain(err).Reason) {
		return []error{err}
	}
	template := &object.Spec.Template
	return []error{err, s.checkStore(ctx, ref, "spec.template.backend", template.Backend, template)}
}

func (s *session) checkBackup(ctx context.Context, ref rendering.Ref, backup *v1alpha1.Backup) []error {
	if backup.Status.Phase.Final() || backup.Annotations[v1alpha1.AnnotationImported] != "" {
		return nil
	}
	_, _, err := job.Compile(backup.Spec)
	return []error{err, s.checkStore(ctx, ref, "spec.backend", backup.Spec.Backend, &backup.Spec)}
}

func (s *session) checkRestore(ctx context.Context, ref rendering.Ref, restore *v1alpha1.Restore) []error {
	if restore.Status.Phase.Final() {
		return nil
	}
	faults := []error{restorer.Validate(restore.Spec)}
	if restore.Spec.Backend != "" {
		faults = append(faults, s.checkStore(ctx, ref, "spec.backend", restore.Spec.Backend, nil))
	}
	if faults[0] == nil && !s.offline() {
		s.warnf(ref, "the plan does not show what it restores; `orlop restore create --dry-run` does")
	}
	return faults
}
