package main

import (
	"context"
	"io"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

func backUpAndRestore(d *demo) {
	const blob, text = "results.csv", "year,cases\n2026,7\n"
	ctx, storage := context.Background(), d.azurite.Client(d, account)
	container := func(tenant string) string {
		return d.boundVolume(tenant, "scratch").Spec.CSI.VolumeAttributes["containerName"]
	}
	_, err := storage.UploadBuffer(ctx, container("health"), blob, []byte(text), nil)
	require.NoError(d, err)
	d.kubectl("create", "configmap", "study", "--namespace", "health", "--from-literal", "cohort=2026")

	d.apply("backup.yaml", "/var/backups", testbed.TempDir(d))
	d.env.WaitReady(&v1alpha1.Backup{ObjectMeta: e2e.Named("health-1")})
	d.orlop("backup", "describe", "health-1")
	require.Contains(d, d.orlop("backup", "verify", "health-1"), "intact")

	_, err = storage.DeleteBlob(ctx, container("health"), blob, nil)
	require.NoError(d, err)
	d.say("Someone deletes %s from %s.", blob, container("health"))
	d.orlop("restore", "create", "--from-backup", "health-1", "--namespace-mappings", "health:health-copy", "--dry-run")
	d.apply("restore.yaml")
	d.env.WaitReady(&v1alpha1.Restore{ObjectMeta: e2e.Named("health-copy")})
	d.kubectl("get", "restores")

	study := &corev1.ConfigMap{ObjectMeta: e2e.In("health-copy", "study")}
	d.env.Get(study)
	require.Equal(d, "2026", study.Data["cohort"])
	require.NotEqual(d, container("health"), container("health-copy"))
	download, err := storage.DownloadStream(ctx, container("health-copy"), blob, nil)
	require.NoError(d, err)
	defer download.Body.Close()
	content, err := io.ReadAll(download.Body)
	require.NoError(d, err)
	require.Equal(d, text, string(content))
	d.say("health-copy has the ConfigMap, and %s is back in a container of its own, %s.", blob, container("health-copy"))
}
