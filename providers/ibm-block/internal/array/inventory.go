package array

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/rest"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/volume"
)

// mostMappingReads bounds the volumes whose mappings a listing reads, at one command each.
const mostMappingReads = 100

// vdisk is a volume on the array.
type vdisk struct {
	// full is its name there, and name that without the mark.
	full, name  string
	mark        volume.Mark
	number, uid string
	bytes       int64
	status      string
	formatting  bool
	flashCopies bool
}

// inventory is what was last seen of an array's volumes.
type inventory struct {
	// byName has the volumes by planned name, and then by mark. It is nil until they are read.
	byName map[string]map[volume.Mark]vdisk
	// unanswered has, by UID, each growth that may still take place.
	unanswered map[string]growth
}

type growth struct {
	from int64
	sent time.Time
}

func (i *inventory) put(v vdisk) {
	if i.byName[v.name] == nil {
		i.byName[v.name] = map[volume.Mark]vdisk{}
	}
	i.byName[v.name][v.mark] = v
}

// vdisks lists the volumes that match a filter, or all.
func (a *Array) vdisks(ctx context.Context, filter string) ([]vdisk, error) {
	options := rest.Options{"bytes": true}
	if filter != "" {
		options["filtervalue"] = filter
	}
	rows, err := a.client.ListAny(ctx, "lsvdisk", "", options)
	var found []vdisk
	for _, row := range rows {
		v := vdisk{
			full: row.Get("name"), number: row.Get("id"), uid: strings.ToUpper(row.Get("vdisk_UID")),
			status: row.Get("status"), formatting: row.Get("formatting") == "yes",
			flashCopies: row.Get("FC_id") != "",
		}
		v.name, v.mark = volume.Split(v.full)
		if v.bytes, err = strconv.ParseInt(row.Get("capacity"), 10, 64); err != nil || v.full == "" || v.uid == "" {
			return nil, provider.Errorf(provider.CodeUnavailable,
				"array %s listed a volume without a name, a UID or a size in bytes", a.Name)
		}
		found = append(found, v)
	}
	return found, err
}

// vdiskBy reads one volume, or returns nil. It uses a filter, since the codes for a
// missing object do not prove that it is absent.
func (a *Array) vdiskBy(ctx context.Context, key, value string) (*vdisk, error) {
	found, err := a.vdisks(ctx, key+"="+value)
	i := slices.IndexFunc(found, func(v vdisk) bool { return v.full == value || v.uid == value })
	if i < 0 {
		return nil, err
	}
	return &found[i], nil
}

// reread brings the inventory up to date on one volume, and returns it or nil.
func (a *Array) reread(ctx context.Context, full string) (*vdisk, error) {
	v, err := a.vdiskBy(ctx, "name", full)
	switch name, mark := volume.Split(full); {
	case err != nil:
		a.volumes.byName = nil
	case v == nil:
		delete(a.volumes.byName[name], mark)
	case a.volumes.byName != nil:
		a.volumes.put(*v)
	}
	return v, err
}

// allVdisks lists every volume or, on an array with too many for that, those with our prefix.
func (a *Array) allVdisks(ctx context.Context) (all []vdisk, _ error) {
	pools, err := a.client.ListAny(ctx, "lsmdiskgrp", "", nil)
	if err != nil {
		return nil, err
	}
	total := 0
	for _, pool := range pools {
		count, _ := strconv.Atoi(pool.Get("vdisk_count"))
		total += count
	}
	if total <= longestList {
		return a.vdisks(ctx, "")
	}
	// An array that took the star literally would seem to have none of our volumes.
	probe := rest.Options{"filtervalue": "name=" + pools[0].Get("name") + "*"}
	matched, err := a.client.ListAny(ctx, "lsmdiskgrp", "", probe)
	if err == nil && len(matched) == 0 {
		err = provider.Errorf(provider.CodeUnsupported,
			"array %s has more than %d volumes and takes no wildcard, so they cannot be listed safely",
			a.Name, longestList)
	}
	for i := 0; i < len(volume.Digits) && err == nil; i++ {
		var part []vdisk
		part, err = a.vdisks(ctx, "name="+volume.Prefix+volume.Digits[i:i+1]+"*")
		all = append(all, part...)
	}
	return all, err
}

// load fills the inventory, unless it is filled.
func (a *Array) load(ctx context.Context) error {
	if a.volumes.byName != nil {
		return nil
	}
	all, err := a.allVdisks(ctx)
	if err != nil {
		return err
	}
	a.volumes.byName = map[string]map[volume.Mark]vdisk{}
	for _, v := range all {
		if volume.IsPlanned(v.name) {
			a.volumes.put(v)
		}
	}
	return nil
}

// RenewVolumes reads the array's volumes afresh.
func (a *Array) RenewVolumes(ctx context.Context) error {
	_, err := withLock(ctx, a, func() (struct{}, error) {
		a.volumes.byName = nil
		return struct{}{}, a.load(ctx)
	})
	return err
}

// ListVolumes is [provider.VolumeLister.ListVolumes].
func (a *Array) ListVolumes(ctx context.Context) ([]provider.ListedVolume, error) {
	all, err := a.allVdisks(ctx)
	if err != nil {
		return nil, err
	}
	// Of two volumes with one planned name, the later is listed by its whole name.
	slices.SortFunc(all, func(x, y vdisk) int { return strings.Compare(x.full, y.full) })
	listed, asked := map[string]provider.ListedVolume{}, 0
	for _, v := range all {
		entry := provider.ListedVolume{Name: v.full, ID: v.uid, CapacityBytes: v.bytes, InUse: v.copied()}
		if _, taken := listed[v.name]; v.mark != "" && !taken {
			entry.Name, entry.ShareUID = v.name, string(v.mark)
			entry.Share, entry.Tenant = volume.Owner(v.name)
			if asked++; asked <= mostMappingReads {
				if entry.InUse, err = a.useOf(ctx, v); err != nil {
					return nil, err
				}
			}
		}
		listed[entry.Name] = entry
	}
	return slices.Collect(maps.Values(listed)), nil
}

func (v vdisk) copied() string {
	if v.flashCopies {
		return "has a FlashCopy mapping, such as a snapshot's"
	}
	return ""
}

// useOf says what uses a volume, or returns "".
func (a *Array) useOf(ctx context.Context, v vdisk) (string, error) {
	rows, err := a.client.ListAny(ctx, "lsvdiskhostmap", v.full, nil)
	if _, refused := rest.Refused(err); refused {
		if still, readErr := a.vdiskBy(ctx, "name", v.full); still == nil {
			return "", readErr
		}
	}
	if len(rows) == 0 {
		return v.copied(), err
	}
	return "is mapped to host " + cmp.Or(rows[0].Get("host_name"), rows[0].Get("host_id")), nil
}
