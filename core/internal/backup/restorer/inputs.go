package restorer

import (
	"context"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/types"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/kube"
	"github.com/orlop-storage/orlop/core/internal/backup/rewrite"
)

// listInputs finds the Secrets and ConfigMaps that Backends and providers' sources name.
// An old one would bring back a revoked credential, or a grant that was withdrawn.
func (r *Restorer) listInputs(ctx context.Context) error {
	r.current.inputs = map[types.NamespacedName]string{}
	if r.spec.ExistingResourcePolicy != v1alpha1.ExistingUpdate {
		return nil
	}
	for _, kind := range r.discovery.Resources {
		ofProvider := rewrite.Own(kind) && kind.Group() != v1alpha1.GroupVersion.Group
		if !ofProvider && kind.ID != kube.Backends {
			continue
		}
		err := r.Cluster.List(ctx, kind, kube.Query{}, func(o kube.Object) error {
			for _, input := range referencesIn(gjson.Parse(o.Text("spec"))) {
				r.current.inputs[input] = o.String()
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// referencesIn returns each namespace and name that stand together, at any depth.
func referencesIn(value gjson.Result) (found []types.NamespacedName) {
	if value.Type != gjson.JSON {
		return nil
	}
	reference := types.NamespacedName{Namespace: value.Get("namespace").Str, Name: value.Get("name").Str}
	if reference.Namespace != "" && reference.Name != "" {
		found = append(found, reference)
	}
	value.ForEach(func(_, member gjson.Result) bool {
		found = append(found, referencesIn(member)...)
		return true
	})
	return found
}

// readerOf returns the object of Orlop's that reads a Secret or a ConfigMap, or "".
func (s clusterState) readerOf(o kube.Object) string {
	if o.Resource.ID != kube.Secrets && o.Resource.ID != kube.ConfigMaps {
		return ""
	}
	return s.inputs[types.NamespacedName{Namespace: o.Namespace, Name: o.Name}]
}
