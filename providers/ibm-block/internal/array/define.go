package array

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/port"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/rest"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/spec"
)

// hostChange is one run of Define.
type hostChange struct {
	*Array
	want spec.Host
	// host is as last read, or nil while there is none.
	host    *host
	pending []string
}

// Define is [provider.HostDefiner.DefineHost].
func (a *Array) Define(ctx context.Context, want spec.Host) (provider.DefineHostResponse, error) {
	// An old list will do: the array refuses what has been taken since.
	asOf := freshness{host: time.Now(), list: time.Now().Add(-recent)}
	return withLock(ctx, a, func() (resp provider.DefineHostResponse, err error) {
		d := &hostChange{Array: a}
		if d.host, d.want, err = a.locate(ctx, want, asOf); err != nil {
			return resp, err
		}
		if d.host != nil && d.host.name != want.Name {
			return resp, d.taken(d.host.name)
		}
		if err := a.checkGroups(ctx, d.want); err != nil {
			return resp, err
		}
		if d.host == nil {
			err = d.create(ctx)
		} else {
			err = d.update(ctx)
		}
		if err != nil {
			return resp, err
		}
		resp.Pending = strings.Join(d.pending, "; ")
		resp.Host, err = d.host.describe(d.want)
		return resp, err
	})
}

// write runs a command on the host and reads the host back. What counts is
// whether done holds then, since an error may come with a write that worked.
func (d *hostChange) write(ctx context.Context, command string, options rest.Options, done func() bool) error {
	object := d.want.Name
	if command == "mkhost" {
		object = ""
	}
	d.index.unread[d.want.Name] = true
	failure := d.client.Write(ctx, command, object, options)
	var err error
	if d.host, err = d.read(ctx, d.want.Name); err != nil {
		return err
	}
	if _, refused := rest.Refused(failure); refused {
		return failure
	}
	if done() {
		return nil
	}
	return cmp.Or[error](failure, provider.Errorf(provider.CodeUnavailable,
		"array %s accepted %s, but host %s does not show it", d.Name, command, d.want.Name))
}

func (d *hostChange) complete() bool { return d.host.holdsAll(d.want.Wanted()) }

// create makes the host in one command, so that a crash leaves all or nothing.
func (d *hostChange) create(ctx context.Context) error {
	if err := d.checkPortSet(ctx, d.want.PortSet); err != nil {
		return err
	}
	options := portOptions(d.want.Transport, d.want.Wanted())
	// Without force, a port that is not logged in yet is refused.
	options["name"], options["force"] = d.want.Name, true
	if d.want.Transport == provider.ConnectivityNVMeFC {
		options["protocol"] = d.protocol(d.want.Transport)
	}
	if len(d.want.IOGroups) > 0 {
		options["iogrp"] = joinGroups(d.want.IOGroups)
	}
	if d.want.PortSet != "" {
		options["portset"] = d.want.PortSet
	}

	err := d.write(ctx, "mkhost", options, d.complete)
	if refusal, refused := rest.Refused(err); refused && (d.host != nil || refusal.Code == rest.CodeNameExists) {
		return provider.Errorf(provider.CodeConflict,
			"someone else has made a host named %s, in this or another case, on array %s", d.want.Name, d.Name)
	}
	if err == nil && d.host.groupCount == strconv.Itoa(len(d.want.Groups())) {
		d.host.groups = d.want.Groups()
	}
	return d.explainPortRefusal(ctx, err)
}

// explainPortRefusal names the host that has a refused port. The array gives one code
// for a port that is taken and one that is malformed.
func (d *hostChange) explainPortRefusal(ctx context.Context, failure error) error {
	if _, refused := rest.Refused(failure); !refused {
		return failure
	}
	err := d.catchUp(ctx, time.Now())
	// A code that is not known may mean a taken port too.
	code := provider.CodeOf(failure)
	if err == nil && d.otherOwner() == "" && (code == provider.CodeConflict || code == provider.CodeInternal) {
		err = d.rescan(ctx)
	}
	if owner := d.otherOwner(); owner != "" {
		return d.taken(owner)
	}
	return cmp.Or(err, failure)
}

func (d *hostChange) otherOwner() string {
	for _, owner := range d.index.ownersOf(d.want.Wanted()) {
		if owner != d.want.Name {
			return owner
		}
	}
	return ""
}

func (d *hostChange) taken(owner string) error {
	held := d.index.hosts[owner].ports.All()
	ports := port.Without(held, port.Without(held, d.want.Ports.All()))
	return provider.Errorf(provider.CodeConflict, "host %s on array %s holds %s, "+
		"which Orlop will not take from it for host %s", owner, d.Name, listPorts(ports), d.want.Name)
}

func (d *hostChange) postpone(format string, args ...any) {
	d.pending = append(d.pending, fmt.Sprintf(format, args...))
}
