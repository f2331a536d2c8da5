// Package selection decides which objects a backup or restore takes: those that
// its filters match, and what they use.
package selection

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

const veleroExcludeLabel = "velero.io/exclude-from-backup"

// Filter matches objects by namespace, kind, name and label.
type Filter struct {
	namespaces, notNamespaces []string
	include, exclude          []pattern
	selectors                 []labels.Selector
	cluster                   *bool

	// namespaceSelector is nil if there is none. Keep gives what it has selected.
	namespaceSelector  labels.Selector
	selected, optedOut sets.Set[string]
}

type pattern struct {
	kind string
	// aliasOf is the ID of the custom resource that kind is a short name of, if any.
	aliasOf string
	// name is nil for the whole kind.
	name *regexp.Regexp
}

// Compile returns a filter, or all that is wrong with it. An object must match
// one of the selectors that are not nil.
func Compile(spec v1alpha1.Filters, cluster *bool, selectors ...*v1alpha1.Selector) (*Filter, []string) {
	f := &Filter{notNamespaces: spec.ExcludeNamespaces, cluster: cluster}
	var faults []string
	if !slices.Contains(spec.IncludeNamespaces, "*") {
		f.namespaces = slices.Compact(slices.Sorted(slices.Values(spec.IncludeNamespaces)))
	}
	for _, namespace := range spec.IncludeNamespaces {
		if slices.Contains(spec.ExcludeNamespaces, namespace) {
			faults = append(faults,
				fmt.Sprintf("namespace %q is in both includeNamespaces and excludeNamespaces", namespace))
		}
	}
	f.include, faults = compilePatterns("includeResources", spec.IncludeResources, faults)
	f.exclude, faults = compilePatterns("excludeResources", spec.ExcludeResources, faults)
	for _, selector := range selectors {
		if selector == nil {
			continue
		}
		compiled, err := Labels(selector)
		if err != nil {
			faults = append(faults, "label selector: "+err.Error())
		}
		f.selectors = append(f.selectors, compiled)
	}
	return f, faults
}

// ForBackup compiles a Backup's filters.
func ForBackup(spec v1alpha1.BackupSpec) (*Filter, []string) {
	selectors := []*v1alpha1.Selector{spec.Label}
	for i := range spec.OrLabelSelectors {
		selectors = append(selectors, &spec.OrLabelSelectors[i])
	}
	f, faults := Compile(spec.Filters, spec.IncludeClusterResource, selectors...)
	if spec.NamespaceSelector != nil {
		var err error
		if f.namespaceSelector, err = Labels(spec.NamespaceSelector); err != nil {
			faults = append(faults, "namespaceSelector: "+err.Error())
		}
	}
	return f, faults
}

// Labels compiles a selector.
func Labels(selector *v1alpha1.Selector) (labels.Selector, error) {
	standard := &metav1.LabelSelector{MatchLabels: selector.MatchLabels}
	for _, r := range selector.MatchExpressions {
		standard.MatchExpressions = append(standard.MatchExpressions, metav1.LabelSelectorRequirement(r))
	}
	return metav1.LabelSelectorAsSelector(standard)
}

func compilePatterns(field string, specs []v1alpha1.ResourceFilter, faults []string) ([]pattern, []string) {
	var patterns []pattern
	for i, spec := range specs {
		p := pattern{kind: spec.Kind}
		if spec.Name != "" {
			expression := spec.Name
			if !spec.IsRegex {
				expression = "^" + regexp.QuoteMeta(spec.Name) + "$"
			}
			var err error
			if p.name, err = regexp.Compile(expression); err != nil {
				faults = append(faults, fmt.Sprintf("%s[%d].name: %v", field, i, err))
			}
		}
		patterns = append(patterns, p)
	}
	return patterns, faults
}

