package arraysim

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

var units = map[string]int64{"b": 1, "kb": 1 << 10, "mb": 1 << 20, "gb": 1 << 30, "tb": 1 << 40}

func sizeIn(args arguments) (int64, error) {
	size, err := strconv.ParseInt(args.values["size"], 10, 64)
	unit := units[cmp.Or(args.values["unit"], "mb")]
	if err != nil || unit == 0 || size <= 0 || size > 1<<62/unit {
		return 0, errBadSize
	}
	return size * unit, nil
}

func (a *Array) mkvolume(args arguments) (output, error) {
	if args.values["pool"] == "" || args.values["size"] == "" {
		return output{}, errMissingOption
	}
	_, badGroup := parseIOGroups(args.values["iogrp"])
	size, badSize := sizeIn(args)
	if err := cmp.Or(badGroup, badSize); err != nil {
		return output{}, err
	}
	v := &Volume{
		Name: args.values["name"], Pool: args.values["pool"], Bytes: size,
		Thin: args.flags["thin"], Compressed: args.flags["compressed"], Deduplicated: args.flags["deduplicated"],
	}
	if err := a.createVolume(v); err != nil || a.has(SilentCreate) {
		return output{}, err
	}
	return output{
		object: row{"id": strconv.Itoa(v.ID), "message": fmt.Sprintf("Volume, id [%d], was created", v.ID)},
	}, nil
}

// onVolume runs a command on the volume that it names. It has no output.
func (a *Array) onVolume(args arguments, missing error, run func(*Volume) error) (output, error) {
	v := a.findVolume(args.object)
	if v == nil {
		return output{}, missing
	}
	return output{}, run(v)
}

func (a *Array) expandvdisksize(args arguments) (output, error) {
	return a.onVolume(args, errNoSuchToChange, func(v *Volume) error {
		more, err := sizeIn(args)
		switch err = cmp.Or(err, a.checkSize(v.Bytes+more)); {
		case err != nil:
			return err
		case v.Formatting:
			return errFormatting
		case v.FlashCopy:
			return errVolumeInUse
		case !a.fits(v, more):
			return errNoExtents
		}
		v.Bytes += more
		return nil
	})
}

func (a *Array) protection() error {
	if a.has(ProtectionIs8957) {
		return errAmbiguous
	}
	return errProtected
}

func (a *Array) rmvolume(args arguments) (output, error) {
	missing := errAmbiguous
	if a.has(ProtectionIs8957) {
		missing = errNoSuchToChange
	}
	return a.onVolume(args, missing, func(v *Volume) error {
		switch {
		case v.Protected:
			return a.protection()
		case v.Formatting && a.has(FormattingBlocksAll):
			return errFormatting
		case len(a.hostsOf(v)) > 0 && !args.flags["removehostmappings"], v.FlashCopy && !args.flags["removefcmaps"]:
			return errVolumeInUse
		}
		a.dropVolume(v)
		return nil
	})
}

func (a *Array) mkvdiskhostmap(args arguments) (output, error) {
	return a.onVolume(args, errNoSuchReferent, func(v *Volume) error {
		return a.mapVolume(v, args.values["host"], args.flags["force"])
	})
}

func (a *Array) rmvdiskhostmap(args arguments) (output, error) {
	return a.onVolume(args, errNoSuchToChange, func(v *Volume) error {
		switch host := a.find(args.values["host"]); {
		case !slices.Contains(a.hostsOf(v), host):
			return errUnmapped
		case v.Protected:
			return a.protection()
		default:
			host.unmap(v)
			return nil
		}
	})
}

func volumeList() output { return output{isList: true, ofVolumes: true} }

func (a *Array) volumeRow(v *Volume, inBytes bool) row {
	r := row{
		"id": strconv.Itoa(v.ID), "name": v.Name, "vdisk_UID": v.UID, "mdisk_grp_name": v.Pool, "status": "online",
		"capacity": fmt.Sprintf("%.2fGB", float64(v.Bytes)/(1<<30)), "FC_id": "", "formatting": "no",
	}
	if inBytes {
		r["capacity"] = strconv.FormatInt(v.Bytes, 10)
	}
	if v.FlashCopy {
		r["FC_id"] = "0"
	}
	if v.Formatting {
		r["formatting"] = "yes"
	}
	if v.Formatting && a.has(FormattingBlocksAll) {
		r["status"] = offline
	}
	return r
}

func (a *Array) lsvdisk(args arguments) (output, error) {
	out := volumeList()
	if args.object == "" {
		for _, v := range a.volumes {
			out.list = append(out.list, a.volumeRow(v, args.flags["bytes"]))
		}
		return out, nil
	}
	v := a.findVolume(args.object)
	if v == nil {
		return output{}, errNoSuchToList
	}
	out.list = []row{a.volumeRow(v, args.flags["bytes"]), {"copy_id": "0", "mdisk_grp_name": v.Pool}}
	return out, nil
}

func (a *Array) lsvdiskhostmap(args arguments) (output, error) {
	v, out := a.findVolume(args.object), volumeList()
	if v == nil {
		return output{}, errNoSuchToList
	}
	for _, host := range a.hostsOf(v) {
		out.list = append(out.list, row{
			"id": strconv.Itoa(v.ID), "name": v.Name, "host_id": strconv.Itoa(host.ID), "host_name": host.Name,
			"SCSI_id": strconv.Itoa(slices.Index(host.Volumes, v.Name)),
		})
	}
	return out, nil
}

func (a *Array) lsmdiskgrp(arguments) (output, error) {
	out := volumeList()
	for id, pool := range a.options.Pools {
		count := 0
		for _, v := range a.volumes {
			if v.Pool == pool.Name {
				count++
			}
		}
		out.list = append(out.list, row{"id": strconv.Itoa(id), "name": pool.Name, "vdisk_count": strconv.Itoa(count)})
	}
	return out, nil
}
