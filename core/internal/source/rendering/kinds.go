package rendering

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/orlop-storage/orlop/core/provider"
)

// GVK returns kind as the API machinery spells it.
func GVK(kind provider.Kind) schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(kind.APIVersion, kind.Kind)
}

// Readable returns the kinds that a provider may ask for.
func Readable(description provider.Description) []provider.Kind {
	kinds := slices.Concat(description.Writes, description.Reads)
	for _, source := range description.Sources {
		kinds = append(kinds, source.Kind)
	}
	return kinds
}

// Linkable returns the kinds that a provider may link besides those that it
// writes: the ones that it reads from its sources' API groups.
func Linkable(description provider.Description) []provider.Kind {
	return slices.DeleteFunc(Readable(description), func(kind provider.Kind) bool {
		return !IsSourceGroup(description, kind.Group()) || slices.Contains(description.ReadOnly, kind)
	})
}

// IsSourceGroup reports whether one of the provider's sources is in the API group.
func IsSourceGroup(description provider.Description, group string) bool {
	return slices.ContainsFunc(description.Sources, func(source provider.SourceKind) bool {
		return source.Kind.Group() == group
	})
}

// Find returns the one of kinds that is want, in any version.
func Find(kinds []provider.Kind, want schema.GroupKind) (provider.Kind, bool) {
	i := slices.IndexFunc(kinds, func(kind provider.Kind) bool { return GVK(kind).GroupKind() == want })
	if i < 0 {
		return provider.Kind{}, false
	}
	return kinds[i], true
}

// Versions returns kind and the older versions that may stand in for it, best
// first. A source's older versions hold for its whole API group.
func Versions(description provider.Description, kind provider.Kind) []provider.Kind {
	versions := []provider.Kind{kind}
	for _, source := range description.Sources {
		if source.Kind.Group() != kind.Group() {
			continue
		}
		for _, version := range source.OlderVersions {
			older := kind
			older.APIVersion = schema.GroupVersion{Group: kind.Group(), Version: version}.String()
			if !slices.Contains(versions, older) {
				versions = append(versions, older)
			}
		}
	}
	return versions
}
