package csi

import (
	"context"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	spec "github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// Driver is a storage system: CSI's identity and controller services, on a Unix socket.
type Driver struct {
	name, class, dir, socket string

	mu        sync.Mutex
	volumes   map[string]*spec.Volume
	snapshots map[string]*spec.Snapshot
	// parameters are those that each volume was made with.
	parameters map[string]map[string]string
	failure    error
	unready    bool
	copying    time.Duration
}

// NewDriver starts a driver that no cluster uses yet, until t ends.
func NewDriver(t testbed.T) *Driver {
	t.Helper()
	return NewStandIn(t, DriverName)
}

// NFSDriverName has [NewStandIn] give volumes the NFS driver's attributes. No NFS server runs.
const NFSDriverName = "nfs.csi.k8s.io"

// NewStandIn is [NewDriver] under the name of a vendor's driver.
func NewStandIn(t testbed.T, name string) *Driver {
	t.Helper()
	return newDriver(t, name, StorageClass)
}

func newDriver(t testbed.T, name, class string) *Driver {
	t.Helper()
	dir := testbed.TempDir(t)
	d := &Driver{
		name: name, class: class, dir: dir, socket: filepath.Join(dir, "csi.sock"),
		parameters: map[string]map[string]string{},
		volumes:    map[string]*spec.Volume{}, snapshots: map[string]*spec.Snapshot{},
	}
	listener, err := net.Listen("unix", d.socket)
	testbed.Must(t, err)
	// One call at a time keeps the services simple.
	server := grpc.NewServer(grpc.WaitForHandlers(true), grpc.UnaryInterceptor(
		func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			d.mu.Lock()
			defer d.mu.Unlock()
			return handle(ctx, req)
		}))
	spec.RegisterIdentityServer(server, identity{name: name})
	spec.RegisterControllerServer(server, controller{Driver: d})
	go func() { _ = server.Serve(listener) }() // It returns at Stop.
	t.Cleanup(server.Stop)
	return d
}

// AddVolume tells the driver of a volume that another has made, and returns its folder.
func (d *Driver) AddVolume(t testbed.T, handle string, bytes int64) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	testbed.Must(t, controller{Driver: d}.create(handle, ""))
	d.volumes[handle] = &spec.Volume{VolumeId: handle, CapacityBytes: bytes}
	return filepath.Join(d.dir, handle)
}

// Parameters returns the StorageClass parameters with which a volume was made.
func (d *Driver) Parameters(handle string) map[string]string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.parameters[handle]
}

// Snapshots returns the handles of the snapshots that exist, in order.
func (d *Driver) Snapshots() []string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Sorted(maps.Keys(d.snapshots))
}

// SnapshotsOf returns the handles of the snapshots of the volume in a folder.
func (d *Driver) SnapshotsOf(dir string) (handles []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for handle, snapshot := range d.snapshots {
		if snapshot.SourceVolumeId == filepath.Base(dir) {
			handles = append(handles, handle)
		}
	}
	return handles
}

// FailSnapshots makes taking a snapshot fail with err, until it is set to nil.
func (d *Driver) FailSnapshots(err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.failure = err
}

// HoldReadiness has snapshots cut but not ready to use, for as long as it is true.
func (d *Driver) HoldReadiness(hold bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unready = hold
}

type identity struct {
	spec.UnimplementedIdentityServer
	name string
}

func (i identity) GetPluginInfo(context.Context, *spec.GetPluginInfoRequest) (*spec.GetPluginInfoResponse, error) {
	return &spec.GetPluginInfoResponse{Name: i.name, VendorVersion: "1"}, nil
}

func (identity) Probe(context.Context, *spec.ProbeRequest) (*spec.ProbeResponse, error) {
	return &spec.ProbeResponse{}, nil
}

func (identity) GetPluginCapabilities(
	context.Context, *spec.GetPluginCapabilitiesRequest,
) (*spec.GetPluginCapabilitiesResponse, error) {
	service := &spec.PluginCapability_Service{Type: spec.PluginCapability_Service_CONTROLLER_SERVICE}
	return &spec.GetPluginCapabilitiesResponse{
		Capabilities: []*spec.PluginCapability{{Type: &spec.PluginCapability_Service_{Service: service}}},
	}, nil
}

// CopyTime returns how long the driver has spent on copying folders, for snapshots and from them.
// A real one copies nothing, and this one's speed depends on what the disk did last.
func (d *Driver) CopyTime() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.copying
}

type controller struct {
	spec.UnimplementedControllerServer
	*Driver
}

