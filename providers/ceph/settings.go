package ceph

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph/internal/driver"
	"github.com/orlop-storage/orlop/providers/ceph/internal/rbac"
)

const (
	envOperatorNamespace = "OPERATOR_NAMESPACE"
	envWatchNamespace    = "WATCH_NAMESPACE"
	envConfigName        = "OPERATOR_CONFIG_NAME"
	envAccountPrefix     = "CSI_SERVICE_ACCOUNT_PREFIX"
	envRenderRBAC        = "CSI_RENDER_RBAC"

	defaultConfigName = "ceph-csi-operator-config"
)

func declaredSettings() []provider.Setting {
	return []provider.Setting{
		{
			Name:    envOperatorNamespace,
			Summary: "Holds the OperatorConfig, and is watched. Default: Orlop's own namespace",
		},
		{Name: envWatchNamespace, Summary: "More namespaces to watch, separated by commas"},
		{Name: envConfigName, Summary: "The OperatorConfig that counts. Default: " + defaultConfigName},
		{Name: envAccountPrefix, Summary: "Put before the drivers' default service account names"},
		{Name: envRenderRBAC, Summary: "If true, each Driver also gets its service accounts, roles and bindings"},
	}
}

// Configure implements [provider.Configurer].
func (p *Provider) Configure(_ context.Context, req provider.ConfigureRequest) (provider.ConfigureResponse, error) {
	settings, err := parseSettings(req)
	if err != nil {
		return provider.ConfigureResponse{}, err
	}
	watched, err := parseNamespaces(req.Settings[envWatchNamespace])
	if err != nil {
		return provider.ConfigureResponse{}, err
	}
	p.settings.Store(&settings)
	response := provider.ConfigureResponse{OperatorNamespace: settings.OperatorNamespace, WatchNamespaces: watched}
	if settings.RenderRBAC {
		response.Writes, response.Grants = rbac.Kinds(), rbac.Grants()
	}
	return response, nil
}

func parseSettings(req provider.ConfigureRequest) (driver.Settings, error) {
	namespace := strings.TrimSpace(req.Settings[envOperatorNamespace])
	settings := driver.Settings{
		OperatorNamespace: cmp.Or(namespace, req.Namespace),
		ConfigName:        defaultConfigName,
		AccountPrefix:     strings.TrimSpace(req.Settings[envAccountPrefix]),
	}
	if namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return settings, provider.Invalidf(envOperatorNamespace, "%q is not the name of a namespace", namespace)
	}
	if name, set := req.Settings[envConfigName]; set {
		if settings.ConfigName = strings.TrimSpace(name); len(validation.IsDNS1123Subdomain(settings.ConfigName)) > 0 {
			return settings, provider.Invalidf(envConfigName, "%q is not the name of an object; unset it to use %s",
				name, defaultConfigName)
		}
	}
	if len(validation.IsDNS1123Subdomain(settings.AccountPrefix+"sa")) > 0 {
		return settings, provider.Invalidf(envAccountPrefix, "%q cannot begin the name of a service account",
			settings.AccountPrefix)
	}
	if text := strings.TrimSpace(req.Settings[envRenderRBAC]); text != "" {
		var err error
		if settings.RenderRBAC, err = strconv.ParseBool(text); err != nil {
			return settings, provider.Invalidf(envRenderRBAC, "%q is neither true nor false", text)
		}
	}
	return settings, nil
}

func parseNamespaces(list string) ([]string, error) {
	var namespaces []string
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name == "" || slices.Contains(namespaces, name) {
			continue
		}
		if len(validation.IsDNS1123Label(name)) > 0 {
			return nil, provider.Invalidf(envWatchNamespace, "%q is not the name of a namespace", name)
		}
		namespaces = append(namespaces, name)
	}
	return namespaces, nil
}
