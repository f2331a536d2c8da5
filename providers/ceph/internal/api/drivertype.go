package api

import (
	"slices"
	"strings"
)

// DriverType is the kind of storage that a Driver serves.
type DriverType string

// The types of driver.
const (
	RBD    DriverType = "rbd"
	CephFS DriverType = "cephfs"
	NFS    DriverType = "nfs"
	NVMeoF DriverType = "nvmeof"
)

// TypeOf returns the type that a Driver's name gives, if it gives one.
func TypeOf(name string) (DriverType, bool) {
	head, ok := strings.CutSuffix(name, ".csi.ceph.com")
	typ := DriverType(head[strings.LastIndex(head, ".")+1:])
	return typ, ok && slices.Contains([]DriverType{RBD, CephFS, NFS, NVMeoF}, typ)
}

// Block reports whether the type serves block devices.
func (t DriverType) Block() bool { return t == RBD || t == NVMeoF }
