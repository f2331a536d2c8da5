package main

import (
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/e2e/profiles"
)

func serveKubeflow(d *demo) {
	const tenant, key, shared = "jane-doe", "fdi-unclassified-internal.json", "fdi-census-iunc-unclassified"
	d.env.Apply(profiles.CRD)
	d.env.Namespace(tenant, nil)
	d.env.Create(profiles.Named(tenant))
	d.apply("kubeflow.yaml", "http://127.0.0.1:10000", d.azurite.URL)
	source := e2e.Object("azureblob.orlop.dev/v1alpha1", "KubeflowStorage", "", "kubeflow")

	require.Equal(d, tenant, d.boundVolume(tenant, "workspace").Spec.CSI.VolumeAttributes["containerName"])
	require.Contains(d, d.azurite.Containers(d, account), tenant)
	before := d.boundVolume(tenant, shared)
	d.kubectl("get", "pvc", "--namespace", tenant, "-o",
		"custom-columns=NAME:.metadata.name,STATUS:.status.phase,"+
			"MODES:.status.accessModes[*],OWNER:.metadata.ownerReferences[0].kind")

	files := &corev1.ConfigMap{ObjectMeta: e2e.In(e2e.DefaultNamespace, "kubeflow-storage")}
	edit := func(old, with string) {
		d.env.Update(files, func() { files.Data[key] = strings.Replace(files.Data[key], old, with, 1) })
	}
	edit("}\n", "},\n")
	d.say("Someone types a stray comma:\n%s", d.env.WaitReason(source, "InputUnreadable").Message)
	edit("},\n", "}\n")
	d.env.WaitReady(source)
	require.Equal(d, before.UID, d.boundVolume(tenant, shared).UID)
	d.say("It is corrected, and %s/%s was never touched.", tenant, shared)
}
