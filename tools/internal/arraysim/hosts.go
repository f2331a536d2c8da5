package arraysim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Host is a host object on the array.
type Host struct {
	// ID is chosen by the array.
	ID                int
	Name              string
	WWPNs, IQNs, NQNs []string
	// Protocol defaults to what suits the ports.
	Protocol string
	// IOGroups defaults to all four.
	IOGroups []int
	// PortSet defaults to portset0 for iSCSI and portset64 otherwise.
	PortSet string
	// Volumes names the volumes that are mapped to the host.
	Volumes []string
}

// Ports returns the host's WWPNs, IQNs and NQNs.
func (h Host) Ports() []string { return slices.Concat(h.WWPNs, h.IQNs, h.NQNs) }

func (h Host) clone() Host {
	h.WWPNs, h.IQNs, h.NQNs = slices.Clone(h.WWPNs), slices.Clone(h.IQNs), slices.Clone(h.NQNs)
	h.IOGroups, h.Volumes = slices.Clone(h.IOGroups), slices.Clone(h.Volumes)
	return h
}

// AddHost defines a host as an administrator would. It counts as no command.
func (a *Array) AddHost(host Host) error {
	return a.administer(func() error {
		host := host.clone()
		if len(host.NQNs) > 0 {
			host.Protocol = cmp.Or(host.Protocol, protocolNVMe)
		}
		return a.create(&host)
	})
}

// AddHosts defines n hosts, named prefix-0 and so on, with an IQN each.
func (a *Array) AddHosts(prefix string, n int) error {
	for i := range n {
		name := fmt.Sprintf("%s-%d", prefix, i)
		if err := a.AddHost(Host{Name: name, IQNs: []string{"iqn.2001-04.com.example:" + name}}); err != nil {
			return err
		}
	}
	return nil
}

// RemoveHost removes a host, with its mappings.
func (a *Array) RemoveHost(name string) error {
	return a.changeNamed(name, a.remove)
}

// EditHost changes a host in any way, unchecked.
func (a *Array) EditHost(name string, edit func(*Host)) error { return a.changeNamed(name, edit) }

// Map maps a volume to a host, as the CSI driver does on attach.
func (a *Array) Map(host, volume string) error {
	return a.changeNamed(host, func(h *Host) { h.Volumes = append(h.Volumes, volume) })
}

// Unmap removes all of a host's mappings.
func (a *Array) Unmap(host string) error {
	return a.changeNamed(host, func(h *Host) { h.Volumes = nil })
}

// Host returns a copy of the named host.
func (a *Array) Host(name string) (Host, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if host := a.find(name); host != nil {
		return host.clone(), true
	}
	return Host{}, false
}

// Hosts returns a copy of every host, by id.
func (a *Array) Hosts() []Host {
	a.mu.Lock()
	defer a.mu.Unlock()
	hosts := make([]Host, len(a.hosts))
	for i, host := range a.hosts {
		hosts[i] = host.clone()
	}
	return hosts
}

func (a *Array) changeNamed(name string, change func(*Host)) error {
	return a.administer(func() error {
		host := a.find(name)
		if host == nil {
			return fmt.Errorf("host %q: %w", name, errNoSuchToChange)
		}
		change(host)
		return nil
	})
}

func (a *Array) administer(change func() error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := change(); err != nil {
		return err
	}
	return a.syncTarget()
}

// find returns the host with this name or id, or nil.
func (a *Array) find(object string) *Host {
	anyCase := a.has(NamesIgnoreCase)
	id, err := strconv.Atoi(object)
	for _, host := range a.hosts {
		if host.Name == object || anyCase && strings.EqualFold(host.Name, object) || err == nil && host.ID == id {
			return host
		}
	}
	return nil
}

// owner returns the host that has a port, or nil.
func (a *Array) owner(port string) *Host {
	for _, host := range a.hosts {
		if containsFold(host.WWPNs, port) || containsFold(host.IQNs, port) || containsFold(host.NQNs, port) {
			return host
		}
	}
	return nil
}

func containsFold(list []string, item string) bool {
	return slices.ContainsFunc(list, func(s string) bool { return strings.EqualFold(s, item) })
}

// create checks a host, fills in its defaults and stores it.
func (a *Array) create(host *Host) error {
	if err := a.checkName(host.Name); err != nil {
		return err
	}
	if len(a.hosts) >= a.options.Limits.Hosts {
		return errTooManyHosts
	}
	host.Protocol = cmp.Or(host.Protocol, a.defaultProtocol())
	if host.IOGroups == nil {
		host.IOGroups = allIOGroups()
	}
	if host.PortSet == "" && len(host.IQNs) > 0 {
		host.PortSet = iscsiPortSet
	}
	host.PortSet = cmp.Or(host.PortSet, fcPortSet)
	for _, kind := range portKinds {
		ports := *kind.of(host)
		*kind.of(host) = nil
		if err := a.addPorts(host, kind, ports); err != nil {
			return err
		}
	}
	host.ID = a.freeID()
	a.hosts = append(a.hosts, host)
	slices.SortFunc(a.hosts, func(x, y *Host) int { return x.ID - y.ID })
	return nil
}

func (a *Array) freeID() int {
	if a.has(RisingIDs) && a.lastID+1 < a.options.Limits.Hosts {
		a.lastID++
		return a.lastID
	}
	id := 0
	for id < len(a.hosts) && a.hosts[id].ID == id {
		id++
	}
	return id
}

func (a *Array) remove(host *Host) {
	a.hosts = slices.DeleteFunc(a.hosts, func(h *Host) bool { return h == host })
}
