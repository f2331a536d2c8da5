package agent

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
)

// fakeISCSIAdm makes script the only iscsiadm, and returns the calls so far.
func fakeISCSIAdm(t *testing.T, script string) (calls func() []string) {
	t.Helper()
	dir := t.TempDir()
	log := filepath.Join(dir, "calls")
	program := "#!/bin/sh\necho \"$*\" >> '" + log + "'\ncase \"$*\" in\n" + script + "\nesac\n"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "iscsiadm"), []byte(program), 0o700))
	t.Setenv("PATH", dir)
	return func() []string {
		text, err := os.ReadFile(log)
		require.NoError(t, err)
		return strings.Split(strings.TrimSpace(string(text)), "\n")
	}
}

func TestLoginOpensOnlyTheMissingSessions(t *testing.T) {
	calls := fakeISCSIAdm(t, `*session) echo 'tcp: [1] [2001:db8::1]:3260,1 iqn.a (non-flash)';;`)
	targets := []v1alpha1.ISCSITarget{
		{IQN: "iqn.a", Portal: "[2001:0db8:0::1]:3260"}, {IQN: "iqn.b", Portal: "192.0.2.2:3260"},
	}
	sessions, err := newRoot(t, nil).login(t.Context(), targets)
	require.NoError(t, err)
	assert.Equal(t, targets, sessions)
	assert.Equal(t, []string{
		"-m session",
		"-m discoverydb -t sendtargets -p 192.0.2.2:3260 --discover -o new",
		"-m node -T iqn.b -p 192.0.2.2:3260 --login",
	}, calls())
}

func TestOneFailedLoginStopsNoOther(t *testing.T) {
	calls := fakeISCSIAdm(t, `*session) exit 21;; *192.0.2.1:*) exit 4;; *iqn.b*) exit 24;; *iqn.c*) exit 15;;`)
	targets := []v1alpha1.ISCSITarget{
		{IQN: "iqn.a", Portal: "192.0.2.1:3260"}, {IQN: "iqn.b", Portal: "192.0.2.2:3260"},
		{IQN: "iqn.c", Portal: "192.0.2.3:3260"}, {IQN: "--logoutall=all", Portal: "192.0.2.4:3260"},
	}
	sessions, err := newRoot(t, nil).login(t.Context(), targets)
	require.ErrorContains(t, err, "discover 192.0.2.1:3260: cannot connect")
	require.ErrorContains(t, err, "does not authorise")
	assert.Equal(t, targets[2:3], sessions)
	assert.NotContains(t, strings.Join(calls(), "\n"), "192.0.2.4")
}

func TestIscsiadmIsNeededOnlyForTargets(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	root := newRoot(t, nil)
	_, err := root.login(t.Context(), nil)
	require.NoError(t, err)
	_, err = root.login(t.Context(), []v1alpha1.ISCSITarget{{IQN: "iqn.a", Portal: "192.0.2.1:3260"}})
	require.ErrorContains(t, err, "install open-iscsi")
}
