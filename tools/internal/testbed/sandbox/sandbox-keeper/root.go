//go:build linux

package main

import (
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/sandbox"
	"github.com/orlop-storage/orlop/tools/internal/testbed/sandbox/cgroups"
)

// root is a sandbox's root folder while it is put together. It is in memory, so
// it goes with the mount namespace. Its methods take paths in the sandbox.
type root struct {
	t   testbed.T
	dir string
}

func changeRoot(t testbed.T, state sandbox.State) {
	unix.Umask(0)
	// From here on, no mount reaches the machine.
	testbed.Must(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	r := root{t, filepath.Join(state.Folder, "root")}
	r.mount("tmpfs", "/", 0, "mode=755")
	r.addPrograms()
	r.addEtc(state.Hostname)
	r.addDevices()
	r.addProc()
	r.addSys(state.Cgroups)
	for _, dir := range []string{"/root", "/run", "/var/lib", "/var/log", "/var/tmp"} {
		r.mkdir(dir)
	}
	r.link("../run", "/var/run")
	r.mount("tmpfs", "/tmp", 0, "mode=1777")
	for _, path := range slices.Sorted(maps.Keys(state.Binds)) {
		r.bindReadOnly(state.Binds[path], path)
	}
	r.bind(state.Folder, state.Folder)

	// This stacks the old root on the new one, from where it is taken off.
	testbed.Must(t, os.Chdir(r.dir))
	testbed.Must(t, os.NewSyscallError("pivot_root", unix.PivotRoot(".", ".")))
	testbed.Must(t, unix.Unmount(".", unix.MNT_DETACH))
	// A CSI plugin's mounts must spread from its container to the others.
	testbed.Must(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_SHARED, ""))
}

func (r root) addPrograms() {
	r.bindReadOnly("/usr", "/usr")
	for _, dir := range []string{"bin", "sbin", "lib64"} {
		r.link("usr/"+dir, dir)
	}
	// Storage drivers' pods mount /lib/modules, which not every machine has. It
	// stays empty, so that they load nothing into the kernel.
	r.mkdir("/lib/modules")
	libraries, err := os.ReadDir("/usr/lib")
	testbed.Must(r.t, err)
	for _, entry := range libraries {
		if entry.Name() != "modules" {
			r.link("../usr/lib/"+entry.Name(), "/lib/"+entry.Name())
		}
	}
}

func (r root) addEtc(hostname string) {
	for _, name := range []string{"alternatives", "ld.so.cache", "os-release", "passwd", "group", "protocols"} {
		if _, err := os.Stat("/etc/" + name); err == nil {
			r.bindReadOnly("/etc/"+name, "/etc/"+name)
		}
	}
	r.write("/etc/hosts", "127.0.0.1 localhost\n"+sandbox.Address+" "+hostname+"\n")
	r.write("/etc/nsswitch.conf", "hosts: files\n")
	r.write("/etc/resolv.conf", "nameserver 127.0.0.1\n")
	r.write("/etc/machine-id", fmt.Sprintf("%x\n", rand.Text()[:16]))
}

func (r root) addDevices() {
	r.mount("tmpfs", "/dev", 0, "mode=755")
	for name, number := range map[string]uint64{
		"null": unix.Mkdev(1, 3), "zero": unix.Mkdev(1, 5), "full": unix.Mkdev(1, 7), "random": unix.Mkdev(1, 8),
		"urandom": unix.Mkdev(1, 9), "tty": unix.Mkdev(5, 0), "fuse": unix.Mkdev(10, 229),
	} {
		testbed.Must(r.t, os.NewSyscallError("mknod",
			unix.Mknod(r.path("/dev/"+name), unix.S_IFCHR|0o666, int(number))))
	}
	r.mount("devpts", "/dev/pts", 0, "newinstance,ptmxmode=666")
	r.mount("tmpfs", "/dev/shm", 0, "")
	for name, target := range map[string]string{
		"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2",
		"kmsg": "null", // A kubelet insists on it.
	} {
		r.link(target, "/dev/"+name)
	}
}

// kubeletSysctls are the whole machine's, and a kubelet wants these values. It
// is shown plain files in their place.
var kubeletSysctls = map[string]string{
	"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1",
	"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000",
}

func (r root) addProc() {
	r.mount("proc", "/proc", 0, "")
	// Only the network's settings are the sandbox's own.
	r.bind(r.path("/proc/sys"), "/proc/sys")
	r.bind(r.path("/proc/sys/net"), "/proc/sys/net")
	r.makeReadOnly("/proc/sys")
	for name, value := range kubeletSysctls {
		r.write("/run/sysctl/"+name, value+"\n")
		r.bindReadOnly(r.path("/run/sysctl/"+name), "/proc/sys/"+name)
	}
}

func (r root) addSys(groups cgroups.Set) {
	r.mount("sysfs", "/sys", unix.MS_RDONLY, "")
	if len(groups) > 1 {
		r.mount("tmpfs", "/sys/fs/cgroup", 0, "mode=755")
	}
	for _, group := range groups {
		r.bind(group.Dir, group.Mount)
	}
}

func (r root) path(inside string) string { return filepath.Join(r.dir, inside) }

func (r root) mkdir(dir string) { testbed.Must(r.t, os.MkdirAll(r.path(dir), 0o755)) }

func (r root) link(target, name string) { testbed.Must(r.t, os.Symlink(target, r.path(name))) }

func (r root) write(file, content string) {
	r.mkdir(filepath.Dir(file))
	testbed.Must(r.t, os.WriteFile(r.path(file), []byte(content), 0o644))
}

func (r root) mount(fsType, dir string, flags uintptr, options string) {
	r.mkdir(dir)
	testbed.Must(r.t, os.NewSyscallError("mount "+dir, unix.Mount(fsType, r.path(dir), fsType, flags, options)))
}

// bind takes its source on this machine.
func (r root) bind(source, target string) {
	info, err := os.Stat(source)
	testbed.Must(r.t, err)
	if info.IsDir() {
		r.mkdir(target)
	} else if _, err := os.Stat(r.path(target)); err != nil {
		r.write(target, "")
	}
	testbed.Must(r.t, os.NewSyscallError("bind "+target, unix.Mount(source, r.path(target), "", unix.MS_BIND, "")))
}

func (r root) bindReadOnly(source, target string) {
	r.bind(source, target)
	r.makeReadOnly(target)
}

func (r root) makeReadOnly(bound string) {
	const flags = unix.MS_BIND | unix.MS_REMOUNT | unix.MS_RDONLY
	testbed.Must(r.t, os.NewSyscallError("remount "+bound, unix.Mount("", r.path(bound), "", flags, "")))
}
