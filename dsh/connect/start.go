package connect

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"dshbridge/dsh"
)

const (
	codeStartFailed = "start-failed"

	startLimit = 2 * time.Minute // a first start on Windows, under a virus scanner, is that slow
	startPoll  = 25 * time.Millisecond
	// A DSH that prints no ready line counts as ready once it has listened for so long, and no longer answers 503.
	quietStart = 5 * time.Second
)

// start is one attempt to have DSH running. It ends by itself, within twice startLimit.
type start struct {
	done chan struct{}
	err  error
}

// awaitStart returns once something listens at the target. The start goes on if the caller leaves.
func (c *Connector) awaitStart(ctx context.Context, target address) error {
	c.mu.Lock()
	attempt := c.starting
	if attempt == nil {
		attempt = &start{done: make(chan struct{})}
		c.starting = attempt
		go func() {
			defer close(attempt.done)
			attempt.err = c.startOnce(context.WithoutCancel(ctx), target)
			c.mu.Lock()
			defer c.mu.Unlock()
			c.starting = nil
		}()
	}
	c.mu.Unlock()
	select {
	case <-attempt.done:
		if attempt.err == nil {
			return nil
		}
		failure := &dsh.Error{Code: codeStartFailed, Message: attempt.err.Error()}
		if known, ok := errors.AsType[*dsh.Error](attempt.err); ok {
			*failure = *known
		}
		failure.Message = fmt.Sprintf("DSH web not reachable at %s, and starting it failed: %s", target, failure.Message)
		return failure
	case <-ctx.Done():
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return dsh.Errorf(dsh.CodeUnreachable, "DSH web not reachable at %s yet: it is being started.", target).
		WithRemedy("Try again in a moment; its output is in %s.", c.logPath())
}

// startOnce holds a lock in DSH's home, which DSH does not guard itself: two processes on one home
// corrupt its sessions, whichever ports they have.
func (c *Connector) startOnce(ctx context.Context, target address) error {
	ctx, cancel := context.WithTimeout(ctx, 2*startLimit)
	defer cancel()
	folder := filepath.Join(c.options.DSHHome, "dshbridge")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(folder, "start.lock"))
	if _, err := lock.TryLockContext(ctx, startPoll); err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	if !c.portFree(ctx, target) {
		return nil
	}
	if other, ok := c.running(ctx); ok {
		return dsh.Errorf(codeStartFailed, "another DSH already runs on %s, at %s, and a second one would corrupt its sessions.", c.options.DSHHome, other).
			WithRemedy("Set DSH_BASE_URL to that address, or stop that DSH.")
	}
	if c.desktopMayRun() {
		return fmt.Errorf("%s is DSH Desktop's home, and a second DSH there would corrupt its sessions.", c.options.DSHHome)
	}
	args := []string{"web", "--port", target.port()}
	if host := target.base.Hostname(); host != "localhost" && host != "127.0.0.1" {
		args = append(args, "--host", host)
	}
	output, err := c.launch(ctx, target, slices.Concat(args, []string{"--no-open"}))
	if err != nil && strings.Contains(output, "unknown option '--no-open'") {
		output, err = c.launch(ctx, target, args)
	}
	switch {
	case err == nil || !c.portFree(ctx, target): // someone else took the port meanwhile
		return nil
	case output == "":
		return err
	}
	return fmt.Errorf("%w. The last lines of %s:\n%s", err, c.logPath(), lastLines(output))
}

// portFree reports that the connection is refused. A DSH that is slow or silent is still there.
func (c *Connector) portFree(ctx context.Context, at address) bool {
	dialer := net.Dialer{Timeout: max(c.options.Timeout, 5*time.Second)} // Windows takes 2 s to refuse
	conn, err := dialer.DialContext(ctx, "tcp", strings.Replace(at.hostPort(), "localhost", "127.0.0.1", 1))
	if err == nil {
		_ = conn.Close()
	}
	return errors.Is(err, errRefused)
}

// running finds a live DSH on the user's home: one that announces itself, or that a bridge started.
func (c *Connector) running(ctx context.Context) (address, bool) {
	if hosts := c.announced(ctx); len(hosts) > 0 {
		return hosts[0], true
	}
	// One that is frozen or starting does not answer for its companion, and still holds the home.
	for _, url := range c.companions().Addresses() {
		if at, err := parseAddress(url); err == nil && !c.portFree(ctx, at) && c.isSilent(ctx, at) {
			return at, true
		}
	}
	started, ok := c.lastStarted()
	return started, ok && !c.portFree(ctx, started) && dsh.CodeOf(c.probe(ctx, started, "")) != dsh.CodeProtocol
}

func (c *Connector) isSilent(ctx context.Context, at address) bool {
	ctx, cancel := context.WithTimeout(ctx, quietStart)
	defer cancel()
	return dsh.CodeOf(c.probe(ctx, at, "")) == dsh.CodeUnreachable
}
