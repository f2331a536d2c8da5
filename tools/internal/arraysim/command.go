package arraysim

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// row is one object of an answer. Every scalar is a string.
type row map[string]string

// output is a command's answer: a list, one object, or nothing.
type output struct {
	list   []row
	isList bool
	// ofVolumes says that [EmptyListIsNoBody] applies.
	ofVolumes bool
	object    row
	// ports, if not nil, is the object's "nodes".
	ports []row
}

func emptyList() output { return output{isList: true} }

// arguments are a command's positional argument and options.
type arguments struct {
	object string
	values map[string]string
	flags  map[string]bool
}

type command struct {
	run func(*Array, arguments) (output, error)
	// values and flags name the options that the command takes.
	values, flags string
	needsObject   bool
}

const portOptions = "fcwwpn iscsiname nqn"

var commands = map[string]command{
	"mkhost":         {run: (*Array).mkhost, values: portOptions + " name protocol iogrp type portset", flags: "force"},
	"chhost":         {run: (*Array).chhost, values: "name protocol portset", needsObject: true},
	"rmhost":         {run: (*Array).rmhost, flags: "force", needsObject: true},
	"addhostport":    {run: (*Array).addhostport, values: portOptions, flags: "force", needsObject: true},
	"rmhostport":     {run: (*Array).rmhostport, values: portOptions, flags: "force", needsObject: true},
	"addhostiogrp":   {run: (*Array).addhostiogrp, values: "iogrp", flags: "iogrpall", needsObject: true},
	"rmhostiogrp":    {run: (*Array).rmhostiogrp, values: "iogrp", needsObject: true},
	"lshost":         {run: (*Array).lshost, values: "filtervalue"},
	"lshostiogrp":    {run: (*Array).lshostiogrp, needsObject: true},
	"lshostvdiskmap": {run: (*Array).lshostvdiskmap, needsObject: true},
	"lshostiplogin":  {run: (*Array).lshostiplogin, needsObject: true},
	"lsfabric":       {run: (*Array).lsfabric, values: "wwpn host"},
	"lsnvmefabric":   {run: (*Array).lsnvmefabric, values: "remotenqn"},
	"lssystem":       {run: (*Array).lssystem},
	"lsiogrp":        {run: (*Array).lsiogrp, values: "filtervalue"},
	"lsnode":         {run: (*Array).lsnode, values: "filtervalue"},
	"lsnodecanister": {run: (*Array).lsnode, values: "filtervalue"},
	"lsip":           {run: (*Array).lsip, values: "filtervalue"},
	"lsportip":       {run: (*Array).lsportip, values: "filtervalue"},
	"lsportset":      {run: (*Array).lsportset, values: "filtervalue"},

	"mkvolume": {
		run: (*Array).mkvolume, values: "name pool size unit iogrp", flags: "thin compressed deduplicated",
	},
	"expandvdisksize": {run: (*Array).expandvdisksize, values: "size unit", needsObject: true},
	"rmvolume":        {run: (*Array).rmvolume, flags: "removehostmappings removefcmaps", needsObject: true},
	"mkvdiskhostmap":  {run: (*Array).mkvdiskhostmap, values: "host", flags: "force", needsObject: true},
	"rmvdiskhostmap":  {run: (*Array).rmvdiskhostmap, values: "host", needsObject: true},
	"lsvdisk":         {run: (*Array).lsvdisk, values: "filtervalue", flags: "bytes"},
	"lsvdiskhostmap":  {run: (*Array).lsvdiskhostmap, needsObject: true},
	"lsmdiskgrp":      {run: (*Array).lsmdiskgrp, values: "filtervalue"},
}

func (a *Array) lacks(command string) bool {
	switch command {
	case "lsip", "lsportset":
		return !a.hasPortSets()
	case "lsnvmefabric":
		return !a.hasProtocols()
	case "lshostiplogin":
		return a.has(NoIPLoginList) || !a.hasPortSets()
	}
	return false
}

func (a *Array) hasPortSets() bool  { return a.since(8, 4, 2) }
func (a *Array) hasProtocols() bool { return a.since(8, 2, 1) }

