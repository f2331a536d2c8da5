// Package gitops_test keeps a site in a folder that kubectl applies and prunes, as a robot
// would, and makes the slips that people make there.
package gitops_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/azurite"
)

const account = "acct1"

func TestMain(m *testing.M) {
	e2e.Main(m, e2e.Options{
		Providers: []string{"azure-blob", "tools/cmd/orlop-provider-assigning"},
		Host:      e2e.HostOptions{Args: []string{"--log-format", "json", "--removal-limit", "2"}},
	})
}

var storage = e2e.Once(func(t testbed.T) *azurite.Server {
	return azurite.Start(t, azurite.Options{Accounts: []string{account, "acct2"}})
})

// site is one test's part of the cluster. In its files, SITE stands for its name, with
// which the names of its Shares, tenants and containers begin.
type site struct {
	*e2e.Env
	t    *testing.T
	host *e2e.Host
	name string
	// shares holds the spec of each Share in the folder.
	shares map[string]string
}

const members = "{selector: {matchLabels: {team: SITE}}}"

// newSite has a Backend of its name, and tenants who are all members.
func newSite(t *testing.T, name string, tenants ...string) *site {
	return siteIn(t, e2e.Shared(t), name, tenants...)
}

func siteIn(t *testing.T, env *e2e.Env, name string, tenants ...string) *site {
	s := &site{Env: env, t: t, host: env.SharedHost(), name: name, shares: map[string]string{}}
	s.useAccount(account, "")
	for _, tenant := range tenants {
		s.Namespace(s.of(tenant), map[string]string{"team": name})
	}
	return s
}

func (s *site) of(name string) string { return s.name + "-" + name }

func (s *site) expand(text string) string { return strings.ReplaceAll(text, "SITE", s.name) }

func (s *site) useAccount(name, config string) {
	s.Apply(s.expand(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: orlop-system, name: SITE-%[1]s},
  stringData: {azurestorageaccountname: %[1]s, azurestorageaccountkey: %[2]q}}
---
{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: SITE}, spec: {provider: azure-blob,
  secretRef: {namespace: orlop-system, name: SITE-%[1]s}, config: {endpoint: %[3]q, %[4]s}}}`,
		name, storage(s.t).Key(name), storage(s.t).Endpoint(name), config)))
}

func (s *site) backend() *v1alpha1.Backend { return &v1alpha1.Backend{ObjectMeta: e2e.Named(s.name)} }

func (s *site) share(name string) *v1alpha1.Share {
	return &v1alpha1.Share{ObjectMeta: e2e.Named(s.of(name))}
}

// folder writes the files. The namespace is there since kubectl applies no empty folder.
func (s *site) folder() string {
	files := []string{`{apiVersion: v1, kind: Namespace, metadata: {name: SITE, labels: {site: SITE}}}`}
	for _, name := range slices.Sorted(maps.Keys(s.shares)) {
		files = append(files, fmt.Sprintf("{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: "+
			"{name: SITE-%s, labels: {site: SITE}}, spec: {backend: SITE, capacity: 1Gi, %s}}", name, s.shares[name]))
	}
	dir := s.t.TempDir()
	testbed.WriteFile(s.t, dir, "site.yaml", []byte(s.expand("---\n"+strings.Join(files, "\n---\n"))))
	return dir
}

// push applies the folder on the client's side, and prunes.
func (s *site) push() {
	s.t.Helper()
	result := s.Kubectl("apply", "-f", s.folder(), "--validate=false", "--wait=false",
		"--prune", "-l", "site="+s.name, "--prune-allowlist", "orlop.dev/v1alpha1/Share")
	require.Zero(s.t, result.Code, result.Stderr)
}

// settle pushes, and waits until every Share in the folder is ready.
func (s *site) settle() {
	s.t.Helper()
	s.push()
	for name := range s.shares {
		s.WaitReady(s.share(name))
	}
}

// prune takes Shares out of the folder, and waits until they have gone.
func (s *site) prune(names ...string) {
	s.t.Helper()
	for _, name := range names {
		delete(s.shares, name)
	}
	s.push()
	for _, name := range names {
		s.WaitGone(s.share(name))
	}
}

// plan returns all that `orlop plan` says of the folder.
func (s *site) plan() string {
	result := s.Orlop("plan", "--brief", "--prune", "-l", "site="+s.name, "-f", s.folder())
	return result.Stdout + result.Stderr
}

func (s *site) claim(tenant, name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: e2e.In(s.of(tenant), s.of(name))}
}

// volumeOf waits until a claim is bound, and returns its PV.
func (s *site) volumeOf(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	s.WaitFor(claim, func() bool { return claim.Status.Phase == corev1.ClaimBound && claim.DeletionTimestamp == nil })
	volume := &corev1.PersistentVolume{ObjectMeta: e2e.Named(claim.Spec.VolumeName)}
	s.Get(volume)
	return volume
}

// claimTargets lists where each claim of the site's tenants leads, as the CSI driver would read it.
func (s *site) claimTargets(t testbed.T) map[string]string {
	var volumes corev1.PersistentVolumeList
	require.NoError(t, s.Client.List(s.t.Context(), &volumes))
	reach := map[string]string{}
	for _, volume := range volumes.Items {
		if ref := volume.Spec.ClaimRef; ref != nil && strings.HasPrefix(ref.Namespace, s.of("")) {
			claim := strings.ReplaceAll(ref.Namespace+"/"+ref.Name, s.of(""), "")
			reach[claim] = volume.Spec.CSI.VolumeAttributes["containerName"]
		}
	}
	return reach
}

func (s *site) store(container string, blobs ...string) {
	for _, blob := range blobs {
		_, err := storage(s.t).Client(s.t, account).UploadBuffer(s.t.Context(), s.expand(container), blob,
			[]byte(blob), nil)
		require.NoError(s.t, err)
	}
}

// blobs lists the site's containers that have any, by name.
func (s *site) blobs(t testbed.T) map[string][]string {
	blobs := map[string][]string{}
	for _, container := range storage(t).Containers(t, account) {
		pager := storage(t).Client(t, account).NewListBlobsFlatPager(container, nil)
		for strings.HasPrefix(container, s.of("")) && pager.More() {
			page, err := pager.NextPage(s.t.Context())
			require.NoError(t, err)
			for _, blob := range page.Segment.BlobItems {
				blobs[container] = append(blobs[container], *blob.Name)
			}
		}
	}
	return blobs
}

// line is one of the host's log.
type line struct {
	Msg, Share, Tenant, Claim, Access, Backend, Volume, Folder, Rule, Reason string
	Generation                                                               int
}

// logged returns the lines about the site's Shares whose message has a prefix.
func (s *site) logged(prefix string) (lines []line) {
	for text := range strings.Lines(s.host.Logs()) {
		var l line
		if json.Unmarshal([]byte(text), &l) == nil &&
			strings.HasPrefix(l.Share, s.of("")) && strings.HasPrefix(l.Msg, prefix) {
			lines = append(lines, l)
		}
	}
	return lines
}

// event waits for an Event in a tenant's namespace, and returns its message.
func (s *site) event(tenant, reason string) (message string) {
	s.Eventually(func(t testbed.T) {
		var events corev1.EventList
		require.NoError(t, s.Client.List(s.t.Context(), &events, client.InNamespace(s.of(tenant)),
			client.MatchingFields{"reason": reason}))
		require.NotEmpty(t, events.Items)
		message = events.Items[0].Message
	})
	return message
}
