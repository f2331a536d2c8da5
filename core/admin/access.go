package admin

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/brake"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/share/survey"
)

// Access is a way for a namespace to reach data.
type Access struct {
	Namespace string `json:"namespace"`
	Claim     string `json:"claim"`
	// Access is what the PV allows, "read" or "write". A demoted writer has "write"
	// until its pair is replaced, since mounts from before are writable.
	Access string `json:"access"`
	// Granted is what the Share allows: "read", "write", "none", or "unknown" if
	// the Share or its tenants cannot be read.
	Granted string `json:"granted"`
	// Pending is why the two differ or the claim is going: WithdrawalPending,
	// RemovalHeld, ReplacementPending, Paused or ShareMissing.
	Pending string `json:"pending,omitempty"`
	// Pods hold a claim that has something pending.
	Pods []string `json:"pods,omitempty"`

	Share string `json:"share"`
	// Backend, Volume and Path are empty for a predecessor's PV that leads to other
	// data than its Share does. Only the PV's own attributes say where.
	Backend          string `json:"backend"`
	Volume           string `json:"volume"`
	Path             string `json:"path,omitempty"`
	PersistentVolume string `json:"persistentVolume"`
	// CopyOf is set if the volume was filled by a restore. It names the original, as
	// BACKEND/VOLUME and the folder if there is one.
	CopyOf string `json:"copyOf,omitempty"`
	// FromClaim is set, as NAMESPACE/NAME, if the data is that claim's. Volume is then its PV.
	FromClaim string `json:"fromClaim,omitempty"`
}

// AccessFilter narrows a listing. An empty field matches all.
type AccessFilter struct {
	Namespace, Share string
	// Volume is VOLUME or BACKEND/VOLUME. Its restored copies match too, and theirs.
	Volume string
}

// Access lists what namespaces can reach through Orlop's PVs. It reads the PVs,
// so it shows the actual access and not the intended one. An empty namespace means all.
func (c *Client) Access(ctx context.Context, namespace string) ([]Access, error) {
	return c.FindAccess(ctx, AccessFilter{Namespace: namespace})
}

// FindAccess is [Client.Access] with more filters.
func (c *Client) FindAccess(ctx context.Context, filter AccessFilter) ([]Access, error) {
	// The listing is of what is so now. These limits report a hold that exists, and predict none.
	site, err := c.survey(ctx, filter.Namespace, brake.Limits{Fraction: 1})
	if err != nil {
		return nil, err
	}
	grants := map[plan.Key]*survey.Grant{}
	for _, share := range site.Shares {
		for _, grant := range share.Grants {
			grants[plan.Key{Share: share.Object.Name, Tenant: grant.Tenant}] = grant
		}
	}
	all, onVolume := []Access{}, filter.volumes(site, c.engine.Instance)
	for _, volume := range site.Volumes {
		key, ours := plan.KeyOf(c.engine.Instance, volume)
		if !ours || !matches(filter.Namespace, key.Tenant) || !matches(filter.Share, key.Share) || !onVolume(volume) {
			continue
		}
		access, reaches, err := c.accessThrough(ctx, site, grants[key], volume)
		if err != nil {
			return nil, err
		}
		if reaches {
			all = append(all, access)
		}
	}
	slices.SortFunc(all, func(a, b Access) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Claim, b.Claim))
	})
	return all, nil
}

func matches(wanted, value string) bool { return wanted == "" || wanted == value }

// volumes returns a test for the PVs that lead to the filter's volume, or to a copy of it.
func (f AccessFilter) volumes(site *survey.Result, instance apply.Instance) func(*corev1.PersistentVolume) bool {
	if f.Volume == "" {
		return func(*corev1.PersistentVolume) bool { return true }
	}
	originals := map[string]string{}
	for _, share := range site.Shares {
		originals[share.Object.Name] = share.Object.Annotations[v1alpha1.AnnotationCopyOf]
	}
	placeOf := func(volume *corev1.PersistentVolume) string {
		return volume.Annotations[v1alpha1.AnnotationBackend] + "/" + volume.Annotations[v1alpha1.AnnotationVolume]
	}
	wanted := sets.New[string]()
	isWanted := func(place string) bool {
		_, volume, _ := strings.Cut(place, "/")
		return place == f.Volume || volume == f.Volume || wanted.Has(place)
	}
	for before := -1; before != len(wanted); {
		before = len(wanted)
		for _, volume := range site.Volumes {
			key, _ := plan.KeyOf(instance, volume)
			// The original may end in a folder, and a volume's own name may hold slashes.
			for original := originals[key.Share]; strings.Contains(strings.Trim(original, "/"), "/"); {
				if isWanted(original) {
					wanted.Insert(placeOf(volume))
				}
				original = path.Dir(original)
			}
		}
	}
	return func(volume *corev1.PersistentVolume) bool { return isWanted(placeOf(volume)) }
}

// accessThrough describes one of the instance's PVs. grant is nil if its Share is
// missing. reaches is [plan.CurrentAccess.Reachable].
func (c *Client) accessThrough(
	ctx context.Context, site *survey.Result, grant *survey.Grant, volume *corev1.PersistentVolume,
) (access Access, reaches bool, err error) {
	key, _ := plan.KeyOf(c.engine.Instance, volume)
	access = Access{
		Namespace: key.Tenant, Access: string(plan.AccessOf(volume)),
		Share: key.Share, PersistentVolume: volume.Name, FromClaim: volume.Annotations[v1alpha1.AnnotationFromClaim],
		Backend: volume.Annotations[v1alpha1.AnnotationBackend],
		Volume:  volume.Annotations[v1alpha1.AnnotationVolume], Path: volume.Annotations[v1alpha1.AnnotationPath],
	}
	if ref := volume.Spec.ClaimRef; ref != nil {
		access.Namespace, access.Claim = ref.Namespace, ref.Name
	}
	facts := plan.AccessFacts{
		Volume: volume, ShareMissing: grant == nil,
		Claim:    site.Claims[types.NamespacedName{Namespace: access.Namespace, Name: access.Claim}],
		ListPods: func() ([]plan.Pod, error) { return survey.Pods(ctx, c.client, access.Namespace) },
	}
	if grant != nil {
		facts.Decision, facts.Steps = grant.Decision(), grant.Steps
		if obstacle := grant.Obstacle(); obstacle != nil {
			facts.BlockedBy = obstacle.Reason
		}
		access.CopyOf = grant.Share.Object.Annotations[v1alpha1.AnnotationCopyOf]
	}
	current, err := facts.CurrentAccess()
	access.Granted, access.Pending, access.Pods = facts.Decision.Granted(), current.Pending, current.Pods
	return access, current.Reachable, err
}
