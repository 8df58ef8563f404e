package companion

import (
	"context"
	"fmt"
	"slices"
	"time"

	"dshbridge/internal/pause"
)

// A Client finds the companions of one DSH home.
type Client struct {
	home    string
	timeout time.Duration
}

// New returns a client whose requests each end within timeout. It reads and sends nothing yet.
func New(dshHome string, timeout time.Duration) *Client { return &Client{dshHome, timeout} }

// A Status is a word for how the companion is doing.
type Status string

// The statuses.
const (
	Answering    Status = "answering"
	CommandsOnly Status = "commands-only"
	Outdated     Status = "outdated"
	NotAnswering Status = "not-answering"
	Disabled     Status = "disabled"
	NotInstalled Status = "not-installed"
	TooNew       Status = "too-new"
)

// A State says how the companion is doing and, unless it is answering, what to do about it.
type State struct {
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

var commandsOnly = State{CommandsOnly, "the companion runs checks, but is not installed for the plugin tools",
	"run `dshbridge install` on the machine where DSH runs (DSH needs no restart)"}

func (s State) err() error { return &Error{CodeUnavailable, s.Detail + ": " + s.Remedy} }

// Usable reports whether the plugin tools work.
func (s State) Usable() bool { return s.Status == Answering || s.Status == Outdated }

// State reports on the companion of the DSH at baseURL.
func (c *Client) State(ctx context.Context, baseURL string) State {
	conn, _ := c.find(ctx, baseURL)
	switch {
	case conn == nil:
		return c.stateFromFiles(baseURL)
	case !conn.Full():
		return commandsOnly
	case conn.Outdated():
		return State{Outdated, "the companion is from another build of dshbridge", "run `dshbridge install`"}
	}
	return State{Status: Answering, Detail: "the companion answers"}
}

const (
	// loadGrace covers a DSH that has just started: it serves its API a moment before the companion loads.
	loadGrace = 2 * time.Second
	pingEvery = 50 * time.Millisecond
)

// Connect finds the companion of the DSH at baseURL, which may be a proxy's address.
// It costs one ping, so connect for each piece of work and a restarted DSH needs no care.
func (c *Client) Connect(ctx context.Context, baseURL string) (*Conn, error) {
	for end := time.Now().Add(min(loadGrace, c.timeout/2)); ; {
		conn, err := c.find(ctx, baseURL)
		if conn != nil || err != nil {
			return conn, err
		}
		if state := c.stateFromFiles(baseURL); state.Status != NotAnswering || time.Now().After(end) {
			return nil, state.err()
		}
		if err := pause.For(ctx, pingEvery); err != nil {
			return nil, err
		}
	}
}

// ConnectFull is Connect for the plugin calls, which the companion for commands only does not relay.
// It upgrades a companion of another build.
func (c *Client) ConnectFull(ctx context.Context, baseURL string) (*Conn, error) {
	conn, err := c.Connect(ctx, baseURL)
	switch {
	case err != nil:
		return nil, err
	case !conn.Full():
		return nil, commandsOnly.err()
	case !conn.Outdated():
		return conn, nil
	}
	if _, err := c.Ensure(ctx, baseURL); err != nil {
		return nil, err
	}
	return c.Connect(ctx, baseURL)
}

// find pings baseURL with the secret of each discovery file. It gives nil and no error if none of them fits.
func (c *Client) find(ctx context.Context, baseURL string) (*Conn, error) {
	for _, r := range readRecords(c.home) {
		if r.Version != version {
			continue
		}
		conn := &Conn{baseURL: root(baseURL), secret: r.Secret, timeout: c.timeout}
		if err := conn.ping(ctx); err == nil {
			return conn, nil
		} else if !HasCode(err, CodeUnavailable) {
			return nil, err
		}
	}
	return nil, nil
}

// stateFromFiles explains, from the files alone, why no companion answers.
func (c *Client) stateFromFiles(baseURL string) State {
	if records := readRecords(c.home); len(records) > 0 && records[0].Version > version {
		return State{TooNew, fmt.Sprintf("%s has version %d and this dshbridge knows version %d", records[0].path, records[0].Version, version),
			"upgrade dshbridge"}
	}
	rows, _ := installedRows(c.home)
	if len(rows) == 0 {
		return State{NotInstalled, "the companion plugin is not installed in " + c.home,
			"run `dshbridge install` on the machine where DSH runs (DSH needs no restart)"}
	}
	if i := slices.IndexFunc(rows, func(r installedRow) bool { return r.disabled }); i >= 0 {
		return State{Disabled, "the companion is switched off in " + rows[i].path,
			"remove `disabled: true` for " + rowID + " there; `dshbridge install` leaves that choice alone"}
	}
	return State{NotAnswering, fmt.Sprintf("the companion is installed in %s but does not answer at %s", c.home, root(baseURL)),
		"check that DSH runs there, on this machine and with that home (--dsh-home), then run `dshbridge install`, with --profile unless it is web or desktop"}
}
