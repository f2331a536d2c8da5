package providertest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
)

const arrayPassword = "correct-horse"

// array is a block provider with all that the contract allows: assigned ids, one node,
// no readers, slow creation and deletion, and growth by difference. It has one bug, or none.
type array struct {
	bug string

	mu               sync.Mutex
	disks            []*disk
	down, full, lose bool
	downAfterCreate  bool
	// password and sizes are what some bugs remember.
	password string
	sizes    map[string]int64
	listing  []provider.ListedVolume
}

type disk struct {
	name, id, shareUID, tenant string
	bytes                      int64
	marked, busy, deleting     bool
}

func newArray(bug string) (*array, Fixture) {
	a := &array{bug: bug, sizes: map[string]int64{}}
	locked := func(change func()) error {
		a.mu.Lock()
		defer a.mu.Unlock()
		change()
		return nil
	}
	return a, Fixture{
		Backend:          provider.Backend{Credentials: provider.Credentials{"password": arrayPassword}},
		WrongCredentials: provider.Credentials{"password": "battery-staple"},
		Timeout:          time.Minute,
		Hooks: Hooks{
			MakeUnmarked: func(_ context.Context, name string) error {
				return locked(func() { a.disks = append(a.disks, &disk{name: name, id: rand.Text(), bytes: gib}) })
			},
			Remove: func(_ context.Context, name string) error { return locked(func() { a.remove(a.find(name)) }) },
			SetBusy: func(_ context.Context, name string, on bool) error {
				return locked(func() { a.find(name).busy = on })
			},
			SetDown:    func(_ context.Context, on bool) error { return locked(func() { a.down = on }) },
			SetFull:    func(_ context.Context, on bool) error { return locked(func() { a.full = on }) },
			LoseAnswer: func(context.Context) error { return locked(func() { a.lose = true }) },
			SetDownAfterCreate: func(_ context.Context, on bool) error {
				return locked(func() { a.downAfterCreate, a.down = on, false })
			},
			SizeOf: func(_ context.Context, name string) (size int64, _ error) {
				err := locked(func() { size = a.find(name).bytes })
				return size, err
			},
		},
	}
}

func (a *array) has(bug string) bool { return a.bug == bug }

// pick returns wrong if the array has the bug.
func pick[T any](a *array, bug string, right, wrong T) T {
	if a.has(bug) {
		return wrong
	}
	return right
}

func (a *array) find(name string) *disk {
	if i := slices.IndexFunc(a.disks, func(d *disk) bool { return d.name == name }); i >= 0 {
		return a.disks[i]
	}
	return nil
}

func (a *array) remove(gone *disk) {
	a.disks = slices.DeleteFunc(a.disks, func(d *disk) bool { return d == gone })
}

// answer is the end of each change.
func (a *array) answer() *provider.Error {
	if lost := a.lose; lost {
		a.lose = false
		return provider.Errorf(provider.CodeUnavailable, "no answer")
	}
	return nil
}

func (*array) Describe(context.Context, provider.DescribeRequest) (provider.Description, error) {
	return provider.Description{
		Name: "array", Version: "1", Summary: "Block volumes",
		Serves: []provider.Capability{provider.ServesVolumes, provider.ServesListing},
	}, nil
}

// Name and Notify make it look like a plugin.
func (*array) Name() string  { return "array" }
func (*array) Notify(func()) {}

func (a *array) ListVolumes(
	ctx context.Context, req provider.ListVolumesRequest,
) (resp provider.ListVolumesResponse, _ error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.logIn(ctx, req.Backend); err != nil {
		return resp, pick(a, "lists nothing in an outage", err, nil)
	}
	for _, d := range a.disks {
		listed := provider.ListedVolume{Name: d.name, ID: d.id, ShareUID: d.shareUID, CapacityBytes: d.bytes}
		if d.busy && !a.has("lists no use") {
			listed.InUse = "is mapped"
		}
		if d.marked || !a.has("lists only its own") {
			resp.Volumes = append(resp.Volumes, listed)
		}
	}
	if a.listing == nil {
		a.listing = resp.Volumes
	}
	resp.Volumes = pick(a, "lists from memory", resp.Volumes, a.listing)
	return resp, nil
}

func (a *array) logIn(ctx context.Context, backend provider.Backend) error {
	switch password := backend.Credentials["password"]; {
	case ctx.Err() != nil:
		return ctx.Err()
	case a.down:
		return provider.Errorf(pick(a, "an outage is Invalid", provider.CodeUnavailable,
			provider.CodeInvalid), "no route")
	case password != arrayPassword:
		header := base64.StdEncoding.EncodeToString([]byte("admin:" + password))
		return provider.Errorf(provider.CodeDenied, "refused %s", pick(a, "base64 in an error", "it", "Basic "+header))
	}
	a.password = arrayPassword
	return backend.Config.Decode("config", &struct{}{})
}

