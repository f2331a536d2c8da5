package plan_test

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
)

// vault is a Backend that keeps backups, in the container SITE-vault.
func (s *site) vault() string {
	return strings.Replace(s.backend("vault", "acct1"), "config: {", "config: {container: SITE-vault, ", 1)
}

// newVaultSite has a host of its own, since the shared one makes no backups.
func newVaultSite(t *testing.T, name string) *site {
	s := newSite(t, name)
	s.host.Stop()
	s.host = s.StartHost(e2e.HostOptions{Controllers: "*,self-service,backup,schedule"})
	_, err := storage(t).Client(t, "acct1").CreateContainer(t.Context(), name+"-vault", nil)
	require.NoError(t, err)
	s.settle(s.vault(), namespace("ann", ""))
	return s
}

const backupSpec = "{backend: SITE-vault, includeNamespaces: [SITE-ann], includeResources: [{kind: ConfigMap}]}"

// backUp makes the Backup SITE-name, with more metadata, and waits for its end.
func (s *site) backUp(name, metadata string) *v1alpha1.Backup {
	s.Apply(s.files(
		fmt.Sprintf("{apiVersion: orlop.dev/v1alpha1, kind: Backup, metadata: {name: SITE-%s, %s}, spec: %s}",
			name, metadata, backupSpec)))
	backup := &v1alpha1.Backup{ObjectMeta: e2e.Named(s.name + "-" + name)}
	s.WaitFor(backup, func() bool { return backup.Status.Phase.Final() })
	require.Equal(s.t, v1alpha1.PhaseCompleted, backup.Status.Phase, "%+v", backup.Status)
	s.host.WaitIdle()
	return backup
}

// archives names the backups that have files in the vault.
func (s *site) archives() []string {
	names := sets.New[string]()
	options := &azblob.ListBlobsFlatOptions{Prefix: new("backups/")}
	for pager := storage(s.t).Client(s.t, "acct1").NewListBlobsFlatPager(s.name+"-vault", options); pager.More(); {
		page, err := pager.NextPage(s.t.Context())
		require.NoError(s.t, err)
		for _, blob := range page.Segment.BlobItems {
			names.Insert(strings.TrimPrefix(path.Dir(*blob.Name), "backups/"+s.name+"-"))
		}
	}
	return sets.List(names)
}

func TestATighterRetentionShowsTheBackupsThatGo(t *testing.T) {
	s := newVaultSite(t, "retention")
	const scheduled = "labels: {orlop.dev/schedule: SITE-yearly}"
	older := s.backUp("1", scheduled)
	s.backUp("2", scheduled)
	schedule := func(more string) string {
		return "{apiVersion: orlop.dev/v1alpha1, kind: Schedule, metadata: {name: SITE-yearly}, " +
			"spec: {schedule: '0 0 29 2 *', skipImmediately: true, template: " + backupSpec + ", " + more + "}}"
	}
	const keepOne = "retention: {maxCount: 1}"
	readOnly := strings.Replace(s.vault(), "provider:", "readOnly: true, provider:", 1)
	for name, files := range map[string][]string{
		"room for both":     {schedule("retention: {maxCount: 2}")},
		"a paused Schedule": {schedule("paused: true, " + keepOne)},
		"a read-only store": {schedule(keepOne), readOnly},
	} {
		assert.Empty(t, s.brief(s.plan(s.files(files...)), "deletes data"), name)
	}

	files := s.files(schedule(keepOne))
	planned := s.plan(files)
	assert.Empty(t, planned.Errors)
	assert.Equal(t, []string{"delete Backup 1"}, s.brief(planned, "deletes data"))
	defer s.Delete(s.Apply(files)[0])
	s.WaitGone(older)
	s.host.WaitIdle()
	assert.Equal(t, []string{"2"}, s.archives())
}

func TestPruningShowsJustTheArchivesThatGo(t *testing.T) {
	s := newVaultSite(t, "archives")
	const ofSite, asks = "labels: {site: SITE}", "annotations: {orlop.dev/delete-archive: 'true'}"
	backups := []*v1alpha1.Backup{
		s.backUp("plain", ofSite), s.backUp("asked", ofSite+", "+asks), s.backUp("late", ofSite),
	}
	// A finished Backup has lost its finalizer, without which the annotation does nothing.
	s.Patch(backups[2], "{metadata: {"+asks+"}}")

	planned := s.plan(s.files(s.vault()), s.pruning()...)
	assert.Equal(t, []string{"delete Backup asked", "delete Backup late", "delete Backup plain"}, s.brief(planned, ""))
	assert.Equal(t, []string{"delete Backup asked"}, s.brief(planned, "deletes data"))
	for _, backup := range backups {
		s.Delete(backup)
	}
	s.WaitGone(backups[1])
	s.host.WaitIdle()
	assert.Equal(t, []string{"late", "plain"}, s.archives())
}

func TestAPlanWarnsOfMissingSecretsAndOfWhatARestoreDoes(t *testing.T) {
	s := newSite(t, "secrets")
	absent := strings.Replace(s.vault(), "name: acct1", "name: SITE-login", 1)
	keyless := strings.Replace(s.vault(), "provider:",
		"repository: {keySecretRef: {namespace: orlop-system, name: SITE-key}}, provider:", 1)
	const restore = "{apiVersion: orlop.dev/v1alpha1, kind: Restore, metadata: {name: SITE}, spec: {backupName: any}}"
	for name, test := range map[string]struct {
		files   []string
		warning string
	}{
		"in the cluster": {[]string{s.vault()}, ""},
		"in the files":   {[]string{absent, "{apiVersion: v1, kind: Secret, metadata: {name: SITE-login}}"}, ""},
		"no login":       {[]string{absent}, "it is not ready until Secret orlop-system/secrets-login exists"},
		"no key":         {[]string{keyless}, "it is not ready until Secret orlop-system/secrets-key exists"},
		"a restore":      {[]string{restore}, "the plan does not show what it restores"},
	} {
		planned := s.plan(s.files(test.files...))
		assert.Empty(t, planned.Errors, name)
		if test.warning == "" {
			assert.Empty(t, planned.Warnings, name)
		} else if assert.Len(t, planned.Warnings, 1, name) {
			assert.Contains(t, planned.Warnings[0], test.warning, name)
		}
	}
}
