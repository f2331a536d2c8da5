package hosts_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/tools/internal/arraysim"
	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const agentAccount = "orlop-agent"

func TestTheAgentPublishesPortsAndLogsIn(t *testing.T) {
	s := newSite(t, "agent", arraysim.Options{})
	machine := s.addBareNode("agent-1")
	root, tools := t.TempDir(), t.TempDir()
	require.NoError(t, os.MkdirAll(root+"/etc/iscsi", 0o750))
	setName := func(name string) {
		require.NoError(t, os.WriteFile(root+"/name", []byte("## generated\nInitiatorName="+name+"\n"), 0o600))
		require.NoError(t, os.Rename(root+"/name", root+"/etc/iscsi/initiatorname.iscsi"))
	}
	setName(iqn("agent-1"))
	require.NoError(t, os.WriteFile(tools+"/iscsiadm", []byte("#!/bin/sh\necho \"$*\" >> \"$0.log\"\n"), 0o700))

	cmd := s.Command("agent", "--host-root", root, "--interval", "200ms", "--kubeconfig",
		s.KubeconfigAs(e2e.DefaultNamespace, agentAccount, machine))
	cmd.Env = append(cmd.Env, "NODE_NAME=agent-1", "PATH="+tools)
	agent := testbed.StartProcess(t, cmd, filepath.Join(tools, "agent.log"))
	published := &v1alpha1.NodeInitiators{ObjectMeta: e2e.Named("agent-1")}
	s.WaitReady(published)
	assert.Equal(t, []string{iqn("agent-1")}, published.Spec.IQNs)
	assert.Equal(t, machine.UID, published.OwnerReferences[0].UID)
	assert.NoFileExists(t, tools+"/iscsiadm.log")

	s.attach("agent-1")
	s.switchOn("login: true")
	record, _ := s.waitRecord("agent-1", "Ready")
	require.NotEmpty(t, record.Status.Targets)
	s.WaitFor(published, func() bool { return len(published.Status.Sessions) == len(record.Status.Targets) })
	calls, err := os.ReadFile(tools + "/iscsiadm.log")
	require.NoError(t, err)
	for _, target := range record.Status.Targets {
		assert.Contains(t, string(calls), "-m node -T "+target.IQN+" -p "+target.Portal+" --login")
	}

	setName("no name")
	s.WaitReason(published, "PortsUnreadable")
	assert.Equal(t, []string{iqn("agent-1")}, published.Spec.IQNs)
	setName(iqn("reinstalled"))
	s.waitPorts(map[string][]string{"k8s_agent-1": {iqn("reinstalled")}})
	require.NoError(t, agent.Stop())
}

func TestTheAgentTakesOverARecordWrittenByHand(t *testing.T) {
	s := bareSite(t, "handover", arraysim.Options{})
	machine := s.addBareNode("handover-1")
	record := &v1alpha1.NodeInitiators{
		ObjectMeta: e2e.Named("handover-1"), Spec: v1alpha1.NodeInitiatorsSpec{IQNs: []string{iqn("typed")}},
	}
	s.Create(record)
	root := t.TempDir()
	require.NoError(t, os.MkdirAll(root+"/etc/iscsi", 0o750))
	require.NoError(t, os.WriteFile(root+"/etc/iscsi/initiatorname.iscsi", []byte("InitiatorName="+iqn("read")), 0o600))

	cmd := s.Command("agent", "--host-root", root, "--kubeconfig",
		s.KubeconfigAs(e2e.DefaultNamespace, agentAccount, machine))
	cmd.Env = append(cmd.Env, "NODE_NAME=handover-1")
	agent := testbed.StartProcess(t, cmd, filepath.Join(root, "agent.log"))
	s.WaitReady(record)
	assert.Equal(t, []string{iqn("read")}, record.Spec.IQNs)
	require.NoError(t, agent.Stop())
}

func TestAnAgentCanWriteOnlyItsOwnRecord(t *testing.T) {
	env := e2e.Shared(t)
	as := func(boundTo client.Object) client.Client {
		config, err := clientcmd.BuildConfigFromFlags("", env.KubeconfigAs(e2e.DefaultNamespace, agentAccount, boundTo))
		require.NoError(t, err)
		c, err := client.New(config, client.Options{Scheme: env.Client.Scheme()})
		require.NoError(t, err)
		return c
	}
	record := func(name string) *v1alpha1.NodeInitiators {
		return &v1alpha1.NodeInitiators{
			ObjectMeta: e2e.Named(name), Spec: v1alpha1.NodeInitiatorsSpec{IQNs: []string{iqn(name)}},
		}
	}
	// A DaemonSet's token is bound to its pod, and through that to the node.
	pod := &corev1.Pod{ObjectMeta: e2e.In(e2e.DefaultNamespace, "agent"), Spec: corev1.PodSpec{
		NodeName: "mine", ServiceAccountName: agentAccount,
		Containers: []corev1.Container{{Name: "agent", Image: "orlop"}},
	}}
	neighbour := record("neighbour")
	env.Create(node("mine"), pod, neighbour)
	bound, ctx := as(pod), t.Context()

	env.Eventually(func(t testbed.T) {
		require.ErrorContains(t, bound.Create(ctx, record("another"), client.DryRunAll), "token is bound to")
	})
	mine := record("mine")
	require.NoError(t, bound.Create(ctx, mine))
	mine.Spec.IQNs = slices.Concat(mine.Spec.IQNs, []string{iqn("second")})
	require.NoError(t, bound.Update(ctx, mine))

	for name, err := range map[string]error{
		"another's ports":  bound.Update(ctx, neighbour),
		"another's status": bound.Status().Update(ctx, neighbour),
		"deletion":         bound.Delete(ctx, neighbour),
		"an unbound token": as(nil).Update(ctx, mine),
		"Secrets":          bound.List(ctx, &corev1.SecretList{}),
	} {
		assert.True(t, apierrors.IsForbidden(err), "%s: %v", name, err)
	}
}
