package main

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/orlop-storage/orlop/tools/internal/testbed"
)

// load is the CPU-seconds of the benchmark and of all that it has started, by program.
// It shows whose work makes one side of a comparison slower.
type load map[string]float64

const (
	ownProgram   = "bench"
	orlopProgram = "orlop"
)

func readLoad(t testbed.T) load {
	processes, err := testbed.Processes()
	testbed.Must(t, err)
	parents := map[int]int{}
	for _, p := range processes {
		parents[p.PID] = p.Parent
	}
	spent, self := load{}, os.Getpid()
	for _, p := range processes {
		name := filepath.Base(p.Program)
		switch {
		case p.PID == self:
			name = ownProgram
		case p.Parent != self && parents[p.Parent] != self:
			continue
		case strings.HasPrefix(name, orlopProgram+"-provider-"):
			name = "plugin"
		case name == "node":
			name = "Azurite"
		}
		if process, err := procfs.NewProc(p.PID); err == nil {
			stat, _ := process.Stat() // One that has ended meanwhile counts nothing.
			spent[name] += stat.CPUTime()
		}
	}
	return spent
}

// loadOf returns what each program spends during work.
func loadOf(t testbed.T, work func()) load {
	before := readLoad(t)
	work()
	spent := readLoad(t)
	for name := range spent {
		spent[name] -= before[name]
	}
	return spent
}

// addTo files the load among a measure's readings, as that of one side.
func (l load) addTo(readings map[string]samples, side string) {
	for name, seconds := range l {
		key := "CPU of " + name + " " + side + ", s"
		readings[key] = append(readings[key], seconds)
	}
}
