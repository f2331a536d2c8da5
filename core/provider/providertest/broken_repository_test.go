package providertest

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/providertest/internal/sample"
)

// locateRepositories is a sound answer. The sample has none, since restic cannot reach a store in memory.
func locateRepositories(
	_ sound, _ context.Context, //nolint:revive // It stands in for a method expression.
	req provider.LocateRepositoriesRequest,
) (provider.LocateRepositoriesResponse, error) {
	return provider.LocateRepositoriesResponse{
		Root: "s3:store.test/backups/", Credentials: req.Backend.Credentials,
	}, nil
}

func (b broken) LocateRepositories(
	ctx context.Context, req provider.LocateRepositoriesRequest,
) (provider.LocateRepositoriesResponse, error) {
	return dispatch(ctx, b, locateRepositories, req)
}

func changedLocation(change func(*provider.LocateRepositoriesResponse)) fault {
	return after(locateRepositories,
		func(_ provider.LocateRepositoriesRequest, r *provider.LocateRepositoriesResponse) { change(r) })
}

func repositoryFaults() map[string]fault {
	return map[string]fault{
		"restic gets a root and a login, or the Backend is Invalid": changedLocation(
			func(r *provider.LocateRepositoriesResponse) { r.Root = "s3:store.test/backups" }),
	}
}

func TestTheRepositoryCheckNamesEachFault(t *testing.T) {
	type response = provider.LocateRepositoriesResponse
	for cause, change := range map[string]func(*response){
		"":                     func(*response) {},
		"end in a slash":       func(r *response) { r.Root = "s3:store.test" },
		"Credentials is empty": func(r *response) { r.Credentials = nil },
		"a credential appears": func(r *response) { r.Options = []string{"s3.key=" + sample.Password} },
	} {
		p := newTestedProvider(broken{sample.New(), changedLocation(change)}, sampleFixture(t))

		err := p.runSuite(t.Context(), repositorySuite())[0].Err

		if cause == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, cause)
		}
	}
}
