package volumeplan

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/core/provider"
)

func TestFault(t *testing.T) {
	type (
		request  = provider.PlanVolumeRequest
		response = provider.PlanVolumeResponse
	)
	zone := provider.Nodes{Labels: map[string]string{"zone": "a"}}
	for _, c := range []struct {
		name string
		req  request
		edit func(*response)
		want string
	}{
		{name: "sound", edit: func(*response) {}},
		{name: "no name", edit: func(p *response) { p.Volume = "" }, want: "planned a volume without a name"},
		{name: "no driver", edit: func(p *response) { p.Mount.Driver = "" },
			want: "planned a volume without a CSI driver"},
		{name: "no handle before the volume is made", edit: func(p *response) { p.Mount.Handle = "" }},
		{name: "no handle once it has an id", req: request{VolumeID: "7"},
			edit: func(p *response) { p.Mount.Handle = "" }, want: "planned a volume without a handle"},
		{name: "no handle for one that exists", edit: func(p *response) { p.Mount.Handle, p.Existing = "", true },
			want: "planned a volume without a handle"},
		{name: "same", edit: func(p *response) { p.Current = provider.VerdictSame }},
		{name: "different", edit: func(p *response) { p.Current = provider.VerdictDifferent }},
		{name: "unknown verdict", edit: func(p *response) { p.Current = "Maybe" },
			want: `gave the unknown verdict "Maybe"`},
		{name: "one pod", edit: func(p *response) { p.Mount.AccessMode = provider.ReadWriteOncePod }},
		{name: "unknown access mode", edit: func(p *response) { p.Mount.AccessMode = "RWX" },
			want: `gave the unknown access mode "RWX"`},
		{name: "read-only for a reader", req: request{ReadOnly: true},
			edit: func(p *response) { p.Mount.AccessMode = provider.ReadOnlyMany }},
		{name: "read-only for a writer", edit: func(p *response) { p.Mount.AccessMode = provider.ReadOnlyMany },
			want: "planned ReadOnlyMany for a writer"},
		{name: "raw block", edit: func(p *response) { p.Mount.Block = true }},
		{name: "a file system", edit: func(p *response) { p.Mount.FSType = "xfs" }},
		{name: "raw block with a file system", edit: func(p *response) { p.Mount.Block, p.Mount.FSType = true, "xfs" },
			want: "planned a raw block volume with the file system xfs"},
		{name: "a zone", edit: func(p *response) { p.Mount.NodeAffinity = []provider.Nodes{zone} }},
		{name: "an empty term", edit: func(p *response) { p.Mount.NodeAffinity = []provider.Nodes{zone, {}} },
			want: "planned a node affinity with a term that has no labels"},
		{name: "a bad class", edit: func(p *response) { p.Mount.StorageClass = "Fast SSD" },
			want: `planned the StorageClass "Fast SSD", whose name is not valid`},
		{name: "growth with a class", edit: func(p *response) { p.DriverGrows, p.Mount.StorageClass = true, "fast" }},
		{name: "growth without a class", edit: func(p *response) { p.DriverGrows = true },
			want: "left growth to the CSI driver, and named no StorageClass"},
	} {
		t.Run(c.name, func(t *testing.T) {
			plan := response{Volume: "data", Mount: provider.Mount{Driver: "csi.example.com", Handle: "data"}}
			c.edit(&plan)
			assert.Equal(t, c.want, Fault(c.req, plan))
		})
	}
}
