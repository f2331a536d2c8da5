package providertest

import (
	"context"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

func repositorySuite() suite {
	return suite{string(provider.ServesRepositories), []check{
		{"restic gets a root and a login, or the Backend is Invalid", checkRepositoriesLocated},
	}}
}

func checkRepositoriesLocated(t *checkRun) {
	refused := false
	locate := func(
		ctx context.Context, req provider.LocateRepositoriesRequest,
	) (provider.LocateRepositoriesResponse, error) {
		resp, err := as[provider.RepositoryLocator](t).LocateRepositories(ctx, req)
		if refused = provider.CodeOf(err) == provider.CodeInvalid; refused {
			return resp, nil
		}
		return resp, err
	}
	resp := must(t, locate, provider.LocateRepositoriesRequest{Backend: t.fixture.ArchiveBackend})
	if !refused {
		t.require(strings.HasSuffix(resp.Root, "/"), "Root does not end in a slash")
		t.require(len(resp.Credentials) > 0, "Credentials is empty")
		t.requireNoSecret(resp.Root + strings.Join(resp.Options, " "))
	}
}
