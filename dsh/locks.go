package dsh

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/rogpeppe/go-internal/robustio"
)

const (
	lockRetry = 5 * time.Millisecond
	// slowCall is longer than a lock is usually held, and than a DSH that is down takes to fail.
	slowCall = 500 * time.Millisecond
	// retiredWithin is how long Windows may refuse to open a lock's file because Retire is removing it.
	retiredWithin = 2 * time.Second
)

// A Lock keeps the user's other bridge processes, and other calls in this one, out of something.
type Lock struct{ file *flock.Flock }

// Lock waits for the lock of a name. The system releases it if the process dies.
func (c *Client) Lock(ctx context.Context, name string) (Lock, error) {
	return c.lock(ctx, name, (*flock.Flock).TryLockContext)
}

func (c *Client) lock(ctx context.Context, name string, try func(*flock.Flock, context.Context, time.Duration) (bool, error)) (Lock, error) {
	sum := sha256.Sum256([]byte(name))
	file := flock.New(filepath.Join(c.options.LockDir, fmt.Sprintf("%x", sum[:12])))
	ctx, stop := c.UntilFrozen(ctx)
	defer stop()
	waiting, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	err := os.MkdirAll(c.options.LockDir, 0o700)
	if err == nil {
		_, err = try(file, waiting, lockRetry)
	}
	for since := time.Now(); robustio.IsEphemeralError(err) && time.Since(since) < retiredWithin; {
		time.Sleep(lockRetry)
		_, err = try(file, waiting, lockRetry)
	}
	switch {
	case err == nil:
		return Lock{file}, nil
	case errors.Is(err, context.Canceled):
		return Lock{}, context.Cause(ctx)
	case errors.Is(err, context.DeadlineExceeded):
		return Lock{}, Errorf("busy", "another call is still waiting for DSH at %s over the same thing.", c.URL()).
			WithRemedy("Try again.")
	}
	return Lock{}, Errorf("state-folder", "cannot take a lock in the state folder (%v).", err).
		WithRemedy("Set DSH_MCP_HOME to a folder that you can write to.")
}

// UntilFrozen returns a context for waiting on another call, which may itself be waiting on a frozen DSH.
// It ends with that failure as its cause, so that calls in a queue fail together and not one after the other.
func (c *Client) UntilFrozen(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	probe := time.AfterFunc(slowCall, func() {
		start := time.Now()
		// A DSH that fails at once holds nobody up.
		if _, err := c.Reach(ctx); CodeOf(err) == CodeUnreachable && time.Since(start) > slowCall {
			cancel(err)
		}
	})
	return ctx, func() {
		probe.Stop()
		cancel(nil)
	}
}

// Release gives the lock up. The zero Lock holds nothing.
func (l Lock) Release() {
	if l.file != nil {
		_ = l.file.Unlock()
	}
}

// Retire releases the lock and removes its file. That lets two holders overlap, so it is only for
// a lock whose work is done for good, as the next holder will find.
func (l Lock) Retire() {
	if l.file != nil {
		l.Release()
		_ = os.Remove(l.file.Path())
	}
}

// The size of a lock's file is its one bit of memory, which outlives a holder that is killed.

func (l Lock) mark(on bool) {
	if l.file != nil && on {
		_ = os.Truncate(l.file.Path(), 1)
	} else if l.file != nil {
		_ = os.Truncate(l.file.Path(), 0)
	}
}

func (l Lock) marked() bool {
	info, err := os.Stat(l.file.Path())
	return err == nil && info.Size() > 0
}
