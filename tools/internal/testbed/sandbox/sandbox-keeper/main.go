//go:build linux

// Command sandbox-keeper runs the helper processes of package sandbox. STATE is a [sandbox.State] as JSON.
//
//	sandbox-keeper keep STATE                   make a sandbox, and remove it when the input ends
//	sandbox-keeper init STATE                   be its pid 1
//	sandbox-keeper enter STATE DIR COMMAND...   become a command in it
package main

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
	"github.com/orlop-storage/orlop/tools/internal/testbed/sandbox"
)

// Namespaces belong to threads, and /proc shows those of the first.
func init() { runtime.LockOSThread() }

func main() {
	var scope testbed.Scope
	_ = scope.Run(func() { run(&scope, os.Args[1:]) }) // Close returns the same failures.
	if err := scope.Close(); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox-keeper:", err)
		os.Exit(1)
	}
}

func run(t testbed.T, args []string) {
	var state sandbox.State
	if len(args) >= 2 {
		testbed.Must(t, json.Unmarshal([]byte(args[1]), &state))
	}
	switch {
	case len(args) == 2 && args[0] == "keep":
		keep(t, state)
	case len(args) == 2 && args[0] == "init":
		beInit(t, state)
	case len(args) >= 4 && args[0] == "enter":
		enter(t, state, args[2], args[3:])
	default:
		t.Errorf("only the testbed runs this program")
	}
}
