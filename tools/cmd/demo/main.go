// Command demo runs Orlop on a real control plane, applies examples/manifests,
// and shows and checks what comes of it. `make demo` and `make dev` run it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

const interrupted = 130 // as in a shell

func main() {
	stay := flag.Bool("stay", false, "stay up after the last step, until Ctrl-C")
	flag.Func("only", "run only the steps whose title matches this `regexp`; later steps may need the first", keepSteps)
	flag.Parse()
	os.Exit(run(*stay))
}

func keepSteps(pattern string) error {
	wanted, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	steps = slices.DeleteFunc(steps, func(s step) bool { return !wanted.MatchString(s.title) })
	if len(steps) == 0 {
		return errors.New("no step has such a title")
	}
	return nil
}

func run(stay bool) int {
	signalled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	var scope testbed.Scope
	finished := make(chan error, 1)
	go func() { finished <- scope.Run(func() { play(&scope, stay) }) }()
	select {
	case <-signalled.Done():
		_ = scope.Close() // The interrupted step fails, which needs no report.
		return interrupted
	case err := <-finished:
		if stay && err == nil {
			<-signalled.Done()
		}
	}
	if err := scope.Close(); err != nil {
		fmt.Fprintln(os.Stderr, "\nThe demo failed:", err)
		return 1
	}
	fmt.Println("\nEvery check passed, and everything is cleaned up.")
	return 0
}

func play(t testbed.T, stay bool) {
	fmt.Println("Starting etcd, kube-apiserver, kube-controller-manager and orlop")
	d := start(t)
	for i, step := range steps {
		fmt.Printf("\n%d. %s\n", i+1, step.title)
		if step.run(d); t.Failed() {
			t.FailNow()
		}
	}
	if stay {
		d.printUsage()
	}
}