func (a *Array) run(req request) reply {
	cmd, known := commands[req.Command]
	if !known || a.lacks(req.Command) {
		return a.refusal(http.StatusNotFound)
	}
	out, err := a.execute(cmd, req)
	if failure, ok := errors.AsType[*cliError](err); ok {
		return a.cliFailure(req, failure)
	}
	if err != nil {
		return a.malformed(err.Error())
	}
	if req.IsWrite() {
		if err := a.syncTarget(); err != nil {
			return jsonReply(http.StatusInternalServerError, err.Error())
		}
		if a.has(WarnsOnWrites) {
			return a.cliFailure(req, warnWritten)
		}
	}
	if len(out.list) > a.options.Limits.Listing {
		// The service restarts.
		a.stats.Violations++
		clear(a.tokens)
		return a.refusal(a.outageStatus())
	}
	return a.encode(out)
}

func (a *Array) execute(cmd command, req request) (output, error) {
	args, err := a.decode(cmd, req)
	if err != nil {
		return output{}, err
	}
	if cmd.needsObject && args.object == "" {
		return output{}, errNoObject
	}
	if len(args.flags) > 0 && strings.HasPrefix(req.Command, "rm") {
		a.stats.Forced++
	}
	out, err := cmd.run(a, args)
	if filter, filtered := args.values["filtervalue"]; filtered && err == nil {
		out.list, err = a.filter(out.list, filter)
	}
	return out, err
}

func (a *Array) decode(cmd command, req request) (arguments, error) {
	args := arguments{object: req.Object, values: map[string]string{}, flags: map[string]bool{}}
	var options map[string]any
	if req.Body != "" {
		if err := json.Unmarshal([]byte(req.Body), &options); err != nil {
			return args, fmt.Errorf("the body is not a JSON object: %w", err)
		}
	}
	for name, value := range options {
		isFlag, isValue := slices.Contains(strings.Fields(cmd.flags), name),
			slices.Contains(strings.Fields(cmd.values), name)
		text, isText := value.(string)
		switch {
		case !isFlag && !isValue,
			name == "protocol" && !a.hasProtocols(),
			name == "portset" && !a.hasPortSets():
			return args, errUnknownOption
		case isFlag && value == true:
			args.flags[name] = true
		case isFlag && value == false && a.has(AcceptsFalseFlags):
		case isValue && isText && text != "":
			args.values[name] = text
		default:
			return args, fmt.Errorf("option %s: a flag is true, and a value is a string that is not empty", name)
		}
	}
	return args, nil
}

func (a *Array) filter(rows []row, filter string) ([]row, error) {
	for condition := range strings.SplitSeq(filter, ":") {
		key, want, ok := strings.Cut(condition, "=")
		if !ok {
			return nil, errBadFilter
		}
		var kept []row
		for _, r := range rows {
			have, known := r[key]
			if !known {
				return nil, errBadFilter
			}
			prefix, wild := strings.CutSuffix(want, "*")
			if have == want || wild && !a.has(NoWildcards) && strings.HasPrefix(have, prefix) {
				kept = append(kept, r)
			}
		}
		rows = kept
	}
	return rows, nil
}

func (a *Array) encode(out output) reply {
	if a.has(ExtraKeys) {
		for _, r := range slices.Concat(out.list, out.ports, []row{out.object}) {
			if r != nil {
				// A client that ignores the case of keys would take the second for the name.
				r["partition_name"], r["nAME"] = "", "not the name"
			}
		}
	}
	switch {
	case out.ofVolumes && len(out.list) == 0 && a.has(EmptyListIsNoBody):
		return reply{status: http.StatusOK}
	case out.isList && len(out.list) == 1 && a.has(BareRow):
		return jsonReply(http.StatusOK, out.list[0])
	case out.isList:
		return jsonReply(http.StatusOK, append([]row{}, out.list...))
	case out.object == nil:
		return reply{status: http.StatusOK}
	}
	object := map[string]any{}
	for key, value := range out.object {
		object[key] = value
	}
	if out.ports != nil {
		object["nodes"] = out.ports
	}
	return jsonReply(http.StatusOK, object)
}
