package convert

import (
	"cmp"
	"slices"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// veleroTTL is how long Velero keeps a backup that has no ttl.
const veleroTTL = "720h"

// kinds reads a list of Velero's, in which * stands for all. It gives no filter then.
func kinds(f *fields, key string) (filters []v1alpha1.ResourceFilter, all bool) {
	names := take[[]string](f, key)
	if slices.Contains(names, "*") {
		return nil, true
	}
	for _, name := range names {
		filters = append(filters, v1alpha1.ResourceFilter{Kind: name})
	}
	return filters, false
}

func excludedKinds(f *fields, key string) []v1alpha1.ResourceFilter {
	filters, all := kinds(f, key)
	if all {
		f.warnf(key, "* has no counterpart: no kind is excluded, so name the wanted ones in includeResources")
	}
	return filters
}

func veleroFilters(f *fields) v1alpha1.Filters {
	included, _ := kinds(f, "includedResources")
	return v1alpha1.Filters{
		IncludeNamespaces: take[[]string](f, "includedNamespaces"),
		ExcludeNamespaces: take[[]string](f, "excludedNamespaces"),
		IncludeResources:  included, ExcludeResources: excludedKinds(f, "excludedResources"),
	}
}

func veleroScope(f *fields) v1alpha1.HookScope {
	return v1alpha1.HookScope{
		Name: take[string](f, "name"), Filters: veleroFilters(f),
		LabelSelector: take[*v1alpha1.Selector](f, "labelSelector"),
	}
}

func (c converter) veleroSchedule(spec *fields) *v1alpha1.Schedule {
	template := spec.child("template")
	if take[bool](spec, "useOwnerReferencesInBackup") {
		spec.warnf("useOwnerReferencesInBackup", "has no counterpart: backups outlive their Schedule")
	}
	return &v1alpha1.Schedule{Spec: v1alpha1.ScheduleSpec{
		Schedule: take[string](spec, "schedule"), Template: c.veleroBackup(template),
		Paused: take[bool](spec, "paused"), SkipImmediately: take[bool](spec, "skipImmediately"),
		Retention: v1alpha1.Retention{MaxAge: cmp.Or(template.duration("ttl"), veleroTTL)},
	}}
}

func (c converter) veleroBackup(f *fields) v1alpha1.BackupSpec {
	spec := v1alpha1.BackupSpec{
		Backend: cmp.Or(take[string](f, "storageLocation"), c.defaultLocation), Filters: veleroFilters(f),
		Label:                  take[*v1alpha1.Selector](f, "labelSelector"),
		OrLabelSelectors:       take[[]v1alpha1.Selector](f, "orLabelSelectors"),
		IncludeClusterResource: take[*bool](f, "includeClusterResources"),
		EnableVolumeBackup:     take[*bool](f, "snapshotVolumes"),
		MoveSnapshotData:       take[bool](f, "snapshotMoveData"),
		Hook:                   backupHooks(f.child("hooks"), veleroScope),
		Timeout:                f.duration("csiSnapshotTimeout"),
		SnapshotReadyTimeout:   f.duration("itemOperationTimeout"),
	}
	for _, key := range []string{"defaultVolumesToFsBackup", "defaultVolumesToRestic"} {
		if take[bool](f, key) {
			spec.EnableVolumeBackup, spec.MoveSnapshotData = nil, true
			f.warnf(key,
				"becomes moveSnapshotData, which saves no volume that cannot be snapshotted, such as an emptyDir")
		}
	}
	addScopedFilters(f, &spec)
	f.drop("volumeSnapshotLocations", "snapshots are taken by VolumeSnapshotClass")
	f.drop("resourcePolicy", "every claim's data is saved, unless the claim is excluded")
	return spec
}

// addScopedFilters merges the filters that Velero has for each scope.
func addScopedFilters(f *fields, spec *v1alpha1.BackupSpec) {
	const includedKey = "includedClusterScopedResources"
	namespaced, _ := kinds(f, "includedNamespaceScopedResources")
	cluster, wholeCluster := kinds(f, includedKey)
	notCluster, noCluster := kinds(f, "excludedClusterScopedResources")
	notNamespaced := excludedKinds(f, "excludedNamespaceScopedResources")
	spec.ExcludeResources = slices.Concat(spec.ExcludeResources, notCluster, notNamespaced)
	switch {
	case len(namespaced) > 0:
		if spec.IncludeResources = slices.Concat(spec.IncludeResources, namespaced, cluster); wholeCluster {
			f.warnf(includedKey, "* has no counterpart beside a list of namespaced kinds: add the wanted ones to that")
		}
	case wholeCluster:
		spec.IncludeClusterResource = new(true)
	case len(cluster) > 0:
		spec.IncludeClusterResource = new(true)
		f.warnf(includedKey, "has no counterpart beside all namespaced kinds: all cluster-scoped kinds are saved")
	}
	if noCluster {
		spec.IncludeClusterResource = new(false)
	}
}

func backupName(spec *fields) string {
	name := take[string](spec, "backupName")
	if name != "" {
		spec.warnf("backupName", "%s must be a backup that Orlop has made, since it reads no other", name)
	}
	return name
}

func veleroRestore(f *fields) *v1alpha1.Restore {
	spec := v1alpha1.RestoreSpec{
		ScheduleName: take[string](f, "scheduleName"), Filters: veleroFilters(f),
		LabelSelector:          take[*v1alpha1.Selector](f, "labelSelector"),
		IncludeClusterResource: take[*bool](f, "includeClusterResources"),
		NamespaceMapping:       take[map[string]string](f, "namespaceMapping"),
		PreserveNodePort:       take[bool](f, "preserveNodePorts"),
		ExistingResourcePolicy: take[v1alpha1.ExistingResourcePolicy](f, "existingResourcePolicy"),
		Timeout:                f.duration("itemOperationTimeout"),
	}
	if spec.ScheduleName != "" {
		f.ignore("backupName") // Velero has written its choice there.
	}
	spec.BackupName = backupName(f)
	switch alternatives := take[[]*v1alpha1.Selector](f, "orLabelSelectors"); {
	case len(alternatives) > 1:
		f.warnf("orLabelSelectors", "has no counterpart: only the first is used, so make a Restore for each other")
		fallthrough
	case len(alternatives) == 1:
		spec.LabelSelector = alternatives[0]
	}
	if volumes := take[*bool](f, "restorePVs"); volumes != nil && !*volumes {
		f.warnf("restorePVs", "has no counterpart: claims get their data, unless excludeResources names them")
	}
	f.drop("resourceModifier", "objects are not patched, but for namespaceMapping and storageClassMapping")
	for _, hook := range f.child("hooks").list("resources") {
		converted := v1alpha1.RestoreHook{HookScope: veleroScope(hook)}
		for _, step := range hook.list("postHooks") {
			converted.Post = append(converted.Post, restoreStep(step, "execTimeout", v1alpha1.HookErrorContinue))
		}
		spec.Hook.Resources = append(spec.Hook.Resources, converted)
	}
	return &v1alpha1.Restore{Spec: spec}
}
