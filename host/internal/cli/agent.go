package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/orlop-storage/orlop/host/internal/agent"
	"github.com/orlop-storage/orlop/host/internal/install"
)

func newAgentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Publish a node's storage ports, and log in to its arrays",
		Long: `Read the node's IQN, WWPNs and NQN and publish them as its NodeInitiators. Where a
HostPolicy has 'login: true', log in to the array's iSCSI targets with iscsiadm.

The agent is optional. It opens no port and holds no array credentials.
'orlop manifests --agent' prints its DaemonSet and its rights.`,
		Example: `  orlop agent --node-name worker-1 --host-root /host`,
		Args:    cobra.NoArgs,
	}
	cluster, logs := addClusterFlags(cmd), addLogFlags(cmd)
	var options agent.Options
	flags := cmd.Flags()
	flags.StringVar(&options.NodeName, "node-name", os.Getenv("NODE_NAME"),
		"the Node's `name`; the default is $NODE_NAME")
	flags.StringVar(&options.HostRoot, "host-root", "/", "`folder` at which the node's file system is mounted")
	flags.DurationVar(&options.Interval, "interval", 30*time.Second,
		"how often to read the ports and repeat failed logins")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case options.NodeName == "":
			return errors.New("the node is not known: pass --node-name or set NODE_NAME")
		case options.Interval <= 0:
			return fmt.Errorf("--interval is %s, but must be above zero", options.Interval)
		}
		config, err := cluster.restConfig()
		if err != nil {
			return err
		}
		options.Log = logs.logger(cmd)
		return agent.Run(cmd.Context(), config, options)
	}
	return cmd
}

// agentInstallFlags add the agent to what `orlop manifests` prints.
type agentInstallFlags struct {
	wanted       bool
	installation agent.Installation
}

func addAgentInstallFlags(cmd *cobra.Command) *agentInstallFlags {
	f, flags := &agentInstallFlags{}, cmd.Flags()
	flags.BoolVar(&f.wanted, "agent", false,
		"add the node agent: its DaemonSet, its rights and the admission policy that confines it")
	flags.StringVar(&f.installation.Image, "agent-image", "",
		"the agent's `image`, whose entry point is orlop (default: --image)")
	flags.StringVar(&f.installation.Namespace, "agent-namespace", "",
		"an existing `namespace` for the agent's privileged pods (default: the host's)")
	flags.BoolVar(&f.installation.Login, "agent-login", true,
		"make the agent privileged, as iSCSI login needs; false lets it only read")
	return f
}

// check refuses an agent without an image, and flags that would have no effect.
func (f *agentInstallFlags) check(cmd *cobra.Command, host install.Host) error {
	if f.wanted && cmp.Or(f.installation.Image, host.Image) == "" {
		return errors.New("--agent needs an image in --agent-image or --image; " +
			"`make image PUSH=REPOSITORY:TAG` builds and pushes one")
	}
	for _, name := range []string{"agent-image", "agent-namespace", "agent-login"} {
		if !f.wanted && cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s is for the agent, which needs --agent", name)
		}
	}
	return nil
}

func (f *agentInstallFlags) manifests(namespace string, host install.Host) []any {
	if !f.wanted {
		return nil
	}
	f.installation.Namespace = cmp.Or(f.installation.Namespace, namespace)
	f.installation.Image = cmp.Or(f.installation.Image, host.Image)
	f.installation.PullSecrets = host.PullSecrets
	return f.installation.Manifests()
}
