package restorer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/backup/job"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
)

// faultsOf returns what is wrong with a spec's mappings and paths.
func faultsOf(spec v1alpha1.RestoreSpec) (faults []string) {
	check := func(field, noun string, mapping map[string]string, validate func(string) []string) {
		for _, from := range slices.Sorted(maps.Keys(mapping)) {
			if len(validate(mapping[from])) > 0 {
				faults = append(faults, fmt.Sprintf("%s[%s]: %q is not a %s's name", field, from, mapping[from], noun))
			}
		}
	}
	check("namespaceMapping", "namespace", spec.NamespaceMapping, validation.IsDNS1123Label)
	check("storageClassMapping", "class", spec.StorageClassMapping, validation.IsDNS1123Subdomain)
	check("backendMapping", "Backend", spec.BackendMapping, validation.IsDNS1123Subdomain)
	for i, path := range spec.Paths {
		outside := archive.CleanPath(path) == "" || slices.Contains(strings.Split(path, "/"), "..")
		if outside || strings.ContainsRune(path, 0) {
			faults = append(faults, fmt.Sprintf("paths[%d]: %q is not a file or folder within a volume", i, path))
		}
	}
	return faults
}

// learnShortNames lets the filters name custom kinds as kubectl does.
func (r *Restorer) learnShortNames(ctx context.Context) error {
	return r.contents.List(ctx, kube.CRD, kube.Query{}, func(crd kube.Object) error {
		r.filter.Alias(crd.Name, append(crd.Texts("spec.names.shortNames"), crd.Text("spec.names.singular")))
		return nil
	})
}

// checkNames catches typing errors. With one in the mapping, a copy would land on the original.
func (r *Restorer) checkNames(context.Context) error {
	held, mapped := r.contents.Namespaces(), 0
	for from := range r.spec.NamespaceMapping {
		if held.Has(from) {
			mapped++
		} else {
			r.Problems.Warnf("Namespace "+from, "map", "the backup does not hold it")
		}
	}
	if mapped == 0 && len(r.spec.NamespaceMapping) > 0 {
		return job.Invalid([]string{
			"namespaceMapping maps none of the backup's namespaces, which are: " + strings.Join(sets.List(held), ", "),
		})
	}
	for _, namespace := range r.filter.Namespaces() {
		if namespace != "" && !held.Has(namespace) {
			r.Problems.Errorf("Namespace "+namespace, "filter",
				"includeNamespaces names it, and the backup does not hold it")
		}
	}
	const unknown = "neither the backup nor the cluster has such a kind"
	included, excluded := r.filter.UnknownKinds(slices.Concat(r.contents.Resources, r.discovery.Resources))
	for _, kind := range included {
		r.Problems.Errorf(kind, "filter", unknown)
	}
	for _, kind := range excluded {
		r.Problems.Warnf(kind, "filter", unknown)
	}
	return nil
}

// checkDataFields names the fields about data that have no effect, or lead nowhere.
func (r *Restorer) checkDataFields(context.Context) error {
	backends, hasCopies := sets.New[string](), false
	for _, c := range r.plan.shareClaims {
		if c.saved.Source != nil {
			backends, hasCopies = backends.Insert(c.saved.Source.Backend), true
		}
	}
	for _, c := range r.plan.snapshotClaims {
		backends.Insert(r.archivedPV(c).ShareVolume().Backend)
	}
	hasCopies = hasCopies || slices.ContainsFunc(r.keysOf(kube.Claims), r.moved)
	for _, name := range r.plan.returning {
		if share, err := r.contents.Get(kube.Key{Resource: kube.Shares, Name: name}); err == nil {
			backends.Insert(share.Text("spec.backend"))
		}
	}
	for _, from := range slices.Sorted(maps.Keys(r.spec.BackendMapping)) {
		if to := r.spec.BackendMapping[from]; !r.current.backends.Has(to) {
			return job.Invalid([]string{fmt.Sprintf("backendMapping[%s]: Backend %s does not exist", from, to)})
		} else if !backends.Has(from) {
			r.Problems.Warnf("Backend "+from, "map", "no volume that is restored was on it")
		}
	}
	asked := len(r.spec.Paths) > 0 || r.spec.DataPolicy != "" && r.spec.DataPolicy != v1alpha1.DataFillEmpty
	if asked && !hasCopies {
		r.Problems.Warnf("Backup "+r.Manifest.Name, "filter",
			"dataPolicy and paths have no effect, since no claim with a Share's data is restored")
	}
	return r.checkClassMapping()
}

func (r *Restorer) checkClassMapping() error {
	if len(r.spec.StorageClassMapping) == 0 {
		return nil
	}
	used := sets.New[string]()
	for _, kind := range append([]*kube.Resource{kube.Claim, kube.Volume, kube.Pod}, kube.Workloads...) {
		err := r.each(kind.ID, func(o kube.Object) error {
			if kind == kube.Claim || kind == kube.Volume {
				used.Insert(rewrite.ClassOf(o))
			}
			used.Insert(o.Texts("@dig:storageClassName")...)
			return nil
		})
		if err != nil {
			return err
		}
	}
	for from, to := range r.spec.StorageClassMapping {
		if _, exists := r.plan.classes[to]; !used.Has(from) {
			r.Problems.Warnf("StorageClass "+from, "map", "nothing that is restored has it")
		} else if !exists {
			r.Problems.Warnf("StorageClass "+to, "map", "the cluster does not have it")
		}
	}
	return nil
}
