package array

import (
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/port"
)

func hostWith(id, name string, ports ...string) *host {
	return &host{
		summary: summary{id: id, name: name, portCount: strconv.Itoa(len(ports))},
		ports:   port.Set{provider.ConnectivityISCSI: ports},
	}
}

func twoHosts() *index {
	x := newIndex()
	x.put(hostWith("0", "a", "iqn.1", "iqn.2"))
	x.put(hostWith("1", "b", "iqn.3", "10AB"))
	return &x
}

func TestOwnersOf(t *testing.T) {
	for _, c := range []struct {
		name        string
		change      func(*index)
		ports, want []string
	}{
		{"each owner once, sorted", func(*index) {}, []string{"iqn.3", "iqn.2", "iqn.1"}, []string{"a", "b"}},
		{"an IQN in another case", func(*index) {}, []string{"IQN.1"}, []string{"a"}},
		{"a WWPN in another case", func(*index) {}, []string{"10ab"}, []string{"b"}},
		{"a free port", func(*index) {}, []string{"iqn.9"}, nil},
		{"a port that its host gave up", func(x *index) { x.put(hostWith("0", "a", "iqn.2")) }, []string{"iqn.1"}, nil},
		{"a deleted host", func(x *index) { x.forget("a") }, []string{"iqn.1", "iqn.3"}, []string{"b"}},
		{"a port that moved, whose new host is read first", func(x *index) {
			x.put(hostWith("1", "b", "iqn.1"))
			x.put(hostWith("0", "a", "iqn.2"))
		}, []string{"iqn.1"}, []string{"b"}},
		{"a renamed host", func(x *index) {
			x.put(hostWith("0", "c", "iqn.1", "iqn.2"))
			x.forget("a")
		}, []string{"iqn.1"}, []string{"c"}},
	} {
		x := twoHosts()
		c.change(x)
		assert.Equal(t, c.want, x.ownersOf(c.ports), c.name)
	}
}

func TestApplyListing(t *testing.T) {
	a, b := summary{"0", "a", "2"}, summary{"1", "b", "2"}
	for _, c := range []struct {
		name          string
		listed        []summary
		known, unread []string
	}{
		{"no change", []summary{a, b}, []string{"a", "b"}, nil},
		{"a new host", []summary{a, b, {"2", "c", "1"}}, []string{"a", "b"}, []string{"c"}},
		{"another port", []summary{a, {"1", "b", "3"}}, []string{"a", "b"}, []string{"b"}},
		{"a host made again", []summary{a, {"5", "b", "2"}}, []string{"a", "b"}, []string{"b"}},
		{"a renamed host", []summary{a, {"1", "c", "2"}}, []string{"a"}, []string{"c"}},
		{"no hosts", nil, nil, nil},
	} {
		x := twoHosts()
		x.applyListing(c.listed)
		assert.Equal(t, c.known, slices.Sorted(maps.Keys(x.hosts)), c.name)
		assert.Equal(t, c.known, x.ownersOf([]string{"iqn.1", "iqn.3"}), c.name)
		assert.Equal(t, c.unread, slices.Sorted(maps.Keys(x.unread)), c.name)
	}
}

func TestHasIDFrom(t *testing.T) {
	for id, want := range map[string]bool{"999": false, "1999": false, "2000": true, "2047": true, "": false} {
		x := twoHosts()
		x.put(hostWith(id, "c"))
		assert.Equal(t, want, x.hasIDFrom(longestList), id)
	}
}

func TestStale(t *testing.T) {
	x, read := twoHosts(), time.Unix(100, 0)
	x.hosts["a"].read, x.hosts["b"].read = read, read
	x.unread["b"], x.unread["new"], x.unread["read since"] = true, true, true
	x.put(&host{summary: summary{name: "read since"}, read: read})
	for _, c := range []struct {
		name string
		asOf time.Time
		want bool
	}{
		{"a", read, false},
		{"a", read.Add(time.Second), true},
		{"b", read, true},
		{"new", read, true},
		{"read since", read, false},
		{"absent", read, false},
	} {
		assert.Equal(t, c.want, x.stale(c.name, c.asOf), "%s as of %s", c.name, c.asOf)
	}
}