func (a *array) CheckBackend(
	ctx context.Context, req provider.CheckBackendRequest,
) (provider.CheckBackendResponse, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return provider.CheckBackendResponse{ID: "array"}, a.logIn(ctx, req.Backend)
}

func (a *array) PlanVolume(_ context.Context, req provider.PlanVolumeRequest) (provider.PlanVolumeResponse, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	name := pick(a, "ignores Instance", req.Share.Instance, "") + pick(a, "joins Instance by a hyphen", "_", "-")
	name += req.Share.Name
	if req.Share.PerTenant || a.has("ignores PerTenant") {
		name += "_" + req.Tenant
	}
	name += pick(a, "the size in a name", "", fmt.Sprint(req.Share.CapacityBytes))
	name += pick(a, "the PV in a name", "", req.PersistentVolume)
	plan := provider.PlanVolumeResponse{
		Volume: name, NoReaders: !a.has("readers can write"), OneTenant: !a.has("two tenants on ext4"),
		DriverGrows: true,
		Requires:    pick(a, "does not require the context", []provider.Feature{provider.FeatureContext}, nil),
		Mount: provider.Mount{
			Driver: "array.test", FSType: "ext4", StorageClass: "fast", Block: a.has("a raw device with ext4"),
			Handle:     pick(a, "one handle for all", req.VolumeID, req.VolumeID[:min(1, len(req.VolumeID))]),
			AccessMode: pick(a, "ext4 on many nodes", provider.ReadWriteOnce, ""),
			Attributes: map[string]string{
				"zone": req.VolumeContext, "chap": pick(a, "a password in attributes", "", a.password),
				"made": pick(a, "the time in a plan", "", fmt.Sprint(time.Now().Unix())),
			},
		},
	}
	plan.Mount.ControllerPublishSecret = provider.SecretRef{Namespace: "storage", Name: "login"}
	switch {
	case req.Current == nil:
	case a.has("all is Same"), a.has("a verdict ignores Secrets") && req.Current.Handle == plan.Mount.Handle:
		plan.Current = provider.VerdictSame
	case a.has("all is Different"), a.has("a verdict counts access") && req.ReadOnly:
		plan.Current = provider.VerdictDifferent
	}
	if a.down && a.has("plans with the backend") {
		return plan, provider.Errorf(provider.CodeUnavailable, "no route")
	}
	return plan, cmp.Or(req.Share.Parameters.Decode("parameters", &struct{}{}),
		pick(a, "ignores Supports", plan.Supported(req.Supports), nil))
}

func (a *array) EnsureVolumes(
	ctx context.Context, req provider.EnsureVolumesRequest,
) (resp provider.EnsureVolumesResponse, _ error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.has("keeps its login") {
		req.Backend.Credentials = provider.Credentials{"password": arrayPassword}
	}
	if err := a.logIn(ctx, req.Backend); err != nil {
		return resp, err
	}
	for _, volume := range req.Volumes {
		if err := volume.Share.Parameters.Decode("parameters", &struct{}{}); err != nil && a.has("one fails all") {
			return resp, err
		}
		resp.Results = append(resp.Results, a.ensure(volume))
	}
	if a.has("results in reverse") {
		slices.Reverse(resp.Results)
	}
	return resp, nil
}

func (a *array) create(want provider.Volume, size int64) provider.VolumeResult {
	if a.has("looks, and then makes") {
		a.mu.Unlock()
		time.Sleep(200 * time.Millisecond)
		a.mu.Lock()
	}
	d := &disk{name: want.Name, id: "d" + rand.Text(), bytes: size}
	a.disks = append(a.disks, d)
	lost := a.answer()
	if (lost == nil || !a.has("marks in a second call")) && (want.Tenant != "" || !a.has("marks only for a tenant")) {
		d.marked, d.shareUID, d.tenant = true, want.ShareUID, want.Tenant
	}
	switch a.down = a.downAfterCreate; {
	case a.down:
		unread := provider.Errorf(provider.CodeUnavailable, "no route")
		return provider.VolumeResult{Created: !a.has("not Created beside Err"), Err: unread}
	case lost != nil && a.has("repeats a creation"):
		return a.create(want, size)
	case a.has("looks, and then makes"):
		return provider.VolumeResult{Created: true}
	}
	silent := a.has("not Created while pending") || a.has("replaces in silence") && want.ID != ""
	return provider.VolumeResult{Created: !silent, Pending: "it is being formatted", Err: lost}
}

