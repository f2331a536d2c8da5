package array

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/port"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/spec"
)

// recent is the age up to which a cached host or list may be used.
const recent = 2 * time.Minute

// freshness says how new the knowledge behind an answer has to be.
type freshness struct {
	// host applies to a host that is found, and list to the finding that there is none.
	host, list time.Time
}

// Inspect is [provider.HostDefiner.InspectHost].
func (a *Array) Inspect(
	ctx context.Context, want spec.Host, fresh, wantTargets bool,
) (provider.InspectHostResponse, error) {
	// The array is always asked before a name counts as free, or Orlop would record as
	// its own a host that someone else has just made.
	asOf := freshness{host: time.Now(), list: time.Now()}
	if !fresh {
		asOf.host = asOf.host.Add(-recent)
	}
	return withLock(ctx, a, func() (resp provider.InspectHostResponse, err error) {
		h, want, err := a.locate(ctx, want, asOf)
		if err != nil {
			return resp, err
		}
		if h == nil {
			// So that a plan shows it, and Orlop claims no host that it cannot make.
			return resp, a.checkNew(ctx, want)
		}
		found, err := h.describe(want)
		if err != nil {
			return resp, err
		}
		d, err := a.diff(ctx, h, want)
		if err != nil {
			return resp, err
		}
		found.Partial = len(found.Ports) < len(h.ports.All()) && (!want.Flexible || d.protocol)
		resp = provider.InspectHostResponse{Found: &found, Changes: d.describe(want)}
		resp.HoldsNodePorts = port.Overlap(h.ports.All(), append(want.Ports.All(), want.Former...))
		if wantTargets && want.Transport == provider.ConnectivityISCSI {
			resp.Targets, err = a.targets(ctx, h, want)
		}
		return resp, err
	})
}

// locate returns the host with the node's ports, or else the one with its name,
// or nil. It also returns want with the transport that suits this array.
func (a *Array) locate(ctx context.Context, want spec.Host, asOf freshness) (*host, spec.Host, error) {
	want, err := a.adaptToArray(ctx, want)
	if err == nil && a.index.listed.IsZero() {
		err = a.list(ctx)
	}
	if err != nil {
		return nil, want, err
	}
	// A port has one owner, so a host with all the ports is the one. After a
	// restart that saves reading all the others.
	h, err := a.lookUp(ctx, want, asOf.host)
	if err == nil && !h.holdsAll(keepWorkingTransport(want, h).Wanted()) {
		if err = a.checkAbsence(ctx, want.Name, asOf.list); err == nil {
			h, err = a.lookUp(ctx, want, asOf.host)
		}
	}
	if err != nil {
		return nil, want, err
	}
	want = keepWorkingTransport(want, h)
	if h != nil && h.portCount != "0" && len(h.ports.All()) == 0 {
		return nil, want, provider.Errorf(provider.CodeConflict, "host %s on array %s has ports of another kind, "+
			"such as SAS, so it is someone else's; choose another prefix", h.name, a.Name)
	}
	if h != nil && h.name != want.Name && !port.Overlap(h.ports.All(), want.Wanted()) {
		// It may be a clone's. A second host would not do either, since IBM's
		// driver refuses a node that matches two.
		return nil, want, provider.Errorf(provider.CodeConflict,
			"host %s on array %s holds ports of this node, but none for %s; leave the connectivity unset to adopt "+
				"it, or remove it", h.name, a.Name, want.Transport)
	}
	return h, want, nil
}

// lookUp finds the host in the index, after reading again the candidates that are older than asOf.
func (a *Array) lookUp(ctx context.Context, want spec.Host, asOf time.Time) (*host, error) {
	ports := want.Identifying()
	var nqns []string
	if want.Flexible && want.Transport == provider.ConnectivityFC {
		// The node may have a host for NVMe, beside which IBM's driver would accept no other.
		nqns = want.Ports[provider.ConnectivityNVMeFC]
	}
	for _, name := range append(a.index.ownersOf(slices.Concat(ports, nqns)), want.Name) {
		if a.index.stale(name, asOf) {
			if _, err := a.read(ctx, name); err != nil {
				return nil, err
			}
		}
	}
	switch owners := a.index.ownersOf(ports); len(owners) {
	case 0:
		if owners := a.index.ownersOf(nqns); len(owners) > 0 {
			return a.index.hosts[owners[0]], nil
		}
		return a.index.hosts[want.Name], nil
	case 1:
		return a.index.hosts[owners[0]], nil
	default:
		return nil, provider.Errorf(provider.CodeConflict,
			"the node's ports are spread over hosts %s on array %s, and IBM's driver needs them on one; "+
				"remove the host that is wrong", strings.Join(owners, " and "), a.Name)
	}
}

// keepWorkingTransport keeps the transport of a working host, unless a user asked for another.
func keepWorkingTransport(want spec.Host, h *host) spec.Host {
	if h == nil || !want.Flexible {
		return want
	}
	for _, transport := range append([]provider.Connectivity{want.Transport}, port.Transports()...) {
		if port.Overlap(h.ports[transport], want.Ports[transport]) {
			want.Transport = transport
			break
		}
	}
	return want
}
