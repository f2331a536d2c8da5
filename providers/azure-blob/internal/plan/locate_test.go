package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/core/provider"
)

func TestLocate(t *testing.T) {
	type attrs = map[string]string
	data := provider.Location{Volume: "data"}
	folder := provider.Location{Volume: "data", Path: "a/b"}
	fuse2 := attrs{"containerName": "data", "protocol": "fuse2"}
	for name, tc := range map[string]struct {
		handle     string
		attributes attrs
		options    []string
		secret     string
		want       provider.Location
	}{
		"attribute":                {attributes: attrs{"CONTAINERNAME": "data"}, want: data},
		"handle":                   {handle: "rg#acct1#data", want: data},
		"handle without a group":   {handle: "#acct1#data", want: data},
		"handle without account":   {handle: "##data", want: data},
		"handle of a dynamic PV":   {handle: "rg#acct1#data#uuid#ns#subscription", want: data},
		"handle that is too short": {handle: "acct1#data"},
		"handle that is a name":    {handle: "data"},
		"handle and attribute": {
			handle: "rg#acct1#old", attributes: fuse2, options: []string{"--subdirectory=a"},
			want: provider.Location{Volume: "data", Also: []string{"old"}},
		},
		"option": {
			attributes: attrs{"containerName": "old"}, options: []string{"-o allow_other --container-name data"},
			want: provider.Location{Volume: "data", Also: []string{"old"}},
		},
		"option alone": {options: []string{"--container-name=data"}, want: data},
		"placeholder": {
			attributes: attrs{
				"containerName": "da${pvc.metadata.name}", "csi.storage.k8s.io/pvc/name": "ta",
			}, want: data,
		},
		"folder":              {attributes: fuse2, options: []string{"--subdirectory=/a//b/"}, want: folder},
		"folder in two words": {attributes: fuse2, options: []string{"--subdirectory", "a/b"}, want: folder},
		"two folders": {
			attributes: fuse2, options: []string{"--subdirectory=a", "--subdirectory=b"}, want: data,
		},
		"folder, not for fuse": {
			attributes: attrs{"containerName": "data"}, options: []string{"--subdirectory=a"}, want: data,
		},
		"folder over NFS":          {attributes: attrs{"containerName": "data/a/b", "protocol": "nfs"}, want: folder},
		"another account":          {handle: "rg#acct2#data"},
		"another account, by name": {attributes: attrs{"containerName": "data", "storageAccountName": "acct2"}},
		"a Secret may override":    {handle: "rg#acct2#data", secret: "any", want: data},
		"so may secretName":        {handle: "rg#acct2#data", attributes: attrs{"secretName": "any"}, want: data},
		"and a server": {
			handle: "rg#acct2#data", attributes: attrs{"server": "acct1.blob.core.windows.net"}, want: data,
		},
		"also a private one": {handle: "rg#acct2#data", attributes: attrs{"server": "10.0.0.4"}, want: data},
	} {
		mount := provider.Mount{Driver: Driver, Handle: tc.handle, Attributes: tc.attributes, Options: tc.options}
		mount.NodeStageSecret.Name = tc.secret
		assert.Equal(t, tc.want, Locate(mount, "acct1"), name)
	}
	assert.Equal(t, data, Locate(provider.Mount{Driver: Driver, Handle: "rg#acct2#data"}, ""),
		"the account is not known")
	assert.Zero(t, Locate(provider.Mount{Driver: "file.csi.azure.com", Handle: "rg#acct1#data"}, "acct1"))
}

func TestTheNFSDriverCanLeadToAContainer(t *testing.T) {
	mount := provider.Mount{Driver: nfsDriver, Attributes: map[string]string{"share": "/acct1/data", "subdir": "a"}}
	assert.Equal(t, provider.Location{Volume: "data", Path: "a"}, Locate(mount, "acct1"))
	assert.Zero(t, Locate(mount, "acct2"))
}
