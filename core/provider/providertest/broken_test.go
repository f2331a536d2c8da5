package providertest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/providertest/internal/sample"
)

type sound = *sample.Provider

func providerFaults() map[string]fault {
	var describes atomic.Int32
	return map[string]fault{
		"its description is complete": after(sound.Describe,
			func(_ provider.DescribeRequest, d *provider.Description) { d.Name = "Sample" }),
		"it declares its kinds in full": after(sound.Describe,
			func(_ provider.DescribeRequest, d *provider.Description) {
				d.CRDs = []provider.Object{[]byte(`{"kind": "CustomResourceDefinition",
				"spec": {"group": "sample.test", "scope": "Cluster", "names": {"kind": "Lamp", "plural": "lamps"}}}`)}
			}),
		"Configure may be repeated": after(sound.Configure,
			func(_ provider.ConfigureRequest, r *provider.ConfigureResponse) { r.OperatorNamespace = rand.Text() }),
		"Describe is deterministic": after(sound.Describe, func(_ provider.DescribeRequest, d *provider.Description) {
			if describes.Add(1) > 3 {
				slices.Reverse(d.Serves)
			}
		}),
		"no credential appears in errors or notices": func(
			p sound, ctx context.Context, req provider.CheckBackendRequest,
		) (provider.CheckBackendResponse, error) {
			resp, err := p.CheckBackend(ctx, req)
			if err != nil {
				err = provider.Errorf(provider.CodeOf(err), "login with %s failed", req.Backend.Credentials["password"])
			}
			return resp, err
		},
	}
}

func backendFaults() map[string]fault {
	return map[string]fault{
		"the backend has a stable ID": after(sound.CheckBackend,
			func(q provider.CheckBackendRequest, r *provider.CheckBackendResponse) { r.ID = q.Backend.Name }),
		"an unknown config key is Invalid": before(sound.CheckBackend,
			func(q *provider.CheckBackendRequest) { q.Backend.Config = nil }),
		"wrong credentials are Denied": droppingCode(sound.CheckBackend, provider.CodeDenied),
	}
}

func volumeFaults() map[string]fault {
	plan := func(change func(provider.PlanVolumeRequest, *provider.PlanVolumeResponse)) fault {
		return after(sound.PlanVolume, change)
	}
	faults := map[string]fault{
		"an unknown parameter is Invalid": before(sound.PlanVolume,
			func(q *provider.PlanVolumeRequest) { q.Share.Parameters = nil }),
		"PlanVolume is deterministic": plan(func(_ provider.PlanVolumeRequest, r *provider.PlanVolumeResponse) {
			r.Mount.FSType = rand.Text()
		}),
		"no two tenants get one volume": plan(func(q provider.PlanVolumeRequest, r *provider.PlanVolumeResponse) {
			r.Volume = q.Share.Name + "-" + q.Tenant
		}),
		"each PV has its own handle": plan(func(_ provider.PlanVolumeRequest, r *provider.PlanVolumeResponse) {
			r.Mount.Handle = r.Volume
		}),
		"a reader's mount is read-only": plan(func(_ provider.PlanVolumeRequest, r *provider.PlanVolumeResponse) {
			r.Mount.Options = nil
		}),
		"EnsureVolumes may be repeated": after(sound.EnsureVolumes,
			func(_ provider.EnsureVolumesRequest, r *provider.EnsureVolumesResponse) {
				r.Results[0].Created = true
			}),
		"EnsureVolumes may be called concurrently": refusingOverlap(sound.EnsureVolumes),
		"another tenant's volume is a Conflict": after(sound.EnsureVolumes,
			func(_ provider.EnsureVolumesRequest, r *provider.EnsureVolumesResponse) {
				r.Results[0].Err = nil
			}),
		"only its own Share deletes a volume": func(
			p sound, _ context.Context, req provider.DeleteVolumeRequest,
		) (resp provider.DeleteVolumeResponse, _ error) {
			p.RemoveVolume(req.Volume.Name)
			return resp, nil
		},
		"DeleteVolume removes, and succeeds on what is absent": func(
			p sound, ctx context.Context, req provider.DeleteVolumeRequest,
		) (resp provider.DeleteVolumeResponse, _ error) {
			if !slices.Contains(p.Volumes(), req.Volume.Name) {
				return resp, provider.Errorf(provider.CodeNotFound, "no such volume")
			}
			return p.DeleteVolume(ctx, req)
		},
		"an ended context stops EnsureVolumes": ignoringContext(sound.EnsureVolumes),
		"an ended context stops DeleteVolume":  ignoringContext(sound.DeleteVolume),
	}
	maps.Copy(faults, backendFaults())
	return faults
}

// untilItFails is a body that takes any failure for its end.
func untilItFails(body io.Reader) io.Reader {
	data, _ := io.ReadAll(body)
	return bytes.NewReader(data)
}

