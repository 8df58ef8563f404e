// Package oldstore keeps tasks as format version 1 did, until tools/store replaces it.
package oldstore

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"dshbridge/internal/atomicfile"
	"dshbridge/tools/worktree"
)

const (
	recordFile  = "task.json"
	stateFile   = "state.json"
	sizeFile    = "size.json"
	deletedFile = "deleted"
	lockFile    = "lock"
	warningFile = "warning.txt"
	copyDir     = "copy"
	closedDir   = "closed"
	lockPoll    = 5 * time.Millisecond
)

// A Task is a tree and its session.
type Task struct {
	*worktree.Tree
	Session string `json:"session,omitempty"`
	store   *Store
	id      string
}

type record struct {
	Version int `json:"version"`
	*Task
}

func (s *Store) task(id string) *Task {
	return &Task{Tree: &worktree.Tree{Dir: s.taskDir(id), Locks: filepath.Join(s.dir, "locks")}, store: s, id: id}
}

func (t *Task) save() error { return writeJSON(t.path(recordFile), record{formatVersion, t}) }

func (t *Task) path(names ...string) string { return filepath.Join(t.Dir, filepath.Join(names...)) }

func exists(name string) bool {
	_, err := os.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// Begin plans and starts a task.
func (s *Store) Begin(ctx context.Context, folder string, isolate bool) (*Task, error) {
	return s.BeginWith(ctx, folder, isolate, worktree.CopyOptions{})
}

// BeginWith is Begin with a say in what a private copy holds.
func (s *Store) BeginWith(ctx context.Context, folder string, isolate bool, options worktree.CopyOptions) (*Task, error) {
	t := s.task(strings.ToLower(rand.Text()[:12]))
	tree, err := worktree.Plan(ctx, t.Dir, t.Locks, folder, isolate, options)
	if err != nil {
		return nil, err
	}
	t.Tree = tree
	if err = t.Start(ctx, options, nil); err == nil {
		err = errors.Join(t.BeginTurn(ctx), t.save())
	}
	if err != nil {
		return nil, errors.Join(err, t.Tree.Remove())
	}
	return t, nil
}

// Recover leaves its warning for TakeWarning.
func (t *Task) Recover(ctx context.Context) error {
	warning, err := t.Tree.Recover(ctx)
	if warning != "" {
		_ = os.WriteFile(t.path(warningFile), []byte(warning), 0o600)
	}
	return err
}

// TakeWarning returns what Recover last did, once.
func (t *Task) TakeWarning() string {
	warning, _ := os.ReadFile(t.path(warningFile))
	if len(warning) > 0 {
		_ = os.Remove(t.path(warningFile))
	}
	return string(warning)
}

// Undo also moves a closed copy back to Workdir.
func (t *Task) Undo(ctx context.Context) (worktree.Undone, error) {
	undone, err := t.Tree.Undo(ctx)
	closing := t.Closing()
	switch {
	case err != nil && (!errors.Is(err, worktree.ErrNothingToUndo) || !t.IsPutAway()):
		return undone, err
	case t.Isolated:
		return undone, t.reopen()
	case closing.State.Closed():
		if closing.State = Discarded; undone.Redone {
			closing.State = Applied
		}
		return undone, t.Close(closing)
	}
	return undone, nil
}

// Fork begins a task in the folder where parent works, whose changes count
// from now. It owns no copy, so it is not Isolated even if parent is.
func (s *Store) Fork(ctx context.Context, parent *Task) (*Task, error) {
	return s.Begin(ctx, parent.Workdir, false)
}

// Bind records the task's session, by which any process can Find it.
func (t *Task) Bind(sessionID string) error {
	t.Session = sessionID
	if err := t.save(); err != nil {
		return err
	}
	name := t.store.sessionFile(sessionID)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(name, []byte(t.id))
}

// Remove deletes the task's record and its copy, applied or not.
func (t *Task) Remove() error {
	if err := t.forget(); err != nil {
		return err
	}
	return t.Tree.Remove()
}

// forget comes first in deleting a task: a half-removed copy must never pass for a task that deleted files.
func (t *Task) forget() error {
	if os.Rename(t.path(recordFile), t.path(deletedFile)) != nil { // as it may on a full disk
		if err := os.Remove(t.path(recordFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	session := t.store.sessionFile(t.Session)
	if id, _ := atomicfile.Read(session); string(id) == t.id {
		_ = os.Remove(session) // Find ignores one that is left
	}
	return nil
}

// IsRemoved reports whether the task has been deleted since it was read.
func (t *Task) IsRemoved() bool { return !exists(t.path(recordFile)) }

// Lock keeps every other close, undo, refresh and prompt out of the task, in all processes.
func (t *Task) Lock(ctx context.Context) (unlock func(), err error) {
	return lockFileAt(ctx, t.path(lockFile))
}

// LockShared waits for whoever holds Lock, and keeps the next one out.
func (t *Task) LockShared(ctx context.Context) (unlock func(), err error) {
	lock := flock.New(t.path(lockFile))
	_, err = lock.TryRLockContext(ctx, lockPoll)
	return func() { _ = lock.Unlock() }, err
}

// tryLock does not wait. Try is flock's TryLock or TryRLock.
func (t *Task) tryLock(try func(*flock.Flock) (bool, error)) (unlock func(), locked bool) {
	lock := flock.New(t.path(lockFile))
	locked, _ = try(lock)
	return func() { _ = lock.Unlock() }, locked
}

func lockFileAt(ctx context.Context, name string) (unlock func(), err error) {
	lock := flock.New(name)
	_, err = lock.TryLockContext(ctx, lockPoll)
	return func() { _ = lock.Unlock() }, err
}

// below returns path relative to folder, with slashes, if it lies within it.
func below(folder, path string) (string, bool) {
	rel, err := filepath.Rel(folder, path)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}
