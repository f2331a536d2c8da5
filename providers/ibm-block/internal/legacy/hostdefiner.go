package legacy

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/config"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/driver"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/spec"
)

// definerConfigMap holds the settings from IBM's release 1.13 on.
const definerConfigMap = "ibm-csi-hostdefiner-config"

func renderHostDefiner(object provider.Object, inputs *provider.Reader) (provider.RenderResponse, error) {
	var source driver.HostDefiner
	if err := object.Decode(&source); err != nil {
		return provider.RenderResponse{}, err
	}
	var overrides configMap
	if _, err := inputs.Get(driver.ConfigMapKind, source.Namespace, definerConfigMap, &overrides); err != nil {
		return provider.RenderResponse{}, err
	}

	own := source.Spec.HostDefiner
	prefix := cmp.Or(overrides.text("prefix"), strings.TrimSpace(own.Prefix))
	transport, badTransport := driver.ParseConnectivity(cmp.Or(overrides.text("connectivityType"),
		own.ConnectivityType))
	allowDelete, badAllowDelete := overrides.flag("allowDelete", own.AllowDelete == nil || *own.AllowDelete)
	dynamic, badDynamic := overrides.flag("dynamicNodeLabeling", own.DynamicNodeLabeling)
	if err := cmp.Or(
		overrides.withOrigin("prefix", spec.CheckPrefix(prefix)),
		overrides.withOrigin("connectivityType", badTransport),
		overrides.withOrigin("allowDelete", badAllowDelete), overrides.withOrigin("dynamicNodeLabeling", badDynamic),
	); err != nil {
		return provider.RenderResponse{}, err
	}

	policy := v1alpha1.HostPolicySpec{
		Mode: v1alpha1.HostModeEager, Prefix: prefix, Connectivity: v1alpha1.Connectivity(transport),
		DepartedNodes: v1alpha1.DepartureKeep,
	}
	if allowDelete {
		policy.DepartedNodes = v1alpha1.DepartureUndefine
	}
	cfg := config.Config{
		Nodes: config.NodesLabelled, PortSet: cmp.Or(overrides.text("portSet"), strings.TrimSpace(own.PortSet)),
	}
	if dynamic {
		cfg.Nodes = config.NodesWithDriver
	}
	return policyFor(source.Object, policy, cfg)
}

// configMap overrides the HostDefiner's fields with each key that has a value.
type configMap struct {
	Data map[string]string `json:"data"`
}

func (c configMap) text(key string) string { return strings.TrimSpace(c.Data[key]) }

func (c configMap) flag(key string, fallback bool) (bool, error) {
	if c.text(key) == "" {
		return fallback, nil
	}
	value, err := strconv.ParseBool(c.text(key))
	if err != nil {
		return false, provider.Errorf(provider.CodeInvalid, "%q is neither true nor false", c.text(key))
	}
	return value, nil
}

// withOrigin names the place where a bad setting was made.
func (c configMap) withOrigin(key string, err error) error {
	if err == nil {
		return nil
	}
	problem := strings.TrimPrefix(err.Error(), key+": ")
	if c.text(key) != "" {
		return provider.Errorf(provider.CodeInvalid, "key %s of ConfigMap %s: %s", key, definerConfigMap, problem)
	}
	return provider.Invalidf("spec.hostDefiner."+key, "%s", problem)
}
