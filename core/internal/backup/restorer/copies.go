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

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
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

// retireCopies takes from earlier restores' Shares the namespaces that were deleted and now get a new copy.
// Otherwise the old claim would come back with the namespace, and take the new one's name.
func (r *Restorer) retireCopies(ctx context.Context) error {
	wanted := sets.New[kube.Key]()
	for _, c := range r.plan.shareClaims {
		live := r.plan.live.Has(kube.Key{Resource: kube.Namespaces, Name: c.target.Namespace})
		if !live && c.fate() == copied && c.whyNoData() == "" {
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
		if err := r.blame("Share "+name, "withdraw", r.retire(ctx, old.Share, stale)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Restorer) retire(ctx context.Context, share *v1alpha1.Share, namespaces sets.Set[string]) error {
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
	err = r.persist(ctx, claims[0].String(), func(ctx context.Context, _ func(int64)) error {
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

// fitToProvider gives a copy's Share those of the original's parameters that say how to mount, and none that says
// which data. Only the provider knows which is which, so it is asked what each one does to the plan.
func fitToProvider(
	share *v1alpha1.Share, original string, planVolume func(provider.Share) (provider.PlanVolumeResponse, error),
) error {
	var failure error
	// volume is where a Share would lead, or zero if it is refused or leads to someone else's volume.
	volume := func(name string, parameters map[string]json.RawMessage) (at v1alpha1.ShareVolume) {
		encoded, err := json.Marshal(parameters)
		var planned provider.PlanVolumeResponse
		if err == nil {
			planned, err = planVolume(provider.Share{
				Name: name, Parameters: encoded, PerTenant: share.Spec.PerTenant,
				CapacityBytes: share.Spec.Capacity.Value(),
			})
		}
		if err != nil && provider.CodeOf(err) != provider.CodeInvalid {
			failure = err
		}
		if err != nil || planned.Existing {
			return at
		}
		return v1alpha1.ShareVolume{Volume: planned.Volume, Path: planned.Path}
	}
	kept := requiredOf(original, func(parameters provider.Config) bool {
		return slices.ContainsFunc([]bool{false, true}, func(perTenant bool) bool {
			_, err := planVolume(provider.Share{
				Name: share.Name, Parameters: parameters, PerTenant: perTenant,
				CapacityBytes: share.Spec.Capacity.Value(),
			})
			return err == nil
		})
	})
	// A provider may have volumes of its own making only for each tenant.
	share.Spec.PerTenant = false
	share.Spec.PerTenant = volume(share.Name, kept) == volume(share.Name+"x", kept)
	fresh := volume(share.Name, kept)
	// One parameter may be valid only beside another.
	for before := -1; before != len(kept) && fresh.Volume != ""; {
		before = len(kept)
		gjson.Parse(original).ForEach(func(key, value gjson.Result) bool {
			trial := maps.Clone(kept)
			trial[key.Str] = json.RawMessage(value.Raw)
			if len(trial) > len(kept) && volume(share.Name, trial) == fresh {
				kept = trial
			}
			return true
		})
	}
	if failure != nil || len(kept) == 0 {
		return failure
	}
	raw, err := json.Marshal(kept)
	share.Spec.Parameters = &runtime.RawExtension{Raw: raw}
	return err
}

// requiredOf returns those of some parameters without which the provider plans nothing, such as a pool.
func requiredOf(original string, accepts func(provider.Config) bool) map[string]json.RawMessage {
	all := map[string]json.RawMessage{}
	if accepts(provider.Config("{}")) || json.Unmarshal([]byte(original), &all) != nil {
		return map[string]json.RawMessage{}
	}
	for before := -1; before != len(all); {
		before = len(all)
		for _, key := range slices.Sorted(maps.Keys(all)) {
			trial := maps.Clone(all)
			delete(trial, key)
			if encoded, err := json.Marshal(trial); err == nil && accepts(encoded) {
				all = trial
			}
		}
	}
	return all
}