func (p pattern) covers(r *kube.Resource) bool {
	kind, group, grouped := strings.Cut(p.kind, ".")
	if grouped && !strings.EqualFold(group, r.Group()) {
		return false
	}
	// Kahu calls the kind Endpoints "Endpoint".
	return strings.EqualFold(kind, r.Kind) || strings.EqualFold(kind, r.Plural()) ||
		r.ID == "endpoints" && strings.EqualFold(kind, "Endpoint") ||
		r.ID == p.aliasOf || r.ID == shortNames[strings.ToLower(kind)]
}

func matchAny(patterns []pattern, r *kube.Resource, name string) bool {
	return slices.ContainsFunc(patterns, func(p pattern) bool {
		return p.covers(r) && (p.name == nil || p.name.MatchString(name))
	})
}

// Names reports whether includeResources matches an object.
func (f *Filter) Names(r *kube.Resource, name string) bool { return matchAny(f.include, r, name) }

// Includes is like Names, but true if includeResources is empty.
func (f *Filter) Includes(r *kube.Resource, name string) bool {
	return len(f.include) == 0 || f.Names(r, name)
}

// Excludes reports whether excludeResources matches an object.
func (f *Filter) Excludes(r *kube.Resource, name string) bool { return matchAny(f.exclude, r, name) }

// MatchesLabels reports whether the selectors let labels through.
func (f *Filter) MatchesLabels(set labels.Set) bool {
	return len(f.selectors) == 0 ||
		slices.ContainsFunc(f.selectors, func(s labels.Selector) bool { return s.Matches(set) })
}

// Selects reports whether the filters themselves take an object.
func (f *Filter) Selects(o kube.Object) bool {
	return f.covers(o) && f.matches(o) && !f.Excludes(o.Resource, o.Name) && !optsOut(o.Labels())
}

// matches is Selects without namespaces and exclusions.
func (f *Filter) matches(o kube.Object) bool {
	return f.selectsKind(o.Resource) && f.Includes(o.Resource, o.Name) &&
		(len(f.selectors) == 0 || f.MatchesLabels(o.Labels()))
}

// ExcludesContents reports whether this very object is excluded, by its label or
// its name. That covers what it contains; the exclusion of its whole kind does not.
func (f *Filter) ExcludesContents(o kube.Object) bool {
	return optsOut(o.Labels()) || f.excludesByName(o.Resource, o.Name)
}

func (f *Filter) excludesByName(r *kube.Resource, name string) bool {
	return slices.ContainsFunc(f.exclude, func(p pattern) bool {
		return p.name != nil && p.covers(r) && p.name.MatchString(name)
	})
}

func optsOut(set labels.Set) bool {
	return set[v1alpha1.LabelExcludeFromBackup] == "true" || set[veleroExcludeLabel] == "true"
}

func (f *Filter) allowsKind(r *kube.Resource) bool {
	if !r.Namespaced && r.ID != kube.Namespaces && f.cluster != nil && !*f.cluster {
		return false
	}
	return !slices.ContainsFunc(f.exclude, func(p pattern) bool { return p.name == nil && p.covers(r) })
}

func (f *Filter) selectsKind(r *kube.Resource) bool {
	switch {
	case !f.allowsKind(r):
		return false
	case len(f.include) > 0:
		return slices.ContainsFunc(f.include, func(p pattern) bool { return p.covers(r) })
	case r.Namespaced || r.ID == kube.Namespaces || f.cluster != nil:
		return true
	}
	return !f.filtersNamespaces()
}

// Narrow reports whether an object can be in a chosen namespace and not be selected.
func (f *Filter) Narrow() bool { return len(f.include) > 0 || len(f.selectors) > 0 }

// UnknownKinds returns the kinds in includeResources, and in excludeResources,
// that are none of the resources.
func (f *Filter) UnknownKinds(resources []*kube.Resource) (included, excluded []string) {
	unknown := func(patterns []pattern) (kinds []string) {
		for _, p := range patterns {
			if !slices.ContainsFunc(resources, p.covers) {
				kinds = append(kinds, p.kind)
			}
		}
		return kinds
	}
	return unknown(f.include), unknown(f.exclude)
}
