package account

import (
	"maps"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// The metadata that marks a container. Azure keeps no letter case for names.
const (
	metaShare    = "orlop_share"
	metaShareUID = "orlop_share_uid"
	metaTenant   = "orlop_tenant"
	metaBackups  = "orlop_backups"
	// metaDeletedAt is set just before Orlop deletes a container.
	metaDeletedAt = "orlop_deleted_at"
)

// mark says whose a container is. It is zero for one that Orlop has not marked.
type mark struct {
	share string
	// shareUID is set only if Orlop made the container, and so may delete it.
	shareUID string
	tenant   string
	backups  string
}

func (m *mark) fields() map[string]*string {
	return map[string]*string{
		metaShare: &m.share, metaShareUID: &m.shareUID, metaTenant: &m.tenant, metaBackups: &m.backups,
	}
}

func markIn(metadata map[string]*string) mark {
	var m mark
	fields := m.fields()
	for name, value := range metadata {
		if field := fields[strings.ToLower(name)]; field != nil && value != nil {
			*field = *value
		}
	}
	return m
}

// addedTo returns metadata with the mark added, since Azure replaces all or nothing.
func (m mark) addedTo(metadata map[string]*string) map[string]*string {
	merged := m.fields()
	maps.DeleteFunc(merged, func(_ string, value *string) bool { return *value == "" })
	for name, value := range metadata {
		if name = strings.ToLower(name); merged[name] == nil {
			merged[name] = value
		}
	}
	return merged
}

// needsMarkFor reports whether the container must be marked before v may use it.
func (m mark) needsMarkFor(v provider.Volume) bool { return m == mark{} && v.Tenant != "" && v.Adopt }

// reasonToRefuse says why v may not use a container with this mark, or returns "".
func (m mark) reasonToRefuse(v provider.Volume) string {
	switch {
	case m.backups != "":
		return "holds backups; use another container"
	case m.tenant == v.Tenant:
		return ""
	case m.tenant != "":
		return "belongs to tenant " + m.tenant + "; use another container, or change its metadata " + metaTenant
	case m != mark{}:
		return "is shared by the tenants of Share " + m.share + "; use another container"
	}
	return "exists and was not made by Orlop; set adopt on the Share to give it to tenant " + v.Tenant
}