func archiveFaults() map[string]fault {
	faults := map[string]fault{
		"a file comes back as it was last put": before(sound.PutFile,
			func(q *provider.PutFileRequest) { q.Body = io.LimitReader(q.Body, 4<<20) }),
		"a failed PutFile changes nothing": before(sound.PutFile,
			func(q *provider.PutFileRequest) { q.Body = untilItFails(q.Body) }),
		"concurrent writers leave one whole file": refusingOverlap(sound.PutFile),
		"ListFiles is sorted, and goes by prefix": after(sound.ListFiles,
			func(_ provider.ListFilesRequest, r *provider.ListFilesResponse) { slices.Reverse(r.Files) }),
		"a missing file is NotFound": droppingCode(sound.GetFile, provider.CodeNotFound),
		"an unclean key is Invalid": before(sound.PutFile,
			func(q *provider.PutFileRequest) { q.Key = path.Clean(q.Key) }),
		"an ended context stops PutFile":    ignoringContext(sound.PutFile),
		"an ended context stops DeleteFile": ignoringContext(sound.DeleteFile),
		"DeleteFile removes, and succeeds on what is absent": before(sound.DeleteFile,
			func(q *provider.DeleteFileRequest) { q.Key += ".old" }),
	}
	maps.Copy(faults, backendFaults())
	return faults
}

func copierFaults() map[string]fault {
	return map[string]fault{
		"files come out as they went in": after(sound.CopyOut,
			func(_ provider.CopyOutRequest, r *provider.CopyOutResponse) {
				r.Body = io.NopCloser(io.LimitReader(r.Body, 1<<20))
			}),
		"CopyBack overwrites nothing": after(sound.CopyBack,
			func(_ provider.CopyBackRequest, r *provider.CopyBackResponse) {
				r.Written, r.Skipped = r.Written+r.Skipped, 0
			}),
		"Overwrite replaces files, or says that it has not": func(
			p sound, ctx context.Context, req provider.CopyBackRequest,
		) (provider.CopyBackResponse, error) {
			req.Overwrite = false
			resp, err := p.CopyBack(ctx, req)
			return provider.CopyBackResponse{Written: resp.Written + resp.Skipped}, err
		},
		"files outlast EnsureVolumes, and go with their volume": func(
			sound, context.Context, provider.DeleteVolumeRequest,
		) (provider.DeleteVolumeResponse, error) {
			return provider.DeleteVolumeResponse{}, nil
		},
		"a copy stays within its path": before(sound.CopyOut, func(q *provider.CopyOutRequest) { q.Path = "" }),
		"a copy that was cut short may be repeated": func(
			p sound, ctx context.Context, req provider.CopyBackRequest,
		) (provider.CopyBackResponse, error) {
			resp, _ := p.CopyBack(ctx, req)
			return resp, nil
		},
		"copies may run concurrently":     refusingOverlap(sound.CopyBack),
		"a missing volume is NotFound":    droppingCode(sound.CopyOut, provider.CodeNotFound),
		"an ended context stops CopyBack": ignoringContext(sound.CopyBack),
	}
}

func hostFaults() map[string]fault {
	return map[string]fault{
		"PlanHost reads only declared kinds, and plans a new host": after(sound.PlanHost,
			func(_ provider.PlanHostRequest, r *provider.PlanHostResponse) {
				r.Needs[0].Kind.Kind = "Secret"
			}),
		"PlanHost is deterministic": after(sound.PlanHost,
			func(_ provider.PlanHostRequest, r *provider.PlanHostResponse) { r.Host.Name = rand.Text() }),
		"an unknown config key is Invalid": before(sound.PlanHost,
			func(q *provider.PlanHostRequest) { q.Policy.Config = nil }),
		"the array has a stable ID": after(sound.InspectArray,
			func(_ provider.InspectArrayRequest, r *provider.InspectArrayResponse) { r.ID = rand.Text() }),
		"PlanHost accepts a Node that has only a name": func(
			p sound, ctx context.Context, req provider.PlanHostRequest,
		) (provider.PlanHostResponse, error) {
			if req.Agent == nil {
				return provider.PlanHostResponse{}, provider.Errorf(provider.CodeNotFound, "the node has no ports")
			}
			return p.PlanHost(ctx, req)
		},
		"DefineHost may be repeated": func(
			p sound, ctx context.Context, req provider.DefineHostRequest,
		) (resp provider.DefineHostResponse, _ error) {
			if has, _ := p.InspectHost(ctx, provider.InspectHostRequest{Host: req.Host}); has.Found != nil {
				return resp, provider.Errorf(provider.CodeConflict, "the host exists")
			}
			return p.DefineHost(ctx, req)
		},
		"InspectHost goes by ports, concurrently too": before(sound.InspectHost,
			func(q *provider.InspectHostRequest) { q.Host.Ports = nil }),
		"DefineHost takes no port from another host": func(
			p sound, ctx context.Context, req provider.DefineHostRequest,
		) (provider.DefineHostResponse, error) {
			_, _ = p.UndefineHost(ctx, provider.UndefineHostRequest(req))
			return p.DefineHost(ctx, req)
		},
		"UndefineHost spares a host with other ports": func(
			p sound, ctx context.Context, req provider.UndefineHostRequest,
		) (provider.UndefineHostResponse, error) {
			if has, _ := p.InspectHost(ctx, provider.InspectHostRequest{Host: req.Host}); has.Found != nil {
				req.Host = *has.Found
			}
			return p.UndefineHost(ctx, req)
		},
		"UndefineHost removes, and succeeds on what is absent": func(
			p sound, ctx context.Context, req provider.UndefineHostRequest,
		) (resp provider.UndefineHostResponse, _ error) {
			if has, _ := p.InspectHost(ctx, provider.InspectHostRequest{Host: req.Host}); has.Found == nil {
				return resp, provider.Errorf(provider.CodeNotFound, "no such host")
			}
			return p.UndefineHost(ctx, req)
		},
		"an ended context stops DefineHost":   ignoringContext(sound.DefineHost),
		"an ended context stops UndefineHost": ignoringContext(sound.UndefineHost),
		"wrong credentials are Denied":        droppingCode(sound.InspectArray, provider.CodeDenied),
	}
}

