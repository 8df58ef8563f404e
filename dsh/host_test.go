package dsh

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"
)

// A fakeHost is one session of a DSH, in memory, which a test drives event by event.
type fakeHost struct {
	mu      sync.Mutex
	log     []Event
	idle    bool
	stored  bool
	down    bool
	wire    *fakeWire
	counts  map[string]int // calls, by name
	removed []string
	unsent  []Event // logged, and in the socket ahead of the next pong

	onPrompt func(key string) error
	onList   func()
	onLoad   func() error
}

func newFakeClient(t *testing.T, log ...[]Event) (*Client, *fakeHost) {
	h := &fakeHost{log: numbered(log...), counts: map[string]int{}}
	c := NewClient(Options{Dial: h.dial, URL: func() string { return "fake" }, Timeout: time.Minute, LockDir: t.TempDir()})
	t.Cleanup(c.Close)
	return c, h
}

func (h *fakeHost) dial(_ context.Context, listener Listener) (Wire, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.down {
		return nil, Unreachable("fake", "down")
	}
	h.wire = &fakeWire{host: h, listener: listener, lost: make(chan struct{})}
	return h.wire, nil
}

func (h *fakeHost) set(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (h *fakeHost) count(call string) (n int) {
	h.set(func() { n = h.counts[call] })
	return n
}

// store logs events without telling anyone, and returns them.
func (h *fakeHost) store(parts ...[]Event) (stored []Event) {
	h.set(func() {
		for _, e := range slices.Concat(parts...) {
			e.Seq = len(h.log)
			h.log, stored = append(h.log, e), append(stored, e)
		}
	})
	return stored
}

func (h *fakeHost) tell(notify func(Listener)) {
	var w *fakeWire
	if h.set(func() { w = h.wire }); w != nil {
		notify(w.listener)
	}
}

func (h *fakeHost) send(events []Event) {
	for _, e := range events {
		h.tell(func(l Listener) { l.Event(testSession, e) })
	}
}

func (h *fakeHost) emit(parts ...[]Event) { h.send(h.store(parts...)) }

func (h *fakeHost) stop() {
	h.set(func() { h.idle = true })
	h.tell(func(l Listener) { l.Running(testSession, false) })
}

func (h *fakeHost) disconnect() {
	h.set(func() {
		if h.wire != nil {
			close(h.wire.lost)
			h.wire = nil
		}
	})
}

type fakeWire struct {
	Wire     // the calls that no test here makes
	host     *fakeHost
	listener Listener
	lost     chan struct{}
}

func (w *fakeWire) note(call string) { w.host.set(func() { w.host.counts[call]++ }) }

func (w *fakeWire) Lost() <-chan struct{} { return w.lost }

func (w *fakeWire) Close() {}

func (w *fakeWire) Ping(context.Context) error {
	var events []Event
	w.host.set(func() { events, w.host.unsent = w.host.unsent, nil })
	w.host.send(events)
	return nil
}

func (w *fakeWire) Unfollow(string) { w.note("unfollow") }

func (w *fakeWire) Follow(ctx context.Context, session string) (Page, error) {
	return w.Page(ctx, session, Newest, 1)
}

func (w *fakeWire) Page(_ context.Context, _ string, before, messages int) (page Page, _ error) {
	w.note("page")
	w.host.set(func() {
		log := w.host.log
		if before != Newest {
			log = log[:before]
		}
		start := len(log)
		for ; start > 0 && messages > 0; start-- {
			if log[start-1].Type == "assistant/message" {
				messages--
			}
		}
		page = Page{slices.Clone(log[start:]), start > 0}
	})
	return page, nil
}

func (w *fakeWire) EachSession(_ context.Context, visit func(Session)) error {
	w.note("list")
	var session Session
	w.host.set(func() { session = Session{ID: testSession, Live: !w.host.stored, Running: !w.host.idle} })
	visit(session)
	if w.host.onList != nil {
		w.host.onList()
	}
	return nil
}

func (w *fakeWire) Load(context.Context, string) error {
	if w.host.onLoad != nil {
		return w.host.onLoad()
	}
	w.host.set(func() { w.host.stored = false })
	return nil
}

func (w *fakeWire) Prompt(_ context.Context, _, key, _ string, _ bool) error {
	w.note("prompt")
	return w.host.onPrompt(key)
}

// Withdraw takes the message to be first in the queue.
func (w *fakeWire) Withdraw(_ context.Context, _, message string) (found bool, _ error) {
	w.host.set(func() {
		if found = !w.host.stored; found {
			w.host.removed = append(w.host.removed, message)
		}
	})
	if found {
		w.host.emit(drops(0))
	}
	return found, nil
}

// ended waits for a turn's end in the background.
func ended(t *testing.T, waiter *Waiter, err error) func() Turn {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	var turn Turn
	var waiting sync.WaitGroup
	waiting.Go(func() {
		defer waiter.Close()
		waitCtx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		turn, err = waiter.Wait(t.Context(), waitCtx, func(Turn) bool { return false })
	})
	return func() Turn {
		t.Helper()
		if waiting.Wait(); err != nil {
			t.Fatal(err)
		}
		return turn
	}
}

func awaited(t *testing.T, c *Client, promptID string) func() Turn {
	t.Helper()
	waiter, err := c.Await(t.Context(), testSession, promptID)
	return ended(t, waiter, err)
}

func sent(t *testing.T, c *Client, id string) func() Turn {
	t.Helper()
	waiter, err := c.Send(t.Context(), Prompt{Session: testSession, Text: id, ID: id})
	return ended(t, waiter, err)
}
