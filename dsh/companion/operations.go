package companion

import (
	"context"
	"encoding/json"
	"strings"
	"time"
)

const (
	// operationLimit bounds the wait for a plugin's code, well before an MCP client abandons the call.
	operationLimit = 20 * time.Second
	// toolLimit bounds a plugin's tool, which may do real work, just before an MCP client abandons the call.
	toolLimit = 45 * time.Second
	// pageLimit bounds a query that only an open DSH page can answer.
	pageLimit = 10 * time.Second
)

type args struct {
	SessionID  string            `json:"sessionId,omitempty"`
	PluginID   string            `json:"pluginId,omitempty"`
	PackageID  string            `json:"packageId,omitempty"`
	Mode       string            `json:"mode,omitempty"`
	Definition *Definition       `json:"definition,omitempty"`
	Tool       string            `json:"tool,omitempty"`
	JobID      string            `json:"jobId,omitempty"`
	Command    *Command          `json:"command,omitempty"`
	WaitMs     int64             `json:"waitMs,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	Selection  *Selection        `json:"selection,omitempty"`
	Query
}

// An outcome is how run, stop and undefine report a failure.
type outcome struct {
	OK              bool
	Reason, Message string
}

func (o outcome) check(err error) error {
	if err != nil || o.OK {
		return err
	}
	return refusal(o.Reason, o.Message)
}

// Sessions gives the ids of the live sessions, without subagents.
func (c *Conn) Sessions(ctx context.Context) ([]string, error) {
	agents, err := call[[]struct{ ID, Origin string }](ctx, c, "sessions", args{}, operationLimit)
	ids := []string{}
	for _, agent := range agents {
		if agent.Origin != "subagent" {
			ids = append(ids, agent.ID)
		}
	}
	return ids, err
}

// Plugins lists the plugins that a live session owns.
func (c *Conn) Plugins(ctx context.Context, session string) ([]Plugin, error) {
	return call[[]Plugin](ctx, c, "plugins", args{SessionID: session}, operationLimit)
}

// Plugin describes one plugin.
func (c *Conn) Plugin(ctx context.Context, session, plugin string) (Plugin, error) {
	return call[Plugin](ctx, c, "plugin", args{SessionID: session, PluginID: plugin}, operationLimit)
}

// Source reads one package's code.
func (c *Conn) Source(ctx context.Context, session, plugin, pkg string) (Source, error) {
	return call[Source](ctx, c, "package", args{SessionID: session, PluginID: plugin, PackageID: pkg}, operationLimit)
}

// Providers gives DSH's list of inspect providers.
func (c *Conn) Providers(ctx context.Context) (json.RawMessage, error) {
	return call[json.RawMessage](ctx, c, "providers", args{}, operationLimit)
}

// Query asks an inspect provider.
func (c *Conn) Query(ctx context.Context, session string, q Query) (json.RawMessage, error) {
	limit := operationLimit
	if q.Platform == "client" {
		limit = pageLimit
	}
	return call[json.RawMessage](ctx, c, "query", args{SessionID: session, Query: q}, limit)
}

// Define adds a package, and runs nothing.
func (c *Conn) Define(ctx context.Context, session string, d Definition) (Defined, error) {
	return call[Defined](ctx, c, "define", args{SessionID: session, Definition: &d}, operationLimit)
}

// Run starts a package. DSH does not check mode, which must be "run" or "update".
func (c *Conn) Run(ctx context.Context, session, plugin, pkg, mode string) (Run, error) {
	reply, err := call[struct {
		outcome
		Run
	}](ctx, c, "run", args{SessionID: session, PluginID: plugin, PackageID: pkg, Mode: mode}, operationLimit)
	return reply.Run, reply.check(err)
}

// Stop ends a plugin's run or withdraws its request for approval. A plugin with neither is no error.
func (c *Conn) Stop(ctx context.Context, session, plugin string) error {
	reply, err := call[outcome](ctx, c, "stop", args{SessionID: session, PluginID: plugin}, operationLimit)
	if reply.Reason == "not-running" {
		return nil
	}
	return reply.check(err)
}

// Undefine stops a plugin and forgets all its packages.
func (c *Conn) Undefine(ctx context.Context, session, plugin string) (wasRunning bool, err error) {
	reply, err := call[struct {
		outcome
		WasRunning bool
	}](ctx, c, "undefine", args{SessionID: session, PluginID: plugin}, operationLimit)
	return reply.WasRunning, reply.check(err)
}

// CallTool runs a tool that a dynamic plugin registered, with no turn, and gives the text of its result.
// A part that is not text is given as its type in brackets.
func (c *Conn) CallTool(ctx context.Context, session, tool string, input json.RawMessage) (string, error) {
	result, err := call[struct {
		IsError bool
		Content []struct{ Type, Text string }
	}](ctx, c, "callTool", args{SessionID: session, Tool: tool, Query: Query{Input: input}}, toolLimit)
	parts := make([]string, len(result.Content))
	for i, part := range result.Content {
		if parts[i] = part.Text; part.Type != "text" {
			parts[i] = "[" + part.Type + "]"
		}
	}
	text := strings.Join(parts, "\n")
	if result.IsError {
		return "", &Error{CodeToolFailed, text}
	}
	return text, err
}
