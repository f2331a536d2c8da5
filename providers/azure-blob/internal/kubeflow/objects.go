package kubeflow

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	orlop "github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/plan"
)

const (
	// labelSource names the KubeflowStorage that a Share or Backend came from.
	labelSource = "azureblob.orlop.dev/kubeflow-storage"
	// annotationKey names the ConfigMap key that a Share came from.
	annotationKey = "azureblob.orlop.dev/key"
)

// output collects rendered objects by name.
type output struct{ backends, shares, views map[string]provider.Rendered }

// objects returns the Backends, then the Shares. Read-only views come last: a
// tenant who is refused a container must not be shown it first.
func (s *site) objects(live []*orlop.Share) ([]provider.Rendered, error) {
	kept := slices.DeleteFunc(s.match(live), func(share *orlop.Share) bool { return !s.mayBeWanted(share) })
	s.freezeGrants()
	s.settleConflicts(kept)

	names := map[string]bool{}
	for _, share := range live {
		names[share.Name] = true
	}
	out := output{
		backends: map[string]provider.Rendered{}, shares: map[string]provider.Rendered{},
		views: map[string]provider.Rendered{},
	}
	for _, e := range s.entries {
		switch {
		case e.bad && e.live != nil:
			kept = append(kept, e.live)
		case !e.bad && (e.everyone || len(e.grants) > 0):
			s.render(out, e, s.shareName(e, names))
		}
	}
	for _, share := range kept {
		out.shares[share.Name] = s.keep(ShareKind, share.Name)
		if _, rendered := out.backends[share.Spec.Backend]; !rendered {
			out.backends[share.Spec.Backend] = s.keep(BackendKind, share.Spec.Backend)
		}
	}
	return slices.Concat(byName(out.backends), byName(out.shares), byName(out.views)), s.err
}

// freezeGrants lets the readable entries of a faulty key add tenants, and change
// nothing that is granted.
func (s *site) freezeGrants() {
	for _, e := range s.entries {
		if e.bad || e.live == nil || !s.unreadable[e.key] {
			continue
		}
		if e.bad = e.everyone || !sameData(e, e.live); !e.bad {
			maps.Copy(e.grants, grantsOf(e.live))
		}
	}
}

func sameData(e *entry, share *orlop.Share) bool {
	parameters := parametersOf(share)
	return share.Spec.Backend == e.backend.name && parameters.Container == e.parameters.Container &&
		parameters.Subdirectory == e.parameters.Subdirectory
}

// parametersOf returns none for a Share that someone has made invalid by hand.
func parametersOf(share *orlop.Share) (parameters plan.Parameters) {
	if share.Spec.Parameters == nil || provider.Object(share.Spec.Parameters.Raw).Decode(&parameters) != nil {
		return plan.Parameters{}
	}
	return parameters
}

// shareName numbers entries that have one name, and adds its answer to taken.
func (s *site) shareName(e *entry, taken map[string]bool) string {
	if e.live != nil {
		return e.live.Name
	}
	name := s.source.Name + "-" + e.volume
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s-%s.%d", s.source.Name, e.volume, n)
	}
	taken[name] = true
	return name
}

func (s *site) render(out output, e *entry, name string) {
	share := orlop.Share{TypeMeta: typeMeta(ShareKind), ObjectMeta: s.objectMeta(name), Spec: s.shareSpec(e)}
	share.Annotations = map[string]string{annotationKey: e.key}
	renderedShare, renderedBackend := s.released(share), s.released(orlop.Backend{
		TypeMeta: typeMeta(BackendKind), ObjectMeta: s.objectMeta(e.backend.name),
		Spec: orlop.BackendSpec{
			Provider: config.ProviderName, SecretRef: e.backend.secret, Config: s.rawJSON(e.backend.config),
		},
	})
	// After `orlop release`, a Share is still known by our label, and a Backend by the hash in its name.
	renderedShare.Adopt, renderedBackend.Adopt = e.live != nil, true
	if e.readOnly {
		out.views[name] = renderedShare
	} else {
		out.shares[name] = renderedShare
	}
	out.backends[e.backend.name] = renderedBackend
}

// keep leaves an object as it is.
func (s *site) keep(kind provider.Kind, name string) provider.Rendered {
	rendered := s.released(metav1.PartialObjectMetadata{
		TypeMeta: typeMeta(kind), ObjectMeta: metav1.ObjectMeta{Name: name},
	})
	rendered.Keep = true
	return rendered
}

func (s *site) released(v any) provider.Rendered {
	object, err := provider.NewObject(v)
	s.note(err)
	return provider.Rendered{Object: object, Ownership: provider.OwnershipMarked, Release: true}
}

func (s *site) objectMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Labels: map[string]string{labelSource: s.source.Name}}
}

func typeMeta(kind provider.Kind) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: kind.APIVersion, Kind: kind.Kind}
}

func byName(objects map[string]provider.Rendered) []provider.Rendered {
	var sorted []provider.Rendered
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		sorted = append(sorted, objects[name])
	}
	return sorted
}
