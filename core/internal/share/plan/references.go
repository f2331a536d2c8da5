package plan

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/kube/apply"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// VolumeID is a volume's identity, whichever Backend leads to it.
type VolumeID struct{ BackendID, Volume string }

// References lists all that may use or name the volumes of one backend, and so keep them from deletion.
type References struct {
	BackendID string
	// Shares are those of every instance.
	Shares []Candidate
	// Marked are the PVs for which [IsMarked] is true. Others are all other PVs, StorageClasses and pods.
	Marked []*corev1.PersistentVolume
	Others []Mounter
	// Listed has the backend's volumes by name. It is nil if they are not known.
	Listed map[string]provider.ListedVolume
	// DeletesFolders says that the provider can delete a folder of a volume.
	DeletesFolders bool
	// Paused names a Backend that leads there and is paused, if there is one.
	Paused string
}

// Candidate is a Share that may lead to a volume. Its BackendID is empty if that is not known.
type Candidate struct {
	*Share
	// Ask calls PlanVolume. It is nil if the Share's provider is not the backend's, or is not known.
	Ask func(provider.PlanVolumeRequest) Answer
}

// Mounter is a PersistentVolume, a StorageClass, or a Pod with an inline volume.
type Mounter struct {
	Kind, Namespace, Name string
	Mount                 provider.Mount
	// Location is where the provider says that it leads, or nil if the provider cannot say.
	Location *provider.Location
}

// MounterOf describes any PV. The mount has no driver if it is not CSI's.
func MounterOf(volume *corev1.PersistentVolume) Mounter {
	mount := provider.Mount{Options: volume.Spec.MountOptions}
	switch source := volume.Spec; {
	case source.CSI != nil:
		mount = MountOf(volume)
	case source.FlexVolume != nil:
		mount.Attributes = source.FlexVolume.Options
	case source.NFS != nil:
		mount.Handle = source.NFS.Path
	}
	return Mounter{Kind: "PersistentVolume", Name: volume.Name, Mount: mount}
}

// IsMarked reports whether Orlop's marks say which volume a PV leads to. Those of a
// PV for spec.fromClaim do not: they name the first PV.
func IsMarked(volume *corev1.PersistentVolume) bool {
	return volume.Annotations[v1alpha1.AnnotationVolume] != "" && volume.Labels[v1alpha1.LabelManagedBy] != "" &&
		volume.Annotations[v1alpha1.AnnotationFromClaim] == ""
}

// find returns the plan of a tenant's volume, whether or not it has a grant. A provider
// may serve only writers, or only readers.
func (c Candidate) find(tenant string) Answer {
	if c.Ask == nil {
		return Answer{Err: provider.Errorf(provider.CodeInvalid, "its provider is not known")}
	}
	if tenant == "" || !c.Share.Share.Spec.PerTenant {
		tenant = AnyTenant
	}
	answer := c.Ask(c.Request(tenant, Question{Access: Write}))
	if answer.refused() {
		if reading := c.Ask(c.Request(tenant, Question{Access: Read})); !reading.refused() {
			return reading
		}
	}
	return answer
}

// refused reports whether asking again would be of no use.
func (a Answer) refused() bool {
	code := provider.CodeOf(a.Err)
	return code == provider.CodeInvalid || code == provider.CodeUnsupported
}

func (c Candidate) mayBeOn(backendID string) bool {
	return c.BackendID == "" || c.BackendID == backendID
}

func (t *Terms) hasKeyOf(share provider.Share) bool {
	return t.VolumeKey() == share.Name && string(t.Instance) == share.Instance
}

