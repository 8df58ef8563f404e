package rig

import (
	"context"
	"encoding/json"
	"maps"
	"testing"

	"dshbridge/dsh/dshtest"
)

// Args are a tool's arguments, or any other JSON object on its way out.
type Args = map[string]any

// Merge joins arguments. The later ones win.
func Merge(args Args, more ...Args) Args {
	merged := Args{}
	for _, each := range append([]Args{args}, more...) {
		maps.Copy(merged, each)
	}
	return merged
}

// NoWait makes a call return once its prompt is accepted.
var NoWait = Args{"timeout_s": 0}

// A Client is one bridge process, within one test.
type Client struct {
	*dshtest.Bridge
	T          *testing.T
	Host       *dshtest.Host
	Supervisor Supervisor
}

// Connect starts a bridge to the shared DSH.
func Connect(t *testing.T, flags ...string) Client {
	t.Helper()
	return ConnectTo(t, Shared(t), dshtest.BridgeOptions{Args: flags})
}

// ConnectTo starts a bridge whose calls wait long enough for a loaded machine.
func ConnectTo(t *testing.T, host *dshtest.Host, options dshtest.BridgeOptions) Client {
	t.Helper()
	options.Env = append([]string{"DSH_MCP_WAIT_S=80", roomForAll}, options.Env...)
	supervisor := supervisorOf(host.BridgeEnv(options.Env...), options.Args)
	supervisor.EndWith(t)
	return Client{host.Bridge(t, options), t, host, supervisor}
}

// Call calls a tool.
func (c Client) Call(tool string, args ...Args) Result {
	c.T.Helper()
	return c.Go(tool, args...)()
}

// Go starts a call, and returns what waits for its result.
func (c Client) Go(tool string, args ...Args) func() Result {
	c.T.Helper()
	requirePlayable(c.T, JSON(Merge(nil, args...)))
	var raw json.RawMessage
	done := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(c.T.Context(), WaitLimit)
		defer cancel()
		var err error
		raw, err = c.Request(ctx, "tools/call", Args{"name": tool, "arguments": Merge(nil, args...)})
		done <- err
	}()
	return func() Result {
		c.T.Helper()
		Must(c.T, <-done)
		return resultOf(c.T, raw)
	}
}

// Get makes a request that is no tool call, and decodes its result.
func (c Client) Get(method string, params Args, out any) {
	c.T.Helper()
	raw, err := c.Request(c.T.Context(), method, Merge(params))
	Must(c.T, err)
	Must(c.T, json.Unmarshal(raw, out))
}

// Create makes a session, in a new folder unless the arguments name one.
func (c Client) Create(args ...Args) Session {
	c.T.Helper()
	return c.SessionOf(c.Call("dsh_create_session", Merge(Args{"workspace_path": c.Host.Folder()}, args...)).Succeeds())
}

// SessionOf is the session that a result has made.
func (c Client) SessionOf(r Result) Session { return Session{c, r.SessionID, r.WorkspacePath} }
