// Package legacy renders the configuration of IBM's operators into HostPolicies.
package legacy

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/config"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/driver"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/spec"
)

// configAnnotation carries what IBM's kinds have no field for, such as which
// certificate to trust. Its value is a policy's config, in YAML or JSON.
const configAnnotation = "ibm-block.orlop.dev/config"

// HostPolicyKind is the one kind that is rendered.
var HostPolicyKind = provider.Kind{
	APIVersion: "orlop.dev/v1alpha1", Kind: "HostPolicy", Resource: "hostpolicies", ClusterScoped: true,
}

// Render is [provider.DriverRenderer.Render].
func Render(req provider.RenderRequest) (provider.RenderResponse, error) {
	var source driver.Object
	if err := req.Source.Decode(&source); err != nil || req.Deleting {
		return provider.RenderResponse{}, err
	}
	var render func(provider.Object, *provider.Reader) (provider.RenderResponse, error)
	switch source.Kind {
	case driver.HostDefinerKind.Kind:
		render = renderHostDefiner
	case driver.ConfigKind.Kind:
		render = renderConfig
	default:
		return provider.RenderResponse{}, provider.Invalidf("kind", "%q is neither HostDefiner nor Config", source.Kind)
	}
	inputs := provider.NewReader(req.Inputs)
	resp, err := render(req.Source, inputs)
	if inputs.Pending() {
		return provider.RenderResponse{Needs: inputs.Needs()}, nil
	}
	resp.Needs = inputs.Needs()
	return resp, err
}

// policyFor returns the response that holds a source's HostPolicy.
func policyFor(
	source driver.Object, policy v1alpha1.HostPolicySpec, cfg config.Config,
) (provider.RenderResponse, error) {
	if err := overlay(&cfg, source.Annotations[configAnnotation]); err != nil {
		return provider.RenderResponse{}, provider.Invalidf("metadata.annotations["+configAnnotation+"]", "%v", err)
	}
	if cfg != (config.Config{}) {
		raw, err := json.Marshal(cfg)
		if err != nil {
			return provider.RenderResponse{}, err
		}
		policy.Config = &runtime.RawExtension{Raw: raw}
	}
	policy.Provider = driver.ProviderName
	object, err := provider.NewObject(v1alpha1.HostPolicy{
		TypeMeta: metav1.TypeMeta{APIVersion: HostPolicyKind.APIVersion, Kind: HostPolicyKind.Kind},
		// A namespace's name has no dot, so no two sources get the same name.
		ObjectMeta: metav1.ObjectMeta{
			Name: spec.Shorten(strings.ToLower(source.Kind) + "." + source.Namespace + "." + source.Name),
		},
		Spec: policy,
	})
	return provider.RenderResponse{
		Objects: []provider.Rendered{{Object: object, Ownership: provider.OwnershipMarked}},
	}, err
}

func overlay(cfg *config.Config, annotation string) error {
	raw, err := yaml.YAMLToJSONStrict([]byte(annotation))
	if err != nil {
		return err
	}
	if err := provider.Config(raw).Decode("config", cfg); err != nil {
		return err
	}
	return cfg.Check()
}
