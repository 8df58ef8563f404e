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

// lockCheckout keeps out every other process that would write to the same checkout.
func (t *Tree) lockCheckout(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(t.Locks, 0o700); err != nil {
		return nil, err
	}
	return lockFileAt(ctx, t.checkoutLockFile())
}

// shareCheckout keeps half of another task's apply out of what is read. Unlock may be called twice.
func (t *Tree) shareCheckout(ctx context.Context) (unlock func(), err error) {
	if t.place != "" { // no task writes to a submodule
		return func() {}, nil
	}
	if err := os.MkdirAll(t.Locks, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(t.checkoutLockFile())
	_, err = lock.TryRLockContext(ctx, lockPoll)
	return func() { _ = lock.Unlock() }, err
}

func (t *Tree) checkoutLockFile() string {
	return filepath.Join(t.Locks, digest([]byte(strings.ToLower(t.Root))))
}

func lockFileAt(ctx context.Context, name string) (unlock func(), err error) {
	lock := flock.New(name)
	_, err = lock.TryLockContext(ctx, lockPoll)
	return func() { _ = lock.Unlock() }, err
}
