package array

import (
	"context"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/port"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/spec"
)

// Undefine is [provider.HostDefiner.UndefineHost], for a host that is known to
// have some of the ports.
func (a *Array) Undefine(ctx context.Context, name string, ports []string) (provider.UndefineHostResponse, error) {
	return withLock(ctx, a, func() (resp provider.UndefineHostResponse, err error) {
		h, err := a.read(ctx, name)
		if h == nil || err != nil {
			return resp, err
		}
		if h.portCount != "0" && !port.Overlap(h.ports.All(), ports) {
			return resp, provider.Errorf(provider.CodeConflict,
				"host %s on array %s has none of the node's ports any more, so it is someone else's", name, a.Name)
		}
		// An array might drop the mappings rather than refuse.
		volumes, err := a.mapped(ctx, h)
		if err != nil {
			return resp, err
		}
		if volumes > 0 {
			return resp, provider.Errorf(provider.CodeInUse,
				"host %s on array %s still has volumes mapped; it is removed once they are unmapped", name, a.Name)
		}
		d := &hostChange{Array: a, want: spec.Host{Name: name}}
		err = d.write(ctx, "rmhost", nil, func() bool { return d.host == nil })
		if provider.CodeOf(err) == provider.CodeNotFound && d.host == nil {
			return resp, nil
		}
		return resp, err
	})
}
