package restorer

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/selection"
)

var shareResource = &kube.Resource{ID: "shares." + v1alpha1.GroupVersion.Group, Version: v1alpha1.GroupVersion.Version, Kind: "Share"}

// shareOf returns the Share whose claim an object is.
func shareOf(o kube.Object) (string, bool) {
	if o.Resource.ID != kube.Claims {
		return "", false
	}
	return strings.CutPrefix(o.Annotation(v1alpha1.AnnotationOwner), shareResource.GroupKind().String()+"/")
}

func (r *Restorer) listShares(ctx context.Context) error {
	add := func(o kube.Object) error {
		var share v1alpha1.Share
		err := json.Unmarshal([]byte(o.JSON), &share)
		r.plan.shares = append(r.plan.shares, share)
		return err
	}
	if err := r.each(shareResource.ID, add); err != nil || !r.discovery.Serves(shareResource) {
		return err
	}
	return r.Cluster.List(ctx, shareResource, kube.Query{}, add)
}

func selects(audience *v1alpha1.Audience, set labels.Set) bool {
	if audience == nil || audience.Selector == nil {
		return false
	}
	selector, err := selection.Labels(audience.Selector)
	return err == nil && selector.Matches(set)
}

func grants(audience *v1alpha1.Audience, namespace string, set labels.Set) bool {
	return audience != nil && slices.Contains(audience.Namespaces, namespace) || selects(audience, set)
}

// safeLabels returns the labels that a namespace gets. A mapped one loses those
// by which a Share would choose it; dropped names that Share for each.
func (r *Restorer) safeLabels(archived kube.Object, name string) (set labels.Set, dropped map[string]string) {
	set, dropped = labels.Merge(archived.Labels(), labels.Set{corev1.LabelMetadataName: r.rules.Namespace(name)}), map[string]string{}
	// Dropping a label can make the namespace match another Share's NotIn.
	for before := -1; r.rules.Namespace(name) != name && before != len(set); {
		before = len(set)
		for _, share := range r.plan.shares {
			for _, audience := range []*v1alpha1.Audience{share.Spec.Writers, share.Spec.Readers} {
				if share.Spec.TenantKind != nil || !selects(audience, set) {
					continue
				}
				for _, key := range requiredLabels(audience.Selector) {
					delete(set, key)
					dropped[key] = share.Name
				}
			}
		}
	}
	return set, dropped
}

func requiredLabels(selector *v1alpha1.Selector) []string {
	keys := slices.Collect(maps.Keys(selector.MatchLabels))
	for _, requirement := range selector.MatchExpressions {
		if requirement.Operator == metav1.LabelSelectorOpIn || requirement.Operator == metav1.LabelSelectorOpExists {
			keys = append(keys, requirement.Key)
		}
	}
	return slices.DeleteFunc(keys, func(key string) bool { return key == corev1.LabelMetadataName })
}

// keepFromShares keeps a copy from getting a claim on the original's data by its labels.
func (r *Restorer) keepFromShares(it *item) {
	_, dropped := r.safeLabels(it.archived, it.archived.Name)
	it.fields.DropLabels(slices.Collect(maps.Keys(dropped))...)
	it.made = func() {
		for key, share := range dropped {
			r.Problems.Warnf(it.String(), "restore", "the label %s is left off, since Share %s would give the copy a claim on the original's data", key, share)
		}
	}
}

// grantOf returns the Share that an archived claim had, if it is still there,
// and the labels that the claim's namespace has or will have.
func (r *Restorer) grantOf(ctx context.Context, claim kube.Object) (*v1alpha1.Share, labels.Set, error) {
	name, _ := shareOf(claim)
	i := slices.IndexFunc(r.plan.shares, func(share v1alpha1.Share) bool { return share.Name == name && share.DeletionTimestamp == nil })
	if i < 0 {
		return nil, nil, nil
	}
	live, found, err := r.Cluster.Find(ctx, kube.Namespace, "", r.rules.Namespace(claim.Namespace))
	if found && !live.Terminating() || err != nil {
		return &r.plan.shares[i], live.Labels(), err
	}
	archived, _ := r.contents.Get(kube.Key{Resource: kube.Namespaces, Name: claim.Namespace}) // Without it, the namespace is bare.
	set, _ := r.safeLabels(archived, claim.Namespace)
	return &r.plan.shares[i], set, nil
}

// refuseWritableCopies stops a restore whose workloads would write to the
// original's volume, since its Share grants the new namespace whatever its labels.
func (r *Restorer) refuseWritableCopies(ctx context.Context) error {
	for _, key := range r.plan.shareClaims {
		target := r.rules.Target(key)
		if target.Namespace == key.Namespace || target.Name != key.Name {
			continue
		}
		claim, err := r.contents.Get(key)
		if err != nil {
			return err
		}
		share, set, err := r.grantOf(ctx, claim)
		if err != nil {
			return err
		}
		if share != nil && !share.Spec.PerTenant && share.Spec.TenantKind == nil && grants(share.Spec.Writers, target.Namespace, set) {
			return job.Invalid([]string{fmt.Sprintf("Share %s makes %s a writer, so the copy would write to the original's data; "+
				"map to another namespace, or if that is meant, put the claim %s in excludeResources", share.Name, target.Namespace, key.Name)})
		}
	}
	return nil
}

// stillGranted reports whether a claim that is restored in place comes back by itself.
func (r *Restorer) stillGranted(ctx context.Context, claim kube.Object) (bool, error) {
	share, set, err := r.grantOf(ctx, claim)
	if share == nil || err != nil || r.rules.Copies(claim.Namespace) {
		return false, err
	}
	return share.Spec.TenantKind != nil || grants(share.Spec.Writers, claim.Namespace, set) || grants(share.Spec.Readers, claim.Namespace, set), nil
}
