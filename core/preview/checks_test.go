package preview_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/orlop-storage/orlop/core/controller"
	"github.com/orlop-storage/orlop/core/preview"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

// volumesOnly is a provider that keeps no backups.
type volumesOnly struct{ *memprovider.Provider }

func (v volumesOnly) Describe(ctx context.Context, req provider.DescribeRequest) (provider.Description, error) {
	description, err := v.Provider.Describe(ctx, req)
	description.Serves = []provider.Capability{provider.ServesVolumes}
	return description, err
}

func ownObject(t *testing.T, kind, metadata, spec string) client.Object {
	object := &unstructured.Unstructured{}
	text := "{apiVersion: orlop.dev/v1alpha1, kind: " + kind + ", metadata: {" + metadata + "}, spec: {" + spec + "}}"
	require.NoError(t, yaml.Unmarshal([]byte(text), object))
	return object
}

func TestOrlopsKindsAreCheckedAsTheirControllersWould(t *testing.T) {
	options := controller.Options{Providers: []provider.Provider{
		memprovider.New(memprovider.Options{}), volumesOnly{memprovider.New(memprovider.Options{Name: "disks"})},
	}}
	backends := []client.Object{
		ownObject(t, "Backend", "name: vault", "provider: memory"),
		ownObject(t, "Backend", "name: frozen", "provider: memory, readOnly: true"),
		ownObject(t, "Backend", "name: disks", "provider: disks"),
	}
	const (
		nightly  = "schedule: '0 4 * * *', "
		badName  = "includeResources: [{kind: Secret, name: '(', isRegex: true}]"
		readOnly = "Backend frozen has readOnly set"
		unmoved  = "moveSnapshotData needs a repository, and Backend vault has none"
	)
	for name, test := range map[string]struct{ kind, metadata, spec, problem, warning string }{
		"a Backend": {kind: "Backend", spec: "provider: memory, config: {account: a}"},
		"a Backend's config": {
			kind: "Backend", spec: "provider: memory, config: {colour: red}", problem: "colour",
		},
		"a Backend's provider":      {kind: "Backend", spec: "provider: absent", warning: "absent"},
		"no Secret is read offline": {kind: "Backend", spec: "provider: memory, secretRef: {namespace: a, name: b}"},
		"a Backend's repository": {
			kind: "Backend", spec: "provider: memory, repository: {keySecretRef: {namespace: a, name: b}}",
			problem: "repository: ",
		},

		"a Backup": {kind: "Backup", spec: "backend: vault"},
		"a Backup's filter": {
			kind: "Backup", spec: "backend: vault, " + badName, problem: "includeResources[0].name",
		},
		"a Backup's Backend":   {kind: "Backup", spec: "backend: absent", warning: "there is no Backend absent"},
		"a Backup, read-only":  {kind: "Backup", spec: "backend: frozen", problem: readOnly},
		"a Backup, no store":   {kind: "Backup", spec: "backend: disks", problem: "disks"},
		"a Backup, moved data": {kind: "Backup", spec: "backend: vault, moveSnapshotData: true", problem: unmoved},
		"an imported Backup": {
			kind: "Backup", metadata: "annotations: {orlop.dev/imported: x}", spec: "backend: frozen",
		},
		"another instance's": {
			kind: "Backup", metadata: "labels: {orlop.dev/instance: other}", spec: "backend: frozen",
			warning: "skipped",
		},

		"a Restore":            {kind: "Restore", spec: "backupName: b"},
		"a Restore, read-only": {kind: "Restore", spec: "backupName: b, backend: frozen"},
		"a Restore, no store":  {kind: "Restore", spec: "backupName: b, backend: disks", problem: "disks"},
		"a Restore's Backend":  {kind: "Restore", spec: "backupName: b, backend: absent", warning: "no Backend absent"},
		"a Restore's filter": {
			kind: "Restore", spec: "backupName: b, " + badName, problem: "includeResources[0].name",
		},
		"a Restore's paths": {kind: "Restore", spec: "backupName: b, paths: [a/../..]", problem: "paths[0]"},

		"a Schedule": {kind: "Schedule", spec: nightly + "template: {backend: vault}"},
		"a Schedule's cron": {
			kind: "Schedule", spec: "schedule: '0 25 * * *', template: {backend: vault}", problem: "25",
		},
		"a Schedule, read-only": {kind: "Schedule", spec: nightly + "template: {backend: frozen}", problem: readOnly},
		"a paused Schedule": {
			kind: "Schedule", spec: nightly + "paused: true, template: {backend: frozen}", warning: "paused",
		},
		"a Schedule's filter": {
			kind: "Schedule", spec: nightly + "template: {backend: vault, " + badName + "}",
			problem: "includeResources",
		},
		"a Schedule, moved data": {
			kind: "Schedule", spec: nightly + "template: {backend: vault, moveSnapshotData: true}", problem: unmoved,
		},
	} {
		t.Run(name, func(t *testing.T) {
			object := ownObject(t, test.kind, "name: tested, "+test.metadata, test.spec)
			files := preview.Files{Objects: append(slices.Clone(backends), object)}
			result, err := preview.Render(t.Context(), options, files)
			require.NoError(t, err)
			if problems := errors.Join(result.Problems...); test.problem == "" {
				require.NoError(t, problems)
			} else {
				require.Len(t, result.Problems, 1)
				require.ErrorContains(t, problems, test.kind+" tested")
				require.ErrorContains(t, problems, test.problem)
			}
			if test.warning == "" {
				assert.Empty(t, result.Warnings)
			} else {
				assert.Contains(t, strings.Join(result.Warnings, "\n"), test.warning)
			}
		})
	}
}
