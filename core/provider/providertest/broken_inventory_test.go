package providertest

import (
	"context"
	"crypto/rand"
	"path"
	"slices"

	"github.com/orlop-storage/orlop/core/provider"
)

// inventoryFaults has a broken provider for each check of inventorySuites.
func inventoryFaults() map[string]map[string]fault {
	return map[string]map[string]fault{
		"VolumeLister": listerFaults(), "VolumeLocator": locatorFaults(),
		"FolderDeleter": folderFaults(), "MountChecker": mountFaults(),
	}
}

func listerFaults() map[string]fault {
	each := func(change func(*provider.ListedVolume)) fault {
		return after(sound.ListVolumes, func(_ provider.ListVolumesRequest, r *provider.ListVolumesResponse) {
			for i := range r.Volumes {
				change(&r.Volumes[i])
			}
		})
	}
	return map[string]fault{
		"a volume is listed once, with its ID and mark": each(func(v *provider.ListedVolume) { v.ID = "" }),
		"a volume can be deleted by its listed mark, and is then not listed": each(func(v *provider.ListedVolume) {
			v.ShareUID = v.ShareUID[:8]
		}),
		"a volume keeps the mark that it was made with": each(func(v *provider.ListedVolume) {
			v.ShareUID = rand.Text()
		}),
		"an ended context stops ListVolumes": ignoringContext(sound.ListVolumes),
	}
}

func locatorFaults() map[string]fault {
	answer := func(change func([]provider.Location)) fault {
		return after(sound.LocateVolumes, func(_ provider.LocateVolumesRequest, r *provider.LocateVolumesResponse) {
			change(r.Locations)
		})
	}
	return map[string]fault{
		"a planned mount leads to the planned volume": answer(slices.Reverse),
		"another driver's mount leads nowhere, and a strange one is no error": before(sound.LocateVolumes,
			func(q *provider.LocateVolumesRequest) { q.Mounts[0].Driver = q.Mounts[2].Driver }),
		"LocateVolumes is deterministic": answer(func(l []provider.Location) { l[0].Also = []string{rand.Text()} }),
	}
}

func folderFaults() map[string]fault {
	type request = provider.DeleteFolderRequest
	type response = provider.DeleteFolderResponse
	return map[string]fault{
		"DeleteFolder succeeds on what is absent, and keeps the volume": func(
			p sound, ctx context.Context, req request,
		) (response, error) {
			_, err := p.DeleteVolume(ctx, provider.DeleteVolumeRequest{Backend: req.Backend, Volume: req.Volume})
			return response{Outcome: provider.OutcomeAbsent}, err
		},
		"DeleteFolder removes the folder and nothing else": before(sound.DeleteFolder, func(q *request) {
			q.Path = path.Dir(q.Path)
		}),
		"only its own Share deletes a folder":        droppingCode(sound.DeleteFolder, provider.CodeConflict),
		"a path that is the whole volume is Invalid": before(sound.DeleteFolder, func(q *request) { q.Path += "/x" }),
	}
}

func mountFaults() map[string]fault {
	return map[string]fault{
		"the fixture's Backend can be mounted": after(sound.CheckMounts,
			func(q provider.CheckMountsRequest, r *provider.CheckMountsResponse) {
				r.Faults = provider.MountFaults{
					{Secret: q.Backend.Secret, Err: provider.Errorf(provider.CodeDenied, "no")},
				}
			}),
		"a Secret that lacks every key is a fault": before(sound.CheckMounts, func(q *provider.CheckMountsRequest) {
			q.Secrets = nil
		}),
	}
}

func (b broken) ListVolumes(
	ctx context.Context, req provider.ListVolumesRequest,
) (provider.ListVolumesResponse, error) {
	return dispatch(ctx, b, sound.ListVolumes, req)
}

func (b broken) LocateVolumes(
	ctx context.Context, req provider.LocateVolumesRequest,
) (provider.LocateVolumesResponse, error) {
	return dispatch(ctx, b, sound.LocateVolumes, req)
}

func (b broken) DeleteFolder(
	ctx context.Context, req provider.DeleteFolderRequest,
) (provider.DeleteFolderResponse, error) {
	return dispatch(ctx, b, sound.DeleteFolder, req)
}

func (b broken) CheckMounts(
	ctx context.Context, req provider.CheckMountsRequest,
) (provider.CheckMountsResponse, error) {
	return dispatch(ctx, b, sound.CheckMounts, req)
}
