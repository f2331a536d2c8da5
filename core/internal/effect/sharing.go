package effect

import (
	"context"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// ShareVolume implements [provider.VolumeSharer].
func (p *Provider) ShareVolume(
	ctx context.Context, req provider.ShareVolumeRequest,
) (provider.ShareVolumeResponse, error) {
	return invoke(ctx, p, specOf("ShareVolume", ""), provider.VolumeSharer.ShareVolume, req, checkSecondMount)
}

func checkSecondMount(c *call, req provider.ShareVolumeRequest, resp *provider.ShareVolumeResponse) error {
	switch second := resp.Mount; {
	case second.Driver != req.First.Driver:
		return c.faultf("shared a volume of the driver %s through the driver %q", req.First.Driver, second.Driver)
	case !strings.Contains(second.Handle, req.UniqueName):
		return c.faultf("gave the handle %q, which lacks %q, so a node could mix two PVs up",
			second.Handle, req.UniqueName)
	case req.ReadOnly && !slices.ContainsFunc(second.Options, provider.IsReadOnlyOption):
		return c.faultf("gave a reader the mount options %q, of which none is read-only", second.Options)
	}
	return nil
}
