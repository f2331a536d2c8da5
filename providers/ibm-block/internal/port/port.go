// Package port reads initiator ports as people and systems spell them.
package port

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// Transports returns every transport, the preferred one first.
func Transports() []provider.Connectivity {
	return []provider.Connectivity{provider.ConnectivityNVMeFC, provider.ConnectivityFC, provider.ConnectivityISCSI}
}

// Noun returns what a transport's ports are called.
func Noun(transport provider.Connectivity) string {
	switch transport {
	case provider.ConnectivityFC:
		return "WWPN"
	case provider.ConnectivityNVMeFC:
		return "NQN"
	default:
		return "IQN"
	}
}

// longestName is the limit that both iSCSI and NVMe set.
const longestName = 223

var (
	// Names are printable ASCII without the separators of a node id and of the
	// array's lists.
	iscsiName = regexp.MustCompile(`^(?i:iqn|eui|naa)\.[!-+\--:<-~]+$`)
	nvmeName  = regexp.MustCompile(`^nqn\.[!-+\--:<-~]+$`)
	wwpn      = regexp.MustCompile(`^[0-9A-F]{16}$`)

	wwpnPunctuation = strings.NewReplacer(":", "", "-", "", " ", "")
)

// Parse returns a port as an array takes it. A name keeps its case, which a
// target may care about.
func Parse(transport provider.Connectivity, text string) (string, error) {
	port := strings.TrimSpace(text)
	var valid bool
	var form string
	switch transport {
	case provider.ConnectivityFC:
		port = strings.TrimPrefix(strings.ToUpper(wwpnPunctuation.Replace(port)), "0X")
		valid, form = wwpn.MatchString(port) && strings.Trim(port, "0") != "", "16 hex digits, not all zero"
	case provider.ConnectivityISCSI:
		port = strings.TrimSpace(strings.TrimPrefix(port, "InitiatorName="))
		valid = iscsiName.MatchString(port)
		form = "iqn., eui. or naa. and more ASCII, with no space, comma or semicolon"
	case provider.ConnectivityNVMeFC:
		valid, form = nvmeName.MatchString(port), "nqn. and more ASCII, with no space, comma or semicolon"
	default:
		return "", fmt.Errorf("connectivity %q is not iscsi, fc or nvmeofc", transport)
	}
	switch {
	case len(port) > longestName:
		return "", fmt.Errorf("%s %.40q... is longer than %d bytes", Noun(transport), port, longestName)
	case !valid:
		return "", fmt.Errorf("%q is not a valid %s, which is %s", text, Noun(transport), form)
	}
	return port, nil
}

// ParseAll parses ports, sorts them and drops repeats.
func ParseAll(transport provider.Connectivity, texts []string) ([]string, error) {
	var ports []string
	for _, text := range texts {
		port, err := Parse(transport, text)
		if err != nil {
			return nil, err
		}
		if !Contains(ports, port) {
			ports = append(ports, port)
		}
	}
	slices.SortFunc(ports, func(a, b string) int { return strings.Compare(Key(a), Key(b)) })
	return ports, nil
}

// Key returns the one spelling that all equal ports have: upper case for a
// WWPN, and lower case for a name.
func Key(port string) string {
	if strings.Contains(port, ".") {
		return strings.ToLower(port)
	}
	return strings.ToUpper(port)
}

// Keys returns the ports' keys, sorted.
func Keys(ports []string) []string {
	var keys []string
	for _, port := range ports {
		keys = append(keys, Key(port))
	}
	slices.Sort(keys)
	return keys
}

// Contains reports whether port is among ports, in any case.
func Contains(ports []string, port string) bool {
	return slices.ContainsFunc(ports, func(p string) bool { return strings.EqualFold(p, port) })
}

// Overlap reports whether a and b share a port.
func Overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(port string) bool { return Contains(b, port) })
}

// Without returns the ports that are not among others.
func Without(ports, others []string) []string {
	return slices.DeleteFunc(slices.Clone(ports), func(port string) bool { return Contains(others, port) })
}

// Set holds ports by transport.
type Set map[provider.Connectivity][]string

// All returns the ports of every transport.
func (s Set) All() []string {
	var all []string
	for _, transport := range Transports() {
		all = append(all, s[transport]...)
	}
	return all
}
