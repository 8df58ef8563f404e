package connect

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"dshbridge/dsh"
	"dshbridge/dsh/classic"
	"dshbridge/dsh/internal/link"
	"dshbridge/dsh/remote"
	"dshbridge/internal/pause"
)

// While DSH starts, its calls can answer before its socket does.
const (
	socketWait  = 3 * time.Second
	socketRetry = 100 * time.Millisecond
)

// StreamError is the failure of a DSH that answers calls, but whose event stream does not open.
type StreamError struct {
	Wire  string // "classic" or "remote"
	cause *dsh.Error
}

func (e *StreamError) Error() string { return e.cause.Error() }
func (e *StreamError) Unwrap() error { return e.cause }

// wireKind is one of DSH's two wires.
type wireKind struct {
	name   string
	detect func(context.Context, *link.Link) error
	dial   func(context.Context, *link.Link, dsh.Listener) (dsh.Wire, error)
}

// wireKinds puts the likelier wire first: only the remote one has logins.
func wireKinds(cookie string) []wireKind {
	old, current := wireKind{"classic", classic.Detect, classic.Dial}, wireKind{"remote", remote.Detect, remote.Dial}
	if cookie == "" {
		return []wireKind{old, current}
	}
	return []wireKind{current, old}
}

// identify asks which wire answers.
func identify(ctx context.Context, l *link.Link, candidates []wireKind) (wireKind, error) {
	var failure *dsh.Error
	for _, kind := range candidates {
		err := kind.detect(ctx, l)
		if link.Answered(err) {
			return kind, nil
		}
		if !errors.As(err, &failure) || failure.Code != dsh.CodeProtocol && failure.Code != dsh.CodeUnsupported {
			return wireKind{}, err
		}
	}
	if failure.Status == 0 {
		failure.Status = http.StatusOK
	}
	return wireKind{}, dsh.Errorf(dsh.CodeProtocol, "DSH web not reachable at %s: the server there does not speak DSH's API (HTTP %d).", l.URL(), failure.Status).
		WithRemedy("Set DSH_BASE_URL to the URL that `dsh web` printed, or try again if DSH is just starting.")
}

// open dials the likelier wire while it still asks which one answers, which saves a round trip.
func (c *Connector) open(ctx context.Context, target address, cookie string, listener dsh.Listener) (dsh.Wire, error) {
	candidates, l, tracker := wireKinds(cookie), c.link(target, cookie), &askTracker{Listener: listener}
	var (
		guess   sync.WaitGroup
		wire    dsh.Wire
		dialErr error
	)
	guessing, giveUp := context.WithCancel(ctx)
	defer giveUp()
	guess.Go(func() { wire, dialErr = candidates[0].dial(guessing, l, tracker) })
	found, err := identify(ctx, l, candidates)
	right := err == nil && found.name == candidates[0].name
	if !right {
		giveUp()
	}
	guess.Wait()
	if right && dialErr == nil {
		l.Renew = c.renewer(target)
		return wire, nil
	}
	if wire != nil {
		wire.Close()
	}
	l.Close()
	switch {
	case err != nil:
		return nil, err
	case tracker.asked.Load():
		return nil, streamFailure(target, found, dialErr)
	}
	return c.redial(ctx, target, cookie, found, tracker)
}

func (c *Connector) redial(ctx context.Context, target address, cookie string, kind wireKind, tracker *askTracker) (dsh.Wire, error) {
	for deadline := time.Now().Add(socketWait); ; {
		l := c.link(target, cookie)
		wire, err := kind.dial(ctx, l, tracker)
		if err == nil {
			l.Renew = c.renewer(target)
			return wire, nil
		}
		l.Close()
		if tracker.asked.Load() || time.Now().After(deadline) || pause.For(ctx, socketRetry) != nil {
			return nil, streamFailure(target, kind, err)
		}
	}
}

// askTracker notes that a listener has heard of an ask. No second attempt may then go to it, since
// the ask could be settled in between, unheard.
type askTracker struct {
	dsh.Listener
	asked atomic.Bool
}

func (t *askTracker) Asked(ask dsh.Ask) {
	t.asked.Store(true)
	t.Listener.Asked(ask)
}

func streamFailure(target address, kind wireKind, err error) error {
	if errors.Is(err, context.Canceled) {
		return err
	}
	cause := err.Error()
	if failure, ok := errors.AsType[*dsh.Error](err); ok {
		cause = failure.Message
	}
	return &StreamError{kind.name, dsh.Errorf(dsh.CodeUnreachable, "DSH web not reachable at %s: it answers calls, but its event stream does not open (%s).", target, cause).
		WithRemedy("If it is still starting, try again; a proxy in between must pass WebSockets.")}
}
