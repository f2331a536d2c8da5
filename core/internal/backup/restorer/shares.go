package restorer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	shareplan "github.com/orlop-storage/orlop/core/internal/share/plan"
)

// handling is what a restore does about a claim of a Share.
type handling int

const (
	// copied gets a new volume, under a new Share.
	copied handling = iota
	// granted is made again by its Share, and its volume may be refilled.
	granted
	// grantedOwn is a copy to which a per-tenant Share gives a volume of its own.
	grantedOwn
	// withdrawn gets nothing.
	withdrawn
	// readsOriginal and writesOriginal are copies whose namespace already gets the original's
	// volume from the Share, under the same name, as a reader or a writer.
	readsOriginal
	writesOriginal
)

// shareRelation is what a claim's Share gives, or gave, the namespace to restore into.
type shareRelation struct {
	// served says that the cluster has the Share, or will have it. deleted says that it was deleted here.
	served, deleted bool
	// formerTenant says that the namespace had a claim of the Share when the backup was made.
	formerTenant bool
	access       shareplan.Access
	// renamed says that the claim gets another namespace or name, and nameTaken that the Share uses those.
	renamed, nameTaken bool
	perTenant          bool
}

func (s shareRelation) handling() handling {
	switch {
	case s.formerTenant && s.access == shareplan.None && (s.served || s.deleted):
		return withdrawn
	case s.served && !s.renamed:
		return granted
	case s.access == shareplan.None || !s.nameTaken:
		return copied
	case s.perTenant:
		return grantedOwn
	case s.access == shareplan.Write:
		return writesOriginal
	}
	return readsOriginal
}

// shareClaim is an archived claim of a Share.
type shareClaim struct {
	shareRelation
	key, target kube.Key
	// savedShare is the claim's Share in the backup, and share is that Share's name now.
	savedShare, share string
	// until is when the grant to the target's namespace ends, or zero.
	until time.Time
	// fromClaim names the claim whose data it showed, if its Share had fromClaim.
	fromClaim string
	readOnly  bool
	saved     archive.Volume
}

func (c *shareClaim) String() string { return kube.Claim.Describe(c.target.Namespace, c.target.Name) }

// shareOf returns the Share whose claim an archived object is, or "". It goes by the PV, since a
// tenant can edit a claim.
func (r *Restorer) shareOf(o kube.Object) string {
	if o.Resource.ID != kube.Claims {
		return ""
	}
	if volume, found := r.volumeOf(o); found {
		return volume.Share()
	}
	return o.Share()
}

func (r *Restorer) volumeOf(claim kube.Object) (kube.Object, bool) {
	volume, err := r.contents.Get(kube.Key{Resource: kube.Volumes, Name: claim.Text("spec.volumeName")})
	return volume, err == nil
}

func (r *Restorer) addShareClaim(claim kube.Object, share string) {
	volume, _ := r.volumeOf(claim)
	// A writer's PV is made read-only before its claim is replaced.
	readOnly := slices.ContainsFunc([]kube.Object{claim, volume}, func(o kube.Object) bool {
		return slices.Equal(o.Texts("spec.accessModes"), []string{"ReadOnlyMany"})
	})
	r.plan.shareClaims = append(r.plan.shareClaims, &shareClaim{
		key: claim.Key(), savedShare: share, readOnly: readOnly, saved: r.plan.saved[claim.Key()],
		fromClaim: volume.Annotation(v1alpha1.AnnotationFromClaim),
	})
}

// planShareClaims decides how each claim of a Share is handled.
func (r *Restorer) planShareClaims(ctx context.Context) error {
	if len(r.plan.shareClaims) == 0 {
		return nil
	}
	r.plan.byVolumeKey = map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(r.plan.shares)) {
		key := r.plan.shares[name].VolumeKey()
		r.plan.byVolumeKey[key] = append(r.plan.byVolumeKey[key], name)
	}
	type tenancy struct{ share, namespace string }
	savedTenancies := sets.New[tenancy]()
	err := r.contents.List(ctx, kube.Claim, kube.Query{}, func(o kube.Object) error {
		savedTenancies.Insert(tenancy{r.shareOf(o), o.Namespace})
		return nil
	})
	for _, c := range r.plan.shareClaims {
		c.target = r.rules.Target(c.key)
		c.renamed = c.target != c.key
		c.formerTenant = savedTenancies.Has(tenancy{c.savedShare, c.target.Namespace})
		c.share = r.successorOf(c.savedShare, c.target.Namespace)
		share, served := r.plan.shares[c.share]
		c.served, c.deleted = served, !served && (r.current.same || r.current.recovered.Has(c.share))
		if served {
			c.access, c.perTenant = r.tenantsOf(share).access(share, c.target.Namespace), share.Share.Spec.PerTenant
			c.nameTaken = share.ClaimName(c.target.Namespace) == c.target.Name
			c.until = share.Until(c.target.Namespace, r.tenantsOf(share).find(c.target.Namespace))
		}
		if c.handling() == writesOriginal {
			fault := fmt.Sprintf("Share %s makes %s a writer, so the copy would write to the original's "+
				"data; map to another namespace, or if that is meant, put the claim %s in excludeResources",
				c.share, c.target.Namespace, c.key.Name)
			return job.Invalid([]string{fault})
		}
	}
	return err
}

// successorOf returns the present name of a Share in the backup, which may since have been renamed by way of
// volumeKey. It prefers a Share that grants the namespace, and then one with the old name.
func (r *Restorer) successorOf(saved, namespace string) string {
	grants := func(name string) bool {
		share, served := r.plan.shares[name]
		return served && r.tenantsOf(share).access(share, namespace) != shareplan.None
	}
	if grants(saved) {
		return saved
	}
	archived, _ := r.contents.Get(kube.Key{Resource: kube.Shares, Name: saved}) // An early backup has none.
	sameKey := r.plan.byVolumeKey[cmp.Or(archived.Text("spec.volumeKey"), saved)]
	if i := slices.IndexFunc(sameKey, grants); i >= 0 {
		return sameKey[i]
	}
	if r.plan.shares[saved] != nil || len(sameKey) == 0 {
		return saved
	}
	return sameKey[0]
}

// whyNoData says why a claim gets none of the backup's data, or "".
func (c *shareClaim) whyNoData() string {
	switch handling := c.handling(); {
	case c.fromClaim != "":
		return "it only showed the data of claim " + c.fromClaim +
			", and comes back where that is shared with the namespace"
	case handling == withdrawn && c.served:
		return "Share " + c.share +
			" no longer grants it, and a restore gives no access back; grant it and restore again"
	case handling == withdrawn:
		return "Share " + c.share + " was deleted, and a restore gives no access back; create it again, " +
			"or name it in includeResources"
	case handling == readsOriginal:
		return "Share " + c.share + " gives the namespace a claim of that name, with the original's data as it is now"
	case !c.saved.InStore() || c.saved.Source == nil:
		return "it is a claim of Share " + c.share + ", and the backup has no data for it"
	}
	return ""
}
