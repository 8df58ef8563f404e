package dsh

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

// A connection is a wire and all that has been heard on it. None of that outlives the wire: after
// a crash DSH forgets its asks and reuses the numbers of the events that it lost.
type connection struct {
	Wire
	client *Client

	mu         sync.Mutex
	watches    map[string]*watch
	asks       []Ask             // oldest first
	parents    map[string]string // of subagents
	allParents bool              // also of those that were spawned before this connection
	// restingUsage is that of the subagents which have reported and been put away, until they run again.
	restingUsage map[string]Usage
	minimal      map[string]bool // the sessions that are known to have that preset
	workspaces   map[string]Workspace
	keys         map[string]*keyIndex // of the sessions that were sent prompts by name
	hasKey       map[string]bool      // the providers that RequireKey has passed

	registering singleflight.Group // of workspaces, by path

	listing ctxMutex
	live    liveSessions // the latest; listing guards it
}

func newConnection(c *Client) *connection {
	return &connection{
		client: c, listing: newCtxMutex(), restingUsage: map[string]Usage{}, minimal: map[string]bool{}, hasKey: map[string]bool{},
		watches: map[string]*watch{}, parents: map[string]string{}, workspaces: map[string]Workspace{}, keys: map[string]*keyIndex{},
	}
}

func (c *connection) close() {
	c.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range c.watches {
		w.cancelUnfollow()
	}
	clear(c.watches)
}

// Event implements Listener.
func (c *connection) Event(session string, event Event) {
	c.mu.Lock()
	w := c.watches[session]
	c.mu.Unlock()
	if w == nil {
		return
	}
	e := entryOf(event)
	c.mu.Lock()
	defer c.mu.Unlock()
	w.receive(e)
	if e.fact != nil {
		c.signalAncestorsLocked(session)
	}
}

// Stale implements Listener.
func (c *connection) Stale(session string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.watches[session]; w != nil {
		w.invalidate()
	}
}

// Running implements Listener.
func (c *connection) Running(session string, running bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.watches[session]; w != nil {
		w.running = running
		if !running {
			w.stops++
			w.signal()
		}
	}
	delete(c.restingUsage, session)
	c.signalAncestorsLocked(session)
}

// Spawned implements Listener.
func (c *connection) Spawned(parent, subagent string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.parents[subagent] != parent {
		c.parents[subagent] = parent
		c.signalAllLocked()
	}
}

// Asked implements Listener.
func (c *connection) Asked(ask Ask) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.ContainsFunc(c.asks, func(known Ask) bool { return known.ID == ask.ID }) {
		c.asks = append(c.asks, ask)
		c.signalAllLocked()
	}
}

// Settled implements Listener.
func (c *connection) Settled(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.asks = slices.DeleteFunc(c.asks, func(ask Ask) bool { return id != "" && (ask.ID == id || ask.ApprovalID == id) })
	c.signalAllLocked()
}

// signalAllLocked wakes every waiter, since an ask may be a subagent's of any of them.
func (c *connection) signalAllLocked() {
	for _, w := range c.watches {
		w.signal()
	}
}

// await blocks until something is signalled or the time has come, or else explains why not.
func (c *connection) await(ctx context.Context, changed <-chan struct{}, until time.Time) error {
	timer := time.NewTimer(time.Until(until))
	defer timer.Stop()
	select {
	case <-changed:
	case <-timer.C:
	case <-c.Lost():
		return c.lost()
	case <-ctx.Done():
		return c.client.contextError(ctx)
	}
	return nil
}

func (c *connection) lost() error { return Unreachable(c.client.URL(), "the connection was lost") }

// A ctxMutex is a mutex whose wait can be given up.
type ctxMutex chan struct{}

func newCtxMutex() ctxMutex { return make(ctxMutex, 1) }

func (c *connection) withLock(ctx context.Context, mutex ctxMutex, work func() error) error {
	select {
	case mutex <- struct{}{}:
		defer func() { <-mutex }()
		return work()
	case <-ctx.Done():
		return c.client.contextError(ctx)
	}
}
