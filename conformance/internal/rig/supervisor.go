package rig

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// roomForAll keeps the tasks of tests that share a state folder from queueing behind one another.
const roomForAll = "DSH_MCP_JOBS=1000"

// A Supervisor stands for whichever process supervises a state folder.
type Supervisor struct{ StateDir string }

// supervisorOf finds the state folder of a bridge that is started in this way.
func supervisorOf(env, args []string) (s Supervisor) {
	for _, setting := range slices.Concat(env, args) {
		name, value, _ := strings.Cut(setting, "=")
		if value != "" && (name == "DSH_MCP_HOME" || name == "--state-dir") {
			s.StateDir = value
		}
	}
	if i := slices.Index(args, "--state-dir"); i >= 0 {
		s.StateDir = args[i+1]
	}
	return s
}

func (s Supervisor) file(name string) string { return filepath.Join(s.StateDir, "supervisor", name) }

// Pid is 0 if none runs. It goes by the lock, since the id of a process that has left may be another's by now.
func (s Supervisor) Pid() int {
	lock := flock.New(s.file("running.lock"), flock.SetFlag(os.O_RDONLY))
	isFree, err := lock.TryRLock()
	_ = lock.Unlock()
	if isFree || err != nil {
		return 0
	}
	var info struct{ Pid int }
	text, _ := os.ReadFile(s.file("supervisor.json")) // It may not be written yet.
	_ = json.Unmarshal(text, &info)
	return info.Pid
}

// Kill ends the one that runs as a crash would, and reports whether there was one.
// It spares one that runs within the test itself.
func (s Supervisor) Kill() bool {
	pid := s.Pid()
	if pid == 0 || pid == os.Getpid() {
		return false
	}
	process, err := os.FindProcess(pid)
	if err != nil || process.Kill() != nil {
		return false
	}
	_ = process.Release()
	for deadline := time.Now().Add(WaitLimit); s.Pid() == pid && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	return true
}

// Log is what the folder's supervisors have logged.
func (s Supervisor) Log() string {
	text, _ := os.ReadFile(s.file("log")) // None may have run.
	return string(text)
}

// EndWith ends the supervisor after a test, and shows its log if that has failed.
// The one that all tests share is left to Main.
func (s Supervisor) EndWith(t *testing.T) {
	type watch struct {
		t *testing.T
		s Supervisor
	}
	if _, again := shared.watches.LoadOrStore(watch{t, s}, true); again {
		return
	}
	before := s.Log()
	t.Cleanup(func() {
		if log := strings.TrimPrefix(s.Log(), before); t.Failed() && log != "" {
			t.Logf("the supervisor's log ends:\n%s", log[max(0, len(log)-4000):])
		}
		if shared.supervisor.Load() != s {
			s.Kill()
		}
	})
}
