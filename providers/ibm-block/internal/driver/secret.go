package driver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/textfile"
)

const configKey = "config"

// System is one array in a Secret.
type System struct {
	// ID is empty in a Secret that names only one array.
	ID                string              `json:"-"`
	Username          string              `json:"username"`
	Password          string              `json:"password"`
	ManagementAddress string              `json:"management_address"`
	Topologies        []map[string]string `json:"supported_topologies"`
}

// Systems are the arrays of a Secret, in the order in which it lists them.
type Systems []System

// ParseSecret reads either form of the driver's Secret. Its errors quote none
// of it.
func ParseSecret(data provider.Credentials) (Systems, error) {
	if _, several := data[configKey]; !several {
		username, usernameErr := textAt(data, "username")
		password, passwordErr := textAt(data, "password")
		address, addressErr := textAt(data, "management_address")
		if err := cmp.Or(usernameErr, passwordErr, addressErr); err != nil {
			return nil, err
		}
		return Systems{{Username: username, Password: password, ManagementAddress: address}}, nil
	}
	text, err := textAt(data, configKey)
	if err != nil {
		return nil, err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return nil, provider.Errorf(provider.CodeInvalid,
			"key config is not a JSON object: bad syntax on line %d; JSON allows no comment and no trailing comma",
			1+strings.Count(text[:max(0, syntax.Offset-1)], "\n"))
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return nil, provider.Errorf(provider.CodeInvalid, "key config is not a JSON object of system ids")
	}
	// Order decides between matching topologies, and a map would lose it.
	var systems Systems
	for decoder.More() {
		key, _ := decoder.Token()
		system := System{ID: fmt.Sprint(key)}
		if !systemID.MatchString(system.ID) {
			return nil, provider.Errorf(provider.CodeInvalid,
				`system %d of key config has an id with more than letters, digits and inner "-", "_" or "."`,
				len(systems)+1)
		}
		if _, repeated := systems.ByID(system.ID); repeated {
			return nil, provider.Errorf(provider.CodeInvalid, "key config lists system %s twice", system.ID)
		}
		if decoder.Decode(&system) != nil {
			return nil, provider.Errorf(provider.CodeInvalid,
				"system %s of key config must have the strings username, password and management_address, "+
					"and a list of label maps as supported_topologies", system.ID)
		}
		systems = append(systems, system)
	}
	if len(systems) == 0 {
		return nil, provider.Errorf(provider.CodeInvalid, "key config lists no system")
	}
	return systems, nil
}

// textAt reads a key, which may have been made from a file.
func textAt(data provider.Credentials, key string) (string, error) {
	text, err := textfile.Decode([]byte(data[key]))
	if err != nil {
		return "", provider.Errorf(provider.CodeInvalid, "key %s: %v", key, err)
	}
	return string(text), nil
}

var systemID = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9_.-]*[a-zA-Z0-9])?$`)

// ByID returns the system with an id. A Secret of one array has it whatever the id.
func (s Systems) ByID(id string) (System, bool) {
	return s.first(func(system System) bool { return system.ID == id })
}

// ForNode returns the first system with a topology that the node's labels match.
func (s Systems) ForNode(labels map[string]string) (System, bool) {
	matches := func(topology map[string]string) bool {
		for key, want := range topology {
			if have, set := labels[key]; !set || have != want {
				return false
			}
		}
		return true
	}
	return s.first(func(system System) bool { return slices.ContainsFunc(system.Topologies, matches) })
}

func (s Systems) first(match func(System) bool) (System, bool) {
	for _, system := range s {
		if system.ID == "" || match(system) {
			return system, true
		}
	}
	return System{}, false
}

// Login returns the user and the password, without the line ending that a
// Secret made from a file has.
func (s System) Login() (username, password string, err error) {
	username = strings.TrimSpace(s.Username)
	password = strings.TrimRight(s.Password, "\r\n")
	switch {
	case username == "":
		return "", "", s.invalid("username is missing")
	case password == "":
		return "", "", s.invalid("password is missing")
	case strings.ContainsFunc(username+password, unicode.IsControl):
		return "", "", s.invalid("username or password holds a control character, such as a second line")
	}
	return username, password, nil
}

var hostName = regexp.MustCompile(`^[a-z0-9_]([a-z0-9_.-]*[a-z0-9.])?$`)

// Address returns the management address in lower case, with its port if it
// has one.
func (s System) Address() (string, error) {
	address := strings.ToLower(strings.Trim(s.ManagementAddress, " \t\r\n,"))
	host, port, hasPort := strings.Cut(address, ":")
	number, badPort := strconv.ParseUint(port, 10, 16)
	switch {
	case address == "":
		return "", s.invalid("management_address is missing")
	case strings.Contains(address, ","):
		return "", s.invalid("management_address lists several addresses, but a Storage Virtualize array has one")
	case strings.HasPrefix(address, "[") || strings.Contains(address, ":") && net.ParseIP(address) != nil:
		return "", s.invalid("management_address is an IPv6 address, but the array's REST service takes only IPv4")
	case !hostName.MatchString(host) || hasPort && (badPort != nil || number == 0):
		return "", s.invalid("management_address must be a host name or an IPv4 address, with no scheme or path")
	}
	return address, nil
}

func (s System) invalid(problem string) error {
	if s.ID != "" {
		problem = fmt.Sprintf("system %s of key config: %s", s.ID, problem)
	}
	return provider.Errorf(provider.CodeInvalid, "%s", problem)
}

// SystemOfVolume returns the system id in a volume handle, which has the form
// type:[system id:][internal id;]UID. It is empty if there is none.
func SystemOfVolume(handle string) (string, error) {
	const withSystemID = 3
	parts := strings.Split(handle, ":")
	switch {
	case parts[0] == "DS8K" || parts[0] == "A9000":
		return "", provider.Errorf(provider.CodeUnsupported,
			"the volume is on an array of type %s, but only Storage Virtualize (SVC) is supported", parts[0])
	case len(parts) == withSystemID:
		return parts[1], nil
	}
	return "", nil
}
