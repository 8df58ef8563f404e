package store

import (
	"context"
	"os"
	"path/filepath"
	"time"
)

// Two folders of empty files, each named after a task, tell the supervisor what to look at.
const (
	activeDir = "active" // the tasks that have work, for a supervisor that starts
	wakeDir   = "wake"   // the tasks that have changed, for one that runs
)

func (s *Store) mark(dir string, r *Record) error {
	if r.Earlier != nil && !r.IsAdopted() {
		return nil
	}
	if err := os.MkdirAll(s.work(dir), 0o700); err != nil {
		return err
	}
	return os.WriteFile(s.work(dir, filepath.Base(r.Tree.Dir)), nil, 0o600)
}

func (s *Store) markActive(r *Record) error { return s.mark(activeDir, r) }

// Wake has the supervisor look at a task.
func (s *Store) Wake(r *Record) error { return s.mark(wakeDir, r) }

// MarkIdle says that the task has no work left.
func (h *Held) MarkIdle() { _ = os.Remove(h.store.work(activeDir, filepath.Base(h.Tree.Dir))) }

// HasWork reports whether any task needs the supervisor.
func (s *Store) HasWork() bool { return len(s.marked(activeDir))+len(s.marked(wakeDir)) > 0 }

// IsWoken reports whether a task has been woken since the supervisor last looked.
func (s *Store) IsWoken() bool { return len(s.marked(wakeDir)) > 0 }

// Active returns the tasks that have work.
func (s *Store) Active() (tasks []*Record) {
	for _, id := range s.marked(activeDir) {
		r, _ := s.load(s.dirOf(id))
		if r == nil { // deleted, or of a later release, whose supervisor is woken by its own bridges
			_ = os.Remove(s.work(activeDir, id))
			continue
		}
		tasks = append(tasks, r)
	}
	return tasks
}

// TakeWoken returns the tasks that were woken since the last call. They count as active from now on.
func (s *Store) TakeWoken() (tasks []*Record) {
	for _, id := range s.marked(wakeDir) {
		r, _ := s.load(s.dirOf(id))
		if r != nil {
			_ = s.markActive(r) // without the mark, only a kill would lose sight of the task
			tasks = append(tasks, r)
		}
		_ = os.Remove(s.work(wakeDir, id))
	}
	return tasks
}

func (s *Store) marked(dir string) (ids []string) {
	entries, _ := os.ReadDir(s.work(dir))
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

// AwaitChange returns once a record has been saved again or deleted, or ctx has ended. It looks often
// at first, since most changes follow the last one closely, and at least once in slowest.
func (s *Store) AwaitChange(ctx context.Context, r *Record, slowest time.Duration) {
	for start := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(lockPoll+time.Since(start)/32, slowest)):
		}
		now, _ := s.Reload(r)
		if now == nil || now.Revision != r.Revision {
			return
		}
	}
}
