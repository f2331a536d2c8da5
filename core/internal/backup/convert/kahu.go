package convert

import (
	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

func kahuLocation(spec *fields) *v1alpha1.Backend {
	folder := "/var/backups/" + spec.result.From.Object.GetName()
	spec.warnf("providerName", "the store of %q becomes the folder %s; mount a volume there in the host's pod, "+
		"or change the URL to s3://", take[string](spec, "providerName"), folder)
	return backend("bucket", map[string]string{"url": "file://" + folder})
}

func kahuFilters(f *fields) v1alpha1.Filters {
	return v1alpha1.Filters{
		IncludeNamespaces: take[[]string](f, "includeNamespaces"),
		ExcludeNamespaces: take[[]string](f, "excludeNamespaces"),
		IncludeResources:  take[[]v1alpha1.ResourceFilter](f, "includeResources"),
		ExcludeResources:  take[[]v1alpha1.ResourceFilter](f, "excludeResources"),
	}
}

func kahuScope(f *fields) v1alpha1.HookScope {
	return v1alpha1.HookScope{
		Name: take[string](f, "name"), Filters: kahuFilters(f),
		LabelSelector:                   take[*v1alpha1.Selector](f, "labelSelector"),
		ContinueHookIfContainerNotFound: take[bool](f, "continueHookIfContainerNotFound"),
	}
}

func kahuBackup(spec *fields) *v1alpha1.Backup {
	backup := &v1alpha1.Backup{Spec: v1alpha1.BackupSpec{
		Backend: take[string](spec, "metadataLocation"), Filters: kahuFilters(spec),
		Label: take[*v1alpha1.Selector](spec, "label"),
		Hook:  backupHooks(spec.child("hook"), kahuScope),
	}}
	for _, key := range []string{"enableMetadataBackup", "enableVolumeBackup"} {
		if enabled := take[*bool](spec, key); enabled != nil && !*enabled {
			spec.warnf(key, "is left out, since Kahu saves objects and volumes whatever it says")
		}
	}
	spec.drop("volumeBackupLocations", "volumes stay as snapshots, or go into the same store with moveSnapshotData")
	return backup
}

func kahuRestore(spec *fields) *v1alpha1.Restore {
	restore := &v1alpha1.Restore{Spec: v1alpha1.RestoreSpec{
		BackupName: backupName(spec), Filters: kahuFilters(spec),
		LabelSelector:          take[*v1alpha1.Selector](spec, "labelSelector"),
		IncludeClusterResource: take[*bool](spec, "includeClusterResource"),
		NamespaceMapping:       take[map[string]string](spec, "namespaceMapping"),
		ResourcePrefix:         take[string](spec, "resourcePrefix"),
		PreserveNodePort:       take[bool](spec, "preserveNodePort"),
		PreserveClusterIPAddr:  take[bool](spec, "preserveClusterIpAddr"),
	}}
	for _, hook := range spec.child("hook").list("resources") {
		converted := v1alpha1.RestoreHook{HookScope: kahuScope(hook)}
		for _, step := range hook.list("post") {
			converted.Post = append(converted.Post, restoreStep(step, "timeout", ""))
		}
		restore.Spec.Hook.Resources = append(restore.Spec.Hook.Resources, converted)
	}
	return restore
}
