// Package legacy parses the hand-typed JSON files of StatCan's blob-csi profile
// controller, and says where in them a fault is.
package legacy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/orlop-storage/orlop/core/textfile"
)

// Position is a place in a file, counted from 1 in lines and characters.
type Position struct{ Line, Column int }

func (p Position) String() string { return fmt.Sprintf("line %d, column %d", p.Line, p.Column) }

// Fault is a syntax error or a wrong type.
type Fault struct {
	At      Position
	Message string
}

func (f Fault) Error() string { return f.At.String() + ": " + f.Message }

// File is what could be read of a file. A syntax error leaves no entries. A
// wrong type leaves out the entry that has it.
type File[Entry any] struct {
	Entries []Entry
	Faults  []Fault
}

// value is valid JSON, and where it starts.
type value struct {
	raw []byte
	at  Position
}

// after returns the position that follows text, which starts at p.
func (p Position) after(text []byte) Position {
	if last := bytes.LastIndexByte(text, '\n'); last >= 0 {
		return Position{Line: p.Line + bytes.Count(text, []byte("\n")), Column: 1 + utf8.RuneCount(text[last+1:])}
	}
	return Position{Line: p.Line, Column: p.Column + utf8.RuneCount(text)}
}

// topLevel splits a file into its values.
func topLevel(data []byte) ([]value, *Fault) {
	var values []value
	at := Position{Line: 1, Column: 1}
	rest, err := textfile.Decode(data)
	if err != nil {
		return nil, &Fault{At: at, Message: err.Error()}
	}
	for {
		// Files that were joined can have a byte-order mark in the middle of a line.
		start := bytes.TrimLeft(rest, " \t\n\ufeff")
		rest, at = start, at.after(rest[:len(rest)-len(start)])
		if len(rest) == 0 {
			return values, nil
		}
		var raw json.RawMessage
		err := json.NewDecoder(bytes.NewReader(rest)).Decode(&raw)
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			culprit := min(max(int(syntax.Offset)-1, 0), len(rest)-1)
			return nil, &Fault{
				At: at.after(rest[:culprit]), Message: describeSyntax(syntax, rest[:culprit], rest[culprit:]),
			}
		}
		if err != nil {
			return nil, &Fault{
				At:      at.after(bytes.TrimRight(rest, " \t\n")),
				Message: "the text ends too early; a bracket or a quote is not closed",
			}
		}
		values = append(values, value{raw: raw, at: at})
		rest, at = rest[len(raw):], at.after(raw)
	}
}

func describeSyntax(syntax *json.SyntaxError, before, from []byte) string {
	char, _ := utf8.DecodeRune(from)
	switch {
	case (char == ']' || char == '}') && bytes.HasSuffix(bytes.TrimRight(before, " \t\n"), []byte(",")):
		return fmt.Sprintf("remove the comma before this %q", char)
	case char == ',' && len(before) == 0:
		return "remove this comma; entries have commas between them only inside [ ]"
	case char >= utf8.RuneSelf:
		// The decoder would name the character's first byte.
		return fmt.Sprintf("invalid character %q (%U); type plain quotes and spaces", char, char)
	}
	return syntax.Error()
}

func (v value) isNull() bool   { return v.raw[0] == 'n' }
func (v value) isList() bool   { return v.raw[0] == '[' }
func (v value) isObject() bool { return v.raw[0] == '{' }

// members returns a list's items, or an object's values with their keys.
func (v value) members() (keys []string, values []value) {
	decoder := json.NewDecoder(bytes.NewReader(v.raw))
	// v is valid JSON, so nothing here can fail.
	_, _ = decoder.Token()
	offset, at := 0, v.at
	for decoder.More() {
		if v.isObject() {
			key, _ := decoder.Token()
			keys = append(keys, fmt.Sprint(key))
		}
		var raw json.RawMessage
		if decoder.Decode(&raw) != nil {
			break
		}
		start := int(decoder.InputOffset()) - len(raw)
		offset, at = start, at.after(v.raw[offset:start])
		values = append(values, value{raw: raw, at: at})
	}
	return keys, values
}

func (v value) wrongType(what, want string) *Fault {
	have := map[byte]string{
		'"': "a string", '[': "a list", '{': "an object", 't': "true", 'f': "false", 'n': "null",
	}[v.raw[0]]
	if have == "" {
		have = "a number"
	}
	return &Fault{At: v.at, Message: fmt.Sprintf("%s is %s, but must be %s", what, have, want)}
}

// field stores one of an entry's values.
type field func(key string, v value) *Fault

// fill reads an entry. Keys match in any case, unknown ones are ignored, and
// null is as good as absent.
func (v value) fill(fields map[string]field) *Fault {
	if !v.isObject() {
		return v.wrongType("the entry", "an object")
	}
	keys, values := v.members()
	for i, member := range values {
		key := strings.TrimSpace(keys[i])
		if store := fields[strings.ToLower(key)]; store != nil && !member.isNull() {
			if fault := store(key, member); fault != nil {
				return fault
			}
		}
	}
	return nil
}

// misspelling returns a key that starts as want does, in an entry that lacks want.
func (v value) misspelling(want string) (typed string) {
	keys, _ := v.members()
	for _, key := range keys {
		folded := strings.ToLower(strings.TrimSpace(key))
		if folded == want {
			return ""
		}
		if strings.HasPrefix(folded, want[:3]) {
			typed = key
		}
	}
	return typed
}

func text(into *string) field {
	return func(key string, v value) *Fault {
		if json.Unmarshal(v.raw, into) != nil {
			return v.wrongType(key, "a string")
		}
		*into = strings.TrimSpace(*into)
		return nil
	}
}

func boolean(into *bool) field {
	return func(key string, v value) *Fault {
		if json.Unmarshal(v.raw, into) != nil {
			return v.wrongType(key, "true or false")
		}
		return nil
	}
}

func names(into *[]string) field {
	return func(key string, v value) *Fault {
		if !v.isList() {
			return v.wrongType(key, "a list of names")
		}
		*into = nil
		_, items := v.members()
		for _, item := range items {
			var name string
			if fault := text(&name)("a name in "+key, item); fault != nil {
				return fault
			}
			if name != "" {
				*into = append(*into, name)
			}
		}
		return nil
	}
}
