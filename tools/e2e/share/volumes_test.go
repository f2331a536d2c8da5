package share_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/admin"
	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// listed returns what `orlop volumes` says of one volume at the site's Backend.
func (s *site) listed(name string, flags ...string) (volume admin.Volume, found bool) {
	var all []admin.Volume
	printed := s.MustOrlop(append([]string{"volumes", "--backend", s.name, "-o", "json"}, flags...)...)
	require.NoError(s.t, json.Unmarshal([]byte(printed), &all))
	if i := slices.IndexFunc(all, func(v admin.Volume) bool { return v.Name == name }); i >= 0 {
		return all[i], true
	}
	return volume, false
}

// requireKept requires that `orlop volumes delete` refuses, with a cause.
func (s *site) requireKept(volume, cause string) {
	s.t.Helper()
	result := s.Orlop("volumes", "delete", s.name+"/"+volume, "--yes")
	require.Equal(s.t, 1, result.Code, result.Stdout)
	require.Contains(s.t, result.Stderr, cause)
	require.Contains(s.t, storage(s.t).Containers(s.t, account), volume)
}

// leaveBehind returns a volume that Orlop made, for a Share that has gone.
func (s *site) leaveBehind() string {
	s.tenants(1)
	share := s.settle("parameters: {container: SITE}, writers: " + everyone)
	s.Delete(share)
	s.WaitGone(share)
	return s.name
}

func TestAnOffboardedTeamsVolumeIsFoundAndErased(t *testing.T) {
	s := newSite(t, "offboard")
	teams := s.tenants(2)
	const spec = `perTenant: true, parameters: {container: "home-{tenant}"}, writers: {namespaces: [%s]}`
	s.settle(fmt.Sprintf(spec, strings.Join(teams, ",")))
	stays, leaves := "home-"+teams[0], "home-"+teams[1]
	volume, claim := s.pair(teams[1])
	assert.Regexp(t, `offboard +home-offboard-1 +offboard/offboard-1 +share/offboard \(offboard-1\)\n`,
		s.MustOrlop("volumes", "--backend", s.name))
	s.requireKept(leaves, "share/offboard, persistentvolume/"+volume.Name)

	t.Log("a pod holds the withdrawn claim")
	pod := s.hold(teams[1])
	pod.Status.Phase = "Running"
	require.NoError(t, s.Client.Status().Update(t.Context(), pod))
	s.WaitReason(s.grant(fmt.Sprintf(spec, teams[0])), v1alpha1.ReasonWithdrawalPending)
	s.requireKept(leaves, "by persistentvolume/"+volume.Name)
	s.Delete(pod)
	s.WaitGone(claim)
	s.WaitGone(volume)

	unused, _ := s.listed(leaves, "--unused")
	assert.Equal(t, admin.Volume{
		Backend: s.name, Name: leaves, MadeByOrlop: true, Share: s.name, Tenant: teams[1],
		Users: []admin.VolumeUser{}, Unused: true,
	}, unused)
	_, found := s.listed(stays, "--unused")
	assert.False(t, found)

	for _, answer := range []string{"", "n\n", "yesterday\n"} {
		cmd := s.Command("volumes", "delete", s.name+"/"+leaves)
		cmd.Stdin = strings.NewReader(answer)
		assert.Equal(t, 1, e2e.Exec(t, cmd).Code)
		require.Contains(t, storage(t).Containers(t, account), leaves, "after the answer %q", answer)
	}
	checks := func() float64 { return s.host.Metrics().Sum("orlop_plugin_calls_total", "method=CheckBackend") }
	before := checks()
	cmd := s.Command("volumes", "delete", s.name+"/"+leaves)
	cmd.Stdin = strings.NewReader("y\n")
	require.Equal(t, "deleted volume offboard/"+leaves+"\n", e2e.Exec(t, cmd).Stdout)
	assert.NotContains(t, storage(t).Containers(t, account), leaves)
	assert.Contains(t, storage(t).Containers(t, account), stays)

	t.Log("the team returns, long before the Backend's next check is due")
	s.Eventually(func(t testbed.T) { require.Greater(t, checks(), before) })
	s.settle(fmt.Sprintf(spec, strings.Join(teams, ",")))
	assert.Contains(t, storage(t).Containers(t, account), leaves)
}

