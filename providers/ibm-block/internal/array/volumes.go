package array

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/rest"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/volume"
)

// growthTimeout is how long an expansion that got no answer counts as still in progress.
const growthTimeout = 30 * time.Second

// EnsureVolume is [provider.VolumeProvisioner.EnsureVolumes] for one volume. where
// lacks only the volume's number.
func (a *Array) EnsureVolume(ctx context.Context, want provider.Volume, where volume.Context) provider.VolumeResult {
	result, err := withLock(ctx, a, func() (result provider.VolumeResult, _ error) {
		v, err := a.findVolume(ctx, want)
		if v == nil && err == nil {
			v, result.Created, err = a.makeVolume(ctx, want)
		}
		if err == nil && v.status == "offline" {
			v, err = a.reread(ctx, v.full)
		}
		switch {
		case err != nil:
			return result, err
		case v == nil:
			return result, provider.Errorf(provider.CodeUnavailable, "volume %s has just left array %s",
				want.Name, a.Name)
		case v.status == "offline" && v.formatting:
			result.Pending = "the array is formatting it"
		case v.status == "offline":
			return result, provider.Errorf(provider.CodeUnavailable,
				"volume %s is offline on array %s; its pool may be full", v.full, a.Name)
		case !want.KeepSize:
			result.ResizeErr = asProviderError(a.resize(ctx, v, want))
		}
		where.Number = v.number
		result.ID, result.Context, result.CapacityBytes = v.uid, where.String(), v.bytes
		return result, nil
	})
	result.Err = asProviderError(err)
	return result
}

func asProviderError(err error) *provider.Error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*provider.Error](err); ok {
		return failure
	}
	return provider.Errorf(provider.CodeOf(err), "%v", err)
}

// findVolume returns the volume that a tenant is to have, or nil if it must be made.
func (a *Array) findVolume(ctx context.Context, want provider.Volume) (*vdisk, error) {
	if !volume.IsPlanned(want.Name) {
		return nil, provider.Errorf(provider.CodeInvalid, "%q is not a name that this provider plans", want.Name)
	}
	if err := a.load(ctx); err != nil {
		return nil, err
	}
	named := slices.Collect(maps.Values(a.volumes.byName[want.Name]))
	if i := slices.IndexFunc(named, func(v vdisk) bool { return v.uid == want.ID }); i >= 0 {
		named = named[i : i+1]
	} else if isUID(want.ID) {
		// A volume that someone has renamed still holds the tenant's data.
		if renamed, err := a.vdiskBy(ctx, "vdisk_UID", want.ID); renamed != nil || err != nil {
			return renamed, err
		}
	}
	if own, found := a.volumes.byName[want.Name][volume.MarkOf(want)]; found && len(named) > 1 {
		return &own, nil
	}
	switch {
	case len(named) == 0:
		return nil, nil
	case len(named) > 1:
		return nil, provider.Errorf(provider.CodeConflict,
			"array %s has %d volumes whose names start with %s; rename all but one", a.Name, len(named), want.Name)
	// An adopted volume is not renamed, so only its planned name says whose it is.
	case named[0].mark == "" && want.Name != volume.Name(want.Share, want.Tenant),
		named[0].mark != "" && !named[0].mark.IsFor(want.Tenant):
		return nil, provider.Errorf(provider.CodeConflict, "volume %s is marked for another tenant", named[0].full)
	case named[0].mark == "" && want.Tenant != "" && !want.Adopt && named[0].uid != want.ID:
		return nil, provider.Errorf(provider.CodeConflict,
			"volume %s exists and has no mark; set the Share's adopt to use it", want.Name)
	}
	return &named[0], nil
}

// isUID keeps other text out of a filter.
func isUID(id string) bool { return id != "" && strings.Trim(id, "0123456789ABCDEF") == "" }

// makeVolume can be repeated, since the array refuses a second volume of one name.
func (a *Array) makeVolume(ctx context.Context, want provider.Volume) (_ *vdisk, created bool, _ error) {
	parameters, badParameters := volume.ParseParameters(want.Share.Parameters)
	size, badSize := volume.Size(want.Share.CapacityBytes)
	if err := cmp.Or(badParameters, badSize); err != nil {
		return nil, false, err
	}
	full := volume.MarkOf(want).On(want.Name)
	options := rest.Options{"name": full, "pool": parameters.Pool, "size": strconv.FormatInt(size, 10), "unit": "b"}
	if parameters.IOGroup != "" {
		options["iogrp"] = parameters.IOGroup
	}
	for _, flag := range parameters.Flags() {
		options[flag] = true
	}
	failure := a.client.Write(ctx, "mkvolume", "", options)
	refusal, refused := rest.Refused(failure)
	if refused && refusal.Code != rest.CodeNameExists {
		return nil, false, explainRefusal(refusal, parameters.Pool)
	}
	v, err := a.reread(ctx, full)
	if v == nil {
		return nil, failure == nil, cmp.Or(err, failure,
			error(provider.Errorf(provider.CodeUnavailable, "array %s does not list the new volume %s", a.Name, full)))
	}
	return v, !refused, nil
}

