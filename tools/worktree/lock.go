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
	return lockFileAt(ctx, filepath.Join(t.Locks, digest([]byte(strings.ToLower(t.Root)))))
}

func lockFileAt(ctx context.Context, name string) (unlock func(), err error) {
	lock := flock.New(name)
	_, err = lock.TryLockContext(ctx, lockPoll)
	return func() { _ = lock.Unlock() }, err
}
