package restorer

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	shareplan "github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

// copiesPerBackend counts for each Backend, so that one which hangs holds up no other.
const copiesPerBackend = 4

func describePolicy(policy v1alpha1.DataPolicy) string {
	switch policy {
	case v1alpha1.DataFillMissing:
		return "the files that it lacks"
	case v1alpha1.DataOverwrite:
		return "the backup's files, in place of its own"
	default:
		return "the backup's files if it is empty"
	}
}

// locate finds each destination's place, and sorts from wide to narrow. Otherwise a folder that was filled first would
// make its volume seem in use. Of two ways to one place, a Backend with a Secret is the likelier to be able to write.
func (r *Restorer) locate(ctx context.Context, destinations []*destination) error {
	secrets := map[*destination]string{}
	for _, d := range destinations {
		if d.place = d.volume; len(destinations) == 1 {
			break
		}
		backend, _, err := r.Cluster.Find(ctx, backendResource, "", d.volume.Backend)
		if err != nil {
			return err
		}
		d.place.Backend = cmp.Or(backend.Text("status.id"), d.volume.Backend)
		secrets[d] = backend.Text("spec.secretRef")
	}
	slices.SortStableFunc(destinations, func(a, b *destination) int {
		return cmp.Or(cmp.Compare(a.volume.Path, b.volume.Path), cmp.Compare(secrets[b], secrets[a]))
	})
	return nil
}

func (r *Restorer) fillAll(ctx context.Context, destinations []*destination) error {
	if err := r.locate(ctx, destinations); err != nil {
		return err
	}
	outcomes := map[*destination]error{}
	for _, d := range destinations {
		var err error
		covered := false
		for wider, outcome := range outcomes {
			// Paths are relative to each claim, so with them a folder has files of its own to get.
			within := wider.place == d.place || contains(wider.place, d.place) && len(r.spec.Paths) == 0
			if within && (outcome == nil || wider.volume.Backend == d.volume.Backend) {
				covered, err = true, outcome
			}
		}
		if !covered {
			var kept bool
			if kept, err = r.fill(ctx, d); !kept {
				outcomes[d] = err
			}
		}
		if err := r.failClaims(err, d.claims...); err != nil {
			return err
		}
	}
	return nil
}

// fill writes into a destination, unless the policy keeps it as it is.
func (r *Restorer) fill(ctx context.Context, d *destination) (kept bool, err error) {
	name, size, policy := d.claims[0].String(), d.saved.Bytes(), r.policyFor(d)
	i := slices.IndexFunc(r.before.Volumes, func(v v1alpha1.RestoredVolume) bool { return v.ShareVolume == d.volume })
	if i >= 0 && r.before.Volumes[i].Filled {
		r.totalBytes.Add(size)
		r.bytes.Add(size)
		r.notePaths(nil)
		return false, nil
	}
	if earlier := r.current.unfinished(d.volume); earlier != "" && policy == v1alpha1.DataFillEmpty {
		if d.saved.Restic == nil { // A Job refuses a volume in which a file may be half written.
			r.Problems.Warnf(name, "restore",
				"Restore %s left its volume half filled, so it gets the files that it lacks", earlier)
		}
	} else if policy == v1alpha1.DataFillEmpty && !d.fresh && i < 0 {
		empty, err := r.isEmpty(ctx, name, d)
		if own, ok := errors.AsType[objectError](err); ok && provider.CodeOf(own.error) == provider.CodeInvalid {
			r.skip(name, "its volume is left as it is, since its Backend cannot read it: "+err.Error())
			return true, nil
		}
		if err != nil {
			return false, err
		}
		if !empty {
			r.keepData(d)
			return true, nil
		}
	}
	r.totalBytes.Add(size)
	if err := r.Record(ctx, v1alpha1.RestoredVolume{ShareVolume: d.volume}); err != nil {
		return false, err
	}
	if overwrite := policy == v1alpha1.DataOverwrite; d.saved.Restic != nil {
		err = r.moveBack(ctx, d, overwrite, i >= 0)
	} else {
		err = r.withCopier(ctx, name, d.volume.Backend, func(ctx context.Context, c copier) error {
			return r.copyBack(ctx, c, d, overwrite)
		})
	}
	if err != nil {
		return false, err
	}
	return false, r.Record(ctx, v1alpha1.RestoredVolume{ShareVolume: d.volume, Filled: true})
}

