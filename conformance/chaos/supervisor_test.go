package chaos

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"

	"dshbridge/conformance/internal/rig"
	"dshbridge/dsh/dshtest"
	"dshbridge/tools/store"
	"dshbridge/tools/supervise"
)

// binaryAsOldAsTheTest copies the bridge, so that its supervisor and the one in this process
// do not give way to each other. After a kill, either may come next.
func binaryAsOldAsTheTest(t *testing.T) string {
	built, err := dshtest.Binary(t.Context())
	rig.Must(t, err)
	content, err := os.ReadFile(built)
	rig.Must(t, err)
	binary := filepath.Join(t.TempDir(), filepath.Base(built))
	rig.WriteProgram(t, binary, content)
	test, err := os.Executable()
	rig.Must(t, err)
	info, err := os.Stat(test)
	rig.Must(t, err)
	rig.Must(t, os.Chtimes(binary, info.ModTime(), info.ModTime()))
	return binary
}

// ownSupervisors are those that run in this process, where the race detector sees them.
type ownSupervisors struct {
	starts  atomic.Int64 // of either kind
	running sync.WaitGroup

	mu      sync.Mutex
	cancels []context.CancelFunc
}

// startSupervisor is for the bridge in this process, which is nearly always the first to miss one.
func (r *run) startSupervisor() (exited <-chan struct{}, err error) {
	if r.own.starts.Add(1)%2 == 0 {
		return r.startOwnSupervisor(), nil
	}
	log, err := os.OpenFile(supervise.LogPath(&store.Store{Dir: r.stateDir}), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(r.binary, "supervise")
	cmd.Env = r.env()
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait() // It is killed, at the latest after the test.
	}()
	return done, nil
}

func (r *run) startOwnSupervisor() (exited <-chan struct{}) {
	ctx, cancel := context.WithCancel(r.t.Context())
	r.own.mu.Lock()
	defer r.own.mu.Unlock()
	r.own.cancels = append(r.own.cancels, cancel)
	supervisor := &supervise.Supervisor{Store: &store.Store{Dir: r.stateDir}, Log: zerolog.Nop(), Connect: r.servicesAt}
	done := make(chan struct{})
	r.own.running.Go(func() {
		defer close(done)
		if err := supervisor.Run(ctx, "chaos"); err != nil && ctx.Err() == nil {
			r.complain("a supervisor failed", err)
		}
	})
	return done
}

// endSupervisor kills the one that runs, or stops it if it is in this process.
func (r *run) endSupervisor() {
	if r.supervisor.Pid() != os.Getpid() {
		if r.supervisor.Kill() {
			r.count(supervisorKilled)
		}
		return
	}
	r.own.mu.Lock()
	defer r.own.mu.Unlock()
	for _, cancel := range r.own.cancels {
		cancel()
	}
	r.count(supervisorStopped)
}
