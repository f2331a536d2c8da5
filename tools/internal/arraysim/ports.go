package arraysim

import (
	"regexp"
	"slices"
	"strings"
)

const protocolNVMe = "nvme"

// portKind is how one kind of port is sent, checked and shown.
type portKind struct {
	option, separator, key string
	valid                  *regexp.Regexp
	perHost                int
	refusal, overLimit     *cliError
	of                     func(*Host) *[]string
}

var (
	wwpnPorts = &portKind{
		option: "fcwwpn", separator: ":", key: "WWPN", valid: regexp.MustCompile(`^[0-9a-fA-F]{16}$`),
		perHost: 32, refusal: errWWPN, overLimit: errWWPN, of: func(h *Host) *[]string { return &h.WWPNs },
	}
	iqnPorts = &portKind{
		option: "iscsiname", separator: ",", key: "iscsi_name",
		valid:   regexp.MustCompile(`^(?i:iqn|eui|naa)\.[!-+\--~]{1,219}$`),
		perHost: 4, refusal: errIQN, overLimit: errIQNOrLimit, of: func(h *Host) *[]string { return &h.IQNs },
	}
	nqnPorts = &portKind{
		option: "nqn", separator: ",", key: "nqn", valid: regexp.MustCompile(`^nqn\.[!-+\--~]{1,219}$`),
		perHost: 4, refusal: errNQN, overLimit: errNQN, of: func(h *Host) *[]string { return &h.NQNs },
	}
	portKinds = []*portKind{wwpnPorts, iqnPorts, nqnPorts}
)

// portList returns the one list of ports that a command must have.
func portList(args arguments) (*portKind, []string, error) {
	var given *portKind
	for _, kind := range portKinds {
		if args.values[kind.option] == "" {
			continue
		}
		if given != nil {
			return nil, nil, errExclusive
		}
		given = kind
	}
	if given == nil {
		return nil, nil, errMissingOption
	}
	return given, strings.Split(args.values[given.option], given.separator), nil
}

// addPorts adds all of the ports, or none.
func (a *Array) addPorts(host *Host, kind *portKind, ports []string) error {
	refusal := kind.refusal
	if kind == iqnPorts && a.has(TakenIQNIs6581) {
		refusal = errIQNOrLimit
	}
	all := slices.Clone(*kind.of(host))
	for _, port := range ports {
		own := containsFold(all, port)
		switch {
		case isNVMe(host.Protocol) != (kind == nqnPorts):
			return errProtocol
		case own && a.has(AcceptsOwnPort):
			continue
		case own || !kind.valid.MatchString(port) || a.owner(port) != nil:
			return refusal
		case kind == wwpnPorts:
			port = strings.ToUpper(port)
		}
		all = append(all, port)
	}
	if len(all) > kind.perHost && !a.has(NoPortLimits) {
		return kind.overLimit
	}
	*kind.of(host) = all
	return nil
}

func isNVMe(protocol string) bool { return strings.HasSuffix(protocol, protocolNVMe) }

func (a *Array) defaultProtocol() string {
	if a.since(8, 7) {
		return "fcscsi"
	}
	return "scsi"
}

func (a *Array) checkProtocol(protocol string) error {
	known := []string{"scsi", protocolNVMe}
	if a.since(8, 7) || a.has(EarlyProtocolNames) {
		known = append(known, "fcscsi", "iscsi", "sas", "fcnvme", "rdmanvme", "tcpnvme")
	}
	switch {
	case !slices.Contains(known, protocol):
		return errUnknownOption
	case isNVMe(protocol) && a.has(NoNVMe):
		return errUnsupported
	}
	return nil
}
