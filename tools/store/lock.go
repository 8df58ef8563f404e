package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"dshbridge/tools/worktree"
)

const lockPoll = 2 * time.Millisecond

// ErrDeleted means that a task is no longer there.
var ErrDeleted = errors.New("the task has been deleted")

// Held is a record that no other call or process can change until it is released.
type Held struct {
	*Record
	store *Store
	lock  *flock.Flock
}

func lockOf(dir string) *flock.Flock { return flock.New(filepath.Join(dir, lockFile)) }

// Hold waits for a task's lock, and reads its record again. The system releases the lock if the process dies.
func (s *Store) Hold(ctx context.Context, r *Record) (*Held, error) {
	if r.LimitsOnly && r.conversion != nil {
		return s.HoldLimits(ctx, r.Session)
	}
	lock := lockOf(r.Tree.Dir)
	_, lockErr := lock.TryLockContext(ctx, lockPoll)
	now, err := s.Reload(r)
	switch {
	case err != nil:
	case now == nil:
		err = ErrDeleted
	case !worktree.IsDiskFull(lockErr): // on a full disk nobody else has the lock's file either
		err = lockErr
	}
	if err != nil {
		_ = lock.Unlock()
		return nil, err
	}
	return &Held{now, s, lock}, nil
}

// Save stores the record.
func (h *Held) Save() error { return h.store.write(h.Record) }

// SaveWork stores a record that has new work for the supervisor, and wakes that.
func (h *Held) SaveWork() error {
	// Marked first, so that a kill cannot leave work that no supervisor will find.
	if err := h.store.markActive(h.Record); err != nil {
		return err
	}
	if err := h.Save(); err != nil {
		return err
	}
	return h.store.Wake(h.Record)
}

// Release gives the lock up. It may be called twice.
func (h *Held) Release() { _ = h.lock.Unlock() }

// Update changes a record under its lock, and returns it as it was stored.
func (s *Store) Update(ctx context.Context, r *Record, change func(*Record)) (*Record, error) {
	held, err := s.Hold(ctx, r)
	if err != nil {
		return nil, err
	}
	defer held.Release()
	change(held.Record)
	return held.Record, held.Save()
}

// Share waits for whoever holds a task, and keeps the next one out, so that its files can be read.
func (s *Store) Share(ctx context.Context, r *Record) (release func(), err error) {
	lock := lockOf(r.Tree.Dir)
	_, err = lock.TryRLockContext(ctx, lockPoll)
	if err != nil && ctx.Err() == nil { // the folder is gone, full or read-only, so nobody is changing it
		err = nil
	}
	return func() { _ = lock.Unlock() }, err
}

// IsHeld reports whether some call is changing a task at this moment.
func (s *Store) IsHeld(r *Record) bool {
	lock := lockOf(r.Tree.Dir)
	free, err := lock.TryRLock()
	_ = lock.Unlock()
	return !free && err == nil
}

// HoldLimits is Hold for a session that is no task, whose record it makes if there is none.
func (s *Store) HoldLimits(ctx context.Context, session string) (*Held, error) {
	r := s.newLimitsRecord(session)
	if err := os.MkdirAll(r.Tree.Dir, 0o700); err != nil {
		return nil, err
	}
	lock := lockOf(r.Tree.Dir)
	_, err := lock.TryLockContext(ctx, lockPoll)
	if err != nil {
		return nil, err
	}
	stored, err := s.load(r.Tree.Dir)
	if stored == nil && err == nil {
		stored, err = s.migrateLimits(session)
	}
	if stored == nil && err == nil {
		stored = r
		err = s.Create(r)
	}
	if err != nil {
		_ = lock.Unlock()
		return nil, err
	}
	return &Held{stored, s, lock}, nil
}

// newLimitsRecord names the folder after the session, so that two bridges make the same one.
func (s *Store) newLimitsRecord(session string) *Record {
	return &Record{
		Session: session, Created: time.Now(), LimitsOnly: true, Closing: Closing{State: Open},
		Tree: worktree.Tree{Dir: s.work("tasks", "limits-"+Digest(session)[:32])},
	}
}
