// Package rig is the vocabulary of the tests that drive the built bridge as a client would.
// It knows the bridge by its documented names alone, and imports none of its code.
package rig

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"dshbridge/dsh/dshtest"
	"dshbridge/dsh/dshtest/remotehost"
)

// WaitLimit bounds every wait for something that should happen.
const WaitLimit = 90 * time.Second

var shared struct {
	sync.Once
	host *dshtest.Host
	err  error

	supervisor atomic.Value // the Supervisor of host's state folder
	watches    sync.Map     // the tests and supervisors that EndWith has been given

	imitation *remotehost.Host // behind host, if it is imitated
}

// Shared is the DSH of all the tests in a package that leave it running and its settings alone.
func Shared(t *testing.T) *dshtest.Host {
	t.Helper()
	if imitated {
		shared.Do(func() { shared.host, shared.err = startSharedImitation() })
	} else {
		dshtest.Require(t)
		shared.Do(func() { shared.host, shared.err = dshtest.Start(context.Background()) })
	}
	Must(t, shared.err)
	shared.supervisor.Store(supervisorOf(shared.host.BridgeEnv(), nil))
	return shared.host
}

// Main runs a package's tests, and ends their shared supervisor and DSH.
func Main(m *testing.M) {
	m.Run()
	if supervisor, known := shared.supervisor.Load().(Supervisor); known {
		supervisor.Kill()
	}
	if shared.imitation != nil {
		shared.imitation.Close()
	}
	if shared.host != nil {
		shared.host.Close()
	}
	if shared.imitation != nil && len(shared.imitation.Observed().Misuse) > 0 {
		log.Fatalf("the wire was misused: %q", shared.imitation.Observed().Misuse)
	}
}

// ClassicOnly skips a test on the remote wire, and says what it needs of DSH 0.1.
func ClassicOnly(t *testing.T, host *dshtest.Host, what string) {
	t.Helper()
	if host.Remote {
		t.Skipf("it needs the classic wire, for %s", what)
	}
}

// Must ends the test at an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Same fails the test unless two values are equal.
func Same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%.3000s", what, diff)
	}
}

// Mentions fails the test unless a text has all the words.
func Mentions(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("want %q in: %.3000s", word, text)
		}
	}
}

// Omits fails the test if a text has any of the words.
func Omits(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Errorf("want no %q in: %.3000s", word, text)
		}
	}
}

// Until waits for a condition.
func Until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(WaitLimit); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Exists reports whether there is a file or folder at the joined path.
func Exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}

// JSON encodes a value that is fit for it.
func JSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// WriteProgram writes a file that can be run at once.
func WriteProgram(t *testing.T, path string, content []byte) {
	t.Helper()
	// A child that another test starts meanwhile would hold the file open for writing.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Must(t, os.WriteFile(path, content, 0o755))
}
