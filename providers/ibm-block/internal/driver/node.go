package driver

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/port"
)

// The labels and the annotation that IBM's users put on a Node.
const (
	ManageLabel          = "hostdefiner.block.csi.ibm.com/manage-node"
	KeepLabel            = "hostdefiner.block.csi.ibm.com/do-not-delete-definition"
	DocumentedKeepLabel  = "hostdefiner.block.csi.ibm.com/avoid-deletion"
	IOGroupLabelPrefix   = "hostdefiner.block.csi.ibm.com/io-group-"
	ConnectivityLabel    = "block.csi.ibm.com/connectivity-type"
	InitiatorsAnnotation = "block.csi.ibm.com/node-initiators"
)

// NodeID is what the driver packs into its id in a CSINode.
type NodeID struct {
	Name string
	// Ports are not checked yet.
	Ports port.Set
	// Full says that the id had no room for another WWPN, so that some may
	// have been left out.
	Full bool
}

// ParseNodeID reads every layout of the id. Fields are told apart by what they
// hold, since their order has changed twice.
func ParseNodeID(text string) NodeID {
	name, fields, _ := strings.Cut(text, ";")
	id := NodeID{Name: strings.TrimSpace(name), Ports: port.Set{}, Full: isFull(text)}
	for field := range strings.SplitSeq(fields, ";") {
		field = strings.TrimSpace(field)
		transport, ports := provider.ConnectivityISCSI, []string{field}
		switch {
		case field == "":
			continue
		case strings.HasPrefix(field, "nqn."):
			transport = provider.ConnectivityNVMeFC
		case !strings.Contains(field, "."):
			transport, ports = provider.ConnectivityFC, splitWWPNs(field)
		}
		id.Ports[transport] = append(id.Ports[transport], ports...)
	}
	return id
}

// isFull allows for both of the sizes that the id has been capped at.
func isFull(id string) bool {
	const wwpnSize = len(":10000090fa1b2c3d")
	return slices.ContainsFunc([]int{128, 256}, func(limit int) bool {
		return len(id) <= limit && len(id)+wwpnSize > limit
	})
}

var (
	wwpnInBytes  = regexp.MustCompile(`[^:]{2}(?::[^:]{2}){7}`)
	wwpnsInBytes = regexp.MustCompile(`^` + wwpnInBytes.String() + `(?::` + wwpnInBytes.String() + `)*$`)
)

// splitWWPNs splits at colons, unless those are also between the bytes.
func splitWWPNs(field string) []string {
	if wwpnsInBytes.MatchString(field) {
		return wwpnInBytes.FindAllString(field, -1)
	}
	return strings.FieldsFunc(field, func(r rune) bool { return r == ':' || r == ',' })
}

// ParseInitiators reads the value of [InitiatorsAnnotation]. The ports are not
// checked yet.
func ParseInitiators(text string) (port.Set, error) {
	var lists struct{ FC, ISCSI, NVMe, NVMeoFC []string }
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	if err := json.Unmarshal([]byte(text), &lists); err != nil {
		return nil, errors.New(`it is not JSON of the form {"fc":[...],"iscsi":[...],"nvme":[...]}`)
	}
	return port.Set{
		provider.ConnectivityFC:     lists.FC,
		provider.ConnectivityISCSI:  lists.ISCSI,
		provider.ConnectivityNVMeFC: append(lists.NVMe, lists.NVMeoFC...),
	}, nil
}

// ParseConnectivity reads a transport's name. It takes "nvme", which IBM's
// sample file has, for nvmeofc. Empty stays empty.
func ParseConnectivity(text string) (provider.Connectivity, error) {
	transport := provider.Connectivity(strings.ToLower(strings.TrimSpace(text)))
	switch {
	case transport == "nvme":
		return provider.ConnectivityNVMeFC, nil
	case transport == "" || slices.Contains(port.Transports(), transport):
		return transport, nil
	}
	return "", fmt.Errorf("%q is not iscsi, fc or nvmeofc", text)
}
