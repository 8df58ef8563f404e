package dsh

import (
	"context"
	"time"
)

// unfollowDelay is how long a log is still followed after its last reader has left. Calls come in bursts
// (send, decide, wait), and the next one then needs no read.
const unfollowDelay = 5 * time.Second

// A watch follows one session's log for as long as anyone reads it.
type watch struct {
	conn    *connection
	session string
	reading ctxMutex // one read of the log at a time

	// conn.mu guards the rest.
	readers       int
	unfollowTimer *time.Timer
	tail          *tail // nil until the log has been read, and again once it is in doubt
	loading       bool
	early         []entry // events that came while loading
	changed       chan struct{}
	running       bool // by DSH's last notice
	stops         int  // notices that it has stopped running
	createdHere   bool // created on this connection, so all its subagents have been heard of
	continues     bool // a subagent or a goal was listed at the last look
	caughtUp      time.Time
}

// watch must be paired with release.
func (c *connection) watch(session string) *watch {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.watches[session]
	if w == nil {
		w = &watch{conn: c, session: session, reading: newCtxMutex(), changed: make(chan struct{})}
		c.watches[session] = w
	}
	w.readers++
	w.cancelUnfollow()
	return w
}

func (w *watch) release() {
	c := w.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.readers--; w.readers > 0 || c.watches[w.session] != w {
		return
	}
	if w.tail != nil {
		w.tail.trim()
	}
	var timer *time.Timer
	timer = time.AfterFunc(unfollowDelay, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if w.unfollowTimer == timer {
			delete(c.watches, w.session)
			c.Unfollow(w.session)
		}
	})
	w.unfollowTimer = timer
}

func (w *watch) cancelUnfollow() {
	if w.unfollowTimer != nil {
		w.unfollowTimer.Stop()
		w.unfollowTimer = nil
	}
}

func (w *watch) signal() {
	close(w.changed)
	w.changed = make(chan struct{})
}

func (w *watch) invalidate() {
	w.tail, w.loading, w.early = nil, false, nil
	w.signal()
}

func (w *watch) receive(e entry) {
	switch {
	case w.loading:
		w.early = append(w.early, e)
	case w.tail == nil, e.seq < w.tail.next:
	case e.seq > w.tail.next:
		w.invalidate()
	default:
		if w.tail.extend(e); e.fact != nil {
			w.signal()
		}
	}
}

// read calls visit, under the connection's lock, with ever more of the log, until visit has seen
// enough or there is no more. The last call is the one that counts.
func (w *watch) read(ctx context.Context, visit func(*tail) (enough bool)) error {
	for size := firstPage; ; {
		w.conn.mu.Lock()
		seen, first := w.tail, 0
		done := seen != nil && (visit(seen) || seen.whole())
		if seen != nil {
			first = seen.first
		}
		w.conn.mu.Unlock()
		if done {
			return nil
		}
		err := w.conn.withLock(ctx, w.reading, func() error {
			if seen == nil {
				return w.load(ctx)
			}
			return w.pageBack(ctx, seen, first, &size)
		})
		if err != nil {
			return err
		}
	}
}

func (w *watch) load(ctx context.Context) error {
	c := w.conn
	c.mu.Lock()
	needed := w.tail == nil
	w.loading = needed
	c.mu.Unlock()
	if !needed {
		return nil
	}
	start := time.Now()
	page, err := c.Follow(ctx, w.session)
	loaded := newTail(w.session, entriesOf(page), page.More)

	c.mu.Lock()
	defer c.mu.Unlock()
	early, valid := w.early, w.loading && err == nil
	w.loading, w.early = false, nil
	if valid {
		w.tail, w.caughtUp = loaded, start
		for _, e := range early {
			w.receive(e)
		}
	}
	return err
}

func (w *watch) pageBack(ctx context.Context, t *tail, first int, size *pageSize) error {
	c := w.conn
	c.mu.Lock()
	needed := w.tail == t && t.first == first
	c.mu.Unlock()
	if !needed {
		return nil
	}
	page, err := size.read(ctx, c, w.session, first)
	if err != nil {
		return err
	}
	older := entriesOf(page)
	c.mu.Lock()
	defer c.mu.Unlock()
	t.prepend(older, page.More)
	return nil
}

// catchUp makes sure that the tail holds all that DSH had logged when it was called. The socket
// can lag behind a reply that this or another process has already had.
func (w *watch) catchUp(ctx context.Context) error {
	c, asked := w.conn, time.Now()
	return c.withLock(ctx, w.reading, func() error {
		c.mu.Lock()
		loaded, fresh := w.tail != nil, w.caughtUp.After(asked)
		c.mu.Unlock()
		if !loaded {
			return w.load(ctx)
		}
		if fresh {
			return nil
		}
		start := time.Now()
		page, err := c.Page(ctx, w.session, Newest, 1)
		if err != nil {
			return err
		}
		entries := entriesOf(page)
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, e := range entries {
			w.receive(e)
		}
		w.caughtUp = start
		return nil
	})
}

// A pageSize counts messages, as DSH does. It starts small, since what is looked for is mostly
// near, and grows for as long as pages hold few events.
type pageSize int

const (
	firstPage     pageSize = 8
	eventsPerPage pageSize = 25_000
)

func (size *pageSize) read(ctx context.Context, wire Wire, session string, before int) (Page, error) {
	page, err := wire.Page(ctx, session, before, int(*size))
	if err != nil {
		return Page{}, err
	}
	events := len(page.Events)
	if events == 0 && page.More || events > 0 && before != Newest && page.Events[events-1].Seq != before-1 {
		return Page{}, Errorf(CodeProtocol, "the log of session %s changed while it was being read.", session).
			WithRemedy("Try again.")
	}
	*size = max(1, min(*size*4, *size*eventsPerPage/pageSize(max(1, events))))
	return page, nil
}
