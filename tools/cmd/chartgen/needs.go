package main

import (
	"context"
	"reflect"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/provider"
)

// needs is what the chart's _rules.tpl reads. Rights only add up, so those of any
// choice of controllers, providers and settings are a union of Rights.
type needs struct {
	// Controllers is true for each controller whose rights the default set, "*", already has.
	Controllers map[string]bool     `json:"controllers"`
	Providers   map[string]settings `json:"providers"`
	Rights      []rights            `json:"rights"`
}

type settings struct {
	Settings []string `json:"settings,omitempty"`
	// NamespaceSettings name more namespaces for the provider to serve.
	NamespaceSettings []string `json:"namespaceSettings,omitempty"`
}

// rights are needed if the controller runs, the provider is loaded and the
// setting Switch is true. The rules have the form of `orlop provider values`.
type rights struct {
	Controller          string                         `json:"controller"`
	Provider            string                         `json:"provider,omitempty"`
	Switch              string                         `json:"switch,omitempty"`
	ClusterRules        []rbacv1.PolicyRule            `json:"clusterRules,omitempty"`
	NamespaceRules      []rbacv1.PolicyRule            `json:"namespaceRules,omitempty"`
	OtherNamespaceRules map[string][]rbacv1.PolicyRule `json:"otherNamespaceRules,omitempty"`
	// HomeRules are for the host's own namespace alone.
	HomeRules []rbacv1.PolicyRule `json:"homeRules,omitempty"`
	// MoverRules are for the namespace of the Jobs that move volumes.
	MoverRules []rbacv1.PolicyRule `json:"moverRules,omitempty"`
}

const moverNamespace = "movers"

// host is a configuration whose rights are worked out. It has at most one provider, and one setting.
type host struct {
	controllers    []string
	provider       provider.Provider
	setting, value string
}

func (h host) options() controller.Options {
	options := controller.Options{
		Controllers: h.controllers,
		Movers:      controller.Movers{Namespace: moverNamespace},
		LookupEnv: func(name string) (string, bool) {
			if name != h.setting {
				return "", false
			}
			return h.value, true
		},
	}
	if h.provider != nil {
		options.Providers = []provider.Provider{h.provider}
	}
	return options
}

func (h host) rules(ctx context.Context) (controller.RBAC, error) {
	return controller.Rules(ctx, h.options())
}

func newNeeds() *needs {
	return &needs{Controllers: map[string]bool{}, Providers: map[string]settings{}}
}

func (n *needs) addControllers(ctx context.Context) error {
	defaults, err := host{}.rules(ctx)
	if err != nil {
		return err
	}
	for _, name := range controller.Names() {
		with, err := host{controllers: []string{"*", name}}.rules(ctx)
		if err != nil {
			return err
		}
		n.Controllers[name] = reflect.DeepEqual(with, defaults)
		alone, err := host{controllers: []string{name}}.rules(ctx)
		if err != nil {
			return err
		}
		n.add(rights{Controller: name}, alone, controller.RBAC{})
	}
	return nil
}

// addProvider finds what each setting does to the rights by trying it: as a
// namespace, and else as a switch. A value that the provider refuses does nothing.
func (n *needs) addProvider(ctx context.Context, p provider.Provider, description provider.Description) error {
	if err := n.addDifference(ctx, rights{Provider: description.Name}, host{provider: p}, host{}); err != nil {
		return err
	}
	var found settings
	for _, setting := range description.Settings {
		found.Settings = append(found.Settings, setting.Name)
		asNamespace := host{provider: p, setting: setting.Name, value: "tried"}
		asSwitch := host{provider: p, setting: setting.Name, value: "true"}
		if rbac, err := asNamespace.rules(ctx); err == nil && rbac.Namespaced[asNamespace.value] != nil {
			found.NamespaceSettings = append(found.NamespaceSettings, setting.Name)
		} else if _, err := asSwitch.rules(ctx); err == nil {
			when := rights{Provider: description.Name, Switch: setting.Name}
			if err := n.addDifference(ctx, when, asSwitch, host{provider: p}); err != nil {
				return err
			}
		}
	}
	n.Providers[description.Name] = found
	return nil
}

// addDifference adds, for each controller, what one host needs and another does not.
func (n *needs) addDifference(ctx context.Context, when rights, with, without host) error {
	for _, when.Controller = range controller.Names() {
		with.controllers, without.controllers = []string{when.Controller}, []string{when.Controller}
		more, err := with.rules(ctx)
		if err != nil {
			return err
		}
		less, err := without.rules(ctx)
		if err != nil {
			return err
		}
		n.add(when, more, less)
	}
	return nil
}

func (n *needs) add(when rights, more, less controller.RBAC) {
	when.ClusterRules, when.OtherNamespaceRules = withoutRules(more.Cluster, less.Cluster),
		map[string][]rbacv1.PolicyRule{}
	for namespace, rules := range more.Namespaced {
		switch rules = withoutRules(rules, less.Namespaced[namespace]); {
		case namespace == controller.DefaultNamespace && when.Provider == "":
			when.HomeRules = rules
		case namespace == controller.DefaultNamespace:
			when.NamespaceRules = rules
		case namespace == moverNamespace:
			when.MoverRules = rules
		case len(rules) > 0:
			when.OtherNamespaceRules[namespace] = rules
		}
	}
	inNamespaces := len(when.NamespaceRules) + len(when.OtherNamespaceRules) + len(when.HomeRules) +
		len(when.MoverRules)
	if len(when.ClusterRules)+inNamespaces > 0 {
		n.Rights = append(n.Rights, when)
	}
}

func withoutRules(rules, held []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	return slices.DeleteFunc(rules, func(rule rbacv1.PolicyRule) bool {
		return slices.ContainsFunc(held, func(other rbacv1.PolicyRule) bool { return reflect.DeepEqual(rule, other) })
	})
}
