package dsh

import (
	"context"
	"errors"
	"sync"
	"time"
)

// Options configure a Client.
type Options struct {
	Dial    Dialer
	URL     func() string // DSH's address, for errors
	Timeout time.Duration // for one request, and for how long a wait outlasts a DSH that is gone
	LockDir string        // shared by all of the user's bridge processes
	// Companion may be nil.
	Companion Companion
}

// Client is the bridge's way to DSH, safe for concurrent use. It connects on first use, and again
// whenever the connection has been lost.
type Client struct {
	options Options
	alive   context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	attempt *attempt // the latest
}

// An attempt to connect is shared by all who need DSH meanwhile.
type attempt struct {
	done chan struct{}
	conn *connection
	err  error
}

// NewClient makes a client without touching the network. It must be closed.
func NewClient(options Options) *Client {
	if options.Companion == nil {
		options.Companion = noCompanion{}
	}
	c := &Client{options: options}
	c.alive, c.stop = context.WithCancel(context.Background())
	return c
}

// Close drops the connection. Turns go on in DSH.
func (c *Client) Close() {
	c.mu.Lock()
	c.stop()
	c.mu.Unlock()
	c.workers.Wait()
}

// Go runs work in the background until the client is closed, which ends its context and waits for it.
func (c *Client) Go(work func(context.Context)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.alive.Err() == nil {
		c.workers.Go(func() { work(c.alive) })
	}
}

// URL is DSH's address.
func (c *Client) URL() string { return c.options.URL() }

// Reach proves that DSH answers now, and names its wire.
func (c *Client) Reach(ctx context.Context) (string, error) {
	return repeatable(ctx, c, func(conn *connection) (string, error) { return conn.Name(), conn.Ping(ctx) })
}

// Diagnose finds what is amiss with DSH, and changes nothing.
func (c *Client) Diagnose(ctx context.Context) (Diagnosis, error) {
	return repeatable(ctx, c, func(conn *connection) (Diagnosis, error) { return conn.Diagnose(ctx) })
}

func (c *Client) connect(ctx context.Context) (*connection, error) {
	c.mu.Lock()
	if err := c.alive.Err(); err != nil {
		c.mu.Unlock()
		return nil, err
	}
	if c.attempt == nil || c.attempt.unusable() {
		a := &attempt{done: make(chan struct{})}
		c.attempt = a
		c.workers.Go(func() { c.dialAndHold(a) })
	}
	a := c.attempt
	c.mu.Unlock()

	select {
	case <-a.done:
		return a.conn, a.err
	case <-ctx.Done():
		return nil, c.contextError(ctx)
	}
}

// dialAndHold dials, and owns the connection until it is lost.
func (c *Client) dialAndHold(a *attempt) {
	conn := newConnection(c)
	if conn.Wire, a.err = c.options.Dial(c.alive, conn); a.err != nil {
		close(a.done)
		return
	}
	a.conn = conn
	close(a.done)
	select {
	case <-conn.Lost():
	case <-c.alive.Done():
	}
	conn.close()
}

func (a *attempt) unusable() bool {
	return isClosed(a.done) && (a.err != nil || isClosed(a.conn.Lost()))
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// contextError explains a context that ended while DSH was being waited for.
func (c *Client) contextError(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return Unreachable(c.URL(), "no answer in time")
	}
	return ctx.Err()
}

// repeatable runs a request that is safe to run again after a failure, and does so if the connection
// turns out to have just broken. A slow failure is a frozen DSH, which has had its time.
func repeatable[T any](ctx context.Context, c *Client, request func(*connection) (T, error)) (value T, err error) {
	// A request can break before the socket is known to have, so the second try may meet the same connection.
	const tries = 3
	for try := 1; ; try++ {
		conn, err := c.connect(ctx)
		if err != nil {
			return value, err
		}
		start := time.Now()
		value, err = request(conn)
		if try == tries || CodeOf(err) != CodeUnreachable || ctx.Err() != nil || time.Since(start) > min(time.Second, c.options.Timeout/2) {
			return value, err
		}
	}
}

// Connected reports whether there is a connection now, without making one.
func (c *Client) Connected() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.attempt != nil && isClosed(c.attempt.done) && !c.attempt.unusable()
}
