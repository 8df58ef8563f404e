package supervise

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"dshbridge/internal/detach"
	"dshbridge/internal/pause"
	"dshbridge/internal/versioned"
	"dshbridge/tools/remedy"
	"dshbridge/tools/store"
)

// The files in the state folder's supervisor folder.
const (
	runningLock = "running.lock" // held by the supervisor, so there is never more than one
	startLock   = "start.lock"   // held by a bridge that starts it
	infoFile    = "supervisor.json"
	leaveFile   = "leave" // asks it to give way
	logFile     = "log"
)

const (
	lockPoll    = 2 * time.Millisecond
	startWithin = 30 * time.Second // a virus scanner can take that long over a new binary
	keepEvery   = time.Second
	largestLog  = 1 << 20
)

var infoFormat = versioned.Format{Version: 1}

// Info describes the supervisor that runs.
type Info struct {
	versioned.Header
	PID     int       `json:"pid"`
	Release string    `json:"release"`
	Built   time.Time `json:"built"` // the time of its binary
	Since   time.Time `json:"since"`
}

func processFile(s *store.Store, name string) string { return filepath.Join(s.Dir, "supervisor", name) }

// LogPath is where the supervisor of a state folder writes its log.
func LogPath(s *store.Store) string { return processFile(s, logFile) }

// builtAt is the time of this program's file, by which the newer of two is known.
func builtAt() time.Time {
	path, _ := os.Executable()
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Run supervises until there is nothing to do, the state folder is gone, or a newer binary takes
// over. It returns at once if another supervisor runs.
func (s *Supervisor) Run(ctx context.Context, release string) error {
	if err := os.MkdirAll(processFile(s.Store, ""), 0o700); err != nil {
		return err
	}
	info := Info{PID: os.Getpid(), Release: release, Built: builtAt(), Since: time.Now()}
	for {
		gaveWay, err := s.runLocked(ctx, info)
		// A caller that gave it work just before the lock was released has started no other.
		if gaveWay || err != nil || ctx.Err() != nil || !s.Store.IsWoken() {
			return err
		}
	}
}

func (s *Supervisor) runLocked(ctx context.Context, info Info) (gaveWay bool, err error) {
	lock := flock.New(processFile(s.Store, runningLock))
	trying, cancel := context.WithTimeout(ctx, time.Second) // a bridge holds it for a moment, to see whether it is free
	defer cancel()
	if _, err := lock.TryLockContext(trying, lockPoll); errors.Is(err, context.DeadlineExceeded) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	defer func() { _ = lock.Unlock() }()
	_ = os.Remove(processFile(s.Store, leaveFile))
	_ = os.Remove(processFile(s.Store, infoFile)) // of any version, since its writer is gone
	if err := infoFormat.Write(processFile(s.Store, infoFile), &info); err != nil {
		return false, err
	}
	s.work(ctx, func() bool {
		var stored Info
		lostFolder := infoFormat.Read(processFile(s.Store, infoFile), &stored) != nil || stored.PID != info.PID
		_, err := os.Stat(processFile(s.Store, leaveFile))
		gaveWay = lostFolder || err == nil
		return gaveWay
	})
	return gaveWay, nil
}

// Running describes the supervisor of a state folder, if one runs.
func Running(s *store.Store) (info Info, runs bool) {
	if _, err := os.Stat(processFile(s, runningLock)); err != nil {
		return info, false
	}
	lock := flock.New(processFile(s, runningLock))
	free, err := lock.TryRLock()
	_ = lock.Unlock()
	if free || err != nil {
		return info, false
	}
	if errors.Is(infoFormat.Read(processFile(s, infoFile), &info), versioned.ErrNewer) {
		info.Built = time.Time{}
	}
	return info, true
}

// A Launcher makes sure that a state folder has its supervisor.
type Launcher struct {
	Store *store.Store
	// Start starts one, and returns a channel that is closed if it exits. By default it is this program, detached.
	Start func() (exited <-chan struct{}, err error)
}

// Ensure returns once a supervisor runs whose binary is at least as new as this one.
func (l Launcher) Ensure(ctx context.Context) error {
	if l.isCurrent() {
		return nil
	}
	waiting, cancel := context.WithTimeout(ctx, startWithin)
	defer cancel()
	err := l.launch(waiting)
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return remedy.New(remedy.CodeNoSupervisor, "", "the supervisor, which keeps tasks within their limits, could not be started (%v). "+
		"Its log is %s, and `dshbridge doctor` tries it.", err, LogPath(l.Store))
}

func (l Launcher) isCurrent() bool {
	info, runs := Running(l.Store)
	return runs && (info.Built.IsZero() || !builtAt().After(info.Built))
}

func (l Launcher) launch(ctx context.Context) error {
	if err := os.MkdirAll(processFile(l.Store, ""), 0o700); err != nil {
		return err
	}
	lock := flock.New(processFile(l.Store, startLock))
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	var exited <-chan struct{}
	for !l.isCurrent() {
		var err error
		_, olderRuns := Running(l.Store)
		switch {
		case exited != nil:
		case olderRuns:
			err = os.WriteFile(processFile(l.Store, leaveFile), nil, 0o600)
		case l.Start != nil:
			exited, err = l.Start()
		default:
			exited, err = l.startProcess()
		}
		if err != nil {
			return err
		}
		select {
		case <-exited:
			if !l.isCurrent() {
				return errors.New("it exited at once")
			}
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(lockPoll):
		}
	}
	return nil
}

func (l Launcher) startProcess() (<-chan struct{}, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(LogPath(l.Store)); err == nil && info.Size() > largestLog {
		_ = os.Remove(LogPath(l.Store))
	}
	log, err := os.OpenFile(LogPath(l.Store), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd, err := detach.Start(func() *exec.Cmd {
		cmd := exec.Command(program, "supervise", "--state-dir", l.Store.Dir)
		// Each task has its own settings, and the address may hold a token.
		cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
			return strings.HasPrefix(variable, "DSH_") && !strings.HasPrefix(variable, "DSH_MCP_LOG=")
		})
		cmd.Dir = filepath.VolumeName(program) + string(filepath.Separator) // so that it holds no folder of the user's
		cmd.Stderr = log
		return cmd
	})
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", program, err)
	}
	exited := make(chan struct{})
	go func() { // ends with that process, or with this one
		_ = cmd.Wait()
		close(exited)
	}()
	return exited, nil
}

// Keep starts a supervisor whenever a task has work and none runs, until ctx ends.
func (l Launcher) Keep(ctx context.Context) {
	for {
		if l.Store.HasWork() {
			_ = l.Ensure(ctx) // whoever gives a task work is told
		}
		if pause.For(ctx, keepEvery) != nil {
			return
		}
	}
}
