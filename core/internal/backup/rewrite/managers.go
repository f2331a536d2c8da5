package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/orlop-storage/orlop/core/internal/backup/kube"
)

// Managers are entries of managedFields. Server-side apply goes by them to tell
// a conflict from a change, and to remove what a manifest no longer has.
type Managers []manager

type manager struct {
	name, operation, subresource string
	raw                          string
}

func managersOf(o kube.Object) Managers {
	var all Managers
	for _, entry := range gjson.Parse(o.Meta("managedFields")).Array() {
		all = append(all,
			manager{entry.Get("manager").Str, entry.Get("operation").Str, entry.Get("subresource").Str, entry.Raw})
	}
	return all
}

func (m Managers) has(other manager) bool {
	return slices.ContainsFunc(m, func(own manager) bool {
		return own.name == other.name && own.operation == other.operation && own.subresource == other.subresource
	})
}

// ManagersOf returns who set the fields of an object that a restore brings back.
func ManagersOf(o kube.Object) Managers {
	return slices.DeleteFunc(managersOf(o), func(m manager) bool {
		return m.subresource == "status" || m.name == kube.FieldManager
	})
}

// Sole returns the manager in whose name a create leaves the same entries, or "".
func (m Managers) Sole() string {
	if len(m) == 1 && m[0].operation == "Update" && m[0].subresource == "" {
		return m[0].name
	}
	return ""
}

// Own reports whether a live object's fields are with these managers, and none with a restore.
func (m Managers) Own(live kube.Object) bool {
	current := managersOf(live)
	return len(m) == 0 ||
		!slices.ContainsFunc(m, func(saved manager) bool { return !current.has(saved) }) && !ManagedByRestore(live)
}

// ManagedByRestore reports whether a restore has some of a live object's fields.
func ManagedByRestore(live kube.Object) bool {
	return slices.ContainsFunc(managersOf(live), func(now manager) bool { return now.name == kube.FieldManager })
}

// RestorePatch returns the merge patch that gives a live object's fields to these managers. It must be a request
// of its own, since whoever changes a field gets it. With merged, the live object's managers stay.
func (m Managers) RestorePatch(live kube.Object, merged bool) []byte {
	entries := slices.DeleteFunc(managersOf(live), func(now manager) bool {
		return now.name == kube.FieldManager || !merged && now.subresource != "status"
	})
	for _, saved := range m {
		if !entries.has(saved) {
			entries = append(entries, saved)
		}
	}
	raw := make([]string, len(entries))
	for i, entry := range entries {
		raw[i] = entry.raw
	}
	return fmt.Appendf(nil, `{"metadata":{"uid":%q,"managedFields":[%s]}}`, live.Meta("uid"), strings.Join(raw, ","))
}
