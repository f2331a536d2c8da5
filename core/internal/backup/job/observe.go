package job

import (
	"context"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
)

// notePendingWork notes what an observing instance would do with a job. No stage is tried,
// since each builds on the writes of the last.
func notePendingWork(ctx context.Context, object client.Object, run *v1alpha1.RunStatus) {
	marks, deleted := object.GetAnnotations(), object.GetDeletionTimestamp() != nil
	switch {
	case apply.Paused(object):
	case deleted && marks[v1alpha1.AnnotationDeleteArchive] == "true":
		effect.Would(ctx, effect.Change{
			Action: "delete", Kind: "Archive", Name: object.GetName(), Reason: "its Backup is deleted with its files",
		})
	case !deleted && !run.Phase.Final() && marks[v1alpha1.AnnotationImported] == "":
		note(ctx, "run", object, "it has not finished")
	}
}

func note(ctx context.Context, action string, object client.Object, why string) {
	kind := reflect.TypeOf(object).Elem().Name()
	effect.Would(ctx, effect.Change{Action: action, Kind: kind, Name: object.GetName(), Reason: why})
}

// observingClient lets Schedules and the sync of stores run as they are in an observing
// instance. It notes the Backups that they would create or delete, and sends nothing.
type observingClient struct{ client.Client }

func (observingClient) Create(ctx context.Context, backup client.Object, _ ...client.CreateOption) error {
	why := "its Schedule is due"
	if backup.GetAnnotations()[v1alpha1.AnnotationImported] != "" {
		why = "a store has its archive"
	}
	note(ctx, "create", backup, why)
	return nil
}

// Patch marks a Backup for the deletion that follows.
func (observingClient) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	return nil
}

func (observingClient) Delete(ctx context.Context, backup client.Object, _ ...client.DeleteOption) error {
	why := "its archive has gone"
	if backup.GetAnnotations()[v1alpha1.AnnotationDeleteArchive] == "true" {
		why = "its Schedule keeps it no longer"
	}
	note(ctx, "delete", backup, why)
	return nil
}
