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

const none = "none"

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
	site, err := c.survey(ctx, filter.Namespace)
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
// missing. reaches is false for a PV that gives no access, as while a quota refuses its claim.
func (c *Client) accessThrough(
	ctx context.Context, site *survey.Result, grant *survey.Grant, volume *corev1.PersistentVolume,
) (access Access, reaches bool, err error) {
	key, _ := plan.KeyOf(c.engine.Instance, volume)
	access = Access{
		Namespace: key.Tenant, Access: string(plan.AccessOf(volume)), Granted: none, Pending: "ShareMissing",
		Share: key.Share, PersistentVolume: volume.Name, FromClaim: volume.Annotations[v1alpha1.AnnotationFromClaim],
		Backend: volume.Annotations[v1alpha1.AnnotationBackend],
		Volume:  volume.Annotations[v1alpha1.AnnotationVolume], Path: volume.Annotations[v1alpha1.AnnotationPath],
	}
	if ref := volume.Spec.ClaimRef; ref != nil {
		access.Namespace, access.Claim = ref.Namespace, ref.Name
	}
	if grant != nil {
		access.Granted, access.Pending = granted(grant), pending(grant, volume)
		access.CopyOf = grant.Share.Object.Annotations[v1alpha1.AnnotationCopyOf]
	}
	claim := site.Claims[types.NamespacedName{Namespace: access.Namespace, Name: access.Claim}]
	claimed := claim != nil && claim.Spec.VolumeName == volume.Name
	if claimed && access.Pending == "" {
		return access, true, nil
	}
	pods, err := survey.Pods(ctx, c.client, access.Namespace)
	for _, pod := range pods {
		if pod.Holds() && slices.Contains(pod.Claims, access.Claim) {
			access.Pods = append(access.Pods, pod.Name)
		}
	}
	// Without a claim there is still access if a pod keeps its mount, or if the PV is unbound and no
	// longer granted, since the tenant could make a claim for it.
	wasBound := volume.Spec.ClaimRef != nil && volume.Spec.ClaimRef.UID != ""
	return access, claimed || wasBound && len(access.Pods) > 0 || !wasBound && access.Granted == none, err
}

func granted(grant *survey.Grant) string {
	decision := grant.Decision()
	if decision.Access != decision.AtMost {
		return "unknown"
	}
	return cmp.Or(string(decision.Access), none)
}

// pending returns [Access.Pending] for one of a grant's PVs.
func pending(grant *survey.Grant, volume *corev1.PersistentVolume) string {
	decision, reason := grant.Decision(), ""
	if obstacle := grant.Obstacle(); obstacle != nil {
		reason = obstacle.Reason
	}
	going := volume.DeletionTimestamp != nil || plan.CauseOf(volume) != plan.Open ||
		slices.ContainsFunc(grant.Steps, func(step plan.Step) bool { return step.Action == plan.Close })
	switch {
	case decision.Access != decision.AtMost:
		return ""
	case reason == v1alpha1.ReasonRemovalHeld, reason == v1alpha1.ReasonReplacementPending:
		return reason
	case decision.Access == plan.AccessOf(volume) && !going && volume.Annotations[v1alpha1.AnnotationVolume] != "":
		return ""
	case reason == v1alpha1.ReasonPaused:
		return reason
	case decision.Access != plan.None:
		return v1alpha1.ReasonReplacementPending
	default:
		return v1alpha1.ReasonWithdrawalPending
	}
}
