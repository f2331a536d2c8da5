package backup

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
	"github.com/orlop-storage/orlop/core/internal/backup/restorer"
	"github.com/orlop-storage/orlop/core/internal/backup/undo"
)

// CreateRestore creates a Restore, if its spec is valid.
func (c *Client) CreateRestore(ctx context.Context, restore *v1alpha1.Restore) error {
	if err := restorer.Validate(restore.Spec); err != nil {
		return err
	}
	restore.Labels = labels.Merge(job.LabelsFor(c.instance), restore.Labels)
	return c.objects.Create(ctx, restore)
}

// FollowRestore is [Client.Follow] for a Restore.
func (c *Client) FollowRestore(ctx context.Context, restore *v1alpha1.Restore, seen func()) error {
	return c.follow(ctx, restore, func(err error) (bool, error) {
		seen()
		return restore.Status.Phase.Final(), err
	})
}

// GetRestore returns a Restore.
func (c *Client) GetRestore(ctx context.Context, name string) (*v1alpha1.Restore, error) {
	restore := &v1alpha1.Restore{}
	return restore, c.objects.Get(ctx, client.ObjectKey{Name: name}, restore)
}

// RestoreProblems returns all of a Restore's problems. It reads the store.
func (c *Client) RestoreProblems(ctx context.Context, restore *v1alpha1.Restore) ([]v1alpha1.Problem, error) {
	if restore.Status.Backend == "" {
		return restore.Status.Problems, nil
	}
	store, err := c.open(ctx, restore.Status.Backend)
	if err != nil {
		return nil, err
	}
	stored, err := store.Folder(restore.Status.BackupName).Results(ctx, string(restore.UID))
	return report.Of(stored).With(restore.Status.Problems), err
}

// Preview is what a restore would do.
type Preview struct {
	// Backup names the backup that would be restored.
	Backup string `json:"backup"`
	// Steps are in the order that they would be taken.
	Steps    []Step             `json:"steps"`
	Problems []v1alpha1.Problem `json:"problems,omitempty"`
}

// Step is what would happen to one object.
type Step struct {
	// Action is create, update, keep, skip, copy or delete.
	Action string `json:"action"`
	Object string `json:"object"`
	Note   string `json:"note,omitempty"`
}

// PreviewRestore runs a restore's own code, but only reads. It reads the store.
// What admission would refuse does not show.
func (c *Client) PreviewRestore(ctx context.Context, spec v1alpha1.RestoreSpec) (Preview, error) {
	if err := restorer.Validate(spec); err != nil {
		return Preview{}, err
	}
	found, err := c.find(ctx, spec)
	if err != nil {
		return Preview{}, err
	}
	cluster, err := kube.Connect(c.config)
	if err != nil {
		return Preview{}, err
	}
	preview := Preview{Backup: found.Folder.Name}
	run, err := restorer.New(restorer.Options{
		Restore: &v1alpha1.Restore{Spec: spec}, Cluster: cluster, Folder: found.Folder, Manifest: found.Manifest,
		Instance: c.instance,
		DryRun: func(action restorer.Action, object, note string) {
			preview.Steps = append(preview.Steps, Step{Action: string(action), Object: object, Note: note})
		},
	})
	if err != nil {
		return Preview{}, err
	}
	defer run.Close()
	err = run.Preview(ctx)
	preview.Problems = run.Problems.With(found.Warnings)
	return preview, err
}

// Undo is the removal of what a restore made.
type Undo struct {
	// Steps say of each object whether it is to be deleted or kept, in the order of deletion.
	Steps []Step
	plan  *undo.Plan
}

// PlanUndo finds what the Restore of that name made, whether or not the Restore still exists.
func (c *Client) PlanUndo(ctx context.Context, name string) (*Undo, error) {
	restore, err := c.GetRestore(ctx, name)
	if client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if !apierrors.IsNotFound(err) && !restore.Status.Phase.Final() {
		return nil, fmt.Errorf("the Restore %s has not ended; wait for it, or stop it with kubectl delete", name)
	}
	cluster, err := kube.Connect(c.config)
	if err != nil {
		return nil, err
	}
	plan, err := undo.Find(ctx, cluster, name)
	if err != nil {
		return nil, err
	}
	planned := &Undo{plan: plan}
	for _, step := range plan.Steps {
		action := "delete"
		if step.Keep {
			action = "keep"
		}
		planned.Steps = append(planned.Steps, Step{Action: action, Object: step.Object.String(), Note: step.Note})
	}
	return planned, nil
}

// Run deletes the objects, the volumes that were made for copies, and last the Restore. It may be repeated.
func (u *Undo) Run(ctx context.Context) error { return u.plan.Run(ctx) }
