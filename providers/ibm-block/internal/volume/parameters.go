package volume

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/orlop-storage/orlop/core/provider"
)

// Parameters are a Share's.
type Parameters struct {
	Pool            string `json:"pool"`
	SpaceEfficiency string `json:"spaceEfficiency"`
	IOGroup         string `json:"ioGroup"`
	FSType          string `json:"fsType"`
	VolumeMode      string `json:"volumeMode"`
	StorageClass    string `json:"storageClass"`
}

const rawDevice = "Block"

// savings has the flags of mkvolume for each space efficiency, as the CSI driver names them.
var savings = map[string][]string{
	"thick": nil, "thin": {"thin"}, "compressed": {"compressed"},
	"dedup_thin": {"thin", "deduplicated"}, "dedup_compressed": {"compressed", "deduplicated"},
}

var objectName = regexp.MustCompile(`^[A-Za-z0-9_]([A-Za-z0-9 ._-]{0,61}[A-Za-z0-9._-])?$`)

// ParseParameters reads and checks a Share's parameters, and fills in the defaults.
func ParseParameters(raw provider.Config) (p Parameters, _ error) {
	if err := raw.Decode("parameters", &p); err != nil {
		return p, err
	}
	p.SpaceEfficiency = strings.ToLower(cmp.Or(p.SpaceEfficiency, "thick"))
	if p.VolumeMode != rawDevice {
		p.FSType = cmp.Or(p.FSType, "ext4")
	}
	switch _, known := savings[p.SpaceEfficiency]; {
	case p.Pool == "":
		return p, provider.Invalidf("parameters.pool", "is required")
	case strings.Contains(p.Pool, ":"):
		return p, provider.Invalidf("parameters.pool", "names the pools of two sites, which is not supported; name one")
	case !objectName.MatchString(p.Pool):
		return p, provider.Invalidf("parameters.pool", "%q is not a pool's name", p.Pool)
	case p.IOGroup != "" && !objectName.MatchString(p.IOGroup):
		return p, provider.Invalidf("parameters.ioGroup", "%q is not an I/O group's name", p.IOGroup)
	case !known:
		return p, provider.Invalidf("parameters.spaceEfficiency", "%q is not one of %s",
			p.SpaceEfficiency, strings.Join(slices.Sorted(maps.Keys(savings)), ", "))
	case !slices.Contains([]string{"", "Filesystem", rawDevice}, p.VolumeMode):
		return p, provider.Invalidf("parameters.volumeMode", "%q is not Filesystem or %s", p.VolumeMode, rawDevice)
	case p.VolumeMode == rawDevice && p.FSType != "":
		return p, provider.Invalidf("parameters.fsType", "cannot go with the volumeMode %s", rawDevice)
	case !slices.Contains([]string{"", "ext4", "xfs"}, p.FSType):
		return p, provider.Invalidf("parameters.fsType", "%q is not ext4 or xfs, which are all that IBM's driver takes",
			p.FSType)
	case p.StorageClass != "" && len(validation.IsDNS1123Subdomain(p.StorageClass)) > 0:
		return p, provider.Invalidf("parameters.storageClass", "%q is not a StorageClass's name", p.StorageClass)
	}
	return p, nil
}

// Flags returns the flags of mkvolume that give the space efficiency.
func (p Parameters) Flags() []string { return savings[p.SpaceEfficiency] }

// ofClass returns the same parameters as the CSI driver spells them. The empty ones remove what
// would put the volume elsewhere. virt_snap_func stays, since it must match the snapshot.
func (p Parameters) ofClass(secret provider.SecretRef) map[string]string {
	class := map[string]string{
		"pool": p.Pool, "SpaceEfficiency": p.SpaceEfficiency, "io_group": p.IOGroup,
		"by_management_id": "", "volume_group": "",
	}
	if secret.Name != "" {
		class["csi.storage.k8s.io/secret-name"] = secret.Name
		class["csi.storage.k8s.io/secret-namespace"] = secret.Namespace
	}
	return class
}

const (
	sector = 512
	// largest is the most that IBM's driver makes or grows.
	largest = 256 << 40
)

// Size rounds a Share's capacity up to what an array takes.
func Size(capacity int64) (int64, error) {
	if capacity <= 0 || capacity > largest {
		return 0, provider.Invalidf("spec.capacity", "must be above zero, and at most 256Ti")
	}
	return (capacity + sector - 1) / sector * sector, nil
}