// leadsTo reports whether the Share leads to a volume, or would but for a mistake in its spec. So it
// is also true if the Share has the volume's key and differs in perTenant, and if the Share cannot be
// planned and either has that key or names the volume in its parameters.
func (c Candidate) leadsTo(volume provider.Volume) (bool, error) {
	sameKey := c.hasKeyOf(volume.Share)
	if sameKey && c.Share.Share.Spec.PerTenant != volume.Share.PerTenant {
		return true, nil
	}
	answer := c.find(volume.Tenant)
	if answer.refused() {
		parameters := expand(string(c.ForProvider().Parameters), cmp.Or(volume.Tenant, AnyTenant))
		return sameKey || Mounter{Mount: provider.Mount{Handle: parameters}}.Matcher()(volume.Name, volume.ID), nil
	}
	return answer.Err == nil && answer.Plan.Volume == volume.Name, answer.Err
}

// keepIfUsed turns a deletion into KeepVolume if someone else uses or names the volume, in
// any folder. consents reports whether another Share wants the data gone by then too.
func (r References) keepIfUsed(step *Step, consents func(*Terms) bool) error {
	agrees := func(other Candidate) bool { return consents(other.Terms) && !apply.Paused(other.Share.Share) }
	for _, other := range r.Shares {
		if !other.mayBeOn(r.BackendID) || agrees(other) {
			continue
		}
		if leads, err := other.leadsTo(step.Volume); err != nil {
			return err
		} else if !leads {
			continue
		}
		if step.keep("Share " + other.Share.Share.Name + " leads to it"); other.hasKeyOf(step.Volume.Share) {
			step.Successor = other.Terms
			break
		}
	}
	if step.Action == KeepVolume {
		return nil
	}
	if i := slices.IndexFunc(r.Others, func(user Mounter) bool { return r.mayLead(user, step.Volume) }); i >= 0 {
		user := r.Others[i]
		step.keep(user.Kind + " " + path.Join(user.Namespace, user.Name) + " uses or names it")
		return nil
	}
	var waiting error
	for _, user := range r.Marked {
		if user.Annotations[v1alpha1.AnnotationVolume] != step.Volume.Name {
			continue
		}
		owner, _ := apply.OwnerOf(user)
		switch i := slices.IndexFunc(r.Shares, func(c Candidate) bool { return c.Owner() == owner }); {
		case i >= 0 && cmp.Or(r.Shares[i].BackendIDOf(user), r.BackendID) != r.BackendID:
		case i >= 0 && agrees(r.Shares[i]):
			waiting = status.Failedf(v1alpha1.ReasonDeleting, "it waits for PersistentVolume %s to go", user.Name)
		default:
			step.keep("PersistentVolume " + user.Name + " uses it")
			return nil
		}
	}
	if step.Action == DeleteVolume && r.Paused != "" {
		return status.Failedf(v1alpha1.ReasonPaused, "%v", status.Paused("Backend "+r.Paused))
	}
	return waiting
}

func (s *Step) keep(reason string) { s.Action, s.Reason = KeepVolume, reason }

func (r References) mayLead(user Mounter, volume provider.Volume) bool {
	// A mount that gives only an id may mean any volume whose id is not known.
	onlyByID := user.Location != nil && user.Location.Volume == "" && user.Location.VolumeID != ""
	return user.Matcher()(volume.Name, volume.ID) || onlyByID && volume.ID == "" && r.Listed == nil
}

// Matcher returns a test of whether the mounter leads to a volume, whose id may be empty. If no
// provider can locate the mount, it does if its handle, an option or an attribute has the volume's
// name or id as whole words.
func (m Mounter) Matcher() func(name, id string) bool {
	if m.Location != nil {
		return m.Location.Names
	}
	texts := slices.AppendSeq(append([]string{m.Mount.Handle}, m.Mount.Options...), maps.Values(m.Mount.Attributes))
	all := asWords(strings.Join(texts, " "))
	return func(name, id string) bool {
		return strings.Contains(all, asWords(name)) || id != "" && strings.Contains(all, asWords(id))
	}
}

// asWords returns text in lower case, with a slash for each separator and at both ends.
func asWords(text string) string {
	return "/" + strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '_' {
			return unicode.ToLower(r)
		}
		return '/'
	}, text) + "/"
}
