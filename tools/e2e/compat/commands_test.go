package compat_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orlop-storage/orlop/tools/internal/released"
	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// command and flag are what testdata/commands prints.
type command struct {
	Flags map[string]flag
	// ArgumentCounts are the numbers of arguments that it takes, up to four.
	ArgumentCounts []int
}

type flag struct {
	// Type lists a flag's choices, if it has any, as a|b.
	Shorthand, Type, Default string
	// Bare is the value of a flag that is given none.
	Bare     string
	Required bool
}

// commandsOf returns a source's commands, by what users type.
func commandsOf(t *testing.T, source string) (commands map[string]command) {
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {
		filepath.Join(source, "host/cmd/orlop/main.go"): testbed.Path(t, "tools/e2e/compat/testdata/commands/main.go"),
	}})
	require.NoError(t, err)
	file := testbed.WriteFile(t, t.TempDir(), "overlay.json", overlay)
	listing := output(t, released.Go(source, "run", "-buildvcs=false", "-overlay", file, "./host/cmd/orlop"))
	require.NoError(t, json.Unmarshal([]byte(listing), &commands))
	return commands
}

func commandBreaks(old, now map[string]command) (breaks []string) {
	for path, was := range old {
		is, found := now[path]
		if !found {
			breaks = append(breaks, path+" is gone")
			continue
		}
		for _, count := range missing(was.ArgumentCounts, is.ArgumentCounts) {
			breaks = append(breaks, fmt.Sprintf("%s no longer takes %d arguments", path, count))
		}
		for name, f := range was.Flags {
			if change := flagBreak(f, is.Flags[name]); change != "" {
				breaks = append(breaks, fmt.Sprintf("%s --%s %s", path, name, change))
			}
		}
		for name, f := range is.Flags {
			if f.Required && !was.Flags[name].Required {
				breaks = append(breaks, fmt.Sprintf("%s --%s is newly required", path, name))
			}
		}
	}
	slices.Sort(breaks)
	return breaks
}

func flagBreak(was, is flag) string {
	// These leave the real default to the code behind the flag.
	unset := []string{"", "0", "0s", "[]"}
	switch {
	case is == flag{}:
		return "is gone"
	case was.Shorthand != "" && is.Shorthand != was.Shorthand:
		return "is no longer -" + was.Shorthand
	case is.Type != "string" && len(missing(strings.Split(was.Type, "|"), strings.Split(is.Type, "|"))) > 0:
		return fmt.Sprintf("took %s, and takes %s", was.Type, is.Type)
	case is.Bare != was.Bare:
		return fmt.Sprintf("without a value meant %q, and means %q", was.Bare, is.Bare)
	case is.Default != was.Default && !slices.Contains(unset, was.Default):
		return fmt.Sprintf("had the default %q, and has %q", was.Default, is.Default)
	default:
		return ""
	}
}

// missing returns the elements of wanted that are not in list.
func missing[E comparable](wanted, list []E) []E {
	return slices.DeleteFunc(slices.Clone(wanted), func(e E) bool { return slices.Contains(list, e) })
}

func TestCommandsAndFlagsStay(t *testing.T) {
	t.Parallel()
	now := commandsOf(t, testbed.Path(t))
	eachSource(t, func(t *testing.T, source string) {
		promised := commandsOf(t, source)
		require.Contains(t, promised, "orlop stage plugin", "a hidden command")
		require.Contains(t, promised["orlop status"].Flags, "server", "a hidden flag")
		require.True(t, promised["orlop render"].Flags["filename"].Required)
		reportBreaks(t, commandBreaks(promised, now))
	})
}

func TestBreaksOfCommandsAndFlagsAreFound(t *testing.T) {
	old := map[string]command{
		"gone": {},
		"run": {ArgumentCounts: []int{0, 1}, Flags: map[string]flag{
			"bare":     {Type: "bool", Bare: "true"},
			"default":  {Type: "int", Default: "10"},
			"gone":     {Type: "string"},
			"narrowed": {Type: "json|yaml"},
			"optional": {Type: "string"},
			"relaxed":  {Type: "json|yaml", Required: true},
			"retyped":  {Type: "duration"},
			"short":    {Type: "string", Shorthand: "s"},
		}},
	}
	now := map[string]command{
		"added": {Flags: map[string]flag{"needed": {Type: "string", Required: true}}},
		"run": {ArgumentCounts: []int{1, 2}, Flags: map[string]flag{
			"added":    {Type: "string"},
			"bare":     {Type: "bool"},
			"default":  {Type: "int", Default: "5"},
			"narrowed": {Type: "json"},
			"needed":   {Type: "string", Required: true},
			"optional": {Type: "string", Required: true},
			"relaxed":  {Type: "json|table|yaml", Shorthand: "r"},
			"retyped":  {Type: "int"},
			"short":    {Type: "string"},
		}},
	}
	assert.Equal(t, []string{
		"gone is gone",
		`run --bare without a value meant "true", and means ""`,
		`run --default had the default "10", and has "5"`,
		"run --gone is gone",
		"run --narrowed took json|yaml, and takes json",
		"run --needed is newly required",
		"run --optional is newly required",
		"run --retyped took duration, and takes int",
		"run --short is no longer -s",
		"run no longer takes 0 arguments",
	}, commandBreaks(old, now))
}
