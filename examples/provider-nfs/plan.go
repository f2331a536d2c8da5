package nfs

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

const csiDriver = "nfs.csi.k8s.io"

// directoryName is one path element that is not hidden, which keeps volumes
// inside the export and away from the marks.
var directoryName = regexp.MustCompile(`^[[:alnum:]][-+._[:alnum:]]{0,254}$`)

// parameters is a Share's spec.parameters.
type parameters struct {
	// Existing names a directory that someone else looks after.
	Existing string `json:"existing"`
}

// PlanVolume implements [provider.VolumeProvisioner].
func (*Provider) PlanVolume(_ context.Context, req provider.PlanVolumeRequest) (provider.PlanVolumeResponse, error) {
	var params parameters
	c, err := configOf(req.Backend)
	if err := cmp.Or(err, req.Share.Parameters.Decode("parameters", &params)); err != nil {
		return provider.PlanVolumeResponse{}, err
	}
	directory, err := directoryFor(req.Share, req.Tenant, params)
	if err != nil {
		return provider.PlanVolumeResponse{}, err
	}
	handle := []string{c.Server, strings.TrimPrefix(c.Export, "/"), directory, req.UniqueName()}
	mount := provider.Mount{
		Driver:     csiDriver,
		Handle:     strings.Join(handle, "#"),
		Attributes: map[string]string{"server": c.Server, "share": c.Export, "subDir": directory},
	}
	if req.ReadOnly {
		mount.Options = []string{"ro"}
	}
	return provider.PlanVolumeResponse{Volume: directory, Existing: params.Existing != "", Mount: mount}, nil
}

// directoryFor returns [instance+]share[_tenant]. Kubernetes names have neither
// separator, so no two owners can get one name.
func directoryFor(share provider.Share, tenant string, params parameters) (string, error) {
	if params.Existing != "" {
		if share.PerTenant || !directoryName.MatchString(params.Existing) {
			return "", provider.Invalidf("parameters.existing",
				"must name a directory at the top of the export, and cannot go with perTenant")
		}
		return params.Existing, nil
	}
	name := strings.TrimPrefix(share.Instance+"+"+share.Name, "+")
	if share.PerTenant {
		name += "_" + tenant
	}
	if !directoryName.MatchString(name) {
		return "", provider.Errorf(provider.CodeInvalid,
			"%s is too long for a directory; give the Share a shorter name", name)
	}
	return name, nil
}
