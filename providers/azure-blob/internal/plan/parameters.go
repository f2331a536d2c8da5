// Package plan decides, with no I/O, which container a grant leads to and how
// blob.csi.azure.com mounts it.
package plan

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/azure-blob/internal/config"
)

// Parameters are a Share's spec.parameters.
type Parameters struct {
	// Container must hold {tenant} in a perTenant Share, and only there.
	Container string `json:"container,omitempty"`
	// ContainerNaming may be NamingKubeflow.
	ContainerNaming string `json:"containerNaming,omitempty"`
	Subdirectory    string `json:"subdirectory,omitempty"`
	// Existing says that the container is never made, checked or deleted.
	Existing bool     `json:"existing,omitempty"`
	Protocol Protocol `json:"protocol,omitempty"`
	// MountOptions replace the default ones.
	MountOptions []string `json:"mountOptions,omitempty"`
}

// NamingKubeflow names each tenant's container as StatCan's controller does.
const NamingKubeflow = "kubeflow"

// Protocol is how a container is mounted.
type Protocol string

// The protocols. Orlop's default is fuse2, and the driver's is fuse.
const (
	ProtocolFuse  Protocol = "fuse"
	ProtocolFuse2 Protocol = "fuse2"
	ProtocolNFS   Protocol = "nfs"
)

func (p Parameters) protocol() Protocol { return cmp.Or(p.Protocol, ProtocolFuse2) }

// Validate returns the first fault of the parameters.
func (p Parameters) Validate(perTenant bool) error {
	if !slices.Contains([]Protocol{ProtocolFuse, ProtocolFuse2, ProtocolNFS}, p.protocol()) {
		return provider.Invalidf("parameters.protocol", "%q is not known: use fuse2, fuse or nfs", p.Protocol)
	}
	if err := p.validateContainer(perTenant); err != nil {
		return err
	}
	if fault := SubdirectoryFault(p.Subdirectory); fault != "" {
		return provider.Invalidf("parameters.subdirectory", "%q %s", p.Subdirectory, fault)
	}
	if p.Subdirectory != "" && p.protocol() != ProtocolFuse2 {
		return provider.Invalidf("parameters.subdirectory",
			"needs protocol fuse2; %s would mount the whole container", p.Protocol)
	}
	for i, option := range p.MountOptions {
		if fault := p.optionFault(option); fault != "" {
			return provider.Invalidf(fmt.Sprintf("parameters.mountOptions[%d]", i), "%q %s", option, fault)
		}
	}
	return nil
}

func (p Parameters) validateContainer(perTenant bool) error {
	const field = "parameters.container"
	templated := strings.Contains(p.Container, tenantPlaceholder)
	switch {
	case p.ContainerNaming != "" && p.ContainerNaming != NamingKubeflow:
		return provider.Invalidf("parameters.containerNaming", "%q is not known: use %s, or leave it out",
			p.ContainerNaming, NamingKubeflow)
	case p.ContainerNaming != "" && (!perTenant || p.Container != ""):
		return provider.Invalidf("parameters.containerNaming", "needs perTenant, and no container")
	case p.ContainerNaming != "":
		return nil
	case p.Container == "" && p.Existing:
		return provider.Invalidf(field, "is required with existing")
	case p.Container == "":
		return nil
	case perTenant && !templated:
		return provider.Invalidf(field,
			"must hold %s or be left out, since perTenant gives each tenant a container of its own", tenantPlaceholder)
	case !perTenant && templated:
		return provider.Invalidf(field, "holds %s, so the Share must be perTenant", tenantPlaceholder)
	case p.Existing && !perTenant && harmlessName.MatchString(p.Container):
		// The name is its owner's business, and Azure has some of its own, such as $web.
		return nil
	case !config.IsContainerName(strings.ReplaceAll(p.Container, tenantPlaceholder, "abc")):
		return provider.Invalidf(field, "%q is not a container's name: use %s", p.Container, config.ContainerRule)
	}
	return nil
}

// SubdirectoryFault says what is unsafe about a folder's name, or returns "".
// The driver joins mount options with spaces and splits them again, unquoted.
func SubdirectoryFault(folder string) string {
	switch {
	case strings.ContainsFunc(folder, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }):
		return "holds a space or a control character, so the rest would become a mount flag"
	case strings.ContainsAny(folder, `,\`):
		return "holds a comma or a backslash, which a mount may read as a separator"
	case slices.Contains(strings.Split(folder, "/"), ".."):
		return `holds "..", which would leave the folder`
	case strings.Contains(folder, tenantPlaceholder):
		return "cannot hold " + tenantPlaceholder + "; use perTenant for a container each"
	case folder != "/" && folder != "" && cleanFolder(folder) == "":
		return "is the whole container; leave it empty if that is meant"
	}
	return ""
}

func cleanFolder(folder string) string { return strings.Trim(path.Clean("/"+folder), "/") }

var harmlessName = regexp.MustCompile(`^\$?\w[-\w.]*$`)
