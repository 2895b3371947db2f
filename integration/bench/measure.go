package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// cost is CPU seconds, wall seconds and peak MiB.
type cost [3]float64

// measure runs a command, and decodes the JSON that it prints into result unless that is nil.
func measure(result any, command ...string) (cost, error) {
	var problems bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = &problems
	began := time.Now()
	output, err := cmd.Output()
	if err == nil && result != nil {
		err = json.Unmarshal(output, result)
	}
	if err != nil {
		return cost{}, fmt.Errorf("%v: %w\n%s", command, err, &problems)
	}
	state := cmd.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / (1 << 10)
	if runtime.GOOS == "darwin" { // bytes there, KiB on Linux
		peak /= 1 << 10
	}
	return cost{(state.UserTime() + state.SystemTime()).Seconds(), time.Since(began).Seconds(), peak}, nil
}

// measureApart measures from a new, small process, whose memory does not count towards the command's.
func measureApart(command ...string) (c cost, err error) {
	_, err = measure(&c, append([]string{os.Args[0], "measure"}, command...)...)
	return c, err
}

func median(costs []cost) (m cost) {
	for i := range m {
		slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a[i], b[i]) })
		m[i] = costs[len(costs)/2][i]
	}
	return m
}
