package restorer

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	shareplan "github.com/orlop-storage/orlop/core/internal/share/plan"
)

// parallelVolumes is high because most of them wait for a claim, or for their Backend's turn.
const parallelVolumes = 256

const copyingBack = "copy its data back"

// VerifyVolumes checks the copies that the restore may use.
func (r *Restorer) VerifyVolumes(ctx context.Context) error {
	files := sets.New[v1alpha1.StoredFile]()
	for _, c := range r.plan.shareClaims {
		if c.whyNoData() == "" && c.saved.File != nil {
			files.Insert(*c.saved.File)
		}
	}
	return parallel(ctx, copiesPerBackend, files.UnsortedList(), r.Folder.VerifyVolume)
}

// Volumes gives the claims of Shares their data. It comes before Resources, so
// that no pod starts on a volume that is half full.
func (r *Restorer) Volumes(ctx context.Context) error {
	// The claims of one volume go together, since their folders may overlap.
	byVolume := map[string][]*shareClaim{}
	for _, c := range r.plan.shareClaims {
		if why := c.whyNoData(); why != "" {
			r.skip(c.String(), why)
			continue
		}
		volume := cmp.Or(c.saved.BackendID, c.saved.Source.Backend) + " " + c.saved.Source.Volume
		byVolume[volume] = append(byVolume[volume], c)
	}
	err := parallel(ctx, r.width(parallelVolumes), slices.Sorted(maps.Keys(byVolume)),
		func(ctx context.Context, volume string) error {
			v := &volumeRestore{Restorer: r, progressed: time.Now()}
			return v.run(ctx, byVolume[volume])
		})
	if err == nil {
		r.reportPaths()
	}
	return err
}

// FailedClaims names the claims whose data did not come back.
func (r *Restorer) FailedClaims() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return sets.List(r.failedClaims)
}

// volumeRestore is the work for the claims that led to one volume.
type volumeRestore struct {
	*Restorer
	// progressed is when a claim was last bound. The timeout for the others counts from then.
	progressed   time.Time
	destinations []*destination
}

// destination is a volume or folder to write into.
type destination struct {
	volume v1alpha1.ShareVolume
	// place is volume with the account's id in place of the Backend, since several Backends may share one.
	place  v1alpha1.ShareVolume
	saved  archive.Volume
	claims []*shareClaim
	// fresh says that this restore made the volume.
	fresh bool
}

// failClaims notes a failure that concerns only these claims, and returns any other.
func (r *Restorer) failClaims(err error, claims ...*shareClaim) error {
	if err == nil {
		return nil
	}
	for _, c := range claims {
		if err := r.recordFailure(c.String(), copyingBack, err); err != nil {
			return err
		}
		r.mu.Lock()
		r.failedClaims.Insert(c.key.Namespace + "/" + c.key.Name)
		r.mu.Unlock()
	}
	return nil
}

func (v *volumeRestore) run(ctx context.Context, claims []*shareClaim) error {
	copies := map[string][]*shareClaim{}
	for _, c := range v.withoutReaders(claims) {
		needsShare, err := v.route(ctx, c)
		if err := v.failClaims(err, c); err != nil {
			return err
		}
		if needsShare {
			copies[v.copyShareName(c)] = append(copies[v.copyShareName(c)], c)
		}
	}
	for _, share := range slices.Sorted(maps.Keys(copies)) {
		if err := v.failClaims(v.provision(ctx, share, copies[share]), copies[share]...); err != nil {
			return err
		}
	}
	return v.fillAll(ctx, v.destinations)
}

// route finds the volume that exists for a claim's data, or reports that it needs a new one.
func (v *volumeRestore) route(ctx context.Context, c *shareClaim) (needsShare bool, err error) {
	handling := c.handling()
	if handling != copied && apply.Paused(v.plan.shares[c.share].Share) {
		v.skip(c.String(), "Share "+c.share+" is paused, so its volume is left as it is")
		return false, nil
	}
	if handling != copied && v.DryRun != nil {
		v.note(Copy, c.String(), "Share "+c.share+" grants it; its volume gets "+describePolicy(v.spec.DataPolicy))
		return false, nil
	}
	if handling == copied && (!c.formerTenant || !c.served || v.DryRun != nil) {
		return v.routeCopy(ctx, c)
	}
	own := c.target
	own.Name = v.plan.shares[c.share].ClaimName(own.Namespace)
	live, err := v.awaitVolume(ctx, own, c.share)
	if err != nil {
		return false, err
	}
	if handling == grantedOwn {
		v.add(c, live, false)
		return false, nil
	}
	// The tenant gets no more than its grant leads to today.
	saved, at, overlaps := overlap(c.saved, live, v.rules.Backend(c.saved.Source.Backend))
	if !overlaps {
		v.skip(c.String(), "Share "+c.share+" now leads to "+describeVolume(live)+
			", and a restore gives no access back; map the namespace to get the backup's data in a new volume")
		return false, nil
	}
	if c.saved = saved; handling == copied {
		return v.routeCopy(ctx, c)
	}
	if own != c.target {
		v.Problems.Warnf(c.String(), "restore", "Share %s now names it %s", c.share, own.Name)
	}
	if mapped := v.rules.Backend(saved.Source.Backend); mapped != at.Backend {
		v.Problems.Warnf(c.String(), "map", "Share %s stays on Backend %s: a restore changes no Share",
			c.share, at.Backend)
	}
	v.add(c, at, false)
	return false, nil
}

