package limits_test

import (
	"os"
	"os/exec"
	"regexp"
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

// inChild runs the calling test again in a process that dies if it takes more memory than this.
func inChild(t *testing.T, bytes uint64, body func()) (output string, err error) {
	if os.Getenv(childVariable) != "" {
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: bytes, Max: bytes}))
		body()
		return "", nil
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", pattern)
	// Each thread's stack counts against the cap.
	child.Env = append(os.Environ(), childVariable+"=1", "GOMAXPROCS=2")
	printed, err := child.CombinedOutput()
	if err == nil {
		require.Contains(t, string(printed), "--- PASS: "+t.Name())
	}
	return string(printed), err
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
	output, err := inChild(t, memoryCap, func() { hoard = make([]byte, memoryCap) })
	require.Error(t, err)
	require.Regexp(t, "out of memory|cannot allocate memory", output)
}
