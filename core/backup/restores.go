package backup

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/report"
	"github.com/orlop-storage/orlop/core/internal/backup/restorer"
)

// CreateRestore orders a restore, if its spec is sound.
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
	// Steps are in the order that they would be taken.
	Steps    []Step             `json:"steps"`
	Problems []v1alpha1.Problem `json:"problems,omitempty"`
}

// Step is what would happen to one object.
type Step struct {
	// Action is create, update, keep, skip or copy.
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
	var preview Preview
	run, err := restorer.New(restorer.Options{
		Restore: &v1alpha1.Restore{Spec: spec}, Cluster: cluster, Folder: found.Folder, Manifest: found.Manifest,
		DryRun: func(action restorer.Action, object, note string) {
			preview.Steps = append(preview.Steps, Step{Action: string(action), Object: object, Note: note})
		},
	})
	if err != nil {
		return Preview{}, err
	}
	defer run.Close()
	err = run.Preview(ctx)
	preview.Problems = run.Problems.With(nil)
	return preview, err
}
