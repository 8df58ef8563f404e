package dshtest

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
)

// Real reports whether this run is to include the tests that need a real DSH.
func Real() bool { return os.Getenv("DSHBRIDGE_TEST_REAL") == "1" }

// Require is Chosen().Require.
func Require(t testing.TB) {
	t.Helper()
	Chosen().Require(t)
}

// Require skips a test that needs this release, unless the run is Real and DSH_VERSION names no other.
// Then it installs the release if need be, and fails the test if it cannot.
func (r Release) Require(t testing.TB) {
	t.Helper()
	requireReal(t)
	if namedRelease() != "" && namedRelease() != r {
		t.Skipf("it needs DSH %s, and DSH_VERSION is %s", r, namedRelease())
	}
	if _, err := r.install(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func requireReal(t testing.TB) {
	t.Helper()
	if !Real() {
		skipWithNotice(t, "skipping the tests that need a real DSH or a browser: `make test` runs them (it sets DSHBRIDGE_TEST_REAL=1)")
	}
}

var announced sync.Map

// skipWithNotice skips a test, and gives each reason once at the terminal too,
// because go test hides all output of a package that passes.
func skipWithNotice(t testing.TB, reason string) {
	t.Helper()
	if _, again := announced.LoadOrStore(reason, true); !again && !testing.Verbose() {
		device := "/dev/tty"
		if runtime.GOOS == "windows" {
			device = "CONOUT$"
		}
		if terminal, err := os.OpenFile(device, os.O_WRONLY, 0); err == nil {
			fmt.Fprintf(terminal, "%s: %s\n", filepath.Base(os.Args[0]), reason)
			terminal.Close()
		}
	}
	t.Skip(reason)
}
