package main

import (
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

func runCephDriver(d *demo) {
	const namespace = e2e.DefaultNamespace
	objects := d.apply("ceph.yaml")
	driver, profile := objects[0], objects[2]
	d.env.WaitReason(driver, v1alpha1.ReasonProgressing)
	d.env.WaitReady(profile)
	d.kubectl("get", "drivers,csidrivers,deployments,daemonsets,networkpolicies", "--namespace",
		namespace, "-o", "name")
	d.say("The Driver stays Progressing, since no kubelet runs its pods here.")

	config := &corev1.ConfigMap{ObjectMeta: e2e.In(namespace, "ceph-csi-config")}
	d.env.Get(config)
	require.Contains(d, config.Data["config.json"], `"clusterID":"lab"`)
	d.say("ceph-csi-config holds %s", config.Data["config.json"])

	nodePlugin := &appsv1.DaemonSet{ObjectMeta: e2e.In(namespace, driver.GetName()+"-nodeplugin")}
	d.env.Get(nodePlugin)
	deleted := nodePlugin.UID
	d.kubectl("delete", "daemonset", nodePlugin.Name, "--namespace", namespace, "--wait=false")
	d.env.WaitFor(nodePlugin, func() bool {
		return nodePlugin.UID != deleted && nodePlugin.Status.ObservedGeneration > 0
	})
	d.say("%s is back, with a new UID.", nodePlugin.Name)
}
