package webhook

import (
	"golang.org/x/mod/semver"

	"github.com/orlop-storage/orlop/core/provider"
)

const (
	requiredSCC  = "openshift.io/required-scc"
	restrictedV2 = "restricted-v2"
	restrictedV3 = "restricted-v3"
)

// The releases of OpenShift that changed the webhook's pod or image.
const (
	openShiftRequiresV2 openShiftRelease = "v4.15"
	openShiftHasV3      openShiftRelease = "v4.20"
	openShiftRequiresV3 openShiftRelease = "v4.21"
	// OpenShift does not say which of AWS's releases its image is. These two are
	// the first that were cut well after AWS had the flags.
	openShiftHasHardening openShiftRelease = "v4.21"
	openShiftHasTLSFlags  openShiftRelease = "v4.22"
)

// openShiftRelease is such as "v4.19", or empty if it is not known.
type openShiftRelease string

func (r openShiftRelease) before(other openShiftRelease) bool {
	return r != "" && semver.Compare(string(r), string(other)) < 0
}

// readRelease returns the last release that the cluster has reached. In an
// upgrade, the nodes and the SCCs may still be of that one.
func readRelease(in *provider.Reader) (openShiftRelease, error) {
	var clusterVersion struct {
		Status struct {
			Desired struct {
				Version string `json:"version"`
			} `json:"desired"`
			// History begins with the newest.
			History []struct {
				State   string `json:"state"`
				Version string `json:"version"`
			} `json:"history"`
		} `json:"status"`
	}
	_, err := in.Get(clusterVersionKind, "", "version", &clusterVersion)
	reached := clusterVersion.Status.Desired.Version
	for _, update := range clusterVersion.Status.History {
		if reached = update.Version; update.State == "Completed" {
			break
		}
	}
	return openShiftRelease(semver.MajorMinor("v" + reached)), err
}

// securityContextConstraint returns the SCC that the pods ask for, if any. Pods
// keep one that the cluster has, since a change would restart them.
func (inst *installation) securityContextConstraint() string {
	pods := inst.live.deployment.Spec.Template
	live := pods.Annotations[requiredSCC]
	switch {
	case live == restrictedV2, live == restrictedV3 && !inst.release.before(openShiftHasV3):
		return live
	case inst.release.before(openShiftRequiresV2), inst.release == "" && live == "" && len(pods.Spec.Containers) > 0:
		return ""
	case inst.release.before(openShiftRequiresV3):
		return restrictedV2
	}
	return restrictedV3
}

// openShiftImageBefore reports whether the image is OpenShift's own, of a release before since.
func (inst *installation) openShiftImageBefore(since openShiftRelease) bool {
	return !inst.image.fromAWS() && inst.release.before(since)
}
