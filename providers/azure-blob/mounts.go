package azureblob

import (
	"context"
	"slices"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
)

// probeContainer need not exist: Azure judges a credential before it looks.
const probeContainer = "orlop-probe"

// CheckMounts implements [provider.MountChecker].
func (p *Provider) CheckMounts(
	ctx context.Context, req provider.CheckMountsRequest,
) (resp provider.CheckMountsResponse, _ error) {
	cfg, login, err := p.resolve(req.Backend)
	if err != nil {
		return resp, err
	}
	known := append(slices.Clone(req.Secrets),
		provider.MountSecret{Secret: req.Backend.Secret, Credentials: req.Backend.Credentials})
	for _, readOnly := range []bool{false, true} {
		// A Backend that cannot name a credential says so in each plan.
		mount, err := cfg.MountFor(readOnly, req.Backend.Secret)
		if err != nil || mount.SecretRef == nil || readOnly && cfg.ReaderMount == nil {
			continue
		}
		ref := provider.SecretRef(*mount.SecretRef)
		if ref != req.Backend.Secret && !slices.Contains(resp.Needs, ref) {
			resp.Needs = append(resp.Needs, ref)
		}
		at := slices.IndexFunc(known, func(given provider.MountSecret) bool { return given.Secret == ref })
		if at < 0 {
			continue
		}
		read := mount.ReadSecret(known[at].Credentials, login.Account, cfg.KnownAccount() != "", time.Now())
		fault := provider.MountFault{Secret: ref}
		switch {
		case read.Fault != "":
			fault.Err = provider.Errorf(provider.CodeInvalid, "no pod can mount with Secret %s, which %s",
				ref, read.Fault)
		case ref != req.Backend.Secret:
			fault.Err = p.tryMountSecret(ctx, req.Backend.Name, login, ref, read)
		}
		if fault.Err == nil && read.ReadOnly && !readOnly {
			fault.WritersOnly, fault.Err = true, provider.Errorf(provider.CodeInvalid,
				"no pod can write with Secret %s, which has a SAS that lacks the permission to write (sp=w)", ref)
		}
		if fault.Err != nil {
			resp.Faults = append(resp.Faults, fault)
		}
	}
	return resp, ctx.Err()
}

// tryMountSecret finds a key that has been rotated, or a SAS that it signed. Only where
// Orlop's own login has got through can a refusal be blamed on the credential.
func (p *Provider) tryMountSecret(
	ctx context.Context, backend string, own config.Login, ref provider.SecretRef, read config.MountSecret,
) *provider.Error {
	if own.Auth == config.AuthUnset || read.Key == "" && read.SAS == "" {
		return nil
	}
	login := config.Login{
		Account: own.Account, Cloud: own.Cloud, URL: own.URL, CABundle: own.CABundle,
		Auth: config.AuthKey, Key: read.Key, SAS: read.SAS,
	}
	acct, err := p.accounts.Open(backend+"/"+ref.String(), login)
	if err == nil {
		err = asError(acct.CheckContainer(ctx, probeContainer))
	}
	if provider.CodeOf(err) != provider.CodeDenied {
		return nil
	}
	return provider.Errorf(provider.CodeDenied,
		"no pod can mount with Secret %s, since account %s refuses it; put a current key or SAS into it",
		ref, own.Account)
}
