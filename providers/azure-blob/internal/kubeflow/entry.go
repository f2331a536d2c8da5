package kubeflow

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	orlop "github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/providers/azure-blob/api/v1alpha1"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/plan"
)

// The site's own webhook picks claims by these labels, so they must not change.
const (
	labelClassification = "data.statcan.gc.ca/classification"
	labelAutomount      = "blob.aaw.statcan.gc.ca/automount"
	labelProfile        = "kubeflow-profile"
)

// longestVolume leaves room in a 253-character name for a Profile's name, or
// for the KubeflowStorage's and a number.
const longestVolume = 180

// mountOptions are those that a site's PVs already have.
var mountOptions = []string{
	"-o allow_other", "--file-cache-timeout-in-seconds=120", "--use-attr-cache=true",
	"--cancel-list-on-mount-seconds=10",
	"-o attr_timeout=120", "-o entry_timeout=120", "-o negative_timeout=120", "--log-level=LOG_DEBUG",
	"--cache-size-mb=1000",
}

// entry is one volume of either file, on its way to becoming a Share.
type entry struct {
	key string
	// where names the entry and its place, for messages.
	where string
	// volume is the PV's name after the tenant's.
	volume         string
	claim          string
	classification string
	capacity       resource.Quantity
	parameters     plan.Parameters
	backend        backend

	// everyone gives each Profile a container of its own, which it can write
	// unless readOnly. Otherwise grants names the tenants.
	everyone, readOnly bool
	grants             grants

	// bad entries render nothing, and keep the Share that they had.
	bad bool
	// live is the Share that the entry had, if any.
	live *orlop.Share
}

// backend is the Backend that an entry needs. Entries with equal names share it.
type backend struct {
	name   string
	secret *orlop.SecretReference
	config config.Backend
}

// backendName is readable, and unique for its parts.
func (s *site) backendName(readable string, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "/")))
	return fmt.Sprintf("%s-%s-%x", s.source.Name, strings.TrimRight(readable[:min(len(readable), 100)], "-."), sum[:4])
}

// add records an entry, and reports it if fault, or a fault of its names, keeps
// it from being served.
func (s *site) add(e *entry, fault error) {
	s.entries = append(s.entries, e)
	if !isVolumeName(e.volume) {
		s.nameless = append(s.nameless, e)
	}
	if fault = cmp.Or(e.checkNames(), fault); fault != nil {
		e.bad = true
		s.problem(v1alpha1.ReasonEntryInvalid, "%s: %v; what this entry had granted stays as it is", e.where, fault)
		return
	}
	if len(validation.IsDNS1123Label(e.claim)) > 0 {
		s.warn(v1alpha1.ReasonClaimNameUnusable,
			"%s: claim %s has a dot or over 63 characters, so pods that it is mounted into automatically will be "+
				"invalid; rename it", e.where, e.claim)
	}
}

func isVolumeName(volume string) bool {
	return len(volume) <= longestVolume && len(validation.IsDNS1123Subdomain(volume)) == 0
}

func (e *entry) checkNames() error {
	switch {
	case len(e.volume) > longestVolume:
		return errors.New("its name is too long for a PV")
	case !isVolumeName(e.volume) || len(validation.IsDNS1123Subdomain(e.claim)) > 0:
		return fmt.Errorf("%q cannot be a claim's name: use lower-case letters, digits and hyphens", e.claim)
	case len(validation.IsValidLabelValue(e.classification)) > 0:
		return fmt.Errorf("classification %q cannot be a label's value", e.classification)
	}
	return nil
}

func (s *site) shareSpec(e *entry) orlop.ShareSpec {
	parameters := e.parameters
	parameters.MountOptions = mountOptions
	spec := orlop.ShareSpec{
		Backend:      e.backend.name,
		Capacity:     e.capacity,
		Parameters:   s.rawJSON(parameters),
		PerTenant:    e.everyone,
		TenantKind:   &orlop.TenantKind{APIVersion: ProfileKind.APIVersion, Kind: ProfileKind.Kind},
		ClaimName:    e.claim,
		VolumeName:   volumeTemplate(e.volume),
		ClaimLabels:  map[string]string{labelClassification: e.classification, labelAutomount: "true"},
		VolumeLabels: map[string]string{labelClassification: e.classification, labelProfile: orlop.TenantPlaceholder},
		Adopt:        true,
		Revocation:   cmp.Or(s.source.Spec.Revocation, orlop.PodPolicyDelete),
		Demotion:     s.source.Spec.Demotion,
	}
	switch all := (&orlop.Audience{Selector: &orlop.Selector{}}); {
	case !e.everyone:
		spec.Readers, spec.Writers = e.grants.audience(false), e.grants.audience(true)
	case e.readOnly:
		spec.Readers = all
	default:
		spec.Writers = all
	}
	return spec
}

func volumeTemplate(volume string) string { return orlop.TenantPlaceholder + "-" + volume }

func (s *site) rawJSON(v any) *runtime.RawExtension {
	raw, err := json.Marshal(v)
	s.note(err)
	return &runtime.RawExtension{Raw: raw}
}

// grants says of each tenant whether it may write.
type grants map[string]bool

func grantsOf(share *orlop.Share) grants {
	g := grants{}
	if share == nil {
		return g
	}
	for i, audience := range []*orlop.Audience{share.Spec.Readers, share.Spec.Writers} {
		if audience != nil {
			for _, tenant := range audience.Namespaces {
				g[tenant] = i == 1
			}
		}
	}
	return g
}

func (g grants) audience(write bool) *orlop.Audience {
	var tenants []string
	for tenant, writes := range g {
		if writes == write {
			tenants = append(tenants, tenant)
		}
	}
	if tenants == nil {
		return nil
	}
	slices.Sort(tenants)
	return &orlop.Audience{Namespaces: tenants}
}
