package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/share/plan"
	"github.com/orlop-storage/orlop/core/internal/share/references"
	"github.com/orlop-storage/orlop/core/provider"
)

// User is an object that uses or names a volume.
type User struct {
	// Kind is Share, PersistentVolume, StorageClass or Pod.
	Kind, Namespace, Name string
	// Tenant is the namespace that a PV is for, or to which a Share gives a volume of its own.
	Tenant string
	// Share is the one that made a PV, if any.
	Share string
	Path  string
}

// Usage is all in a cluster that can use or name a volume, whichever instance serves it.
type Usage struct {
	shares   []*Share
	backends []*v1alpha1.Backend
	mounts   []namedMount
}

type namedMount struct {
	user  User
	mount provider.Mount
	// volume and backendID are known for a Share's PV.
	volume, backendID string
}

// ReadUsage reads the cluster. It logs in to no backend.
func ReadUsage(ctx context.Context, cluster Cluster, providers *catalog.Catalog) (*Usage, error) {
	all, err := list[*v1alpha1.Share](ctx, cluster, &v1alpha1.ShareList{})
	if err != nil {
		return nil, err
	}
	instances := sets.New[apply.Instance]("")
	for _, share := range all {
		instances.Insert(apply.Instance(share.Labels[v1alpha1.LabelInstance]))
	}
	usage, shares := &Usage{}, map[string]*Share{}
	if usage.backends, err = list[*v1alpha1.Backend](ctx, cluster, &v1alpha1.BackendList{}); err != nil {
		return nil, err
	}
	var volumes []*corev1.PersistentVolume
	for _, instance := range sets.List(instances) {
		s := newState(Site{Cluster: cluster, Instance: instance, Providers: providers}, time.Now())
		objects, err := s.read(ctx)
		if err != nil {
			return nil, err
		}
		for _, object := range objects {
			shares[object.Name] = s.open(ctx, object)
			usage.shares = append(usage.shares, shares[object.Name])
		}
		volumes = s.result.Volumes
	}
	for _, volume := range volumes {
		usage.addVolume(volume, shares)
	}
	others, err := references.Mounters(ctx, cluster)
	for _, other := range others {
		user := User{Kind: other.Kind, Namespace: other.Namespace, Name: other.Name}
		usage.mounts = append(usage.mounts, namedMount{user: user, mount: other.Mount})
	}
	return usage, err
}

func (u *Usage) addVolume(volume *corev1.PersistentVolume, shares map[string]*Share) {
	named := namedMount{
		user:  User{Kind: "PersistentVolume", Name: volume.Name, Tenant: plan.TenantOf(volume)},
		mount: plan.MounterOf(volume).Mount,
	}
	if owner, marked := apply.OwnerOf(volume); marked && shares[owner.Name] != nil {
		share := shares[owner.Name]
		if _, ours := plan.KeyOf(share.Instance, volume); ours && share.Object.Spec.FromClaim == nil {
			named.user.Share, named.user.Path = owner.Name, volume.Annotations[v1alpha1.AnnotationPath]
			named.volume = volume.Annotations[v1alpha1.AnnotationVolume]
			named.backendID = cmp.Or(volume.Annotations[v1alpha1.AnnotationBackendID], share.Object.Status.BackendID)
		}
	}
	u.mounts = append(u.mounts, named)
}

// Listing is what a backend holds now.
type Listing struct {
	Provider *catalog.Entry
	Backend  provider.Backend
	ID       string
	Volumes  []provider.ListedVolume
}

// PendingDeletion returns the deletion that waits for a volume, or nil, and the volume's part in it.
func (u *Usage) PendingDeletion(listing Listing, volume string) (*v1alpha1.PendingDeletion, v1alpha1.PendingVolume) {
	return plan.PendingDeletionOf(u.backends, plan.VolumeID{BackendID: listing.ID, Volume: volume})
}

// Users returns, by name, who uses or names each volume of a listing. If some
// could not be asked, it returns the rest, and an error that says why.
func (u *Usage) Users(ctx context.Context, listing Listing) (map[string][]User, error) {
	users := map[string][]User{}
	var doubts []error
	for _, share := range u.shares {
		if err := share.addNamed(ctx, listing, users); err != nil {
			doubts = append(doubts, fmt.Errorf("it is not known which volumes Share %s names: %w",
				share.Object.Name, err))
		}
	}
	if err := u.addMounted(ctx, listing, users); err != nil {
		doubts = append(doubts, fmt.Errorf("it is not known where the PVs lead: %w", err))
	}
	return users, errors.Join(doubts...)
}

// mayBeOn is false only if the Share surely leads to another backend. If its Backend has
// gone, that may come back, so the id in the Share's status counts.
func (s *Share) mayBeOn(listing Listing) bool {
	switch {
	case s.Object.Spec.FromClaim != nil:
		return false // Its PVs show where they lead.
	case s.Object.Spec.Backend == listing.Backend.Name:
		return true
	case s.providerName == "":
		return s.Object.Status.BackendID == listing.ID
	default:
		return s.providerName == listing.Provider.Name && (s.BackendInDoubt || s.BackendID == listing.ID)
	}
}

// addNamed adds the Share to the volumes that it gives, or would give if its tenants existed.
func (s *Share) addNamed(ctx context.Context, listing Listing, users map[string][]User) error {
	if !s.mayBeOn(listing) {
		return nil
	}
	if err := cmp.Or(s.Unplannable, s.Probe.Err); err != nil {
		return err
	}
	name := s.Object.Name
	if !s.Object.Spec.PerTenant {
		planned := s.Probe.Plan
		users[planned.Volume] = append(users[planned.Volume], User{Kind: "Share", Name: name, Path: planned.Path})
		return nil
	}
	if err := s.Err(); err != nil {
		return err
	}
	for _, tenant := range sets.List(s.directory.Audience(s.Terms)) {
		switch answer := s.ask(ctx, s.Share.Probe(tenant)); provider.CodeOf(answer.Err) {
		case "":
			user := User{Kind: "Share", Name: name, Tenant: tenant, Path: answer.Plan.Path}
			users[answer.Plan.Volume] = append(users[answer.Plan.Volume], user)
		case provider.CodeInvalid: // This tenant can have no volume.
		default:
			return answer.Err
		}
	}
	return nil
}

// addMounted adds the PVs, StorageClasses and pods to the volumes that they lead to.
func (u *Usage) addMounted(ctx context.Context, listing Listing, users map[string][]User) error {
	var foreign []User
	var mounters []plan.Mounter
	for _, named := range u.mounts {
		if named.volume == "" || named.backendID == "" {
			foreign, mounters = append(foreign, named.user), append(mounters, plan.Mounter{Mount: named.mount})
		} else if named.backendID == listing.ID {
			users[named.volume] = append(users[named.volume], named.user)
		}
	}
	var found plan.References
	search := references.Search{Provider: listing.Provider, Backend: listing.Backend, BackendID: listing.ID}
	err := search.Locate(ctx, &found, nil, mounters)
	for i, mounter := range found.Others {
		if mounter.Location != nil {
			foreign[i].Path = mounter.Location.Path
		} else if err != nil && mounter.Mount.Driver != "" {
			continue // The error says that its volume is not known.
		}
		leadsTo := mounter.Matcher()
		for _, volume := range listing.Volumes {
			if leadsTo(volume.Name, volume.ID) {
				users[volume.Name] = append(users[volume.Name], foreign[i])
			}
		}
	}
	return err
}
