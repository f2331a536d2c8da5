package provider

import (
	"context"
	"slices"
)

// MountChecker is a [VolumeProvisioner] that can tell whether the CSI driver could
// mount with a Secret, so that a claim that no pod can use is not called Ready.
type MountChecker interface {
	// CheckMounts validates the Secrets that a Backend's PVs name. It is called after each CheckBackend
	// that succeeds: first with no Secrets, and then, if it needs some, with those of them that exist.
	// Orlop itself reports the missing ones.
	CheckMounts(ctx context.Context, req CheckMountsRequest) (CheckMountsResponse, error)
}

// CheckMountsRequest is the argument of [MountChecker.CheckMounts].
type CheckMountsRequest struct {
	Backend Backend
	Secrets []MountSecret
}

// MountSecret is a Secret that PVs name.
type MountSecret struct {
	Secret      SecretRef
	Credentials Credentials
}

// CheckMountsResponse is the result of [MountChecker.CheckMounts].
type CheckMountsResponse struct {
	// Needs are the Secrets that PVs name, besides the Backend's own. Orlop reads one
	// only if its namespace and its name are both values in the Backend's config.
	Needs  []SecretRef
	Faults MountFaults
}

// MountFault says why the PVs that name a Secret do not work.
type MountFault struct {
	Secret SecretRef
	// WritersOnly says that read-only PVs do work.
	WritersOnly bool
	Err         *Error
}

// MountFaults are the faults of one Backend.
type MountFaults []MountFault

// For returns why a mount does not work, or nil.
func (faults MountFaults) For(mount Mount, readOnly bool) error {
	named := []SecretRef{mount.NodeStageSecret, mount.NodePublishSecret, mount.ControllerPublishSecret}
	for _, fault := range faults {
		if fault.Err != nil && slices.Contains(named, fault.Secret) && (!fault.WritersOnly || !readOnly) {
			return fault.Err
		}
	}
	return nil
}
