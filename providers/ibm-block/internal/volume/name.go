// Package volume names and plans a Share's volumes. It is pure.
package volume

import (
	"crypto/sha256"
	"encoding/base32"
	"regexp"
	"strings"

	"github.com/orlop-storage/orlop/core/provider"
)

// An array keeps no labels, so a volume's mark is the end of its name, and is made with it:
//
//	orlop_<digest of instance, Share and tenant>_<Share>_<tenant>.<mark>
//
// The part before the mark is the name that Orlop plans. Names are stored on users'
// arrays, so none of this may change.
const (
	// Prefix is followed by one of the characters in Digits.
	Prefix = "orlop_"
	Digits = "abcdefghijklmnopqrstuvwxyz234567"

	digestLength   = 13
	readableLength = 30
	// A mark is a digest of the Share's UID, and one of the tenant.
	ownerLength, tenantLength = 8, 4
)

var (
	encoding = base32.NewEncoding(Digits).WithPadding(base32.NoPadding)
	planned  = regexp.MustCompile(`^orlop_[a-z2-7]{13}_([a-z0-9_-]{1,30})$`)
	marked   = regexp.MustCompile(`^(orlop_[a-z2-7]{13}_[a-z0-9_-]{1,30})\.([a-z2-7]{12})$`)
)

func digest(length int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "/")))
	return encoding.EncodeToString(sum[:])[:length]
}

// Name returns the planned name of a tenant's volume.
func Name(share provider.Share, tenant string) string {
	readable := share.Name + "_" + tenant
	if !share.PerTenant {
		readable, tenant = share.Name, ""
	}
	readable = readable[:min(len(readable), readableLength)]
	// Without a dot, a planned name cannot be taken for one with a mark.
	return Prefix + digest(digestLength, share.Instance, share.Name, tenant) + "_" +
		strings.ReplaceAll(readable, ".", "-")
}

// IsPlanned reports whether [Name] could have returned a name.
func IsPlanned(name string) bool { return planned.MatchString(name) }

// Mark says for whom Orlop made a volume. It is empty for one that it did not make.
type Mark string

// MarkOf returns the mark of a volume that is to be made.
func MarkOf(v provider.Volume) Mark {
	return Mark(digest(ownerLength, v.ShareUID) + digest(tenantLength, v.Tenant))
}

// Split returns the planned name and the mark in a volume's name on the array.
func Split(full string) (name string, mark Mark) {
	if parts := marked.FindStringSubmatch(full); parts != nil {
		return parts[1], Mark(parts[2])
	}
	return full, ""
}

// On returns the name that a volume with the mark has on the array.
func (m Mark) On(name string) string { return name + "." + string(m) }

// IsFor reports whether a mark is a tenant's. The tenant is empty for a volume of all.
func (m Mark) IsFor(tenant string) bool {
	return m != "" && string(m[ownerLength:]) == digest(tenantLength, tenant)
}

// MarkToDelete returns the mark that a volume must have to be deleted. The ShareUID
// may be a mark that was listed.
func MarkToDelete(v provider.Volume) Mark {
	if _, listed := Split(Mark(v.ShareUID).On(v.Name)); listed != "" {
		return listed
	}
	return MarkOf(v)
}

// Owner returns the Share and the tenant in a planned name, if they are there in full.
// A Share's dots have become hyphens.
func Owner(name string) (share, tenant string) {
	parts := planned.FindStringSubmatch(name)
	if parts == nil {
		return "", ""
	}
	share, tenant, perTenant := strings.Cut(parts[1], "_")
	switch cut := len(parts[1]) == readableLength; {
	case cut && perTenant:
		return share, ""
	case cut:
		return "", ""
	default:
		return share, tenant
	}
}