func TestAnySignOfUseKeepsAVolume(t *testing.T) {
	s := newSite(t, "signs")
	volume := s.leaveBehind()
	const (
		share = `{apiVersion: orlop.dev/v1alpha1, kind: Share, metadata: {name: signs-user%s},
  spec: {backend: %s, capacity: 1Gi, %s}}`
		blue    = ", labels: {orlop.dev/instance: blue}"
		blobCSI = "driver: blob.csi.azure.com"
	)
	s.Namespace("signs", nil)
	for name, tc := range map[string]struct{ objects, cause string }{
		"a PV's handle": {`{apiVersion: v1, kind: PersistentVolume, metadata: {name: signs},
  spec: {capacity: {storage: 1Gi},
  accessModes: [ReadWriteMany], csi: {` + blobCSI + `, volumeHandle: "rg#acct1#signs"}}}`, "persistentvolume/signs"},
		"a StorageClass": {`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: signs},
  provisioner: blob.csi.azure.com, parameters: {containerName: signs}}`, "storageclass/signs"},
		"a pod's inline volume": {`{apiVersion: v1, kind: Pod, metadata: {name: inline, namespace: signs}, spec: {
  containers: [{name: main, image: example.test/main}],
  volumes: [{name: data, csi: {` + blobCSI + `, volumeAttributes: {containerName: signs}}}]}}`, "pod/inline in signs"},
		"a Share without tenants": {
			fmt.Sprintf(share, "", s.name, "parameters: {container: signs}"), "share/signs-user",
		},
		"a Share that names an absent tenant": {fmt.Sprintf(share, "", s.name,
			`perTenant: true, parameters: {container: "si{tenant}"}, readers: {namespaces: [gns]}`),
			"share/signs-user"},
		"a PV that is not CSI's": {`{apiVersion: v1, kind: PersistentVolume, metadata: {name: signs-nfs}, spec: {
  capacity: {storage: 1Gi}, accessModes: [ReadWriteMany], nfs: {server: acct1.example.test, path: /acct1/signs}}}`,
			"persistentvolume/signs-nfs"},
		"a Share that cannot be planned": {fmt.Sprintf(share, "", s.name, "parameters: {bucket: signs}"),
			"it is not known which volumes Share signs-user names"},
		"another instance's Share": {fmt.Sprintf(share, blue, "signs-blue", "parameters: {container: signs}") + `
---
{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: signs-blue` + blue + `},
  spec: {provider: azure-blob, secretRef: {namespace: orlop-system, name: signs}}}`, "share/signs-user"},
	} {
		t.Log(name)
		objects := s.Apply(tc.objects)
		s.requireKept(volume, tc.cause)
		for _, object := range objects {
			s.Delete(object)
			s.WaitGone(object)
		}
	}

	s.Patch(s.backendObject(), `metadata: {annotations: {orlop.dev/paused: "true"}}`)
	s.requireKept(volume, "Backend signs is paused")
	s.Patch(s.backendObject(), `metadata: {annotations: {orlop.dev/paused: null}}`)

	_, err := storage(t).Client(t, account).CreateContainer(t.Context(), "signs-by-hand", nil)
	require.NoError(t, err)
	s.requireKept("signs-by-hand", "Orlop did not make it")
	assert.Contains(t, s.Orlop("volumes", "delete", "signs/absent", "-y").Stderr,
		"there is no volume absent at Backend")
	assert.Contains(t, s.Orlop("volumes", "delete", "signs", "-y").Stderr, "BACKEND/VOLUME")

	s.MustOrlop("volumes", "delete", s.name+"/"+volume, "--yes")
	assert.NotContains(t, storage(t).Containers(t, account), volume)
}

func TestAVolumeThatGetsAUserDuringTheQuestionIsKept(t *testing.T) {
	s := newSite(t, "question")
	volume := s.leaveBehind()
	cmd := s.Command("volumes", "delete", s.name+"/"+volume)
	answer, err := cmd.StdinPipe()
	require.NoError(t, err)
	pipe, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	said := bufio.NewReader(pipe)
	_, err = said.ReadString('?')
	require.NoError(t, err)

	s.grant("parameters: {container: SITE}")
	_, err = io.WriteString(answer, "yes\n")
	require.NoError(t, err)
	rest, err := io.ReadAll(said)
	require.NoError(t, err)
	assert.Error(t, cmd.Wait())
	assert.Contains(t, string(rest), "used or named by share/question")
	assert.Contains(t, storage(t).Containers(t, account), volume)
}

func TestABackendThatCannotBeListedHidesNoOther(t *testing.T) {
	s := newSite(t, "partial")
	volume := s.leaveBehind()
	broken := s.Apply(`{apiVersion: orlop.dev/v1alpha1, kind: Backend, metadata: {name: partial-broken},
  spec: {provider: azure-blob, secretRef: {namespace: orlop-system, name: absent}}}`)[0]
	defer s.Delete(broken)

	result := s.Orlop("volumes")
	assert.Equal(t, 1, result.Code)
	assert.Regexp(t, `\npartial +`+volume+` +partial `, result.Stdout)
	assert.Contains(t, result.Stderr, "Backend partial-broken cannot be listed: read Secret orlop-system/absent")
}