func explainRefusal(refusal *rest.Refusal, pool string) error {
	switch refusal.Code {
	case "8710E", "5860E":
		return provider.Errorf(provider.CodeUnavailable, "the pool has no room for it: %v", refusal)
	case "9292E", "9301E":
		return provider.Invalidf("parameters.spaceEfficiency", "pool %s cannot give that: %v", pool, refusal)
	case "5753E", "5754E", "5804E":
		return provider.Errorf(provider.CodeNotFound,
			"check parameters.pool (%s) and parameters.ioGroup: %v", pool, refusal)
	default:
		return refusal
	}
}

// resize grows a volume, and leaves its real size in v. The array grows it by a
// difference, so the size is read before each command, and none is sent twice.
func (a *Array) resize(ctx context.Context, v *vdisk, want provider.Volume) error {
	size, err := volume.Size(want.Share.CapacityBytes)
	if err != nil || v.bytes == size {
		return err
	}
	if err := a.refresh(ctx, v); err != nil {
		return err
	}
	last := a.volumes.unanswered[v.uid]
	switch has := resource.NewQuantity(v.bytes, resource.BinarySI); {
	case v.bytes == size:
		return nil
	case v.bytes > size:
		return provider.Invalidf("spec.capacity", "the volume has %s, and cannot shrink; raise it to that", has)
	case v.mark == "" || v.name != want.Name:
		return provider.Errorf(provider.CodeConflict,
			"volume %s has %s and no mark, so grow it on the array", v.full, has)
	case last.from == v.bytes && time.Since(last.sent) < growthTimeout:
		return provider.Errorf(provider.CodeInUse, "the array did not answer, and may still be growing it")
	}
	before := v.bytes
	failure := a.client.Write(ctx, "expandvdisksize", v.full,
		rest.Options{"size": strconv.FormatInt(size-before, 10), "unit": "b"})
	refusal, refused := rest.Refused(failure)
	switch {
	case refused && (v.formatting || v.flashCopies):
		return provider.Errorf(provider.CodeInUse, "it cannot grow while it is formatted or copied: %v", refusal)
	case refused:
		return explainRefusal(refusal, "its own")
	}
	a.volumes.unanswered[v.uid] = growth{from: before, sent: time.Now()}
	if err := a.refresh(ctx, v); err != nil {
		return err
	}
	if v.bytes < size {
		return cmp.Or(failure, error(provider.Errorf(provider.CodeInUse, "the array is growing it")))
	}
	delete(a.volumes.unanswered, v.uid)
	return nil
}

// refresh reads a volume again, in place.
func (a *Array) refresh(ctx context.Context, v *vdisk) error {
	now, err := a.reread(ctx, v.full)
	switch {
	case err != nil:
		return err
	case now == nil || now.uid != v.uid:
		return provider.Errorf(provider.CodeUnavailable, "volume %s has just left array %s", v.full, a.Name)
	}
	*v = *now
	return nil
}

// DeleteVolume is [provider.VolumeProvisioner.DeleteVolume]. The command names the
// volume with its mark and has no flag, so the array itself refuses a foreign or mapped one.
func (a *Array) DeleteVolume(ctx context.Context, owner provider.Volume) (provider.Outcome, error) {
	return withLock(ctx, a, func() (provider.Outcome, error) {
		v, err := a.findToDelete(ctx, owner)
		if v == nil {
			return provider.OutcomeAbsent, err
		}
		if use, err := a.useOf(ctx, *v); err != nil {
			return "", err
		} else if use != "" {
			return "", provider.Errorf(provider.CodeInUse, "volume %s %s", v.full, use)
		}
		failure := a.client.Write(ctx, "rmvolume", v.full, nil)
		if left, err := a.reread(ctx, v.full); left == nil {
			return provider.OutcomeDeleted, err
		}
		// It is there, so "not found" is volume protection, which some firmware reports with the same code.
		if _, refused := rest.Refused(failure); refused && provider.CodeOf(failure) != provider.CodeDenied {
			return "", provider.Errorf(provider.CodeInUse, "volume %s may have been used too lately: %v",
				v.full, failure)
		}
		return "", cmp.Or(failure,
			error(provider.Errorf(provider.CodeInUse, "the array is deleting volume %s", v.full)))
	})
}

// findToDelete returns the volume that was made for an owner, or nil.
func (a *Array) findToDelete(ctx context.Context, owner provider.Volume) (*vdisk, error) {
	const theirs = "volume %s was not made for this Share, or has been renamed, so it stays"
	if !volume.IsPlanned(owner.Name) {
		return nil, provider.Errorf(provider.CodeConflict, theirs, owner.Name)
	}
	v, err := a.reread(ctx, volume.MarkToDelete(owner).On(owner.Name))
	switch {
	case err != nil:
		return nil, err
	case v != nil && (owner.ShareUID == "" || owner.ID != "" && owner.ID != v.uid):
		return nil, provider.Errorf(provider.CodeConflict,
			"volume %s is another than the Share had, so it stays", v.full)
	case v != nil:
		return v, nil
	}
	if err := a.load(ctx); err != nil {
		return nil, err
	}
	if isUID(owner.ID) {
		v, err = a.vdiskBy(ctx, "vdisk_UID", owner.ID)
	}
	if v != nil || len(a.volumes.byName[owner.Name]) > 0 {
		return nil, provider.Errorf(provider.CodeConflict, theirs, owner.Name)
	}
	return nil, err
}
