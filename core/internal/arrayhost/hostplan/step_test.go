package hostplan

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/orlop-storage/orlop/core/api/v1alpha1"
	"github.com/orlop-storage/orlop/core/provider"
)

// InspectHost finds a host by its ports, or else by its name.
func (d *definer) InspectHost(
	_ context.Context, req provider.InspectHostRequest,
) (provider.InspectHostResponse, error) {
	var response provider.InspectHostResponse
	want := sets.New(req.Host.Ports...)
	i := slices.IndexFunc(d.hosts, func(host provider.Host) bool { return want.HasAny(host.Ports...) })
	if i < 0 {
		i = slices.IndexFunc(d.hosts, func(host provider.Host) bool { return host.Name == req.Host.Name })
	}
	if i < 0 {
		return response, nil
	}
	response.Found = &d.hosts[i]
	has := sets.New(d.hosts[i].Ports...)
	for port := range want.Difference(has) {
		response.Changes = append(response.Changes, "add "+port)
	}
	for port := range has.Difference(want) {
		if !req.Host.Partial {
			response.Changes = append(response.Changes, "remove "+port)
		}
	}
	if req.WantTargets {
		response.Targets = []provider.Target{{IQN: "iqn.array"}}
	}
	return response, nil
}

func TestWhatAnArrayNeedsForANode(t *testing.T) {
	type hosts = []provider.Host
	const created, creating, adopted = v1alpha1.OriginCreated, v1alpha1.OriginCreating, v1alpha1.OriginAdopted
	known := func(origin v1alpha1.HostOrigin, name string) v1alpha1.ArrayHostStatus {
		return v1alpha1.ArrayHostStatus{Origin: origin, HostName: name, Connectivity: "iscsi", Ports: []string{"old"}}
	}
	for name, c := range map[string]struct {
		hosts hosts
		known v1alpha1.ArrayHostStatus

		host    string
		origin  v1alpha1.HostOrigin
		changes []string
		err     string
	}{
		"a new node":    {host: "n", origin: creating},
		"a lost host":   {known: known(created, "former"), host: "n", origin: creating},
		"in place":      {hosts: hosts{iscsiHost("n", "new")}, known: known(created, "n"), host: "n", origin: created},
		"someone's":     {hosts: hosts{iscsiHost("theirs", "new", "more")}, host: "theirs", origin: adopted},
		"a namesake":    {hosts: hosts{iscsiHost("n", "stranger")}, err: "exists with other ports"},
		"renamed since": {hosts: hosts{iscsiHost("m", "new")}, known: known(created, "n"), host: "m", origin: adopted},
		"a new port": {
			hosts: hosts{iscsiHost("n", "old")}, known: known(created, "n"),
			host: "n", origin: created, changes: []string{"add new", "remove old"},
		},
		"a new port on an adopted host": {
			hosts: hosts{iscsiHost("m", "old", "theirs")}, known: known(adopted, "m"),
			host: "m", origin: adopted, changes: []string{"add new", "remove old"},
		},
		"a new port that another host has": {
			hosts: hosts{iscsiHost("n", "old"), iscsiHost("m", "new")}, known: known(created, "n"),
			err: "array san.test: host m has ports of node w1, whose own host is n",
		},
	} {
		planner := newPlanner(t, &definer{hosts: c.hosts}, "login: true")
		node := &Node{Name: "w1", Host: iscsiHost("n", "new")}
		step, err := planner.Compare(t.Context(), node, provider.Array{Address: "san.test"}, c.known)
		if c.err != "" {
			require.ErrorContains(t, err, c.err, name)
			continue
		}
		require.NoError(t, err, name)
		assert.Equal(t, c.host, step.Want.Name, name)
		assert.Equal(t, c.origin, step.Origin, name)
		assert.Equal(t, c.changes, step.Changes, name)
		assert.Equal(t, c.origin == creating || c.changes != nil, step.Writes(), name)
		assert.Equal(t, c.origin != creating, step.Targets != nil, name)
	}
}

func TestAHostOrPortInAnotherNodesRecordIsNotTaken(t *testing.T) {
	node := &Node{Name: "w1", Host: iscsiHost("n", "new")}
	for _, c := range []struct{ node, array, host, port, want string }{
		{"w1", "A", "n", "new", ""},
		{"w2", "B", "n", "new", ""},
		{"w2", "A", "", "new", ""},
		{"w2", "A", "n", "other", "needs host n on array A, which node w2 holds"},
		{"w2", "A", "m", "new", "needs initiator new on array A, which node w2 holds"},
	} {
		err := node.CheckNotTaken("A", "n", func(key string) ([]v1alpha1.ArrayHost, error) {
			if slices.Contains(ResourceKeys(c.array, c.host, []string{c.port}), key) {
				return []v1alpha1.ArrayHost{{Spec: v1alpha1.ArrayHostSpec{NodeName: c.node}}}, nil
			}
			return nil, nil
		})
		if c.want == "" {
			require.NoError(t, err, c)
		} else {
			require.ErrorContains(t, err, c.want)
		}
	}
}
