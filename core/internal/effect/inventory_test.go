package effect_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/core/internal/effect"
	"github.com/orlop-storage/orlop/core/internal/effect/catalog"
	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/core/provider/memprovider"
)

// sloppy deletes whatever it is sent, and gives the answers that a test sets.
type sloppy struct {
	provider.Provider
	deleted *[]string
	mounts  provider.CheckMountsResponse
}

func (s sloppy) DeleteFolder(
	_ context.Context, req provider.DeleteFolderRequest,
) (provider.DeleteFolderResponse, error) {
	*s.deleted = append(*s.deleted, req.Path)
	return provider.DeleteFolderResponse{}, nil
}

func (sloppy) LocateVolumes(context.Context, provider.LocateVolumesRequest) (provider.LocateVolumesResponse, error) {
	return provider.LocateVolumesResponse{}, nil
}

func (sloppy) ListVolumes(context.Context, provider.ListVolumesRequest) (provider.ListVolumesResponse, error) {
	return provider.ListVolumesResponse{Volumes: []provider.ListedVolume{{Name: "a"}, {Name: "a"}}}, nil
}

func (s sloppy) CheckMounts(context.Context, provider.CheckMountsRequest) (provider.CheckMountsResponse, error) {
	return s.mounts, nil
}

func TestNoProviderIsAskedToDeleteAWholeVolumeAsAFolder(t *testing.T) {
	var deleted []string
	remove := func(observing bool, path string) error {
		p := effect.Wrap("sloppy", sloppy{deleted: &deleted}, effect.CallOptions{Gate: newGate(t, observing)})
		_, err := p.DeleteFolder(effect.OnBehalfOf(t.Context(), active), provider.DeleteFolderRequest{Path: path})
		return err
	}
	for _, path := range []string{"", "/", ".", "./", "a/..", "a/../b"} {
		assert.Equal(t, provider.CodeInvalid, provider.CodeOf(remove(false, path)), path)
	}
	require.Error(t, remove(true, "observed"))
	require.NoError(t, remove(false, "a/b"))
	assert.Equal(t, []string{"a/b"}, deleted)
}

// released has every method, as a plugin's client does, and declares what the first release did.
type released struct{ *memprovider.Provider }

func (released) Describe(context.Context, provider.DescribeRequest) (provider.Description, error) {
	return provider.Description{Name: "old", Serves: []provider.Capability{provider.ServesVolumes}}, nil
}

func TestWhatAProviderDoesNotDeclareIsNotHandedOut(t *testing.T) {
	old := released{memprovider.New(memprovider.Options{})}
	providers, err := catalog.New(t.Context(), []provider.Provider{old}, catalog.Environment{})
	require.NoError(t, err)
	_, err = providers.Described()[0].Folders()
	assert.Equal(t, provider.CodeUnsupported, provider.CodeOf(err))
}

func TestAnInventoryThatCannotBeTrustedIsRefused(t *testing.T) {
	p := effect.Wrap("sloppy", sloppy{}, effect.CallOptions{})
	_, err := p.LocateVolumes(t.Context(), provider.LocateVolumesRequest{Mounts: make([]provider.Mount, 2)})
	assert.ErrorContains(t, err, "gave 0 locations for 2 mounts")
	_, err = p.ListVolumes(t.Context(), provider.ListVolumesRequest{})
	assert.ErrorContains(t, err, "twice")
}

func TestAProviderGetsOnlyTheSecretsThatTheConfigNames(t *testing.T) {
	named := provider.SecretRef{Namespace: "csi", Name: "reader"}
	check := func(answer provider.CheckMountsResponse) (provider.CheckMountsResponse, error) {
		return effect.Wrap("sloppy", sloppy{mounts: answer}, effect.CallOptions{}).CheckMounts(t.Context(),
			provider.CheckMountsRequest{
				Backend: provider.Backend{
					Config: provider.Config(`{"mounts": [{"namespace": "csi", "name": "reader"}]}`),
				},
				Secrets: []provider.MountSecret{{Secret: named, Credentials: vault.Credentials}},
			})
	}
	answer, err := check(provider.CheckMountsResponse{
		Needs:  []provider.SecretRef{named},
		Faults: provider.MountFaults{{Secret: named, Err: provider.Errorf(provider.CodeDenied, "bad %s", password)}},
	})
	require.NoError(t, err)
	assert.EqualError(t, answer.Faults[0].Err, "bad [redacted]")

	for _, other := range []provider.SecretRef{{Namespace: "csi", Name: "admin"}, {Name: "reader"}} {
		_, err = check(provider.CheckMountsResponse{Needs: []provider.SecretRef{other}})
		assert.ErrorContains(t, err, "does not name it")
	}
}
