// Package remote speaks the web API of DSH 0.1.3 and later: calls with strict arguments over HTTP,
// and one socket that carries a stream for each thing followed.
//
// The API has no version. Where releases differ, the wire tries the newer shape, falls back on the
// refusal, and remembers that for the connection.
package remote

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"dshbridge/dsh"
	"dshbridge/dsh/internal/link"
)

type wire struct {
	*link.Link
	listener dsh.Listener
	socket   *link.Socket
	clientID string       // names the $events stream in a reply to an ask
	notices  atomic.Int64 // items of $events so far
	tasks    sync.WaitGroup

	// What this host has turned out to be.
	lacksProjections             atomic.Bool
	lacksJobList, lacksJobsAtAll atomic.Bool

	mu        sync.Mutex
	closed    bool
	opened    int            // streams so far, which numbers them
	pathInUse map[string]int // by a call's name: an index of its paths
	streams   map[string]*stream
	followed  map[string]*stream
	subagents map[string]address
	pending   map[string]*pendingAsk

	archive archive
}

func newWire(l *link.Link, listener dsh.Listener) *wire {
	return &wire{
		Link: l, listener: listener, pathInUse: map[string]int{},
		streams: map[string]*stream{}, followed: map[string]*stream{},
		subagents: map[string]address{}, pending: map[string]*pendingAsk{},
	}
}

// Dial opens the socket of a remote DSH. The wire takes the link over, unless it fails.
func Dial(ctx context.Context, l *link.Link, listener dsh.Listener) (_ dsh.Wire, err error) {
	w := newWire(l, listener)
	if w.socket, err = l.Open(ctx, "remote.mux", w.onFrame); err != nil {
		return nil, err
	}
	w.socket.SendPongs(time.Second) // DSH pings every 2 s, and drops a socket that misses two
	events := &stream{next: w.onNotice, ended: w.Lose}
	if err = w.open("$events", nothing, events); err != nil {
		return nil, err
	}
	var ready struct{ ClientID string }
	if err = w.first(ctx, events, &ready); err != nil {
		return nil, err
	}
	w.clientID = ready.ClientID
	if err = w.Ping(ctx); err != nil { // nothing marks the end of the pending asks' replay
		return nil, err
	}
	return w, w.watchArchive()
}

// Detect fails unless a remote DSH answers and takes the login.
func Detect(ctx context.Context, l *link.Link) error {
	err := l.Call(ctx, link.Request{Method: "session/list", Payload: wrongKey, Repeatable: true}, nil)
	if link.Answered(err) {
		return nil
	}
	return err
}

func (w *wire) Name() string { return "remote" }

// pingRounds ends a Ping although a busy DSH never falls silent.
const pingRounds = 16

// Ping returns once the notices that DSH had issued are heard. A pong would pass the frames that
// DSH has queued, so it opens a stream that does not exist, whose refusal waits its turn. $events
// queues one item at a time, so only a round that brings none shows that none is left.
func (w *wire) Ping(ctx context.Context) error {
	for range pingRounds {
		heard := w.notices.Load()
		if err := w.peek(ctx, "dshbridge/ping", nothing, new(any)); !link.Answered(err) {
			return err
		}
		if w.notices.Load() == heard {
			break
		}
	}
	return nil
}

func (w *wire) Close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.Link.Close()
	w.tasks.Wait()
}

// addTask makes Close wait for a task, until tasks.Done. It reports false if that is too late.
func (w *wire) addTask() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		w.tasks.Add(1)
	}
	return !w.closed
}

var nothing struct{}

type payload struct {
	Args any `json:"args"`
}

// request is the arguments of the many methods whose one parameter has that name.
type request struct {
	Request any `json:"request"`
}

type inSession struct {
	SessionID string `json:"sessionId"`
}
