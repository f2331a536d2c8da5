// Package spec describes the host that a node should have on an array.
package spec

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/port"
)

// Host is a [provider.Host] with its options decoded and its ports checked.
type Host struct {
	Name      string
	Transport provider.Connectivity
	Partial   bool
	Options
}

// Options travel in [provider.Host.Options].
type Options struct {
	// Ports holds all the node's ports, as the node spells them.
	Ports port.Set `json:"ports,omitempty"`
	// Former holds the ports that IBM's definer recorded for a host that is
	// taken over. They mark it as the node's when the node has others by now.
	Former []string `json:"former,omitempty"`
	// Flexible says that no user asked for the transport, so another may be used
	// if an existing host has it, or if the array lacks this one.
	Flexible bool `json:"flexible,omitempty"`
	// IOGroups are sorted. None means all.
	IOGroups []int  `json:"ioGroups,omitempty"`
	PortSet  string `json:"portSet,omitempty"`
}

// AllIOGroups returns the ids of the I/O groups that a host can be in.
func AllIOGroups() []int { return []int{0, 1, 2, 3} }

// Wanted returns the ports that the host is to have.
func (h Host) Wanted() []string { return h.Ports[h.Transport] }

// Identifying returns the ports that make a host the node's. An NQN that is not
// to be used is left out, since cloned nodes share theirs.
func (h Host) Identifying() []string {
	return slices.Concat(h.Wanted(), h.Ports[provider.ConnectivityFC], h.Ports[provider.ConnectivityISCSI])
}

// Groups returns the I/O groups that the host is to be in.
func (h Host) Groups() []int {
	if len(h.IOGroups) == 0 {
		return AllIOGroups()
	}
	return h.IOGroups
}

// Encode returns the host as Orlop carries it.
func (h Host) Encode() (provider.Host, error) {
	options, err := json.Marshal(h.Options)
	return provider.Host{
		Name: h.Name, Connectivity: h.Transport, Ports: port.Keys(h.Wanted()), Partial: h.Partial, Options: options,
	}, err
}

// Recorded returns the ports that make a host still the node's. It may have been
// made with another transport than was planned, so the options count too.
func Recorded(host provider.Host) ([]string, error) {
	var h Host
	err := cmp.Or(checkName(host.Name), host.Options.Decode("host.options", &h.Options))
	return slices.Concat(host.Ports, h.Identifying(), h.Former), err
}

// Decode checks a host, so that nothing is sent that an array would refuse.
func Decode(host provider.Host) (Host, error) {
	h := Host{Name: host.Name, Transport: host.Connectivity, Partial: host.Partial}
	if err := cmp.Or(checkName(h.Name), host.Options.Decode("host.options", &h.Options)); err != nil {
		return Host{}, err
	}
	wanted, err := port.ParseAll(h.Transport, host.Ports)
	if err != nil {
		return Host{}, provider.Invalidf("host.ports", "%v", err)
	}
	if len(wanted) == 0 {
		return Host{}, provider.Invalidf("host.ports", "host %s needs at least one port", h.Name)
	}
	for _, spelt := range h.Wanted() {
		if i := slices.Index(wanted, port.Key(spelt)); i >= 0 {
			wanted[i] = spelt
		}
	}
	ports := port.Set{}
	maps.Copy(ports, h.Ports)
	ports[h.Transport], h.Ports = wanted, ports
	return h, nil
}
