package driver_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ceph"
)

func TestConfigNameAndAccountPrefix(t *testing.T) {
	w := newWorld(t, defaults("grpcTimeout: 1"),
		source("OperatorConfig", "site", "driverSpecDefaults: {grpcTimeout: 2}")).
		configure(map[string]string{
			"OPERATOR_NAMESPACE": storage, "OPERATOR_CONFIG_NAME": "site", "CSI_SERVICE_ACCOUNT_PREFIX": "site-",
		})
	r := w.render(driver(nfs, ""))
	assert.Contains(t, r.controller(nfs).container("csi-resizer").Args, "--timeout=2s")
	assert.Equal(t, "site-nfs-nodeplugin-sa", r.node(nfs).ServiceAccountName)
}

func TestRenderedRBAC(t *testing.T) {
	settings := map[string]string{"CSI_RENDER_RBAC": "true"}
	response, err := ceph.New().Configure(t.Context(), provider.ConfigureRequest{Settings: settings})
	require.NoError(t, err)
	granted := func(group, resource, verb string) bool {
		return slices.ContainsFunc(response.Grants, func(g provider.Rule) bool {
			return slices.Contains(g.Groups, group) && slices.Contains(g.Resources, resource) &&
				slices.Contains(g.Verbs, verb)
		})
	}
	for name, objects := range map[string]int{rbd: 10, cephfs: 10, nvmeof: 10, nfs: 6} {
		r := newWorld(t).configure(settings).render(driver(name, "nodePlugin: {serviceAccountName: mine}"))
		require.Len(t, r.Present(), 5+objects)
		for _, added := range r.Present()[5:] {
			kind, objectName, _ := strings.Cut(added, " ")
			assert.True(t, slices.ContainsFunc(response.Writes, func(k provider.Kind) bool {
				return k.Kind == kind
			}), added)
			for _, rule := range decoded[rbacv1.Role](r, kind, objectName).Rules {
				for _, resource := range rule.Resources {
					for _, verb := range rule.Verbs {
						assert.True(t, granted(rule.APIGroups[0], resource, verb), "%s: %s %s", added, verb, resource)
					}
				}
			}
		}
		binding := decoded[rbacv1.ClusterRoleBinding](r, "ClusterRoleBinding", name+"-nodeplugin-crb")
		assert.Equal(t, []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: storage, Name: "mine"}}, binding.Subjects)
		assert.Equal(t, name != nfs,
			strings.Contains(string(r.Find("ClusterRole", binding.RoleRef.Name).Object), "secrets"))
	}
}

func TestPodsKeepTheirRightsUntilTheirWorkloadHasTheNewAccount(t *testing.T) {
	const controller, node = "rbd-ctrlplugin-sa", "rbd-nodeplugin-sa"
	const edited = "controllerPlugin: {serviceAccountName: new}, nodePlugin: {serviceAccountName: new}, "
	bound := func(r result, kind, name string) []string {
		return each(decoded[rbacv1.RoleBinding](r, kind, rbd+name).Subjects,
			func(s rbacv1.Subject) string { return s.Name })
	}
	w := newWorld(t).configure(map[string]string{"CSI_RENDER_RBAC": "true"})
	rollOut := func(spec string) {
		r := w.render(driver(rbd, spec))
		w.put(toJSON(t, r.deployment(rbd)), toJSON(t, r.daemonSet(rbd+"-nodeplugin")))
	}
	rollOut("")
	for _, spec := range []string{edited, edited + election("15", "11", "10")} {
		r := w.render(driver(rbd, spec))
		assert.Equal(t, []string{"new", controller}, bound(r, "ClusterRoleBinding", "-ctrlplugin-crb"))
		assert.Equal(t, []string{"new", controller}, bound(r, "RoleBinding", "-ctrlplugin-rb"))
		assert.Equal(t, []string{"new", node}, bound(r, "ClusterRoleBinding", "-nodeplugin-crb"))
	}
	rollOut(edited)
	r := w.render(driver(rbd, edited))
	assert.Equal(t, []string{"new"}, bound(r, "ClusterRoleBinding", "-ctrlplugin-crb"))
}

func TestBothPluginsMayHaveOneAccount(t *testing.T) {
	r := newWorld(t).configure(map[string]string{"CSI_RENDER_RBAC": "true"}).
		render(driver(rbd, "nodePlugin: {serviceAccountName: one}, controllerPlugin: {serviceAccountName: one}"))
	accounts := slices.DeleteFunc(r.Present(), func(name string) bool {
		return !strings.HasPrefix(name, "ServiceAccount ")
	})
	assert.Equal(t, []string{"ServiceAccount one"}, accounts)
}

func TestNVMeoFHasTheSnapshotRightsOfRBD(t *testing.T) {
	snapshotRules := func(name string) []rbacv1.PolicyRule {
		r := newWorld(t).configure(map[string]string{"CSI_RENDER_RBAC": "true"}).render(driver(name, ""))
		return slices.DeleteFunc(decoded[rbacv1.Role](r, "ClusterRole", name+"-ctrlplugin-cr").Rules,
			func(rule rbacv1.PolicyRule) bool { return !strings.Contains(rule.APIGroups[0], "snapshot.storage") })
	}
	assert.Len(t, snapshotRules(rbd), 9)
	assert.Equal(t, snapshotRules(rbd), snapshotRules(nvmeof))
}