// overlap returns the part of the saved data that a live claim leads to, and where that belongs.
func overlap(
	saved archive.Volume, live v1alpha1.ShareVolume, mapped string,
) (archive.Volume, v1alpha1.ShareVolume, bool) {
	source := *saved.Source
	was := source
	if live.Backend == mapped {
		was.Backend = mapped
	}
	if contains(live, was) {
		return saved, was, true
	}
	rest, _ := archive.Within(archive.CleanPath(was.Path), archive.CleanPath(live.Path))
	source.Path = live.Path
	saved.Source, saved.Folder = &source, archive.CleanPath(saved.Folder+"/"+rest)
	return saved, live, contains(was, live)
}

func (v *volumeRestore) routeCopy(ctx context.Context, c *shareClaim) (needsShare bool, err error) {
	live, found, err := v.Cluster.Find(ctx, kube.Claim, c.target.Namespace, c.target.Name)
	if err != nil {
		return false, err
	}
	holder, held := v.plan.shares[live.Share()]
	earlier := held && isCopy(holder.Share)
	ours := earlier && holder.Share.Annotations[v1alpha1.AnnotationRestoreUID] == string(v.Restore.UID)
	// An earlier copy's claim is about to be withdrawn if this restore has re-created its namespace.
	leaving := live.Terminating() || earlier && (!holder.Named().Has(c.target.Namespace) ||
		!v.plan.live.Has(kube.Key{Resource: kube.Namespaces, Name: c.target.Namespace}))
	switch {
	case !found || leaving || live.Share() == v.copyShareName(c):
		v.warnIfWithdrawn(c)
		return true, nil
	case ours: // An earlier release began this restore, and named the Share.
	case !earlier || holder.Share.Annotations[v1alpha1.AnnotationCopyOf] != describeVolume(*c.saved.Source):
		v.keepClaim(c.String())
		return false, nil
	case v.DryRun != nil:
		v.note(Copy, c.String(), "an earlier restore made it; its volume gets "+describePolicy(v.spec.DataPolicy))
		return false, nil
	}
	at, err := v.awaitVolume(ctx, c.target, live.Share())
	if err == nil {
		v.add(c, at, ours)
	}
	return false, err
}

func (r *Restorer) warnIfWithdrawn(c *shareClaim) {
	if share, served := r.plan.shares[c.share]; served && c.key.Namespace != c.target.Namespace {
		existing := r.tenantsOf(share)
		if _, exists := existing[c.key.Namespace]; exists && existing.access(share, c.key.Namespace) == shareplan.None {
			r.Problems.Warnf(c.String(), "restore", "it is a copy of data that Share %s no longer grants %s; "+
				"check who can use the new namespace", c.share, c.key.Namespace)
		}
	}
}

func (v *volumeRestore) provision(ctx context.Context, share string, claims []*shareClaim) error {
	if v.DryRun != nil {
		for _, c := range claims {
			v.note(Copy, c.String(), "into a new volume on Backend "+v.rules.Backend(c.saved.Source.Backend)+
				", under a new Share")
		}
		return nil
	}
	if err := v.createCopyShare(ctx, claims); err != nil {
		return err
	}
	v.progressed = time.Now()
	for _, c := range claims {
		at, err := v.awaitVolume(ctx, c.target, share)
		if err == nil && at.Backend == c.saved.Source.Backend && at.Volume == c.saved.Source.Volume {
			err = failf("the provider of Backend %s gave Share %s no volume of its own, which is a bug in it",
				at.Backend, share)
		}
		if err == nil {
			v.add(c, at, true)
		} else if err := v.failClaims(err, c); err != nil {
			return err
		}
	}
	return nil
}

func (v *volumeRestore) add(c *shareClaim, at v1alpha1.ShareVolume, fresh bool) {
	for _, d := range v.destinations {
		if d.volume == at {
			d.claims = append(d.claims, c)
			return
		}
	}
	v.destinations = append(v.destinations,
		&destination{volume: at, saved: c.saved, claims: []*shareClaim{c}, fresh: fresh})
}

// awaitVolume returns where a Share's claim leads, once it is bound.
func (v *volumeRestore) awaitVolume(ctx context.Context, key kube.Key, share string) (v1alpha1.ShareVolume, error) {
	volume, err := v.awaitPV(ctx, key, share)
	return volume.ShareVolume(), err
}

func (v *volumeRestore) awaitPV(ctx context.Context, key kube.Key, share string) (kube.Object, error) {
	name, start := kube.Claim.Describe(key.Namespace, key.Name), time.Now()
	defer v.setBlocker(name, "")
	var volume kube.Object
	err := kube.Poll(ctx, v.timeout-time.Since(v.progressed), func() (bool, error) {
		claim, found, err := v.Cluster.Find(ctx, kube.Claim, key.Namespace, key.Name)
		if found && !claim.Terminating() && claim.Text("status.phase") == "Bound" {
			volume, found, err = v.Cluster.Find(ctx, kube.Volume, "", claim.Text("spec.volumeName"))
			if found && !volume.Terminating() && volume.Share() == share && volume.ShareVolume().Volume != "" {
				return true, nil
			}
		}
		if time.Since(start) > settleTime {
			v.setBlocker(name, v.readyMessageOf(ctx, share))
		}
		return false, ignoreUnanswered(err)
	})
	if errors.Is(err, kube.ErrTimeout) {
		err = failf("Share %s has no bound claim after %s: %s", share, v.timeout, v.readyMessageOf(ctx, share))
	} else {
		v.progressed = time.Now()
	}
	return volume, err
}

func (r *Restorer) readyMessageOf(ctx context.Context, share string) string {
	live, _, _ := r.Cluster.Find(ctx, shareResource, "", share)
	return cmp.Or(live.Text(`status.conditions.#(type=="Ready").message`), "check that the share controller runs")
}
