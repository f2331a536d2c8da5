package restorer

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	shareplan "github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/provider"
)

var copyName = regexp.MustCompile(`-[0-9a-f]{12}$`)

// isCopy reports whether a restore made a Share for a copy. The first release did not say so.
func isCopy(share *v1alpha1.Share) bool {
	return share.Annotations[v1alpha1.AnnotationCopyOf] != "" ||
		share.Annotations[v1alpha1.AnnotationRestoreUID] != "" && share.Labels[v1alpha1.LabelRestore] == "" &&
			share.Spec.PerTenant && share.Spec.Parameters == nil && copyName.MatchString(share.Name)
}

func describeVolume(v v1alpha1.ShareVolume) string { return path.Join(v.Backend, v.Volume, v.Path) }

// withdrawOldCopies takes from earlier restores' Shares the namespaces that were deleted and now get a new copy.
// Otherwise the old claim would come back with the namespace, and take the new one's name.
func (r *Restorer) withdrawOldCopies(ctx context.Context) error {
	wanted := sets.New[kube.Key]()
	for _, c := range r.plan.shareClaims {
		live := r.plan.live.Has(kube.Key{Resource: kube.Namespaces, Name: c.target.Namespace})
		if !live && c.handling() == copied && c.whyNoData() == "" {
			wanted.Insert(c.target)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.plan.shares)) {
		old := r.plan.shares[name]
		if !isCopy(old.Share) || old.Share.Annotations[v1alpha1.AnnotationRestoreUID] == string(r.Restore.UID) {
			continue
		}
		stale := maps.Clone(old.Named())
		maps.DeleteFunc(stale, func(namespace string, _ sets.Empty) bool {
			return !wanted.Has(kube.Key{Resource: kube.Claims, Namespace: namespace, Name: old.ClaimName(namespace)})
		})
		if len(stale) == 0 {
			continue
		}
		if err := r.recordFailure("Share "+name, "withdraw", r.withdrawCopy(ctx, old.Share, stale)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Restorer) withdrawCopy(ctx context.Context, share *v1alpha1.Share, namespaces sets.Set[string]) error {
	why := "its copy was for an earlier namespace " + strings.Join(sets.List(namespaces), " and ") +
		", and is no longer granted; to delete the volume, run orlop restore undo " +
		share.Annotations[v1alpha1.AnnotationRestoreName] + " or delete the Share with deletionPolicy: Delete"
	r.note(Update, "Share "+share.Name, why)
	r.Problems.Warnf("Share "+share.Name, "withdraw", "%s", why)
	if r.DryRun != nil {
		return nil
	}
	spec := map[string]map[string]any{}
	isStale := func(grant v1alpha1.TemporaryGrant) bool { return namespaces.Has(grant.Namespace) }
	for field, a := range map[string]*v1alpha1.Audience{"readers": share.Spec.Readers, "writers": share.Spec.Writers} {
		if a != nil {
			spec[field] = map[string]any{
				"namespaces": slices.DeleteFunc(slices.Clone(a.Namespaces), namespaces.Has),
				"temporary":  slices.DeleteFunc(slices.Clone(a.Temporary), isStale),
			}
		}
	}
	patch, err := json.Marshal(map[string]any{"metadata": metav1.ObjectMeta{UID: share.UID}, "spec": spec})
	if err != nil {
		return err
	}
	return r.Cluster.Patch(ctx, kube.Object{Resource: shareResource, Name: share.Name}, patch)
}

// copyShareName is one that no other restore gives, and the same for the claims that had the same data.
func (r *Restorer) copyShareName(c *shareClaim) string {
	stem := strings.ReplaceAll(c.target.Name, ".", "-")
	identity := []string{string(r.Restore.UID), c.savedShare, c.target.Name, describeVolume(*c.saved.Source)}
	return strings.TrimRight(stem[:min(len(stem), 20)], "-") + "-" +
		apply.Hash([]byte(strings.Join(identity, " ")))[:12]
}

// newShare returns a Share that gives claims a new volume. They share it, as they did the old one.
func (r *Restorer) newShare(claims []*shareClaim) (*v1alpha1.Share, error) {
	first := claims[0]
	archived, err := r.contents.Get(first.key)
	if err != nil {
		return nil, err
	}
	capacity, err := archived.Quantity("spec.resources.requests.storage")
	if err != nil {
		return nil, objectError{err}
	}
	share := &v1alpha1.Share{
		TypeMeta:   metav1.TypeMeta{APIVersion: shareResource.APIVersion(), Kind: shareResource.Kind},
		ObjectMeta: r.marks(),
		Spec: v1alpha1.ShareSpec{
			Backend: r.rules.Backend(first.saved.Source.Backend), Capacity: capacity, ClaimName: first.target.Name,
			ClaimLabels: archived.Labels(), DeletionPolicy: v1alpha1.DeletionPolicyRetain,
		},
	}
	share.Name = r.copyShareName(first)
	share.Annotations[v1alpha1.AnnotationCopyOf] = describeVolume(*first.saved.Source)
	if r.Instance != "" {
		share.Labels[v1alpha1.LabelInstance] = string(r.Instance)
	}
	maps.DeleteFunc(share.Spec.ClaimLabels, func(key, _ string) bool {
		return strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/")
	})
	for _, c := range claims {
		audience := &share.Spec.Writers
		if c.readOnly || c.formerTenant && c.access == shareplan.Read {
			audience = &share.Spec.Readers
		}
		if *audience == nil {
			*audience = &v1alpha1.Audience{}
		}
		if a := *audience; c.formerTenant && !c.until.IsZero() {
			// The copy must not outlast the grant.
			grant := v1alpha1.TemporaryGrant{Namespace: c.target.Namespace, Until: metav1.NewTime(c.until)}
			a.Temporary = append(a.Temporary, grant)
		} else {
			a.Namespaces = append(a.Namespaces, c.target.Namespace)
		}
	}
	return share, nil
}

// parametersOf returns those of a claim's Share as it was saved or, for an early backup, as it is.
func (r *Restorer) parametersOf(c *shareClaim) (parameters string, known bool) {
	if archived, err := r.contents.Get(kube.Key{Resource: kube.Shares, Name: c.savedShare}); err == nil {
		return archived.Text("spec.parameters"), true
	}
	live, known := r.plan.shares[c.share]
	if known && live.Share.Spec.Parameters != nil {
		parameters = string(live.Share.Spec.Parameters.Raw)
	}
	return parameters, known
}

func (r *Restorer) createCopyShare(ctx context.Context, claims []*shareClaim) error {
	share, err := r.newShare(claims)
	if err != nil {
		return err
	}
	parameters, known := r.parametersOf(claims[0])
	if !known {
		r.Problems.Warnf(claims[0].String(), "restore",
			"the backup lacks Share %s, so Share %s has the provider's default protocol and mount options",
			claims[0].savedShare, share.Name)
	}
	err = r.retry(ctx, claims[0].String(), func(ctx context.Context, _ func(int64)) error {
		planner, backend, err := r.Planner(ctx, share.Spec.Backend)
		if err != nil {
			return err
		}
		return fitToProvider(share, parameters, func(described provider.Share) (provider.PlanVolumeResponse, error) {
			described.Instance = string(r.Instance)
			return planner.PlanVolume(ctx, provider.PlanVolumeRequest{
				Backend: backend, Share: described, Tenant: claims[0].target.Namespace, PersistentVolume: share.Name,
				Supports: provider.Features(),
			})
		})
	})
	if err != nil {
		return err
	}
	body, err := json.Marshal(share)
	if err != nil {
		return err
	}
	var refusal error
	err = kube.Poll(ctx, r.timeout, func() (bool, error) {
		_, _, refusal = r.Cluster.Create(ctx, shareResource, "", body)
		return !unanswered(refusal), nil
	})
	return client.IgnoreAlreadyExists(cmp.Or(refusal, err))
}
