package volume

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/config"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/driver"
)

const handleType = "SVC"

// Context is what a PV needs besides the volume's UID. It is stored on the PV.
type Context struct {
	// Number is the array's short id for the volume.
	Number string `json:"number"`
	// System and Topologies are those of a Secret that lists several arrays.
	System     string              `json:"system,omitempty"`
	Topologies []map[string]string `json:"topologies,omitempty"`
}

func (c Context) String() string {
	encoded, _ := json.Marshal(c) // It has only strings.
	return string(encoded)
}

// Plan is [provider.VolumeProvisioner.PlanVolume].
func Plan(req provider.PlanVolumeRequest) (provider.PlanVolumeResponse, error) {
	_, badConfig := config.ParseBackend(req.Backend)
	parameters, badParameters := ParseParameters(req.Share.Parameters)
	var context Context
	badContext := provider.Config(req.VolumeContext).Decode("volumeContext", &context)
	if err := cmp.Or(badConfig, badParameters, badContext); err != nil {
		return provider.PlanVolumeResponse{}, err
	}
	// The driver refuses any mount option, and a node needs no Secret.
	mount := provider.Mount{
		Driver: driver.Name, AccessMode: provider.ReadWriteOnce,
		FSType: parameters.FSType, Block: parameters.VolumeMode == rawDevice, StorageClass: parameters.StorageClass,
		ControllerPublishSecret: req.Backend.Secret, ControllerExpandSecret: req.Backend.Secret,
	}
	if req.Current != nil {
		mount.StorageClass = cmp.Or(mount.StorageClass, req.Current.StorageClass)
	}
	if req.VolumeID != "" {
		mount.Handle = handleType + ":" + strings.TrimPrefix(context.System+":", ":") + context.Number +
			";" + req.VolumeID
	}
	for _, labels := range context.Topologies {
		if len(labels) == 0 {
			mount.NodeAffinity = nil // It matches every node.
			break
		}
		mount.NodeAffinity = append(mount.NodeAffinity, provider.Nodes{Labels: labels})
	}
	return provider.PlanVolumeResponse{
		Volume: Name(req.Share, req.Tenant), Mount: mount, NoReaders: true, OneTenant: true,
		// The driver has a node grow the file system only if it has grown the volume itself.
		DriverGrows: mount.StorageClass != "",
		Requires:    []provider.Feature{provider.FeatureContext, provider.FeatureCapacity},

		ClassParameters: parameters.ofClass(req.Backend.Secret),
	}, nil
}

// Locate reads a handle as the driver does: type:[system id:][short id;]UID. A UID is
// unique in the world, so it needs no array.
func Locate(mount provider.Mount) provider.Location {
	if mount.Driver != driver.Name || !strings.HasPrefix(mount.Handle, handleType+":") {
		return provider.Location{}
	}
	return provider.Location{VolumeID: strings.ToUpper(mount.Handle[strings.LastIndexAny(mount.Handle, ":;")+1:])}
}
