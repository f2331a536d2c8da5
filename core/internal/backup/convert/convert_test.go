package convert

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/orlop-storage/orlop/core/internal/kube/manifest"
)

// The host's script convert.txtar has whole files. These are single fields.
func TestFields(t *testing.T) {
	const (
		location = "velero.io/v1 BackupStorageLocation"
		schedule = "velero.io/v1 Schedule"
		backup   = "velero.io/v1 Backup"
		restore  = "velero.io/v1 Restore"
		bucket   = "objectStorage: {bucket: b}, "
	)
	for _, c := range []struct {
		kind, spec string
		// The result has want at path. said matches its warnings and faults.
		path, want, said string
	}{
		{kind: location, spec: bucket + "provider: aws, config: {region: r}",
			path: "config.url", want: "s3://b/plugins/orlop?region=r"},
		{kind: location, spec: bucket + "provider: aws, config: {s3Url: 'https://s.test'}",
			path: "config.url", want: "s3://b/plugins/orlop?endpoint=https://s.test&use_path_style=false"},
		{kind: location, spec: "objectStorage: {bucket: b, prefix: /p/}, provider: velero.io/gcp",
			path: "config.url", want: "s3://b/p-orlop?endpoint=https://storage.googleapis.com", said: "HMAC"},
		{kind: location, spec: bucket + "provider: azure", path: "config.container", want: "b"},
		{kind: location, spec: bucket + "provider: other", said: `"other" has no counterpart`},
		{kind: location, spec: "provider: aws", said: "bucket: is required"},
		{kind: schedule, spec: "template: {ttl: 0s}", path: "retention.maxAge", want: "720h"},
		{kind: schedule, spec: "template: {ttl: 1h10m0s}", path: "retention.maxAge", want: "1h10m"},
		{kind: schedule, spec: "template: {ttl: 30d}", said: `"30d" is no duration`},
		{kind: backup, spec: "csiSnapshotTimeout: 1ms", path: "timeout", want: "1s"},
		{kind: backup, spec: "snapshotMoveData: true", path: "backend", want: "default", said: "needs a repository"},
		{kind: backup, spec: "snapshotMoveData: 'true'", said: "snapshotMoveData: cannot unmarshal"},
		{kind: backup, spec: "excludedResources: ['*']", path: "excludeResources", said: "no kind is excluded"},
		{kind: backup, spec: "includedClusterScopedResources: ['*']", path: "includeClusterResource", want: "true"},
		{kind: backup, spec: "includedNamespaceScopedResources: [pods], includedClusterScopedResources: [nodes]",
			path: "includeResources.#.kind", want: `["pods","nodes"]`},
		{kind: backup, spec: "hooks: {resources: [{name: h, pre: [{exec: {command: [sync], new: 1}}]}]}",
			path: "hook.resources.0.pre.0.exec.command.0", want: "sync", said: `exec.new: has no counterpart`},
		{kind: restore, spec: "scheduleName: s, backupName: s-1", path: "backupName"},
		{kind: restore, spec: "backupName: b, hooks: {resources: [{name: h, postHooks: [{exec: {command: [a]}}]}]}",
			path: "hook.resources.0.post.0.exec.onError", want: "Continue"},
		{kind: "kahu.io/v1beta1 BackupLocation", spec: "providerName: nfs",
			path: "config.url", want: "file:///var/backups/x"},
		{kind: "kahu.io/v1beta1 Backup", spec: "metadataLocation: m, enableVolumeBackup: false",
			path: "enableVolumeBackup", said: "whatever it says"},
		{kind: "kahu.io/v1beta1 Restore", spec: "backupName: b, resourcePrefix: p", path: "resourcePrefix", want: "p"},
	} {
		apiVersion, kind, _ := strings.Cut(c.kind, " ")
		text := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: x}\nspec: {%s}\n", apiVersion, kind, c.spec)
		contents, err := manifest.Files{Paths: []string{"-"}, Stdin: strings.NewReader(text)}.Read()
		require.NoError(t, err)
		result := All(contents.Documents, "orlop-system")[0]

		said := errors.Join(errors.Join(result.Warnings...), errors.Join(result.Faults...))
		assert.Regexp(t, c.said, fmt.Sprint(said), c.spec)
		assert.Equal(t, c.path != "", result.Object != nil, c.spec)
		encoded, err := json.Marshal(result.Object)
		require.NoError(t, err)
		assert.Equal(t, c.want, gjson.GetBytes(encoded, "spec."+c.path).String(), c.spec)
	}
}
