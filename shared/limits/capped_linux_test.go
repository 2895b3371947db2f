package limits_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"sinter/shared/limits"
)

const (
	childVariable = "SINTER_TEST_CAPPED"
	// memoryCap is the least memory of a Lambda function that the template allows.
	memoryCap = 512 << 20
)

// inChild runs the calling test again in a process that fails if it ever has more memory resident than this.
func inChild(t *testing.T, bytes uint64, body func()) (output string, err error) {
	if os.Getenv(childVariable) != "" {
		// This only stops a runaway. Address space is no measure of memory: Go takes it in steps of 64 MiB, and never gives it back.
		most := memoryStatus("VmSize") + 2*bytes
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: most, Max: most}))
		debug.SetMemoryLimit(int64(bytes) / 2) // so that garbage does not decide the test
		body()
		require.LessOrEqual(t, memoryStatus("VmHWM")>>20, bytes>>20, "MiB resident at the peak")
		return "", nil
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", pattern)
	// Under cgo, each thread would take a stack and an arena from the cap.
	child.Env = append(os.Environ(), childVariable+"=1", "GOMAXPROCS=2", "MALLOC_ARENA_MAX=1")
	printed, err := child.CombinedOutput()
	if err == nil {
		require.Contains(t, string(printed), "--- PASS: "+t.Name())
	}
	return string(printed), err
}

// memoryStatus returns one of the kernel's figures for this process, in bytes.
func memoryStatus(name string) uint64 {
	_, figure, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), name+":")
	var kibibytes uint64
	must(fmt.Sscan(figure, &kibibytes))
	return kibibytes << 10
}

// capped runs a subtest under the cap.
func capped(t *testing.T, name string, body func(t *testing.T)) { cappedAt(t, name, memoryCap, body) }

func cappedAt(t *testing.T, name string, bytes uint64, body func(t *testing.T)) {
	t.Run(name, func(t *testing.T) {
		output, err := inChild(t, bytes, func() { body(t) })
		require.NoError(t, err, "%.3000s", output)
	})
}

func requireRefused(t *testing.T, limit limits.Limit, err error) {
	t.Helper()
	require.ErrorIs(t, err, limits.ErrExceeded)
	require.ErrorContains(t, err, limit.Refusal().Error())
	require.Less(t, len(err.Error()), 1000)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var hoard []byte

func TestTheCapHolds(t *testing.T) {
	output, err := inChild(t, memoryCap, func() { hoard = slices.Repeat([]byte{1}, memoryCap) })
	require.Error(t, err)
	require.Contains(t, output, "MiB resident at the peak")
}

func TestARunawayIsStopped(t *testing.T) {
	output, err := inChild(t, memoryCap, func() { hoard = make([]byte, 3*memoryCap) })
	require.Error(t, err)
	require.Contains(t, output, "out of memory")
}
