package backends

import (
	"context"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// Unmountable returns the fault of a Secret that the Backend has only for mounting, or
// nil. Other faults show on the Shares that they hit: a Backend may have no writers,
// and its own Secret may serve only backups.
func (c Connection) Unmountable() error {
	for _, fault := range c.MountFaults {
		if !fault.WritersOnly && fault.Secret != c.Backend.Secret {
			return fault.Err
		}
	}
	return nil
}

// checkMounts has the provider judge the Secrets that the Backend's PVs name. They
// are read through pass, so that a change to one has the Backend checked again.
func checkMounts(
	ctx context.Context, pass *inputs.Reader, entry *catalog.Entry, backend provider.Backend,
) (provider.MountFaults, error) {
	if !entry.Can(provider.ServesMountChecks) {
		return nil, nil
	}
	checker, err := entry.MountChecker()
	if err != nil {
		return nil, err
	}
	request := provider.CheckMountsRequest{Backend: backend}
	answer, err := checker.CheckMounts(ctx, request)
	if err != nil {
		return nil, err
	}
	var missing provider.MountFaults
	for _, need := range answer.Needs {
		credentials, err := readSecret(ctx, pass, need)
		switch {
		case err == nil:
			request.Secrets = append(request.Secrets, provider.MountSecret{Secret: need, Credentials: credentials})
		case status.Explain(err).Reason == v1alpha1.ReasonSecretMissing:
			missing = append(missing, provider.MountFault{Secret: need, Err: provider.Errorf(
				v1alpha1.ReasonSecretMissing,
				"Secret %s does not exist, so no pod can mount with it; create it", need)})
		default:
			return nil, err
		}
	}
	if len(request.Secrets) > 0 {
		answer, err = checker.CheckMounts(ctx, request)
	}
	return append(missing, answer.Faults...), err
}
