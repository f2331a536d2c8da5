// Package undo removes what a restore made, which it finds by the Restore's label.
package undo

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/restorer"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
)

const restores = "restores.orlop.dev"

// Plan is what to delete.
type Plan struct {
	Steps   []Step
	cluster *kube.Cluster
	restore string
}

// Step is one object.
type Step struct {
	Object kube.Object
	// Keep says that deleting it would take along what the restore did not make.
	Keep bool
	Note string
}

// stage orders deletions. Each is waited for, since a Share needs its Backend and Secret in order to go.
func stage(kind *kube.Resource) int {
	switch {
	case kind.ID == restores:
		return 4
	case kind.ID == kube.Shares:
		return 1
	case kind.ID == kube.Backends:
		return 2
	case rewrite.Foundation(kind):
		return 3
	}
	return 0
}

// Find lists what the Restore of that name made.
func Find(ctx context.Context, cluster *kube.Cluster, restore string) (*Plan, error) {
	discovery, err := cluster.Discover()
	if err != nil {
		return nil, err
	}
	p := &Plan{cluster: cluster, restore: restore}
	kinds := slices.DeleteFunc(slices.Clone(discovery.Resources),
		func(kind *kube.Resource) bool { return kind.ListOnly })
	slices.SortFunc(kinds, func(a, b *kube.Resource) int { return rewrite.Compare(b, a) })
	slices.SortStableFunc(kinds, func(a, b *kube.Resource) int { return stage(a) - stage(b) })
	for _, kind := range kinds {
		query := kube.Query{Labels: v1alpha1.LabelRestore + "=" + restorer.Label(restore)}
		if kind.ID == restores {
			query.Labels = ""
		}
		err := cluster.List(ctx, kind, query, func(o kube.Object) error {
			if kind.ID == restores && o.Name != restore || kind.ID != restores && !p.made(o) {
				return nil
			}
			step, err := p.planStep(ctx, kube.Parse(kind, strings.Clone(o.JSON)), discovery)
			p.Steps = append(p.Steps, step)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", kind.ID, err)
		}
	}
	if len(p.Steps) == 0 {
		return nil, fmt.Errorf("there is no Restore %s, and nothing has its label", restore)
	}
	return p, nil
}

// made asks for the annotation too, since controllers copy labels.
func (p *Plan) made(o kube.Object) bool {
	return o.Annotation(v1alpha1.AnnotationRestoreName) == p.restore
}

func isCopy(share kube.Object) bool { return share.Annotation(v1alpha1.AnnotationCopyOf) != "" }

func (p *Plan) planStep(ctx context.Context, o kube.Object, discovery kube.Discovery) (step Step, err error) {
	step.Object = o
	// keepFor keeps the object if it holds another that passes a test.
	keepFor := func(kind *kube.Resource, namespace string, foreign func(kube.Object) bool) error {
		return p.cluster.List(ctx, kind, kube.Query{Namespace: namespace}, func(other kube.Object) error {
			if !p.made(other) && !other.Terminating() && foreign(other) {
				step.Keep, step.Note = true, "the restore did not make "+other.String()
			}
			return nil
		})
	}
	switch o.Resource.ID {
	case kube.Shares:
		if step.Note = "its data stays"; isCopy(o) {
			step.Note = "with its volume"
		}
	case kube.Claims:
		step.Note = "with its volume, unless that is retained"
		if name := o.Text("spec.volumeName"); name != "" {
			var volume kube.Object
			volume, _, err = p.cluster.Find(ctx, kube.Volume, "", name)
			older := volume.Meta("creationTimestamp") < o.Meta("creationTimestamp") && !p.made(volume)
			if older && volume.Text("spec.persistentVolumeReclaimPolicy") == "Delete" {
				step.Keep, step.Note = true, "the restore did not make "+volume.String()+", which would go with it"
			}
		}
	case kube.Namespaces:
		step.Note = "with all that is in it"
		err = keepFor(kube.Claim, o.Name, func(claim kube.Object) bool { return claim.Share() == "" })
		if slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Keep && s.Object.Namespace == o.Name }) {
			step.Keep, step.Note = true, "something in it is kept"
		}
	case kube.CRDs:
		if i := slices.IndexFunc(discovery.Resources, func(kind *kube.Resource) bool {
			return kind.ID == o.Name
		}); i >= 0 {
			err = keepFor(discovery.Resources[i], "", func(kube.Object) bool { return true })
		}
	}
	return step, err
}

// Run deletes, and waits until ctx ends for the objects to go.
func (p *Plan) Run(ctx context.Context) error {
	var deleted []kube.Object
	for _, step := range p.Steps {
		if step.Keep {
			continue
		}
		if len(deleted) > 0 && stage(deleted[0].Resource) != stage(step.Object.Resource) {
			if err := p.await(ctx, deleted); err != nil {
				return err
			}
			deleted = nil
		}
		if err := p.delete(ctx, step.Object); err != nil {
			return fmt.Errorf("delete %s: %w", step.Object, err)
		}
		deleted = append(deleted, step.Object)
	}
	return p.await(ctx, deleted)
}

// delete leaves a volume to the share controller, which deletes one only if that Share made it and nobody else uses it.
func (p *Plan) delete(ctx context.Context, o kube.Object) error {
	if o.Resource.ID == kube.Shares {
		policy := v1alpha1.DeletionPolicyRetain
		if isCopy(o) {
			policy = v1alpha1.DeletionPolicyDelete
		}
		patch := fmt.Appendf(nil, `{"metadata":{"uid":%q},"spec":{"deletionPolicy":%q}}`, o.Meta("uid"), policy)
		if err := p.cluster.Patch(ctx, o, patch); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	return p.cluster.Delete(ctx, o)
}

func (p *Plan) await(ctx context.Context, objects []kube.Object) error {
	for _, o := range objects {
		lastError := "see its finalizers"
		err := kube.Poll(ctx, math.MaxInt64, func() (bool, error) {
			live, found, err := p.cluster.Find(ctx, o.Resource, o.Namespace, o.Name)
			if message := live.Text(`status.conditions.#(type=="Ready").message`); message != "" {
				lastError = message
			}
			return !found || live.Meta("uid") != o.Meta("uid"), err
		})
		if err != nil {
			return fmt.Errorf("%s has not gone (%s): %w", o, lastError, err)
		}
	}
	return nil
}
