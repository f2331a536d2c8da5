package provider_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/core/provider"
)

func TestASecondPVsOptions(t *testing.T) {
	for name, test := range map[string]struct {
		first    []string
		readOnly bool
		want     []string
	}{
		"a writer keeps all":            {[]string{"rw", "hard"}, false, []string{"rw", "hard"}},
		"a writer does not lose ro":     {[]string{"ro"}, false, []string{"ro"}},
		"a reader gets ro":              {nil, true, []string{"ro"}},
		"a reader loses rw":             {[]string{"rw", "hard"}, true, []string{"hard", "ro"}},
		"a reader loses rw from a list": {[]string{"hard, rw,vers=4"}, true, []string{"hard,vers=4", "ro"}},
		"a reader has ro once":          {[]string{"ro", "rwsize=1"}, true, []string{"rwsize=1", "ro"}},
	} {
		request := provider.ShareVolumeRequest{First: provider.Mount{Options: test.first}, ReadOnly: test.readOnly}
		assert.Equal(t, test.want, request.Options(), name)
	}
}

func TestIsReadOnlyOption(t *testing.T) {
	for option, want := range map[string]bool{
		"ro": true, "-o allow_other,ro": true, "--read-only": true, "--read-only=True": true,
		"": false, "rw": false, "root": false, "errors=remount-ro": false, "--read-only=false": false,
	} {
		assert.Equal(t, want, provider.IsReadOnlyOption(option), option)
	}
}

func TestWhichDriversAProviderShares(t *testing.T) {
	description := provider.Description{SharedDrivers: []string{"nfs.csi.k8s.io", "*.cephfs.csi.ceph.com"}}
	assert.False(t, description.Shares("nfs.csi.k8s.io"), "it is no VolumeSharer")

	description.Serves = []provider.Capability{provider.ServesSharing}
	for driver, want := range map[string]bool{
		"nfs.csi.k8s.io":           true,
		"rook.cephfs.csi.ceph.com": true,
		"my.nfs.csi.k8s.io":        false,
		"rook.rbd.csi.ceph.com":    false,
		"":                         false,
	} {
		assert.Equal(t, want, description.Shares(driver), driver)
	}
}
