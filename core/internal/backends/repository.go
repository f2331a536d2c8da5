package backends

import (
	"context"
	"errors"
	"fmt"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/internal/backup/archive"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/internal/kube/inputs"
	"github.com/orlop-storage/orlop/core/internal/kube/status"
	"github.com/orlop-storage/orlop/core/provider"
)

// identityKey is the key of the Secret that keySecretRef names.
const identityKey = "identity"

// OpenRepository returns a Backend's repository, or nil if it has none. What is wrong with it is in the result.
func OpenRepository(
	ctx context.Context, entry *catalog.Entry, backend provider.Backend, spec *v1alpha1.Repository,
	readSecret func(provider.SecretRef) (provider.Credentials, error),
) *archive.Repository {
	if spec == nil {
		return nil
	}
	r := &archive.Repository{Secret: provider.SecretRef(spec.KeySecretRef)}
	if secret, err := readSecret(r.Secret); err != nil {
		r.Err = fmt.Errorf("repository.keySecretRef: %w", err)
	} else if r.Key, err = archive.ParseKey(secret[identityKey]); err != nil {
		r.Err = provider.Invalidf("repository.keySecretRef", "the key %q of Secret %s %v", identityKey, r.Secret, err)
	}
	locator, err := entry.Repositories()
	if err == nil {
		r.Restic, err = locator.LocateRepositories(ctx, provider.LocateRepositoriesRequest{Backend: backend})
	}
	if err != nil {
		r.Err = provider.Errorf(provider.CodeOf(err), "it cannot have a repository: %v", err)
	}
	return r
}

// checkRepository reads the key through pass, so that a change to it has the Backend checked again.
func (c *Connection) checkRepository(ctx context.Context, pass *inputs.Reader, backend *v1alpha1.Backend) {
	read := func(ref provider.SecretRef) (provider.Credentials, error) { return readSecret(ctx, pass, ref) }
	if c.Repository = OpenRepository(ctx, c.Provider, c.Backend, backend.Spec.Repository, read); c.Repository == nil {
		return
	}
	files, err := c.Provider.Archives()
	if c.RepositoryFault = c.Repository.Err; c.RepositoryFault != nil || err != nil {
		return
	}
	// Any other failure is the next backup's to find.
	err = archive.Store{Files: files, Backend: c.Backend, Repository: c.Repository}.CheckKey(ctx)
	if errors.Is(err, archive.ErrWrongKey) {
		c.RepositoryFault = status.Waitingf(v1alpha1.ReasonKeyMismatch, "%v", err)
	}
}
