package oldstore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"dshbridge/tools/internal/disk"
)

// DefaultKeepDays is how long a closed task is kept, unless the user says otherwise.
const DefaultKeepDays = 7

const (
	day = 24 * time.Hour
	// keepUnused is how long an open task without a copy outlives its last use.
	keepUnused = 30 * day
)

// maxClosedBytes is the size past which the oldest closed tasks go early.
var maxClosedBytes int64 = 5 << 30

// Expire deletes the closed tasks whose time is up, the oldest of the rest while they take more
// than 5 GiB, and long-unused tasks without a copy. What it cannot finish, the next call does.
func (s *Store) Expire(ctx context.Context) {
	var closed []*Task
	for _, id := range s.ids() {
		t, err := s.load(id)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, fs.ErrNotExist) && (exists(filepath.Join(s.taskDir(id), deletedFile)) || s.isUnused(id)):
			_ = s.task(id).Tree.Remove()
		case err != nil:
		case t.isExpired():
			_ = t.RemoveIfExpired()
		case t.State().Closed():
			closed = append(closed, t)
		case !t.Isolated && s.isUnused(id):
			_ = t.Remove()
		}
	}
	slices.SortFunc(closed, func(a, b *Task) int { return b.StateTime().Compare(a.StateTime()) })
	if len(closed) == 0 || !closed[len(closed)-1].closedFor(1) {
		return
	}
	var total int64
	for _, t := range closed {
		if total += t.closedSize(ctx); total > maxClosedBytes && ctx.Err() == nil {
			_, _ = t.removeIf(func() bool { return t.closedFor(1) })
		}
	}
}

// Prune deletes every closed task that no call is using, and returns the bytes that this freed.
func (s *Store) Prune(ctx context.Context) (freed int64, err error) {
	for _, id := range s.ids() {
		if t, unreadable := s.load(id); unreadable == nil && t.State().Closed() && ctx.Err() == nil {
			size := t.Size(ctx)
			removed, failed := t.removeIf(func() bool { return t.State().Closed() })
			if err = errors.Join(err, failed); removed {
				freed += size
			}
		}
	}
	s.Expire(ctx)
	return freed, errors.Join(err, ctx.Err())
}

// RemoveIfExpired deletes a closed task whose time is up, unless a call is using it.
func (t *Task) RemoveIfExpired() (err error) {
	if t.isExpired() {
		_, err = t.removeIf(t.isExpired)
	}
	return err
}

func (t *Task) isExpired() bool { return t.closedFor(t.Closing().KeepDays) }

func (t *Task) closedFor(days int) bool {
	return t.State().Closed() && max(time.Since(t.StateTime()).Hours(), 0)/24 >= float64(days)
}

// isUnused reports whether a task's folder holds no copy and has long been left alone. Its links
// keep the user's old packs on disk.
func (s *Store) isUnused(id string) bool {
	dir := s.taskDir(id)
	info, err := os.Stat(dir)
	return err == nil && time.Since(info.ModTime()) >= keepUnused && !disk.Exists(filepath.Join(dir, copyDir))
}

// removeIf deletes the task if it is not in use and still meets a condition. One whose undo was cut
// short stays, since it alone can mend the checkout.
func (t *Task) removeIf(condition func() bool) (removed bool, err error) {
	unlock, locked := t.tryLock((*flock.Flock).TryLock)
	if !locked {
		return false, nil
	}
	if removed = condition() && !t.IsInterrupted(); removed {
		err = t.forget()
	}
	unlock()
	if removed && err == nil {
		err = t.Tree.Remove()
	}
	return removed && err == nil, err
}

// closedSize measures a task once for each time that it is closed.
func (t *Task) closedSize(ctx context.Context) int64 {
	var known struct {
		Version int       `json:"version"`
		Closed  time.Time `json:"closed"`
		Bytes   int64     `json:"bytes"`
	}
	if readJSON(t.path(sizeFile), &known) != nil || !known.Closed.Equal(t.StateTime()) {
		known.Version, known.Closed, known.Bytes = formatVersion, t.StateTime(), t.Size(ctx)
		if ctx.Err() == nil {
			_ = writeJSON(t.path(sizeFile), known) // a failure only costs time
		}
	}
	return known.Bytes
}

func sizeOf(ctx context.Context, folder string) (size int64) {
	_ = filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return ctx.Err()
	})
	return size
}
