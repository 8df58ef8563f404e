// Package tools is what an MCP client sees of DSH: the tools, prompts and resources.
// Each tool has one argument struct, one handler and one result, side by side.
package tools

import (
	"cmp"
	"context"
	"slices"
	"time"

	"dshbridge/mcp"
	"dshbridge/tools/internal/clip"
	"dshbridge/tools/internal/folder"
	"dshbridge/tools/session"
	"dshbridge/tools/supervise"
	"dshbridge/tools/task"
)

const serverName = "dshbridge"

// Options are the parts that the tools work with, and the user's settings.
type Options struct {
	Tasks *task.Manager // which also has DSH, the companion and the log

	Version   string
	PluginDir string // keeps the saved plugins; if empty, none is saved
	HTTPPath  string // set over HTTP alone, where a caller's path must be absolute
	StartsDSH bool   // connecting may start a DSH

	// DSHIsRunning lets a menu or a list connect where that could start a DSH, once it has found one without starting it.
	DSHIsRunning func(context.Context) bool
	// MCPTaskDir keeps the calls that wait in the background. If it is empty, MCP tasks are not offered.
	MCPTaskDir string

	Toolsets       []string // sessions, delegation, plugins
	Wait           time.Duration
	Brief          bool // a turn's result is short, unless its call is verbose
	SoftErrors     bool // no result has isError
	TextOnly       bool // no result has structuredContent
	MaxResult      int
	Approvals      string // auto, caller or human
	DefaultSession string
}

// bridge is what the handlers share.
type bridge struct {
	Options
	supervise.Services
	server   *mcp.Server
	sessions *session.Manager
	pages    clip.Pager
}

// NewServer returns the MCP server. It does not touch DSH until a tool needs it.
func NewServer(options Options) *mcp.Server {
	options.Tasks = cmp.Or(options.Tasks, &task.Manager{}) // without one, the tools can still be listed
	b := &bridge{Options: options, Services: options.Tasks.Services, sessions: options.Tasks.Sessions}
	b.server = mcp.NewServer(mcp.Options{
		Name: serverName, Version: options.Version, Instructions: b.instructions(), Log: b.Log, TextOnly: options.TextOnly,
		Failure: func(err error) mcp.Result { return mcp.Object(failureOf(err), !b.SoftErrors) },
	})
	b.server.EnableTasks(b.MCPTaskDir)
	b.addStatusTools()
	if b.offers("sessions") {
		b.addSessionTools()
	}
	if b.offers("sessions") || b.offers("delegation") { // a task's results lead to all of these
		b.addModelTools()
		b.addTurnTools()
		b.addDecisionTools()
		b.addHistoryTools()
	}
	if b.offers("delegation") {
		b.addDelegationTools()
	}
	if b.offers("plugins") {
		b.addPluginTools()
	}
	b.addMenus()
	return b.server
}

func (b *bridge) offers(toolset string) bool { return slices.Contains(b.Toolsets, toolset) }

// wouldStartDSH reports whether a request to DSH might start one, which a menu or a list of tasks must not.
func (b *bridge) wouldStartDSH(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return b.StartsDSH && !b.DSH.Connected() && (b.DSHIsRunning == nil || !b.DSHIsRunning(ctx))
}

// folder checks a workspace_path. Over HTTP the caller's working directory is not ours.
func (b *bridge) folder(written string) (string, error) {
	return folder.Resolve(written, b.HTTPPath != "")
}

// Some clients repeat the instructions in front of every tool, so they are short.
func (b *bridge) instructions() string {
	const about = "DeepSeek Harness (DSH) is a cheap local coding agent. "
	switch {
	case b.offers("delegation"):
		return about + "Use dsh_delegate for well-specified work that takes many steps and is quick to check " +
			"(tests, bulk edits, reading much code); do small or subtle things yourself. " +
			"Follow-ups in one session hit its cache. Do what a result's `next` says."
	case b.offers("sessions"):
		return about + "Start with dsh_create_session, then dsh_send_message; follow-ups in one session hit its cache. Do what a result's `next` says."
	}
	return about + "These tools manage its dynamic plugins."
}

// success begins every result that is ok.
type success struct {
	OK bool `json:"ok"`
}

var ok = success{true}

// orEmpty keeps a list from being encoded as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