func (controller) ControllerGetCapabilities(
	context.Context, *spec.ControllerGetCapabilitiesRequest,
) (*spec.ControllerGetCapabilitiesResponse, error) {
	var response spec.ControllerGetCapabilitiesResponse
	for _, rpc := range []spec.ControllerServiceCapability_RPC_Type{
		spec.ControllerServiceCapability_RPC_CREATE_DELETE_VOLUME,
		spec.ControllerServiceCapability_RPC_CREATE_DELETE_SNAPSHOT,
		spec.ControllerServiceCapability_RPC_LIST_SNAPSHOTS,
	} {
		response.Capabilities = append(response.Capabilities, &spec.ControllerServiceCapability{
			Type: &spec.ControllerServiceCapability_Rpc{Rpc: &spec.ControllerServiceCapability_RPC{Type: rpc}},
		})
	}
	return &response, nil
}

func (c controller) CreateVolume(_ context.Context, req *spec.CreateVolumeRequest) (*spec.CreateVolumeResponse, error) {
	id := req.GetName()
	if c.volumes[id] == nil {
		from := req.GetVolumeContentSource().GetSnapshot().GetSnapshotId()
		if from != "" && c.snapshots[from] == nil {
			return nil, status.Errorf(codes.NotFound, "no snapshot %s", from)
		}
		if err := c.create(id, from); err != nil {
			return nil, err
		}
		c.parameters[id] = req.GetParameters()
		c.volumes[id] = &spec.Volume{
			VolumeId: id, CapacityBytes: req.GetCapacityRange().GetRequiredBytes(),
			ContentSource: req.GetVolumeContentSource(),
		}
		if c.name == NFSDriverName {
			c.volumes[id].VolumeContext = map[string]string{"server": "nfs.invalid", "share": "/exports", "subdir": id}
		}
	}
	return &spec.CreateVolumeResponse{Volume: c.volumes[id]}, nil
}

func (c controller) DeleteVolume(_ context.Context, req *spec.DeleteVolumeRequest) (*spec.DeleteVolumeResponse, error) {
	return &spec.DeleteVolumeResponse{}, remove(c.dir, c.volumes, req.GetVolumeId())
}

func (c controller) CreateSnapshot(
	_ context.Context, req *spec.CreateSnapshotRequest,
) (*spec.CreateSnapshotResponse, error) {
	id, source := req.GetName(), c.volumes[req.GetSourceVolumeId()]
	if c.snapshots[id] == nil {
		if c.failure != nil {
			return nil, status.Error(codes.FailedPrecondition, c.failure.Error())
		}
		if source == nil {
			return nil, status.Errorf(codes.NotFound, "no volume %s", req.GetSourceVolumeId())
		}
		if err := c.create(id, source.GetVolumeId()); err != nil {
			return nil, err
		}
		c.snapshots[id] = &spec.Snapshot{
			SnapshotId: id, SourceVolumeId: source.GetVolumeId(), SizeBytes: source.GetCapacityBytes(),
			CreationTime: timestamppb.Now(),
		}
	}
	return &spec.CreateSnapshotResponse{Snapshot: c.describe(id)}, nil
}

func (c controller) DeleteSnapshot(
	_ context.Context, req *spec.DeleteSnapshotRequest,
) (*spec.DeleteSnapshotResponse, error) {
	return &spec.DeleteSnapshotResponse{}, remove(c.dir, c.snapshots, req.GetSnapshotId())
}

// ListSnapshots finds a snapshot by its id, which is all that the sidecar asks.
func (c controller) ListSnapshots(
	_ context.Context, req *spec.ListSnapshotsRequest,
) (*spec.ListSnapshotsResponse, error) {
	var response spec.ListSnapshotsResponse
	if id := req.GetSnapshotId(); c.snapshots[id] != nil {
		response.Entries = []*spec.ListSnapshotsResponse_Entry{{Snapshot: c.describe(id)}}
	}
	return &response, nil
}

func (c controller) describe(id string) *spec.Snapshot {
	snapshot := proto.CloneOf(c.snapshots[id])
	snapshot.ReadyToUse = !c.unready
	return snapshot
}

// create makes the folder id, as a copy of the folder from if that is not "".
func (c controller) create(id, from string) error {
	if from == "" {
		return os.Mkdir(filepath.Join(c.dir, id), 0o700)
	}
	began := time.Now()
	defer func() { c.copying += time.Since(began) }()
	return testbed.Run(exec.Command("cp", "-a", filepath.Join(c.dir, from), filepath.Join(c.dir, id)))
}

func remove[V any](dir string, known map[string]*V, id string) error {
	if known[id] == nil {
		return nil
	}
	delete(known, id)
	return os.RemoveAll(filepath.Join(dir, id))
}
