package effect

import (
	"context"
	"regexp"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

var variableName = regexp.MustCompile(`^[A-Z][A-Z0-9_]*$`)

// LocateRepositories implements [provider.RepositoryLocator].
func (p *Provider) LocateRepositories(
	ctx context.Context, req provider.LocateRepositoriesRequest,
) (provider.LocateRepositoriesResponse, error) {
	spec := toBackend("LocateRepositories", req.Backend)
	return invoke(ctx, p, spec, provider.RepositoryLocator.LocateRepositories, req, checkRepositories)
}

func checkRepositories(c *call, _ provider.LocateRepositoriesRequest, resp *provider.LocateRepositoriesResponse) error {
	switch {
	case !strings.HasSuffix(resp.Root, "/"):
		return c.faultf("gave restic a root that does not end in a slash")
	case len(resp.Credentials) == 0:
		return c.faultf("gave restic no credentials")
	}
	for name := range resp.Credentials {
		if !variableName.MatchString(name) || strings.HasPrefix(name, "RESTIC_") {
			return c.faultf("gave restic the variable %q", c.redact(name))
		}
	}
	return nil
}
