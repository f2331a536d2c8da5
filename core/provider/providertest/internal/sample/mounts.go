package sample

import (
	"context"

	"github.com/orlop-storage/orlop/core/provider"
)

// CheckMounts wants the password in one further Secret.
func (*Provider) CheckMounts(_ context.Context, req provider.CheckMountsRequest) (provider.CheckMountsResponse, error) {
	resp := provider.CheckMountsResponse{Needs: []provider.SecretRef{{Namespace: "orlop-system", Name: "nodes"}}}
	for _, secret := range req.Secrets {
		if secret.Credentials["password"] != Password {
			resp.Faults = append(resp.Faults, provider.MountFault{
				Secret: secret.Secret,
				Err:    provider.Errorf(provider.CodeDenied, "Secret %s lacks the password", secret.Secret),
			})
		}
	}
	return resp, nil
}
