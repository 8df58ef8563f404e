package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const lockPoll = 5 * time.Millisecond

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

// lockCheckout keeps out every other process that would write to the same checkout.
func (t *Task) lockCheckout(ctx context.Context) (unlock func(), err error) {
	dir := filepath.Join(t.store.dir, "locks")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return lockFileAt(ctx, filepath.Join(dir, digest([]byte(strings.ToLower(t.root)))))
}

func lockFileAt(ctx context.Context, name string) (unlock func(), err error) {
	lock := flock.New(name)
	_, err = lock.TryLockContext(ctx, lockPoll)
	return func() { _ = lock.Unlock() }, err
}