func (a *array) ensure(want provider.Volume) provider.VolumeResult {
	const unit = 1 << 20
	size := (want.Share.CapacityBytes + pick[int64](a, "rounds down", unit-1, 0)) / unit * unit
	d := a.find(want.Name)
	switch {
	case d == nil:
		return a.create(want, size)
	case (d.marked || d.tenant != "") && d.tenant != want.Tenant:
		d.bytes = pick(a, "grows before it looks at the mark", d.bytes, size)
		when := pick(a, "a request id in an error", "", rand.Text())
		return provider.VolumeResult{Err: provider.Errorf(provider.CodeConflict, "it is another's %s", when)}
	case !d.marked && want.Tenant == "" && a.has("refuses what all share"),
		!d.marked && d.tenant != want.Tenant && !want.Adopt && !a.has("takes what has no mark"):
		return provider.VolumeResult{Err: provider.Errorf(provider.CodeConflict, "it has no mark")}
	case !d.marked && a.has("marks what it adopts"), want.Adopt && a.has("adopts another Share's mark"):
		d.marked, d.shareUID, d.tenant = true, want.ShareUID, want.Tenant
	case !a.has("forgets who adopted"):
		d.tenant = want.Tenant
	}
	result := provider.VolumeResult{ID: d.id, Context: pick(a, "a password in the context", "east", arrayPassword)}
	if (d.marked || a.has("grows what has no mark")) && (!want.KeepSize || a.has("ignores KeepSize")) {
		result.ResizeErr = a.resize(d,
			pick(a, "compares before rounding", size, want.Share.CapacityBytes), want.ShareUID)
	}
	if result.ResizeErr != nil && a.has("a refused resize is an Err") {
		result.Err = result.ResizeErr
	}
	result.CapacityBytes = pick(a, "reports no size", pick(a, "reports the wanted size", d.bytes, size), 0)
	result.CapacityBytes = pick(a, "only claims to grow", result.CapacityBytes, max(size, d.bytes))
	return result
}

func (a *array) resize(d *disk, size int64, shareUID string) *provider.Error {
	has := pick(a, "grows from a remembered size", d.bytes, cmp.Or(a.sizes[d.id], d.bytes))
	switch a.sizes[d.id] = has; {
	case size == has, a.has("never grows"), a.has("only claims to grow"), size < has && a.has("ignores a shrink"):
		return nil
	case shareUID != d.shareUID && a.has("grows only for its first Share"):
		return nil
	case size < has && !a.has("shrinks"):
		return provider.Errorf(provider.CodeInvalid, "it cannot shrink")
	case a.full:
		return pick(a, "hides a full pool", provider.Errorf(provider.CodeUnavailable, "the pool is full"), nil)
	}
	d.bytes += size - pick(a, "grows by the whole size", has, 0)
	if err := a.answer(); err != nil {
		return err
	}
	a.sizes[d.id] = size
	return nil
}

func (a *array) DeleteVolume(
	ctx context.Context, req provider.DeleteVolumeRequest,
) (resp provider.DeleteVolumeResponse, _ error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.logIn(ctx, req.Backend); err != nil {
		return resp, pick(a, "takes an outage for absence", err, nil)
	}
	owner, d := req.Volume, a.find(req.Volume.Name)
	if d == nil {
		resp.Outcome = pick(a, "always says Deleted", provider.OutcomeAbsent, provider.OutcomeDeleted)
		return resp, nil
	}
	foreign := pick(a, "an empty UID matches no mark", !d.marked, false) || d.shareUID != owner.ShareUID
	switch {
	case foreign && (d.marked || !a.has("deletes what has no mark")):
		return resp, provider.Errorf(provider.CodeConflict, "it is another's")
	case owner.ID != "" && owner.ID != d.id && !a.has("ignores the id"):
		return resp, provider.Errorf(provider.CodeConflict, "it has another id")
	case d.busy && !a.has("deletes what is busy"):
		return resp, provider.Errorf(pick(a, "busy is a Conflict", provider.CodeInUse, provider.CodeConflict),
			"it is mapped")
	case !d.deleting && !d.busy && d.marked && a.bug == "":
		d.deleting = true
		return resp, provider.Errorf(provider.CodeInUse, "it is being deleted")
	}
	a.disks = slices.DeleteFunc(a.disks, func(other *disk) bool {
		return other == d || a.has("deletes by prefix") && strings.HasPrefix(other.name, d.name)
	})
	resp.Outcome = pick(a, "always says Absent", provider.OutcomeDeleted, provider.OutcomeAbsent)
	return resp, nil
}
