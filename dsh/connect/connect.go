// Package connect gets from an address to a wire: it finds DSH, tells which wire it speaks, logs
// in, and starts a DSH when asked to.
package connect

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"dshbridge/dsh"
	"dshbridge/dsh/companion"
	"dshbridge/dsh/internal/link"
	"dshbridge/internal/pause"
)

// Options are the user's settings.
type Options struct {
	BaseURL           string // as pasted; empty when the user gave none
	StateDir, DSHHome string
	Timeout           time.Duration // for one request
	Start             bool          // start `dsh web` when none answers
	Log               zerolog.Logger
}

// Connector dials one DSH, as often as need be. It is safe for concurrent use.
type Connector struct {
	options Options
	given   address // the user's, else the default

	renewing sync.Mutex
	unsaved  atomic.Pointer[storedLogin] // a login that could not be kept in a file

	mu       sync.Mutex
	current  address
	starting *start // nil unless DSH is being started
}

// New checks the address, and touches neither the network nor the disk.
func New(options Options) (*Connector, error) {
	given, err := parseAddress(cmp.Or(options.BaseURL, defaultURL))
	if err != nil {
		return nil, err
	}
	return &Connector{options: options, given: given, current: given}, nil
}

// URL is the address in use now, without a token or a trailing slash.
func (c *Connector) URL() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current.String()
}

// Dial is a dsh.Dialer. It finds DSH and its wire anew each time, since people move it and upgrade
// it in place.
func (c *Connector) Dial(ctx context.Context, listener dsh.Listener) (dsh.Wire, error) {
	wire, target, silent, err := c.locateAndDial(ctx, listener)
	// Any quick failure may be a DSH that another bridge is just starting.
	_, isUp := errors.AsType[*StreamError](err)
	couldStart := err != nil && !isUp && !silent && target.startable()
	if couldStart && c.options.Start {
		if failure := c.awaitStart(ctx, target); failure == nil {
			wire, _, _, err = c.locateAndDial(ctx, listener)
		} else if dsh.CodeOf(err) == dsh.CodeUnreachable {
			err = failure
		}
	}
	if failure, ok := errors.AsType[*dsh.Error](err); ok {
		failure.InDoubt = false // connecting changes nothing
		nothingAnswers := failure.Code == dsh.CodeUnreachable && failure.Status == 0
		if couldStart && nothingAnswers && !c.options.Start && dshOnPath() {
			failure.Remedy = "Add --start-dsh (or set DSH_MCP_START=1) and dshbridge starts `dsh web` itself. If it runs elsewhere, set DSH_BASE_URL."
		}
	}
	return wire, c.withDesktopAdvice(err)
}

func dshOnPath() bool {
	_, err := exec.LookPath("dsh")
	return err == nil
}

// locateAndDial gives a frozen DSH no more time than an open connection would. It is silent if that ran out.
func (c *Connector) locateAndDial(ctx context.Context, listener dsh.Listener) (wire dsh.Wire, target address, silent bool, err error) {
	start := time.Now()
	target = c.locate(ctx)
	ctx, cancel := context.WithTimeout(ctx, min(c.options.Timeout, link.LongestSilence-time.Since(start)))
	defer cancel()
	for retryUntil := time.Now().Add(socketWait); ; {
		wire, err = c.dial(ctx, target, listener)
		if !isStarting(err) || time.Now().After(retryUntil) || pause.For(ctx, socketRetry) != nil {
			return wire, target, ctx.Err() != nil, err
		}
	}
}

// isStarting knows the 503 that DSH answers from 0.2.3 until its login is ready.
func isStarting(err error) bool {
	failure, ok := errors.AsType[*dsh.Error](err)
	return ok && failure.Status == http.StatusServiceUnavailable
}

// locate takes the user's address, else that of a DSH that announces itself, else the default.
func (c *Connector) locate(ctx context.Context) address {
	target := c.given
	if c.options.BaseURL == "" {
		if hosts := c.announced(ctx); len(hosts) > 0 {
			target = hosts[0]
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current = target
	return target
}

// announced lists the DSH processes on the user's home whose companion answers, newest first.
func (c *Connector) announced(ctx context.Context) (hosts []address) {
	if c.options.DSHHome == "" {
		return nil
	}
	for _, found := range companion.Discover(ctx, c.options.DSHHome) {
		host, err := parseAddress(found.URL)
		if err != nil {
			continue
		}
		if launch, err := parseAddress(found.LaunchURL); err == nil {
			host.token = launch.token
		}
		hosts = append(hosts, host)
	}
	return hosts
}

// dial uses the kept login, and makes a new one where that fails and a launch token is at hand.
func (c *Connector) dial(ctx context.Context, target address, listener dsh.Listener) (dsh.Wire, error) {
	cookie, err := c.loadLogin(target)
	if err != nil {
		return nil, err
	}
	if cookie == "" && target.token != "" {
		if cookie, err = c.renewLogin(ctx, target, ""); err != nil {
			return nil, err
		}
	}
	wire, err := c.open(ctx, target, cookie, listener)
	if dsh.CodeOf(err) != dsh.CodeLogin {
		return wire, err
	}
	fresh, err := c.renewLogin(ctx, target, cookie)
	if err != nil {
		return nil, err
	}
	if fresh != "" {
		return c.open(ctx, target, fresh, listener)
	}
	return nil, c.loginRefused(ctx, target, cookie != "")
}

func (c *Connector) link(to address, cookie string) *link.Link {
	return link.New(link.Config{Base: to.base, Cookie: cookie, Timeout: c.options.Timeout, Log: c.options.Log})
}
