package array

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orlop-storage/orlop/core/provider"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/rest"
	"github.com/orlop-storage/orlop/providers/ibm-block/internal/spec"
)

// cacheLife is how long answers that seldom change are cached: an array's identity,
// nodes, addresses, I/O groups and port sets.
const cacheLife = 5 * time.Minute

const iscsiPort = "3260"

// cachedAnswer is the array's answer to a question about itself.
type cachedAnswer struct {
	rows    []rest.Row
	refusal error
	asked   time.Time
}

// listCached runs a command, unless it was run under the same key lately.
func (a *Array) listCached(ctx context.Context, key, command string, options rest.Options) ([]rest.Row, error) {
	if known := a.answers[key]; time.Since(known.asked) < cacheLife {
		return known.rows, known.refusal
	}
	rows, err := a.client.List(ctx, command, "", options)
	if _, refused := rest.Refused(err); err == nil || refused {
		a.answers[key] = cachedAnswer{rows: rows, refusal: err, asked: time.Now()}
	}
	return rows, err
}

// parseLevel reads a level such as "8.5.0.2 (build 157.12)".
func parseLevel(text string) []int {
	text, _, _ = strings.Cut(text, " ")
	var level []int
	for part := range strings.SplitSeq(text, ".") {
		number, _ := strconv.Atoi(part)
		level = append(level, number)
	}
	return level
}

// protocol returns the option value for an NVMe or a SCSI host. The older
// names work on every level that has the option, but 8.7 deprecates them.
func (a *Array) protocol(transport provider.Connectivity) string {
	current := slices.Compare(a.firmware, []int{8, 7}) >= 0
	switch {
	case transport == provider.ConnectivityNVMeFC && current:
		return "fcnvme"
	case transport == provider.ConnectivityNVMeFC:
		return "nvme"
	case transport == provider.ConnectivityFC && current:
		return "fcscsi"
	case current:
		return "iscsi"
	}
	return "scsi"
}

// adaptToArray turns an NVMe host into a Fibre Channel one if the array has no NVMe,
// unless a user asked for NVMe.
func (a *Array) adaptToArray(ctx context.Context, want spec.Host) (spec.Host, error) {
	if want.Transport != provider.ConnectivityNVMeFC {
		return want, nil
	}
	_, err := a.listCached(ctx, "nvme", "lsnvmefabric", rest.Options{"remotenqn": want.Wanted()[0]})
	refusal, refused := rest.Refused(err)
	switch {
	case !refused:
		return want, err
	case provider.CodeOf(err) != provider.CodeUnsupported || refusal.Code == rest.CodeUnknownOption:
		return want, nil
	case want.Flexible && len(want.Ports[provider.ConnectivityFC]) > 0:
		want.Transport = provider.ConnectivityFC
		return want, nil
	}
	return want, provider.Errorf(provider.CodeUnsupported,
		"array %s has no NVMe over Fibre Channel; choose connectivity fc or iscsi", a.Name)
}

// checkNew refuses a host that the array could not make.
func (a *Array) checkNew(ctx context.Context, want spec.Host) error {
	if err := a.checkGroups(ctx, want); err != nil {
		return err
	}
	return a.checkPortSet(ctx, want.PortSet)
}

// checkGroups refuses I/O groups through which a host could reach nothing.
func (a *Array) checkGroups(ctx context.Context, want spec.Host) error {
	if len(want.IOGroups) == 0 {
		return nil
	}
	rows, err := a.listCached(ctx, "groups", "lsiogrp", nil)
	if err != nil || slices.ContainsFunc(rows, func(row rest.Row) bool {
		return inGroups(want, row.Get("id")) && row.Get("node_count") != "0"
	}) {
		return err
	}
	delete(a.answers, "groups")
	return provider.Errorf(provider.CodeInvalid,
		"array %s has no node in I/O groups %s; correct the node's io-group labels", a.Name, joinGroups(want.IOGroups))
}

func inGroups(want spec.Host, id string) bool {
	group, err := strconv.Atoi(id)
	return err == nil && slices.Contains(want.Groups(), group)
}

func (a *Array) checkPortSet(ctx context.Context, portSet string) error {
	if portSet == "" {
		return nil
	}
	rows, err := a.listCached(ctx, "port sets", "lsportset", nil)
	if provider.CodeOf(err) == provider.CodeUnsupported {
		return provider.Invalidf("config.portSet", "array %s has no port sets, which came with firmware 8.4.2", a.Name)
	}
	if err != nil {
		return err
	}
	var names []string
	for _, row := range rows {
		if row.Get("type") != "host" {
			continue
		}
		if row.Get("name") == portSet || row.Get("id") == portSet {
			return nil
		}
		names = append(names, row.Get("name"))
	}
	delete(a.answers, "port sets")
	// CodeNotFound is retried, which suits a port set that may yet be created on the array.
	return provider.Errorf(provider.CodeNotFound, "array %s has no port set %q for hosts; "+
		"set config.portSet to one of: %s", a.Name, portSet, strings.Join(names, ", "))
}

// targets returns the addresses of the online nodes in a host's I/O groups.
func (a *Array) targets(ctx context.Context, h *host, want spec.Host) ([]provider.Target, error) {
	nodes, err := a.listCached(ctx, "nodes", "lsnode", nil)
	if err != nil {
		return nil, err
	}
	command, filter := "lsportip", "state=configured:failover=no"
	if h.portSetID != "" {
		command, filter = "lsip", "portset_id="+h.portSetID
	}
	addresses, err := a.listCached(ctx, fmt.Sprint(command, " ", filter), command, rest.Options{"filtervalue": filter})
	if err != nil {
		return nil, err
	}
	var targets []provider.Target
	for _, node := range nodes {
		if node.Get("status") != "online" || !inGroups(want, node.Get("IO_group_id")) {
			continue
		}
		for _, address := range addresses {
			for _, ip := range []string{address.Get("IP_address"), address.Get("IP_address_6")} {
				if ip != "" && address.Get("node_id") == node.Get("id") && address.Get("host") != "no" {
					targets = append(targets, provider.Target{
						IQN: node.Get("iscsi_name"), Portal: net.JoinHostPort(ip, iscsiPort),
					})
				}
			}
		}
	}
	return targets, nil
}
