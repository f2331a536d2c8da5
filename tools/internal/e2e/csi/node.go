package csi

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	storagev1 "k8s.io/api/storage/v1"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"github.com/orlop-storage/orlop/tools/internal/e2e"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/node"
)

// Unmountable is the name of a file that keeps its volume from being mounted.
const Unmountable = "unmountable"

// StartOn is [Start] for a real node, whose pods can then mount the volumes. The
// driver is called name, and its storage and snapshot classes class.
func StartOn(t testbed.T, env *e2e.Env, n *node.Node, name, class string) *Driver {
	t.Helper()
	d := newDriver(n.Inside(t), name, class)
	d.Attach(t, env)

	// A kubelet calls each socket that appears here. One serves both its interfaces.
	registry := fmt.Sprintf("/proc/%d/root/var/lib/kubelet/plugins_registry", n.State.InitPID)
	testbed.Must(t, os.MkdirAll(registry, 0o750))
	listener, err := net.Listen("unix", filepath.Join(registry, d.name+".sock"))
	testbed.Must(t, err)
	server, service := grpc.NewServer(), nodeService{driver: d, machine: n}
	spec.RegisterNodeServer(server, service)
	registration.RegisterRegistrationServer(server, service)
	go func() { _ = server.Serve(listener) }() // It returns at Stop.
	t.Cleanup(server.Stop)

	known := &storagev1.CSINode{ObjectMeta: e2e.Named(testbed.NodeName)}
	env.For(t).WaitFor(known, func() bool {
		return slices.ContainsFunc(known.Spec.Drivers, func(c storagev1.CSINodeDriver) bool { return c.Name == d.name })
	})
	return d
}

// nodeService binds a volume's folder into a pod.
type nodeService struct {
	spec.UnimplementedNodeServer
	registration.UnimplementedRegistrationServer
	driver  *Driver
	machine testbed.Machine
}

func (n nodeService) GetInfo(context.Context, *registration.InfoRequest) (*registration.PluginInfo, error) {
	return &registration.PluginInfo{
		Type: registration.CSIPlugin, Name: n.driver.name, SupportedVersions: []string{"1.0.0"},
	}, nil
}

func (nodeService) NotifyRegistrationStatus(
	context.Context, *registration.RegistrationStatus,
) (*registration.RegistrationStatusResponse, error) {
	return &registration.RegistrationStatusResponse{}, nil
}

func (nodeService) NodeGetInfo(context.Context, *spec.NodeGetInfoRequest) (*spec.NodeGetInfoResponse, error) {
	return &spec.NodeGetInfoResponse{NodeId: testbed.NodeName}, nil
}

func (nodeService) NodeGetCapabilities(
	context.Context, *spec.NodeGetCapabilitiesRequest,
) (*spec.NodeGetCapabilitiesResponse, error) {
	return &spec.NodeGetCapabilitiesResponse{}, nil
}

func (n nodeService) NodePublishVolume(
	_ context.Context, req *spec.NodePublishVolumeRequest,
) (*spec.NodePublishVolumeResponse, error) {
	dir := filepath.Join(n.driver.dir, req.VolumeId)
	if _, err := os.Stat(filepath.Join(dir, Unmountable)); err == nil {
		return nil, errors.New("the file system is damaged")
	}
	// A volume that another has made starts empty.
	const script = `mkdir -p "$1" "$2"; mountpoint -q "$2" || mount --bind "$1" "$2"`
	return &spec.NodePublishVolumeResponse{}, n.sh(script, dir, req.TargetPath)
}

func (n nodeService) NodeUnpublishVolume(
	_ context.Context, req *spec.NodeUnpublishVolumeRequest,
) (*spec.NodeUnpublishVolumeResponse, error) {
	const script = `if mountpoint -q "$1"; then umount "$1"; fi; [ ! -e "$1" ] || rmdir "$1"`
	return &spec.NodeUnpublishVolumeResponse{}, n.sh(script, req.TargetPath)
}

func (n nodeService) sh(script string, args ...string) error {
	return testbed.RunOn(n.machine, exec.Command("sh", append([]string{"-ec", script, "csi"}, args...)...))
}
