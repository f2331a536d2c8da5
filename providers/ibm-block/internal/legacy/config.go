package legacy

import (
	"fmt"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/config"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/driver"
)

// renderConfig serves the Config of 2019, of which only the first counts.
func renderConfig(object provider.Object, inputs *provider.Reader) (provider.RenderResponse, error) {
	var source driver.Config
	if err := object.Decode(&source); err != nil {
		return provider.RenderResponse{}, err
	}
	all := inputs.Read(provider.Need{Kind: driver.ConfigKind, Namespace: source.Namespace, Form: provider.FormMetadata})
	for _, object := range all.Objects {
		var other driver.Object
		if err := object.Decode(&other); err != nil {
			return provider.RenderResponse{}, err
		}
		if other.Name < source.Name && other.DeletionTimestamp == "" {
			message := fmt.Sprintf("this Config is ignored, since Config %s is listed before it; delete one of them",
				other.Name)
			return provider.RenderResponse{Warnings: []provider.Notice{{Reason: "Superseded", Message: message}}}, nil
		}
	}
	if !source.Spec.DefineHost {
		return provider.RenderResponse{}, nil
	}
	return policyFor(source.Object, v1alpha1.HostPolicySpec{
		Mode: v1alpha1.HostModeOnAttach, Login: true,
	}, config.Config{})
}
