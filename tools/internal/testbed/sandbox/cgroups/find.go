// Package cgroups gives a sandbox a control group of its own in each hierarchy.
package cgroups

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// Group is a cgroup in one hierarchy.
type Group struct {
	// Mount is where the hierarchy is mounted, and Dir is the group's folder.
	Mount, Dir string
}

// Set has one group in each hierarchy. With cgroup v2 alone, that is one.
type Set []Group

// A kubelet does not start without these.
var neededControllers = []string{"cpu", "memory", "pids"}

// Parents returns the groups under which a sandbox's groups are made. They are this process's own, so
// that its limits still hold. Under cgroup v2 a group with processes passes no controller on, so there
// it is the nearest ancestor that does.
func Parents() (Set, error) {
	self, err := procfs.Self()
	if err != nil {
		return nil, err
	}
	memberships, err := self.Cgroups()
	if err != nil {
		return nil, err
	}
	mounts, err := self.MountInfo()
	if err != nil {
		return nil, err
	}
	return parents(memberships, mounts)
}

func parents(memberships []procfs.Cgroup, mounts []*procfs.MountInfo) (Set, error) {
	var set Set
	for _, membership := range memberships {
		for _, mount := range mounts {
			below, err := filepath.Rel(mount.Root, membership.Path)
			if err != nil || !filepath.IsLocal(below) || !isHierarchyOf(membership, mount) {
				continue
			}
			if _, writable := mount.Options["rw"]; !writable {
				return nil, errNoCgroup
			}
			set = append(set, Group{Mount: mount.MountPoint, Dir: filepath.Join(mount.MountPoint, below)})
			break
		}
	}
	switch len(set) {
	case 0:
		return nil, errNoCgroup
	case 1:
		return delegatingAncestor(set[0])
	default:
		return set, nil
	}
}

var errNoCgroup = &testbed.MissingError{
	What:   "a writable cgroup with the controllers " + strings.Join(neededControllers, ", "),
	Remedy: "run outside a container, or in one that is delegated these",
}

func isHierarchyOf(membership procfs.Cgroup, mount *procfs.MountInfo) bool {
	if membership.HierarchyID == 0 {
		return mount.FSType == "cgroup2"
	}
	// A hierarchy without a controller has a name, as in name=systemd.
	option, want, _ := strings.Cut(membership.Controllers[0], "=")
	value, found := mount.SuperOptions[option]
	return mount.FSType == "cgroup" && found && value == want
}

func delegatingAncestor(group Group) (Set, error) {
	for ; ; group.Dir = filepath.Dir(group.Dir) {
		enabled, err := os.ReadFile(filepath.Join(group.Dir, "cgroup.subtree_control"))
		if err != nil {
			return nil, err
		}
		lacks := func(controller string) bool { return !slices.Contains(strings.Fields(string(enabled)), controller) }
		if !slices.ContainsFunc(neededControllers, lacks) {
			return Set{group}, nil
		}
		if group.Dir == group.Mount {
			return nil, errNoCgroup
		}
	}
}
