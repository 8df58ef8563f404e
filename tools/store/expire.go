package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dshbridge/tools/internal/folder"
	"dshbridge/tools/worktree"
)

const (
	// DefaultKeepDays is how long a closed task is kept, unless the user says otherwise.
	DefaultKeepDays = 7

	day = 24 * time.Hour
	// keepUnused is how long an open task without a copy outlives its last use. Its links keep the user's old packs on disk.
	keepUnused = 30 * day
)

// Expire deletes the closed tasks whose time is up, the oldest of the rest while they take more than
// mostBytes, and long-unused tasks without a copy. It returns what the closed ones still take.
// What it cannot finish, the next call does.
func (s *Store) Expire(ctx context.Context, mostBytes int64) (closedBytes int64) {
	var closed []*Record
	for _, dir := range s.dirs() {
		r, err := s.load(dir)
		switch {
		case ctx.Err() != nil:
			return 0
		case err != nil:
		case r == nil:
			removeLeftover(dir)
		case r.IsExpired():
			_, _ = s.RemoveIf(r, (*Record).IsExpired)
		case r.IsClosed():
			closed = append(closed, r)
		}
	}
	slices.SortFunc(closed, func(a, b *Record) int { return b.Closing.At.Compare(a.Closing.At) })
	for _, r := range closed {
		bytes := s.closedSize(ctx, r)
		removed := false
		if closedBytes+bytes > mostBytes {
			removed, _ = s.RemoveIf(r, func(r *Record) bool { return r.isClosedFor(1) })
		}
		if !removed {
			closedBytes += bytes
		}
	}
	s.expireNames(ctx)
	return closedBytes
}

// IsExpired reports whether a task's time is up.
func (r *Record) IsExpired() bool {
	if r.IsClosed() && r.Landing != nil && !r.Landing.Told { // its caller has yet to hear that it landed
		return r.isClosedFor(max(r.Closing.KeepDays, 1))
	}
	if r.IsClosed() {
		return r.isClosedFor(r.Closing.KeepDays)
	}
	hasWork := r.Tree.Isolated && (r.Started || len(r.Prompts) > 0)
	return !hasWork && time.Since(r.UpdatedAt()) >= keepUnused
}

func (r *Record) isClosedFor(days int) bool {
	return r.IsClosed() && max(time.Since(r.Closing.At).Hours(), 0)/24 >= float64(days)
}

// removeLeftover deletes a folder without a record, whose deletion or creation was cut short.
func removeLeftover(dir string) {
	_, err := os.Stat(filepath.Join(dir, deletedFile))
	wasDeleted := err == nil
	info, err := os.Stat(dir)
	isOld := err == nil && time.Since(info.ModTime()) >= keepUnused
	if wasDeleted || isOld && !folder.Exists(filepath.Join(dir, "copy")) {
		_ = (&worktree.Tree{Dir: dir}).Remove()
	}
}

// closedSize measures a task once for each time that it is closed.
func (s *Store) closedSize(ctx context.Context, r *Record) int64 {
	if r.Closing.Bytes > 0 {
		return r.Closing.Bytes
	}
	bytes := r.Tree.Size(ctx)
	_, _ = s.Update(ctx, r, func(now *Record) { // a failure only costs time
		if now.Closing.At.Equal(r.Closing.At) && ctx.Err() == nil {
			now.Closing.Bytes = bytes
		}
	})
	return bytes
}

// RemoveIf deletes a task that no call or landing is using, if it meets a condition. One whose write was cut
// short stays, since it alone can mend the checkout.
func (s *Store) RemoveIf(r *Record, condition func(*Record) bool) (removed bool, err error) {
	lock := lockOf(r.Tree.Dir)
	if locked, _ := lock.TryLock(); !locked {
		return false, nil
	}
	defer func() { _ = lock.Unlock() }()
	r, err = s.Reload(r)
	if r == nil || !condition(r) || r.IsLanding() || r.Tree.IsInterrupted() {
		return false, err
	}
	err = (&Held{r, s, lock}).Remove()
	return err == nil, err
}

// Remove deletes the task with its copy, applied or not, and releases it.
func (h *Held) Remove() error {
	hadCopy := h.Tree.Isolated && h.Session != ""
	var noteErr error
	if hadCopy {
		noteErr = h.store.noteDeletedCopy(h.Record)
	}
	if noteErr != nil && !worktree.IsDiskFull(noteErr) {
		return noteErr
	}
	// The record goes first: a half-removed copy must never pass for a task that deleted files.
	record := filepath.Join(h.Tree.Dir, recordFile)
	if os.Rename(record, filepath.Join(h.Tree.Dir, deletedFile)) != nil { // as it may on a full disk
		if err := os.Remove(record); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	h.MarkIdle()
	_ = os.Remove(h.store.indexFile(h.Session)) // Find ignores one that is left
	h.Release()                                 // or Windows cannot delete the lock's file
	err := h.Tree.Remove()
	if noteErr != nil {
		_ = h.store.noteDeletedCopy(h.Record) // there may be room now
	}
	return err
}
