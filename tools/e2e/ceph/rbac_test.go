package ceph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func TestRBACIsRenderedOnRequest(t *testing.T) {
	const user = "system:serviceaccount:" + tenantA + ":site-rbd-ctrlplugin-sa"
	s := newSite(t)
	assert.False(t, s.Can(s.host.User(), "create", rbacv1.GroupName, "clusterroles", ""), "without the setting")
	s.host.Stop()
	s.host = s.StartHost(e2e.HostOptions{
		Env: append([]string{"CSI_RENDER_RBAC=true", "CSI_SERVICE_ACCOUNT_PREFIX=site-"}, settings...),
	})

	first, second := s.driver(tenantA, rbd, ""), s.driver(tenantA, "two."+rbd, "")
	for _, name := range []string{cephfs, "nfs.csi.ceph.com", "nvmeof.csi.ceph.com"} {
		s.driver(tenantB, name, "")
	}
	s.Eventually(func(t testbed.T) {
		assert.True(t, s.For(t).Can(user, "create", "", "persistentvolumes", ""))
		assert.True(t, s.For(t).Can(user, "update", "coordination.k8s.io", "leases", tenantA))
	})
	assert.False(t, s.Can(user, "update", "coordination.k8s.io", "leases", tenantB))
	assert.False(t, s.Can(s.host.User(), "delete", "coordination.k8s.io", "leases", "kube-system"),
		"only Roles hand this out")

	account := &corev1.ServiceAccount{ObjectMeta: e2e.In(tenantA, "site-rbd-ctrlplugin-sa")}
	s.Get(account)
	uid := account.UID
	s.Delete(first)
	s.WaitGone(first)
	s.WaitGone(&rbacv1.ClusterRole{ObjectMeta: e2e.Named(rbd + "-ctrlplugin-cr")})
	s.Get(account)
	assert.Equal(t, uid, account.UID, "the second Driver's pods hold its tokens")

	s.Delete(second)
	s.WaitGone(account)
	s.deleteSources()
}
