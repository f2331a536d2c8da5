package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// Terms is a Share with its selectors compiled. It says what any tenant gets.
type Terms struct {
	Share    *v1alpha1.Share
	Instance apply.Instance
	// TenantsErr says why the tenants cannot be read. The caller sets it.
	TenantsErr error

	readers, writers audience
	labelsErr        error
	first            firstClaim
	offer            offerState
	// requests maps each tenant to the name of its oldest VolumeRequest. requestsErr says why they cannot be read.
	requests    map[string]string
	requestsErr error
}

// Compile also checks what the Share's schema cannot; see [Terms.Err]. Terms with an error still
// say who has certainly lost access. They are valid until [Terms.NextExpiry].
func Compile(instance apply.Instance, share *v1alpha1.Share) *Terms {
	return CompileAt(instance, share, time.Now())
}

// CompileAt is [Compile] as of a time.
func CompileAt(instance apply.Instance, share *v1alpha1.Share, now time.Time) *Terms {
	return &Terms{
		Share: share, Instance: instance,
		readers: compileAudience("spec.readers", share.Spec.Readers, now),
		writers: compileAudience("spec.writers", share.Spec.Writers, now),
		labelsErr: cmp.Or(
			checkLabels("spec.claimLabels", expandAll(share.Spec.ClaimLabels, AnyTenant)),
			checkLabels("spec.volumeLabels", expandAll(share.Spec.VolumeLabels, AnyTenant))),
	}
}

// Err says why nothing can be granted or repaired.
func (t *Terms) Err() error {
	if t.Deleting() {
		return nil
	}
	return cmp.Or(t.readers.err, t.writers.err, t.offer.readers.err, t.offer.writers.err,
		t.labelsErr, t.TenantsErr, t.requestsErr)
}

func checkLabels(field string, set map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(set)) {
		if strings.HasPrefix(key, v1alpha1.GroupVersion.Group+"/") {
			return provider.Invalidf(field, "label %s is in Orlop's own domain; choose another", key)
		}
		problems := slices.Concat(validation.IsQualifiedName(key), validation.IsValidLabelValue(set[key]))
		if len(problems) > 0 {
			return provider.Invalidf(field, "label %s=%s: %s", key, set[key], problems[0])
		}
	}
	return nil
}

// Deleting reports whether the Share is being deleted.
func (t *Terms) Deleting() bool { return t.Share.DeletionTimestamp != nil }

// Releasing reports whether the Share is being deleted, and its claims are to stay.
func (t *Terms) Releasing() bool {
	_, release := t.Share.Annotations[v1alpha1.AnnotationReleaseClaims]
	return release && t.Deleting()
}

// VolumeKey returns the name by which providers know the Share.
func (t *Terms) VolumeKey() string { return cmp.Or(t.Share.Spec.VolumeKey, t.Share.Name) }

func (t *Terms) rendered() bool {
	_, rendered := apply.OwnerOf(t.Share)
	return rendered
}

// NamespaceKind is the kind of tenants unless a Share names another.
func NamespaceKind() schema.GroupVersionKind { return corev1.SchemeGroupVersion.WithKind("Namespace") }

// TenantKind returns the kind whose objects are the tenants.
func (t *Terms) TenantKind() schema.GroupVersionKind {
	if kind := t.Share.Spec.TenantKind; kind != nil {
		return schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)
	}
	return NamespaceKind()
}

// ErrKindMissing is the [Terms.TenantsErr] of a kind that the cluster lacks.
func ErrKindMissing(kind schema.GroupVersionKind) error {
	return status.Waitingf(v1alpha1.ReasonTenantKindMissing,
		"the cluster has no kind %s in %s; install it, or correct spec.tenantKind", kind.Kind, kind.GroupVersion())
}

// ErrKindNamespaced is the [Terms.TenantsErr] of a namespaced kind.
func ErrKindNamespaced(kind schema.GroupVersionKind) error {
	return provider.Invalidf("spec.tenantKind", "%s is namespaced; tenants must be of a cluster-scoped kind", kind.Kind)
}

// OwnerOf returns the owner that marks the PVs and PVCs of a Share.
func OwnerOf(share string) apply.Owner {
	return apply.Owner{Kind: v1alpha1.GroupVersion.WithKind("Share").GroupKind(), Name: share}
}

// Owner is [OwnerOf] this Share.
func (t *Terms) Owner() apply.Owner { return OwnerOf(t.Share.Name) }

// AnyTenant is a tenant's name for when it makes no difference which.
const AnyTenant = "tenant"

// ClaimName returns the name of a tenant's PVC.
func (t *Terms) ClaimName(tenant string) string {
	if requested := t.requests[tenant]; requested != "" {
		return requested
	}
	return expand(cmp.Or(t.Share.Spec.ClaimName, t.Share.Name), tenant)
}

// maxVolumePrefix keeps a PV's name short enough for handles and folder names.
const maxVolumePrefix = 96

// VolumeName returns the name of a tenant's PV.
func (t *Terms) VolumeName(tenant string) string {
	if template := t.Share.Spec.VolumeName; template != "" {
		return expand(template, tenant)
	}
	prefix := t.VolumeKey() + "-" + tenant
	prefix = strings.TrimRight(prefix[:min(len(prefix), maxVolumePrefix)], "-.")
	// No name holds a slash, so no two grants hash the same text.
	return prefix + "-" + apply.Hash([]byte(t.Instance.Name() + "/" + t.VolumeKey() + "/" + tenant))[:16]
}

func checkNames(tenant, claim, volume string) error {
	if problems := validation.IsDNS1123Label(tenant); len(problems) > 0 {
		return provider.Errorf(provider.CodeInvalid, "tenant %q cannot have a namespace: %s", tenant, problems[0])
	}
	if problems := validation.IsDNS1123Subdomain(claim); len(problems) > 0 {
		return provider.Invalidf("spec.claimName", "%q: %s", claim, problems[0])
	}
	if problems := validation.IsDNS1123Subdomain(volume); len(problems) > 0 {
		return provider.Invalidf("spec.volumeName", "%q: %s", volume, problems[0])
	}
	return nil
}

func expand(template, tenant string) string {
	return strings.ReplaceAll(template, v1alpha1.TenantPlaceholder, tenant)
}

func expandAll(templates map[string]string, tenant string) map[string]string {
	expanded := make(map[string]string, len(templates))
	for key, template := range templates {
		expanded[key] = expand(template, tenant)
	}
	return expanded
}
