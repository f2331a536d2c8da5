package webhook

import (
	"cmp"
	"fmt"

	"github.com/orlop-storage/orlop/core/provider"
)

// cluster is what OpenShift says about itself. It is zero on plain Kubernetes.
type cluster struct {
	openShift            bool
	platform             string
	region               string
	singleReplica        bool
	externalControlPlane bool
	release              openShiftRelease
}

func readCluster(in *provider.Reader) (cluster, error) {
	var infrastructure struct {
		Status struct {
			Platform               string `json:"platform"`
			InfrastructureTopology string `json:"infrastructureTopology"`
			ControlPlaneTopology   string `json:"controlPlaneTopology"`
			PlatformStatus         struct {
				Type string `json:"type"`
				AWS  struct {
					Region string `json:"region"`
				} `json:"aws"`
			} `json:"platformStatus"`
		} `json:"status"`
	}
	found, err := in.Get(infrastructureKind, "", "cluster", &infrastructure)
	if err != nil || !found {
		return cluster{}, err
	}
	status := infrastructure.Status
	platform := cmp.Or(status.PlatformStatus.Type, status.Platform)
	if platform == "" {
		// Not knowing the platform must not uninstall a working webhook.
		return cluster{}, provider.Errorf(provider.CodeInvalid,
			"Infrastructure cluster has neither status.platformStatus.type nor status.platform, "+
				"so it is not known whether the cluster is on AWS")
	}
	release, err := readRelease(in)
	return cluster{
		release:              release,
		openShift:            true,
		platform:             platform,
		region:               status.PlatformStatus.AWS.Region,
		singleReplica:        status.InfrastructureTopology == "SingleReplica",
		externalControlPlane: status.ControlPlaneTopology == "External",
	}, err
}

// unsupported says why nothing is installed in this cluster, if that is so.
func (c cluster) unsupported(needsAWS bool) *provider.Notice {
	switch {
	case needsAWS && !c.openShift:
		return &provider.Notice{Reason: "NotAWS",
			Message: "nothing is installed: there is no Infrastructure to say that " +
				"the cluster is on AWS; to install all the same, remove the annotation " + onlyOnAWS}
	case c.openShift && c.platform != "AWS":
		return &provider.Notice{Reason: "NotAWS",
			Message: fmt.Sprintf("nothing is installed: Infrastructure cluster says that the platform is %s, not AWS",
				c.platform)}
	case c.externalControlPlane:
		return &provider.Notice{Reason: "ExternalControlPlane",
			Message: "nothing is installed: the control plane is hosted outside this cluster, " +
				"and runs the webhook there"}
	}
	return nil
}