// policyFor keeps the restore of a reader from rolling back what a writer has written.
func (r *Restorer) policyFor(d *destination) v1alpha1.DataPolicy {
	policy := cmp.Or(r.spec.DataPolicy, v1alpha1.DataFillEmpty)
	if policy != v1alpha1.DataOverwrite || slices.ContainsFunc(d.claims, func(c *shareClaim) bool {
		return c.handling() == copied || c.access == shareplan.Write || r.namesOne(kube.Claim, c.key.Name)
	}) {
		return policy
	}
	r.Problems.Warnf(d.claims[0].String(), "restore", "it only reads its volume, which gets no more than the files "+
		"that it lacks; to overwrite, restore a writer's claim, or name this one in includeResources")
	return v1alpha1.DataFillMissing
}

func (r *Restorer) keepData(d *destination) {
	const remedy = "set dataPolicy to FillMissing or Overwrite, or restore into another namespace"
	for _, c := range d.claims {
		switch {
		case r.plan.recovered.Has(c.share): // The Share's own warning says so.
		case c.handling() == copied:
			r.skip(c.String(), "it has the files of an earlier restore; remove that with orlop restore undo, "+remedy)
		default:
			r.skip(c.String(), "Share "+c.share+" grants it, with the data as it is now; to get the backup's, "+remedy)
		}
	}
}

// copier is one attempt's means to reach a volume.
type copier struct {
	provider.VolumeCopier
	backend  provider.Backend
	progress func(bytes int64)
}

func (r *Restorer) withCopier(
	ctx context.Context, object, backend string, attempt func(context.Context, copier) error,
) error {
	r.mu.Lock()
	if r.copySlots[backend] == nil {
		r.copySlots[backend] = semaphore.NewWeighted(copiesPerBackend)
	}
	copySlots := r.copySlots[backend]
	r.mu.Unlock()
	if err := copySlots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer copySlots.Release(1)
	return r.retry(ctx, object, func(ctx context.Context, progress func(int64)) (err error) {
		c := copier{progress: progress}
		if c.VolumeCopier, c.backend, err = r.Copier(ctx, backend); err != nil {
			return err
		}
		return attempt(ctx, c)
	})
}

func (r *Restorer) isEmpty(ctx context.Context, object string, d *destination) (empty bool, err error) {
	if d.saved.Restic != nil {
		return r.probe(ctx, d)
	}
	volume := d.volume
	err = r.withCopier(ctx, object, volume.Backend, func(ctx context.Context, c copier) error {
		data, err := c.CopyOut(ctx, provider.CopyOutRequest{
			Backend: c.backend, Volume: volume.Volume, Path: volume.Path,
		})
		if err != nil {
			return err
		}
		defer data.Body.Close()
		if empty = data.Bytes == 0; empty {
			empty, err = hasNoFile(archive.Metered(data.Body, c.progress))
		}
		return err
	})
	return empty, err
}

func hasNoFile(data io.Reader) (bool, error) {
	for entries := tar.NewReader(data); ; {
		header, err := entries.Next()
		if err == io.EOF { // Only a bare EOF is an end.
			return true, nil
		}
		if err != nil || header.Typeflag != tar.TypeDir {
			return false, err
		}
	}
}

func (r *Restorer) copyBack(ctx context.Context, c copier, d *destination, overwrite bool) error {
	var sent atomic.Int64
	options := archive.ReadOptions{Paths: r.spec.Paths, Progress: func(n int64) {
		sent.Add(n)
		r.bytes.Add(n)
		c.progress(n)
	}}
	absent, err := r.Folder.ReadVolume(ctx, d.saved, options, func(body io.Reader) error {
		counts, err := c.CopyBack(ctx, provider.CopyBackRequest{
			Backend: c.backend, Volume: d.volume.Volume, Path: d.volume.Path, Body: body, Overwrite: overwrite,
		})
		if err == nil && overwrite && counts.Skipped > 0 {
			return provider.Errorf(provider.CodeUnsupported, "the provider of Backend %s cannot overwrite, "+
				"and has left %d files as they were; upgrade it", d.volume.Backend, counts.Skipped)
		}
		return err
	})
	if r.bytes.Add(-sent.Load()); err == nil {
		r.bytes.Add(d.saved.File.ExpandedSize)
		r.notePaths(absent)
	}
	return err
}

// notePaths takes the paths that one claim's data lacked, and keeps those that all claims have lacked.
func (r *Restorer) notePaths(absent []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.copiedAny {
		absent = slices.DeleteFunc(absent, func(path string) bool { return !slices.Contains(r.absentPaths, path) })
	}
	r.copiedAny, r.absentPaths = true, absent
}

func (r *Restorer) reportPaths() {
	for _, path := range r.absentPaths {
		r.Problems.Errorf("Backup "+r.Manifest.Name, "filter",
			"paths names %q, and no claim that was filled had it", path)
	}
}