func renderFaults() map[string]fault {
	return map[string]fault{
		"sources render within the declared kinds": after(sound.Render,
			func(_ provider.RenderRequest, r *provider.RenderResponse) {
				r.Objects = append(r.Objects, provider.Rendered{
					Object: []byte(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}}`),
				})
			}),
		"Render is deterministic": after(sound.Render,
			func(_ provider.RenderRequest, r *provider.RenderResponse) { r.HoldDeletion = rand.Text() }),
		"a source can be deleted": after(sound.Render, func(q provider.RenderRequest, _ *provider.RenderResponse) {
			if q.Deleting {
				panic("nobody thought of this")
			}
		}),
		"a missing input is no internal error":       droppingCode(sound.Render, provider.CodeNotFound),
		"a source that cannot be decoded is Invalid": droppingCode(sound.Render, provider.CodeInvalid),
	}
}

func TestEveryCheckCanFail(t *testing.T) {
	faults := map[string]map[string]fault{
		"Provider": providerFaults(), "VolumeProvisioner": volumeFaults(), "ArchiveStore": archiveFaults(),
		"VolumeCopier": copierFaults(), "HostDefiner": hostFaults(), "DriverRenderer": renderFaults(),
		"VolumeSharer": sharingFaults(), "RepositoryLocator": repositoryFaults(),
	}
	maps.Copy(faults, inventoryFaults())
	for _, suite := range append(suites(), providerSuite(), secrecySuite()) {
		for i, target := range suite.checks {
			if _, byWrapper := faults[suite.name][target.name]; !byWrapper && plantedBugs[target.name] != nil {
				continue // See TestPlantedBugsAreCaught.
			}
			t.Run(suite.name+"/"+target.name, func(t *testing.T) {
				require.Contains(t, faults[suite.name], target.name, "no broken provider proves this check")
				s := newTestedProvider(broken{sample.New(), faults[suite.name][target.name]}, sampleFixture(t))
				s.fixture.Only = []provider.Capability{provider.ServesVolumes}

				var results []Result
				if suite.name == "Provider" {
					results = s.run(t.Context())
				} else {
					// Alone, so that the failure is this check's own.
					require.Empty(t, failures(s.runSuite(t.Context(), providerSuite())))
					alone := suite
					alone.checks = suite.checks[i : i+1]
					results = s.runSuite(t.Context(), alone)
				}

				err := failures(results)[suite.name+"/"+target.name]
				require.Error(t, err)
				assert.False(t, strings.HasPrefix(err.Error(), "could not clean up"), err)
			})
		}
	}
}

func TestAProviderThatHangsIsGivenUpOn(t *testing.T) {
	hang := func(sound, context.Context, provider.DescribeRequest) (provider.Description, error) {
		<-t.Context().Done()
		return provider.Description{}, errors.New("too late")
	}

	results := Check(t.Context(), broken{sample.New(), hang}, Fixture{Timeout: 10 * time.Millisecond})

	assert.ErrorContains(t, results[0].Err, "Describe did not return")
}

func TestThrottlingIsWaitedOut(t *testing.T) {
	var calls atomic.Int32
	throttle := func(
		p sound, ctx context.Context, req provider.CheckBackendRequest,
	) (resp provider.CheckBackendResponse, _ error) {
		if calls.Add(1) < 3 {
			return resp, provider.Errorf(provider.CodeThrottled, "slow down")
		}
		return p.CheckBackend(ctx, req)
	}
	fixture := sampleFixture(t)
	fixture.Only = []provider.Capability{provider.ServesVolumes}

	assert.Empty(t, failures(Check(t.Context(), broken{sample.New(), throttle}, fixture)))
}
